"""Linear classifiers, fitted by truncated Newton steps (Lin, Weng & Keerthi 2008)."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State, expect_floats
from amuse_py_learning.arrays import blocks, moments, softmax
from amuse_py_learning.learner import Learner

TOLERANCE = 1e-6
"""Fitting ends with a step that promises less than this share of the objective."""
MOST_STEPS = 200
MOST_INNER_STEPS = 250


class Loss(NamedTuple):
    """A loss and its derivatives by the margins. Each has a row for every training row."""

    values: Floats
    slopes: Floats
    curvature: Callable[[Floats], Floats]
    """Multiplies a change of the margins by the second derivative."""


class Linear(Learner):
    """Minimises ½·|w|² + cost · Σ weight · loss. The bias is not penalised."""

    usual_cost: ClassVar[float]
    cost: float | None

    @abstractmethod
    def loss(self, margins: Floats, targets: Floats) -> Loss:
        """Both have a column for each class; with two classes, for the second alone."""

    @abstractmethod
    def scores(self, margins: Floats) -> Floats: ...

    def learn(self, rows: Rows, rng: np.random.Generator) -> State:
        mean, spread = moments(rows.x, rows.weights)
        # Small columns need large weights, so they count as less than one column each.
        size = np.square(np.minimum(spread, 1)).sum() or 1
        costs = rows.weights * (self.cost or self.usual_cost / size)
        # Solving in these units evens out the curvature, so that float32 suffices for any data.
        units = 1 / np.sqrt(1 + costs.sum() * np.append(spread, 1) ** 2)
        design = np.full((len(rows.x), len(units)), units[-1], np.float32)
        for block in blocks(len(design), 32 * len(units)):
            design[block, :-1] = (rows.x[block] - mean) * (units[:-1] * (spread > 0))
        penalty = np.append(units[:-1] ** 2, 1e-10)
        targets = rows.y[:, 1:] if len(rows.classes) == 2 else rows.y
        loss = partial(self.loss, targets=targets)
        solution = _minimise(design, penalty[:, None], costs[:, None], loss, targets.shape[1])
        solution *= units[:, None]
        return {"weights": solution[:-1], "bias": solution[-1] - mean @ solution[:-1]}

    def score(self, state: State, x: Floats) -> Floats:
        return self.scores(x @ state["weights"] + state["bias"])

    def verify(self, state: State, width: int, classes: int) -> None:
        outputs = 1 if classes == 2 else classes
        expect_floats(state, "weights", width, outputs)
        expect_floats(state, "bias", outputs)


class LinearSvm(Linear):
    """A linear support vector machine with the squared hinge loss, each class against the rest.

    This is the model of LIBLINEAR and of scikit-learn's `LinearSVC`, with an unpenalised bias.
    The scores are the softmax of the margins: they rank rows, but are not calibrated.
    """

    name = "linear_svm"
    usual_cost = 1.0

    cost: float | None = Field(None, ge=1e-9, le=1e6)
    """C, the price of a margin violation. The default is 1 / columns, where a column with
    a variance below 1 counts as its variance."""

    def loss(self, margins: Floats, targets: Floats) -> Loss:
        signs = 2 * targets - 1
        shortfall = np.maximum(1 - signs * margins, 0)
        return Loss(shortfall**2, -2 * signs * shortfall, partial(np.multiply, 2 * (shortfall > 0)))

    def scores(self, margins: Floats) -> Floats:
        return softmax(np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins)


class LogisticRegression(Linear):
    """Multinomial logistic regression with an L2 penalty. The scores are probabilities."""

    name = "logistic_regression"
    usual_cost = 10.0

    cost: float | None = Field(None, ge=1e-9, le=1e6)
    """C, the inverse strength of the penalty. The default is 10 / columns, where a column with
    a variance below 1 counts as its variance."""

    def loss(self, margins: Floats, targets: Floats) -> Loss:
        logits = _logits(margins)
        top = logits.max(axis=1, keepdims=True)
        normaliser = top + np.log(np.exp(logits - top).sum(axis=1, keepdims=True))
        chances = np.exp(margins - normaliser)

        def curvature(change: Floats) -> Floats:
            return chances * (change - np.einsum("ij,ij->i", chances, change)[:, None])

        values = normaliser - (margins * targets).sum(axis=1, keepdims=True)
        return Loss(values, chances - targets, curvature)

    def scores(self, margins: Floats) -> Floats:
        return softmax(_logits(margins))


def _logits(margins: Floats) -> Floats:
    return np.hstack([np.zeros_like(margins), margins]) if margins.shape[1] == 1 else margins


def _minimise(
    design: Floats, penalty: Floats, costs: Floats, loss: Callable[[Floats], Loss], outputs: int
) -> Floats:
    """The w that minimises ½·Σ penalty·w² + Σ costs·loss(design @ w)."""

    def forward(w: Floats) -> Floats:
        return design @ w.astype(np.float32)

    def backward(per_row: Floats) -> Floats:
        return ((costs * per_row).astype(np.float32).T @ design).T

    def objective(w: Floats, at: Loss) -> float:
        return float((penalty * w**2).sum() / 2 + (costs * at.values).sum())

    def hessian(direction: Floats) -> Floats:
        return penalty * direction + backward(at.curvature(forward(direction)))

    w, margins = np.zeros((design.shape[1], outputs)), np.zeros((len(design), outputs))
    at = loss(margins)
    for _ in range(MOST_STEPS):
        value, gradient = objective(w, at), penalty * w + backward(at.slopes)
        step = _solve(hessian, -gradient)
        promise, change = -np.vdot(gradient, step), forward(step)
        for length in 0.5 ** np.arange(30):
            at = loss(margins + length * change)
            if objective(w + length * step, at) <= value - 0.01 * length * promise:
                break
        w, margins = w + length * step, margins + length * change
        if promise <= TOLERANCE * value:
            break
    return w


def _solve(multiply: Callable[[Floats], Floats], target: Floats) -> Floats:
    """Conjugate gradients, until the residual is a tenth of `target`."""
    solution, residual, direction = np.zeros_like(target), target, target
    size = first = np.vdot(target, target)
    for _ in range(MOST_INNER_STEPS):
        if size <= first / 100:
            break
        image = multiply(direction)
        length = size / np.vdot(direction, image)
        solution, residual = solution + length * direction, residual - length * image
        size, before = np.vdot(residual, residual), size
        direction = residual + size / before * direction
    return solution
