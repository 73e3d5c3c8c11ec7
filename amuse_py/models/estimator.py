"""A classifier with the transforms before it: fitted, applied and checked as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np

from amuse_py.pipeline.ragged import offsets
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
    columns: int
    """How many of the vectors' columns the model uses."""


class Estimator(Parameters):
    prepare: tuple[Transform, ...]
    classifier: Classifier
    combine: Literal["vote", "mean"] = "vote"
    class_weights: Literal["balanced"] | None = None
    joint: bool = False

    def with_defaults(self, registry: Registry) -> Self:
        """With the scaling and the filling in of missing values that its parts need."""
        prepare = list(self.prepare)
        if self.classifier.scaling and not any(step.scales for step in prepare):
            prepare.append(registry.make(Transform, self.classifier.scaling))
        takes_missing = [step.takes_missing for step in prepare] + [self.classifier.takes_missing]
        if not all(takes_missing):
            before = takes_missing.index(False)
            if all(step.name != self.classifier.imputer for step in prepare[:before]):
                prepare.insert(before, registry.make(Transform, self.classifier.imputer))
        return self.model_copy(update={"prepare": tuple(prepare)})

    def foresee(self, columns: tuple[Column, ...]) -> tuple[int, tuple[Column, ...]]:
        """How many transforms lead to columns that are known before fitting, and those columns."""
        for count, step in enumerate(self.prepare):
            if (following := step.foresee(columns)) is None:
                return count, columns
            columns = following
        return len(self.prepare), columns

    def after(self, count: int) -> Self:
        """What is left to do with the rows that `prepared` gives for this `count`."""
        return self.model_copy(update={"prepare": self.prepare[count:], "class_weights": None})

    def prepared(
        self, rows: Rows, rng: np.random.Generator, count: int | None = None
    ) -> tuple[list[State], Rows]:
        """Weigh the rows and fit the first `count` transforms: their states, and the new rows."""
        rows = _balanced(rows) if self.class_weights else rows
        states = []
        for step in self.prepare[:count]:
            state = step.fit(rows, rng)
            rows = step.spare(state, rows)
            unlabelled = None if rows.unlabelled is None else step.apply(state, rows.unlabelled)
            x, columns = step.apply(state, rows.x), step.columns(state, rows.columns)
            rows = replace(rows, x=x, columns=columns, unlabelled=unlabelled)
            states.append(state)
        return states, rows

    def applied(self, states: Sequence[State], x: Floats) -> Floats:
        """`x` after the transforms that these states are of."""
        x = x.astype(np.float64, copy=False)
        for step, fitted in zip(self.prepare, states, strict=False):
            x = step.apply(fitted, x)
        return x

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        totals = rows.weights @ rows.y
        if np.count_nonzero(totals) < 2:
            return {"constant": int(totals.argmax())}
        states, rows = self.prepared(rows, rng)
        return {"prepare": states, "classifier": self.classifier.fit(rows, rng)}

    def n_features_used(self, state: State, columns: tuple[Column, ...]) -> int:
        """How many of the columns it reads. A projection needs all that go into it."""
        for step, fitted in zip(self.prepare, state.get("prepare", ()), strict=False):
            if not set(following := step.columns(fitted, columns)) <= set(columns):
                break
            columns = following
        return len(columns)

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

    def predict(
        self,
        state: State,
        columns: tuple[Column, ...],
        sizes: Sequence[int],
        tests: Iterable[tuple[Floats, Ints]],
    ) -> Iterator[list[Prediction]]:
        """For each test, of rows and each item's count of them: a prediction of each target."""
        used = self.n_features_used(state, columns)
        for x, counts in tests:
            scores = self.scores(state, x, sizes)
            yield [Prediction(*self.aggregate_windows(each, counts), used) for each in scores]

    def scores(self, state: State, x: Floats, sizes: Sequence[int]) -> list[Floats]:
        """For each target, which has so many classes: the score of each class for each row."""
        scores = self._scores(state, x, sum(sizes))
        if len(sizes) == 1:
            return [scores]
        parts = np.split(scores + np.finfo(float).tiny, np.cumsum(sizes[:-1]), axis=1)
        return [part / part.sum(axis=1, keepdims=True) for part in parts]

    def _scores(self, state: State, x: Floats, classes: int) -> Floats:
        if "constant" in state:
            return np.eye(classes)[np.full(len(x), state["constant"])]
        scores = np.empty((len(x), classes))
        for first in range(0, len(x), ROWS_AT_ONCE):
            part = self.applied(state["prepare"], x[first : first + ROWS_AT_ONCE])
            given = np.asarray(self.classifier.predict(state["classifier"], part))
            if given.shape != (len(part), classes) or not np.isfinite(given).all():
                raise AmuseError(
                    f"{self.classifier.name} did not give a finite score for each row and class"
                )
            scores[first : first + ROWS_AT_ONCE] = given
        return scores

    def aggregate_windows(self, scores: Floats, counts: Ints) -> tuple[Ints, Floats]:
        """One prediction for each item, from the scores of its `counts` windows.

        A tied vote between two classes goes to the first, which is "no" for a yes-or-no target.
        Among more classes the mean score breaks it.
        """
        if len(counts) == len(scores):
            return scores.argmax(axis=1), scores
        starts, classes = offsets(counts), scores.shape[1]
        mean = np.add.reduceat(scores, starts) / counts[:, None]
        if self.combine == "mean":
            return mean.argmax(axis=1), mean
        votes = np.add.reduceat(np.eye(classes)[scores.argmax(axis=1)], starts)
        leading = votes == votes.max(axis=1, keepdims=True)
        predicted = np.where(leading, mean if classes > 2 else 1, -np.inf).argmax(axis=1)
        return predicted, np.where(counts[:, None] > 1, votes / counts[:, None], mean)


def _balanced(rows: Rows) -> Rows:
    """The rows with the same total weight in every class."""
    totals = rows.weights @ rows.y
    shares = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    factors = rows.y @ shares
    # A row is in a class of every category, so its weight alone cannot even them all out.
    y = rows.y * shares / factors[:, None] if rows.joint else rows.y
    return replace(rows, y=y, weights=rows.weights * factors)
