"""The predictions of one combination beside the truth, and the scores that follow from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from amuse_py.engine.answers import OVERALL, Answers, by_class
from amuse_py.engine.keys import generator
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import Floats, Ints, Mask, Measure
from amuse_py.steps.folds import Fold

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
class Verdict:
    vectors: Vectors
    folds: Sequence[Fold]
    answers: Sequence[Answers]
    windows: Sequence[Answers]
    """The same for each window, if a measure asks for that."""
    test_share: float
    """Test tracks over training tracks in a fold, on average."""

    @property
    def has_categories(self) -> bool:
        return bool(self.answers[0].question.category)

    def of_fold(self, fold: int) -> Self:
        return self._only(lambda answers: answers.folds == fold)

    def of_tracks(self, keep: Mask) -> Self:
        return self._only(lambda answers: keep[answers.tracks])

    def _only(self, keep: Callable[[Answers], Mask]) -> Self:
        answers = [each.only(keep(each)) for each in self.answers]
        windows = [each.only(keep(each)) for each in self.windows]
        return replace(self, answers=answers, windows=windows)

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
            return sizes | {a.question.category: len(np.unique(a.tracks)) for a in self.answers}
        return sizes | dict.fromkeys(self.answers[0].question.classes, sizes[OVERALL])

    def scores(
        self, measures: Sequence[Measure], resampling: Resampling | None = None
    ) -> list[dict[str, Floats]]:
        """For each measure: overall and by class or category, a value for each weighting."""
        outcomes = {
            level: [answers.outcome(*resampling or ()) for answers in side]
            for level, side in (("track", self.answers), ("window", self.windows))
        }
        questions = [answers.question for answers in self.answers]
        return [by_class(measure, questions, outcomes[measure.level]) for measure in measures]
