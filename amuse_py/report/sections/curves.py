"""Scores along one axis: for each category, and as curves where the labels are numbers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from amuse_py.engine.answers import OVERALL
from amuse_py.report.drawing.plot import MOST_SERIES, Point, Series, key, plot
from amuse_py.report.drawing.scales import categorical, linear, numeric
from amuse_py.report.parts import Figure, Views
from amuse_py.report.study import Entry, Study, only, without
from amuse_py.report.words import decimal, first, given, listed, sentence, spoken
from amuse_py.taskfile.axes import Labels

MOST_PANELS, MOST_LABELS, MOST_VIEWS = 24, 24, 6
FEW_SERIES = 4
NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
PARAMETER = re.compile(rf"(?:^|(\w+)=)({NUMBER})(?=$|[ )])")
"""A label that is a number, or each numeric parameter in one such as `knn(neighbours=3)`."""


class Slice(NamedTuple):
    """The entries that one figure shows, by series and by their label on its axis."""

    fixed: Labels
    series: Mapping[str, Mapping[str, Entry]]
    total: int


def slices(study: Study, axis: str, labels: Sequence[str]) -> list[Slice]:
    """Other conditions stay at the reference. The slice with the best score comes first."""
    if not labels:
        return []
    reference = without(study.reference_for(axis), axis)
    entries = [e for e in study.entries if e.agrees(reference) and e.labels.get(axis) in labels]
    free = [other for other in study.settings if other != axis]
    if len({entry.on(free) for entry in entries}) > FEW_SERIES:
        free = ["classifier"] if "classifier" in free else free[-1:]
    ranked = sorted(entries, key=lambda entry: (entry is not study.best, study.loss(entry)))
    views = {
        frozenset(fixed.items()): fixed
        for fixed in (without(e.labels, axis, *free) for e in ranked)
    }
    # An entry that lacks a nested axis is shown with each of that axis's labels.
    whole = (fixed for pairs, fixed in views.items() if not any(pairs < other for other in views))

    def name(entry: Entry) -> str:
        return ", ".join(only(entry.labels, free).values())

    def sliced(fixed: Labels) -> Slice:
        best = list(dict.fromkeys(name(entry) for entry in ranked if entry.agrees(fixed)))
        series: dict[str, dict[str, Entry]] = defaultdict(dict)
        for entry in entries:
            if entry.agrees(fixed) and name(entry) in best[:MOST_SERIES]:
                series[name(entry)][entry.labels[axis]] = entry
        return Slice(fixed, series, len(best))

    return list(map(sliced, islice(whole, MOST_VIEWS)))


def per_category(study: Study) -> Iterator[Views]:
    """Figure 2 of Vatolkin (2018), along each axis that is compared or degrades."""
    for axis in dict.fromkeys([*study.baselines, *study.degrading]):
        labels = study.labels_of(axis)
        if found := slices(study, axis, labels[:MOST_LABELS]):
            yield Views({listed(s.fixed): _panels(study, axis, labels, s) for s in found})


def _panels(study: Study, axis: str, labels: Sequence[str], slice: Slice) -> Figure:
    entries = [entry for points in slice.series.values() for entry in points.values()]
    every = list(dict.fromkeys(name for entry in entries for name in entry.classes))
    names, shown = every[:MOST_PANELS], labels[:MOST_LABELS]
    baseline = study.baselines.get(axis, study.reference_for(axis).get(axis, ""))
    y = linear(study.score(entry, name).value for entry in entries for name in names)
    measure, unit = spoken(study.class_measure.label), study.unit

    def series(name: str) -> Iterator[Series]:
        for number, points in enumerate(slice.series.values()):
            aside = 0.5 * ((number + 0.5) / len(slice.series) - 0.5)
            level = study.score(points[baseline], name).value if baseline in points else None
            places = {label: shown.index(label) + aside for label in points}
            yield Series(_points(study, points, places, name), level)

    x, size = categorical(shown), (min(420, max(140, 44 * len(shown))), 160)
    return Figure(
        "-".join([study.id, "by", unit, axis, *slice.fixed.values()]),
        f"{sentence(measure)} of each {unit} by {axis}",
        f"Dashed lines continue the scores at {listed({axis: baseline})}.{given(slice.fixed)}"
        + first(len(names), len(every), "panels")
        + first(len(shown), len(labels), "labels")
        + first(len(slice.series), slice.total, "series"),
        [plot(list(series(name)), x, y, "", measure, title=name, size=size) for name in names],
        key(list(slice.series)),
    )


def curves(study: Study) -> Iterator[Views]:
    for axis in study.axes:
        name, places = _numbers(study.labels_of(axis))
        if axis != "seed" and (found := slices(study, axis, list(places))):
            name = name or axis
            yield Views({listed(s.fixed): _curve(study, axis, name, places, s) for s in found})


def _numbers(labels: Sequence[str]) -> tuple[str, dict[str, float]]:
    """The largest set of labels that differ only in one number, and that parameter's name."""
    families: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    for label in labels:
        for found in PARAMETER.finditer(label):
            if math.isfinite(value := float(found[2])):
                family = found[1] or "", label[: found.start()], label[found.end() :]
                families[family][label] = value
    if not families:
        return "", {}
    (name, _, _), places = max(families.items(), key=lambda pair: len(pair[1]))
    return name, places if len(set(places.values())) >= 2 else {}


def _curve(study: Study, axis: str, name: str, places: Mapping[str, float], slice: Slice) -> Figure:
    series = [Series(sorted(_points(study, p, places, OVERALL))) for p in slice.series.values()]
    y = linear(v for one in series for p in one.points for v in (p.y, p.low, p.high))
    measure = spoken(study.measure.label)
    return Figure(
        "-".join([study.id, "curve", axis, *slice.fixed.values()]),
        f"{sentence(measure)} against {name}",
        f"Bands are 95 % bootstrap intervals.{given(slice.fixed)}"
        + first(len(series), slice.total, "curves"),
        [plot(series, numeric(list(places.values())), y, name, measure, joined=True)],
        key(list(slice.series)),
    )


def _points(
    study: Study, entries: Mapping[str, Entry], places: Mapping[str, float], name: str
) -> list[Point]:
    points = []
    for label, entry in entries.items():
        value, low, high = study.score(entry, name)
        if value is not None:
            tip = f"{', '.join(entry.labels.values())}: {decimal(value)}"
            points.append(Point(places[label], value, tip, low, high))
    return points
