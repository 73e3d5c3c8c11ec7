"""A training step as a scikit-learn classifier or regressor."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from amuse_py.api.arrays import Specs
from amuse_py.api.fitting import fit
from amuse_py.api.matrices import plain_values
from amuse_py.models.answers import Answers
from amuse_py.models.policy import ClassWeights, DecisionRule
from amuse_py.plugin import Floats, InvalidInputError, abridge


class InvalidValueError(InvalidInputError, ValueError):
    """Bad input, in the form that scikit-learn's tools expect."""


class _AmuseEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training_data(self, x: Any, y: Any) -> tuple[Any, list[Any]]:
        """The matrix with its columns' names, and the labels with None where one is missing."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        matrix = validate_data(self, x, dtype=float, ensure_all_finite="allow-nan")
        is_column = hasattr(y, "__iter__") and np.ndim(y) == 1
        labels = plain_values(y if is_column else column_or_1d(y, warn=True))
        check_consistent_length(matrix, labels)
        return x if hasattr(self, "feature_names_in_") else matrix, labels

    def _fit_model(self, x: Any, labels: list[Any], groups: Any, **keys: Any) -> Self:
        with _as_value_error():
            self.model_ = fit(x, labels, groups=groups, **keys, **self.get_params(deep=False))
        return self

    def _answers(self, x: Any) -> Answers:
        check_is_fitted(self)
        matrix = validate_data(self, x, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return self.model_.predict(matrix)


class AmuseClassifier(ClassifierMixin, _AmuseEstimator):  # type: ignore[misc]
    """A calibrated classifier. Its parameters are the keys of a `training` step.

    `predict` always gives the best guess, as scikit-learn expects. `model_` is the `Model`, which
    can be saved, and which withholds its answer for rows that are unlike the training rows.
    """

    def __init__(
        self,
        classifier: Any = "recommended",
        *,
        prepare: Specs = (),
        class_weights: ClassWeights | None = None,
        decision: DecisionRule = "balanced",
        balance: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        self.classifier = classifier
        self.prepare = prepare
        self.class_weights = class_weights
        self.decision = decision
        self.balance = balance
        self.seed = seed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:  # noqa: N803
        """Calibration keeps the rows of each of `groups` together. Missing labels are left out."""
        x, labels = self._training_data(X, y)
        known = np.array([label for label in labels if label is not None])
        check_classification_targets(known)
        self.classes_ = np.unique(known)
        if len(self.classes_) < 2:
            raise InvalidValueError(f"y has {len(self.classes_)} class, but two are needed")
        self._fit_model(x, labels, groups, target_type="class")
        places = {str(label): place for place, label in enumerate(self.model_.classes)}
        if set(places) != set(map(str, self.classes_.tolist())):
            raise InvalidValueError(
                "a model cannot tell all of its classes apart, as some differ only by spaces or "
                f"mean no label: {abridge(self.classes_.tolist())}"
            )
        self._order = np.array([places[str(label)] for label in self.classes_.tolist()])
        return self

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        """The class that `decision` picks, which for uneven classes may not be the likeliest."""
        predicted = self._answers(X).predicted
        return self.classes_[self._order.argsort()[predicted]]

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        """The probability of each of `classes_`."""
        return self._answers(X).scores[:, self._order]


class AmuseRegressor(RegressorMixin, _AmuseEstimator):  # type: ignore[misc]
    """A regressor whose parameters are the keys of a `training` step. `model_` is its `Model`."""

    def __init__(
        self, regressor: Any = "recommended", *, prepare: Specs = (), seed: int = 0
    ) -> None:
        self.regressor = regressor
        self.prepare = prepare
        self.seed = seed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:  # noqa: N803
        """Inner folds keep the rows of each of `groups` together. Missing values are left out."""
        return self._fit_model(*self._training_data(X, y), groups, target_type="number")

    def predict(self, X: Any) -> Floats:  # noqa: N803
        return self._answers(X).scores[:, 0]


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidValueError(*error.args) from None
