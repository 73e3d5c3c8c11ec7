"""What a classification step predicted."""

from collections import Counter

from amuse_py.data.export import Results
from amuse_py.engine.question import TRUTH_WORDS
from amuse_py.report.drawing.dots import Dot, dots
from amuse_py.report.parts import Figure, Findings, Table
from amuse_py.report.words import first
from amuse_py.steps.run import Run

MOST_BARS, MOST_ROWS, MOST_COLUMNS = 30, 200, 16


def add_predictions(findings: Findings, step: str, run: Run) -> None:
    table = run.tables[f"{step}/predictions"]
    if not len(table):
        return
    head = table.slice(0, MOST_ROWS).select(table.column_names[:MOST_COLUMNS])
    listing = Table(
        f"{step}-predictions",
        "Predictions",
        "The step's own table has every row and column." + first(len(head), len(table), "rows"),
        head.column_names,
        [list(row.values()) for row in head.to_pylist()],
    )
    findings.lead(_counts(step, table, run))
    findings.add("Predictions", listing)


def _counts(step: str, table: Results, run: Run) -> Figure | None:
    columns = [name for name in (*run.axes, "class", "predicted") if name in table.column_names]
    cells = zip(*(table[name].to_pylist() for name in columns), strict=True)
    # Of a yes-or-no category, only the yeses are of interest.
    counts = Counter(
        row for row in cells if "class" not in columns or TRUTH_WORDS.get(row[-1].casefold()) != 0
    )
    if not counts:
        return None
    bars = [
        Dot([label or "" for label in row], f"{n:,}", n) for row, n in counts.most_common(MOST_BARS)
    ]
    return Figure(
        f"{step}-counts",
        "How often each answer was given",
        "The commonest first." + first(len(bars), len(counts), "answers"),
        [dots(columns, bars, "predictions", bars=True)],
    )
