"""Measures of the scores themselves, against classes, memberships or numbers.

Those that rank are computed for all bootstrap resamples at once. They equal scikit-learn's and
scipy's, which would take a call for each resample.
"""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
import scipy
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Measure, Outcome, Plugin, kernel

MOST_VALUES = 1 << 19
"""Items times weightings that are ranked at a time, so that they stay in the processor's cache."""


class Error(Measure):
    needs_scores = True
    lower_is_better = True

    def mean(self, outcome: Outcome, errors: Floats) -> Floats:
        return outcome.total(errors) / outcome.total(np.ones((len(errors), 1)))


class AbsoluteError(Error):
    """The mean of |truth − prediction|. A class is a truth of 0 or 1, against its score."""

    name = "absolute_error"

    def per_class(self, outcome: Outcome) -> Floats:
        return self.mean(outcome, np.abs(outcome.memberships - outcome.scores))


class SquaredError(Error):
    """The mean of (truth − prediction)²; for classes, the Brier score."""

    name = "squared_error"

    def per_class(self, outcome: Outcome) -> Floats:
        return self.mean(outcome, np.square(outcome.memberships - outcome.scores))


class MomentMeasure(Measure):
    """A formula in the variances of truth and prediction, their covariance and the mean error."""

    needs_scores = True

    @abstractmethod
    def formula(self, truth: Floats, scores: Floats, shared: Floats, bias: Floats) -> Floats:
        """The variance of a constant is exactly 0."""

    def per_class(self, outcome: Outcome) -> Floats:
        sides = np.array([outcome.memberships, outcome.scores], np.float64)
        centres = sides.sum(axis=1, keepdims=True) / max(1, sides.shape[1])
        a, b = sides - centres
        sums = outcome.total(np.hstack([a, b, a * a, b * b, a * b, np.ones((len(a), 1))]))
        mean_a, mean_b, aa, bb, ab = np.split(sums[:, :-1] / sums[:, -1:], 5, axis=1)
        truth, scores = (
            np.where(square - mean**2 > 1e-12 * square + 1e-20 * centre**2, square - mean**2, 0)
            for square, mean, centre in ((aa, mean_a, centres[0]), (bb, mean_b, centres[1]))
        )
        bias = mean_b - mean_a + centres[1] - centres[0]
        return self.formula(truth, scores, ab - mean_a * mean_b, bias)


class R2(MomentMeasure):
    """The share of the truth's variance that is explained: 0 for its mean, below 0 for worse."""

    name = "r2"

    def formula(self, truth: Floats, scores: Floats, shared: Floats, bias: Floats) -> Floats:
        return (2 * shared - scores - bias**2) / _positive(truth)


class Concordance(MomentMeasure):
    """Lin's concordance: Pearson's correlation, lowered by any difference in mean or spread."""

    name = "concordance"

    def formula(self, truth: Floats, scores: Floats, shared: Floats, bias: Floats) -> Floats:
        return 2 * shared / _positive(truth + scores + bias**2)


class Pearson(MomentMeasure):
    """Pearson's correlation of truth and prediction; undefined if either is constant."""

    name = "pearson"

    def formula(self, truth: Floats, scores: Floats, shared: Floats, bias: Floats) -> Floats:
        return (shared / np.sqrt(_positive(truth * scores))).clip(-1, 1)


class CalibrationError(Measure):
    """The mean gap between `confidence` and the share that is right, in bins of confidence.

    Among three or more classes, that of a class covers the tracks that were given it. Without a
    `confidence`, the score of the predicted class stands in.
    """

    name = "calibration_error"
    needs_scores = True
    lower_is_better = True
    needs = ("confidence",)

    bins: int = Field(10, ge=1, le=100)
    """How many equal parts of the range from 0 to 1."""

    def overall(self, outcome: Outcome) -> Floats:
        return self._of(outcome, np.zeros_like(outcome.predicted), 1)[:, 0]

    def per_class(self, outcome: Outcome) -> Floats:
        if outcome.classes == 2:
            return self.overall(outcome)[:, None].repeat(2, axis=1)
        return self._of(outcome, outcome.predicted.clip(0), outcome.classes)

    def _of(self, outcome: Outcome, part: Ints, parts: int) -> Floats:
        outcome.require_classes()
        stated, score = (
            outcome.fact("confidence"),
            outcome.scores[range(len(part)), outcome.predicted],
        )
        confidence = np.where(np.isnan(stated), score, stated).clip(0, 1)
        bins = part * self.bins + np.minimum(confidence * self.bins, self.bins - 1).astype(np.intp)
        gaps = confidence - (outcome.truth == outcome.predicted)
        sums = _tally(outcome, bins, parts * self.bins, gaps) @ outcome.weights.T
        sizes = _tally(outcome, part, parts) @ outcome.weights.T
        return (np.abs(sums).reshape(parts, self.bins, -1).sum(axis=1) / sizes).T


