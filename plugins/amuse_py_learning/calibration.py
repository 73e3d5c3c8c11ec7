"""Turns any classifier's scores into probabilities."""

from dataclasses import replace

import numpy as np
from pydantic import Field, field_validator

from amuse_py.plugin import Classifier, Floats, Ints, Rows, State, cross_predict
from amuse_py_learning.arrays import softmax
from amuse_py_learning.checks import expect_amounts, expect_part
from amuse_py_learning.supervised import SupervisedClassifier
from amuse_py_learning.svm import RbfSvm

MIN_SCORE = 1e-4
"""A score of 0 only says that no tree or neighbour voted for the class; it is taken as this."""


class Wrapper(SupervisedClassifier):
    """A classifier around another, whose needs it takes over and whose scores it calibrates.

    The scores are raised to the power that gives the least log loss on held-out groups, and
    scaled to sum to 1 (temperature scaling; Guo et al. 2017). If there are too few groups to hold
    any out, the power is 1.
    """

    fuzzy = True

    classifier: Classifier = RbfSvm.model_construct()
    """The classifier that is trained."""
    folds: int = Field(3, ge=2, le=20)
    """The folds of the inner cross-validation that calibrates its scores. Groups stay whole."""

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

    def calibrated(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        """A fitted model with the power that makes probabilities of its scores, and those
        probabilities for held-out rows."""

        def fit_predict(train: Rows, x: Floats) -> Floats:
            return self.classifier.predict(self.classifier.fit(train, rng), x)

        rows = replace(rows, unlabelled=None)
        model, labels = self.classifier.fit(rows, rng), rows.labels
        scores, power = cross_predict(rows, fit_predict, rng, self.folds), 1.0
        if (scored := ~np.isnan(scores[:, 0])).any():
            power = _power(scores[scored], labels[scored], rows.weights[scored])
        return {"model": model, "power": np.array([power])}, softmax(power * _logits(scores))

    def _fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        return self.calibrated(rows, rng)

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return self._fit_held_out(rows, rng)[0]

    def _predict(self, state: State, x: Floats) -> Floats:
        return softmax(state["power"] * _logits(self.classifier.predict(state["model"], x)))

    def _check(self, state: State, width: int, classes: int) -> None:
        self.classifier.check(expect_part(state, "model"), width, classes)
        expect_amounts(state, "power", 1)


def labelled_only(classifier: Classifier) -> Classifier:
    """Validate a classifier that another one holds."""
    if classifier.takes_unlabelled:
        raise ValueError(f"'{classifier.name}' takes unlabelled rows, so it must be the outermost")
    return classifier


def _logits(scores: Floats) -> Floats:
    return np.log(np.maximum(scores, MIN_SCORE))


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
