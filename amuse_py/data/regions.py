"""The labelled regions in an annotation file, which is a table or a JAMS file."""

import json
import math
import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from amuse_py.audio import SUFFIXES
from amuse_py.data.formats.cells import Records, cleaned, snake_case, text_of
from amuse_py.data.formats.delimited import SAMPLE, Delimited
from amuse_py.data.formats.spreadsheets import first_table
from amuse_py.data.formats.text import read_text
from amuse_py.data.table import Table, seconds
from amuse_py.data.table_files import SHEETS, TYPED, errors_of_table, read_table, without_footer
from amuse_py.plugin import Floats, InvalidInputError, abridge, suggest

TIME = re.compile(r"[-−]?(\d+:){0,2}(\d+([.,]\d+|\.)?|\.\d+)([eE][-+]?\d{1,3})?")
HEADINGS = {
    "end": r"(?<![a-z])(end|off|stop)|^to$",
    "duration": r"(?<![a-z])(dur|length)",
    "start": r"start|onset|begin|^from$|^time",
    "label": r"label",
}
"""What the heading of each column contains."""
OTHER_LABEL_HEADINGS = ("name", "class", "text", "annotation")
"""What audio editors call the label, in a file without a column `label`."""
MILLISECONDS = re.compile(r"(?<![a-z])(ms|msec|millis)")
HTK_UNITS = 10_000_000
"""HTK's `.lab` files count time in whole numbers, of which so many make a second."""
TOLERANCE = 0.011
"""The seconds by which rounded times may differ."""
ADVICE = "Add a header that names the columns start, end (or duration) and label."

T = TypeVar("T")
Rows = list[tuple[int, list[str]]]


class Region(NamedTuple):
    start: float
    end: float
    label: str


def read_regions(
    path: Path, namespace: str | None = None, code_page: str | None = None
) -> list[Region]:
    """A point ends where it starts. `namespace` chooses among a JAMS file's annotations."""
    suffix = path.suffix.lower()
    if suffix == ".jams" or (suffix == ".json" and '"annotations"' in read_text(path, code_page)):
        return _jams(path, read_text(path, code_page), namespace)
    with errors_of_table(path):
        rows, has_spaces = _rows(path, code_page)
    first = next((n for n, (_, row) in enumerate(rows) if any(map(TIME.fullmatch, row))), None)
    if first is None:
        return _whole_track(path, [row for _, row in rows])
    # The rows above the first time are titles, the header and units.
    above = [list(map(snake_case, row)) for _, row in reversed(rows[:first])]
    header = next((row for row in above if _named_roles(_by_place(row))), [])
    lines, body = zip(*rows[first:], strict=True)
    columns = _by_place(map(list, zip_longest(*body, fillvalue="")))
    table = without_footer(Table(str(path), columns, lines))
    return _regions(table, header, has_spaces)


def _by_place(items: Iterable[T]) -> dict[str, T]:
    """Columns go by their places, `1`, `2` and so on, since most files have no header."""
    return {str(place): item for place, item in enumerate(items, 1)}


def _rows(path: Path, code_page: str | None) -> tuple[Rows, bool]:
    """The rows that are not blank, and whether spaces part their cells."""
    suffix, delimiter = path.suffix.lower(), ""
    if suffix in TYPED:
        table = read_table(path)
        body = zip(table.lines, zip(*table.columns.values(), strict=True), strict=True)
        records: Records = [(1, list(table.columns)), *body]
    elif suffix in SHEETS:
        records = first_table(SHEETS[suffix](path))
    else:
        # Audacity puts the frequencies of a label on a line of their own, after a backslash.
        text = re.sub(r"(?<![^\r\n])(\\|# )[^\r\n]*", "", read_text(path, code_page))
        files = [Delimited(str(path), text, delimiter=mark) for mark in "\t; ,"]
        file = max(files, key=_times_found)
        records, delimiter = file.records(), file.delimiter
    rows = ((line, cleaned(row)) for line, row in records)
    return [(line, row) for line, row in rows if any(row)], delimiter == " "


def _times_found(file: Delimited) -> tuple[int, int]:
    """How well a delimiter gives rows with two times, and rows that begin with one."""
    rows = [list(map(TIME.fullmatch, cleaned(row))) for row in file.sample(file.delimiter)]
    return sum(min(2, sum(map(bool, row))) for row in rows), sum(bool(row[0]) for row in rows)


def _whole_track(path: Path, rows: list[list[str]]) -> list[Region]:
    """A file without times lists the labels of the whole track, one on each line."""
    labels = [" ".join(filter(None, row)) for row in rows]
    if labels and all(re.search(name, labels[-1], re.I) for name in ("start|onset", "end|off|dur")):
        return []  # It is a header without rows.
    if any(len(re.findall(r"\d+", label)) > 1 or label[0] in "<{[" for label in labels):
        raise InvalidInputError(f"{path} holds no times that can be read, such as 90.5 or 1:30.5")
    return [Region(0, math.inf, ";".join(labels))] if labels else []


