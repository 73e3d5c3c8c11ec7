"""Turns any classifier's scores into probabilities."""

from dataclasses import replace

import numpy as np
from pydantic import Field, field_validator

from amuse_py.plugin import Classifier, Floats, Ints, Rows, State
from amuse_py_learning.arrays import softmax
from amuse_py_learning.checks import expect_amounts, expect_part
from amuse_py_learning.learner import Learner
from amuse_py_learning.svm import RbfSvm

LEAST_SCORE = 1e-4
"""A score of 0 only says that no tree or neighbour voted for the class; it is taken as this."""


class Wrapper(Learner):
    """A classifier around another, whose needs it takes over and whose scores it calibrates."""

    fuzzy = True

    classifier: Classifier = RbfSvm.model_construct()
    """The classifier that is trained."""
    folds: int = Field(3, ge=2, le=20)
    """Of the inner cross-validation that calibrates its scores. Groups stay whole."""

    @field_validator("classifier")
    @classmethod
    def _plain(cls, classifier: Classifier) -> Classifier:
        return labelled_only(classifier)

    @property
    def scaling(self) -> str | None:  # type: ignore[override]
        return self.classifier.scaling

    @property
    def takes_missing(self) -> bool:  # type: ignore[override]
        return self.classifier.takes_missing

    def calibrated(self, rows: Rows, rng: np.random.Generator) -> State:
        """A fitted model, and the power that makes probabilities of its scores."""
        rows = replace(rows, unlabelled=None)
        model = self.classifier.fit(rows, rng)
        folds, labels = _folds(rows, self.folds, rng), rows.labels
        scores, scored = np.zeros(rows.y.shape), np.zeros(len(labels), bool)
        for fold in range(self.folds):
            taught = np.unique(labels[folds != fold])
            held = (folds == fold) & np.isin(labels, taught)
            if len(taught) > 1 and held.any():
                inner = self.classifier.fit(rows[folds != fold], rng)
                scores[held], scored[held] = self.classifier.predict(inner, rows.x[held]), True
        power = 1.0
        if scored.any():
            power = _power(scores[scored], labels[scored], rows.weights[scored])
        return {"model": model, "power": np.array([power])}

    def score(self, state: State, x: Floats) -> Floats:
        return softmax(state["power"] * _logits(self.classifier.predict(state["model"], x)))

    def verify(self, state: State, width: int, classes: int) -> None:
        self.classifier.check(expect_part(state, "model"), width, classes)
        expect_amounts(state, "power", 1)


class Calibrated(Wrapper):
    """Makes a classifier's scores probabilities, without changing its predictions.

    The scores are raised to the power that gives the least log loss on held-out groups, and
    scaled to sum to 1 (temperature scaling; Guo et al. 2017). If there are too few groups to hold
    any out, the power is 1.
    """

    name = "calibrated"

    def learn(self, rows: Rows, rng: np.random.Generator) -> State:
        return self.calibrated(rows, rng)


def labelled_only(classifier: Classifier) -> Classifier:
    """Validate a classifier that another one holds."""
    if classifier.takes_unlabelled:
        raise ValueError(f"'{classifier.name}' takes unlabelled rows, so it must be the outermost")
    return classifier


def _logits(scores: Floats) -> Floats:
    return np.log(np.maximum(scores, LEAST_SCORE))


def _folds(rows: Rows, count: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. Groups are dealt out class by class, in random order."""
    _, first, groups = np.unique(rows.groups, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first)), rows.labels[first]))
    return order.argsort()[groups] % count


def _power(scores: Floats, labels: Ints, weights: Floats) -> float:
    """Bisects on the slope of the log loss, which is convex in the power."""
    logits = _logits(scores)
    # As in Platt's scaling, a few rows without an error do not prove certainty.
    doubt = 2 / (len(labels) + 2)
    aim = (1 - doubt) * logits[np.arange(len(labels)), labels] + doubt * logits.mean(axis=1)
    low, high = 0.01, 100.0
    for _ in range(12):
        power = (low * high) ** 0.5
        slope = weights @ ((softmax(power * logits) * logits).sum(axis=1) - aim)
        low, high = (low, power) if slope > 0 else (power, high)
    return power
