"""A comparison: the heat map with its significance marks, and the tables behind it."""

from collections import defaultdict
from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import LEVEL
from amuse_py.plugin import Estimate
from amuse_py.report.blocks import Figure, Headline, Probability, ReportContent, Table
from amuse_py.report.charts.colours import shade
from amuse_py.report.charts.grid import Square, colour_key, grid
from amuse_py.report.charts.svg import MUTED, Drawing, text, width
from amuse_py.report.sections.scores import MAX_COLUMNS, MAX_ROWS
from amuse_py.results.comparison_view import ComparisonView, significant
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

MARKS = (f"* p < {LEVEL}", "** also after Holm's correction")
BASELINE_FILL = "#e6e8ec"


def add_comparison(content: ReportContent, step: Row, results: Results) -> None:
    for summary in step["combinations"]:
        comparison = ComparisonView(step, summary, results)
        content.headlines += filter(None, [_headline(comparison)])
        content.lead(_heat_map(comparison))
        content.add(
            "Comparison" + f" ({listed(comparison.own)})" * bool(comparison.own),
            _table(comparison),
            _rankings(comparison),
        )


def _headline(comparison: ComparisonView) -> Headline | None:
    change = max(comparison.changes(), key=lambda change: abs(change.difference), default=None)
    if change is None:
        return None
    remarks = [f"{sentence(change.verdict)}.", f"The baseline is {comparison.against}."]
    remarks.append(comparison.powerless)
    if comparison.powerless and comparison.summary["over"] == "categories":
        places = set(map(comparison.place, change.rows))
        tests = sum(comparison.place(row) in places for row in comparison.parts)
        found = sum(comparison.place(row) in places for row in comparison.singles)
        remarks.append(
            f"Category by category, {found:,} of {count(tests, 'test')} are significant."
        )
    return Headline(
        "Largest change" + ", transductive" * (change.rows[0].get("learning") == "transductive"),
        Estimate(change.difference),
        comparison.measure,
        {comparison.axis: change.label, **comparison.own},
        list(filter(None, remarks)),
        signed=True,
    )


def _heat_map(comparison: ComparisonView) -> Figure:
    lines: dict[tuple[str, ...], dict[str, Row]] = defaultdict(dict)
    for row in comparison.rows:
        lines[comparison.configuration(row)][row[comparison.axis]] = row
    # Each comparison has its own baseline if tracks failed; the one with most tracks stands here.
    clean = {at: max(line.values(), key=lambda r: r["n"])["baseline"] for at, line in lines.items()}
    best = sorted(lines, key=lambda at: (clean[at] is None, comparison.harm * (clean[at] or 0)))
    rows = list(lines) if len(lines) <= MAX_ROWS else best[:MAX_ROWS]
    labels = list(dict.fromkeys(row[comparison.axis] for row in comparison.rows))
    columns = labels[:MAX_COLUMNS]
    shown = [lines[at].get(label) for at in rows for label in columns]
    reach = max(0.05, *(abs(row["difference"] or 0) for row in shown if row))

    singles = {comparison.place(row) for row in comparison.singles}

    def square(row: Row | None) -> Square:
        if row is None or row["difference"] is None:
            return Square(decimal(None))
        mark = "*" * (significant(row, "p_value") + significant(row, "p_holm"))
        mark = mark or "†" * (comparison.place(row) in singles)
        tip = (
            f"{decimal(row['difference'], signed=True)} from {decimal(row['baseline'])} on "
            f"{count(row['n'], 'track')}; p {p_equals(row['p_value'])}, "
            f"after Holm {p_equals(row['p_holm'])}"
        )
        gain = -comparison.harm * row["difference"]
        return Square(decimal(row["value"]) + mark, shade(gain / reach), tip)

    squares = [
        [Square(decimal(clean[at]), BASELINE_FILL), *(square(lines[at].get(c)) for c in columns)]
        for at in rows
    ]
    notes = list(MARKS[: comparison.can_reach("least_p") + comparison.can_reach("least_p_holm")])
    if singles:
        notes.append(
            f"† only in single categories ({comparison.summary['test_within']}, "
            "after Holm's correction)"
        )
    headings = [comparison.baseline, *columns]
    return Figure(
        f"{comparison.name}-heat-map",
        f"{sentence(comparison.measure)} by {comparison.axis}",
        "The grey column is the baseline, and colour shows the change from it. Test: "
        + f"{comparison.test}. {comparison.powerless}".strip()
        + given(comparison.own)
        + first(len(rows), len(lines), "configurations, the best at the baseline,")
        + first(len(columns), len(labels), "columns"),
        [grid(comparison.others, rows, comparison.axis, headings, squares, apart=1)],
        [colour_key(f"{decimal(reach)} worse", f"{decimal(reach)} better", -1), *_notes(notes)],
    )


def _notes(notes: Sequence[str]) -> list[Drawing]:
    return [Drawing(width(note), 16, text(note, 0, 8, fill=MUTED)) for note in notes]


def _table(comparison: ComparisonView) -> Table:
    flags = ["flags"] * any(row["flags"] for row in comparison.rows)
    extent = ["classes"] * any(map(comparison.extent, comparison.rows))
    counts = ["tracks", *extent]
    numbers = ["baseline", "value", "difference", "ratio"]
    return Table(
        comparison.name,
        f"Compared with {comparison.against}",
        f"{sentence(comparison.measure)} on the tracks that both sides have."
        + given(comparison.own),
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
    columns = {name: spoken(name) for name in ("axis", "label", "rank", "mean_difference")}
    columns |= {
        "mean_ratio": "mean ratio",
        "sum_p": "sum of p-values",
        "comparisons": "comparisons",
    }
    return Table(
        f"{comparison.name}-rankings",
        "The labels of each axis, most harmed first",
        f"Change of {comparison.measure} over all the comparisons that have the label. Rank 1 "
        "is the worst against the baseline, not the winner, and the baseline has no rank."
        + given(comparison.own),
        list(columns.values()),
        [[row[name] for name in columns] for row in comparison.rankings],
        labels=2,
    )
