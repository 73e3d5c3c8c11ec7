"""Series of points on two axes."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import NamedTuple

from amuse_py.report.charts.colours import GREY, SERIES
from amuse_py.report.charts.scales import Scale
from amuse_py.report.charts.svg import (
    INK,
    MUTED,
    Drawing,
    heading,
    line,
    slanted,
    tag,
    text,
    tip,
    widest,
    width,
)

SHAPES = (
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3 -3h6v6h-6z",
    "m0 -4.5l4 4.5l-4 4.5l-4 -4.5z",
    "m0 -4.5l4 7.5h-8z",
    "m0 4.5l4 -7.5h-8z",
    "m-1.3 -4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z",
    "m-4.5 0l7.5 4v-8z",
    "m4.5 0l-7.5 4v-8z",
)
MAX_SERIES = len(SHAPES)
TICK_ROOM = 125


class Point(NamedTuple):
    x: float
    y: float
    tip: str
    low: float | None = None
    high: float | None = None
    ringed: bool = False


class Series(NamedTuple):
    points: Sequence[Point]
    level: float | None = None
    """A dashed line across the plot."""


def plot(
    series: Sequence[Series],
    x: Scale,
    y: Scale,
    x_name: str,
    y_name: str,
    *,
    title: str = "",
    joined: bool = False,
    diagonal: bool = False,
    cloud: Sequence[tuple[float, float]] = (),
    size: tuple[float, float] = (320, 190),
) -> Drawing:
    """At most `MAX_SERIES`, whose names `key` gives. `cloud` is faint dots behind them."""
    longest, first = widest(x.ticks.values(), TICK_ROOM), next(iter(x.ticks.values()))
    level = longest + 2 <= size[0] / len(x.ticks)
    left = max(26 + widest(y.ticks.values(), 80), 0 if level else 0.71 * widest([first], TICK_ROOM))
    top = 24 if title else 10
    right, bottom = left + size[0], top + size[1]

    def place(at_x: float, at_y: float) -> tuple[float, float]:
        return left + size[0] * x.share(at_x), bottom - size[1] * y.share(at_y)

    turned = f"translate(7 {top + size[1] / 2:.0f}) rotate(-90)"
    parts = [
        heading(title, left, size[0]) if title else "",
        text(y_name, 0, 0, "middle", size[1], fill=MUTED, transform=turned),
    ]
    for tick, words in y.ticks.items():
        _, at = place(x.low, tick)
        parts += line(left, at, right, at), text(words, left - 6, at, "end", fill=MUTED)
    for tick, words in x.ticks.items():
        at, _ = place(tick, y.low)
        parts.append(line(at, top, at, bottom + 4, opacity=0.6))
        if level:
            parts.append(text(words, at, bottom + 13, "middle"))
        else:
            parts.append(slanted(words, at + 1, bottom + 9, "end", TICK_ROOM))
    foot = bottom + (22 if level else 16 + 0.71 * longest)
    if x_name:
        parts.append(text(x_name, left + size[0] / 2, foot + 9, "middle", size[0], fill=MUTED))
    if diagonal:
        parts.append(line(left, bottom, right, top, MUTED, stroke_dasharray="4 3"))
    spots = (tag("circle", cx=x, cy=y, r=2) for x, y in starmap(place, cloud))
    parts.append(tag("g", *spots, fill=GREY if series else SERIES[0], fill_opacity=0.55))
    for number, one in enumerate(series):
        if one.level is not None:
            _, at = place(x.low, one.level)
            parts.append(line(left, at, right, at, SERIES[number], stroke_dasharray="4 3"))
        parts += _joined(one.points, SERIES[number], place) if joined else []
    for number, one in enumerate(series):
        for point in one.points:
            at_x, at_y = place(point.x, point.y)
            parts.append(_marker(number, at_x, at_y, tip(point.tip)))
            if point.ringed:
                parts.append(_ring(at_x, at_y))
    return Drawing(right + (16 if level else 8), foot + (18 if x_name else 0), "".join(parts))


def _joined(
    points: Sequence[Point], colour: str, place: Callable[[float, float], tuple[float, float]]
) -> list[str]:
    """The line through the points, over a band of their intervals."""

    def path(pairs: Sequence[tuple[float, float]]) -> str:
        return " ".join("{:.1f},{:.1f}".format(*place(*pair)) for pair in pairs)

    lows = [(p.x, p.low) for p in points if p.low is not None]
    highs = [(p.x, p.high) for p in points if p.high is not None]
    through = path([(p.x, p.y) for p in points])
    return [
        tag("polygon", points=path(lows + highs[::-1]), fill=colour, opacity=0.12),
        tag("polyline", points=through, fill="none", stroke=colour, stroke_width=1.5),
    ]


def _marker(number: int, x: float, y: float, *children: str) -> str:
    shape = f"M{x:.1f} {y:.1f}{SHAPES[number]}"
    return tag("path", *children, d=shape, fill=SERIES[number], stroke="#fff", stroke_width=0.5)


def _ring(x: float, y: float) -> str:
    return tag("circle", cx=x, cy=y, r=8, fill="none", stroke=INK, stroke_width=1.5)


def key(names: Sequence[str]) -> list[Drawing]:
    """The legend; a single unnamed series needs none."""
    return [
        Drawing(min(300, width(name)) + 18, 16, _marker(n, 6, 8) + text(name, 16, 8, room=300))
        for n, name in enumerate(names)
        if name
    ]
