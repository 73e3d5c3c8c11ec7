"""Classifiers that ask the nearest training rows."""

from typing import Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Rows, State, StateError, expect_floats, kernel
from amuse_py_learning.arrays import blockwise, normalised
from amuse_py_learning.checks import expect_amounts
from amuse_py_learning.learner import Learner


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
        known, votes = state["x"] - origin, state["votes"]
        halves = np.einsum("ij,ij->i", known, known) / 2
        count, exponent = min(self.neighbours, len(known)), self.exponent()

        def poll(block: Floats) -> Floats:
            block = block - origin
            chosen = largest(block @ known.T, halves, count)
            say = np.ones(chosen.shape)
            if exponent:
                distances = np.linalg.norm(known[chosen] - block[:, None], axis=2)
                least = distances.min(axis=1, keepdims=True)
                say = np.divide(least, distances, out=say, where=distances > 0) ** exponent
            return np.einsum("ij,ijk->ik", say, votes[chosen])

        # Blocks of twice the usual size keep the product efficient against many training rows.
        width = len(known) // 2 + count * (votes.shape[1] + x.shape[1] * bool(exponent))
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

    fuzziness: float = Field(2.0, ge=1.01, le=100)
    """Near 1 the nearest neighbour decides; at large values all count alike."""

    def exponent(self) -> float:
        return 2 / (self.fuzziness - 1)


@kernel(fastmath=False)
def largest(values: Floats, offsets: Floats, count: int) -> Ints:
    """For each row, the `count` columns with the largest `values - offsets`, largest first."""
    chosen = np.zeros((len(values), count), np.int64)
    kept = np.empty(count)
    for row in range(len(values)):
        kept[:] = least = -np.inf
        for column in range(len(offsets)):
            value = values[row, column] - offsets[column]
            if value > least:
                place = min(column, count - 1)
                while place and kept[place - 1] < value:
                    kept[place], chosen[row, place] = kept[place - 1], chosen[row, place - 1]
                    place -= 1
                kept[place], chosen[row, place] = value, column
                least = kept[count - 1]
    return chosen
