"""Numbers and labels as the terminal and the report spell them."""

import re
from collections.abc import Mapping, Sequence

UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
UNDEFINED = "–"


def legible(text: str) -> str:
    """Text that UTF-8 and XML can hold: control codes and stray bytes become escapes."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def decimal(value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return UNDEFINED
    digits = 3 if abs(value) < 10 else 2 if abs(value) < 100 else 1
    return f"{value:{'+' * signed}z,.{digits}f}".replace("-", "−")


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
    words = probability(p)
    return "undefined" if p is None else words if words.startswith("<") else f"= {words}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def spoken(name: str) -> str:
    """The name of a measure or a test in running text. Users' labels are never changed."""
    return name.replace("_", " ")


def direction(measure: str, lower_is_better: bool) -> str:
    return f"{spoken(measure)} ({'lower' if lower_is_better else 'higher'} is better)"


def track_counts(tracks: Mapping[str, int]) -> str:
    """Tracks that the task itself leaves out were never meant to be done."""
    others = {"failed": tracks["failed"], "left out by the task": tracks["excluded"]}
    rest = ", ".join(f"{number:,} {fate}" for fate, number in others.items() if number)
    return f"{count(tracks['done'], 'track')} done" + f" ({rest})" * bool(rest)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{axis} = {label}" for axis, label in labels.items())


def given(labels: Mapping[str, str]) -> str:
    """The end of a caption that names the combination shown."""
    return f" Shown for {listed(labels)}." if labels else ""


def first(shown: int, total: int, what: str) -> str:
    """The end of a caption that admits to a limit."""
    return f" Only {shown:,} of the {total:,} {what} are shown." if shown < total else ""


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows of text as columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
