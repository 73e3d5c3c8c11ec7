"""Random forests, grown on the ranks of the columns."""

import math

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Parameters, Regressor, Rows, State, cross_predict, kernel
from amuse_py_learning.arrays import blocks, native
from amuse_py_learning.supervised import drop_zero_weights
from amuse_py_learning.trees import LEAF, Tree, TreeClassifier, check, evaluate, pack

BUCKETS = 64
"""A node tries cuts between at most this many equal spans of its own range of ranks."""
RANKS = 1 << 16
MODULUS = 2**31 - 1


class Forest(Parameters):
    trees: int = Field(100, ge=1, le=10_000)
    """How many trees vote."""
    columns_per_split: int | None = Field(None, ge=1, le=1_000_000)
    """How many columns a node tries. The default is the square root of their number."""
    depth: int | None = Field(None, ge=1, le=10_000)
    """The most tests on the way to a leaf. The default sets no limit."""


class RandomForest(Forest, TreeClassifier):
    """A random forest (Breiman 2001): Gini trees, each grown in full on a bootstrap sample.

    Each node tries up to 63 cuts in each of a few random columns. The cuts are spread over the
    ranks of the node's own rows, so they grow finer with depth and ignore a column's scale. The
    scores are the mean class shares of the leaves.
    """

    name = "random_forest"

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        count, width = rows.x.shape
        data = native(rows.x, np.float64), column_ranks(rows.x), rows.labels
        limits = len(rows.classes), self.columns_per_split or math.isqrt(width), self.depth or count
        samples = (_bootstrap(rows.weights, rng) for _ in range(self.trees))
        return pack([_tree(data, weights, (*limits, 1), rng) for weights in samples])

    def _fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        """Calibration needs no fine scores, so the inner folds grow a third of the trees."""
        small = self.model_copy(update={"trees": max(self.trees // 3, min(self.trees, 30))})
        state = self._fit(rows, rng)
        return state, cross_predict(
            rows, lambda train, x: small.predict(small.fit(train, rng), x), rng
        )


class RandomForestRegressor(Forest, Regressor):
    """A random forest (Breiman 2001) of trees that minimise the squared error.

    They are grown like those of the classifier of this name. The prediction is the mean of the
    leaves.
    """

    name = "random_forest"
    counterpart = RandomForest
    scaling = None

    columns_per_split: int | None = Field(None, ge=1, le=1_000_000)
    """How many columns a node tries. The default is a third of them."""
    min_split: int = Field(5, ge=2, le=1_000_000)
    """A node with fewer rows becomes a leaf."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        # A row enters twice, as two classes whose weights are its distances from the ends of the
        # range. The Gini impurity of those classes is then twice the variance of the values.
        rows = drop_zero_weights(rows)
        count, width = rows.x.shape
        low, span = rows.y.min(), np.ptp(rows.y)
        upper = (rows.y[:, 0] - low + span / 2) / (2 * span or 1) + (span == 0) / 4
        shares, x = np.array([1 - upper, upper]), native(np.tile(rows.x, (2, 1)), np.float64)
        data = x, np.tile(column_ranks(rows.x), 2), np.arange(2).repeat(count)
        tries = self.columns_per_split or max(1, width // 3)
        limits = 2, tries, self.depth or count, 2 * (self.min_split - 1)
        samples = ((_bootstrap(rows.weights, rng) * shares).ravel() for _ in range(self.trees))
        state = pack([_tree(data, weights, limits, rng) for weights in samples])
        values = (state["values"] * 2 - 0.5) * span + low
        return state | {"values": values * state["outputs"] / self.trees}

    def predict(self, state: State, x: Floats) -> Floats:
        return evaluate(state, x, 2)[:, 1:]

    def check(self, state: State, width: int, targets: int) -> None:
        check(state, width, 2)


def _bootstrap(weights: Floats, rng: np.random.Generator) -> Floats:
    count = len(weights)
    return np.bincount(rng.integers(count, size=count), minlength=count) * weights


def _tree(
    data: tuple[Floats, Ints, Ints],
    weights: Floats,
    limits: tuple[int, int, int, int],
    rng: np.random.Generator,
) -> Tree:
    sample, seed = np.flatnonzero(weights).astype(np.uint32), int(rng.integers(1, MODULUS))
    parts = _grow(*data, native(weights, np.float64), sample, *limits, seed)
    return Tree._make(part.copy() for part in parts)


def column_ranks(x: Floats) -> Ints:
    """How many values of its column lie below each value, shape (columns, rows).

    Ranks take 16 bits, so that they stay in the cache. Beyond that, neighbours share one.
    """
    ranks = np.empty(x.shape[::-1], np.uint16)
    for block in blocks(x.shape[1], 16 * len(x)):
        values = native(x[:, block].T, np.float64)
        _rank(values, values.argsort(axis=1), ranks[block])
    return ranks


@kernel
def _rank(values: Floats, order: Ints, ranks: Ints) -> None:
    scale = min(1.0, RANKS / values.shape[1])
    for column in range(len(values)):
        rank = 0
        for place in range(values.shape[1]):
            row = order[column, place]
            if values[column, row] != values[column, order[column, rank]]:
                rank = place
            ranks[column, row] = int(rank * scale)


@kernel
def _grow(
    x: Floats,
    ranks: Ints,
    labels: Ints,
    weights: Floats,
    sample: Ints,
    classes: int,
    tries: int,
    depth: int,
    max_leaf: int,
    seed: int,
) -> tuple[Ints, Floats, Ints, Floats, Ints, Ints, Floats]:
    """The fields of a `Tree` for the rows in `sample`, which it reorders."""
    count, width = len(sample), len(ranks)
    column, left = np.zeros(2 * count, np.int64), np.zeros(2 * count, np.int64)
    threshold, left_share = np.zeros(2 * count), np.zeros(2 * count)
    entries = np.zeros(2 * count, np.int64)
    outputs, values = np.zeros(count, np.int64), np.zeros(count)
    starts, stops, level = np.zeros((3, 2 * count), np.int64)
    candidates = np.arange(width)
    # A node numbers only the classes that it holds, so that many classes cost little lower down.
    slots, present, totals = np.full(classes, -1), np.zeros(classes, np.int64), np.zeros(classes)
    cells, amounts = np.zeros(count, np.uint32), np.zeros(count)
    node_ranks, histogram = np.zeros(count, np.uint16), np.zeros(classes * BUCKETS)
    sums = np.zeros((3, BUCKETS))
    stops[0], node, nodes, filled = count, 0, 1, 0
    while node < nodes:
        rows = sample[starts[node] : stops[node]]
        held, total = 0, 0.0
        for place, row in enumerate(rows):
            label = labels[row]
            if slots[label] < 0:
                slots[label], present[held], totals[held] = held, label, 0.0
                held += 1
            cells[place], amounts[place] = slots[label] * BUCKETS, weights[row]
            totals[slots[label]] += weights[row]
            total += weights[row]
        for slot in range(held):
            slots[present[slot]] = -1

        best, chosen, limit, tried = -1.0, LEAF, 0, 0
        splits = held > 1 and level[node] < depth and len(rows) > max_leaf
        for drawn in range(width if splits else 0):
            seed = seed * 48271 % MODULUS
            swap = drawn + (seed * (width - drawn) >> 31)
            candidates[drawn], candidates[swap] = candidates[swap], candidates[drawn]
            purity, cut = _best_cut(
                ranks[candidates[drawn]],
                rows,
                cells,
                amounts,
                totals[:held],
                node_ranks,
                histogram,
                sums,
            )
            if purity > best:
                best, chosen, limit = purity, candidates[drawn], cut
            tried += purity >= 0  # A column that is constant here is not counted.
            if tried == tries:
                break

        column[node] = chosen
        if chosen == LEAF:
            entries[node] = held
            for slot in range(held):
                outputs[filled], values[filled] = present[slot], totals[slot] / total
                filled += 1
        else:
            middle, threshold[node] = _divide(x, ranks, rows, chosen, limit)
            left[node], left_share[node] = nodes, middle / len(rows)
            starts[nodes], stops[nodes + 1] = starts[node], stops[node]
            stops[nodes] = starts[nodes + 1] = starts[node] + middle
            level[nodes] = level[nodes + 1] = level[node] + 1
            nodes += 2
        node += 1
    tests = column[:nodes], threshold[:nodes], left[:nodes], left_share[:nodes]
    return (*tests, entries[:nodes], outputs[:filled], values[:filled])


@kernel
def _best_cut(
    ranks: Ints,
    rows: Ints,
    cells: Ints,
    amounts: Floats,
    totals: Floats,
    node_ranks: Ints,
    histogram: Floats,
    sums: Floats,
) -> tuple[float, int]:
    """The greatest Σ class weight² / side weight over both sides, and the first rank to go right.

    A constant column gives -1. The last three arrays are scratch space.
    """
    low, high = RANKS, 0
    for place in range(len(rows)):
        node_ranks[place] = rank = ranks[rows[place]]
        low, high = min(low, rank), max(high, rank)
    if low == high:
        return -1.0, 0
    factor = ((min(BUCKETS, 2 * len(rows)) << 32) - 1) // (high - low)
    for place in range(len(rows)):
        histogram[cells[place] + np.uint32((node_ranks[place] - low) * factor >> 32)] += amounts[
            place
        ]
    last = (high - low) * factor >> 32
    for bucket in range(last):
        sums[0, bucket] = sums[1, bucket] = sums[2, bucket] = 0.0
    total = 0.0
    for slot in range(len(totals)):
        below, first, whole = 0.0, slot * BUCKETS, totals[slot]
        for bucket in range(last):
            cell = np.uint64(first + bucket)
            below += histogram[cell]
            histogram[cell] = 0.0
            sums[0, bucket] += below
            sums[1, bucket] += below * below
            sums[2, bucket] += (whole - below) * (whole - below)
        histogram[first + last] = 0.0
        total += whole
    best, chosen = 0.0, 0
    for bucket in range(last):
        below, above = sums[0, bucket], max(total - sums[0, bucket], 1e-12 * total)
        purity = (sums[1, bucket] * above + sums[2, bucket] * below) / (below * above)
        chosen, best = (bucket, purity) if purity > best else (chosen, best)
    return best, low + (((chosen + 1) << 32) + factor - 1) // factor


@kernel(fastmath=False)
def _divide(x: Floats, ranks: Ints, rows: Ints, column: int, limit: int) -> tuple[int, float]:
    """Move the rows ranked below `limit` to the front. Give their number and the threshold."""
    middle, under, over, under_rank, over_rank = 0, 0, 0, -1, RANKS
    for place in range(len(rows)):
        row = rows[place]
        rank = ranks[column, row]
        rows[place], rows[middle] = rows[middle], row
        middle += rank < limit
        if under_rank < rank < limit:
            under, under_rank = row, rank
        if limit <= rank < over_rank:
            over, over_rank = row, rank
    halfway = x[under, column] / 2 + x[over, column] / 2
    return middle, halfway if halfway < x[over, column] else x[under, column]
