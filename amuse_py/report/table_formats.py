"""A table as text, as CSV and as LaTeX."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from amuse_py.data.export import write_csv
from amuse_py.plugin import Estimate
from amuse_py.report.blocks import Cell, Link, Probability, Table, TrackClip
from amuse_py.results.words import decimal, legible, probability

MAX_TABULAR_ROWS = 40
"""The number of rows that fit one page."""
MAX_LONGTABLE_COLUMNS = 7
LONG_TEXT = 10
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
    return "" if cell is None else decimal(cell)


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
    """The table at full precision, with the ends of intervals in columns of their own."""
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

    A short one is a `tabular` that shrinks to the width of the line. A long one cannot be scaled,
    so it is a `longtable` for every few columns, each of which repeats the labels of the rows.
    """
    count, labels = len(table.headings), min(table.labels, len(table.headings) - 1)
    lines = [f"% {_escaped(f'{table.title}. {table.caption}')}"]
    if len(table.rows) <= MAX_TABULAR_ROWS:
        alignment = "".join("r" if is_number else "l" for is_number in numeric_columns(table))
        width = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
        lines += [
            r"% Needs \usepackage{booktabs,graphicx}.",
            rf"\noindent\resizebox{{{width}}}{{!}}{{\begin{{tabular}}{{{alignment}}}",
            rf"\toprule {_row(map(_heading, table.headings))} \midrule",
            *_body(table, range(count)),
            r"\bottomrule\end{tabular}}\par",
        ]
    else:
        lines.append(r"% Needs \usepackage{array,booktabs,longtable}.")
        step = max(1, MAX_LONGTABLE_COLUMNS - labels)
        for start in range(labels, count, step):
            lines += _longtable(table, [*range(labels), *range(start, min(start + step, count))])
    return "".join(f"{line}\n" for line in lines).encode()


def _longtable(table: Table, columns: Sequence[int]) -> list[str]:
    """The columns share the line, with more of it for text, which wraps."""
    numeric = numeric_columns(table)
    shares = {column: 3 if numeric[column] else 4 for column in columns}
    alignment = "".join(
        rf">{{\ragged{'left' if numeric[column] else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr {share / sum(shares.values()) - 1e-4:.4f}\linewidth-2\tabcolsep}}"
        for column, share in shares.items()
    )
    headings = (rf"\hspace{{0pt}}{_escaped(table.headings[column])}" for column in columns)
    return [
        rf"{{\scriptsize\setlength{{\tabcolsep}}{{2pt}}\begin{{longtable}}{{{alignment}}}",
        rf"\toprule {_row(headings)} \midrule\endhead",
        *_body(table, columns),
        r"\bottomrule\end{longtable}}",
    ]


def _body(table: Table, columns: Sequence[int]) -> Iterator[str]:
    for number, row in enumerate(table.rows):
        yield _row(_cell(row[column], table.marks.get((number, column))) for column in columns)


def _heading(text: str) -> str:
    """A heading such as `genres: accuracy` takes two lines, which keeps its column narrow."""
    name, colon, measure = map(_escaped, text.rpartition(": "))
    if not colon:
        return _escaped(text)
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{name}\\{measure}\end{{tabular}}"


def _cell(cell: Cell, mark: str | None) -> str:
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
