"""Cuts columns into bins."""

from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State, expect_floats
from amuse_py_learning.arrays import significant
from amuse_py_learning.checks import expect_bounds
from amuse_py_learning.entropy import between, mdl_cuts
from amuse_py_learning.scaling import Columnwise
from amuse_py_learning.supervised import drop_zero_weights


class Discretise(Columnwise):
    """Replaces each value by the number of its bin, from 0.

    A value equal to a cut belongs to the lower bin, and values beyond the training range to the
    outer bins. A column that is constant in training has one bin.
    """

    name = "discretise"

    method: Literal["equal_width", "quantiles", "mdl"] = "equal_width"
    """Bins of equal width, of equal weight as far as ties allow, or cut where the class changes
    (Fayyad & Irani 1993)."""
    bins: int = Field(10, ge=2, le=10_000)
    """How many bins a column gets, at most. `mdl` finds its own number."""

    @property
    def uses_labels(self) -> bool:  # type: ignore[override]
        return self.method == "mdl"

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        rows = drop_zero_weights(rows)
        if self.method == "mdl":
            cuts = mdl_cuts(rows)
        else:
            cuts = [self._cuts(values, rows.weights) for values in rows.x.T]
        return {"cuts": np.concatenate(cuts), "bounds": np.cumsum([0, *map(len, cuts)])}

    def _cuts(self, values: Floats, weights: Floats) -> Floats:
        shares = np.arange(1, self.bins) / self.bins
        if not (span := significant(np.ptp(values, keepdims=True), values[:1])):
            return np.zeros(0)
        if self.method == "equal_width":
            return values.min() + span * shares
        levels, codes = np.unique(values, return_inverse=True)
        below = np.bincount(codes, weights).cumsum()[:-1] / weights.sum()
        nearest = np.unique(((below[1:] + below[:-1]) / 2).searchsorted(shares))
        return between(levels[nearest], levels[nearest + 1])

    def apply(self, state: State, x: Floats) -> Floats:
        bins = np.empty(x.shape)
        for column, (start, stop) in enumerate(pairwise(state["bounds"])):
            bins[:, column] = state["cuts"][start:stop].searchsorted(x[:, column])
        return bins

    def check(self, state: State, width: int) -> None:
        expect_bounds(state, "bounds", width, len(expect_floats(state, "cuts", None)))
