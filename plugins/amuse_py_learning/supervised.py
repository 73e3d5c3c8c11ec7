"""The base of the classifiers that learn from labelled rows alone."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from amuse_py.plugin import Classifier, Floats, Mask, Rows, State, StateError


class SupervisedClassifier(Classifier):
    """A classifier whose own code meets only rows that have weight and classes that have rows.

    A class without rows scores 0.
    """

    fuzzy: ClassVar[bool] = False
    """Whether `_fit` takes degrees of membership. If not, it gets them from `_as_classes`."""

    @abstractmethod
    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        """Fit to two or more classes that all have rows."""

    @abstractmethod
    def _predict(self, state: State, x: Floats) -> Floats:
        """The scores of the classes that `_fit` saw."""

    @abstractmethod
    def _check(self, state: State, width: int, classes: int) -> None:
        """Check the state of the classes that `_fit` saw."""

    def _fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        """The state and the held-out scores of the rows that `_fit` gets."""
        return super().fit_held_out(rows, rng)

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        seen, usable = self._usable(rows)
        return {"seen": seen, **(self._fit(usable, rng) if seen.sum() > 1 else {})}

    def fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        if self._has_degrees_to_convert(rows):
            return super().fit_held_out(rows, rng)
        seen, usable = self._usable(rows)
        held_out = np.full(rows.y.shape, np.nan)
        if seen.sum() < 2:
            return {"seen": seen}, held_out
        state, scores = self._fit_held_out(usable, rng)
        if scores.shape == held_out.shape:
            return state | {"seen": seen}, scores
        scored = np.flatnonzero(rows.weights)
        held_out[scored] = 0 * scores[:, :1]
        held_out[np.ix_(scored, seen)] = scores
        return state | {"seen": seen}, held_out

    def _has_degrees_to_convert(self, rows: Rows) -> bool:
        if self.fuzzy or (rows.joint and self.multi_output):
            return False
        return bool((rows.y[np.arange(len(rows.y)), rows.labels] < 1).any())

    def _as_classes(self, rows: Rows) -> Rows:
        """Each row once for every class that it belongs to, weighted by its membership."""
        row, label = np.nonzero(rows.y)
        y, weights = np.eye(rows.y.shape[1])[label], rows.weights[row] * rows.y[row, label]
        return replace(rows[row], y=y, weights=weights)

    def _usable(self, rows: Rows) -> tuple[Mask, Rows]:
        """Which classes have rows, and the rows with only those classes."""
        rows = drop_zero_weights(rows)
        rows = self._as_classes(rows) if self._has_degrees_to_convert(rows) else rows
        y = rows.y
        seen = np.asarray(y.any(axis=0))
        classes = tuple(rows.classes[index] for index in np.flatnonzero(seen))
        y = (y if seen.all() else y[:, seen]).astype(np.float64, copy=False)
        return seen, replace(rows, y=y, classes=classes)

    def predict(self, state: State, x: Floats) -> Floats:
        seen = state["seen"]
        scores = np.zeros((len(x), len(seen)))
        scores[:, seen] = self._predict(state, x) if seen.sum() > 1 and len(x) else 1.0
        return scores

    def check(self, state: State, width: int, classes: int) -> None:
        seen = state.get("seen")
        if not (isinstance(seen, np.ndarray) and seen.dtype == bool and seen.shape == (classes,)):
            raise StateError(f"'seen' is not a mask of {classes} classes")
        if not seen.any():
            raise StateError("'seen' marks no class")
        if seen.sum() > 1:
            self._check(state, width, int(seen.sum()))


def drop_zero_weights(rows: Rows) -> Rows:
    """The rows whose weight is not 0."""
    return rows if rows.weights.all() else rows[rows.weights > 0]
