"""What held-out predictions tell: which labels look wrong, and how good the model is."""

from typing import NamedTuple

import numpy as np

from amuse_py.plugin import FittedModel, Floats, Ints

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


def collection_mean(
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
