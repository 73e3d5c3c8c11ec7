"""A comparison: the heat map with its significance marks, and the tables behind it."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from amuse_py.data.export import Row
from amuse_py.plugin import SignificanceTest
from amuse_py.report.compared import LEVEL, Compared, significant
from amuse_py.report.drawing.colours import shade
from amuse_py.report.drawing.grid import Square, colour_key, grid
from amuse_py.report.drawing.svg import MUTED, Drawing, text, width
from amuse_py.report.parts import Answer, Estimate, Figure, Findings, Probability, Table
from amuse_py.report.sections.scores import MOST_COLUMNS, MOST_ROWS
from amuse_py.report.words import (
    count,
    decimal,
    first,
    given,
    listed,
    probability,
    sentence,
    spoken,
)
from amuse_py.steps.comparison import ComparisonStep
from amuse_py.steps.run import Run
from amuse_py.steps.training import LEARNING_AXIS

MARKS = (f"* p < {LEVEL}", "** also after Holm's correction")
BASELINE_FILL = "#e6e8ec"


def add_comparison(findings: Findings, step: ComparisonStep, run: Run) -> None:
    for number in range(len(step.instances)):
        compared = Compared(step, number, run)
        findings.answers += filter(None, [_answer(compared)])
        findings.lead(_heat_map(compared))
        findings.add(
            "Comparison" + f" ({listed(compared.own)})" * bool(compared.own),
            _table(compared),
            _rankings(compared),
        )


def _answer(compared: Compared) -> Answer | None:
    rows = [row for row in compared.rows if row["difference"] is not None]
    plain = [row for row in rows if row.get(LEARNING_AXIS) != "transductive"]
    by_label: dict[str, list[Row]] = defaultdict(list)
    for row in plain or rows:
        by_label[row[compared.axis]].append(row)
    if not by_label:
        return None
    changes = {label: fmean(row["difference"] for row in own) for label, own in by_label.items()}
    label, change = max(changes.items(), key=lambda pair: abs(pair[1]))
    own, harm = by_label[label], change * compared.harm
    verdict = "Worse than" if harm > 0 else "Better than" if harm else "Same as"
    kind = "plain " * (0 < len(plain) < len(rows))
    mean = f", on average over {len(own):,} {kind}configurations" * bool(own[1:])
    return Answer(
        "Largest change from the baseline" + ", transductive" * (not plain),
        Estimate(change),
        compared.measure,
        {compared.axis: label, **compared.own},
        [f"{verdict} the baseline, {compared.baseline}{mean}.", _significance(compared, own)],
        signed=True,
    )


def _significance(compared: Compared, own: Sequence[Row]) -> str:
    if compared.powerless:
        places = set(map(compared.place, own))
        tests = sum(compared.place(row) in places for row in compared.parts)
        found = sum(compared.place(row) in places for row in compared.singles)
        return (
            f"{compared.powerless} Category by category, {found:,} of {count(tests, 'test')} "
            "are significant after Holm's correction."
        )
    if not own[1:]:
        plain, holm = (_equals(own[0][p]) for p in ("p_value", "p_holm"))
        return f"p {plain}; after Holm's correction, p {holm}."
    alone, corrected = (sum(significant(row, p) for row in own) for p in ("p_value", "p_holm"))
    if not alone:
        return f"It is significant at {LEVEL} in none of them."
    return f"Significant at {LEVEL} in {alone:,} of them; after Holm's correction in {corrected:,}."


def _equals(p: float | None) -> str:
    words = probability(p)
    return "undefined" if p is None else words if words.startswith("<") else f"= {words}"


def _heat_map(compared: Compared) -> Figure:
    lines: dict[tuple[str, ...], dict[str, Row]] = defaultdict(dict)
    for row in compared.rows:
        lines[compared.configuration(row)][row[compared.axis]] = row
    # Each comparison has its own baseline if tracks failed; the one with most tracks stands here.
    clean = {at: max(line.values(), key=lambda r: r["n"])["baseline"] for at, line in lines.items()}
    best = sorted(lines, key=lambda at: (clean[at] is None, compared.harm * (clean[at] or 0)))
    rows = list(lines) if len(lines) <= MOST_ROWS else best[:MOST_ROWS]
    labels = list(dict.fromkeys(row[compared.axis] for row in compared.rows))
    columns = labels[:MOST_COLUMNS]
    shown = [lines[at].get(label) for at in rows for label in columns]
    reach = max(0.05, *(abs(row["difference"] or 0) for row in shown if row))

    singles = {compared.place(row) for row in compared.singles}

    def square(row: Row | None) -> Square:
        if row is None or row["difference"] is None:
            return Square(decimal(None))
        mark = "*" * (significant(row, "p_value") + significant(row, "p_holm"))
        mark = mark or "†" * (compared.place(row) in singles)
        tip = (
            f"{decimal(row['difference'], signed=True)} from {decimal(row['baseline'])} on "
            f"{count(row['n'], 'track')}; p {_equals(row['p_value'])}, "
            f"after Holm {_equals(row['p_holm'])}"
        )
        gain = -compared.harm * row["difference"]
        return Square(decimal(row["value"]) + mark, shade(gain / reach), tip)

    squares = [
        [Square(decimal(clean[at]), BASELINE_FILL), *(square(lines[at].get(c)) for c in columns)]
        for at in rows
    ]
    notes = [] if compared.powerless else list(MARKS)
    if singles:
        notes.append(
            f"† only in single categories ({compared.within.name}, after Holm's correction)"
        )
    headings = [compared.baseline, *columns]
    return Figure(
        f"{compared.name}-heat-map",
        f"{sentence(compared.measure)} by {compared.axis}",
        "The grey column is the baseline, and colour shows the change from it. Test: "
        + f"{_described(compared.test)}. {compared.powerless}".strip()
        + given(compared.own)
        + first(len(rows), len(lines), "configurations, the best at the baseline,")
        + first(len(columns), len(labels), "columns"),
        [grid(compared.others, rows, compared.axis, headings, squares, apart=1)],
        [colour_key(f"{decimal(reach)} worse", f"{decimal(reach)} better", -1), *_notes(notes)],
    )


def _described(test: SignificanceTest) -> str:
    parameters = listed({key: str(value) for key, value in test})
    return f"{test.name} over {test.over}" + f" ({parameters})" * bool(parameters)


def _notes(notes: Sequence[str]) -> list[Drawing]:
    return [Drawing(width(note), 16, text(note, 0, 8, fill=MUTED)) for note in notes]


def _table(compared: Compared) -> Table:
    flags = ["flags"] * any(row["flags"] for row in compared.rows)
    numbers = ["baseline", "value", "difference", "ratio"]
    return Table(
        compared.name,
        f"Each {compared.axis} against {compared.baseline}",
        f"{sentence(compared.measure)} on the tracks that both sides have.{given(compared.own)}",
        [compared.axis, *compared.others, *numbers, "p", "p (Holm)", "tracks", *flags],
        [
            [
                row[compared.axis],
                *compared.configuration(row),
                *(row[name] for name in numbers),
                Probability(row["p_value"]),
                Probability(row["p_holm"]),
                *(row[name] for name in ("n", *flags)),
            ]
            for row in compared.rows
        ],
    )


def _rankings(compared: Compared) -> Table | None:
    if not compared.others:
        return None
    columns = ["axis", "label", "rank", "mean_difference", "mean_ratio", "sum_p", "comparisons"]
    return Table(
        f"{compared.name}-rankings",
        "The labels of each axis, most harmed first",
        f"Change of {compared.measure} over all the comparisons that have the label."
        + given(compared.own),
        list(map(spoken, columns)),
        [[row[name] for name in columns] for row in compared.rankings],
    )
