"""A table as text, as CSV and as LaTeX."""

import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile, zip_longest
from typing import Any

import pyarrow as pa

from amuse_py.data.export import write_csv
from amuse_py.plugin import Estimate
from amuse_py.report.blocks import Cell, Link, Probability, Table, TrackClip
from amuse_py.results.words import decimal, legible, probability

PAGE_WIDTH, PAGE_LINES, TEXT_WIDTH = 78, 50, 26
"""In digits and lines of `\\footnotesize`, within the margins of an A4 article."""
TEX = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a line's end, [ and * would be read as its options; ` and - would make ligatures.
        **{character: f"{{{character}}}" for character in "[]*"},
        "`": r"\`{}",
        "−": "$-$",
    }
)


def plain(cell: Cell) -> str | float | None:
    """What a cell is sorted by and saved as."""
    value = cell.value if isinstance(cell, Estimate | Probability | Link | TrackClip) else cell
    return legible(value) if isinstance(value, str) else value


def shown(cell: Cell) -> str:
    match cell:
        case Probability(value):
            return probability(value)
        case Estimate(value) | (float() as value):
            return decimal(value)
        case Link(words) | TrackClip(words) | str(words):
            return legible(words)
    return "" if cell is None else f"{cell:,}"


def interval(cell: Cell) -> str:
    if isinstance(cell, Estimate) and cell.low is not None:
        return f"{decimal(cell.low)} to {decimal(cell.high)}"
    return ""


def numeric_columns(table: Table) -> list[bool]:
    return [
        not any(isinstance(row[index], str | Link | TrackClip) for row in table.rows)
        for index in range(len(table.headings))
    ]


def as_csv(table: Table) -> bytes:
    """At full precision, with the ends of intervals in columns of their own."""
    names, columns = zip(*_columns(table), strict=True)
    file = io.BytesIO()
    write_csv(file, pa.table(list(map(pa.array, columns)), names=list(map(legible, names))))
    return file.getvalue()


def _columns(table: Table) -> Iterator[tuple[str, list[Any]]]:
    for index, heading in enumerate(table.headings):
        cells = [row[index] for row in table.rows]
        yield heading, list(map(plain, cells))
        if estimates := [cell for cell in cells if isinstance(cell, Estimate)]:
            yield f"{heading} low", [estimate.low for estimate in estimates]
            yield f"{heading} high", [estimate.high for estimate in estimates]


def as_latex(table: Table) -> bytes:
    """`tabular`s in the style of booktabs, as few as it takes for each to fit a page."""
    lines = [f"% {_escaped(f'{table.title}. {table.caption}')}", r"% Needs \usepackage{booktabs}."]
    layouts = (_tabulars(table, narrow) for narrow in (False, True))
    lines += min(layouts, key=lambda layout: layout.count(r"\toprule"))
    return "".join(f"{line}\n" for line in lines).encode()


def _tabulars(table: Table, narrow: bool) -> list[str]:
    numeric = numeric_columns(table)
    body = [[_lines(cell, narrow) for cell in row] for row in table.rows]
    head, widths, lines = [], [], []
    for index, heading in enumerate(table.headings):
        cells = [line for row in body for line in row[index]]
        words = (min(len(word), TEXT_WIDTH) for word in heading.split())
        head.append(textwrap.wrap(heading, max([1 if narrow else 12, *words, *map(len, cells)])))
        widths.append(2 + max(map(_width, [*cells, *head[-1]]), default=0))
    heights = [max(map(len, row)) for row in body]
    # The leading columns of text name the rows, so each part repeats them.
    names = [*takewhile(lambda i: not numeric[i], _runs(widths, PAGE_WIDTH * 2 // 3)[0])]
    room = PAGE_WIDTH - sum(widths[: len(names)])
    for run in _runs(widths[len(names) :], room):
        columns = [*names, *(len(names) + index for index in run)]
        alignment = "".join("r" if numeric[index] else "l" for index in columns)
        for rows in _runs(heights, PAGE_LINES):
            lines += [
                r"\par\noindent{\footnotesize\setlength{\tabcolsep}{4pt}%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                *_row(head[index] for index in columns),
                r"\midrule",
                *(line for row in rows for line in _row(body[row][index] for index in columns)),
                r"\bottomrule",
                r"\end{tabular}}\par\medskip",
            ]
    return lines


def _width(text: str) -> int:
    """Roughly, in digits."""
    thin, wide = (len(re.findall(kind, text)) for kind in ("[ .,()fijlt]", "[^ -$'-?a-ln-vx-z_]"))
    return round(len(text) - 0.3 * thin + 0.8 * wide)


def _lines(cell: Cell, narrow: bool) -> list[str]:
    """An interval stands below its value, and long text is wrapped."""
    text = shown(cell)
    if span := interval(cell):
        span = f"({span.replace(' to ', ', ')})"
        return [text, *(span.split() if narrow else [span])]
    if len(text) <= TEXT_WIDTH:
        return [text]
    return textwrap.wrap(text, TEXT_WIDTH, max_lines=PAGE_LINES // 2)


def _runs(sizes: Sequence[int], room: int) -> list[list[int]]:
    """The indices in consecutive runs, each of which fills no more than the room."""
    runs: list[list[int]] = [[]]
    for index, size in enumerate(sizes):
        if runs[-1] and size + sum(sizes[runs[-1][0] : index]) > room:
            runs.append([])
        runs[-1].append(index)
    return runs


def _row(cells: Iterable[Sequence[str]]) -> Iterator[str]:
    for line in zip_longest(*cells, fillvalue=""):
        yield " & ".join(map(_escaped, line)) + r" \\"


def _escaped(text: str) -> str:
    words = " ".join(legible(text).split()).translate(TEX)
    return re.sub("-(?=-)", "-{}", words)
