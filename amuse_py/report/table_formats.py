"""A table as text, as CSV and as LaTeX."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from amuse_py.data.export import write_csv
from amuse_py.plugin import Estimate
from amuse_py.report.blocks import Cell, Link, Probability, Table, TrackClip
from amuse_py.results.words import decimal, legible, probability, with_digits

MAX_TABULAR_ROWS = 40
"""So many rows fit one page."""
LONG_TEXT = 12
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
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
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
    return "" if cell is None else with_digits(cell, 0)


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
    """A table in the style of booktabs that fits the page.

    A short one is a `tabular` that shrinks to the width of the line. A long one is a `longtable`.
    """
    numeric = numeric_columns(table)
    is_long = len(table.rows) > MAX_TABULAR_ROWS
    if is_long:
        # A longtable cannot be scaled, so its columns share the line and their text wraps.
        texts = zip(table.headings, *(map(shown, row) for row in table.rows), strict=True)
        longest = (max(map(len, " ".join(column).split()), default=0) for column in texts)
        shares = [2 + min(max(length, 6), LONG_TEXT) for length in longest]
        columns = "".join(
            rf">{{\ragged{'left' if is_number else 'right'}\arraybackslash\hspace{{0pt}}}}"
            rf"p{{\dimexpr {share / sum(shares) - 1e-4:.4f}\linewidth-2\tabcolsep}}"
            for is_number, share in zip(numeric, shares, strict=True)
        )
        size = r"\scriptsize" if sum(shares) <= 75 else r"\tiny"
        begin = rf"{{{size}\setlength{{\tabcolsep}}{{1pt}}\begin{{longtable}}{{{columns}}}"
        end, packages = r"\end{longtable}}", "array,booktabs,longtable"
    else:
        columns = "".join("r" if is_number else "l" for is_number in numeric)
        width = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
        begin = rf"\noindent\resizebox{{{width}}}{{!}}{{\begin{{tabular}}{{{columns}}}"
        end, packages = r"\end{tabular}}", "booktabs,graphicx"
    lines = [
        f"% {_escaped(f'{table.title}. {table.caption}')}",
        rf"% Needs \usepackage{{{packages}}}.",
    ]
    lines += begin, r"\toprule", _row(_heading(text, is_long) for text in table.headings)
    lines.append(r"\midrule\endhead" if is_long else r"\midrule")
    for number, row in enumerate(table.rows):
        marks = (table.marks.get((number, column), "") for column in range(len(row)))
        lines.append(_row(map(_cell, row, marks)))
    return "".join(f"{line}\n" for line in (*lines, r"\bottomrule", end)).encode()


def _heading(text: str, wraps: bool) -> str:
    """A heading such as `genres: accuracy` takes two lines, which keeps its column narrow."""
    name, colon, measure = map(_escaped, text.rpartition(": "))
    if wraps or not colon:
        return _escaped(text)
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{name}\\{measure}\end{{tabular}}"


def _cell(cell: Cell, mark: str) -> str:
    # Paths have no spaces, so a line may also break after their separators.
    text = _escaped(shown(cell))
    if len(shown(cell)) > LONG_TEXT:
        text = re.sub(r"(/|\\_)", r"\1\\allowbreak{}", text)
    if mark:
        text = rf"\textbf{{{text}}}" if mark == "best" else rf"\underline{{{text}}}"
    if span := interval(cell):
        text += rf" {{\tiny({_escaped(span.replace(' to ', ', '))})}}"
    return text


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    words = " ".join(legible(text).split()).translate(TEX)
    return re.sub("-(?=-)", "-{}", words)
