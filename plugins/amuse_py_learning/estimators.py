"""The base class that makes a classifier plugin of a scikit-learn estimator."""

import io
import json
import zipfile
from abc import abstractmethod
from functools import lru_cache
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from amuse_py.plugin import AmuseError, Floats, Ints, Rows, State, StateError, expect_indices
from amuse_py_learning.arrays import blockwise, normalised, softmax
from amuse_py_learning.supervised import SupervisedClassifier

SCHEMA = "schema.json"


class SklearnClassifier(SupervisedClassifier):
    """A classifier that is a scikit-learn estimator. A subclass adds a name and `estimator`.

    The fitted estimator is saved with skops, without pickle, and opens only under the version of
    scikit-learn that wrote it.
    """

    trusted: ClassVar[tuple[str, ...]] = ()
    """The types that a saved estimator may hold besides those that skops trusts, by full name."""

    @abstractmethod
    def estimator(self) -> Any:
        """A new, unfitted classifier or pipeline. A `random_state` left at None gets the seed."""

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        import skops.io
        from sklearn.utils.validation import has_fit_parameter

        estimator = self.estimator()
        for key, value in estimator.get_params().items():
            if key.split("__")[-1] == "random_state" and value is None:
                estimator.set_params(**{key: int(rng.integers(2**31))})
        options = {}
        if (rows.weights != 1).any() and has_fit_parameter(estimator, "sample_weight"):
            options["sample_weight"] = rows.weights
        elif np.ptp(rows.weights):
            rows = rows[_repeats(rows.weights, rng)]
        try:
            estimator.fit(rows.x.copy(), rows.labels, **options)
        except ValueError as error:
            raise AmuseError(f"'{self.name}' cannot learn from these rows: {error}") from error
        saved = _renumbered(skops.io.dumps(estimator))
        if unknown := sorted(set(skops.io.get_untrusted_types(data=saved)) - set(self.trusted)):
            raise AmuseError(
                f"'{self.name}' could not open its own models. If these types are safe to load, its"
                f" class should declare: trusted = {(*self.trusted, *unknown)}"
            )
        return {"scikit-learn": version("scikit-learn"), "skops": np.frombuffer(saved, np.uint8)}

    def _predict(self, state: State, x: Floats) -> Floats:
        estimator = _load(state["skops"].tobytes(), tuple(self.trusted))

        def scores(block: Floats) -> Floats:
            if hasattr(estimator, "predict_proba"):
                return normalised(estimator.predict_proba(block).astype(np.float64))
            if hasattr(estimator, "decision_function"):
                margins = estimator.decision_function(block).astype(np.float64)
                return softmax(np.outer(margins, [-1, 1]) if margins.ndim == 1 else margins)
            return 1.0 * (estimator.predict(block)[:, None] == estimator.classes_)

        return blockwise(lambda block: scores(block.copy()), x, 0)

    def _check(self, state: State, width: int, classes: int) -> None:
        written, installed = state.get("scikit-learn"), version("scikit-learn")
        if written != installed:
            raise StateError(
                f"its '{self.name}' was saved with scikit-learn {written}, but {installed} is"
                f" installed. Install scikit-learn=={written}, or train the model again"
            )
        saved = expect_indices(state, "skops", None, below=256).tobytes()
        try:
            estimator = _load(saved, tuple(self.trusted))
            if type(estimator) is not type(self.estimator()):
                raise TypeError(f"it is a {type(estimator).__name__}")
            if (shape := self._predict(state, np.zeros((1, width))).shape) != (1, classes):
                raise ValueError(f"it scores {shape[-1]} classes, not {classes}")
        except Exception as error:  # Foreign code may raise anything on a damaged file.
            raise StateError(f"its '{self.name}' cannot be used: {error}") from error


def _repeats(weights: Floats, rng: np.random.Generator) -> Ints:
    """Row numbers, each at least once and otherwise as often as its weight calls for."""
    times = np.maximum(weights / max(weights.min(), weights.mean() / 10), 1)
    return np.repeat(np.arange(len(weights)), (times + rng.random(len(times))).astype(int))


@lru_cache(maxsize=8)
def _load(saved: bytes, trusted: tuple[str, ...]) -> Any:
    import skops.io

    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(saved):
            raise ValueError("it unpacks to more than its own size")
    return skops.io.loads(saved, trusted=list(trusted))


def _renumbered(saved: bytes) -> bytes:
    """A skops file without its memory addresses and dates, so that equal models are equal bytes."""
    numbers: dict[int, int] = {}
    names: dict[str, str] = {}

    def renumber(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(node.get("__id__"), int):
            node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
            if isinstance(name := node.get("file"), str):
                node["file"] = names.setdefault(name, f"{len(names)}.{name.split('.')[-1]}")
        return node

    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved)) as old, zipfile.ZipFile(result, "w") as new:
        schema = json.loads(old.read(SCHEMA), object_hook=renumber)
        new.writestr(zipfile.ZipInfo(SCHEMA), json.dumps(schema))
        for name, number in names.items():
            new.writestr(zipfile.ZipInfo(number), old.read(name))
    return result.getvalue()
