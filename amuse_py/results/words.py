"""Numbers and labels as the terminal and the report spell them."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import starmap, zip_longest
from typing import Any

UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
UNDEFINED = "–"
MARKS = {"best": "*", "not clearly worse": "~"}
MARKS_MEANING = "* is the best, and ~ is not clearly worse."
MAX_ROWS = 8


def legible(text: str) -> str:
    """Text that UTF-8 and XML can hold: control codes and stray bytes become escapes."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def decimal(value: float | None, *, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    digits = 3 if abs(value) < 10 else 2 if abs(value) < 100 else 1
    if isinstance(value, int):
        digits = 0
    return with_digits(value, digits, "+" if signed else "")


def with_digits(value: float, digits: int, sign: str = "") -> str:
    """Four digits take no comma, so that a year stays as it is written."""
    comma = "," if abs(value) >= 10_000 else ""
    return f"{value:{sign}z{comma}.{digits}f}".replace("-", "−")


def with_interval(estimate: Sequence[float | None]) -> str:
    """A value, its lower and its upper bound, for the terminal."""
    value, low, high = estimate
    if value is None:
        return "undefined"
    if low is None or high is None:
        return f"{value:.3f}"
    return f"{value:.3f}  (95 % interval {low:.2f} to {high:.2f})"


def probability(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else decimal(value)


def p_equals(p: float | None) -> str:
    if p is None:
        return "undefined"
    words = probability(p)
    return words if words.startswith("<") else f"= {words}"


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def spoken(name: str) -> str:
    """The name of a measure or a test in running text. Users' labels are never changed."""
    return name.replace("_", " ")


def direction(measure: str, lower_is_better: bool) -> str:
    return f"{spoken(measure)} ({'lower' if lower_is_better else 'higher'} is better)"


def with_arrow(measure: str, lower_is_better: bool) -> str:
    return f"{spoken(measure)} {'↓' if lower_is_better else '↑'}"


def seed_remarks(seeds: int) -> list[str]:
    return [f"Scores are means of {seeds:,} seeds."] if seeds > 1 else []


def track_counts(tracks: Mapping[str, int]) -> str:
    """How many tracks were done, and how many failed or were left out by the task."""
    others = {"failed": tracks["failed"], "left out by the task": tracks["excluded"]}
    rest = ", ".join(f"{number:,} {fate}" for fate, number in others.items() if number)
    done = f"{count(tracks['done'], 'track')} done"
    return f"{done} ({rest})" if rest else done


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{axis} = {label}" for axis, label in labels.items())


def named(axis: str, label: str) -> str:
    """A label in a sentence. One such as `3` or `none` needs the name of its axis."""
    is_name = label[:1].isalpha() and label not in ("none", "true", "false")
    return label if is_name else f"{axis} = {label}"


def joined(names: Sequence[str], separator: str = ", ", most: int = 5) -> str:
    """Names in a sentence, such as `a, b and c`. Of a long list only the first few stand."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [separator.join(names[:-1]), *names[-1:]]))


def setting(key: str, cell: str) -> tuple[str, str]:
    """A search's `set_` column and its JSON value in words, such as `window` and `10 seconds`."""

    def parameter(name: str, value: Any) -> str:
        if name == "name":
            return words(value)
        is_count = name.endswith("s") and type(value) in (int, float)
        return f"{value} {spoken(name)}" if is_count else f"{spoken(name)} {words(value)}"

    def words(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(starmap(parameter, value.items()))
        if isinstance(value, list):
            return " + ".join(map(words, value)) or "none"
        return "none" if value is None else str(value)

    with suppress(ValueError):  # Plain text is stored without quotes.
        cell = words(json.loads(cell))
    return spoken(key.removeprefix("set_").replace(".", " ")), cell


def table_start(rows: Sequence[Sequence[str]], file: str) -> list[Sequence[str]]:
    """The first rows of an answer's table, and a line that says where the rest is."""
    if len(rows) <= MAX_ROWS + 1:
        return list(rows)
    return [*rows[:MAX_ROWS], [f"... and {len(rows) - MAX_ROWS:,} more in {file}"]]


def given(labels: Mapping[str, str]) -> str:
    """The end of a caption that names the combination shown."""
    return f" Shown for {listed(labels)}." if labels else ""


def first(shown: int, total: int, what: str) -> str:
    """The end of a caption that admits to a limit."""
    return f" Only {shown:,} of the {total:,} {what} are shown." if shown < total else ""


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows of text as columns. The last cell of a row may run on."""
    columns = zip_longest(*([*row[:-1], ""] for row in rows), fillvalue="")
    widths = [max(map(len, column)) for column in columns]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
