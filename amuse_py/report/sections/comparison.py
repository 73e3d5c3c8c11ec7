"""A comparison: the heat map with its significance marks, and the tables behind it."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from amuse_py.data.export import Row
from amuse_py.plugin import SignificanceTest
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
from amuse_py.steps.verdict import OVERALL

LEVEL = 0.05
MARKS = (f"* p < {LEVEL}", "** also after Holm's correction")
BASELINE_FILL = "#e6e8ec"


class Compared:
    """The overall rows of one instance of a comparison step."""

    def __init__(self, step: ComparisonStep, number: int, run: Run) -> None:
        self.own, keys, comparison = step.instances[number]
        self.name = "-".join([step.id, *self.own.values()])
        self.axis, self.baseline = keys.axis, comparison.baseline
        self.tests = {t.name: t for t in (comparison.across_categories, comparison.within) if t}
        self.measure = spoken(keys.measure.label)
        self.harm = 1 if keys.measure.lower_is_better else -1
        self.rows = [r for r in self._own(run, f"{step.id}/comparison") if r["class"] == OVERALL]
        self.rankings = self._own(run, f"{step.id}/rankings")
        self.others = [
            axis
            for axis in run.axes
            if axis != self.axis
            and axis not in self.own
            and any(row.get(axis) for row in self.rows)
        ]

    def _own(self, run: Run, table: str) -> list[Row]:
        rows = run.tables[table].to_pylist()
        return [row for row in rows if all(row[axis] == self.own[axis] for axis in self.own)]

    def configuration(self, row: Row) -> tuple[str, ...]:
        return tuple(row[axis] or "" for axis in self.others)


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


def _significant(row: Row, column: str) -> bool:
    return row[column] is not None and row[column] < LEVEL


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
    remark = f"{'Worse than' if harm > 0 else 'Better than' if harm else 'Same as'} the baseline"
    if own[1:]:
        kind = "plain " * (0 < len(plain) < len(rows))
        marked = sum(_significant(row, "p_value") for row in own)
        detail = f"on average over {len(own):,} {kind}configurations; p < {LEVEL} in {marked:,}"
    else:
        detail = f"with p {_equals(own[0]['p_value'])}"
    alone, corrected = (sum(_significant(r, p) for r in rows) for p in ("p_value", "p_holm"))
    return Answer(
        "Largest change from the baseline" + ", transductive" * (not plain),
        Estimate(change),
        compared.measure,
        {compared.axis: label, **compared.own},
        [
            f"{remark}, {compared.baseline}, {detail}.",
            f"Significant at {LEVEL}: {alone:,} of all {count(len(rows), 'comparison')}, and "
            f"{corrected:,} after Holm's correction.",
        ][: len(rows)],
        signed=True,
    )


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

    def square(row: Row | None) -> Square:
        if row is None or row["difference"] is None:
            return Square(decimal(None))
        mark = "*" * (_significant(row, "p_value") + _significant(row, "p_holm"))
        tip = (
            f"{decimal(row['difference'], signed=True)} from {decimal(row['baseline'])} on "
            f"{count(row['n'], 'track')}; p {_equals(row['p_value'])}, "
            f"after Holm {_equals(row['p_holm'])}"
        )
        return Square(
            decimal(row["value"]) + mark, shade(-compared.harm * row["difference"] / reach), tip
        )

    squares = [
        [Square(decimal(clean[at]), BASELINE_FILL), *(square(lines[at].get(c)) for c in columns)]
        for at in rows
    ]
    used = dict.fromkeys(row["test"] for row in compared.rows)
    tests = " and ".join(_described(compared.tests[name]) for name in used)
    return Figure(
        f"{compared.name}-heat-map",
        f"{sentence(compared.measure)} by {compared.axis}",
        f"The grey column is the baseline, and colour shows the change from it. Test: {tests}."
        + given(compared.own)
        + first(len(rows), len(lines), "configurations, the best at the baseline,")
        + first(len(columns), len(labels), "columns"),
        [
            grid(
                compared.others,
                rows,
                compared.axis,
                [compared.baseline, *columns],
                squares,
                apart=1,
            )
        ],
        [colour_key(f"{decimal(reach)} worse", f"{decimal(reach)} better", -1), *_notes(MARKS)],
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
