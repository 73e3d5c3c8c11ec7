"""Classifiers that ask the nearest training rows."""

from typing import Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Rows, State, StateError, expect_floats, kernel
from amuse_py_learning.arrays import blockwise, normalised
from amuse_py_learning.checks import expect_amounts
from amuse_py_learning.learner import Learner

TILE = 256
"""So many training rows are compared at once, which keeps the products in the cache."""


class Neighbours(Learner):
    neighbours: int = Field(5, ge=1, le=10_000)
    """How many training rows vote; all of them if there are fewer."""

    def exponent(self) -> float:
        """A vote counts as 1 / distance to this power."""
        return 0.0

    def learn(self, rows: Rows, rng: np.random.Generator) -> State:
        return {"x": rows.x.copy(), "votes": rows.y * rows.weights[:, None]}

    def score(self, state: State, x: Floats) -> Floats:
        # Distances from products lose precision far from the origin. A training row as the
        # origin keeps whole numbers whole, and so keeps their ties exact.
        origin = state["x"][0].astype(np.float64)
        known, votes = _with_column(state["x"], origin), state["votes"]
        # With these last columns a product is a·b − |b|² / 2, which falls as |a − b| grows.
        known[:, -1] = np.einsum("ij,ij->i", known[:, :-1], known[:, :-1]) / -2
        count, exponent = min(self.neighbours, len(known)), self.exponent()

        def poll(block: Floats) -> Floats:
            block, nearest = _with_column(block, origin), Nearest(len(block), count)
            for first in range(0, len(known), TILE):
                nearest.offer(block @ known[first : first + TILE].T)
            chosen = nearest.chosen
            say = np.ones(chosen.shape)
            if exponent:
                distances = np.linalg.norm(known[chosen, :-1] - block[:, None, :-1], axis=2)
                least = distances.min(axis=1, keepdims=True)
                say = np.divide(least, distances, out=say, where=distances > 0) ** exponent
            return np.einsum("ij,ijk->ik", say, votes[chosen])

        width = 16 * TILE + count * (votes.shape[1] + x.shape[1] * bool(exponent))
        return normalised(blockwise(poll, x, width))

    def verify(self, state: State, width: int, classes: int) -> None:
        count = len(expect_floats(state, "x", None, width))
        expect_amounts(state, "votes", count, classes)
        if not count:
            raise StateError("'x' has no rows")


class Knn(Neighbours):
    """The k nearest training rows, by Euclidean distance, vote for their classes.

    The scores are the shares of the votes, each of which counts by its row's weight. Of equally
    distant rows, the earlier is the nearer.
    """

    name = "knn"

    votes: Literal["equal", "by_distance"] = "equal"
    """With `by_distance`, a vote counts as 1 / distance."""

    def exponent(self) -> float:
        return float(self.votes == "by_distance")


class FuzzyKnn(Neighbours):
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


def _with_column(x: Floats, origin: Floats) -> Floats:
    """`x - origin`, followed by a column of ones."""
    wider = np.empty((len(x), len(origin) + 1))
    np.subtract(x, origin, out=wider[:, :-1])
    wider[:, -1] = 1
    return wider


class Nearest:
    """For each of some rows, the nearest candidates seen so far. The earlier wins a tie."""

    def __init__(self, rows: int, count: int) -> None:
        self.chosen = np.zeros((rows, count), np.int64)
        """The candidates' numbers, nearest first."""
        self.nearness = np.full((rows, count), -np.inf)
        self._seen = 0

    def offer(self, nearness: Floats) -> None:
        """Consider the next candidates, each of which is a column of `nearness`."""
        _insert(nearness, self._seen, self.nearness, self.chosen)
        self._seen += nearness.shape[1]


@kernel(fastmath=False)
def _insert(values: Floats, first: int, kept: Floats, chosen: Ints) -> None:
    last = kept.shape[1] - 1
    for row in range(len(values)):
        least = kept[row, last]
        for column in range(values.shape[1]):
            value = values[row, column]
            if value > least:
                place = min(first + column, last)
                while place and kept[row, place - 1] < value:
                    kept[row, place] = kept[row, place - 1]
                    chosen[row, place] = chosen[row, place - 1]
                    place -= 1
                kept[row, place], chosen[row, place] = value, first + column
                least = kept[row, last]
