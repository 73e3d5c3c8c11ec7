"""Linear regression with a penalty that is chosen on held-out groups."""

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Regressor, Rows, State, expect_floats
from amuse_py_learning.arrays import moments

FOLDS = 3
CANDIDATES = np.logspace(-6, 3, 28)
"""The penalties that are tried, as multiples of the mean squared length of a centred row."""


class Ridge(Regressor):
    """Linear regression by least squares with an L2 penalty. The intercept is not penalised."""

    name = "ridge"
    multi_output = True

    penalty: float | None = Field(None, ge=1e-9, le=1e12)
    """scikit-learn's `alpha`. By default each target gets the one with the least squared error in
    an inner cross-validation that keeps groups whole."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        path = _RidgePath(rows)
        penalties = self.penalty or _best_penalties(rows, path.size * CANDIDATES, rng)
        weights = path.axes @ path.coefficients(penalties)
        return {"weights": weights, "bias": path.mean - path.origin @ weights}

    def predict(self, state: State, x: Floats) -> Floats:
        return x @ state["weights"] + state["bias"]

    def check(self, state: State, width: int, targets: int) -> None:
        expect_floats(state, "weights", width, targets)
        expect_floats(state, "bias", targets)


class _RidgePath:
    """The solutions for all penalties, from one eigendecomposition."""

    def __init__(self, rows: Rows) -> None:
        self.origin, spread = moments(rows.x, rows.weights)
        self.mean = np.average(rows.y, axis=0, weights=rows.weights)
        self.size = float(spread @ spread * rows.weights.mean()) or 1.0
        roots = np.sqrt(rows.weights)[:, None]
        x, y = (rows.x - self.origin) * (roots * (spread > 0)), (rows.y - self.mean) * roots
        wide = len(x) < x.shape[1]
        self.variances, axes = np.linalg.eigh(x @ x.T if wide else x.T @ x)
        self.axes = x.T @ axes if wide else axes
        self.products = axes.T @ (y if wide else x.T @ y)

    def coefficients(self, penalties: float | Floats) -> Floats:
        """The coefficients of the `axes`, for one penalty or one for each target."""
        return self.products / (np.maximum(self.variances, 0)[:, None] + penalties)


def _best_penalties(rows: Rows, candidates: Floats, rng: np.random.Generator) -> Floats:
    errors, folds = np.zeros((len(candidates), rows.y.shape[1])), rows.folds(FOLDS, rng)
    for fold in range(FOLDS):
        train, test = rows[folds != fold], rows[folds == fold]
        if train.weights.any() and test.weights.any():
            path = _RidgePath(train)
            x, y = (test.x - path.origin) @ path.axes, test.y - path.mean
            errors += [test.weights @ (x @ path.coefficients(c) - y) ** 2 for c in candidates]
    if not errors.any():  # No group could be held out.
        return np.full(errors.shape[1], np.median(candidates))
    return candidates[errors.argmin(axis=0)]
