"""Entropies of weighted rows in bits, and the discretisation that rests on them."""

import math

import numpy as np

from amuse_py.plugin import Floats, Ints, Rows, kernel
from amuse_py_learning.arrays import native


def xlogx_table(weights: Floats) -> Floats:
    """The `xlogx` of every count if all weights are 1, so `sweep` needs no logarithms."""
    counts = np.arange(len(weights) + 1.0 if (weights == 1).all() else 0.0)
    return counts * np.log2(np.maximum(counts, 1))


@kernel(fastmath=False)
def xlogx(weight: float) -> float:
    """weight · log₂ weight, and 0 for 0."""
    return weight * math.log2(weight) if weight > 0 else 0.0


@kernel(fastmath=False)
def sweep(
    order: Ints, labels: Ints, weights: Floats, table: Floats, classes: int, out: Floats
) -> None:
    """For each number of leading rows of `order`, put their weight times their entropy in `out`."""
    out[0] = total = terms = 0.0
    if len(table):
        seen = np.zeros(classes, np.uint32)
        for place in range(len(order)):
            label = labels[order[place]]
            terms += table[seen[label] + np.uint32(1)] - table[seen[label]]
            seen[label] += 1
            out[place + 1] = table[place + 1] - terms
        return
    counts, class_terms = np.zeros(classes), np.zeros(classes)
    for place in range(len(order)):
        label, weight = labels[order[place]], weights[order[place]]
        counts[label] += weight
        total += weight
        term = xlogx(counts[label])
        terms += term - class_terms[label]
        class_terms[label] = term
        out[place + 1] = xlogx(total) - terms


def mdl_cuts(rows: Rows) -> list[Floats]:
    """Each column's cuts by the rule of Fayyad & Irani (1993), as Weka's selectors apply it."""
    weights = native(rows.weights, np.float64)
    labels, classes = native(rows.labels, np.uint32), len(rows.classes)
    table = xlogx_table(weights)
    cuts = []
    for column in rows.x.T:
        values = native(column, np.float64)
        order = values.argsort().astype(np.uint32)
        values = values[order]
        above = np.flatnonzero(_mdl_starts(values, order, labels, weights, table, classes))
        cuts.append(between(values[above - 1], values[above]))
    return cuts


def between(low: Floats, high: Floats) -> Floats:
    """The midpoints, or `low` where rounding would reach `high`."""
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)


@kernel(fastmath=False)
def _mdl_starts(
    values: Floats, order: Ints, labels: Ints, weights: Floats, table: Floats, classes: int
) -> Floats:
    """1 for each of the sorted `values` that begins a new bin."""
    starts, counts = np.zeros(len(values)), np.zeros(classes)
    below, above = np.zeros(len(values) + 1), np.zeros(len(values) + 1)
    spans = [(0, len(values))]
    while spans:
        start, stop = spans.pop()
        count = stop - start
        sweep(order[start:stop][::-1].copy(), labels, weights, table, classes, above)
        sweep(order[start:stop], labels, weights, table, classes, below)
        least, size, candidates = below[count], 0, 0
        for place in range(1, count):
            if values[start + place - 1] < values[start + place]:
                candidates += 1
                if below[place] + above[count - place] < least - 1e-9:
                    least, size = below[place] + above[count - place], place
        if not size:
            continue
        cut = start + size
        kinds, entropy = _variety(order[start:stop], labels, weights, counts, below[count])
        price = math.log2(candidates * (1 - 2 * 3.0**-kinds)) + kinds * (math.log2(3) - entropy)
        kinds, entropy = _variety(order[start:cut], labels, weights, counts, below[size])
        price += kinds * entropy
        kinds, entropy = _variety(order[cut:stop], labels, weights, counts, above[count - size])
        if below[count] - least > price + kinds * entropy:
            starts[cut] = 1
            spans.append((start, cut))
            spans.append((cut, stop))
    return starts


@kernel(fastmath=False)
def _variety(
    rows: Ints, labels: Ints, weights: Floats, counts: Floats, information: float
) -> tuple[int, float]:
    """How many classes the rows hold, and their entropy given `information` from `sweep`."""
    counts[:] = 0.0
    kinds, total = 0, 0.0
    for row in rows:
        kinds += counts[labels[row]] == 0
        counts[labels[row]] += weights[row]
        total += weights[row]
    return kinds, information / total


class Binned:
    """Columns cut by `mdl_cuts`, and what they tell of the class and of each other."""

    def __init__(self, rows: Rows) -> None:
        cuts = mdl_cuts(rows)
        self.sizes = np.array([len(column_cuts) + 1 for column_cuts in cuts])
        self.bins = np.empty(rows.x.shape[::-1], np.uint32)
        for column, column_cuts in enumerate(cuts):
            self.bins[column] = column_cuts.searchsorted(rows.x[:, column])
        self.shares = rows.weights / rows.weights.sum()
        self.entropies = np.zeros(len(cuts))
        """Each column's entropy."""
        self.varied = np.flatnonzero(self.sizes > 1)
        self.entropies[self.varied] = self._joint(np.zeros(len(rows.x), np.uint32), self.varied)
        classes = np.bincount(rows.labels, self.shares)
        self.class_entropy = -float(classes[classes > 0] @ np.log2(classes[classes > 0]))
        self.gains = np.zeros(len(cuts))
        """Each column's mutual information with the class."""
        self.gains[self.varied] = self.shared(rows.labels, self.class_entropy, self.varied)

    def shared(self, codes: Ints, entropy: float, columns: Ints) -> Floats:
        """The mutual information of `columns` with a variable of known entropy."""
        return entropy + self.entropies[columns] - self._joint(native(codes, np.uint32), columns)

    def _joint(self, codes: Ints, columns: Ints) -> Floats:
        size = int(codes.max()) + 1
        return _joint_entropies(self.bins, self.sizes, columns, codes, size, self.shares)


@kernel
def _joint_entropies(
    bins: Ints, sizes: Ints, columns: Ints, codes: Ints, size: int, shares: Floats
) -> Floats:
    entropies = np.zeros(len(columns))
    for place, column in enumerate(columns):
        cells, column_bins = np.zeros(sizes[column] * size), bins[column]
        for row in range(len(codes)):
            cells[column_bins[row] * np.uint32(size) + codes[row]] += shares[row]
        for share in cells:
            if share > 0:
                entropies[place] -= share * math.log2(share)
    return entropies
