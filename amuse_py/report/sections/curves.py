"""Scores along one axis: for each category, and as curves where the labels are numbers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from amuse_py.models.predictions import OVERALL
from amuse_py.plugin import AxisValues
from amuse_py.report.blocks import Figure, Views
from amuse_py.report.charts.plot import MAX_SERIES, Point, Series, key, plot
from amuse_py.report.charts.scales import categorical, linear, numeric
from amuse_py.results.validation.view import Combination, ValidationView, only, without
from amuse_py.results.words import decimal, first, given, listed, named, sentence, spoken

MAX_PANELS, MAX_LABELS, MAX_VIEWS = 24, 24, 6
FEW_SERIES = 4
NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
PARAMETER = re.compile(rf"(?:^|(\w+)=)({NUMBER})(?=$|[ )])")
"""A label that is a number, or each numeric parameter in one such as `knn(neighbours=3)`."""


class Slice(NamedTuple):
    """The combinations that one figure shows, by series and by their label on its axis."""

    fixed: AxisValues
    series: Mapping[str, Mapping[str, Combination]]
    total: int


def slices(view: ValidationView, axis: str, labels: Sequence[str]) -> list[Slice]:
    """The slices along an axis, the best first. Other conditions stay at the reference."""
    if not labels:
        return []
    reference = without(view.reference_for(axis), axis)
    combinations = [
        c for c in view.combinations if c.agrees(reference) and c.labels.get(axis) in labels
    ]
    free = [other for other in view.settings if other != axis]
    if len({combination.on(free) for combination in combinations}) > FEW_SERIES:
        free = ["classifier"] if "classifier" in free else free[-1:]
    ranked = sorted(
        combinations, key=lambda combination: (combination is not view.best, view.loss(combination))
    )
    views = {
        frozenset(fixed.items()): fixed
        for fixed in (without(c.labels, axis, *free) for c in ranked)
    }
    # A combination that lacks a nested axis is shown with each of that axis's labels.
    whole = (fixed for pairs, fixed in views.items() if not any(pairs < other for other in views))

    def name(combination: Combination) -> str:
        return ", ".join(named(*pair) for pair in only(combination.labels, free).items())

    def sliced(fixed: AxisValues) -> Slice:
        best = list(
            dict.fromkeys(name(combination) for combination in ranked if combination.agrees(fixed))
        )
        series: dict[str, dict[str, Combination]] = defaultdict(dict)
        for combination in combinations:
            if combination.agrees(fixed) and name(combination) in best[:MAX_SERIES]:
                series[name(combination)][combination.labels[axis]] = combination
        return Slice(fixed, series, len(best))

    return list(map(sliced, whole))


def per_category(view: ValidationView) -> Iterator[Views]:
    """Figure 2 of Vatolkin (2018), along each axis that is compared or degrades."""
    for axis in dict.fromkeys([*view.baselines, *view.degrading]):
        labels = view.labels_of(axis)
        if view.best.classes and (every := slices(view, axis, labels[:MAX_LABELS])):
            figures = {listed(s.fixed): _panels(view, axis, labels, s) for s in every[:MAX_VIEWS]}
            yield Views(figures, len(every))


def _panels(view: ValidationView, axis: str, labels: Sequence[str], slice: Slice) -> Figure:
    combinations = [
        combination for points in slice.series.values() for combination in points.values()
    ]
    every = list(
        dict.fromkeys(name for combination in combinations for name in combination.classes)
    )
    names, shown = every[:MAX_PANELS], labels[:MAX_LABELS]
    baseline = view.baselines.get(axis, view.reference_for(axis).get(axis, ""))
    y = linear(
        view.score(combination, name).value for combination in combinations for name in names
    )
    measure, unit = spoken(view.class_measure.label), view.unit

    def series(name: str) -> Iterator[Series]:
        for number, points in enumerate(slice.series.values()):
            aside = 0.5 * ((number + 0.5) / len(slice.series) - 0.5)
            level = view.score(points[baseline], name).value if baseline in points else None
            places = {label: shown.index(label) + aside for label in points}
            yield Series(_points(view, points, places, name), level)

    x, size = categorical(shown), (min(420, max(140, 44 * len(shown))), 160)
    return Figure(
        "-".join([view.id, "by", unit, axis, *slice.fixed.values()]),
        f"{sentence(measure)} of each {unit} by {axis}",
        f"Dashed lines continue the scores at {listed({axis: baseline})}.{given(slice.fixed)}"
        + first(len(names), len(every), "panels")
        + first(len(shown), len(labels), "labels")
        + first(len(slice.series), slice.total, "series"),
        [plot(list(series(name)), x, y, "", measure, title=name, size=size) for name in names],
        key(list(slice.series)),
    )


def curves(view: ValidationView) -> Iterator[Views]:
    for axis in view.axes:
        name, places = _numbers(view.labels_of(axis))
        if axis != "seed" and (every := slices(view, axis, list(places))):
            name, shown = name or axis, every[:MAX_VIEWS]
            figures = {listed(s.fixed): _curve(view, axis, name, places, s) for s in shown}
            yield Views(figures, len(every))


def _numbers(labels: Sequence[str]) -> tuple[str, dict[str, float]]:
    """The largest set of labels that differ only in one number, and that parameter's name."""
    families: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    for label in labels:
        for match in PARAMETER.finditer(label):
            if math.isfinite(value := float(match[2])):
                family = match[1] or "", label[: match.start()], label[match.end() :]
                families[family][label] = value
    if not families:
        return "", {}
    (name, _, _), places = max(families.items(), key=lambda pair: len(pair[1]))
    return name, places if len(set(places.values())) >= 2 else {}


def _curve(
    view: ValidationView, axis: str, name: str, places: Mapping[str, float], slice: Slice
) -> Figure:
    series = [Series(sorted(_points(view, p, places, OVERALL))) for p in slice.series.values()]
    y = linear(v for one in series for p in one.points for v in (p.y, p.low, p.high))
    measure = spoken(view.measure.label)
    return Figure(
        "-".join([view.id, "curve", axis, *slice.fixed.values()]),
        f"{sentence(measure)} against {name}",
        f"Bands are 95 % intervals.{given(slice.fixed)}"
        + first(len(series), slice.total, "curves"),
        [plot(series, numeric(list(places.values())), y, name, measure, joined=True)],
        key(list(slice.series)),
    )


def _points(
    view: ValidationView,
    combinations: Mapping[str, Combination],
    places: Mapping[str, float],
    name: str,
) -> list[Point]:
    points = []
    for label, combination in combinations.items():
        value, low, high = view.score(combination, name)
        if value is not None:
            tip = f"{', '.join(combination.labels.values())}: {decimal(value)}"
            points.append(Point(places[label], value, tip, low, high))
    return points
