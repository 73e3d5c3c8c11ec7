"""What held-out predictions tell: which labels look wrong, and how good the model is."""

from typing import NamedTuple

import numpy as np

from amuse_py.plugin import FittedModel, Floats, Ints, Mask
from amuse_py_labelling.similarity import nearest

FEWEST, FEWEST_OF_A_KIND = 20, 5
"""No estimate is made from fewer held-out labels, or with fewer in the second commonest class."""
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
    model: FittedModel, labelled: Floats, others: Floats, rng: np.random.Generator
) -> QualityEstimate | None:
    """The accuracy, or a number's mean error, on the unlabelled `others`.

    Both matrices hold rows of `unit_vectors`, and `labelled` has one for each row of the fit.
    """
    if (rows := _held_out_rows(model)) is None:
        return None
    if model.classes:
        values, worst = model.truth[rows, model.held_out.predicted[rows]], 1.0
    else:
        values = np.abs(model.truth - model.held_out.scores)[rows, 0]
        worst = float(np.ptp(model.truth[rows])) / 2
    return _interval(_draw_means(values, worst, labelled[rows], others, rng))


def estimate_yes(
    model: FittedModel,
    yes: int,
    labelled: Floats,
    others: Floats,
    is_offered: Mask,
    rng: np.random.Generator,
) -> dict[str, QualityEstimate]:
    """The `precision` and `recall` of the class `yes`, which the model gives where `is_offered`.

    The share of members is estimated among the offers and among the rest, each from the labelled
    tracks with the same held-out answer. A model that offers few tracks thus cannot seem thorough.
    """
    if (rows := _held_out_rows(model)) is None:
        return {}
    says_yes = model.held_out.predicted[rows] == yes
    precision, missed = (
        _draw_means(model.truth[alike, yes], 1, labelled[alike], others[side], rng)
        for alike, side in ((rows[says_yes], is_offered), (rows[~says_yes], ~is_offered))
    )
    # Without other tracks, the labelled ones stand for those to come.
    offers = is_offered.mean() if len(others) else says_yes.mean()
    hits = offers * precision
    estimates = {"recall": _interval(hits / (hits + (1 - offers) * missed))}
    if offers and says_yes.sum() >= FEWEST_OF_A_KIND:
        return {"precision": _interval(precision)} | estimates
    return estimates


def _held_out_rows(model: FittedModel) -> Ints | None:
    """The rows with a held-out answer, or None if they are too few to tell anything."""
    rows = np.flatnonzero(model.held_out.predicted >= 0)
    is_one_sided = model.classes and np.sort(model.truth[rows].sum(axis=0))[-2] < FEWEST_OF_A_KIND
    return None if len(rows) < FEWEST or is_one_sided else rows


def _draw_means(
    values: Floats, highest: float, labelled: Floats, others: Floats, rng: np.random.Generator
) -> Floats:
    """Draws of the mean that values from 0 to `highest` of labelled tracks would have on `others`.

    Suggested tracks are no random sample: they lie where the model is unsure. So each value counts
    for as many of the others as have its track for their nearest labelled one (Loog 2012). This is
    a Bayesian bootstrap with the effective number of tracks, plus half a track at each extreme.
    """
    weights: Floats = np.ones(len(values))
    if len(others) and len(values):
        sample = others[:: 1 + len(others) // SAMPLE]
        weights = 1.0 * np.bincount(nearest(sample, labelled, 1)[0][:, 0], None, len(values))
        weights += 0.1 * weights.mean()
    distinct, which = np.unique(values.round(2), return_inverse=True)
    counts = np.bincount(which, weights) * weights.sum() / max(weights @ weights, 1e-9)
    return rng.dirichlet(np.r_[counts, 0.5, 0.5], DRAWS) @ np.r_[distinct, 0, highest]


def _interval(draws: Floats) -> QualityEstimate:
    return QualityEstimate(*np.quantile(draws, [0.5, 0.05, 0.95]).tolist())
