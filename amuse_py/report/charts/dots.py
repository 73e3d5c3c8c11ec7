"""A row for each value: a dot with its interval, or a bar."""

from collections.abc import Sequence
from typing import NamedTuple

from amuse_py.report.charts.colours import BLUE
from amuse_py.report.charts.scales import RowLabels, Scale, linear
from amuse_py.report.charts.svg import MUTED, Drawing, heading, line, tag, text, widest

ROW = 21
WIDTH = 385
LEAST_PLOT = 150


class Dot(NamedTuple):
    labels: Sequence[str]
    words: str
    value: float | None
    low: float | None = None
    high: float | None = None
    colour: str = BLUE


def dots(
    headings: Sequence[str],
    rows: Sequence[Dot],
    axis: str,
    *,
    title: str = "",
    bars: bool = False,
    scale: Scale | None = None,
) -> Drawing:
    labels = RowLabels(headings, [row.labels for row in rows])
    values = [v for row in rows for v in (row.value, row.low, row.high)]
    scale = scale or linear([*values, 0 if bars else None], 4)
    left, numbers = labels.width + 8, widest((row.words for row in rows), 100) + 14
    plot = max(LEAST_PLOT, WIDTH - left - numbers)
    top = (20 if title else 0) + (18 if any(headings) else 0)
    bottom, right = top + ROW * len(rows), left + plot + numbers

    def x(value: float) -> float:
        return left + plot * scale.share(value)

    parts = [heading(title, 0, right) if title else "", labels.head(top - 9)]
    for tick, words in scale.ticks.items():
        parts += (
            line(x(tick), top, x(tick), bottom + 3),
            text(words, x(tick), bottom + 11, "middle", fill=MUTED),
        )
    parts.append(text(axis, left + plot / 2, bottom + 27, "middle", plot + 2 * numbers, fill=MUTED))
    for number, row in enumerate(rows):
        y = top + ROW * (number + 0.5)
        parts += labels.row(row.labels, y), text(row.words, right, y, "end")
        if row.value is not None and bars:
            parts.append(line(x(0), y, x(row.value), y, row.colour, stroke_width=12))
        elif row.value is not None:
            if row.low is not None and row.high is not None:
                low, high = x(row.low), x(row.high)
                parts.append(line(low, y, high, y, row.colour, stroke_width=2, opacity=0.55))
            parts.append(tag("circle", cx=x(row.value), cy=y, r=4, fill=row.colour))
    return Drawing(right + 1, bottom + 36, "".join(parts))
