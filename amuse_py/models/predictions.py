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
NO_WINDOW = -1
ARRAYS = ("tracks", "copies", "folds", "memberships", "predicted", "scores")


class TimelineUnits(NamedTuple):
    """How the units of a timeline, which are frames or intervals, get their predictions."""

    windows: Ints
    """Each unit's window, or `NO_WINDOW`. The number after the last window stands for silence."""
    judged: Sequence[Mask]
    """The units that count for each target."""
    has_events: bool
    """Whether the units are the intervals between all changes of the truth or of the window."""

    def predictions(self, target: Target, windows: Prediction) -> Prediction:
        """Each unit's prediction. Without a label it is no for a tag, and otherwise -1."""
        width = windows.scores.shape[1]
        # The added row serves for no window, and for silence unless that has a prediction.
        padded = Prediction(
            np.r_[windows.predicted, -1],
            np.vstack([windows.scores, np.zeros(width)]),
            np.r_[windows.confidence, np.nan],
        )
        predicted, scores, confidence, *_ = padded.take(self.windows)
        unlabelled = predicted < 0
        scores[unlabelled], confidence[unlabelled] = 1 / width, np.nan
        if is_tag(target):
            predicted[unlabelled], scores[unlabelled] = 0, (1, 0)
        return Prediction(predicted, scores, confidence)


def is_tag(target: Target) -> bool:
    """Whether a timeline shows the target only where it is present."""
    return target.is_yes_or_no and bool(target.category) and not target.is_graded


class TestSet(NamedTuple):
    """The truth of one fold's test, with an entry for each scored track, window or frame."""

    targets: Sequence[Target]
    memberships: Sequence[Floats]
    """For each target."""
    tracks: Ints
    copies: Ints
    fold: int | Ints
    facts: Mapping[str, Floats]
    timeline: TimelineUnits | None = None

    def beside(self, predictions: Sequence[Prediction]) -> Iterator["Predictions"]:
        """Each target's predictions beside their truth, without the units that do not count."""
        size, timeline = len(self.tracks), self.timeline
        units = self.tracks, self.copies, np.broadcast_to(self.fold, size)
        for index, (target, answers) in enumerate(zip(self.targets, predictions, strict=True)):
            truth = self.memberships[index]
            facts = {**self.facts, "columns": np.full(size, answers.columns, np.float32)}
            judged = timeline.judged[index] if timeline else target.known(truth)
            if timeline:
                answers = timeline.predictions(target, answers)
                if timeline.has_events:
                    facts["true_event"] = _onsets(hard_labels(truth), facts["start"])
                    facts["predicted_event"] = _onsets(answers.predicted, facts["start"])
                elif target.is_graded:  # A missing number is no more or less wrong.
                    judged = judged & (answers.predicted >= 0)
            facts["confidence"], facts["fold"] = answers.confidence, units[2].astype(np.float32)
            whole = Predictions(target, *units, truth, answers.predicted, answers.scores, facts)
            if judged.any():
                yield whole if judged.all() else whole.only(judged)


def _onsets(classes: Ints, starts: Floats) -> Floats:
    """The start of each interval at which a class sets in, other than at 0; NaN for the rest."""
    sets_in = (classes >= 0) & (np.diff(classes, prepend=0) != 0) & (starts > 0)
    return np.where(sets_in, starts, np.nan)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One target's predictions, with an entry for each time that a track or part was scored."""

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
        for test, (truth, answers) in enumerate(zip(truths, predictions, strict=True)):
            for target in truth.targets:
                parts[test].setdefault(target, [])
            for part in truth.beside(answers):
                parts[test][part.target].append(part)
    return {
        test: [Predictions.joined(folds) for folds in targets.values() if folds]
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
