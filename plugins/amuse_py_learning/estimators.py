"""The base classes that make a classifier or regressor plugin of a scikit-learn estimator."""

from abc import abstractmethod
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from amuse_py.plugin import (
    AmuseError,
    Floats,
    Ints,
    Parameters,
    Regressor,
    Rows,
    State,
    StateError,
    cross_predict,
    expect_indices,
)
from amuse_py_learning import skops_files
from amuse_py_learning.arrays import blockwise, normalised, softmax
from amuse_py_learning.supervised import SupervisedClassifier, drop_zero_weights


class SklearnPredictor(Parameters):
    """Fits and stores an estimator. It opens only under the scikit-learn that wrote it."""

    name: ClassVar[str]
    trusted: ClassVar[tuple[str, ...]] = ()
    """The types that a saved estimator may hold besides those that skops trusts, by full name."""

    @abstractmethod
    def estimator(self) -> Any:
        """A new, unfitted estimator or pipeline. A `random_state` left at None gets the seed."""

    def _fitted(self, rows: Rows, y: Floats | Ints, rng: np.random.Generator) -> Any:
        from sklearn.utils.validation import has_fit_parameter

        estimator = self.estimator()
        for key, value in estimator.get_params().items():
            if key.split("__")[-1] == "random_state" and value is None:
                estimator.set_params(**{key: int(rng.integers(2**31))})
        options = {}
        taken: Ints = np.arange(len(y))
        if (rows.weights != 1).any() and has_fit_parameter(estimator, "sample_weight"):
            options["sample_weight"] = rows.weights
        elif np.ptp(rows.weights):
            taken = _repeats(rows.weights, rng)
        try:
            estimator.fit(rows.x[taken], y[taken], **options)
        except ValueError as error:
            raise AmuseError(f"'{self.name}' cannot learn from these rows: {error}") from error
        return estimator

    def _state(self, estimator: Any) -> State:
        saved = skops_files.dump(estimator)
        if unknown := sorted(set(skops_files.untrusted_types(saved)) - set(self._trusted(saved))):
            raise AmuseError(
                f"'{self.name}' could not open its own models. If these types are safe to load, its"
                f" class should declare: trusted = {(*self.trusted, *unknown)}"
            )
        return {"scikit-learn": version("scikit-learn"), "skops": np.frombuffer(saved, np.uint8)}

    def _trusted(self, saved: bytes) -> tuple[str, ...]:
        return tuple(self.trusted)

    def _loaded(self, state: State) -> Any:
        saved = state["skops"].tobytes()
        return skops_files.load(saved, self._trusted(saved))

    def _check_type(self, estimator: Any) -> None:
        if type(estimator) is not type(self.estimator()):
            raise TypeError(f"it is a {type(estimator).__name__}")

    def _check_state(
        self, state: State, predict: Callable[[State, Floats], Floats], width: int, outputs: int
    ) -> None:
        written, installed = state.get("scikit-learn"), version("scikit-learn")
        if written != installed:
            raise StateError(
                f"its '{self.name}' was saved with scikit-learn {written}, but {installed} is"
                f" installed. Install scikit-learn=={written}, or train the model again"
            )
        expect_indices(state, "skops", None, below=256)
        try:
            self._check_type(self._loaded(state))
            if (shape := predict(state, np.zeros((1, width))).shape) != (1, outputs):
                raise ValueError(f"it scores {shape[-1]} classes, not {outputs}")
        except Exception as error:  # Foreign code may raise anything on a damaged file.
            raise StateError(f"its '{self.name}' cannot be used: {error}") from error


class SklearnClassifier(SklearnPredictor, SupervisedClassifier):
    """A classifier that is a scikit-learn estimator. A subclass adds a name and `estimator`."""

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return self._state(self._fitted(rows, rows.labels, rng))

    def _fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        """The inner fits are never stored, which often takes longer than fitting."""

        def fit_predict(train: Rows, x: Floats) -> Floats:
            estimator = self._fitted(train, train.labels, rng)
            scores = np.zeros((len(x), rows.y.shape[1]))
            scores[:, np.unique(train.labels)] = _scores(estimator, x)
            return scores

        return self._fit(rows, rng), cross_predict(rows, fit_predict, rng)

    def _predict(self, state: State, x: Floats) -> Floats:
        return _scores(self._loaded(state), x)

    def _check(self, state: State, width: int, classes: int) -> None:
        self._check_state(state, self._predict, width, classes)


class SklearnRegressor(SklearnPredictor, Regressor):
    """A regressor that is a scikit-learn estimator. A subclass adds a name and `estimator`."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        rows = drop_zero_weights(rows)
        return self._state(self._fitted(rows, rows.y[:, 0], rng))

    def predict(self, state: State, x: Floats) -> Floats:
        if not len(x):
            return np.empty((0, 1))
        return np.asarray(self._loaded(state).predict(x.copy()), np.float64).reshape(len(x), -1)

    def check(self, state: State, width: int, targets: int) -> None:
        self._check_state(state, self.predict, width, targets)


def _scores(estimator: Any, x: Floats) -> Floats:
    def of_block(block: Floats) -> Floats:
        if hasattr(estimator, "predict_proba"):
            return normalised(estimator.predict_proba(block).astype(np.float64))
        if hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(block).astype(np.float64)
            return softmax(np.outer(margins, [-1, 1]) if margins.ndim == 1 else margins)
        return 1.0 * (estimator.predict(block)[:, None] == estimator.classes_)

    return blockwise(lambda block: of_block(block.copy()), x, 0)


def _repeats(weights: Floats, rng: np.random.Generator) -> Ints:
    """Row numbers, each at least once and otherwise as often as its weight calls for."""
    times = np.maximum(weights / max(weights.min(), weights.mean() / 10), 1)
    return np.repeat(np.arange(len(weights)), (times + rng.random(len(times))).astype(int))
