"""A validation on one data set, as its answers and the report read it from the results."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import loss
from amuse_py.evaluation.contenders import Key, agree, key_of
from amuse_py.evaluation.summary import mean_estimate
from amuse_py.models.predictions import OVERALL
from amuse_py.models.targets import Target
from amuse_py.plugin import AxisValues, Estimate, Ints
from amuse_py.results.reader import Results
from amuse_py.results.words import decimal


class Score(NamedTuple):
    """A measure, as far as the report needs to know it."""

    label: str
    lower_is_better: bool


@dataclass(frozen=True, eq=False)
class Combination:
    """One combination of a validation's axes, with its seeds as repeats."""

    labels: AxisValues
    variants: Sequence[int]
    """The number of each seed's variant in the step."""
    summary: Row
    """What `run.json` says of the first seed."""
    targets: Sequence[Target]
    rows: Mapping[tuple[str, str], Row]
    """The combination's rows of `scores.csv`, by measure and class, as means over the seeds."""
    confusion: Sequence[Ints]
    """Each target's counts of a true class (a row) predicted as each class (a column)."""
    predictions: Sequence[slice]
    """Each target's rows of the first seed in the table of predictions."""

    @property
    def transductive(self) -> bool:
        return self.summary["transductive"]

    @property
    def has_categories(self) -> bool:
        return bool(self.targets[0].category)

    def score(self, measure: str, name: str = OVERALL) -> Estimate:
        """A score, overall or of a class. A recall that has no row comes from the confusion."""
        classes = self.targets[0].classes
        if (measure, name) not in self.rows and measure == "recall" and name in classes:
            counts = self.confusion[0][classes.index(name)]
            return Estimate(counts[classes.index(name)] / counts.sum() if counts.any() else None)
        return Estimate.of(self.rows.get((measure, name), {}))

    @property
    def tracks(self) -> int:
        return next(iter(self.rows.values()))["n"]

    @property
    def classes(self) -> list[str]:
        """The classes or categories that have rows."""
        return list(dict.fromkeys(name for _, name in self.rows if name != OVERALL))

    def extent(self, measure: str) -> str:
        """How many classes or categories an overall score covers, such as `4 of 13`."""
        total = len(names := self.classes)
        defined = sum(self.score(measure, name).value is not None for name in names)
        return f"{defined:,} of {total:,}" if 0 < defined < total else f"{total:,}"

    def states_extent(self, measure: str) -> bool:
        """Whether to show how many classes the score covers."""
        several = self.has_categories and len(self.classes) > 1
        return several or self.extent(measure) != f"{len(self.classes):,}"

    def agrees(self, labels: AxisValues) -> bool:
        return agree(self.labels, labels)

    def on(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.labels.get(axis, "") for axis in axes)


def validation_views(step: Row, results: Results) -> list["ValidationView"]:
    """A view for each data set, since each has its own targets and measures."""
    axes = [axis for axis in step["datasets"] if axis not in step.get("baselines", ())]
    by_dataset: dict[tuple[tuple[str, str], ...], list[Combination]] = defaultdict(list)
    for combination in _over_seeds(step, _combinations(step, results)):
        by_dataset[tuple(only(combination.labels, axes).items())].append(combination)
    return [ValidationView(step, results, dict(key), by_dataset[key]) for key in by_dataset]


