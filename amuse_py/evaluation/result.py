"""The predictions of one combination beside the truth, and the scores that follow from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from amuse_py.evaluation.bootstrap import GroupBootstrap
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.predictions import OVERALL, Predictions, by_class
from amuse_py.plugin import Floats, Ints, Mask, Measure
from amuse_py.search.nested import SearchResult
from amuse_py.splits.folds import Fold


@dataclass(frozen=True, eq=False)
class ValidationResult:
    vectors: Vectors
    groups: Ints
    """The group of each track of the test dataset."""
    folds: Sequence[Fold]
    predictions: Sequence[Predictions]
    windows: Sequence[Predictions]
    """The same for each window, if a measure asks for that."""
    test_share: float
    """Test tracks over training tracks in a fold, on average."""
    searches: Sequence[Sequence[SearchResult]]
    """For each fold, what the model's searches found."""

    @property
    def has_categories(self) -> bool:
        return bool(self.predictions[0].target.category)

    def of_fold(self, fold: int) -> Self:
        return self._only(lambda predictions: predictions.folds == fold)

    def of_tracks(self, keep: Mask) -> Self:
        return self._only(lambda predictions: keep[predictions.tracks])

    def _only(self, keep: Callable[[Predictions], Mask]) -> Self:
        predictions = [each.only(keep(each)) for each in self.predictions]
        windows = [each.only(keep(each)) for each in self.windows]
        return replace(self, predictions=predictions, windows=windows)

    def scored(self) -> Mask:
        """Which tracks of the test dataset have any prediction."""
        mask = np.zeros(len(self.vectors.dataset), bool)
        for predictions in self.predictions:
            mask[predictions.tracks] = True
        return mask

    def commonest(self) -> Self:
        """The result of always predicting the commonest class or the mean, as a yardstick."""

        def guessed(given: Predictions) -> Predictions:
            predicted = np.full_like(given.truth, np.bincount(given.truth).argmax())
            scores = np.eye(given.scores.shape[1])[predicted]
            if given.target.type != "class":
                scores = np.broadcast_to(given.memberships.mean(axis=0), scores.shape)
            return replace(given, predicted=predicted, scores=scores)

        windows = list(map(guessed, self.windows))
        return replace(self, predictions=list(map(guessed, self.predictions)), windows=windows)

    def sizes(self) -> dict[str, int]:
        """How many tracks each class's score covers."""
        sizes = {OVERALL: int(self.scored().sum())}
        if self.has_categories:
            return sizes | {a.target.category: len(np.unique(a.tracks)) for a in self.predictions}
        return sizes | dict.fromkeys(self.predictions[0].target.classes, sizes[OVERALL])

    def scores(
        self, measures: Sequence[Measure], bootstrap: GroupBootstrap | None = None
    ) -> list[dict[str, Floats]]:
        """For each measure: overall and by class or category, a value for each weighting."""
        outcomes = {
            level: [predictions.outcome(*bootstrap or ()) for predictions in side]
            for level, side in (("track", self.predictions), ("window", self.windows))
        }
        targets = [predictions.target for predictions in self.predictions]
        return [by_class(measure, targets, outcomes[measure.level]) for measure in measures]
