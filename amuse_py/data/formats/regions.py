"""The labelled regions in an annotation file: Audacity's labels, `.lab`, CSV and JAMS."""

import csv
import json
import math
import re
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from amuse_py.data.formats.cells import cleaned, text_of
from amuse_py.data.formats.text import read_text
from amuse_py.plugin import InvalidInputError, abridge, suggest

TIME = re.compile(r"-?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d{1,3})?")
ENDS, LENGTHS = ("end", "off", "stop"), ("dur", "length")
"""How the heading of a region's end or length begins."""
MAX_LINE = 10_000
HTK_UNITS = 10_000_000
"""In a second. HTK's `.lab` files count them in whole numbers."""


Lines = list[tuple[int, list[str]]]


class Region(NamedTuple):
    start: float
    end: float
    label: str


def read_regions(path: Path, namespace: str | None = None) -> list[Region]:
    """A point ends where it starts. `namespace` chooses among a JAMS file's annotations."""
    text = read_text(path)
    if path.suffix.lower() in (".jams", ".json"):
        return _jams(path, text, namespace)
    # Audacity puts the frequencies of a label on a line of their own, after a backslash.
    given = enumerate(map(str.strip, text.splitlines()), 1)
    rows = {n: line for n, line in given if line and not line.startswith(("\\", "# "))}

    def times_found(delimiter: str) -> tuple[int, bool]:
        sample = (_fields(line, delimiter) for line in islice(rows.values(), 20))
        timed = [fields for fields in sample if len(fields) > 1 and TIME.fullmatch(fields[0])]
        return len(timed), bool(timed) and all(TIME.fullmatch(fields[1]) for fields in timed)

    delimiter = max("\t ;,", key=times_found)
    lines = [(number, _fields(line, delimiter)) for number, line in rows.items()]
    timed = [bool(TIME.fullmatch(fields[0])) for _, fields in lines]
    if not any(timed):
        if lines and all(len(fields) < 3 for _, fields in lines):
            return [Region(0, math.inf, ";".join(" ".join(fields) for _, fields in lines))]
    elif not timed[0] and lines[0][1][0].lower().startswith(("start", "onset", "begin", "time")):
        lines = _below_header(lines)
    if all(len(fields) == 2 and not TIME.fullmatch(fields[1]) for _, fields in lines):
        # Each line is a boundary, and its label holds until the next one.
        starts = [_time(path, number, fields[0]) for number, fields in lines]
        spans = pairwise([*starts, math.inf])
        regions = [Region(*span, fields[1]) for span, (_, fields) in zip(spans, lines, strict=True)]
        if regions and regions[-1].label.lower() == "end":
            regions.pop()
    else:
        regions = [
            Region(
                _time(path, n, fields[0]),
                _time(path, n, "".join(fields[1:2])),
                " ".join(filter(None, fields[2:])),
            )
            for n, fields in lines
        ]
        whole = path.suffix.lower() == ".lab" and all(row[1].isdecimal() for _, row in lines)
        if whole and regions[-1].end > HTK_UNITS / 10:
            regions = [Region(a / HTK_UNITS, b / HTK_UNITS, label) for a, b, label in regions]
    for (number, _), region in zip(lines, regions, strict=False):
        _check(f"{path}, line {number}", region)
    return regions


def _below_header(lines: Lines) -> Lines:
    """The other lines as start, end and label, wherever the header puts those."""
    (_, header), *body = lines
    names = [name.lower() for name in header]
    end = next((n for n, name in enumerate(names) if name.startswith(ENDS + LENGTHS)), 1)
    label = next((n for n, name in enumerate(names) if "label" in name), None)
    end_name = "".join(names[end : end + 1])

    def arranged(row: list[str]) -> list[str]:
        times = row[:1] if end == label or end_name == "value" else row[:1] + row[end : end + 1]
        if end_name.startswith(LENGTHS) and all(map(TIME.fullmatch, times)):
            times[1:] = [repr(sum(float(time.replace(",", ".")) for time in times))]
        if not label:
            return times + row[len(times) :] if end == 1 else times + row[1:end] + row[end + 1 :]
        # Where spaces separate the fields, the last one may have several words.
        return [*times, " ".join(row[label : label + 1 if names[label + 1 :] else None])]

    return [(number, arranged(row)) for number, row in body]


def _fields(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return cleaned(line.split())
    return cleaned(next(csv.reader([line[:MAX_LINE]], delimiter=delimiter, skipinitialspace=True)))


def _time(path: Path, line: int, text: str) -> float:
    if not TIME.fullmatch(text):
        raise InvalidInputError(
            f"{path}, line {line}: '{text[:40]}' is no time. A line is a start and an end in "
            "seconds, then a label."
        )
    return float(text.replace(",", "."))


def _check(place: str, region: Region) -> None:
    if not (0 <= region.start <= region.end and region.start < math.inf):
        raise InvalidInputError(
            f"{place}: a region cannot run from {region.start:g} s to {region.end:g} s"
        )


def _jams(path: Path, text: str, namespace: str | None) -> list[Region]:
    found: dict[str, list[Region]] = {}
    try:
        for annotation in json.loads(text)["annotations"]:
            if isinstance(data := annotation["data"], list):  # Contours are stored by column.
                regions = [
                    Region(
                        start, start + float(item["duration"] or 0), text_of(item["value"]).strip()
                    )
                    for item in data
                    for start in [float(item["time"])]
                ]
                found.setdefault(str(annotation["namespace"]), regions)  # The first annotator's.
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        raise InvalidInputError(
            f"{path} is no JAMS file ({type(error).__name__}: {error})"
        ) from None
    if namespace is None:
        lasting = [name for name, regions in found.items() if any(b > a for a, b, _ in regions)]
        if lasting[1:]:
            raise InvalidInputError(
                f'{path} has regions of several kinds. Choose one with "namespace": '
                + abridge(lasting, 20)
            )
        regions = found[lasting[0]] if lasting else []
    elif namespace not in found:
        raise InvalidInputError(
            f"{path} has no namespace '{namespace}'. {suggest(namespace, found)}"
        )
    else:
        regions = found[namespace]
    for region in regions:
        _check(str(path), region)
    return regions
