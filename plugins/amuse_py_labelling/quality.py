"""What held-out predictions tell: which labels look wrong, and how good the model is."""

from typing import Any, NamedTuple

import numpy as np

from amuse_py.plugin import FittedModel, Floats, Ints

FEWEST = 6
STRATA = 3
DRAWS = 2000


class Estimate(NamedTuple):
    """A value with its 90 % interval."""

    value: float
    low: float
    high: float


def label_issues(model: FittedModel) -> tuple[Ints, Floats]:
    """The rows that were held out, the most suspect first, and how suspect each is.

    For a class that is the chance of any other (Northcutt et al. 2021), and for a number the error.
    """
    errors = np.abs(model.truth - model.held_out.scores).sum(axis=1) / (2 if model.classes else 1)
    rows = np.argsort(-errors, kind="stable")[: np.count_nonzero(~np.isnan(errors))]
    return rows, errors[rows]


def accuracy(
    model: FittedModel, collection: Any, rng: np.random.Generator, of: int | None = None
) -> Estimate | None:
    """The share of the model's predictions for a `collection` that are right; None if unknown.

    With `of`, only the predictions of that class count, which makes it that class's precision.
    """
    held_out = model.held_out
    known = held_out.predicted >= 0 if of is None else held_out.predicted == of
    confidence = collection.confidence[collection.predicted == of if of is not None else ...]
    if known.sum() < FEWEST or not len(confidence):
        return None
    right = model.truth[known, held_out.predicted[known]]
    return _collection_mean(right, held_out.confidence[known], confidence, (0, 1), rng)


def absolute_error(
    model: FittedModel, collection: Any, rng: np.random.Generator
) -> Estimate | None:
    """The mean error of the numbers that the model predicts for a `collection`; None if unknown."""
    rows, errors = label_issues(model)
    if len(rows) < FEWEST or not len(collection.scores):
        return None
    keys, extremes = model.held_out.scores[rows, 0], (0, np.ptp(model.truth[rows]) / 2)
    return _collection_mean(errors, keys, collection.scores[:, 0], extremes, rng)


def _collection_mean(
    values: Floats,
    keys: Floats,
    collection: Floats,
    extremes: tuple[float, float],
    rng: np.random.Generator,
) -> Estimate:
    """The mean over a whole collection of `values` that are known only for the labelled tracks.

    Those are no random sample: suggestions prefer tracks of which the model is unsure. So the
    `collection` is divided by a key such as the confidence, and each part counts by its share of
    the collection (post-stratification), however many labelled tracks have their `keys` in it.
    The interval is a Bayesian bootstrap, in which each of the `extremes` counts as half a track.
    """
    edges = np.quantile(collection, np.arange(1, STRATA) / STRATA)
    shares = np.bincount(edges.searchsorted(collection), minlength=STRATA) / len(collection)
    draws = np.zeros(DRAWS)
    for stratum, share in enumerate(shares):
        own = values[edges.searchsorted(keys) == stratum].round(2)
        distinct, counts = np.unique(own, return_counts=True)
        weights = rng.dirichlet(np.r_[counts, 0.5, 0.5], DRAWS)
        draws += share * weights @ np.r_[distinct, extremes]
    return Estimate(*np.quantile(draws, [0.5, 0.05, 0.95]).tolist())
