"""How C4.5 chooses the test at a node (Quinlan 1993 and 1996), with the tolerances of J48."""

import math

import numpy as np

from amuse_py.plugin import Floats, Ints, Mask, Rows, kernel
from amuse_py_learning.arrays import native, significant
from amuse_py_learning.entropy import between, sweep, xlogx, xlogx_table

EPSILON = 1e-6
"""Weights and gains that differ by less are equal."""
RESOLUTION = 1e-5
"""Values that differ by less are never parted."""
SMALL_RANGE = 1e-3
"""A column with less range is treated as if it were scaled to a range of 1."""


class Splitter:
    """Finds tests for subsets of some training rows, which are sorted only once."""

    def __init__(self, rows: Rows, least_weight: float) -> None:
        self.values = native(rows.x.T, np.float64)
        self.order: Ints = np.empty(self.values.shape, np.uint32)
        """For each column, the rows by rising value and then those whose value is missing."""
        for column, values in enumerate(self.values):
            self.order[column] = values.argsort()
        low = np.fmin.reduce(self.values, axis=1)
        span = significant(np.fmax.reduce(self.values, axis=1) - low, low)
        self._gaps = RESOLUTION * np.where((span > 0) & (span < SMALL_RANGE), span, 1)
        self._labels = native(rows.labels, np.uint32)
        self._limits = len(rows.classes), least_weight
        self._weights = np.zeros(len(rows.x))

    def best(self, order: Ints, rows: Ints, weights: Floats) -> tuple[int, float] | None:
        """The column and threshold for `rows`, which `order` sorts; None if no test will do."""
        self._weights[rows] = weights
        data = self.values, order, self._gaps, self._labels, self._weights, xlogx_table(weights)
        gains, ratios, sizes = _cuts(*data, weights.sum(), *self._limits)
        if not gains.any():
            return None
        best, column = 0.0, None
        for candidate in np.flatnonzero(gains >= gains[gains > 0].mean() - 1e-3).tolist():
            if ratios[candidate] > best + EPSILON:
                best, column = ratios[candidate], candidate
        if column is None:
            return None
        values, size = self.values[column], sizes[column]
        middle = between(*values[order[column, size - 1 : size + 1]])
        # The threshold is a value that occurs in training, though not always at this node.
        return column, float(values[values <= middle + self._gaps[column] / 10].max())

    def restrict(self, order: Ints, rows: Ints) -> Ints:
        """`order` for some of its rows."""
        wanted = np.zeros(len(self._labels), bool)
        wanted[rows] = True
        return _restrict(order, wanted, len(rows)).reshape(len(order), len(rows))


@kernel
def _restrict(order: Ints, wanted: Mask, count: int) -> Ints:
    kept, place = np.empty(len(order) * count + 1, np.uint32), 0
    for column in range(len(order)):
        for index in range(order.shape[1]):
            kept[place] = row = order[column, index]
            place += wanted[row]
    return kept[:place]


@kernel(fastmath=False)
def _cuts(
    values: Floats,
    order: Ints,
    gaps: Floats,
    labels: Ints,
    weights: Floats,
    table: Floats,
    total: float,
    classes: int,
    least_weight: float,
) -> tuple[Floats, Floats, Ints]:
    """Each column's best cut: its corrected gain (0 if none), gain ratio and rows on the left."""
    width, count = order.shape
    gains, ratios, sizes = np.zeros(width), np.zeros(width), np.zeros(width, np.int64)
    below, above = np.zeros(count + 1), np.zeros(count + 1)
    backwards = np.zeros(count, np.uint32)
    for column in range(width):
        column_values, known = values[column], count
        while known and np.isnan(column_values[order[column, known - 1]]):
            known -= 1
        rows = order[column][:known]
        for place in range(known):
            backwards[place] = rows[known - 1 - place]
        sweep(backwards[:known], labels, weights, table, classes, above)
        sweep(rows, labels, weights, table, classes, below)
        weight = total
        for place in range(known, count):
            weight -= weights[order[column, place]]
        side = 0.1 * weight / classes
        side = (least_weight if side < least_weight + EPSILON else min(side, 25.0)) - EPSILON
        if known < 2 * side:
            continue
        best, best_left, left, candidates = 0.0, 0.0, 0.0, 0
        for place in range(1, known):
            left += weights[rows[place - 1]]
            apart = column_values[rows[place - 1]] + gaps[column] < column_values[rows[place]]
            if apart and left > side and weight - left > side:
                candidates += 1
                saved = below[known] - below[place] - above[known - place]
                if saved > best + EPSILON * total:
                    best, best_left, sizes[column] = saved, left, place
        best -= math.log2(max(candidates, 1))
        if best > EPSILON * total:
            information = xlogx(total)
            for branch in (best_left, weight - best_left, total - weight):
                information -= xlogx(branch)
            gains[column], ratios[column] = best / total, best / information
    return gains, ratios, sizes
