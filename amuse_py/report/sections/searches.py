"""What an optimization tried, and what it chose."""

from collections.abc import Iterator, Sequence
from typing import Any

from amuse_py.data.export import Row
from amuse_py.plugin import AxisValues, Estimate
from amuse_py.report.blocks import Cell, Figure, ReportContent, Table, Views
from amuse_py.report.charts.colours import BLUE, GREY
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.charts.plot import Point, Series, plot
from amuse_py.report.charts.scales import linear
from amuse_py.report.charts.svg import Drawing
from amuse_py.report.sections.scores import MAX_DOTS
from amuse_py.report.sections.tables import table_head
from amuse_py.results.reader import Results
from amuse_py.results.validation.view import Score
from amuse_py.results.words import decimal, direction, first, given, listed, setting, spoken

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
    content.lead(Views(figures, step["variants"]) if figures else None)
    front = [row for row in rows if row["on_front"]]
    chosen = next(number for number, row in enumerate(front) if row["chosen"])
    name, title = f"{step['id']}-front", "The candidates that no other beats"
    content.add("Optimization", Table(name, title, FLATTERING, *_in_words(front), chosen))


def of_validation(step: str, results: Results) -> Iterator[Table | None]:
    """The tables of a validation whose model searches anew in each fold."""
    caption = "The `baseline` is the same model without the search, on the same folds."
    yield table_head(step, "gain", caption, results, "What the search gained")
    if table := results.tables.get(f"{step}/choices"):
        title, caption = "What the search chose in each fold", "With the scores that guided it."
        yield Table(f"{step}-choices", title, caption, *_in_words(table.to_pylist()))


def _in_words(rows: Sequence[Row]) -> tuple[list[str], list[list[Cell]]]:
    """The headings and the cells of a table of candidates."""
    names = [name for name in rows[0] if name != "on_front"]

    def cell(name: str, value: Any) -> Cell:
        if name == "chosen":
            return "yes" if value else ""
        is_json = value and (name.startswith(SETTING) or name == "columns")
        return setting(name, value)[1] if is_json else value

    headings = [setting(n, "")[0] if n.startswith(SETTING) else spoken(n) for n in names]
    return headings, [[cell(name, row[name]) for name in names] for row in rows]


def _settings(row: Row) -> dict[str, str]:
    return dict(setting(key, cell) for key, cell in row.items() if key.startswith(SETTING) and cell)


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
