"""Resamples whole groups: a bootstrap for intervals, and a jackknife for paired tests.

A plain bootstrap knows only what it has seen, so ten right answers of ten give "1.00 to 1.00".
Here each resample also holds one unseen group of a random weight, which is either all right
or all wrong. For a proportion that is close to the mid-p interval, and it carries over to groups
and to any measure.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from amuse_py.cache.digests import seeded_rng
from amuse_py.models.predictions import Predictions
from amuse_py.plugin import Floats, Ints, Outcome

RESAMPLES = 1000
MAX_BLOCKS = 500
MAX_UNSEEN = 200
"""The unseen group is modelled on at most so many items of each class."""
WORSE = 2.5
"""The factor by which the all-wrong group's errors in a number exceed the real ones."""
WIDER = 2.5
"""The factor by which the all-right group's true numbers are spread around their mean."""


class Resampling(NamedTuple):
    """How often each block of tracks counts in each resample."""

    groups: Ints
    """The distinct groups, in order."""
    blocks: Ints
    """Each group's block. Very many groups are merged at random, which is as valid."""
    weights: Floats
    """How often each block counts, of shape (resamples, blocks)."""
    unseen: Floats
    """The weights of a group that is all right and of one that is all wrong; (resamples, 2)."""
    size: float = 1
    """The unseen group is this share of an average one, but at least a track."""
    with_scores: bool = True
    """Whether the unseen group's scores are right or wrong too, and not only its classes."""

    @classmethod
    def bootstrap(cls, groups: Ints, seed: int, inflation: float = 1) -> Self:
        """Bootstrap weights. To inflate the variance, fewer blocks are drawn with more weight."""
        rng, groups = seeded_rng(seed), np.unique(groups)
        count = min(len(groups), MAX_BLOCKS)
        resamples, draws = RESAMPLES * (count > 1), max(1, round(count / inflation))
        drawn = rng.integers(count, size=(resamples, draws)) + count * np.c_[:resamples]
        weights = np.bincount(drawn.ravel(), minlength=resamples * count).reshape(-1, count)
        # An exponential weight against the real groups' summed ones, as in Rubin's bootstrap.
        unseen = rng.f(2, 2 * draws, (resamples, 1)) * np.eye(2)[np.arange(resamples) % 2]
        scale = count / draws
        return cls(groups, rng.permutation(len(groups)) % count, scale * weights, scale * unseen)

    @classmethod
    def jackknife(cls, groups: Ints) -> Self:
        """Leave-one-block-out weights, after two rows that add an all-right or all-wrong group."""
        groups = np.unique(groups)
        count = min(len(groups), MAX_BLOCKS)
        blocks = seeded_rng().permutation(len(groups)) % count
        weights = np.vstack([np.ones((2, count)), 1 - np.eye(count)])
        return cls(groups, blocks, weights, np.eye(count + 2, 2), with_scores=False)

    def of(self, groups: Ints) -> Ints:
        return self.blocks[np.searchsorted(self.groups, groups)]

    def outcome(self, real: Predictions, groups: Ints, share: float | None) -> Outcome:
        """The real items followed by the unseen ones. `groups` has an entry for each track.

        A score of one class needs an unseen group of each class. A score of all needs only one,
        or its `share` of one among several targets, and the rarer classes make up most of it.
        """
        classes, members = np.unique(real.truth, return_inverse=True)
        class_items = [np.flatnonzero(members == index) for index in range(len(classes))]
        tracks = [np.unique(real.tracks[items]) for items in class_items]
        rarity = 1 / np.array([len(np.unique(groups[some])) for some in tracks])
        least = 1 / np.array(list(map(len, tracks)))
        masses = np.bincount(members) * np.maximum(self.size * rarity, least)
        if share is not None:
            masses *= share * rarity / rarity.sum()
        if "recording" not in real.facts:  # An event needs the items on both its sides.
            class_items = [items[:: -(-len(items) // MAX_UNSEEN)] for items in class_items]
        items = np.concatenate([np.zeros(0, np.intp), *class_items])
        unseen = _unseen(real, items, classes, self.with_scores)
        first = self.weights.shape[1] + members[items]
        blocks = np.concatenate([self.of(groups[real.tracks]), first, first + len(classes)])
        weights = np.hstack(
            [self.weights, np.kron(self.unseen, masses / list(map(len, class_items)))]
        )
        outcome = Predictions.joined([real, *unseen]).outcome()
        return replace(outcome, blocks=blocks, weights=weights)


def _unseen(
    real: Predictions, items: Ints, classes: Ints, with_scores: bool
) -> Iterator[Predictions]:
    """Two copies of these items: one with right answers, and one with wrong answers."""
    model, width = real.only(items), real.scores.shape[1]
    choices = classes if len(classes) > 1 else np.arange(width)
    wrong = choices[(np.searchsorted(choices, model.truth) + 1) % len(choices)]
    lowest, highest = real.scores.min(0, initial=np.inf), real.scores.max(0, initial=-np.inf)
    for copy, predicted in enumerate([model.truth, wrong], 1):
        truth, scores = model.memberships, model.scores
        if with_scores and not real.target.is_graded:
            scores = np.where(np.arange(width) == predicted[:, None], highest, lowest)
        elif with_scores and len(items):
            truth, scores = _numbers(truth, scores, right=copy == 1)
            if real.target.classes:
                truth, scores = truth.clip(0, 1), scores.clip(0, 1)
        facts = dict(model.facts)
        if "recording" in facts:
            facts["recording"] = facts["recording"] + copy / 4
        if "true_event" in facts:
            facts["predicted_event"] = facts["true_event"]
        yield replace(model, memberships=truth, predicted=predicted, scores=scores, facts=facts)


def _numbers(truth: Floats, scores: Floats, right: bool) -> tuple[Floats, Floats]:
    """An unseen group's true and predicted numbers, scaled by the real values and errors."""
    deviations = truth - truth.mean(axis=0)
    if not right:
        return truth, truth - WORSE * np.copysign(scores - truth, deviations)
    # A correlation would not notice right answers among predictions of a much wider spread.
    stretch = max(1, scores.std(axis=0).mean() / (WIDER * truth.std(axis=0).mean() or np.inf))
    wider = truth + (WIDER - 1) * deviations
    return wider, wider + (stretch - 1) * WIDER * deviations


def interval(value: float, resamples: Floats) -> tuple[float, float]:
    """The central 95 % of the resamples in which a score is defined, reaching to the score."""
    defined = np.sort(resamples[~np.isnan(resamples)])
    if np.isnan(value) or not len(defined):
        return np.nan, np.nan
    tail = len(defined) // 40
    return min(value, float(defined[tail])), max(value, float(defined[-1 - tail]))


def median_interval(values: Floats, groups: Ints, seed: int) -> tuple[float, float]:
    """The 95 % bootstrap interval of a median, or NaN with fewer than five groups."""
    drawn, order = Resampling.bootstrap(groups, seed), np.argsort(values)
    size = len(groups) / len(np.unique(groups))
    lowest, highest = size * drawn.unseen.T
    ordered = np.r_[-np.inf, values[order], np.inf]
    blocks, medians = drawn.of(groups[order]), []
    for weights, low, high in zip(drawn.weights, lowest, highest, strict=True):
        below = np.r_[low, weights[blocks], high].cumsum()
        medians.append(ordered[np.searchsorted(below, below[-1] / 2)])
    bounds = interval(float(np.median(values)), np.array(medians))
    return bounds if len(drawn.groups) > 4 and np.isfinite(bounds).all() else (np.nan, np.nan)