class RankMeasure(Measure):
    """Judges the order of one class's scores at a time."""

    needs_scores = True

    @abstractmethod
    def of(self, outcome: Outcome, index: int, scores: Ints) -> Floats:
        """A value for each weighting, from the ranks of the scores of the class `index`."""

    def per_class(self, outcome: Outcome) -> Floats:
        if not len(outcome.truth):
            return np.full((len(outcome.weights), outcome.classes), np.nan)
        columns = enumerate(outcome.scores.T)
        return np.column_stack([self.of(outcome, n, _ranks(scores)) for n, scores in columns])


class Ranking(RankMeasure):
    @abstractmethod
    def formula(self, members: Floats, others: Floats) -> Floats:
        """The measure from the weights (levels, weightings) at each score, the highest first."""

    def of(self, outcome: Outcome, index: int, scores: Ints) -> Floats:
        outcome.require_classes()
        member = outcome.truth == index
        # Between the scores of two members, the order of the other tracks does not matter.
        steps = np.unique(-scores[member])
        levels = np.searchsorted(steps, -scores) + np.searchsorted(steps, -scores, "right")
        sides = [
            _tally(outcome, levels, 2 * len(steps) + 1, 1.0 * side) for side in (member, ~member)
        ]
        pieces = _pieces(outcome, 2 * len(steps) + 1)
        return np.concatenate([self.formula(sides[0] @ w, sides[1] @ w) for w in pieces])


class RocAuc(Ranking):
    """The area under the ROC curve: the chance that a track of the class outscores another's."""

    name = "roc_auc"

    def formula(self, members: Floats, others: Floats) -> Floats:
        above = members.cumsum(axis=0) - members / 2
        return _inner(others, above) / (members.sum(axis=0) * others.sum(axis=0))


class AveragePrecision(Ranking):
    """The mean, over a class's tracks, of the precision at that track's score."""

    name = "average_precision"

    def formula(self, members: Floats, others: Floats) -> Floats:
        calls = np.maximum((members + others).cumsum(axis=0), 1e-300)
        return _inner(members, members.cumsum(axis=0) / calls) / members.sum(axis=0)


class RankCorrelation(RankMeasure):
    @abstractmethod
    def formula(self, outcome: Outcome, truth: Ints, scores: Ints, weights: Floats) -> Floats:
        """The correlation under weights of the shape (blocks, weightings)."""

    def of(self, outcome: Outcome, index: int, scores: Ints) -> Floats:
        truth, pieces = _ranks(outcome.memberships[:, index]), _pieces(outcome, len(scores))
        return np.concatenate([self.formula(outcome, truth, scores, w) for w in pieces]).clip(-1, 1)


class Spearman(RankCorrelation):
    """Spearman's rank correlation of truth and prediction; undefined if either is constant."""

    name = "spearman"

    def formula(self, outcome: Outcome, truth: Ints, scores: Ints, weights: Floats) -> Floats:
        a, spread_a = _centred_ranks(truth, outcome.blocks, weights)
        b, spread_b = _centred_ranks(scores, outcome.blocks, weights)
        shared = _rank_products(a, b, truth, scores, outcome.blocks, weights)
        return shared / np.sqrt(_positive(spread_a * spread_b))