def _regions(table: Table, header: list[str], has_spaces: bool) -> list[Region]:
    headings = {name: text for name, text in _by_place(header).items() if name in table}
    timed = [name for name, cells in table.columns.items() if _holds_times(cells)]
    roles = _named_roles(headings) or _inferred_roles(table, timed, has_spaces)
    others = _other_columns(table, roles)
    numeric = next((name for name in others if name in timed), "")
    if not roles.keys() & {"end", "duration"} and _holds_ends(table, headings, roles, numeric):
        roles["end"] = numeric
        others.remove(numeric)

    def times(role: str) -> Floats:
        unit = 1000 if MILLISECONDS.search(headings.get(roles[role], "")) else 1
        return table.numbers(roles[role], seconds) / unit

    starts = times("start")
    if "end" in roles:
        ends = np.where(np.isnan(times("end")), np.inf, times("end"))
    elif "duration" in roles:
        ends = (starts + times("duration")).round(9)
    else:  # Each row is a boundary, and its label holds until the next one.
        ends = np.append(starts[1:], np.inf)
    if (
        "label" not in roles
        and set(others) <= set(timed)
        and _is_curve(starts, ends, roles, others)
    ):
        raise InvalidInputError(
            f"{table.source} holds curves or points, with only numbers at each time, and no "
            "labelled regions"
        )
    is_htk = (
        table.source.lower().endswith((".lab", ".rec"))
        and all(map(str.isdecimal, table[roles["start"]]))
        and np.inf > ends[-1] > HTK_UNITS / 10
    )
    if is_htk:
        starts, ends = starts / HTK_UNITS, ends / HTK_UNITS
    texts = {name: headings[name] for name in others if headings.get(name) and name not in timed}
    if "label" not in roles and len(texts) > 1:
        roles["label"] = _label_column(table, texts)
    if "label" in roles:  # A label in the last column may run on over further cells.
        others = [roles["label"], *(name for name in others if name not in headings)]
    elif not has_spaces:  # Numbers beside a label are scores.
        others = [name for name in others if name not in timed] or others[:1]
    labels = _labels([table[name] for name in others] or [[""] * len(table)], is_htk)
    regions = list(map(Region, starts.tolist(), ends.tolist(), labels))
    for row, region in enumerate(regions):
        _check(table.place(row), region, "" if header else ADVICE)
    if regions[-1].end == math.inf and regions[-1].label.lower() == "end":
        regions.pop()
    return regions


def _holds_ends(table: Table, headings: dict[str, str], roles: dict[str, str], column: str) -> bool:
    """Whether a column of numbers holds the ends, under a heading that is not known here."""
    if headings.get(column, "value") == "value":
        return False
    starts, values = (table.numbers(name, seconds) for name in (roles["start"], column))
    if _are_in_order(starts, values):
        return True
    if (starts < values).all() and not headings.get(roles["start"], "").startswith("time"):
        raise InvalidInputError(
            f"{table.source}: the column '{headings[column]}' may hold the ends of regions that "
            f"overlap, or other numbers. {ADVICE}"
        )
    return False


def _label_column(table: Table, headings: dict[str, str]) -> str:
    """The one among several columns of text that holds the labels."""
    # A `name` that never changes, while other texts do, is rather the name of the track.
    varied = [name for name in headings if len(set(table[name])) > 1] or list(headings)
    named = [name for name in varied if headings[name] in OTHER_LABEL_HEADINGS]
    if len(named) != 1:
        raise InvalidInputError(
            f"{table.source} has several columns of text: {abridge(headings.values())}. Give the "
            "one with the labels the heading 'label'."
        )
    return named[0]


def _other_columns(table: Table, roles: dict[str, str]) -> list[str]:
    """The columns without a role that hold anything but the name of the track's audio file."""
    others = []
    for name in (name for name in table.columns if name not in roles.values()):
        cells = set(table[name]) - {""}
        if not all(os.path.splitext(cell)[1].lower() in SUFFIXES for cell in cells):
            others.append(name)
        elif len(cells) > 1:
            raise InvalidInputError(
                f"{table.source} has regions of several files: {abridge(sorted(cells), 3)}. "
                'Give it as the "table", with the columns path, start and end.'
            )
    return others


def _holds_times(cells: Sequence[str]) -> bool:
    """Whether half of a column's cells are times. The other cells are then errors."""
    sample = cells[:SAMPLE]
    return 2 * sum(bool(TIME.fullmatch(cell)) for cell in sample) >= len(sample)


