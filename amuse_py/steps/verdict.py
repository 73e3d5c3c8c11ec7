"""The predictions of one combination beside the truth, and the scores that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from amuse_py.engine.keys import generator
from amuse_py.engine.question import Question
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import Floats, Ints, Mask, Measure, Outcome, defined_mean
from amuse_py.steps.splits import Fold

OVERALL = ""
RESAMPLES = 1000
MOST_BLOCKS = 500


class Resampling(NamedTuple):
    """How often each track counts in the score, and then in each bootstrap resample."""

    blocks: Ints
    weights: Floats

    @classmethod
    def of(cls, groups: Ints, seed: int) -> "Resampling":
        """Groups are resampled whole. Very many are first merged at random, which is as valid."""
        rng = generator(seed)
        names, group = np.unique(groups, return_inverse=True)
        count = min(len(names), MOST_BLOCKS)
        drawn = rng.integers(count, size=(RESAMPLES * (count > 1), count))
        weights = [np.ones(count), *(np.bincount(row, minlength=count) for row in drawn)]
        return cls(rng.permutation(len(names))[group] % count, np.array(weights))


def interval(values: Floats) -> tuple[float, float, float]:
    """The score, and the 2.5 % and 97.5 % points of the resamples in which it is defined."""
    resamples = np.sort(values[1:][~np.isnan(values[1:])])
    if np.isnan(values[0]) or not len(resamples):
        return float(values[0]), np.nan, np.nan
    tail = len(resamples) // 40
    return float(values[0]), float(resamples[tail]), float(resamples[-1 - tail])


@dataclass(frozen=True, eq=False)
class Answers:
    """To one question: an entry for each time that an item was scored."""

    question: Question
    items: Ints
    tracks: Ints
    """Rows of the test dataset."""
    folds: Ints
    truth: Ints
    predicted: Ints
    scores: Floats

    def only(self, keep: Mask | Ints) -> Self:
        arrays = ("items", "tracks", "folds", "truth", "predicted", "scores")
        return replace(self, **{name: getattr(self, name)[keep] for name in arrays})

    @property
    def is_constant(self) -> bool:
        """Whether every model gave one answer to all its tracks."""
        pairs = np.unique(self.folds * len(self.question.classes) + self.predicted)
        return len(pairs) == len(np.unique(self.folds)) < len(self.items)


@dataclass(frozen=True, eq=False)
class Verdict:
    vectors: Vectors
    folds: Sequence[Fold]
    answers: Sequence[Answers]
    test_share: float
    """Test tracks over training tracks in a fold, on average."""

    @property
    def has_categories(self) -> bool:
        return bool(self.answers[0].question.category)

    def of_fold(self, fold: int) -> Self:
        return replace(self, answers=[a.only(a.folds == fold) for a in self.answers])

    def of_tracks(self, keep: Mask) -> Self:
        return replace(self, answers=[a.only(keep[a.tracks]) for a in self.answers])

    def scored(self) -> Mask:
        """Which tracks of the test dataset have any prediction."""
        mask = np.zeros(len(self.vectors.dataset), bool)
        for answers in self.answers:
            mask[answers.tracks] = True
        return mask

    def sizes(self) -> dict[str, int]:
        """How many tracks each class's score covers."""
        sizes = {OVERALL: int(self.scored().sum())}
        if self.has_categories:
            return sizes | {
                a.question.category: int(np.count_nonzero(np.bincount(a.tracks)))
                for a in self.answers
            }
        return sizes | dict.fromkeys(self.answers[0].question.classes, sizes[OVERALL])

    def scores(
        self, measures: Sequence[Measure], resampling: Resampling | None = None
    ) -> list[dict[str, Floats]]:
        """For each measure: overall and by class or category, a value for each weighting."""
        blocks, weights = resampling or (
            np.zeros(len(self.vectors.dataset), np.intp),
            np.ones((1, 1)),
        )
        outcomes = [
            Outcome(a.truth, a.predicted, a.scores, blocks[a.tracks], weights) for a in self.answers
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            return [self._by_class(measure, outcomes) for measure in measures]

    def _by_class(self, measure: Measure, outcomes: Sequence[Outcome]) -> dict[str, Floats]:
        if not self.has_categories:
            classes = zip(
                self.answers[0].question.classes, measure.per_class(outcomes[0]).T, strict=True
            )
            return {OVERALL: measure.overall(outcomes[0]), **dict(classes)}
        categories = {
            a.question.category: measure.per_class(outcome)[:, 1]
            if a.question.is_yes_or_no
            else measure.overall(outcome)
            for a, outcome in zip(self.answers, outcomes, strict=True)
        }
        return {OVERALL: defined_mean(np.array(list(categories.values())), axis=0), **categories}
