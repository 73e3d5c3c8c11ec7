"""Transforms that fill in and scale each column by itself."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from amuse_py.plugin import Column, Floats, Rows, State, Transform, expect_floats
from amuse_py_learning.arrays import moments, reciprocal, significant


class Columnwise(Transform):
    """A transform after which the columns are the same."""

    def foresee(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return columns


class Unchanged(Columnwise):
    """A transform after which the values are the same too."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return {}

    def apply(self, state: State, x: Floats) -> Floats:
        return x

    def check(self, state: State, width: int) -> None:
        """The transform has no state to check."""


class Scaler(Columnwise):
    scales = True
    uses_labels = False

    limit: float | None = Field(10.0, ge=1)
    """New values beyond both ± this and the training rows' range are clipped, so that a column
    which hardly varied in training cannot outweigh all others later. null clips nothing."""

    @abstractmethod
    def measure(self, rows: Rows, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Each column's origin and unit, given its extremes."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        extremes = np.stack([rows.x.min(axis=0), rows.x.max(axis=0)])
        origin, unit = self.measure(rows, *extremes)
        factor = reciprocal(unit)
        return {"origin": origin, "factor": factor, "range": (extremes - origin) * factor}

    def apply(self, state: State, x: Floats) -> Floats:
        scaled = x - state["origin"]
        scaled *= state["factor"]
        if self.limit is not None:
            low, high = state["range"]
            np.maximum(scaled, np.minimum(low, -self.limit), out=scaled)
            np.minimum(scaled, np.maximum(high, self.limit), out=scaled)
        return scaled

    def check(self, state: State, width: int) -> None:
        expect_floats(state, "origin", width)
        expect_floats(state, "factor", width)
        expect_floats(state, "range", 2, width)


class ZScore(Scaler):
    """Scales each column to mean 0 and standard deviation 1 over the training rows.

    Rows count by their weight. Degraded copies do not count if there are originals, so that they
    leave the scale of clean audio as it is. A column that is constant where it counts becomes 0.
    """

    name = "zscore"

    def measure(self, rows: Rows, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        clean = rows.weights if rows.degraded is None else rows.weights * ~rows.degraded
        return moments(rows.x, clean if clean.any() else rows.weights)


class MinMax(Scaler):
    """Scales each column so that the training rows span 0 to 1.

    New rows may fall outside that range. A column that is constant in training becomes 0.
    """

    name = "minmax"

    def measure(self, rows: Rows, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        return low, significant(high - low, low)


class Unscaled(Unchanged):
    """Leaves the columns as they are, in place of the classifier's usual scaling."""

    name = "unscaled"
    scales = True
    takes_missing = True
    uses_labels = False


class Impute(Columnwise):
    """Replaces each missing value by its column's mean over the training rows.

    Rows count by their weight. A column with no value in training is filled with 0.
    """

    name = "impute"
    takes_missing = True
    uses_labels = False

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        mean = rows.weights @ rows.x / rows.weights.sum()
        for column in np.flatnonzero(np.isnan(mean)):
            known = ~np.isnan(rows.x[:, column]) & (rows.weights > 0)
            values = rows.x[known, column]
            mean[column] = np.average(values, weights=rows.weights[known]) if known.any() else 0
        return {"mean": mean}

    def apply(self, state: State, x: Floats) -> Floats:
        missing = np.isnan(x)
        return np.where(missing, state["mean"], x) if missing.any() else x

    def check(self, state: State, width: int) -> None:
        expect_floats(state, "mean", width)
