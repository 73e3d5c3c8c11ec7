"""Heat maps, with the number in each cell."""

from collections.abc import Sequence
from typing import NamedTuple

from amuse_py.report.charts.colours import ink_on, shade
from amuse_py.report.charts.scales import RowLabels
from amuse_py.report.charts.svg import (
    MUTED,
    Drawing,
    heading,
    slanted,
    tag,
    text,
    tip,
    widest,
    width,
)

HEADER_ROOM = 130


class Square(NamedTuple):
    words: str
    fill: str = "#ffffff"
    tip: str = ""


def grid(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    across: str,
    columns: Sequence[str],
    squares: Sequence[Sequence[Square]],
    *,
    title: str = "",
    apart: int = 0,
    height: float = 24,
) -> Drawing:
    """`across` names the columns, of which the first `apart` stand a little aside."""
    labels = RowLabels(headings, rows)
    needed = widest((square.words for row in squares for square in row), 100)
    side = max(height + 4, needed + 8, min(needed * 1.6, 760 / len(columns)))
    longest = widest(columns, HEADER_ROOM)
    if level := longest + 8 <= max(side, min(90, 600 / len(columns))):
        side = max(side, longest + 8)
    start = 20 if title else 0
    top = start + (36 if level else 28 + 0.71 * longest)
    xs = [labels.width + n * side + (8 if 0 < apart <= n else 0) for n in range(len(columns))]
    right = xs[-1] + side
    heads = [labels.head(top - 11)]
    parts = [
        text(across, xs[apart], start + 7, room=max(60, right - xs[apart]), fill=MUTED),
    ]
    for x, column in zip(xs, columns, strict=True):
        if level:
            parts.append(text(column, x + side / 2, top - 11, "middle"))
        else:
            parts.append(slanted(column, x + side / 2 - 3, top - 7, "start", HEADER_ROOM))
            right = max(right, x + side / 2 + 0.71 * min(HEADER_ROOM, width(column)) + 4)
    for number, (row, cells) in enumerate(zip(rows, squares, strict=True)):
        y = top + number * height
        heads.append(labels.row(row, y + height / 2))
        parts += (_square(cell, x, y, side, height) for x, cell in zip(xs, cells, strict=True))
    right = max(right, xs[apart] + min(60, width(across)))
    heads += [heading(title, 0, right)] if title else []
    bottom = top + len(rows) * height
    pinned = Drawing(labels.width, bottom, "".join(heads))
    return Drawing(right, bottom, pinned.body + "".join(parts), pinned if headings else None)


def _square(square: Square, x: float, y: float, side: float, height: float) -> str:
    return tag(
        "g",
        tip(square.tip) if square.tip else "",
        tag("rect", x=x + 0.5, y=y + 0.5, width=side - 1, height=height - 1, fill=square.fill),
        text(square.words, x + side / 2, y + height / 2, "middle", fill=ink_on(square.fill)),
    )


def colour_key(left: str, right: str, lowest: float = 0) -> Drawing:
    """The shades from `lowest` to 1, between two captions."""
    start, steps = width(left) + 6, 9
    shares = (lowest + (1 - lowest) * n / (steps - 1) for n in range(steps))
    swatches = (
        tag("rect", x=start + 12 * n, y=2, width=12, height=11, fill=shade(share))
        for n, share in enumerate(shares)
    )
    end = start + 12 * steps + 6
    body = text(left, start - 6, 8, "end", fill=MUTED) + text(right, end, 8, fill=MUTED)
    return Drawing(end + width(right), 16, "".join(swatches) + body)
