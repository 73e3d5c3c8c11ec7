"""Measures how far vectors lie from the training rows, against a limit from held-out groups."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from amuse_py.plugin import Floats, Ints, State, StateError, expect_floats

FEWEST_GROUPS, MOST_ROWS, NEIGHBOURS, FOLDS = 5, 640, 40, 8
ANSWERED = 0.985
"""The share of held-out training rows that lie within the limit."""
SMALL_SAMPLE = 12
"""A quantile of n rows is too low for new ones, so the limit lies 1 + this / n times as far out."""
STEPS = 20
"""Points are stored in one byte a value, with so many steps to the unit."""
NEAR = 0.05
"""Added to distances before dividing them, as training rows may be equal."""
FAMILIAR = 1.0
"""No limit on the root mean square difference of the compressed scores lies below this. However
tight the classes are, a window that holds two of them thus gets an answer."""
ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A sample of the training rows. Without any, every distance is NaN.

    A row's distance from its nearest rows is divided by their distance from theirs, as in the local
    outlier factor (Breunig et al. 2000). So a varied kind of music does not widen the limit of a
    uniform one.
    """

    mean: Floats = field(default_factory=lambda: np.empty(0))
    factors: Floats = field(default_factory=lambda: np.empty(0))
    """1 / each column's standard deviation, and 0 for a constant column."""
    points: Ints = field(default_factory=lambda: np.empty((0, 0), np.int8))
    spacing: Floats = field(default_factory=lambda: np.empty(0))
    """Each point's distance from its nearest points of other groups."""
    limits: Floats = field(default_factory=lambda: np.empty(0))
    """The highest ordinary ratio for rows that are nearest to each point."""
    held_out: Floats = field(default_factory=lambda: np.empty(0))
    """The points' own distances, as `distances` gives them for new rows."""
    compressed: bool = True
    """Whether a standard score z counts as arsinh z, so that no few columns decide."""

    @classmethod
    def fit(cls, x: Floats, classes: Sequence[Ints], groups: Ints) -> Self:
        """Fit to the rows of `x` that the classes list. `groups` has each row's group."""
        rows = _sample(x, classes)
        _, firsts, codes = np.unique(groups[rows], return_index=True, return_inverse=True)
        if len(firsts) < FEWEST_GROUPS:
            return cls()
        folds, sample = firsts.argsort().argsort()[codes] % FOLDS, x[rows]
        count = min(_neighbours(len(rows)), len(rows) - np.bincount(folds).max())
        nearest, spacing = np.empty((len(rows), count), np.intp), np.empty(len(rows))
        for fold in np.unique(folds):
            test, train = folds == fold, np.flatnonzero(folds != fold)
            found, spacing[test] = cls._of(sample[train])._nearest(sample[test], count)
            nearest[test] = train[found]
        ratios = (spacing + NEAR) / (spacing[nearest].mean(axis=1) + NEAR)

        # A small class of its own sound lies far from the rest, and gets a wider limit.
        widening, usual = np.ones(len(rows)), np.quantile(ratios, 0.9)
        for members in (np.isin(rows, members) for members in classes):
            if members.any():
                widening[members] = widening[members].clip(np.median(ratios[members]) / usual)
        median, highest = np.quantile(ratios / widening, [0.5, ANSWERED])
        limits = widening * (median + max(highest - median, NEAR) * (1 + SMALL_SAMPLE / len(rows)))
        whole = cls._of(sample)
        held_out = np.minimum(ratios / limits, spacing / FAMILIAR)
        return cls(whole.mean, whole.factors, whole.points, spacing, limits, held_out)

    def distances(self, x: Floats) -> Floats:
        """Each row's distance as a share of the limit, so that a row above 1 is unfamiliar."""
        distances = np.full(len(x), np.nan)
        for first in range(0, len(x) if len(self.points) else 0, ROWS_AT_ONCE):
            part = slice(first, first + ROWS_AT_ONCE)
            nearest, spacing = self._nearest(x[part], _neighbours(len(self.points)))
            ratios = (spacing + NEAR) / (self.spacing[nearest].mean(axis=1) + NEAR)
            distances[part] = np.minimum(ratios / self.limits[nearest[:, 0]], spacing / FAMILIAR)
        return distances

    def rows(self) -> Floats:
        """The points in the units of their columns, to within their rounding."""
        scores = np.sinh(self.points / STEPS) if self.compressed else self.points / STEPS
        return self.mean + scores / np.where(self.factors > 0, self.factors, np.inf)

    @classmethod
    def from_state(cls, state: State, columns: int) -> Self:
        found = cls(**state)
        if size := len(found.points):
            for key, length in ("mean", columns), ("factors", columns), ("spacing", size):
                expect_floats(state, key, length)
            expect_floats(state, "held_out", None)
            limits, shape = expect_floats(state, "limits", size), (size, columns)
            if found.points.dtype != np.int8 or found.points.shape != shape or limits.min() <= 0:
                raise StateError("its sample of the training rows is damaged")
        return found

    @classmethod
    def _of(cls, x: Floats) -> Self:
        """The standardised rows alone. A missing value counts as the mean."""
        counts = np.maximum(1, np.count_nonzero(~np.isnan(x), axis=0))
        mean = np.nansum(x, axis=0, dtype=float) / counts
        spread = np.sqrt(np.nansum(np.square(x - mean), axis=0) / counts)
        varies = spread > 1e-6 * np.abs(mean)
        scaling = cls(mean, np.divide(1, spread, out=np.zeros(len(mean)), where=varies))
        return cls(mean, scaling.factors, scaling._scaled(x).round().astype(np.int8))

    def _scaled(self, x: Floats) -> Floats:
        scores = ((x - self.mean) * self.factors).clip(-100, 100).astype(np.float32)
        scores = _arcsinh(scores) if self.compressed else scores.clip(-10, 10)
        return np.where(np.isnan(scores), 0, scores * STEPS)

    def _nearest(self, x: Floats, count: int) -> tuple[Ints, Floats]:
        """Each row's nearest points, the nearest first, and its root mean square distance."""
        rows, points = self._scaled(x), self.points.astype(np.float32)
        squares = np.vecdot(rows, rows)[:, None] + np.vecdot(points, points) - 2 * rows @ points.T
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, nearest, axis=1)
        columns = max(1, np.count_nonzero(self.factors))
        distances = np.sqrt(squares.mean(axis=1, dtype=float).clip(0) / columns) / STEPS
        return np.take_along_axis(nearest, squares.argsort(axis=1), axis=1), distances


def _arcsinh(x: Floats) -> Floats:
    """The inverse hyperbolic sine through a logarithm, which numpy vectorises on more CPUs."""
    return np.copysign(np.log(np.abs(x) + np.sqrt(x * x + 1)), x)


def _neighbours(points: int) -> int:
    return int(np.clip(points // 4, 1, NEIGHBOURS))


def _sample(x: Floats, classes: Sequence[Ints]) -> Ints:
    """Some of the classes' rows, favouring small classes, in an order that their values decide."""
    chances = np.zeros(len(x))
    for rows in filter(len, classes):
        chances[rows] = chances[rows].clip(len(rows) ** -0.5)
    rows = np.flatnonzero(chances)
    rows = rows[np.argsort(x[rows, 0], kind="stable")]
    keys = np.random.default_rng(0).exponential(size=len(rows)) / chances[rows]
    return rows[np.sort(np.argsort(keys)[:MOST_ROWS])]
