"""Gaussian naive Bayes."""

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State, expect_floats
from amuse_py_learning.arrays import blockwise, moments, reciprocal, significant, softmax
from amuse_py_learning.supervised import SupervisedClassifier


class NaiveBayes(SupervisedClassifier):
    """Gaussian naive Bayes: within a class, each column is an independent normal variable.

    The scores are posterior probabilities. A column that is constant in training is ignored.
    """

    name = "naive_bayes"
    scaling = None

    variance_floor: float = Field(1e-3, ge=1e-9, le=1)
    """The least variance of a column within a class, as a share of its variance over all rows."""

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        members = rows.y.T > 0
        means, spreads = np.stack(
            [moments(rows.x[mask], rows.weights[mask]) for mask in members], 1
        )
        priors = rows.weights @ rows.y / rows.weights.sum()
        origin = priors @ means
        overall = np.sqrt(priors @ (spreads**2 + (means - origin) ** 2))
        factor = reciprocal(significant(overall, origin))
        # In z-scores the log density can be expanded into two products without losing precision.
        means = (means - origin) * factor
        precisions = 1 / np.maximum((spreads * factor) ** 2, self.variance_floor)
        return {
            "origin": origin,
            "factor": factor,
            "square": -precisions.T / 2,
            "linear": (means * precisions).T,
            "bias": np.log(priors) + (np.log(precisions) - means**2 * precisions).sum(axis=1) / 2,
        }

    def _predict(self, state: State, x: Floats) -> Floats:
        def posterior(block: Floats) -> Floats:
            z = block - state["origin"]
            z *= state["factor"]
            linear = z @ state["linear"] + state["bias"]
            return softmax(linear + np.square(z, out=z) @ state["square"])

        return blockwise(posterior, x, 8 * x.shape[1])

    def _check(self, state: State, width: int, classes: int) -> None:
        expect_floats(state, "origin", width)
        expect_floats(state, "factor", width)
        expect_floats(state, "square", width, classes)
        expect_floats(state, "linear", width, classes)
        expect_floats(state, "bias", classes)
