"""What held-out predictions tell: which labels look wrong, and how good the model is."""

from typing import NamedTuple

import numpy as np

from amuse_py.plugin import FittedModel, Floats, Ints
from amuse_py_labelling.similarity import nearest

FEWEST = 6
SAMPLE = 4000
DRAWS = 2000


class QualityEstimate(NamedTuple):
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


def estimate(
    model: FittedModel,
    labelled: Floats,
    others: Floats,
    rng: np.random.Generator,
    precision_of: int | None = None,
) -> QualityEstimate | None:
    """The accuracy, one class's precision or a number's mean error on the unlabelled `others`.

    Suggested tracks are no random sample: they lie where the model is unsure. So each held-out
    prediction counts for as many of the others as have its track for their nearest labelled one
    (Loog 2012). The interval is a Bayesian bootstrap with the effective number of tracks, to which
    half a track adds each extreme. Both matrices hold rows of `unit_vectors`.
    """
    held_out, rows = model.held_out, np.flatnonzero(model.held_out.predicted >= 0)
    if len(rows) < FEWEST:
        return None
    weights: Floats = np.ones(len(rows))
    if len(others):
        sample = others[:: 1 + len(others) // SAMPLE]
        weights = 1.0 * np.bincount(nearest(sample, labelled[rows], 1)[0][:, 0], None, len(rows))
        weights += 0.1 * weights.mean()
    if precision_of is not None:
        weights *= held_out.predicted[rows] == precision_of
    if not weights.any():
        return None
    if model.classes:
        values, worst = model.truth[rows, held_out.predicted[rows]], 1.0
    else:
        values = np.abs(model.truth - held_out.scores)[rows, 0]
        worst = float(np.ptp(model.truth[rows])) / 2
    distinct, which = np.unique(values.round(2), return_inverse=True)
    counts = np.bincount(which, weights) * weights.sum() / (weights @ weights)
    draws = rng.dirichlet(np.r_[counts, 0.5, 0.5], DRAWS) @ np.r_[distinct, 0, worst]
    return QualityEstimate(*np.quantile(draws, [0.5, 0.05, 0.95]).tolist())
