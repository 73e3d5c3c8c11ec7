"""Axes with round ticks, and the labels at the left of rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from amuse_py.report.charts.svg import MUTED, text, widest
from amuse_py.results.words import with_digits

LABEL_ROOM = 150
LABEL_GAP = 10


class Scale(NamedTuple):
    low: float
    high: float
    ticks: Mapping[float, str]
    log: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        low, high, at = (math.log(v) if self.log else v for v in (self.low, self.high, value))
        return (at - low) / (high - low)


def linear(values: Iterable[float | None], steps: int = 5) -> Scale:
    """A scale between two round numbers that holds all the values."""
    known = [value for value in values if value is not None and math.isfinite(value)] or [0, 1]
    low, high = min(known), max(known)
    if high - low < 1e-9 * max(1, abs(high)):
        low, high = min(low, 0), high if high > 1e-9 else 1
    power = 10 ** math.floor(math.log10((high - low) / steps))
    step = next(power * n for n in (1, 2, 5, 10) if power * n * steps >= (high - low) * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    digits = max(0, -math.floor(math.log10(step) + 1e-9))
    ticks = {n * step: with_digits(n * step, digits) for n in range(first, last + 1)}
    return Scale(first * step, last * step, ticks)


def numeric(values: Sequence[float]) -> Scale:
    """The scale of a parameter's values: logarithmic if they span orders of magnitude."""
    low, high = min(values), max(values)
    if low <= 0 or high < 30 * low:
        return linear(values)
    powers = range(math.ceil(math.log10(low) - 1e-9), math.floor(math.log10(high) + 1e-9) + 1)
    ticks = set(values)
    if len(ticks) > 6:
        ticks = {10.0**n for n in powers[:: len(powers) // 6 + 1]}
    return Scale(low / 1.2, high * 1.2, {tick: f"{tick:g}" for tick in sorted(ticks)}, log=True)


def categorical(labels: Sequence[str]) -> Scale:
    """The labels at 0, 1, 2 and so on."""
    return Scale(-0.5, len(labels) - 0.5, dict(enumerate(labels)))


class RowLabels:
    """A column of text for each heading."""

    def __init__(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.headings = headings
        room = LABEL_ROOM * (1.5 if len(headings) == 1 else 1)
        self.rooms = [widest(column, room) for column in zip(headings, *rows, strict=True)]
        self.width = sum(self.rooms) + LABEL_GAP * len(self.rooms)

    def head(self, y: float) -> str:
        return self.row(self.headings, y, fill=MUTED)

    def row(self, labels: Sequence[str], y: float, **style: float | str) -> str:
        parts, x = [], 0.0
        for label, room in zip(labels, self.rooms, strict=True):
            parts += [text(label, x, y, "start", room, **style)] if label else []
            x += room + LABEL_GAP
        return "".join(parts)
