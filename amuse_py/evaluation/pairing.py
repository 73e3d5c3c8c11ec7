"""Pairs a system's result with its baseline's, on the tracks that both have scored."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.result import ValidationResult
from amuse_py.models.predictions import OVERALL
from amuse_py.plugin import AmuseError, Floats, Ints, Mask, Measure, defined_mean


class Difference(NamedTuple):
    """One class or category, or the whole, on both sides. Differences are of losses."""

    name: str
    n: int
    baseline: float
    value: float
    constant: bool
    """Whether either side gave all its tracks one class."""
    over_tracks: Floats
    over_folds: Floats
    test_share: float


@dataclass(frozen=True)
class PairedResults:
    system: ValidationResult
    baseline: ValidationResult
    measure: Measure
    with_folds: bool

    def differences(self) -> list[Difference]:
        """The whole first, then each class or category that both sides have."""
        ours, theirs = _shared_ids(self.system.vectors.dataset, self.baseline.vectors.dataset)
        common = np.intersect1d(ours[self.system.scored()], theirs[self.baseline.scored()])
        if not len(common):
            raise AmuseError("the two sides have no track in common")
        system = self.system.of_tracks(np.isin(ours, common))
        baseline = self.baseline.of_tracks(np.isin(theirs, common))
        (values,), (bases,) = system.scores([self.measure]), baseline.scores([self.measure])
        size = int(common.max()) + 1
        wrong, base_wrong = _wrong(system, ours, size), _wrong(baseline, theirs, size)
        folds, base_folds = self._by_fold(system), self._by_fold(baseline)
        if system.has_categories != baseline.has_categories:
            # A multiclass score is defined otherwise than a mean over categories.
            for rows in (values, bases, wrong, base_wrong, *folds.values(), *base_folds.values()):
                rows[OVERALL] = defined_mean(np.array([rows[n] for n in rows if n != OVERALL]), 0)
        constant = _constant(system) | _constant(baseline)
        sign = 1 if self.measure.lower_is_better else -1
        sizes = system.sizes()

        def over_folds(name: str) -> Floats:
            both = (fold for fold in folds if fold in base_folds)
            return sign * np.array([folds[f][name][0] - base_folds[f][name][0] for f in both])

        return [
            Difference(
                name,
                n=int(sizes[name]),
                baseline=float(bases[name][0]),
                value=float(values[name][0]),
                constant=name in constant,
                over_tracks=_defined(wrong[name] - base_wrong[name]),
                over_folds=_defined(over_folds(name)),
                test_share=system.test_share,
            )
            for name in values
            if name in bases
        ]

    def _by_fold(self, result: ValidationResult) -> dict[tuple[int, str], dict[str, Floats]]:
        return {
            (fold.repeat, fold.name): result.of_fold(number).scores([self.measure])[0]
            for number, fold in enumerate(result.folds if self.with_folds else ())
        }


def _defined(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _shared_ids(first: Dataset, second: Dataset) -> tuple[Ints, Ints]:
    """A number for each track; a track and a copy written from it get the same."""
    if first is second:
        return (np.arange(len(first)),) * 2
    # A written segment no longer knows where it began, so then whole recordings are paired.
    written = "source_path" in first.metadata or "source_path" in second.metadata
    whole = written and first.metadata.source != second.metadata.source
    ids: dict[tuple[str, float], int] = {}

    def numbers(dataset: Dataset) -> Ints:
        places = ((t.origin or t.name, 0 if whole else t.start) for t in dataset.tracks)
        return np.array([ids.setdefault(place, len(ids)) for place in places])

    return numbers(first), numbers(second)


def _wrong(result: ValidationResult, ids: Ints, size: int) -> dict[str, Floats]:
    """For each track, the share of its predictions that are wrong; copies and repeats are one."""

    def share(tracks: Ints, wrong: Mask) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.bincount(ids[tracks], wrong, size) / np.bincount(ids[tracks], minlength=size)

    shares = {
        a.target.category: share(a.tracks, a.truth != a.predicted) for a in result.predictions
    }
    if result.has_categories:
        return {OVERALL: defined_mean(np.array(list(shares.values())), axis=0), **shares}
    (a,) = result.predictions
    return shares | {
        name: share(a.tracks, (a.truth == index) != (a.predicted == index))
        for index, name in enumerate(a.target.classes)
    }


def _constant(result: ValidationResult) -> set[str]:
    constant = {a.target.category for a in result.predictions if a.is_constant}
    if OVERALL in constant:
        return {OVERALL, *result.predictions[0].target.classes}
    return constant
