"""What an optimization tried, and what it chose."""

from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.plugin import AxisValues, Estimate
from amuse_py.report.blocks import Figure, Headline, ReportContent, Table, Views
from amuse_py.report.charts.colours import BLUE, GREY
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.charts.plot import Point, Series, plot
from amuse_py.report.charts.scales import linear
from amuse_py.report.charts.svg import Drawing
from amuse_py.report.sections.scores import MAX_DOTS
from amuse_py.results.reader import Results
from amuse_py.results.validation_view import Score
from amuse_py.results.words import count, decimal, direction, first, given, listed, spoken

MAX_VIEWS, MAX_POINTS = 8, 1500
FLATTERING = "These scores guided the search, so they flatter; a validation of the step is fair."
SETTING = "set_"


def add_front(content: ReportContent, step: Row, results: Results) -> None:
    table = results[f"{step['id']}/candidates"]
    rows, figures = table.to_pylist(), {}
    for combination in step["combinations"][:MAX_VIEWS]:
        labels = combination["axes"]
        objectives = [Score(*pair) for pair in combination["lower_is_better"].items()]
        tried = [
            row
            for row in rows
            if all(row.get(axis) == labels.get(axis) for axis in step["axes"])
            and all(Estimate.of({"value": row[o.label]}).value is not None for o in objectives)
        ]
        if tried:
            figures[listed(labels)] = _figure(step["id"], labels, objectives, tried)
        if step["variants"] == 1:
            content.headlines += (_headline(objectives, r, len(rows)) for r in tried if r["chosen"])
    content.lead(Views(figures, step["variants"]) if figures else None)
    names = [name for name in table.column_names if name != "on_front"]
    best = [row for row in rows if row["on_front"]]
    content.add(
        "Optimization",
        Table(
            f"{step['id']}-front",
            "The candidates that no other beats",
            FLATTERING,
            names,
            [[row[n] if n != "chosen" else "yes" * row[n] for n in names] for row in best],
            next(number for number, row in enumerate(best) if row["chosen"]),
        ),
    )


def choices(step: str, results: Results) -> Table | None:
    """Of a validation whose model searches anew in each fold."""
    if (table := results.tables.get(f"{step}/choices")) is None:
        return None
    rows = [list(row.values()) for row in table.to_pylist()]
    caption = "With the inner scores that guided it."
    return Table(
        f"{step}-choices", "What the search chose in each fold", caption, table.column_names, rows
    )


def _settings(row: Row) -> dict[str, str]:
    return {k.removeprefix(SETTING): v for k, v in row.items() if k.startswith(SETTING) and v}


def _headline(objectives: Sequence[Score], chosen: Row, tried: int) -> Headline:
    leading, *others = objectives
    labels = {other.label: f"{chosen[other.label]:.4g}" for other in others} | _settings(chosen)
    return Headline(
        f"Chosen from {count(tried, 'candidate')}",
        Estimate(chosen[leading.label]),
        f"inner {spoken(leading.label)}",
        labels,
        [FLATTERING],
    )


def _figure(
    step: str, labels: AxisValues, objectives: Sequence[Score], tried: Sequence[Row]
) -> Figure:
    leading, *others = objectives
    name = "-".join([step, "front", *labels.values()])
    if others:
        panels = [_scatter(tried, other, leading, joined=len(others) == 1) for other in others]
        caption = "Blue candidates are on the front, the ringed one was chosen, and grey ones lost."
        return Figure(name, "The Pareto front", f"{caption} {FLATTERING}{given(labels)}", panels)
    sign = 1 if leading.lower_is_better else -1
    best = sorted(tried, key=lambda row: (not row["chosen"], sign * row[leading.label]))[:MAX_DOTS]
    keys = list(dict.fromkeys(key for row in best for key in _settings(row))) or [""]
    marks = [
        Dot(
            [_settings(row).get(key, "") for key in keys],
            decimal(row[leading.label]),
            row[leading.label],
            colour=BLUE if row["chosen"] else GREY,
        )
        for row in best
    ]
    caption = FLATTERING + given(labels) + first(len(best), len(tried), "candidates")
    return Figure(name, "Candidates, best first", caption, [dots(keys, marks, direction(*leading))])


def _scatter(tried: Sequence[Row], x: Score, y: Score, *, joined: bool) -> Drawing:
    def point(row: Row) -> Point:
        tip = f"{x.label} {row[x.label]:.4g}, {y.label} {row[y.label]:.4g}"
        return Point(row[x.label], row[y.label], tip, ringed=row["chosen"])

    points = sorted(point(row) for row in tried if row["on_front"])
    beaten = list(dict.fromkeys((r[x.label], r[y.label]) for r in tried if not r["on_front"]))
    x_scale, y_scale = (linear(row[objective.label] for row in tried) for objective in (x, y))
    cloud = beaten[:: len(beaten) // MAX_POINTS + 1]
    return plot(
        [Series(points)], x_scale, y_scale, direction(*x), direction(*y), joined=joined, cloud=cloud
    )