class ValidationView:
    """The combinations of one data set.

    An axis that changes the test, such as a degradation, is a condition, and it would mean nothing
    to call one of its labels the best. The other axes make up a configuration.
    """

    def __init__(
        self, step: Row, results: Results, dataset: AxisValues, combinations: Sequence[Combination]
    ) -> None:
        self.id, self.results, self.dataset = step["id"], results, dataset
        self.combinations = combinations
        present = {axis for combination in combinations for axis in combination.labels}
        self.axes = [axis for axis in step["axes"] if axis in present and axis not in dataset]
        self.baselines = only(step.get("baselines", {}), self.axes)
        self.conditions = [axis for axis in self.axes if axis in step["conditions"]]
        self.degrading = [axis for axis in self.axes if axis in step["degrading"]]
        self.settings = [axis for axis in self.axes if axis not in self.conditions]

        plainest = min(self.combinations, key=self._remoteness)
        self.reference = without(plainest.labels, *self.settings)
        """The condition under which configurations are ranked: the baseline, or undegraded."""
        offered = {
            label: Score(label, step["lower_is_better"][label]) for label, _ in plainest.rows
        }
        self.measure = offered[plainest.summary["leading_measure"]]
        reported = (label for combination in combinations for label, _ in combination.rows)
        self.measures = list(dict.fromkeys([self.measure.label, *reported]))

        self.ranking = sorted(
            (c for c in self.combinations if c.agrees(self.reference)), key=self.loss
        )
        # A model that has seen the test tracks is never the answer while another has not.
        self.best = min(self.ranking, key=lambda combination: combination.transductive)

        if not self.best.targets[0].classes:
            self.unit = "target"
        else:
            self.unit = "category" if self.best.has_categories else "class"
        self.units = {"class": "classes", "category": "categories", "target": "targets"}[self.unit]
        self.class_measure = self.measure
        # A class's accuracy counts all that is rightly called something else, and says little.
        if self.unit == "class" and self.measure.label.endswith("accuracy"):
            self.class_measure = Score("recall", lower_is_better=False)

    def score(self, combination: Combination, name: str = OVERALL) -> Estimate:
        return combination.score((self.class_measure if name else self.measure).label, name)

    def loss(self, combination: Combination) -> float:
        """The leading score as a number of which less is better."""
        return loss(self.score(combination).value, self.measure.lower_is_better)

    def covered(self, combination: Combination) -> str:
        """What the leading score is taken over."""
        extent = f"{combination.extent(self.measure.label)} {self.units}"
        return f"mean of {extent}" if combination.has_categories else extent

    def guess(self, combination: Combination) -> str:
        """A sentence on the score that needs no model."""
        value = combination.summary["commonest"].get(self.measure.label)
        answer = "mean" if combination.targets[0].is_graded else "commonest answer"
        return "" if value is None else f"Always giving the {answer} scores {decimal(value)}."

    def reference_for(self, axis: str) -> dict[str, str]:
        """The plainest condition that has this axis."""
        combinations = (
            combination for combination in self.combinations if axis in combination.labels
        )
        return without(min(combinations, key=self._remoteness).labels, *self.settings)

    def rows_of_best(self, name: str) -> list[Row]:
        """The rows of the best combination in one of the validation's tables."""
        table, labels = self.results.tables.get(f"{self.id}/{name}"), self.best.summary["axes"]
        rows = table.to_pylist() if table else []
        return [row for row in rows if all(row.get(axis) == labels[axis] for axis in labels)]

    def labels_of(self, axis: str) -> list[str]:
        return list(dict.fromkeys(c.labels[axis] for c in self.combinations if axis in c.labels))

    def _remoteness(self, combination: Combination) -> tuple[int, bool]:
        """How many conditions differ from their baselines, and whether the audio is degraded."""
        baselines = only(self.baselines, self.conditions).items()
        differing = sum(not combination.agrees({axis: label}) for axis, label in baselines)
        return differing, combination.summary["degraded"]


def _combinations(step: Row, results: Results) -> Iterator[Combination]:
    """A combination for each variant. Confusion and predictions hold them one after another."""
    rows: dict[tuple[str | None, ...], dict[tuple[str, str], Row]] = defaultdict(dict)
    for row in results[f"{step['id']}/scores"].to_pylist():
        rows[tuple(map(row.get, step["axes"]))][row["measure"], row["class"]] = row
    sets = [[Target.of(**target) for target in targets] for targets in step["targets"]]
    counts, counted, predicted = np.zeros(0, np.intp), 0, 0
    if any(target.classes for targets in sets for target in targets):
        counts = results[f"{step['id']}/confusion"]["count"].to_numpy()
    for number, summary in enumerate(step["combinations"]):
        axes, targets, confusion, predictions = summary["axes"], sets[summary["targets"]], [], []
        for target, length in zip(targets, summary["predictions"], strict=True):
            size = len(target.classes)
            confusion.append(counts[counted : counted + size**2].reshape(size, size))
            predictions.append(slice(predicted, predicted + length))
            counted += size**2
            predicted += length
        scores = rows[tuple(map(axes.get, step["axes"]))]
        yield Combination(axes, [number], summary, targets, scores, confusion, predictions)


def _over_seeds(step: Row, combinations: Iterable[Combination]) -> Iterator[Combination]:
    """The combinations with their seeds averaged, unless a comparison is along those."""
    axes = [axis for axis in step["seeds"] if axis not in step.get("baselines", ())]
    repeats: dict[Key, list[Combination]] = defaultdict(list)
    for combination in combinations:
        repeats[key_of(combination.labels, axes)].append(combination)
    for seeds in repeats.values():
        first = replace(seeds[0], labels=without(seeds[0].labels, *axes))
        if len(seeds) == 1:
            yield first
            continue
        rows = {
            key: row | mean_estimate([seed.score(*key) for seed in seeds])._asdict()
            for key, row in first.rows.items()
        }
        alike = [seed.confusion for seed in seeds if seed.targets == first.targets]
        confusion = [np.sum(matrices, axis=0) for matrices in zip(*alike, strict=True)]
        variants = [seed.variants[0] for seed in seeds]
        yield replace(first, variants=variants, rows=rows, confusion=confusion)


def only(labels: AxisValues, axes: Collection[str]) -> dict[str, str]:
    return {axis: label for axis, label in labels.items() if axis in axes}


def without(labels: AxisValues, *axes: str) -> dict[str, str]:
    return {axis: label for axis, label in labels.items() if axis not in axes}