def _named_roles(headings: dict[str, str]) -> dict[str, str]:
    """The column that plays each role, if the header names at least the start."""
    roles: dict[str, str] = {}
    # A column called exactly `label` comes before one such as `label_id`.
    for name, heading in sorted(headings.items(), key=lambda pair: pair[1] not in HEADINGS):
        for role, pattern in HEADINGS.items():
            if re.search(pattern, heading):
                roles.setdefault(role, name)
                break
    # A title such as "Onsets of the first take" is no header.
    is_header = "start" in roles and sum(map(bool, headings.values())) > 1
    return roles if is_header else {}


def _inferred_roles(table: Table, timed: list[str], has_spaces: bool) -> dict[str, str]:
    """Without a header, the first columns of times are the start and the end.

    Sonic Visualiser writes a time, a value and a duration, which shows in how the regions fit.
    """
    first, *later = timed or ["1"]
    if not later:
        return {"start": first}
    starts, second = table.numbers(first, seconds), table.numbers(later[0], seconds)
    spanned = {"start": first, "end": later[0]}
    if int(later[0]) > int(first) + 1:
        return spanned if _are_in_order(starts, second) and not has_spaces else {"start": first}
    third = str(int(first) + 2)
    if first != "1" or third not in timed or (has_spaces and "." not in table[third][0]):
        return spanned
    durations = table.numbers(third, seconds)
    if np.allclose(second - starts, durations, rtol=0, atol=TOLERANCE):
        return spanned
    has_label = len(table.columns) > 3
    if _are_in_order(starts, starts + durations):
        touch = np.allclose(starts[1:], (starts + durations)[:-1], rtol=0, atol=TOLERANCE)
        if (touch and has_label) or not _are_in_order(starts, second):
            return {"start": first, "duration": third}
    if len(timed) < len(table.columns) and not _are_in_order(starts, second):
        raise InvalidInputError(f"{table.source} has three columns of numbers. {ADVICE}")
    return spanned


def _are_in_order(starts: Floats, ends: Floats) -> bool:
    return bool((starts < ends).all() and (ends[:-1] <= starts[1:] + TOLERANCE).all())


def _is_curve(starts: Floats, ends: Floats, roles: dict[str, str], others: list[str]) -> bool:
    """Whether a table of numbers holds values at times, and no numbered regions."""
    is_regular = len(starts) > 2 and float(np.ptp(np.diff(starts))) < TOLERANCE
    if len(roles) == 1:
        return is_regular or len(others) != 1
    lengths_vary = float(np.ptp(ends - starts)) > TOLERANCE
    return is_regular and lengths_vary and not _are_in_order(starts, ends)


def _labels(columns: list[list[str]], is_htk: bool) -> list[str]:
    """The words of each row, without a score after the name."""
    rows = [[cell for cell in row if cell] for row in zip(*columns, strict=True)]

    def is_score(word: str) -> bool:
        return bool(TIME.fullmatch(word)) and (is_htk or "." in word)

    if all(any(map(is_score, row[1:])) for row in rows):
        rows = [[row[0], *takewhile(lambda word: not is_score(word), row[1:])] for row in rows]
    return [" ".join(row) for row in rows]


def _check(place: str, region: Region, advice: str = "") -> None:
    if math.isnan(region.start):
        raise InvalidInputError(f"{place}: a region has no start")
    if not (0 <= region.start <= region.end and region.start < math.inf):
        problem = f"{place}: a region cannot run from {region.start:g} s to {region.end:g} s"
        raise InvalidInputError(f"{problem}. {advice}".strip())


def _jams(path: Path, text: str, namespace: str | None) -> list[Region]:
    annotations: dict[str, list[Region]] = {}
    try:
        for annotation in json.loads(text)["annotations"]:
            if isinstance(data := annotation["data"], list):  # Contours are stored by column.
                regions = [
                    Region(start, start + float(item["duration"] or 0), _jams_label(item["value"]))
                    for item in data
                    for start in [float(item["time"])]
                ]
                annotations.setdefault(
                    str(annotation["namespace"]), regions
                )  # The first annotator's.
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        raise InvalidInputError(
            f"{path} is no JAMS file ({type(error).__name__}: {error})"
        ) from None
    if namespace is None:
        lasting = [
            name for name, regions in annotations.items() if any(b > a for a, b, _ in regions)
        ]
        if lasting[1:]:
            raise InvalidInputError(
                f'{path} has regions of several kinds. Choose one with "namespace": '
                + abridge(lasting, 20)
            )
        regions = annotations[lasting[0]] if lasting else []
    elif namespace not in annotations:
        raise InvalidInputError(
            f"{path} has no namespace '{namespace}'. {suggest(namespace, annotations)}"
        )
    else:
        regions = annotations[namespace]
    for region in regions:
        _check(str(path), region)
    return regions


def _jams_label(value: Any) -> str:
    """Some namespaces hold an object, such as a segment's `label` with its `level`."""
    if isinstance(value, dict):
        value = value.get("label", list(value.values()))
    return cleaned([text_of(value)])[0]
