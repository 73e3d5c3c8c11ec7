"""Separators against the true stems, beside their yardsticks."""

from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.plugin import Estimate
from amuse_py.report.blocks import Figure, ReportContent, Table, Views
from amuse_py.report.charts.colours import BLUE, GREY
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.charts.scales import linear
from amuse_py.results.reader import Results
from amuse_py.results.stem_answers import best_first, informative_axes
from amuse_py.results.words import decimal, first

MAX_DOTS = 24


def add_stems(content: ReportContent, step: Row, results: Results) -> None:
    rows = results[f"{step['id']}/scores"].to_pylist()
    if not rows:
        return
    oracles = set(step["oracles"])
    axes = informative_axes([row for row in rows if row["estimate"] not in oracles], step["axes"])
    names = [*axes, "estimate", "class", "measure"]
    rows = list({(*map(row.get, names), Estimate.of(row)): row for row in rows}.values())
    measures = list(dict.fromkeys(row["measure"] for row in rows))
    figures = {
        measure: _figure(step["id"], [r for r in rows if r["measure"] == measure], axes, oracles)
        for measure in measures
    }
    table = Table(
        f"{step['id']}-scores",
        "Scores of the stems",
        "Over the tracks, with a 95 % interval of the median.",
        [*axes, "estimate", "stem", "measure", "median", "mean", "tracks", "unscored"],
        [
            [*(r[name] for name in names), Estimate.of(r), r["mean"], r["n"], r["unscored"]]
            for r in rows
        ],
        labels=len(names),
    )
    content.lead(Views(figures))
    content.add("Stem scores", table)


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
            for row in best_first(rows, stem)[:MAX_DOTS]
        ]
        shown += len(marks)
        panels.append(dots(columns, marks, measure, title=stem, scale=scale))
    return Figure(
        f"{step}-{measure}",
        f"Median {measure} of each stem",
        "Lines are 95 % intervals."
        + (" Grey rows are yardsticks, not separators." if oracles else "")
        + first(shown, len(rows), "rows"),
        panels,
    )
