"""What a classification step predicted."""

from collections import Counter
from collections.abc import Iterable

from amuse_py.data.degrees import TRUTH_WORDS
from amuse_py.data.export import ArrowTable
from amuse_py.report.blocks import Figure, ReportContent
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.sections.tables import table_head
from amuse_py.results.reader import Results
from amuse_py.results.words import first

MAX_BARS = 30


def add_predictions(content: ReportContent, step: str, results: Results) -> None:
    content.add("Catalogue", table_head(step, "catalogue", "", results))
    if table := results.tables.get(f"{step}/predictions"):
        content.lead(_counts(step, table, results.record["axes"]))
        content.add("Predictions", table_head(step, "predictions", "", results))


def _counts(step: str, table: ArrowTable, axes: Iterable[str]) -> Figure | None:
    if not any(name.startswith("score") for name in table.column_names):  # It holds numbers.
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
        Dot([*(label or "" for label in labels), answer or "(no answer)"], f"{n:,}", n)
        for (*labels, answer), n in counts.most_common(MAX_BARS)
    ]
    return Figure(
        f"{step}-counts",
        "How often each answer was given",
        "The commonest first." + first(len(bars), len(counts), "answers"),
        [dots(columns, bars, "predictions", bars=True)],
    )
