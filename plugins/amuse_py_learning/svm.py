"""Support vector machines with the hinge loss, one for each pair of classes."""

import math
from abc import abstractmethod
from itertools import combinations, pairwise

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State, expect_floats
from amuse_py_learning.arrays import blockwise, moments, softmax
from amuse_py_learning.checks import expect_bounds
from amuse_py_learning.duals import solvable, solve
from amuse_py_learning.supervised import SupervisedClassifier


class PairwiseSvm(SupervisedClassifier):
    cost: float

    @abstractmethod
    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel's value for each row of `a` with each row of `b`."""

    @abstractmethod
    def factor(self, spread: Floats) -> float:
        """What rows are multiplied by before the kernel, given the columns' deviations."""

    @abstractmethod
    def logits(self, margins: Floats) -> Floats:
        """Each class's log score, from its margins against every class (0 against itself)."""

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        origin, spread = moments(rows.x, rows.weights)
        factor = np.full(len(origin), self.factor(spread))
        order = np.argsort(rows.labels, kind="stable")
        labels, costs = rows.labels[order], self.cost * rows.weights[order]
        x = blockwise(lambda block: solvable((block - origin) * factor), rows.x, 0)[order]
        classes = len(rows.classes)
        members = [np.flatnonzero(labels == label) for label in range(classes)]
        # A row's entry for a rival class is its coefficient in the machine for those two.
        coefficients, bias = np.zeros((len(x), classes)), np.zeros((classes, classes))
        for first, second in combinations(range(classes), 2):
            first_rows, second_rows = members[first], members[second]
            limits = np.concatenate([costs[first_rows], -costs[second_rows]])
            duals, bias[first, second] = solve(
                self.gram, np.vstack([x[first_rows], x[second_rows]]), limits
            )
            coefficients[first_rows, second], coefficients[second_rows, first] = np.split(
                abs(duals), [len(first_rows)]
            )
        support = coefficients.any(axis=1)
        return {
            "origin": origin,
            "factor": factor,
            "support": x[support],
            "bounds": np.searchsorted(labels[support], np.arange(classes + 1)),
            "coefficients": coefficients[support],
            "bias": bias,
        }

    def _predict(self, state: State, x: Floats) -> Floats:
        support, coefficients = state["support"].astype(np.float64), state["coefficients"]
        runs = [slice(*ends) for ends in pairwise(state["bounds"])]

        def scores(block: Floats) -> Floats:
            gram = self.gram((block - state["origin"]) * state["factor"], support)
            pulls = np.stack([gram[:, run] @ coefficients[run] for run in runs], 1) + state["bias"]
            return softmax(self.logits(pulls - pulls.transpose(0, 2, 1)))

        return blockwise(scores, x, len(support) + len(runs) ** 2)

    def _check(self, state: State, width: int, classes: int) -> None:
        expect_floats(state, "origin", width)
        expect_floats(state, "factor", width)
        count = len(expect_floats(state, "support", None, width))
        expect_bounds(state, "bounds", classes, count)
        expect_floats(state, "coefficients", count, classes)
        expect_floats(state, "bias", classes, classes)


class RbfSvm(PairwiseSvm):
    """A support vector machine with the Gaussian kernel exp(−gamma·|a − b|²).

    There is one machine for each pair of classes, as in LIBSVM. A class's score is proportional to
    1 / Σ exp(−2·margin) over its margins against all classes (Price et al. 1994), which uses more
    of the evidence than LIBSVM's votes. The scores rank rows, but are not calibrated.
    """

    name = "rbf_svm"

    cost: float = Field(3.0, ge=1e-6, le=1e6)
    """C, the price of a margin violation."""
    gamma: float | None = Field(None, ge=1e-12, le=1e6)
    """The default is 1 / the sum of the columns' variances: for z-scores, 1 / columns."""

    def factor(self, spread: Floats) -> float:
        return math.sqrt(self.gamma or 1 / (float(spread @ spread) or 1))

    def gram(self, a: Floats, b: Floats) -> Floats:
        exponents = (2 * a) @ b.T
        exponents -= np.einsum("ij,ij->i", a, a)[:, None]
        exponents -= np.einsum("ij,ij->i", b, b)
        # Above 0 is rounding error. Far below it, results are denormal numbers, which are slow.
        return np.exp(exponents.clip(-50, 0, out=exponents), out=exponents)

    def logits(self, margins: Floats) -> Floats:
        worst = margins.min(axis=2)
        return 2 * worst - np.log(np.exp(2 * (worst[..., None] - margins)).sum(axis=2))


class Smo(PairwiseSvm):
    """Weka's default support vector machine: linear, pairwise, on columns scaled from 0 to 1.

    A class's score falls with its worst margin, so one that wins all its pairs is the prediction,
    as in Weka. The scores are not calibrated. On many rows `linear_svm` is faster.
    """

    name = "smo"
    scaling = "minmax"

    cost: float = Field(1.0, ge=1e-6, le=1e6)
    """C, the price of a margin violation."""

    def factor(self, spread: Floats) -> float:
        return 1.0

    def gram(self, a: Floats, b: Floats) -> Floats:
        return a @ b.T

    def logits(self, margins: Floats) -> Floats:
        return 2 * margins.min(axis=2)