class Kendall(RankCorrelation):
    """Kendall's τ-b of truth and prediction; undefined if either is constant."""

    name = "kendall"

    def formula(self, outcome: Outcome, truth: Ints, scores: Ints, weights: Floats) -> Floats:
        order = np.argsort(scores)
        excess = _concordance(truth[order], scores[order], outcome.blocks[order], weights)
        a, b = (_level_totals(ranks, outcome.blocks, weights) for ranks in (truth, scores))
        untied = [_inner(totals, totals.sum(axis=0) - totals) / 2 for totals in (a, b)]
        return excess / np.sqrt(_positive(untied[0] * untied[1]))


@kernel
def _level_totals(ranks: Ints, blocks: Ints, weights: Floats) -> Floats:
    totals = np.zeros((ranks.max() + 1, weights.shape[1]))
    for item in range(len(ranks)):
        total, weight = totals[ranks[item]], weights[blocks[item]]
        for row in range(len(total)):
            total[row] += weight[row]
    return totals


@kernel
def _centred_ranks(ranks: Ints, blocks: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Each level's mid-rank less the mean rank under each weighting, and their sum of squares."""
    levels = _level_totals(ranks, blocks, weights)
    below, spread = np.zeros(weights.shape[1]), np.zeros(weights.shape[1])
    for level in levels:
        for row in range(len(level)):
            below[row] -= level[row] / 2
    for level in levels:
        for row in range(len(level)):
            total = level[row]
            level[row] = below[row] + total / 2
            below[row] += total
            spread[row] += total * level[row] ** 2
    return levels, spread


@kernel
def _rank_products(
    a: Floats, b: Floats, truth: Ints, scores: Ints, blocks: Ints, weights: Floats
) -> Floats:
    sums = np.zeros(weights.shape[1])
    for item in range(len(truth)):
        first, second, weight = a[truth[item]], b[scores[item]], weights[blocks[item]]
        for row in range(len(sums)):
            sums[row] += first[row] * second[row] * weight[row]
    return sums


@kernel
def _concordance(ranks: Ints, scores: Ints, blocks: Ints, weights: Floats) -> Floats:
    """Concordant less discordant pairs under each weighting, for items sorted by score."""
    levels, rows = ranks.max() + 1, weights.shape[1]
    # A Fenwick tree of the weight of each rank among the items with a lower score.
    tree, alike = np.zeros((levels + 1, rows)), np.zeros((levels, rows))
    excess, total, entered = np.zeros(rows), np.zeros(rows), 0
    for item in range(len(scores)):
        while scores[entered] < scores[item]:
            node, weight = ranks[entered] + 1, weights[blocks[entered]]
            while node <= levels:
                for row in range(rows):
                    tree[node, row] += weight[row]
                node += node & -node
            for row in range(rows):
                alike[ranks[entered], row] += weight[row]
                total[row] += weight[row]
            entered += 1
        node, weight = ranks[item], weights[blocks[item]]
        for row in range(rows):
            excess[row] += weight[row] * (alike[node, row] - total[row])
        while node:
            for row in range(rows):
                excess[row] += 2 * weight[row] * tree[node, row]
            node -= node & -node
    return excess


def _ranks(values: Floats) -> Ints:
    """Ranks from 0 without gaps. Rounding keeps floating-point noise from breaking ties."""
    return np.unique(values.round(12), return_inverse=True)[1]


def _tally(outcome: Outcome, rows: Ints, count: int, values: Floats | None = None) -> Floats:
    """A sparse matrix of the sums of `values`, or of the items, for each row and block."""
    values = np.ones(len(rows)) if values is None else values
    shape = count, outcome.weights.shape[1]
    return scipy.sparse.csr_array((values, (rows, outcome.blocks)), shape)


def _pieces(outcome: Outcome, levels: int) -> Iterator[Floats]:
    """The weights, a few weightings at a time, in the shape (blocks, weightings)."""
    step = max(16, MOST_VALUES // levels)
    for first in range(0, len(outcome.weights), step):
        yield np.ascontiguousarray(outcome.weights[first : first + step].T, np.float64)


def _inner(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


PLUGINS: list[type[Plugin]] = [
    AbsoluteError,
    SquaredError,
    RocAuc,
    AveragePrecision,
    CalibrationError,
    R2,
    Concordance,
    Pearson,
    Spearman,
    Kendall,
]
