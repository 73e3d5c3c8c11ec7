"""What a classification step predicted, and the first rows of any step's table."""

from collections import Counter
from collections.abc import Iterable

from amuse_py.data.export import ArrowTable
from amuse_py.models.targets import TRUTH_WORDS
from amuse_py.report.blocks import Figure, Link, ReportContent, Table
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.words import first, sentence, spoken
from amuse_py.results.reader import Results

MAX_BARS, MAX_ROWS, MAX_COLUMNS = 30, 1000, 16


def add_predictions(content: ReportContent, step: str, results: Results) -> None:
    if len(table := results[f"{step}/predictions"]):
        content.lead(_counts(step, table, results.record["axes"]))
        content.add("Predictions", table_head(step, "predictions", "", results))


def table_head(
    step: str, name: str, caption: str, results: Results, title: str = ""
) -> Table | None:
    """The first rows and columns of a step's table. Written audio files become links."""
    if not (table := results.tables.get(f"{step}/{name}")):
        return None
    head = table.slice(0, MAX_ROWS).select(table.column_names[:MAX_COLUMNS])
    rows = head.to_pylist()
    if name == "index" and "source_path" in head.column_names:
        rows = [row | {"path": Link(f"{step}/{row['path']}")} for row in rows]
    file = next(file for file in results.record["tables"] if file.startswith(f"{step}/{name}."))
    caption += first(len(head), len(table), "rows")
    caption += first(head.num_columns, table.num_columns, "columns")
    return Table(
        "",
        title or sentence(spoken(name)),
        f"{caption.replace('`', '')} The whole table is {file}.",
        head.column_names,
        [list(row.values()) for row in rows],
    )


def _counts(step: str, table: ArrowTable, axes: Iterable[str]) -> Figure | None:
    if "confidence" not in table.column_names:  # Numbers have none, and no answers to count.
        return None
    columns = [name for name in (*axes, "class", "predicted") if name in table.column_names]
    cells = zip(*(table[name].to_pylist() for name in columns), strict=True)
    # Of a yes-or-no category, only the yeses are of interest.
    counts = Counter(
        row
        for row in cells
        if "class" not in columns or TRUTH_WORDS.get((row[-1] or "").casefold()) != 0
    )
    if not counts:
        return None
    bars = [
        Dot([label or "" for label in row], f"{n:,}", n) for row, n in counts.most_common(MAX_BARS)
    ]
    return Figure(
        f"{step}-counts",
        "How often each answer was given",
        "The commonest first." + first(len(bars), len(counts), "answers"),
        [dots(columns, bars, "predictions", bars=True)],
    )
