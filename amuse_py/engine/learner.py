"""A classifier with the transforms before it: fitted, applied and checked as one."""

from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np

from amuse_py.engine.shelf import first_rows
from amuse_py.plugin import (
    AmuseError,
    Classifier,
    Column,
    Floats,
    Ints,
    Parameters,
    Registry,
    Rows,
    State,
    StateError,
    Transform,
)

ROWS_AT_ONCE = 1 << 15


class Prediction(NamedTuple):
    """For each item, the index of its class and a score for every class."""

    predicted: Ints
    scores: Floats


class Learner(Parameters):
    prepare: tuple[Transform, ...]
    classifier: Classifier
    combine: Literal["vote", "mean"] = "vote"
    class_weights: Literal["balanced"] | None = None

    def completed(self, registry: Registry) -> Self:
        """With the scaling and the filling in of missing values that its parts need."""
        prepare = list(self.prepare)
        if self.classifier.scaling and not any(step.scales for step in prepare):
            prepare.append(registry.make(Transform, self.classifier.scaling))
        takes_missing = [step.takes_missing for step in prepare] + [self.classifier.takes_missing]
        if not all(takes_missing):
            before = takes_missing.index(False)
            if all(step.name != "impute" for step in prepare[:before]):
                prepare.insert(before, registry.make(Transform, "impute"))
        return self.model_copy(update={"prepare": tuple(prepare)})

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        totals = rows.weights @ rows.y
        if np.count_nonzero(totals) < 2:
            return {"constant": int(totals.argmax())}
        if self.class_weights:
            shares = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
            rows = replace(rows, weights=rows.weights * (rows.y @ shares))
        states = []
        for step in self.prepare:
            state = step.fit(rows, rng)
            unlabelled = None if rows.unlabelled is None else step.apply(state, rows.unlabelled)
            columns = step.columns(state, rows.columns)
            rows = replace(
                rows, x=step.apply(state, rows.x), columns=columns, unlabelled=unlabelled
            )
            states.append(state)
        return {"prepare": states, "classifier": self.classifier.fit(rows, rng)}

    def check(self, state: State, columns: tuple[Column, ...], classes: int) -> None:
        """Raise `StateError` unless state from a file fits these columns and classes."""
        if "constant" in state:
            if type(state["constant"]) is not int or not 0 <= state["constant"] < classes:
                raise StateError("'constant' is not the index of a class")
            return
        for step, fitted in zip(self.prepare, state["prepare"], strict=True):
            step.check(fitted, len(columns))
            columns = step.columns(fitted, columns)
        self.classifier.check(state["classifier"], len(columns), classes)

    def scores(self, state: State, x: Floats, classes: int) -> Floats:
        """The score of each class for each row."""
        if "constant" in state:
            return np.eye(classes)[np.full(len(x), state["constant"])]
        scores = np.empty((len(x), classes))
        for first in range(0, len(x), ROWS_AT_ONCE):
            part: Floats = x[first : first + ROWS_AT_ONCE].astype(np.float64)
            for step, fitted in zip(self.prepare, state["prepare"], strict=True):
                part = step.apply(fitted, part)
            given = np.asarray(self.classifier.predict(state["classifier"], part))
            if given.shape != (len(part), classes) or not np.isfinite(given).all():
                raise AmuseError(
                    f"{self.classifier.name} did not give a finite score for each row and class"
                )
            scores[first : first + ROWS_AT_ONCE] = given
        return scores

    def decide(self, scores: Floats, counts: Ints) -> Prediction:
        """One prediction for each item, from the scores of its `counts` windows.

        A tied vote between two classes goes to the first, which is "no" for a yes-or-no question.
        Among more classes the mean score breaks it.
        """
        if not len(counts):
            return Prediction(np.zeros(0, np.intp), scores)
        starts, classes = first_rows(counts), scores.shape[1]
        mean = np.add.reduceat(scores, starts) / counts[:, None]
        if self.combine == "mean":
            return Prediction(mean.argmax(axis=1), mean)
        votes = np.add.reduceat(np.eye(classes)[scores.argmax(axis=1)], starts)
        leading = votes == votes.max(axis=1, keepdims=True)
        predicted = np.where(leading, mean if classes > 2 else 1, -np.inf).argmax(axis=1)
        return Prediction(predicted, np.where(counts[:, None] > 1, votes / counts[:, None], mean))
