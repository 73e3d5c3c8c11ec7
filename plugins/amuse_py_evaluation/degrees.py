"""Measures of the scores themselves, against crisp or fuzzy labels.

Those that rank are computed for all bootstrap resamples at once. They equal scikit-learn's and
scipy's, which would take a call for each resample.
"""

from abc import abstractmethod

import numpy as np

from amuse_py.plugin import Floats, Ints, Measure, Outcome, Plugin, kernel

MOST_VALUES = 1 << 21


class Error(Measure):
    lower_is_better = True

    def mean(self, outcome: Outcome, errors: Floats) -> Floats:
        return outcome.total(errors) / outcome.total(np.ones((len(errors), 1)))


class AbsoluteError(Error):
    """The mean of |membership − score|. A crisp label is a membership of 0 or 1."""

    name = "absolute_error"

    def per_class(self, outcome: Outcome) -> Floats:
        return self.mean(outcome, np.abs(outcome.memberships - outcome.scores))


class SquaredError(Error):
    """The mean of (membership − score)²; for crisp labels, the Brier score."""

    name = "squared_error"

    def per_class(self, outcome: Outcome) -> Floats:
        return self.mean(outcome, np.square(outcome.memberships - outcome.scores))


class OfScores(Measure):
    """Judges one class's scores at a time."""

    @abstractmethod
    def of(self, truth: Floats, scores: Floats, weights: Floats) -> Floats:
        """A value for each row of `weights`, which has a column for each item."""

    def truth(self, outcome: Outcome) -> Floats:
        return outcome.memberships

    def per_class(self, outcome: Outcome) -> Floats:
        values = np.full((len(outcome.weights), outcome.classes), np.nan)
        if not (items := len(outcome.truth)):
            return values
        truth, step = self.truth(outcome), max(1, MOST_VALUES // items)
        # Rounding keeps floating-point noise from breaking ties.
        pairs = list(zip(truth.T.round(12), outcome.scores.T.round(12), strict=True))
        for first in range(0, len(values), step):
            weights = outcome.weights[first : first + step][:, outcome.blocks]
            values[first : first + step] = np.transpose([self.of(*p, weights) for p in pairs])
        return values


class Ranking(OfScores):
    def truth(self, outcome: Outcome) -> Floats:
        return np.eye(outcome.classes)[outcome.truth]


class RocAuc(Ranking):
    """The area under the ROC curve: the chance that a track of the class outscores another's."""

    name = "roc_auc"

    def of(self, truth: Floats, scores: Floats, weights: Floats) -> Floats:
        members, others = _totals(scores, weights * truth), _totals(scores, weights * (1 - truth))
        beaten = others.cumsum(axis=1) - others / 2
        return np.vecdot(members, beaten) / (members.sum(axis=1) * others.sum(axis=1))


class AveragePrecision(Ranking):
    """The mean, over a class's tracks, of the precision at that track's score."""

    name = "average_precision"

    def of(self, truth: Floats, scores: Floats, weights: Floats) -> Floats:
        members, calls = _totals(-scores, weights * truth), _totals(-scores, weights)
        precision = np.nan_to_num(members.cumsum(axis=1) / calls.cumsum(axis=1))
        return np.vecdot(members, precision) / members.sum(axis=1)


class Pearson(OfScores):
    """Pearson's correlation of memberships and scores; undefined if either is constant."""

    name = "pearson"

    def of(self, truth: Floats, scores: Floats, weights: Floats) -> Floats:
        return _correlation(truth, scores, weights)


class Spearman(OfScores):
    """Spearman's rank correlation of memberships and scores; undefined if either is constant."""

    name = "spearman"

    def of(self, truth: Floats, scores: Floats, weights: Floats) -> Floats:
        return _correlation(_ranks(truth, weights), _ranks(scores, weights), weights)


class Kendall(OfScores):
    """Kendall's τ-b of memberships and scores; undefined if either is constant."""

    name = "kendall"

    def of(self, truth: Floats, scores: Floats, weights: Floats) -> Floats:
        order = np.argsort(scores)
        levels, ranks = np.unique(truth[order], return_inverse=True)
        ordered = np.ascontiguousarray(weights[:, order], np.float64)
        excess = _concordance(ranks, len(levels), scores[order].astype(np.float64), ordered)
        untied = [
            (weights.sum(axis=1) ** 2 - (_totals(values, weights) ** 2).sum(axis=1)) / 2
            for values in (truth, scores)
        ]
        return excess / np.sqrt(np.where(np.min(untied, axis=0) > 0, np.prod(untied, 0), np.nan))


@kernel
def _concordance(ranks: Ints, levels: int, scores: Floats, weights: Floats) -> Floats:
    """Concordant less discordant pairs under each weighting, for items sorted by score."""
    excess = np.zeros(len(weights))
    for row, weight in enumerate(weights):
        # A Fenwick tree of the weight of each rank among the items with a lower score.
        tree, alike = np.zeros(levels + 1), np.zeros(levels)
        entered, total = 0, 0.0
        for item in range(len(scores)):
            while scores[entered] < scores[item]:
                node = ranks[entered] + 1
                while node <= levels:
                    tree[node] += weight[entered]
                    node += node & -node
                alike[ranks[entered]] += weight[entered]
                total += weight[entered]
                entered += 1
            below, node = 0.0, ranks[item]
            while node:
                below += tree[node]
                node -= node & -node
            excess[row] += weight[item] * (2 * below + alike[ranks[item]] - total)
    return excess


def _totals(values: Floats, weights: Floats) -> Floats:
    """The weight of each distinct value, the lowest first; shape (weightings, distinct)."""
    order = np.argsort(values)
    firsts = np.unique(values[order], return_index=True)[1]
    return np.add.reduceat(weights[:, order], firsts, axis=1)


def _ranks(values: Floats, weights: Floats) -> Floats:
    totals = _totals(values, weights)
    return (totals.cumsum(axis=1) - totals / 2)[:, np.unique(values, return_inverse=True)[1]]


def _correlation(first: Floats, second: Floats, weights: Floats) -> Floats:
    shares = weights / weights.sum(axis=1, keepdims=True)
    a, b = (values - np.vecdot(shares, values)[:, None] for values in (first, second))
    variances = np.array([np.vecdot(shares, a * a), np.vecdot(shares, b * b)])
    varies = variances.min(axis=0) > 1e-20 * max(np.abs(first).max(), 1) ** 2
    return np.where(varies, np.vecdot(shares, a * b) / np.sqrt(variances.prod(axis=0)), np.nan)


PLUGINS: list[type[Plugin]] = [
    AbsoluteError,
    SquaredError,
    RocAuc,
    AveragePrecision,
    Pearson,
    Spearman,
    Kendall,
]
