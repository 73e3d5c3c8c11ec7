"""Classifiers and a regressor that ask the nearest training rows."""

from typing import Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import (
    Floats,
    Ints,
    Parameters,
    Regressor,
    Rows,
    State,
    StateError,
    expect_floats,
    kernel,
)
from amuse_py_learning.arrays import blocks, normalised
from amuse_py_learning.checks import expect_amounts
from amuse_py_learning.supervised import SupervisedClassifier, drop_zero_weights

TILE = 256
"""How many training rows are compared at once, which keeps the products in the cache."""
SINGLE_PRECISION = 4e-6
"""Bounds the error of a product in float32, as a share of the squared length of its factors."""


class Neighbours(Parameters):
    neighbours: int = Field(5, ge=1, le=10_000)
    """How many training rows vote; all of them if there are fewer."""

    def exponent(self) -> float:
        """A vote counts as 1 / distance to this power."""
        return 0.0

    def _sum_of_votes(self, known: Floats, votes: Floats, x: Floats) -> Floats:
        """For each row of `x`, the weighted sum of the `votes` of its neighbours in `known`."""
        chosen, exponent = nearest_rows(known, x, self.neighbours), self.exponent()

        def vote(rows: slice) -> Floats:
            indices = chosen[rows]
            shares = np.ones(indices.shape)
            if exponent:
                distances = np.linalg.norm(known[indices] - x[rows, None], axis=2)
                least = distances.min(axis=1, keepdims=True)
                shares = np.divide(least, distances, out=shares, where=distances > 0) ** exponent
            return np.einsum("ij,ijk->ik", shares, votes[indices])

        width = chosen.shape[1] * (votes.shape[1] + x.shape[1] * bool(exponent))
        return np.concatenate([vote(rows) for rows in blocks(len(x), width)])


class NeighboursClassifier(Neighbours, SupervisedClassifier):
    multi_output = True

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return {"x": rows.x.copy(), "votes": rows.y * rows.weights[:, None]}

    def _predict(self, state: State, x: Floats) -> Floats:
        return normalised(self._sum_of_votes(state["x"], state["votes"], x))

    def _check(self, state: State, width: int, classes: int) -> None:
        expect_amounts(state, "votes", _stored_rows(state, width), classes)


class Knn(NeighboursClassifier):
    """The k nearest training rows, by Euclidean distance, vote for their classes.

    The scores are the shares of the votes, each of which counts by its row's weight. Of equally
    distant rows, the earlier is the nearer.
    """

    name = "knn"

    votes: Literal["equal", "by_distance"] = "equal"
    """With `by_distance`, a vote counts as 1 / distance."""

    def exponent(self) -> float:
        return float(self.votes == "by_distance")


class FuzzyKnn(NeighboursClassifier):
    """Fuzzy k nearest neighbours, which learns from degrees of membership (Keller et al. 1985).

    A class's score is Σ u·v over the neighbours, scaled so that the scores sum to 1. Here u is the
    neighbour's membership of the class, and v is its weight / distance^(2 / (fuzziness − 1)).
    Neighbours at distance 0 decide alone.
    """

    name = "fuzzy_knn"
    fuzzy = True
    takes_joint = True

    fuzziness: float = Field(2.0, ge=1.01, le=100)
    """Near 1 the nearest neighbour decides; at large values all count alike."""

    def exponent(self) -> float:
        return 2 / (self.fuzziness - 1)


class KnnRegressor(Neighbours, Regressor):
    """The mean value of the k nearest training rows, by Euclidean distance.

    Each counts by its row's weight. Of equally distant rows, the earlier is the nearer.
    """

    name = "knn"
    counterpart = Knn
    multi_output = True

    votes: Literal["equal", "by_distance"] = "equal"
    """With `by_distance`, a neighbour counts as 1 / distance."""

    def exponent(self) -> float:
        return float(self.votes == "by_distance")

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        rows = drop_zero_weights(rows)
        return {"x": rows.x.copy(), "y": rows.y.copy(), "weights": rows.weights.copy()}

    def predict(self, state: State, x: Floats) -> Floats:
        weights = state["weights"][:, None]
        sums = self._sum_of_votes(state["x"], np.c_[state["y"] * weights, weights], x)
        return sums[:, :-1] / sums[:, -1:]

    def check(self, state: State, width: int, targets: int) -> None:
        count = _stored_rows(state, width)
        expect_floats(state, "y", count, targets)
        if not expect_amounts(state, "weights", count).all():
            raise StateError("'weights' holds a 0")


