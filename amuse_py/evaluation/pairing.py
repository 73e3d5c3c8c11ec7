"""Pairs a system's result with its baseline's, on the tracks that both have scored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.bootstrap import Resampling
from amuse_py.evaluation.result import SHARED_TRAINING, ValidationResult
from amuse_py.models.predictions import OVERALL, Predictions
from amuse_py.plugin import AmuseError, Floats, Ints, Measure, Paired, defined_mean

ROUNDING = 1e-4
"""Differences below this share of a score come from the digits of a table of predictions."""


class Difference(NamedTuple):
    """One class or category, or the whole, on both sides. Differences are of losses."""

    name: str
    n: int
    baseline: float
    value: float
    constant: bool
    """Whether either side gave all its tracks one class."""
    units: Floats
    """The difference on each track, in each fold, or without each group; NaN where it has none."""
    resolution: float
    inflation: float
    """The variance of the difference over what the units alone show."""


def mean_difference(parts: Sequence[Difference], over: str) -> Difference:
    """The mean of differences that have the same units, such as those of several classes."""
    parts = [part for part in parts if not np.isnan(part.value - part.baseline)] or parts
    baseline, value = np.mean([(part.baseline, part.value) for part in parts], axis=0).tolist()
    units = np.array([part.units for part in parts])
    if over == "groups":
        # These are changes from the whole, and a group that a part lacks changes nothing.
        units = np.where(np.isnan(units).all(axis=0), np.nan, np.nan_to_num(units))
    resolution = max(part.resolution for part in parts) / len(parts)
    inflation = max(part.inflation for part in parts)
    mean_units = defined_mean(units, 0)
    return Difference(OVERALL, 0, baseline, value, False, mean_units, resolution, inflation)


def _over_seeds(parts: Sequence[Difference], over: str) -> Difference:
    """The mean of one difference over the seeds, which adds no tracks and so no units.

    Averaging shrinks only the noise that differs from seed to seed. The variance that comes from
    shared training tracks stays that of one seed, and the spread of the seeds is added to it.
    """
    if len(parts) == 1:
        return parts[0]
    if over == "folds":
        mean = mean_difference([part._replace(units=np.zeros(0)) for part in parts], over)
        mean = mean._replace(units=np.concatenate([part.units for part in parts]))
    else:
        mean = mean_difference(parts, over)
    if over == "groups" and (averaged := _jackknife_variance(mean.units)):
        single = np.mean([_jackknife_variance(part.units) for part in parts])
        spread = np.nanvar([part.value - part.baseline for part in parts]) / (len(parts) - 1)
        inflation = 1 + ((mean.inflation - 1) * single + spread) / averaged
        if any((np.isnan(part.units) != np.isnan(mean.units)).any() for part in parts):
            inflation += SHARED_TRAINING  # One seed's test tracks train another seed's model.
        mean = mean._replace(inflation=float(inflation))
    return mean._replace(
        name=parts[0].name,
        n=max(part.n for part in parts),
        constant=any(part.constant for part in parts),
        resolution=max(part.resolution for part in parts),
    )


def _jackknife_variance(units: Floats) -> float:
    known = units[~np.isnan(units)]
    return float((len(known) - 1) * known.var()) if len(known) else 0.0


class PairedResults:
    """A system and its baseline, each with a result for every seed.

    With `one_model`, both sides are the same fits on other versions of the test tracks.
    """

    def __init__(
        self,
        seeds: Iterable[tuple[ValidationResult, ValidationResult]],
        measure: Measure,
        *,
        one_model: bool = False,
    ) -> None:
        # Between two models, tracks may at worst decide each other's predictions in pairs.
        shared = SHARED_TRAINING if one_model else 1
        self.repeats = [_PairedRepeat(*sides, measure, shared) for sides in seeds]
        self.sign = self.repeats[0].sign
        self.scored_groups = np.concatenate([repeat.scored_groups for repeat in self.repeats])

    def differences(self, over: str, jackknife: Resampling) -> list[Difference]:
        """The whole first, then each class or category that both sides have."""
        by_name: dict[str, list[Difference]] = defaultdict(list)
        for repeat in self.repeats:
            for part in repeat.differences(over, jackknife):
                by_name[part.name].append(part)
        return [_over_seeds(parts, over) for parts in by_name.values()]

    def paired(self, part: Difference, over: str) -> Paired:
        """The input of a test over these units."""
        units = part.units[~np.isnan(part.units)]
        if over == "groups" and len(units):
            whole = self.sign * (part.value - part.baseline)
            units = np.round(whole + (len(units) - 1) * (units.mean() - units), 12)
        if (np.abs(units) < ROUNDING * abs(part.baseline)).all():
            units = np.zeros(len(units))
        return Paired(units, self.repeats[0].sides[0].test_share, part.resolution, part.inflation)


class _PairedRepeat:
    """The two sides under one seed."""

    def __init__(
        self, system: ValidationResult, baseline: ValidationResult, measure: Measure, shared: float
    ) -> None:
        self.inflation = 1 + shared * max(system.overlap, baseline.overlap)
        self.ids = _shared_ids(system.dataset, baseline.dataset)
        ours, theirs = self.ids
        common = np.intersect1d(ours[system.scored()], theirs[baseline.scored()])
        if not len(common):
            raise AmuseError("the two sides have no track in common")
        self.sides = (
            system.of_tracks(np.isin(ours, common)),
            baseline.of_tracks(np.isin(theirs, common)),
        )
        self.measure, self.sign = measure, 1 if measure.lower_is_better else -1
        self.groups = np.zeros(max(ours.max(), theirs.max()) + 1, np.intp)
        """The group of each track, by its shared number."""
        self.groups[ours] = system.groups
        self.scored_groups = self.groups[common]

    def differences(self, over: str, jackknife: Resampling) -> list[Difference]:
        """The whole first, then each class or category that both sides have."""
        system, baseline = self.sides
        values, bases = (side.scores([self.measure])[0] for side in self.sides)
        names = [name for name in values if name in bases]
        if len(names) < 2 and values.keys() != bases.keys():
            raise AmuseError("the two sides predict different things")
        resolutions = dict.fromkeys(names, 0.0)
        if over == "groups":
            units, resolutions = self._without_groups(jackknife)
            units = {n: units[n] - self.sign * (values[n] - bases[n]) for n in names}
        else:
            units = self._by_fold(names) if over == "folds" else self._by_track
        constant, sizes = _constant(system) | _constant(baseline), system.sizes()
        whole, *parts = (
            Difference(
                name,
                sizes[name],
                bases[name],
                values[name],
                name in constant,
                units[name],
                resolutions[name],
                self.inflation,
            )
            for name in names
        )
        if system.has_categories or baseline.has_categories:
            # A multiclass score is defined otherwise than a mean over categories.
            whole = mean_difference(parts, over)._replace(n=whole.n, constant=whole.constant)
        return [whole, *parts]

    def _without_groups(self, jackknife: Resampling) -> tuple[dict[str, Floats], dict[str, float]]:
        """The differences less each group, and how far one more disagreement would move them."""
        jackknife = jackknife._replace(size=self._disagreement())
        ours, theirs = (
            side.resampled([self.measure], jackknife, self.groups[ids])[0]
            for side, ids in zip(self.sides, self.ids, strict=True)
        )
        present = np.isin(np.arange(jackknife.blocks.max() + 1), jackknife.of(self.scored_groups))
        units, resolutions = {}, {}
        for name in ours.keys() & theirs.keys():
            left = self.sign * (ours[name][2:] - theirs[name][2:])
            # A score that is undefined without some group rests on that group alone.
            units[name] = np.where(present & ~np.isnan(left).any(), left, np.nan)
            moves = [side[name][0] - side[name][1] for side in (ours, theirs)]
            resolutions[name] = float(np.abs(np.nan_to_num(moves)).mean())
        return units, resolutions

    def _disagreement(self) -> float:
        """The net share of a group's tracks that one side wins, where it wins any."""
        group, shares = np.unique(self.groups, return_inverse=True)[1], []
        for differences in self._by_track.values():
            known = ~np.isnan(differences)
            net = np.abs(np.bincount(group[known], differences[known])).round(12)
            shares.append(net[net > 0] / np.bincount(group[known])[net > 0])
        return float(np.nan_to_num(defined_mean(np.concatenate(shares), 0)))

    @cached_property
    def _by_track(self) -> dict[str, Floats]:
        ours, theirs = (
            _wrong(side, ids, len(self.groups))
            for side, ids in zip(self.sides, self.ids, strict=True)
        )
        return {name: ours[name] - theirs[name] for name in ours if name in theirs}

    def _by_fold(self, names: Sequence[str]) -> dict[str, Floats]:
        ours, theirs = (
            {
                (fold.repeat, fold.name): side.of_fold(number).scores([self.measure])[0]
                for number, fold in enumerate(side.folds)
            }
            for side in self.sides
        )
        both = [fold for fold in ours if fold in theirs]
        return {n: self.sign * np.array([ours[f][n] - theirs[f][n] for f in both]) for n in names}


