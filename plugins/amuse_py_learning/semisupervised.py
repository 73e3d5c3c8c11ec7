"""Classifiers that also learn from rows without labels."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from amuse_py.plugin import (
    ORIGINAL,
    AmuseError,
    Classifier,
    Floats,
    Ints,
    Many,
    Rows,
    State,
    StateError,
    expect_indices,
)
from amuse_py_learning.arrays import normalised
from amuse_py_learning.calibration import Wrapper
from amuse_py_learning.checks import expect_parts
from amuse_py_learning.stems import of_stems, with_columns

UNKNOWN = -1


class SemiSupervised(Wrapper):
    takes_unlabelled = True

    confidence: float = Field(0.8, gt=0, le=1)
    """The calibrated probability from which an unlabelled row may be given its predicted class."""
    rounds: int = Field(10, ge=1, le=1000)
    """The most times that rows are added and the classifier is trained again."""

    def supervised(self) -> Classifier:
        return self.classifier

    def retrained(
        self, state: State, rows: Rows, pool: Floats, guesses: Ints, rng: np.random.Generator
    ) -> State:
        """`state` with a model that has also seen the guessed rows.

        The calibration stays, because guesses that a model chose for being sure would flatter it.
        """
        added = np.flatnonzero(guesses != UNKNOWN)
        both = replace(
            rows,
            x=np.vstack([rows.x, pool[added]]),
            y=np.vstack([rows.y, guesses[added, None] == np.arange(len(rows.classes))]),
            weights=np.append(rows.weights, np.full(len(added), rows.weights.mean())),
            tracks=np.append(rows.tracks, rows.tracks.max() + 1 + added),
            groups=np.append(rows.groups, rows.groups.max() + 1 + added),
            degraded=None if rows.degraded is None else np.pad(rows.degraded, (0, len(added))),
            unlabelled=None,
        )
        return state | {"model": self.classifier.fit(both, rng), "added": len(added)}


class SelfTraining(SemiSupervised):
    """Trains again and again, each time adding the unlabelled rows that it is sure of.

    This is what Rosner & Kostek (2017) call co-training. A row keeps the class with which it was
    added. Training ends when no further row reaches the confidence, and the last model predicts.
    """

    name = "self_training"

    def _fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        state, held_out = self.calibrated(rows, rng)
        state, pool = state | {"added": 0}, _pool(rows)
        guesses = np.full(len(pool), UNKNOWN)
        for _ in range(self.rounds):
            if not len(waiting := np.flatnonzero(guesses == UNKNOWN)):
                break
            chances = self._predict(state, pool[waiting])
            if not (sure := chances.max(axis=1) >= self.confidence).any():
                break
            guesses[waiting[sure]] = chances[sure].argmax(axis=1)
            state = self.retrained(state, rows, pool, guesses, rng)
        return state, held_out


class CoTraining(SemiSupervised):
    """Two classifiers on the columns of different stems teach each other (Blum & Mitchell 1998).

    In each round each one names the unlabelled rows that it is surest of, in proportion to the
    classes' shares. Those on which both agree join the training rows of both. The scores are the
    normalised product of their probabilities. Stems of one track are not independent, as the
    theory assumes, so a gain is not assured.
    """

    name = "co_training"

    first_view: Many[str] = Field((ORIGINAL,), min_length=1)
    """The stems that the first classifier sees. The second sees all others."""
    step: float = Field(0.1, gt=0, le=1)
    """The share of the unlabelled rows that each classifier may name in a round."""

    def _fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        first = of_stems(self.name, rows.columns, self.first_view)
        if first.all():
            raise AmuseError(
                f"co_training needs columns of a stem besides {' and '.join(self.first_view)}."
                " Add a separation step with further sources, or use self_training."
            )
        views = [np.flatnonzero(first), np.flatnonzero(~first)]
        sides, pool = [with_columns(rows, view) for view in views], _pool(rows)
        fitted, held_out = zip(*(self.calibrated(side, rng) for side in sides), strict=True)
        states: list[State] = [
            state | {"inputs": view, "added": 0} for state, view in zip(fitted, views, strict=True)
        ]
        guesses = np.full(len(pool), UNKNOWN)
        quotas = np.ceil(self.step * len(pool) * np.average(rows.y, 0, rows.weights)).astype(int)
        for _ in range(self.rounds):
            if not len(waiting := np.flatnonzero(guesses == UNKNOWN)):
                break
            named = self._pseudo_labels(self._probabilities(states, pool[waiting]), quotas)
            if (named == UNKNOWN).all():
                break
            guesses[waiting] = named
            states = [
                self.retrained(state, side, pool[:, state["inputs"]], guesses, rng)
                for state, side in zip(states, sides, strict=True)
            ]
        product = np.prod(held_out, axis=0)
        return {"views": states}, product / product.sum(axis=1, keepdims=True)

    def _probabilities(self, states: list[State], x: Floats) -> list[Floats]:
        return [Wrapper._predict(self, state, x[:, state["inputs"]]) for state in states]

    def _pseudo_labels(self, probabilities: list[Floats], quotas: Ints) -> Ints:
        """The class given to each row in this round, or `UNKNOWN`."""
        first, second = (chances.argmax(axis=1) for chances in probabilities)
        named = np.full(len(first), UNKNOWN)
        for label, quota in enumerate(quotas):
            agreed = (first == label) & (second == label)
            for chances in probabilities:
                sure = np.flatnonzero(agreed & (chances[:, label] >= self.confidence))
                named[sure[np.argsort(-chances[sure, label], kind="stable")[:quota]]] = label
        return named

    def _predict(self, state: State, x: Floats) -> Floats:
        return normalised(np.prod(self._probabilities(state["views"], x), axis=0))

    def _check(self, state: State, width: int, classes: int) -> None:
        for view in expect_parts(state, "views", 2):
            inputs = expect_indices(view, "inputs", None, below=width)
            if not 0 < len(inputs) < width:
                raise StateError(f"a view has {len(inputs)} of {width} columns")
            super()._check(view, len(inputs), classes)


def _pool(rows: Rows) -> Floats:
    return rows.x[:0] if rows.unlabelled is None else rows.unlabelled
