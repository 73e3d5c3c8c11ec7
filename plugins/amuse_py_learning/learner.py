"""The base of the classifiers that learn from labelled rows alone."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from amuse_py.plugin import Classifier, Floats, Rows, State, StateError


class Learner(Classifier):
    """A classifier whose own code meets only rows that have weight and classes that have rows.

    A class without rows scores 0.
    """

    fuzzy: ClassVar[bool] = False
    """Whether it learns from degrees of membership. If not, a row has its strongest class."""

    @abstractmethod
    def learn(self, rows: Rows, rng: np.random.Generator) -> State:
        """As `fit`, for two or more classes that all have rows."""

    @abstractmethod
    def score(self, state: State, x: Floats) -> Floats:
        """As `predict`, for the classes that `learn` saw."""

    @abstractmethod
    def verify(self, state: State, width: int, classes: int) -> None:
        """As `check`, for the classes that `learn` saw."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        rows = weighty(rows)
        y = rows.y if self.fuzzy else rows.labels[:, None] == np.arange(len(rows.classes))
        seen = y.any(axis=0)
        if seen.sum() < 2:
            return {"seen": seen}
        classes = tuple(rows.classes[index] for index in np.flatnonzero(seen))
        rows = replace(rows, y=y[:, seen].astype(np.float64), classes=classes)
        return {"seen": seen, **self.learn(rows, rng)}

    def predict(self, state: State, x: Floats) -> Floats:
        seen = state["seen"]
        scores = np.zeros((len(x), len(seen)))
        scores[:, seen] = self.score(state, x) if seen.sum() > 1 and len(x) else 1.0
        return scores

    def check(self, state: State, width: int, classes: int) -> None:
        seen = state.get("seen")
        if not (isinstance(seen, np.ndarray) and seen.dtype == bool and seen.shape == (classes,)):
            raise StateError(f"'seen' is not a mask of {classes} classes")
        if not seen.any():
            raise StateError("'seen' marks no class")
        if seen.sum() > 1:
            self.verify(state, width, int(seen.sum()))


def weighty(rows: Rows) -> Rows:
    """The rows whose weight is not 0."""
    return rows if rows.weights.all() else rows[rows.weights > 0]
