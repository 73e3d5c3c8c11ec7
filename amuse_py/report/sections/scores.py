"""The scores of a validation: ranked, by class, across conditions, and in full."""

from collections.abc import Sequence

from amuse_py.report.blocks import Figure, Table
from amuse_py.report.charts.colours import BLUE, GREY, shade
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.charts.grid import Square, colour_key, grid
from amuse_py.results.validation.view import Combination, ValidationView
from amuse_py.results.words import decimal, direction, first, given, listed, sentence, spoken

MAX_DOTS = 16
MAX_ROWS, MAX_COLUMNS = 48, 30
INTERVALS = "95 % intervals"


def ranking(view: ValidationView) -> Figure | None:
    if len(view.ranking) < 2 or view.settings == list(view.baselines):  # A summary shows those.
        return None
    shown = view.ranking[:MAX_DOTS]
    rows = []
    for combination in shown:
        score, colour = view.score(combination), BLUE if combination is view.best else GREY
        rows.append(Dot(combination.on(view.settings), decimal(score.value), *score, colour))
    return Figure(
        f"{view.id}-ranking",
        "Configurations, best first",
        f"Lines are {INTERVALS}.{given(view.reference)}"
        + first(len(shown), len(view.ranking), "configurations"),
        [dots(view.settings, rows, direction(*view.measure))],
    )


def by_class(view: ValidationView) -> Figure | None:
    best, measure = view.best, view.class_measure
    if not best.classes:
        return None
    sign = -1 if measure.lower_is_better else 1
    scores = [(name, view.score(best, name)) for name in best.classes]
    scores.sort(key=lambda pair: (pair[1].value is not None, sign * (pair[1].value or 0)))
    shown = scores[: 2 * MAX_DOTS]
    rows = [Dot([name], decimal(score.value), *score) for name, score in shown[::-1]]
    intervals = f"Lines are {INTERVALS}." if any(row.low is not None for row in rows) else ""
    return Figure(
        f"{view.id}-classes",
        f"{sentence(spoken(measure.label))} of each {view.unit}",
        (intervals + given(best.labels)).strip()
        + first(len(shown), len(scores), "scores, the worst,"),
        [dots([view.unit], rows, direction(*measure))],
    )


def across_conditions(view: ValidationView) -> Figure | None:
    """A heat map of the conditions, unless a comparison draws one with its tests."""
    degrading = [axis for axis in view.degrading if axis not in view.baselines]
    conditions = [axis for axis in view.conditions if axis not in view.baselines]
    if not (across := degrading or conditions[:1]):
        return None
    axis, others = " and ".join(across), [other for other in view.axes if other not in across]
    heads = {
        combination: ", ".join(filter(None, combination.on(across)))
        for combination in view.combinations
    }
    lines: dict[tuple[str, ...], dict[str, Combination]] = {}
    for combination in (*view.ranking, *view.combinations):
        lines.setdefault(combination.on(others), {})[heads[combination]] = combination
    labels = list(dict.fromkeys(heads.values()))
    rows, columns = list(lines)[:MAX_ROWS], labels[:MAX_COLUMNS]
    defined = [c for row in rows for c in lines[row].values() if view.score(c).value is not None]
    if not defined:
        return None
    best, worst = min(defined, key=view.loss), max(defined, key=view.loss)
    reach = view.loss(worst) - view.loss(best) or 1

    def square(combination: Combination | None) -> Square:
        if combination is None or (value := view.score(combination).value) is None:
            return Square(decimal(None))
        share = (view.loss(worst) - view.loss(combination)) / reach
        return Square(decimal(value), shade(share), listed(combination.labels))

    squares = [[square(lines[row].get(column)) for column in columns] for row in rows]
    return Figure(
        f"{view.id}-conditions",
        f"{sentence(spoken(view.measure.label))} by {axis}",
        f"Darker is better.{given(view.dataset)}"
        + first(len(rows), len(lines), "rows")
        + first(len(columns), len(labels), "columns"),
        [grid(others, rows, axis, columns, squares)],
        [colour_key(decimal(view.score(worst).value), decimal(view.score(best).value))],
    )


def overall_table(views: Sequence[ValidationView]) -> Table:
    combinations = [
        combination
        for view in views
        for combination in dict.fromkeys([*view.ranking, *view.combinations])
    ]
    axes = list(dict.fromkeys(axis for view in views for axis in (*view.dataset, *view.axes)))
    measures = list(dict.fromkeys(measure for view in views for measure in view.measures))
    # Measures that cover the same classes or categories share the column that says so.
    extents: dict[tuple[str, ...], list[str]] = {}
    for measure in measures:
        if any(c.states_extent(measure) for c in combinations):
            extents.setdefault(tuple(c.extent(measure) for c in combinations), []).append(measure)
    units = views[0].units
    headings = [
        units if sharing == measures else f"{units} in {spoken(', '.join(sharing))}"
        for sharing in extents.values()
    ]
    seeds = len(views[0].best.variants)
    over = f"all test tracks and {seeds:,} seeds" if seeds > 1 else "all test tracks"
    return Table(
        f"{views[0].id}-scores",
        "Scores of every combination" if axes else "Overall scores",
        f"Over {over}, with {INTERVALS}.",
        [*axes, *map(spoken, measures), "tracks", *headings],
        [
            [*c.on(axes), *map(c.score, measures), c.tracks, *covered]
            for c, *covered in zip(combinations, *extents, strict=True)
        ],
        combinations.index(views[0].best) if axes and len(views) == 1 else None,
        len(axes),
    )


def class_table(view: ValidationView) -> Table | None:
    best, unit = view.best, view.unit
    if not best.classes:
        return None
    measures = list(dict.fromkeys([view.class_measure.label, *view.measures]))
    return Table(
        f"{view.id}-classes",
        f"Scores of each {unit}",
        f"Each on its own, with {INTERVALS}.{given(best.labels)}",
        [unit, *map(spoken, measures)],
        [[name, *(best.score(m, name) for m in measures)] for name in best.classes],
    )
