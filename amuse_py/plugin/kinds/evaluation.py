"""Contracts for judging models: validation methods, measures and significance tests."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from amuse_py.plugin.audio import Audio, Floats, Ints, Mask
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError


@dataclass(frozen=True, eq=False)
class Pool:
    """The tracks that a validation method divides."""

    labels: Mask
    """Which classes each track has, over all targets, shape (tracks, classes)."""
    groups: Ints
    """Each track's group, numbered from 0 without gaps."""
    column: Callable[[str], Sequence[str]]
    """Each track's cell in a column of the dataset."""


@dataclass(frozen=True, eq=False)
class Split:
    """One division of a pool. The framework refuses any that parts a group."""

    fold: str
    train: Mask
    test: Mask
    repeat: int = 1


class ValidationMethod(Plugin):
    kind = "validation"
    implied = "cross_validation"

    @abstractmethod
    def splits(self, pool: Pool, rng: np.random.Generator) -> Sequence[Split]:
        """Raise `AmuseError` if the pool cannot be divided as asked."""

    def divides(self, has_test: bool) -> bool:
        """False to train on the whole training set and score the whole of `test`."""
        return True

    def columns(self) -> Sequence[str]:
        """The dataset columns that it reads."""
        return ()

    def published(self) -> str | None:
        """The column of a published split, which the framework then uses in place of `splits`."""
        return None


@dataclass(frozen=True, eq=False)
class Outcome:
    """Predictions and the truth, under several weightings at once.

    Items fall into blocks, and each row of `weights` says how much each block counts. The rows
    are resamples, so a measure written with `total` or `counts` gets its interval and its
    significance test for free. A number has one column: its truth is `memberships`, and its
    prediction `scores`.
    """

    truth: Ints
    predicted: Ints
    """The predicted classes. Where a timeline has no label it is -1, which is always wrong."""
    scores: Floats
    """Shape (items, classes)."""
    blocks: Ints
    weights: Floats
    """Shape (weightings, blocks)."""
    degrees: Floats | None = None
    """The true memberships or numbers, if the labels are not crisp."""
    facts: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, truth: Ints, predicted: Ints, scores: Floats) -> "Outcome":
        """An outcome in which every item counts once."""
        return cls(truth, predicted, scores, np.zeros(len(truth), np.intp), np.ones((1, 1)))

    @property
    def classes(self) -> int:
        return self.scores.shape[1]

    @property
    def memberships(self) -> Floats:
        """How far each item truly belongs to each class, shape (items, classes)."""
        return np.eye(self.classes)[self.truth] if self.degrees is None else self.degrees

    def fact(self, name: str) -> Floats:
        """For each item, a fact that the measure lists in `needs`; NaN where it is unknown.

        `recording` numbers the audio that items are cut from; `start` and `track_end` are seconds
        in it. The model uses `columns` of `all_columns` in each of the track's `windows`.
        Extraction gave `frames` and `values`; processing left `kept_frames` and `kept_values`.
        `fold` numbers the fold that tested the item.
        `confidence` is the model's chance that `predicted` is right. `true_event` and
        `predicted_event` are the seconds at which the class sets in, at the items where it does.
        A measure that needs them is given the intervals of timelines in which nothing changes.
        """
        return self.facts.get(name, np.full(len(self.truth), np.nan))

    def total(self, values: Floats) -> Floats:
        """The weighted sums of `values` (items, any), shape (weightings, any)."""
        sums = np.zeros((self.weights.shape[1], values.shape[1]))
        np.add.at(sums, self.blocks, values)
        return self.weights @ sums

    def require_classes(self) -> None:
        """Refuse a number, whose `truth` and `predicted` mean nothing."""
        if self.classes == 1:
            raise AmuseError("it judges classes, but the target is a number")

    @cached_property
    def counts(self) -> tuple[Floats, Floats, Floats, Floats]:
        """TP, FP, FN and TN of each class against the rest, each (weightings, classes)."""
        self.require_classes()
        cells, size = self.blocks * self.classes, self.weights.shape[1] * self.classes
        right, answers = self.truth == self.predicted, (cells + self.predicted)[self.predicted >= 0]
        hits, calls, members = (
            self.weights @ np.bincount(index, minlength=size).reshape(-1, self.classes)
            for index in ((cells + self.truth)[right], answers, cells + self.truth)
        )
        everything = members.sum(axis=1, keepdims=True)
        return hits, calls - hits, members - hits, everything - calls - members + hits


class Measure(Plugin):
    """A score of predictions. NaN means undefined, as for the recall of an absent class."""

    kind = "measure"

    lower_is_better: ClassVar[bool] = False
    is_cost: ClassVar[bool] = False
    """Whether it tells what a model needs, and not how well it predicts."""
    needs: ClassVar[tuple[str, ...]] = ()
    """The names that it asks `Outcome.fact` for."""
    needs_scores: ClassVar[bool | None] = None
    """Whether it reads `Outcome.scores`. If this is not declared, a sample outcome decides."""

    level: Literal["track", "window", "frame"] = "track"
    """What is scored: each track's prediction; that of each of its windows; or each tenth of a
    second of a timeline, which the model makes of the whole recording of labelled segments."""

    @property
    def scored_at(self) -> str:
        """The level of the measure's items: `level`, or `event` if it needs events."""
        return "event" if {"true_event", "predicted_event"} & set(self.needs) else self.level

    @property
    def label(self) -> str:
        """What results call it: `f1`, `window_f1`, `event_f1(tolerance=3.0)`."""
        fields = type(self).model_fields
        changed = " ".join(f"{k}={v}" for k, v in self if k != "level" and v != fields[k].default)
        name = self.name if self.level == "track" else f"{self.level}_{self.name}"
        return f"{name}({changed})" if changed else name

    @abstractmethod
    def per_class(self, outcome: Outcome) -> Floats:
        """Each class against the rest, shape (weightings, classes)."""

    def overall(self, outcome: Outcome) -> Floats:
        """Shape (weightings,): by default the mean over the classes where it is defined."""
        return defined_mean(self.per_class(outcome), axis=1)


class StemMeasure(Plugin):
    """A score of one separated stem against its reference."""

    kind = "stem_measure"

    @abstractmethod
    def score(self, stem: Audio, reference: Audio, mixture: Audio) -> float:
        """The score of a stem, or NaN if undefined. All three signals share rate and length."""


class Oracle(Plugin):
    """A yardstick for separators: it separates with the true stems in hand."""

    kind = "oracle"

    @abstractmethod
    def separate(
        self, audio: Audio, references: Mapping[str, Audio], rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        """An estimate of each reference. The rest of the mixture is `audio` less that one."""


@dataclass(frozen=True, eq=False)
class Paired:
    """A system and its baseline on the same tracks, as losses: higher is worse."""

    differences: Floats
    """The system's loss less the baseline's, for each unit that the test asked for."""
    test_share: float
    """Test tracks over training tracks in a fold."""
    resolution: float = 0.0
    """Over groups: how far one more disagreement, in a rare class, would move the mean."""
    inflation: float = 1.0
    """Over groups: how many times the variance is, as the folds' models share training tracks."""


class SignificanceTest(Plugin):
    kind = "test"

    over: ClassVar[str]
    """The test's units: `groups`, `tracks` (1 for a wrong prediction), `folds` or `categories`.

    Those of groups are the jackknife's pseudo-values, whose mean is the difference in the measure.
    """

    @abstractmethod
    def p_value(self, paired: Paired) -> float: ...


def defined_mean(values: Floats, axis: int) -> Floats:
    """The mean of the values that are not NaN; NaN where there are none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / (~np.isnan(values)).sum(axis)
