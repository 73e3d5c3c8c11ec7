"""An ensemble of different classifiers."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from amuse_py.plugin import Classifier, Floats, Many, Rows, State
from amuse_py_learning.arrays import normalised
from amuse_py_learning.calibration import Wrapper, labelled_only
from amuse_py_learning.checks import expect_part, expect_parts
from amuse_py_learning.forest import RandomForest
from amuse_py_learning.linear import LogisticRegression
from amuse_py_learning.svm import RbfSvm


class Voting(Classifier):
    """Combines several classifiers that are trained on the same rows.

    All get the scaling of the first one that asks for any. Each one's scores are first calibrated
    on held-out groups, so that extreme scores, as of `naive_bayes`, do not outvote the others.
    """

    name = "voting"

    classifiers: Many[Annotated[Classifier, AfterValidator(labelled_only)]] = Field(
        tuple(kind.model_construct() for kind in (RbfSvm, LogisticRegression, RandomForest)),
        min_length=1,
    )
    """The voters."""
    weights: Many[Annotated[float, Field(ge=1e-6, le=1e6)]] | None = None
    """How much each voter counts. The default is equally."""
    combine: Literal["mean", "majority"] = "mean"
    """The mean of their scores, or the shares of their predictions, where the mean breaks ties."""

    @model_validator(mode="after")
    def _a_weight_each(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.classifiers):
            raise ValueError(f"{len(self.classifiers)} classifiers need as many weights")
        return self

    @property
    def scaling(self) -> str | None:  # type: ignore[override]
        return next((voter.scaling for voter in self.classifiers if voter.scaling), None)

    @property
    def takes_missing(self) -> bool:  # type: ignore[override]
        return all(voter.takes_missing for voter in self.classifiers)

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return {"voters": [voter.fit(rows, rng) for voter in self._voters()]}

    def fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        """The voters' calibration has held the rows out already, so this needs no further fits."""
        fits = [voter.fit_held_out(rows, rng) for voter in self._voters()]
        scores = np.stack([held_out for _, held_out in fits])
        combined = np.where(np.isnan(scores).any(axis=0), np.nan, self._combined(scores))
        return {"voters": [state for state, _ in fits]}, combined

    def predict(self, state: State, x: Floats) -> Floats:
        return self._combined(np.stack([v.predict(fitted, x) for v, fitted in self._fitted(state)]))

    def check(self, state: State, width: int, classes: int) -> None:
        for voter, fitted in self._fitted(state):
            voter.check(fitted, width, classes)

    def _voters(self) -> list[Wrapper]:
        return [Wrapper.model_construct(classifier=voter) for voter in self.classifiers]

    def _fitted(self, state: State) -> Iterator[tuple[Classifier, State]]:
        """Each voter with its state. Models of earlier formats hold uncalibrated voters."""
        states = expect_parts(state, "voters", len(self.classifiers))
        for voter, fitted in zip(self._voters(), states, strict=True):
            if "uncalibrated" in fitted:
                yield voter.classifier, expect_part(fitted, "uncalibrated")
            else:
                yield voter, fitted

    def _combined(self, scores: Floats) -> Floats:
        """The result of the vote, from scores of shape (voters, rows, classes)."""
        if self.combine == "majority":
            scores = 1e-9 * scores + (scores.argmax(2, keepdims=True) == np.arange(scores.shape[2]))
        return normalised(np.tensordot(self.weights or np.ones(len(scores)), scores, 1))
