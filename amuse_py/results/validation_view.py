"""One validation as the report reads it from the results, and its best configuration."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amuse_py.data.export import Row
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
    """One combination of a validation's axes."""

    labels: AxisValues
    summary: Row
    """What `run.json` says of it."""
    targets: Sequence[Target]
    rows: Mapping[tuple[str, str], Row]
    """Its part of `scores.csv`, by measure and class."""
    confusion: Sequence[Ints]
    """For each target, how often each true class (a row) was predicted as each (a column)."""
    predictions: Sequence[slice]
    """For each target, its rows in the table of predictions."""

    @property
    def transductive(self) -> bool:
        return self.summary["transductive"]

    @property
    def has_categories(self) -> bool:
        return bool(self.targets[0].category)

    def score(self, measure: str, name: str = OVERALL) -> Estimate:
        return Estimate.of(self.rows.get((measure, name), {}))

    @property
    def tracks(self) -> int:
        return next(iter(self.rows.values()))["n"]

    @property
    def classes(self) -> list[str]:
        """Its classes or categories."""
        return list(dict.fromkeys(name for _, name in self.rows if name != OVERALL))

    def extent(self, measure: str) -> str:
        """How many classes or categories an overall score covers, such as `4 of 13`."""
        total = len(names := self.classes)
        defined = sum(self.score(measure, name).value is not None for name in names)
        return f"{defined:,} of {total:,}" if 0 < defined < total else f"{total:,}"

    def states_extent(self, measure: str) -> bool:
        """Whether its score would mislead without that."""
        several = self.has_categories and len(self.classes) > 1
        return several or self.extent(measure) != f"{len(self.classes):,}"

    def agrees(self, labels: AxisValues) -> bool:
        return all(self.labels.get(axis, label) == label for axis, label in labels.items())

    def on(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.labels.get(axis, "") for axis in axes)


class ValidationView:
    """An axis that changes the test (a degradation, a target, a seed) is a condition, and it would
    mean nothing to call one of its labels the best. The others make up a configuration."""

    def __init__(self, step: Row, results: Results) -> None:
        self.id, self.axes, self.results = step["id"], step["axes"], results
        comparisons = (other for other in results.record["steps"] if other["type"] == "comparison")
        summaries = (summary for other in comparisons for summary in other["combinations"])
        compared = [summary for summary in summaries if self.id in summary["validations"]]
        self.baselines = {summary["axis"]: summary["baseline"] for summary in reversed(compared)}
        self.combinations = list(_combinations(step, results))
        self.conditions, self.degrading = step["conditions"], step["degrading"]
        self.settings = [axis for axis in self.axes if axis not in self.conditions]

        plainest = min(self.combinations, key=self._remoteness)
        self.reference = only(plainest.labels, self.conditions)
        """The condition under which configurations are ranked: the baseline, or undegraded."""
        offered = {
            label: Score(label, step["lower_is_better"][label]) for label, _ in plainest.rows
        }
        self.measure = offered.get(step["leading_measure"]) or next(iter(offered.values()))
        self.measures = list(dict.fromkeys([self.measure.label, *step["lower_is_better"]]))

        self.ranking = sorted(
            (e for e in self.combinations if e.agrees(self.reference)), key=self.loss
        )
        # A model that has seen the test tracks is never the answer while another has not.
        self.best = min(self.ranking, key=lambda combination: combination.transductive)

        self.unit = "category" if self.best.has_categories else "class"
        self.unit = self.unit if self.best.targets[0].classes else "target"
        self.units = {"class": "classes", "category": "categories", "target": "targets"}[self.unit]
        # A class's accuracy counts all that is rightly called something else, and says little.
        vague = self.unit == "class" and self.measure.label == "accuracy" and "recall" in offered
        self.class_measure = offered["recall"] if vague else self.measure

    def score(self, combination: Combination, name: str = OVERALL) -> Estimate:
        return combination.score((self.class_measure if name else self.measure).label, name)

    def loss(self, combination: Combination) -> float:
        """Lower is better, and an undefined score is the worst."""
        value = self.score(combination).value
        return math.inf if value is None else value if self.measure.lower_is_better else -value

    def covered(self, combination: Combination) -> str:
        """What the leading score is taken over."""
        extent = f"{combination.extent(self.measure.label)} {self.units}"
        return f"mean of {extent}" if combination.has_categories else extent

    def guess(self, combination: Combination) -> str:
        """A sentence on the score that needs no model."""
        value, target = combination.summary["commonest"][self.measure.label], combination.targets[0]
        answer = "mean" if target.is_graded else "commonest answer"
        return "" if value is None else f"Always giving the {answer} scores {decimal(value)}."

    def reference_for(self, axis: str) -> dict[str, str]:
        """The plainest condition that has this axis."""
        combinations = (
            combination for combination in self.combinations if axis in combination.labels
        )
        return only(min(combinations, key=self._remoteness).labels, self.conditions)

    def rows_of_best(self, name: str) -> list[Row]:
        """The rows of the best combination in one of the validation's tables."""
        table, labels = self.results.tables.get(f"{self.id}/{name}"), self.best.summary["axes"]
        rows = table.to_pylist() if table else []
        return [row for row in rows if all(row[axis] == labels[axis] for axis in labels)]

    def labels_of(self, axis: str) -> list[str]:
        return list(dict.fromkeys(e.labels[axis] for e in self.combinations if axis in e.labels))

    def _remoteness(self, combination: Combination) -> tuple[int, bool]:
        differing = sum(
            not combination.agrees({a: self.baselines[a]})
            for a in self.conditions
            if a in self.baselines
        )
        return differing, combination.summary["degraded"]


def _combinations(step: Row, results: Results) -> Iterator[Combination]:
    """The tables of confusion and of predictions hold the combinations one after another."""
    rows: dict[tuple[str | None, ...], dict[tuple[str, str], Row]] = defaultdict(dict)
    for row in results[f"{step['id']}/scores"].to_pylist():
        rows[tuple(map(row.get, step["axes"]))][row["measure"], row["class"]] = row
    sets = [[Target.of(**target) for target in targets] for targets in step["targets"]]
    counts, counted, predicted = np.zeros(0, np.intp), 0, 0
    if any(target.classes for targets in sets for target in targets):
        counts = results[f"{step['id']}/confusion"]["count"].to_numpy()
    for summary in step["combinations"]:
        axes, targets, confusion, predictions = summary["axes"], sets[summary["targets"]], [], []
        for target, length in zip(targets, summary["predictions"], strict=True):
            size = len(target.classes)
            confusion.append(counts[counted : (counted := counted + size**2)].reshape(size, size))
            predictions.append(slice(predicted, predicted := predicted + length))
        own = rows[tuple(map(axes.get, step["axes"]))]
        yield Combination(axes, summary, targets, own, confusion, predictions)


def only(labels: AxisValues, axes: Collection[str]) -> dict[str, str]:
    return {axis: label for axis, label in labels.items() if axis in axes}


def without(labels: AxisValues, *axes: str) -> dict[str, str]:
    return {axis: label for axis, label in labels.items() if axis not in axes}
