"""Measures that follow from the confusion counts of each class against the rest.

Unless a measure says otherwise, its overall value is the mean over the classes.
"""

from abc import abstractmethod

import numpy as np

from amuse_py.plugin import Floats, Mask, Measure, Outcome, Plugin, defined_mean


def recall(outcome: Outcome) -> Floats:
    hits, _, misses, _ = outcome.counts
    return hits / (hits + misses)


def specificity(outcome: Outcome) -> Floats:
    _, false_alarms, _, rejections = outcome.counts
    return rejections / (rejections + false_alarms)


class Accuracy(Measure):
    """The share of tracks that are right; for one class, (N − FP − FN) / N."""

    name = "accuracy"
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, rejections = outcome.counts
        return (hits + rejections) / (hits + false_alarms + misses + rejections)

    def overall(self, outcome: Outcome) -> Floats:
        hits, _, misses, _ = outcome.counts
        return hits.sum(axis=1) / (hits + misses).sum(axis=1)


class FoldAccuracy(Measure):
    """The mean of the folds' accuracies, in which a small fold counts as much as a large one."""

    name = "fold_accuracy"
    needs = ("fold",)
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        classes = np.arange(outcome.classes)
        right = (outcome.truth[:, None] == classes) == (outcome.predicted[:, None] == classes)
        return _mean_over_folds(outcome, right)

    def overall(self, outcome: Outcome) -> Floats:
        return _mean_over_folds(outcome, (outcome.truth == outcome.predicted)[:, None])[:, 0]


def _mean_over_folds(outcome: Outcome, right: Mask) -> Floats:
    outcome.require_classes()
    folds = np.nan_to_num(outcome.fact("fold"))[:, None]
    tested = (folds == fold for fold in np.unique(folds))
    shares = [outcome.total(right * rows) / outcome.total(rows * 1.0) for rows in tested]
    return defined_mean(np.array(shares), 0)


class BalancedError(Measure):
    """1 less the mean recall; for one class, ½ (FN / (TP + FN) + FP / (TN + FP)).

    It is undefined unless the test tracks have two classes. A constant answer to a yes-or-no
    question scores 0.5.
    """

    name = "balanced_error"
    needs_scores = False
    lower_is_better = True

    def per_class(self, outcome: Outcome) -> Floats:
        return 1 - (recall(outcome) + specificity(outcome)) / 2

    def overall(self, outcome: Outcome) -> Floats:
        recalls = recall(outcome)
        return np.where((~np.isnan(recalls)).sum(axis=1) > 1, 1 - defined_mean(recalls, 1), np.nan)


class Precision(Measure):
    """TP / (TP + FP). A class that has tracks but is never predicted scores 0."""

    name = "precision"
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, _ = outcome.counts
        calls = hits + false_alarms
        return hits / np.where(calls > 0, calls, misses)


class Recall(Measure):
    """TP / (TP + FN); undefined for a class without test tracks."""

    name = "recall"
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        return recall(outcome)


class F1(Measure):
    """The harmonic mean of precision and recall, 2 TP / (2 TP + FP + FN)."""

    name = "f1"
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, _ = outcome.counts
        return 2 * hits / (2 * hits + false_alarms + misses)


class TwoSidedF1(Measure):
    """The mean of the F1 of "yes" and the F1 of "no", by which OpenMIC's tags are scored."""

    name = "two_sided_f1"
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, rejections = outcome.counts
        right = np.array([hits, rejections])
        return defined_mean(2 * right / (2 * right + false_alarms + misses), 0)


class Specificity(Measure):
    """TN / (TN + FP): the share of the other classes' tracks that are not given this one."""

    name = "specificity"
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        return specificity(outcome)


class OfRates(Measure):
    """A formula in the recall R and the specificity S. Where it is infinite, it is undefined."""

    needs_scores = False

    @abstractmethod
    def formula(self, r: Floats, s: Floats) -> Floats: ...

    def per_class(self, outcome: Outcome) -> Floats:
        return _finite(self.formula(recall(outcome), specificity(outcome)))


class Youden(OfRates):
    """Youden's index, recall + specificity − 1: 0 for a guess and 1 if all is right."""

    name = "youden"

    def formula(self, r: Floats, s: Floats) -> Floats:
        return r + s - 1


class GeometricMean(OfRates):
    """√(recall · specificity), which is 0 for a constant answer."""

    name = "geometric_mean"

    def formula(self, r: Floats, s: Floats) -> Floats:
        return np.sqrt(r * s)


class Unbounded(OfRates):
    """A mean over the classes would leave out the best ones, so the rates are averaged first."""

    def overall(self, outcome: Outcome) -> Floats:
        r, s = defined_mean(recall(outcome), 1), defined_mean(specificity(outcome), 1)
        return _finite(self.formula(r, s))


class PositiveLikelihoodRatio(Unbounded):
    """Recall / (1 − specificity); undefined without a false positive.

    The overall value is that of the mean recall and the mean specificity.
    """

    name = "positive_likelihood_ratio"

    def formula(self, r: Floats, s: Floats) -> Floats:
        return r / (1 - s)


class NegativeLikelihoodRatio(Unbounded):
    """(1 − recall) / specificity; undefined without a true negative.

    The overall value is that of the mean recall and the mean specificity.
    """

    name = "negative_likelihood_ratio"
    lower_is_better = True

    def formula(self, r: Floats, s: Floats) -> Floats:
        return (1 - r) / s


class DiscriminantPower(Unbounded):
    """√3 / π · (log₁₀ (R / (1 − R)) + log₁₀ (S / (1 − S))) for the recall R and the specificity S.

    It is undefined if either is 0 or 1. The overall value is that of the mean R and the mean S.
    """

    name = "discriminant_power"

    def formula(self, r: Floats, s: Floats) -> Floats:
        return np.sqrt(3) / np.pi * (np.log10(r / (1 - r)) + np.log10(s / (1 - s)))


def _finite(values: Floats) -> Floats:
    return np.where(np.isinf(values), np.nan, values)


PLUGINS: list[type[Plugin]] = [
    Accuracy,
    FoldAccuracy,
    BalancedError,
    Precision,
    Recall,
    F1,
    TwoSidedF1,
    Specificity,
    Youden,
    GeometricMean,
    PositiveLikelihoodRatio,
    NegativeLikelihoodRatio,
    DiscriminantPower,
]
