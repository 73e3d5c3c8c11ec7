"""One target's predictions beside the truth, and a measure's value for each class."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from amuse_py.models.decisions import Prediction
from amuse_py.models.targets import Target, hard_labels
from amuse_py.plugin import Floats, Ints, Mask, Measure, Outcome, defined_mean

OVERALL = ""
ARRAYS = ("tracks", "copies", "folds", "memberships", "predicted", "scores")


class FrameWindows(NamedTuple):
    """How the frames of timelines get their predictions from the windows that were read."""

    order: Ints
    """The windows in order of recording and time."""
    starts: Floats
    """The second from which each of these counts."""
    windows: Ints
    """For each frame, a place in that order."""


class TestSet(NamedTuple):
    """The truth of one fold's test, with an entry for each scored track, window or frame."""

    targets: Sequence[Target]
    memberships: Sequence[Floats]
    """For each target."""
    tracks: Ints
    copies: Ints
    fold: int | Ints
    facts: Mapping[str, Floats]
    frames: FrameWindows | None = None

    def beside(self, predictions: Sequence[Prediction]) -> Iterator["Predictions"]:
        """Each target's predictions beside their truth, without the units whose truth is blank."""
        size = len(self.tracks)
        for target, truth, given in zip(self.targets, self.memberships, predictions, strict=True):
            facts = {**self.facts, "columns": np.full(size, given.columns, np.float32)}
            if self.frames:
                order, starts, windows = self.frames
                changes = np.diff(given.predicted[order], prepend=-1) != 0
                runs = np.maximum.accumulate(changes * np.arange(len(order)))
                facts["predicted_event"], given = starts[runs[windows]], given.take(order[windows])
            facts["confidence"] = given.confidence
            units = self.tracks, self.copies, np.broadcast_to(self.fold, size)
            whole = Predictions(target, *units, truth, given.predicted, given.scores, facts)
            if len(known := np.flatnonzero(target.known(truth))):
                whole = whole if len(known) == size else whole.only(known)
                yield _with_events(whole) if self.frames else whole


def _with_events(frames: "Predictions") -> "Predictions":
    """Keep the time of an event only at the frame where a class sets in within a recording."""
    facts = dict(frames.facts)
    inside = np.diff(facts["recording"], prepend=np.nan) == 0
    start, hop = facts["start"], facts["track_end"] - facts["start"]
    after_gap = np.diff(start, prepend=0) > 2.5 * hop
    for name, changed in (
        ("true_event", (np.diff(frames.truth, prepend=0) != 0) | after_gap),
        ("predicted_event", np.diff(facts["predicted_event"], prepend=0) != 0),
    ):
        facts[name] = np.where(inside & changed, facts[name], np.nan)
    return replace(frames, facts=facts)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Of one target: an entry for each time that a track, or a window of one, was scored."""

    target: Target
    tracks: Ints
    """Rows of the test dataset."""
    copies: Ints
    folds: Ints
    memberships: Floats
    """The truth. For a number, this and `scores` have one column, and `predicted` is 0."""
    predicted: Ints
    scores: Floats
    facts: Mapping[str, Floats]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
        facts = {name: np.concatenate([p.facts[name] for p in parts]) for name in parts[0].facts}
        return cls(parts[0].target, **arrays, facts=facts)

    def only(self, keep: Mask | Ints) -> Self:
        facts = {name: values[keep] for name, values in self.facts.items()}
        return replace(self, **{name: getattr(self, name)[keep] for name in ARRAYS}, facts=facts)

    @cached_property
    def truth(self) -> Ints:
        return hard_labels(self.memberships).clip(0)

    @property
    def confidence(self) -> Floats:
        """The chance that `predicted` is right; NaN for a number, or without calibration."""
        return self.facts["confidence"]

    @property
    def confusion(self) -> Ints:
        """How often each true class (a row) was given each answer (a column)."""
        size = len(self.target.classes)
        counts = np.bincount(self.truth * size + self.predicted, minlength=size**2)
        return counts.reshape(size, size)

    @property
    def is_constant(self) -> bool:
        """Whether every model gave one answer to all its tracks."""
        answers = self.scores[:, 0] if self.target.is_graded else self.predicted
        pairs = np.unique(np.column_stack([self.folds, answers]), axis=0)
        return len(pairs) == len(np.unique(self.folds)) < len(self.tracks)

    def outcome(self) -> Outcome:
        """Each answer counts once."""
        return Outcome(
            self.truth,
            self.predicted,
            self.scores,
            np.zeros_like(self.tracks),
            np.ones((1, 1)),
            self.memberships if self.target.is_graded else None,
            self.facts,
        )


def pool_folds(
    folds: Iterable[tuple[Sequence[TestSet], Iterable[Sequence[Prediction]]]],
) -> dict[int, list[Predictions]]:
    """From each fit's truths and predictions: for each test, each target's over all the folds."""
    parts: dict[int, dict[Target, list[Predictions]]] = defaultdict(dict)
    for truths, predictions in folds:
        for test, (truth, given) in enumerate(zip(truths, predictions, strict=True)):
            for target in truth.targets:
                parts[test].setdefault(target, [])
            for part in truth.beside(given):
                parts[test][part.target].append(part)
    return {
        test: [Predictions.joined(own) for own in targets.values() if own]
        for test, targets in parts.items()
    }


def by_class(
    measure: Measure, targets: Sequence[Target], outcomes: Sequence[Outcome]
) -> dict[str, Floats]:
    """A measure overall and by class or category, with a value for each weighting."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if not targets[0].category:
            classes = zip(targets[0].classes, measure.per_class(outcomes[0]).T, strict=False)
            return {OVERALL: measure.overall(outcomes[0]), **dict(classes)}
        categories = {
            target.category: of_category(measure, target, outcome)
            for target, outcome in zip(targets, outcomes, strict=True)
        }
    return {OVERALL: defined_mean(np.array(list(categories.values())), axis=0), **categories}


def of_category(measure: Measure, target: Target, outcome: Outcome) -> Floats:
    """The one value of a target: that of the answer yes, or else over its classes."""
    if not target.is_yes_or_no:
        return measure.overall(outcome)
    # Saying no to a category that never occurs is no achievement, and would lift the mean.
    occurs = target.is_graded or outcome.truth.any() or outcome.predicted.any()
    return measure.per_class(outcome)[:, 1] * (1 if occurs else np.nan)


@cache
def reads_scores(measure: Measure) -> bool:
    """Whether the measure needs scores. One that does not declare it is tried on a sample."""
    if measure.needs_scores is not None:
        return measure.needs_scores
    scores = np.array([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.4, 0.6]])
    first, second = sample_value(measure, scores), sample_value(measure, scores[::-1])
    return not np.array_equal(first, second, equal_nan=True)


def sample_value(measure: Measure, scores: Floats) -> Floats:
    classes = np.arange(len(scores)) % scores.shape[1]
    with np.errstate(all="ignore"):
        return measure.overall(Outcome.of(classes, classes, scores))
