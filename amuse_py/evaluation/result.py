"""A validation's result for one combination: all its folds, and their scores in each resample."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.bootstrap import Resampling, interval
from amuse_py.jobs.screening import Flags
from amuse_py.models.predictions import OVERALL, Predictions, by_class, of_category
from amuse_py.plugin import Estimate, Floats, Ints, Mask, Measure, defined_mean
from amuse_py.search.nested import SearchResult
from amuse_py.splits.folds import Fold

SHARED_TRAINING = 0.6
"""How much the variance of a score grows where each track trains the others' models.

Two tracks that lie close together then decide each other's predictions. The figure suits
classifiers that fit noise, as in the benchmark `simulations`, and is cautious for stable ones.
"""


@dataclass(frozen=True, eq=False)
class ValidationResult:
    dataset: Dataset
    """The test tracks."""
    copies: int
    groups: Ints
    """The group of each track of the test dataset."""
    folds: Sequence[Fold]
    levels: Mapping[str, Sequence[Predictions]]
    """Each target's predictions of tracks, and at any other level that a measure asks for."""
    test_share: float
    """Test tracks over training tracks in a fold, on average."""
    searches: Sequence[Sequence[SearchResult]]
    """What the model's searches found in each fold."""
    flags: Flags = field(default_factory=dict)
    """Flags by fold, track and copy. Flagged tracks are still scored."""
    estimates: dict[str, Estimate] = field(default_factory=dict, init=False)
    """The overall scores whose intervals are known, by the label of their measure."""

    @property
    def predictions(self) -> Sequence[Predictions]:
        return self.levels["track"]

    @property
    def inflation(self) -> float:
        """The variance of a score over what independent test tracks would give it."""
        return 1 + SHARED_TRAINING * self.overlap

    @property
    def overlap(self) -> float:
        """The share of the test tracks that train the model of any one of them."""
        return 1 - self.folds[-1].repeat / len(self.folds)

    @property
    def has_categories(self) -> bool:
        return bool(self.predictions[0].target.category)

    def of_fold(self, fold: int) -> Self:
        return self._changed(lambda predictions: predictions.only(predictions.folds == fold))

    def of_tracks(self, keep: Mask) -> Self:
        return self._changed(lambda predictions: predictions.only(keep[predictions.tracks]))

    def _changed(self, change: Callable[[Predictions], Predictions]) -> Self:
        return replace(
            self, levels={k: list(map(change, parts)) for k, parts in self.levels.items()}
        )

    def scored(self) -> Mask:
        """Which tracks of the test dataset have any prediction."""
        mask = np.zeros(len(self.dataset), bool)
        for predictions in self.predictions:
            mask[predictions.tracks] = True
        return mask

    def commonest(self) -> Self:
        """The result of always predicting the commonest class or the mean, as a yardstick."""

        def guessed(predictions: Predictions) -> Predictions:
            predicted = np.full_like(predictions.truth, np.bincount(predictions.truth).argmax())
            scores = np.eye(predictions.scores.shape[1])[predicted]
            if predictions.target.is_graded:
                scores = np.broadcast_to(predictions.memberships.mean(axis=0), scores.shape)
            facts = {**predictions.facts, "predicted_event": np.full(len(predicted), np.nan)}
            return replace(predictions, predicted=predicted, scores=scores, facts=facts)

        return self._changed(guessed)

    def sizes(self) -> dict[str, int]:
        """How many tracks each class's score covers."""
        sizes = {OVERALL: int(self.scored().sum())}
        if self.has_categories:
            return sizes | {a.target.category: len(np.unique(a.tracks)) for a in self.predictions}
        return sizes | dict.fromkeys(self.predictions[0].target.classes, sizes[OVERALL])

    def scores(self, measures: Sequence[Measure]) -> list[dict[str, float]]:
        """Each measure's value overall and by class or category."""
        outcomes = {level: [p.outcome() for p in parts] for level, parts in self.levels.items()}
        targets = {level: [p.target for p in parts] for level, parts in self.levels.items()}
        every = (by_class(m, targets[m.scored_at], outcomes[m.scored_at]) for m in measures)
        return [{name: float(values[0]) for name, values in named.items()} for named in every]

    def estimate(self, measure: Measure, seed: int) -> Estimate:
        """The overall score with its interval."""
        if measure.label not in self.estimates:
            drawn = Resampling.bootstrap(self.groups[self.scored()], seed, self.inflation)
            value = self.scores([measure])[0][OVERALL]
            low, high = interval(value, self.resampled([measure], drawn, self.groups)[0][OVERALL])
            self.estimates[measure.label] = Estimate.of({"value": value, "low": low, "high": high})
        return self.estimates[measure.label]

    def resampled(
        self, measures: Sequence[Measure], resampling: Resampling, groups: Ints
    ) -> list[dict[str, Floats]]:
        """Each measure's values, as in `scores`, in each resample of these groups of tracks."""
        by_name: list[dict[str, Floats]] = [{} for _ in measures]
        overall: list[list[Floats]] = [[] for _ in measures]
        values, count = self.scores(measures), len(resampling.weights)
        if not count:  # A single group has no resamples.
            return [dict.fromkeys(named, np.zeros(0)) for named in values]
        with np.errstate(divide="ignore", invalid="ignore"):
            for level, every in self.levels.items():
                asked = [n for n, measure in enumerate(measures) if measure.scored_at == level]
                for predictions in every if asked else ():
                    target = predictions.target
                    apart = target.is_yes_or_no or not target.category
                    part = resampling.outcome(predictions, groups, None if apart else 1)
                    whole = resampling.outcome(predictions, groups, 1 / len(every))
                    for n in asked:
                        if target.category:
                            by_name[n][target.category] = of_category(measures[n], target, part)
                            if not np.isnan(values[n][target.category]):
                                overall[n].append(of_category(measures[n], target, whole))
                            continue
                        overall[n].append(measures[n].overall(whole))
                        if target.classes:
                            of_classes = measures[n].per_class(part).T
                            by_name[n] |= zip(target.classes, of_classes, strict=True)
        return [
            {OVERALL: defined_mean(np.reshape(means, (len(means), count)), 0), **named}
            for means, named in zip(overall, by_name, strict=True)
        ]
