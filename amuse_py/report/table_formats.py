"""A table as text, as CSV and as LaTeX."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from amuse_py.data.export import write_csv
from amuse_py.report.blocks import Cell, Estimate, Link, Probability, Table
from amuse_py.report.words import decimal, legible, probability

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
    value = cell.value if isinstance(cell, Estimate | Probability | Link) else cell
    return legible(value) if isinstance(value, str) else value


def shown(cell: Cell) -> str:
    match cell:
        case Probability(value):
            return probability(value)
        case Estimate(value) | (float() as value):
            return decimal(value)
        case Link(words) | str(words):
            return legible(words)
    return "" if cell is None else f"{cell:,}"


def interval(cell: Cell) -> str:
    if isinstance(cell, Estimate) and cell.low is not None:
        return f"{decimal(cell.low)} to {decimal(cell.high)}"
    return ""


def numeric_columns(table: Table) -> list[bool]:
    return [
        not any(isinstance(row[index], str | Link) for row in table.rows)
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
    """A `tabular` in the style of booktabs."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(_escaped, cells)) + r" \\"

    def full(cell: Cell) -> str:
        return f"{shown(cell)} ({interval(cell)})" if interval(cell) else shown(cell)

    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    lines = [
        f"% {_escaped(f'{table.title}. {table.caption}')}",
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.headings),
        r"\midrule",
        *(line(map(full, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _escaped(text: str) -> str:
    words = " ".join(legible(text).split()).translate(TEX)
    return re.sub("-(?=-)", "-{}", words)
