"""A small neural network."""

import math
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Many, Rows, State, expect_floats
from amuse_py_learning.arrays import blockwise, normalised, softmax
from amuse_py_learning.checks import expect_parts
from amuse_py_learning.supervised import SupervisedClassifier

BATCH = 128
MIN_STEPS = 500


class Mlp(SupervisedClassifier):
    """A multilayer perceptron with rectified linear units. The scores are probabilities.

    It minimises the cross-entropy with the rows' memberships by AdamW (Loshchilov & Hutter 2019),
    in batches of 128 rows that are drawn by weight, with a learning rate that falls to 0.
    """

    name = "mlp"
    fuzzy = True
    takes_joint = True

    hidden: Many[Annotated[int, Field(ge=1, le=8192)]] = Field((128,), min_length=1, max_length=16)
    """The number of units in each hidden layer."""
    epochs: int = Field(40, ge=1, le=10_000)
    """How often a row is drawn on average. Small training sets get 500 batches at least."""
    learning_rate: float = Field(3e-3, gt=0, le=0.1)
    """The learning rate at the first step."""
    weight_decay: float = Field(0.1, ge=0, le=10)
    """Each step shrinks the weights by this times the learning rate."""
    dropout: float = Field(0.2, ge=0, le=0.9)
    """The share of the hidden units that is switched off for each row while training."""

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        x, y = rows.x.astype(np.float32), normalised(rows.y).astype(np.float32)
        layers = [
            {
                "weights": rng.standard_normal((ins, outs), np.float32) / math.sqrt(ins),
                "bias": np.zeros(outs, np.float32),
            }
            for ins, outs in pairwise([x.shape[1], *self.hidden, y.shape[1]])
        ]
        values = [layer[key] for layer in layers for key in ("weights", "bias")]
        averages = [np.zeros((2, *value.shape), np.float32) for value in values]
        ends = rows.weights.cumsum()
        steps = max(MIN_STEPS, self.epochs * len(x) // BATCH)
        for step in range(1, steps + 1):
            batch = ends.searchsorted(ends[-1] * rng.random(BATCH))
            slopes = self._slopes(layers, x[batch], y[batch], rng)
            rate = self.learning_rate * (1 - (step - 1) / steps)
            unbiased = rate * math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            for value, slope, (mean, square) in zip(values, slopes, averages, strict=True):
                slope += 1e-12  # Else an idle unit's averages decay to denormals, which are slow.
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope * slope - square)
                value *= 1 - rate * self.weight_decay * (value.ndim == 2)
                value -= unbiased * mean / (np.sqrt(square) + 1e-8)
        return {"layers": layers}

    def _slopes(
        self, layers: list[State], x: Floats, y: Floats, rng: np.random.Generator
    ) -> list[Floats]:
        """The gradient of the mean loss by each layer's weights and bias."""
        inputs, boost = [x], 1 / (1 - self.dropout)
        for layer in layers[:-1]:
            units = np.maximum(_through(layer, inputs[-1]), 0) * boost
            inputs.append(units * (rng.random(units.shape, np.float32) >= self.dropout))
        error = (softmax(_through(layers[-1], inputs[-1])) - y) / len(x)
        error[np.abs(error) < 1e-12] = 0
        slopes: list[Floats] = []
        for layer, layer_input in zip(layers[::-1], inputs[::-1], strict=True):
            slopes[:0] = layer_input.T @ error, error.sum(axis=0)
            if layer_input is not x:
                error = (error @ layer["weights"].T) * (layer_input > 0) * boost
        return slopes

    def _predict(self, state: State, x: Floats) -> Floats:
        def forward(block: Floats) -> Floats:
            for layer in state["layers"][:-1]:
                block = np.maximum(_through(layer, block), 0)
            return softmax(_through(state["layers"][-1], block))

        return blockwise(forward, x, max(self.hidden))

    def _check(self, state: State, width: int, classes: int) -> None:
        layers = expect_parts(state, "layers", len(self.hidden) + 1)
        for layer, shape in zip(layers, pairwise([width, *self.hidden, classes]), strict=True):
            expect_floats(layer, "weights", *shape)
            expect_floats(layer, "bias", shape[1])


def _through(layer: State, x: Floats) -> Floats:
    return x @ layer["weights"] + layer["bias"]
