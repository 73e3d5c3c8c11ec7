"""Measures that follow from the confusion counts of each class against the rest.

Unless a measure says otherwise, its overall value is the mean over the classes.
"""

import numpy as np

from amuse_py.plugin import Floats, Measure, Outcome, Plugin, defined_mean


def recall(outcome: Outcome) -> Floats:
    hits, _, misses, _ = outcome.counts
    return hits / (hits + misses)


def specificity(outcome: Outcome) -> Floats:
    _, false_alarms, _, rejections = outcome.counts
    return rejections / (rejections + false_alarms)


class Accuracy(Measure):
    """The share of tracks that are right; for one class, (N − FP − FN) / N."""

    name = "accuracy"

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, rejections = outcome.counts
        return (hits + rejections) / (hits + false_alarms + misses + rejections)

    def overall(self, outcome: Outcome) -> Floats:
        hits, _, misses, _ = outcome.counts
        return hits.sum(axis=1) / (hits + misses).sum(axis=1)


class BalancedError(Measure):
    """1 less the mean recall; for one class, ½ (FN / (TP + FN) + FP / (TN + FP)).

    It is undefined unless the test tracks have two classes. A constant answer to a yes-or-no
    question scores 0.5.
    """

    name = "balanced_error"
    lower_is_better = True

    def per_class(self, outcome: Outcome) -> Floats:
        return 1 - (recall(outcome) + specificity(outcome)) / 2

    def overall(self, outcome: Outcome) -> Floats:
        recalls = recall(outcome)
        return np.where((~np.isnan(recalls)).sum(axis=1) > 1, 1 - defined_mean(recalls, 1), np.nan)


class Precision(Measure):
    """TP / (TP + FP). A class that has tracks but is never predicted scores 0."""

    name = "precision"

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, _ = outcome.counts
        calls = hits + false_alarms
        return hits / np.where(calls > 0, calls, misses)


class Recall(Measure):
    """TP / (TP + FN); undefined for a class without test tracks."""

    name = "recall"

    def per_class(self, outcome: Outcome) -> Floats:
        return recall(outcome)


class F1(Measure):
    """The harmonic mean of precision and recall, 2 TP / (2 TP + FP + FN)."""

    name = "f1"

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, _ = outcome.counts
        return 2 * hits / (2 * hits + false_alarms + misses)


PLUGINS: list[type[Plugin]] = [Accuracy, BalancedError, Precision, Recall, F1]
