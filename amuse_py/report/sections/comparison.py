"""A comparison: the heat map with its significance marks, and the tables behind it."""

from collections import defaultdict
from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import LEVEL, loss
from amuse_py.evaluation.summary import LEAST_DATASETS
from amuse_py.report.blocks import Figure, Probability, ReportContent, Table
from amuse_py.report.charts.colours import shade
from amuse_py.report.charts.grid import Square, colour_key, grid
from amuse_py.report.charts.svg import MUTED, Drawing, text, width
from amuse_py.report.sections.scores import MAX_COLUMNS, MAX_ROWS
from amuse_py.report.sections.summary import summary_figure, summary_table
from amuse_py.report.sections.tables import table_head
from amuse_py.results.comparison.view import ComparisonView, comparison_views, significant
from amuse_py.results.reader import Results
from amuse_py.results.words import (
    count,
    decimal,
    first,
    given,
    listed,
    p_equals,
    sentence,
    spoken,
)

MARKS = {"least_p": f"* p < {LEVEL}", "least_p_holm": "** also after Holm's correction"}
ACROSS = f"After Demšar (2006). They need {LEAST_DATASETS} data sets."
BASELINE_FILL = "#e6e8ec"


def add_comparison(content: ReportContent, step: Row, results: Results) -> None:
    for comparison in comparison_views(step, results):
        title = f"Comparison ({listed(comparison.labels)})" if comparison.labels else "Comparison"
        if comparison.ranks_methods:
            content.lead(summary_table(comparison), summary_figure(comparison))
            content.add(title, _heat_map(comparison))
        else:
            content.lead(_heat_map(comparison))
        content.add(title, _table(comparison), _rankings(comparison))
    tests = table_head(step["id"], "across", ACROSS, results, "Tests across data sets")
    content.add("Comparison", tests)


def _heat_map(comparison: ComparisonView) -> Figure:
    lines: dict[tuple[str, ...], dict[str, Row]] = defaultdict(dict)
    for row in comparison.rows:
        lines[comparison.configuration(row)][row[comparison.axis]] = row
    # Each comparison has its own baseline if tracks failed; the one with most tracks stands here.
    fullest = {at: max(line.values(), key=lambda row: row["n"]) for at, line in lines.items()}
    clean = {at: row["baseline"] for at, row in fullest.items()}
    lower = comparison.lower_is_better
    best = sorted(lines, key=lambda at: loss(clean[at], lower[fullest[at]["measure"]]))
    rows = list(lines) if len(lines) <= MAX_ROWS else best[:MAX_ROWS]
    labels = list(dict.fromkeys(row[comparison.axis] for row in comparison.rows))
    columns = labels[:MAX_COLUMNS]
    shown = [lines[at].get(label) for at in rows for label in columns]
    reaches: dict[str, float] = defaultdict(lambda: 0.05)
    for row in filter(None, shown):
        reaches[row["measure"]] = max(reaches[row["measure"]], abs(comparison.gain(row)))
    reach = " or ".join(map(decimal, reaches.values()))

    singles = {comparison.place(row) for row in comparison.singles}

    def square(row: Row | None) -> Square:
        if row is None or row["difference"] is None:
            return Square(decimal(None))
        if significant(row, "p_value"):
            mark = "**" if significant(row, "p_holm") else "*"
        else:
            mark = "†" if comparison.place(row) in singles else ""
        tip = (
            f"{decimal(row['difference'], signed=True)} from {decimal(row['baseline'])} on "
            f"{count(row['n'], 'track')}; p {p_equals(row['p_value'])}, "
            f"after Holm {p_equals(row['p_holm'])}"
        )
        fill = shade(comparison.gain(row) / reaches[row["measure"]])
        return Square(decimal(row["value"]) + mark, fill, tip)

    squares = [
        [Square(decimal(clean[at]), BASELINE_FILL), *(square(lines[at].get(c)) for c in columns)]
        for at in rows
    ]
    notes = [note for column, note in MARKS.items() if comparison.can_reach(column)]
    if singles:
        notes.append(
            f"† only in single categories ({comparison.about['test_within']}, "
            "after Holm's correction)"
        )
    headings = [comparison.baseline, *columns]
    return Figure(
        f"{comparison.name}-heat-map",
        f"{sentence(comparison.measure)} by {comparison.axis}",
        "The grey column is the baseline, and colour shows the change from it. Test: "
        + f"{comparison.test}. {comparison.powerless}".strip()
        + given(comparison.labels)
        + first(len(rows), len(lines), "configurations, the best at the baseline,")
        + first(len(columns), len(labels), "columns"),
        [grid(comparison.others, rows, comparison.axis, headings, squares, apart=1)],
        [colour_key(f"{reach} worse", f"{reach} better", -1), *_notes(notes)],
    )


def _notes(notes: Sequence[str]) -> list[Drawing]:
    return [Drawing(width(note), 16, text(note, 0, 8, fill=MUTED)) for note in notes]


def _table(comparison: ComparisonView) -> Table:
    flags = ["flags"] if any(row["flags"] for row in comparison.rows) else []
    extent = ["classes"] if any(map(comparison.extent, comparison.rows)) else []
    counts = ["tracks", *extent]
    numbers = ["baseline", "value", "difference", "ratio"]
    if len(comparison.lower_is_better) > 1:
        numbers.insert(0, "measure")
    return Table(
        comparison.name,
        f"Compared with {comparison.against}",
        f"{sentence(comparison.measure)} on the tracks that both sides have."
        + given(comparison.labels),
        [comparison.axis, *comparison.others, *numbers, "p", "p (Holm)", *counts, *flags],
        [
            [
                row[comparison.axis],
                *comparison.configuration(row),
                *(row[name] for name in numbers),
                Probability(row["p_value"]),
                Probability(row["p_holm"]),
                row["n"],
                *(comparison.extent(row) or f"{row['categories']:,}" for _ in extent),
                *(row[name] for name in flags),
            ]
            for row in comparison.rows
        ],
        labels=1 + len(comparison.others),
    )


def _rankings(comparison: ComparisonView) -> Table | None:
    if not comparison.others:
        return None
    names = "axis", "label", "measure", "rank", "mean_difference", "mean_ratio"
    columns = {name: spoken(name) for name in names}
    columns |= {"sum_p": "sum of p-values", "comparisons": "comparisons"}
    return Table(
        f"{comparison.name}-rankings",
        "The labels of each axis, the best first",
        "The mean change from the baseline, over all the comparisons that have the label and the "
        "measure. The baseline itself has no rank." + given(comparison.labels),
        list(columns.values()),
        [[row[name] for name in columns] for row in comparison.rankings],
        labels=2,
    )