def _shared_ids(first: Dataset, second: Dataset) -> tuple[Ints, Ints]:
    """A number for each track; a track and a copy written from it get the same."""
    if first is second:
        return np.arange(len(first)), np.arange(len(first))
    # A written segment no longer knows where it began, so then whole recordings are paired.
    written = "source_path" in first.metadata or "source_path" in second.metadata
    whole = written and first.metadata.source != second.metadata.source
    ids: dict[tuple[str, float], int] = {}

    def numbers(dataset: Dataset) -> Ints:
        places = ((t.origin or t.name, 0 if whole else t.start) for t in dataset.tracks)
        return np.array([ids.setdefault(place, len(ids)) for place in places])

    return numbers(first), numbers(second)


def _wrong(result: ValidationResult, ids: Ints, size: int) -> dict[str, Floats]:
    """The share of each track's predictions that are wrong; copies and repeats are one."""

    def share(predictions: Predictions, wrong: Floats) -> Floats:
        tracks = ids[predictions.tracks]
        with np.errstate(invalid="ignore"):
            return np.bincount(tracks, wrong, size) / np.bincount(tracks, minlength=size)

    shares = {a.target.category: share(a, a.truth != a.predicted) for a in result.predictions}
    if result.has_categories:
        return {OVERALL: defined_mean(np.array(list(shares.values())), axis=0), **shares}
    (a,) = result.predictions
    return shares | {
        name: share(a, (a.truth == index) != (a.predicted == index))
        for index, name in enumerate(a.target.classes)
    }


def _constant(result: ValidationResult) -> set[str]:
    constant = {a.target.category for a in result.predictions if a.is_constant}
    if OVERALL in constant:
        return {OVERALL, *result.predictions[0].target.classes}
    return constant
