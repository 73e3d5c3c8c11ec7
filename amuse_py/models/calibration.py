"""Turns a classifier's scores into probabilities and decisions, by its scores for held-out rows."""

from typing import Self

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Parameters

EVEN = 1.3
"""Classes count as even if the largest is at most so many times the smallest."""
MIN_FLOOR = 1e-12
MIN_SLOPE = 1e-3
"""A slope stays positive, so that calibration never reverses the classifier's ranking."""
ABSENT = -1e9
"""The bias of a class without training rows, whose probability is then 0."""
RIDGE = np.array([0.02, 0.1])
"""A weak pull towards a slope of 1 and no shift, which decides only where the rows cannot."""
MAX_STEPS = 50


class Calibration(Parameters):
    """Probabilities are softmax(slope · log(scores + floor) + bias).

    The slope is an inverse temperature (Guo et al. 2017). The bias is a multiple of the logarithm
    of each class's size. So even classes have none, and two uneven ones get Platt's scaling.
    """

    floor: float = Field(gt=0, le=1)
    slope: float = Field(gt=0)
    bias: tuple[float, ...]
    offsets: tuple[float, ...]
    """The prediction is the class with the highest log(scores + floor) + offsets."""

    @classmethod
    def fit(
        cls,
        scores: Floats,
        y: Floats,
        weight: float,
        prior: Floats,
        balanced: bool,
        rarest: float = 1,
    ) -> Self:
        """From held-out scores and true memberships, each row of which counts as `weight` tracks.

        `prior` comes from `log_prior`. If `balanced`, predictions aim at the least balanced error,
        and otherwise at the least error. A class counts as having at least `rarest` rows.
        """
        seen = np.isfinite(prior)
        scores, y = scores.T[seen], y.T[seen]
        # A score of 0 only says that no tree or neighbour voted for the class.
        least = scores[scores > 0].min(initial=1) / 2 if (scores <= 0).any() else 0
        floor, weights = max(least, MIN_FLOOR), np.full(y.shape[1], weight)
        logits = np.log(scores + floor)
        slope, shift = _logistic(logits, prior[seen], y, weights)
        offset = shift / slope
        if balanced and prior[seen].any():
            even = (1 / np.maximum(y.sum(axis=1), max(rarest, 1))) @ y
            own_slope, own_shift = _logistic(logits, prior[seen], y, even * weight / even.mean())
            offset = own_shift / own_slope
        bias, offsets = _times(shift, prior), _times(offset, prior)
        return cls(floor=floor, slope=slope, bias=bias, offsets=offsets)

    @classmethod
    def unfitted(cls, prior: Floats, balanced: bool) -> Self:
        """Takes the scores as probabilities, for when no class could be held out."""
        bias, offsets = _times(0, prior), _times(-1 if balanced else 0, prior)
        return cls(floor=MIN_FLOOR, slope=1, bias=bias, offsets=offsets)

    def probabilities(self, scores: Floats, even: bool = False) -> Floats:
        """With `even`, for the class sizes that the decision assumes instead of the real ones."""
        logits = self.slope * np.log(scores + self.floor)
        if even:
            offsets = np.array(self.offsets)
            return _softmax(logits + np.where(offsets > ABSENT, self.slope * offsets, ABSENT))
        return _softmax(logits + self.bias)

    def reweighted(self, scores: Floats) -> Floats:
        """Scores of which the highest is the prediction."""
        if not any(self.offsets):
            return scores
        return _softmax(np.log(scores + self.floor) + self.offsets)


def are_even(sizes: Floats, ratio: float = EVEN) -> bool:
    return bool(sizes.max() <= ratio * sizes[sizes > 0].min())


def log_prior(sizes: Floats, ratio: float = EVEN) -> Floats:
    """The centred logarithms of the classes' sizes: 0 if they are even, −inf for an absent one."""
    prior, seen = np.full(len(sizes), -np.inf), sizes > 0
    prior[seen] = 0 if are_even(sizes, ratio) else np.log(sizes[seen]) - np.log(sizes[seen]).mean()
    return prior


def _times(factor: float, prior: Floats) -> tuple[float, ...]:
    return tuple(factor * value if np.isfinite(value) else ABSENT for value in prior.tolist())


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def _logistic(logits: Floats, prior: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """The slope and shift for which softmax(slope · logits + shift · prior) has the least log loss.

    `logits` and `y` have the shape (classes, rows). The loss is convex, and Newton's method solves
    it in less time than scipy's optimisers take to be imported.
    """
    # As in Platt's scaling, a few rows without an error do not prove certainty.
    doubt = 1 / (weights.sum() + 2)
    y = (1 - doubt) * y + doubt * (y @ weights / weights.sum())[:, None]
    terms = np.stack([logits - logits.mean(axis=0), np.broadcast_to(prior[:, None], y.shape)])
    observed, start = (terms * y).sum(axis=1) @ weights, np.array([1.0, 0.0])

    def loss_and_chances(at: Floats) -> tuple[float, Floats]:
        values = at[0] * terms[0] + at[1] * terms[1]
        top = values.max(axis=0)
        powers = np.exp(values - top)
        totals = powers.sum(axis=0)
        loss = weights @ (top + np.log(totals)) - at @ observed + RIDGE @ (at - start) ** 2 / 2
        return loss, powers / totals

    at = start / max(1, terms[0].std())
    loss, chances = loss_and_chances(at)
    for _ in range(MAX_STEPS):
        weighted = terms * chances
        means = weighted.sum(axis=1)
        gradient = means @ weights - observed + RIDGE * (at - start)
        hessian = (weighted * weights).reshape(2, -1) @ terms.reshape(2, -1).T
        hessian += np.diag(RIDGE) - (means * weights) @ means.T
        step = np.linalg.solve(hessian, -gradient)
        if at[0] + step[0] < MIN_SLOPE:
            step[0] = MIN_SLOPE - at[0]
            step[1] = -(gradient[1] + hessian[1, 0] * step[0]) / hessian[1, 1]
        while -gradient @ step > 1e-6 and (tried := loss_and_chances(at + step))[0] > loss:
            step /= 2
        if not -gradient @ step > 1e-6:
            break
        at, (loss, chances) = at + step, tried
    return float(at[0]), float(at[1])
