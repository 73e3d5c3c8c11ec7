"""A validation as the report reads it: which axes are choices, and which choice is best."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from amuse_py.data.export import Results, Row
from amuse_py.engine.answers import OVERALL
from amuse_py.report.parts import Estimate
from amuse_py.steps.splits import Trial
from amuse_py.steps.validation import ValidationStep
from amuse_py.steps.verdict import Verdict
from amuse_py.taskfile.axes import Labels
from amuse_py.taskfile.models import ComparisonKeys


@dataclass(frozen=True, eq=False)
class Entry:
    """One combination."""

    labels: Labels
    trial: Trial
    verdict: Verdict
    rows: Mapping[tuple[str, str], Row]
    """Its part of `scores.csv`, by measure and class."""

    def score(self, measure: str, name: str = OVERALL) -> Estimate:
        return Estimate.of(self.rows.get((measure, name), {}))

    @property
    def tracks(self) -> int:
        return next(iter(self.rows.values()))["n"]

    @property
    def classes(self) -> list[str]:
        """Its classes or categories."""
        return list(dict.fromkeys(name for _, name in self.rows if name != OVERALL))

    def agrees(self, labels: Labels) -> bool:
        return all(self.labels.get(axis, label) == label for axis, label in labels.items())

    def on(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.labels.get(axis, "") for axis in axes)


class Study:
    """An axis that changes the test (a degradation, a target, a seed) is a condition, and it would
    mean nothing to call one of its labels the best. The others make up a configuration."""

    def __init__(
        self, step: ValidationStep, scores: Results, compared: Sequence[tuple[ComparisonKeys, str]]
    ) -> None:
        """`compared` has the keys and the baseline of each comparison that reads this step."""
        self.id = step.id
        self.baselines = {keys.axis: baseline for keys, baseline in reversed(compared)}
        used = step.axes()
        self.axes = [axis for axis in step.task.axes.known if axis in used]
        rows: dict[tuple[str | None, ...], dict[tuple[str, str], Row]] = defaultdict(dict)
        for row in scores.to_pylist():
            rows[tuple(map(row.get, self.axes))][row["measure"], row["class"]] = row
        self.entries = [
            Entry(labels, trial, verdict, rows[tuple(map(labels.get, self.axes))])
            for (labels, verdict), trial in zip(step.verdicts, step.trials, strict=True)
        ]
        self.conditions = self._changing(_test_of)
        self.degrading = self._changing(_sounds_of)
        self.settings = [axis for axis in self.axes if axis not in self.conditions]

        plainest = min(self.entries, key=self._remoteness)
        self.reference = only(plainest.labels, self.conditions)
        """The condition under which configurations are ranked: the baseline, or undegraded."""
        offered = {measure.label: measure for measure in plainest.trial.measures}
        preferred = [keys.measure.label for keys, _ in compared]
        if plainest.verdict.has_categories and next(iter(offered)) == "accuracy":
            preferred.append("balanced_error")  # Always saying no is mostly accurate.
        self.measure = offered[next(name for name in (*preferred, *offered) if name in offered)]
        labels = (measure.label for trial in step.trials for measure in trial.measures)
        self.measures = list(dict.fromkeys([self.measure.label, *labels]))

        self.ranking = sorted((e for e in self.entries if e.agrees(self.reference)), key=self.loss)
        # A model that has seen the test tracks is never the answer while another has not.
        self.best = min(self.ranking, key=lambda entry: entry.trial.trainer.transductive)

        self.unit = "category" if self.best.verdict.has_categories else "class"
        # A class's accuracy counts all that is rightly called something else, and says little.
        vague = self.unit == "class" and self.measure.label == "accuracy" and "recall" in offered
        self.class_measure = offered["recall"] if vague else self.measure

    def score(self, entry: Entry, name: str = OVERALL) -> Estimate:
        return entry.score((self.class_measure if name else self.measure).label, name)

    def loss(self, entry: Entry) -> float:
        """Lower is better, and an undefined score is the worst."""
        value = self.score(entry).value
        return math.inf if value is None else value if self.measure.lower_is_better else -value

    def reference_for(self, axis: str) -> dict[str, str]:
        """The plainest condition that has this axis."""
        entries = (entry for entry in self.entries if axis in entry.labels)
        return only(min(entries, key=self._remoteness).labels, self.conditions)

    def labels_of(self, axis: str) -> list[str]:
        return list(dict.fromkeys(e.labels[axis] for e in self.entries if axis in e.labels))

    def _remoteness(self, entry: Entry) -> tuple[int, bool]:
        differing = sum(
            not entry.agrees({a: self.baselines[a]}) for a in self.conditions if a in self.baselines
        )
        return differing, any(version.stages for version in entry.trial.test.versions)

    def _changing(self, aspect: Callable[[Trial], Hashable]) -> list[str]:
        """The axes along which an aspect of the trials changes while all else stays.

        With an `each` inside another, entries differ in their axes, and only shared ones count.
        """
        shapes: dict[tuple[str, ...], list[tuple[Entry, Hashable]]] = defaultdict(list)
        for entry in self.entries:
            shapes[tuple(entry.labels)].append((entry, aspect(entry.trial)))
        changing: set[str] = set()
        for ours, theirs in combinations_with_replacement(shapes, 2):
            shared = [axis for axis in ours if axis in theirs]
            for axis in set(shared) - changing:
                others = [other for other in shared if other != axis]
                seen = {e.on(others): (e.labels[axis], value) for e, value in shapes[ours]}
                for entry, value in shapes[theirs]:
                    label, known = seen.get(entry.on(others), ("", value))
                    if known != value and label != entry.labels[axis]:
                        changing.add(axis)
        return [axis for axis in self.axes if axis in changing]


def only(labels: Labels, axes: Collection[str]) -> dict[str, str]:
    return {axis: label for axis, label in labels.items() if axis in axes}


def without(labels: Labels, *axes: str) -> dict[str, str]:
    return {axis: label for axis, label in labels.items() if axis not in axes}


def _sounds_of(trial: Trial) -> Hashable:
    """The degradations of the test tracks, whatever their random draws."""
    return frozenset(repr([stage.chain for stage in v.stages]) for v in trial.test.versions)


def _test_of(trial: Trial) -> Hashable:
    return (
        hash(tuple(trial.test.dataset.tracks)),
        trial.test.dataset.group,
        tuple(version.stages and version.key for version in trial.test.versions),
        tuple(trial.trainer.questions),
        repr((trial.method, trial.measures)),
        (trial.seed, trial.trainer.seed),
    )