def _stored_rows(state: State, width: int) -> int:
    if not (count := len(expect_floats(state, "x", None, width))):
        raise StateError("'x' has no rows")
    return count


def nearest_rows(known: Floats, x: Floats, count: int) -> Ints:
    """For each row of `x`, the indices of its `count` nearest rows in `known`, in any order.

    The search runs in float32, which is twice as fast. It is repeated in float64 for the few rows
    whose last neighbour is too close to the next candidate to be sure of.
    """
    if count >= len(known):
        return np.tile(np.arange(len(known)), (len(x), 1))
    with np.errstate(over="ignore", invalid="ignore"):
        nearest, squares = _search(known, x, count + 1, np.float32)
        last, following = nearest.nearness[:, -2:].T
        reach = np.sqrt(squares) + np.sqrt(np.abs(squares - 2 * following))
        unsure = np.flatnonzero(~(last - following > SINGLE_PRECISION * reach**2 + 1e-30))
    chosen = nearest.chosen[:, :count]
    if len(unsure):
        chosen[unsure] = _search(known, x[unsure], count, np.float64)[0].chosen
    return chosen


def _search(
    known: Floats, x: Floats, count: int, dtype: type[np.floating]
) -> tuple["Nearest", Floats]:
    """The nearest rows by a·b − |b|² / 2, which falls as |a − b| grows; and each |a|²."""
    # Distances from products lose precision far from the origin. A training row as the origin
    # keeps whole numbers whole, and so keeps their ties exact.
    origin, nearest, squares = known[0], Nearest(len(x), count), np.empty(len(x))
    others = np.empty((TILE, x.shape[1]), dtype)
    for start in range(0, len(x), 16 * TILE):
        span = slice(start, start + 16 * TILE)
        block = np.subtract(x[span], origin, out=np.empty(x[span].shape, dtype))
        squares[span] = np.vecdot(block, block)
        for first in range(0, len(known), TILE):
            tile = known[first : first + TILE]
            tile = np.subtract(tile, origin, out=others[: len(tile)])
            halves = np.vecdot(tile, tile) / 2
            _insert(block @ tile.T, halves, first, nearest.nearness[span], nearest.chosen[span])
    return nearest, squares


class Nearest:
    """For each of some rows, the nearest candidates seen so far. The earlier wins a tie."""

    def __init__(self, rows: int, count: int) -> None:
        self.chosen = np.zeros((rows, count), np.int64)
        """The candidates' numbers, nearest first."""
        self.nearness = np.full((rows, count), -np.inf)
        self._seen = 0

    def offer(self, nearness: Floats) -> None:
        """Consider the next candidates, each of which is a column of `nearness`."""
        _insert(nearness, np.zeros(nearness.shape[1]), self._seen, self.nearness, self.chosen)
        self._seen += nearness.shape[1]


@kernel(fastmath=False)
def _insert(values: Floats, less: Floats, first: int, kept: Floats, chosen: Ints) -> None:
    """Merge the columns of `values - less`, numbered from `first`, into each row's best."""
    last = kept.shape[1] - 1
    for row in range(len(values)):
        least = kept[row, last]
        for column in range(values.shape[1]):
            value = values[row, column] - less[column]
            if value > least:
                place = min(first + column, last)
                while place and kept[row, place - 1] < value:
                    kept[row, place] = kept[row, place - 1]
                    chosen[row, place] = chosen[row, place - 1]
                    place -= 1
                kept[row, place], chosen[row, place] = value, first + column
                least = kept[row, last]
