"""The contracts of validation methods, measures and significance tests."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from amuse_py.plugin import (
    AmuseError,
    Floats,
    Ints,
    Measure,
    Outcome,
    Paired,
    Plugin,
    Pool,
    SignificanceTest,
    Split,
    ValidationMethod,
)
from amuse_py.plugin.checks.contract import Contract, require, require_shape, rng

TRACKS = 90
UNITS = ("groups", "tracks", "folds", "categories")


class ValidationContract(Contract[ValidationMethod]):
    def ordinary(self, seed: int) -> Pool:
        return _pool(rng(seed).permutation(TRACKS) // 3)

    def run(self, pool: Pool) -> Sequence[Split]:
        splits = self.plugin.splits(pool, rng())
        require(splits, "it gave no split")
        require(len({(s.repeat, s.fold) for s in splits}) == len(splits), "two folds have one name")
        for side in (side for split in splits for side in (split.train, split.test)):
            require_shape("its masks", side, len(pool.groups))
            require(side.dtype == bool and side.any(), "a side is empty, or not a mask")
        return splits

    def check_groups_stay_whole(self) -> None:
        pool = self.ordinary(0)
        for split in self.run(pool):
            parted = np.intersect1d(pool.groups[split.train], pool.groups[split.test])
            require(not parted.size, f"fold {split.fold} has a group on both sides")

    def check_one_group(self) -> None:
        """A pool that cannot be divided is refused with a message."""
        with suppress(AmuseError):
            self.run(_pool(np.zeros(6, np.intp)))


def _pool(groups: Ints) -> Pool:
    return Pool(np.eye(3, dtype=bool)[groups % 3], groups, lambda _: [str(g % 4) for g in groups])


class MeasureContract(Contract[Measure]):
    def ordinary(self, seed: int) -> Outcome:
        random, items = rng(seed), np.arange(TRACKS)
        plain = _outcome(items % 3, np.eye(3)[items % 3] + 2 * random.random((TRACKS, 3)))
        return replace(plain, blocks=items // 2, weights=1.0 * random.integers(3, size=(4, 45)))

    def run(self, outcome: Outcome) -> Floats:
        """The value of each class, and then the overall one, for each weighting."""
        with np.errstate(invalid="ignore", divide="ignore"):
            per_class, overall = self.plugin.per_class(outcome), self.plugin.overall(outcome)
        require_shape("the values of `per_class`", per_class, len(outcome.weights), outcome.classes)
        require_shape("the values of `overall`", overall, len(outcome.weights))
        return np.column_stack([per_class, overall])

    def check_absent_class(self) -> None:
        truth = np.arange(6) % 2
        self.run(_outcome(truth, np.eye(3)[truth]))

    def check_weights_count(self) -> None:
        """A weight of 2 is the same as an item twice, or the intervals would be wrong."""
        outcome = self.ordinary(0)
        for weights, values in zip(outcome.weights, self.run(outcome), strict=True):
            items = np.repeat(np.arange(TRACKS), weights[outcome.blocks].astype(int))
            repeated = self.run(_outcome(outcome.truth[items], outcome.scores[items]))
            require(np.allclose(repeated, values, equal_nan=True), "it does not follow `weights`")

    def check_direction(self) -> None:
        truth = np.arange(TRACKS) % 3
        right, wrong = (
            self.run(_outcome(truth, np.eye(3)[(truth + slip) % 3] + 0.01))[0, -1]
            for slip in (0, 1)
        )
        require(
            not (right > wrong if self.plugin.lower_is_better else right < wrong),
            f"all right gives {right:g} and all wrong {wrong:g}; see `lower_is_better`",
        )


def _outcome(truth: Ints, scores: Floats) -> Outcome:
    return Outcome.of(truth, scores.argmax(axis=1), scores / scores.sum(axis=1, keepdims=True))


class SignificanceContract(Contract[SignificanceTest]):
    def ordinary(self, seed: int) -> Paired:
        return Paired(rng(seed).choice([-1.0, 0.0, 1.0], 20, p=[0.2, 0.3, 0.5]), 0.25)

    def run(self, paired: Paired) -> float:
        require(self.plugin.over in UNITS, f"`over` should be one of {', '.join(UNITS)}")
        p = self.plugin.p_value(paired)
        require(0 <= p <= 1 or np.isnan(p), f"it gave the p-value {p}")
        return p

    def check_no_difference(self) -> None:
        p = self.run(Paired(np.zeros(20), 0.25))
        require(not p <= 0.05, f"equal systems differ with p = {p:g}")

    def check_one_unit(self) -> None:
        self.run(Paired(np.ones(1), 0.25))


CONTRACTS: dict[type[Plugin], type[Contract[Any]]] = {
    ValidationMethod: ValidationContract,
    Measure: MeasureContract,
    SignificanceTest: SignificanceContract,
}
