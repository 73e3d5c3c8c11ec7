"""Separators against the true stems, beside their yardsticks."""

from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.report.drawing.colours import BLUE, GREY
from amuse_py.report.drawing.dots import Dot, dots
from amuse_py.report.drawing.scales import linear
from amuse_py.report.parts import Answer, Estimate, Figure, Findings, Table, Views
from amuse_py.report.words import count, decimal, first
from amuse_py.steps.run import Run
from amuse_py.steps.stem_validation import StemValidationStep

MOST_DOTS = 24
MOST_ANSWERS = 3


def add_stems(findings: Findings, step: StemValidationStep, run: Run) -> None:
    rows = run.tables[f"{step.id}/scores"].to_pylist()
    if not rows:
        return
    oracles = {oracle.name for instance in step.instances for oracle in instance.keys.oracles}
    # An axis of separators says no more than the column `estimate`.
    axes = [
        axis
        for axis in run.axes
        if axis in rows[0]
        and any(row[axis] != row["estimate"] for row in rows if row["estimate"] not in oracles)
    ]
    names = [*axes, "estimate", "class", "measure"]
    rows = list({(*map(row.get, names), Estimate.of(row)): row for row in rows}.values())
    measures = list(dict.fromkeys(row["measure"] for row in rows))
    ours = [r for r in rows if r["measure"] == measures[0] and r["estimate"] not in oracles]
    for stem in list(dict.fromkeys(row["class"] for row in ours))[:MOST_ANSWERS]:
        findings.answers.append(_answer(_ranked(ours, stem), axes))
    figures = {
        measure: _figure(step.id, [r for r in rows if r["measure"] == measure], axes, oracles)
        for measure in measures
    }
    table = Table(
        f"{step.id}-scores",
        "Scores of the stems",
        "Over the tracks, with a 95 % bootstrap interval of the median.",
        [*axes, "estimate", "stem", "measure", "median", "mean", "tracks", "unscored"],
        [
            [*(r[name] for name in names), Estimate.of(r), r["mean"], r["n"], r["unscored"]]
            for r in rows
        ],
    )
    findings.lead(Views(figures))
    findings.add("Stem scores", table)


def _ranked(rows: Sequence[Row], stem: str) -> list[Row]:
    own = (row for row in rows if row["class"] == stem)
    return sorted(own, key=lambda row: (row["value"] is None, -(row["value"] or 0)))


def _answer(ranked: Sequence[Row], axes: Sequence[str]) -> Answer:
    best = ranked[0]
    title = f"Best of {len(ranked):,}" if ranked[1:] else "Score"
    unscored = f"; {best['unscored']:,} more had no score" if best["unscored"] else ""
    return Answer(
        f"{title} for {best['class']}",
        Estimate.of(best),
        best["measure"],
        {"separator": best["estimate"], **{axis: best[axis] for axis in axes if best[axis]}},
        [f"The median over {count(best['n'], 'track')}{unscored}."],
    )


def _figure(step: str, rows: Sequence[Row], axes: Sequence[str], oracles: set[str]) -> Figure:
    measure, columns = rows[0]["measure"], ["estimate", *axes]
    scale = linear((value for row in rows for value in Estimate.of(row)), 4)
    panels, shown = [], 0
    for stem in dict.fromkeys(row["class"] for row in rows):
        marks = [
            Dot(
                [row[column] or "" for column in columns],
                decimal(row["value"]),
                *Estimate.of(row),
                GREY if row["estimate"] in oracles else BLUE,
            )
            for row in _ranked(rows, stem)[:MOST_DOTS]
        ]
        shown += len(marks)
        panels.append(dots(columns, marks, measure, title=stem, scale=scale))
    return Figure(
        f"{step}-{measure}",
        f"Median {measure} of each stem",
        "Lines are 95 % bootstrap intervals."
        + " Grey rows are yardsticks, not separators." * bool(oracles)
        + first(shown, len(rows), "rows"),
        panels,
    )
