"""An ensemble of different classifiers."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from amuse_py.plugin import Classifier, Floats, Many, Rows, State
from amuse_py_learning.arrays import normalised
from amuse_py_learning.calibration import labelled_only
from amuse_py_learning.checks import expect_parts
from amuse_py_learning.forest import RandomForest
from amuse_py_learning.linear import LogisticRegression
from amuse_py_learning.svm import RbfSvm


class Voting(Classifier):
    """Combines several classifiers that are trained on the same rows.

    All get the scaling of the first one that asks for any. In a mean, a classifier with extreme
    scores, such as `naive_bayes`, outvotes the others unless it is wrapped in `calibrated`.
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
        return {"voters": [voter.fit(rows, rng) for voter in self.classifiers]}

    def predict(self, state: State, x: Floats) -> Floats:
        voters = zip(self.classifiers, state["voters"], strict=True)
        scores = np.stack([voter.predict(own, x) for voter, own in voters])
        if self.combine == "majority":
            scores = 1e-9 * scores + (scores.argmax(2, keepdims=True) == np.arange(scores.shape[2]))
        return normalised(np.tensordot(self.weights or np.ones(len(scores)), scores, 1))

    def check(self, state: State, width: int, classes: int) -> None:
        states = expect_parts(state, "voters", len(self.classifiers))
        for voter, own in zip(self.classifiers, states, strict=True):
            voter.check(own, width, classes)
