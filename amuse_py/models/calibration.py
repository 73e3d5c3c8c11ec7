"""Turns a classifier's scores into probabilities and decisions, by its scores for held-out rows."""

from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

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
USELESS, USUAL_SLOPE = 0.2, 2.0
"""The prior: with the first chance the slope is 0. Otherwise it is exponential with the second as
its mean, for margins of unit spread."""
SLOPES = 12
CERTAIN = 8
"""A slope that is so many standard errors above 0 needs no others beside it."""
CLEAR_EVIDENCE = np.log(3)


class Calibration(Parameters):
    """Probabilities are a weighted mean of softmax(slope · log(scores + floor) + bias).

    A slope is an inverse temperature (Guo et al. 2017), and a bias is a multiple of the logarithm
    of each class's size. So even classes have none, and two uneven ones get Platt's scaling. Few
    rows leave the slope uncertain, so several slopes are weighted by their posterior probability.
    """

    floor: float = Field(gt=0, le=1)
    slopes: tuple[NonNegativeFloat, ...] = Field(min_length=1)
    biases: tuple[tuple[float, ...], ...]
    weights: tuple[PositiveFloat, ...]
    offsets: tuple[float, ...]
    """The class with the highest log(scores + floor) + offsets is predicted."""
    evidence: float = 0
    """The logarithm of the Bayes factor by which the held-out scores beat the base rate."""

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
        """Fit to held-out scores and true memberships. Each row counts as `weight` tracks.

        `prior` comes from `log_prior`. If `balanced`, predictions aim at the least balanced error,
        and otherwise at the least error. A class counts as having at least `rarest` rows.
        """
        seen = np.isfinite(prior)
        scores, y = scores.T[seen], y.T[seen]
        # A score of 0 only says that no tree or neighbour voted for the class.
        least = scores[scores > 0].min(initial=1) / 2 if (scores <= 0).any() else 0
        floor, weights = max(least, MIN_FLOOR), np.full(y.shape[1], weight)
        logits = np.log(scores + floor)
        best, hessian = _logistic(logits, prior[seen], y, weights)
        nodes, shares, evidence = _posterior(logits, prior[seen], y * weight, best, hessian)
        if balanced and prior[seen].any():
            even = (1 / np.maximum(y.sum(axis=1), max(rarest, 1))) @ y
            best, _ = _logistic(logits, prior[seen], y, even * weight / even.mean())
        return cls(
            floor=floor,
            slopes=nodes[:, 0].tolist(),
            biases=[_times(shift, prior) for shift in nodes[:, 1].tolist()],
            weights=shares.tolist(),
            offsets=_times(best[1] / best[0], prior),
            evidence=evidence,
        )

    @classmethod
    def unfitted(cls, prior: Floats, weighted: Floats, balanced: bool) -> Self:
        """Halfway between the base rate and the scores, for when no class could be held out.

        `weighted` is the prior that the classifier saw, after any weights of its rows.
        """
        biases, offsets = (_times(1, prior), _times(0, prior)), _times(-int(balanced), weighted)
        return cls(floor=MIN_FLOOR, slopes=(0, 1), biases=biases, weights=(1, 1), offsets=offsets)

    @property
    def beats_chance(self) -> bool:
        return self.evidence > CLEAR_EVIDENCE

    def fits(self, classes: int) -> bool:
        """Whether the stored numbers have the right shapes for so many classes."""
        widths = {len(self.offsets), *map(len, self.biases)}
        return widths == {classes} and len(self.slopes) == len(self.biases) == len(self.weights)

    def probabilities(self, scores: Floats, even: bool = False) -> Floats:
        """With `even`, for the class sizes that the decision assumes instead of the real ones."""
        logits, total = np.log(scores.T + self.floor, order="C"), np.zeros(scores.T.shape)
        offsets = np.array(self.offsets)
        for slope, bias, weight in zip(self.slopes, self.biases, self.weights, strict=True):
            added = np.where(offsets > ABSENT, slope * offsets, ABSENT) if even else np.array(bias)
            total += weight / sum(self.weights) * _softmax(slope * logits + added[:, None])
        return total.T

    def reweighted(self, scores: Floats) -> Floats:
        """Scores of which the highest is the prediction."""
        if not any(self.offsets):
            return scores
        return _softmax((np.log(scores + self.floor) + self.offsets).T).T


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
    """The softmax over the first axis, which numpy reduces much faster than short rows."""
    powers = np.exp(logits - logits.max(axis=0))
    return powers / powers.sum(axis=0)


def _posterior(
    logits: Floats, prior: Floats, y: Floats, best: Floats, hessian: Floats
) -> tuple[Floats, Floats, float]:
    """Pairs of slope and shift around the `best`, their probabilities, and the evidence.

    `y` holds the weighted memberships. Each slope gets the shift that suits it by the `hessian`.
    """
    covariance = np.linalg.inv(hessian)
    error = np.sqrt(covariance[0, 0])
    if best[0] > CERTAIN * error:
        return best[None], np.ones(1), float(best[0] / error) ** 2 / 2
    edges = np.linspace(max(0, best[0] - 4 * error), best[0] + 6 * error, SLOPES + 1)
    steps = (edges[1:] + edges[:-1]) / 2 - best[0]
    nodes = np.vstack([[0, 1], best + np.outer(steps, covariance[0] / covariance[0, 0])])
    likelihoods = np.array(
        [
            np.vdot(y, np.log(_softmax(slope * logits + shift * prior[:, None]) + MIN_FLOOR))
            for slope, shift in nodes
        ]
    )
    spread = np.sqrt(2 * (logits - logits.mean(axis=0)).var(axis=1).sum())
    masses = -np.diff(np.exp(-edges * spread / USUAL_SLOPE))
    joint = likelihoods + np.log(np.r_[USELESS, (1 - USELESS) * masses] + MIN_FLOOR)
    evidence = np.logaddexp.reduce(joint[1:]) - joint[0] + np.log(USELESS / (1 - USELESS))
    shares = _softmax(joint)
    kept = shares > 1e-4
    kept[1] |= not kept[1:].any()  # The probabilities always rank as the scores do.
    return nodes[kept], shares[kept] + MIN_FLOOR, float(evidence)


def _logistic(logits: Floats, prior: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The slope and shift for which softmax(slope · logits + shift · prior) has the least log loss.

    The loss's Hessian there comes second. `logits` and `y` have the shape (classes, rows). The loss
    is convex, and Newton's method solves it in less time than scipy's optimisers take to import.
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
    return at, hessian
