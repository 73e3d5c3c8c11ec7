"""A run's results as HTML, which notebooks show."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from html import escape
from typing import Any

from amuse_py.data.export import ArrowTable
from amuse_py.plugin import Answer
from amuse_py.results.answer_text import answer_lines
from amuse_py.results.words import count, decimal

MAX_ROWS, MAX_COLUMNS = 10, 12
OPEN = ("summary", "scores")


def results_html(
    answers: Iterable[tuple[str, Answer]], tables: Mapping[str, ArrowTable], shown: Collection[str]
) -> str:
    """Each step's answers, and then each table. The `shown` ones unfold to their first rows."""
    texts = ("\n".join(answer_lines(step, answer)) for step, answer in answers)
    parts = [f"<pre>{escape(text)}</pre>" for text in texts]
    for name in tables:
        title, head = escape(name), ""
        if name in shown:
            table = tables[name]
            first = table.select(table.column_names[:MAX_COLUMNS]).slice(0, MAX_ROWS)
            title += f" ({count(table.num_rows, 'row')}, {count(table.num_columns, 'column')})"
            head = _table([first.column_names, *(row.values() for row in first.to_pylist())])
        state = " open" if name.rpartition("/")[2] in OPEN else ""
        parts.append(f"<details{state}><summary>{title}</summary>{head}</details>")
    return "".join(parts)


def _table(rows: Sequence[Iterable[Any]]) -> str:
    lines = []
    for number, row in enumerate(rows):
        tag = "td" if number else "th"
        cells = (decimal(c) if c is None or isinstance(c, float) else str(c) for c in row)
        lines.append("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells))
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"
