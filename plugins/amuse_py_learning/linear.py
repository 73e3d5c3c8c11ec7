"""Linear classifiers, fitted by L-BFGS (Liu & Nocedal 1989)."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State, expect_floats
from amuse_py_learning.arrays import blocks, moments, native, softmax
from amuse_py_learning.supervised import SupervisedClassifier

TOLERANCE = 1e-5
"""Fitting ends when its last sixth has gained less than this share of the objective."""
MAX_STEPS = 5000
MEMORY = 6


class Loss(NamedTuple):
    """A loss and its derivatives by the margins. Each has a column for every training row."""

    values: Floats
    slopes: Floats
    curvature: Callable[[Floats], Floats]
    """The second derivative along a change of the margins, shape (rows,)."""


class Linear(SupervisedClassifier):
    """Minimises ½·|w|² + cost · Σ weight · loss. The bias is not penalised."""

    usual_cost: ClassVar[float]
    cost: float | None

    @abstractmethod
    def loss(self, margins: Floats, targets: Floats) -> Loss:
        """The arrays have a row for each class; with two classes, for the second alone."""

    @abstractmethod
    def scores(self, margins: Floats) -> Floats: ...

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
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
        targets = native(rows.y.T[1:] if len(rows.classes) == 2 else rows.y.T, np.float32)
        loss = partial(self.loss, targets=targets)
        solution = _minimise(design, penalty, costs, loss, len(targets)).T * units[:, None]
        return {"weights": solution[:-1], "bias": solution[-1] - mean @ solution[:-1]}

    def _predict(self, state: State, x: Floats) -> Floats:
        return self.scores(x @ state["weights"] + state["bias"])

    def _check(self, state: State, width: int, classes: int) -> None:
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

        def curvature(change: Floats) -> Floats:
            return 2 * (change * change * (shortfall > 0)).sum(axis=0)

        return Loss(shortfall**2, -2 * signs * shortfall, curvature)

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
        # With two classes the first one's margin is 0.
        top = margins.max(axis=0, initial=0 if len(margins) == 1 else -np.inf)
        chances = np.exp(np.maximum(margins - top, -60))  # Denormal numbers would be slow.
        total = chances.sum(axis=0) + (np.exp(-top) if len(margins) == 1 else 0)
        chances /= total

        def curvature(change: Floats) -> Floats:
            weighted = chances * change
            return np.maximum((weighted * change).sum(axis=0) - weighted.sum(axis=0) ** 2, 0)

        values = top - (margins * targets).sum(axis=0) + np.log(total)
        return Loss(values, chances - targets, curvature)

    def scores(self, margins: Floats) -> Floats:
        return softmax(_logits(margins))


def _logits(margins: Floats) -> Floats:
    return np.hstack([np.zeros_like(margins), margins]) if margins.shape[1] == 1 else margins


def _minimise(
    design: Floats, penalty: Floats, costs: Floats, loss: Callable[[Floats], Loss], outputs: int
) -> Floats:
    """The w that minimises ½·Σ penalty·w² + Σ costs·loss(w @ design.T), shape (outputs, columns).

    The margins change linearly along a step, so that the search for its length needs no further
    product with `design`, and can begin at the minimum of the local parabola.
    """

    def objective(w: Floats, at: Loss) -> float:
        return float(np.vdot(penalty * w, w) / 2 + (at.values @ costs).sum())

    def slope(w: Floats, at: Loss) -> Floats:
        return penalty * w + (at.slopes * single_costs) @ design

    single_costs = costs.astype(np.float32)
    w = np.zeros((outputs, design.shape[1]))
    margins: Floats = np.zeros((outputs, len(design)), np.float32)
    at = loss(margins)
    values, gradient = [objective(w, at)], slope(w, at)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for _ in range(MAX_STEPS):
        step = _direction(gradient, history)
        promise, change = -np.vdot(gradient, step), step.astype(np.float32) @ design.T
        if promise <= 0:
            break
        length = float(promise / (np.vdot(penalty * step, step) + at.curvature(change) @ costs))
        for _ in range(30):
            following = margins + length * change
            at = loss(following)
            if (value := objective(w + length * step, at)) <= values[-1] - 0.01 * length * promise:
                break
            length /= 2
        else:
            break
        w, margins, before = w + length * step, following, gradient
        values.append(value)
        span = max(3, len(values) // 6)
        if len(values) > span and values[-1 - span] - value <= TOLERANCE * value:
            break
        gradient = slope(w, at)
        if (product := length * np.vdot(step, gradient - before)) > 0:
            history.append((length * step, gradient - before, product))
    return w


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The two-loop recursion over earlier steps, their changes of gradient and the products."""
    direction, shares = -gradient, []
    for step, change, product in reversed(history):
        shares.append(np.vdot(step, direction) / product)
        direction -= shares[-1] * change
    if history:
        direction *= history[-1][2] / np.vdot(history[-1][1], history[-1][1])
    for step, change, product in history:
        direction += (shares.pop() - np.vdot(change, direction) / product) * step
    return direction
