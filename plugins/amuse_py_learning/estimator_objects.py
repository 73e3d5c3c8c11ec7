"""The classifier and regressor `sklearn`, which stand for an estimator that Python passes."""

import hashlib
import pickle
import uuid
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr

from amuse_py.plugin import AmuseError, Scope
from amuse_py_learning import skops_files
from amuse_py_learning.estimators import SklearnClassifier, SklearnPredictor, SklearnRegressor

LIBRARIES = {"builtins", "numpy", "sklearn"}
"""The packages whose versions are part of every cache key."""

_passed: dict[str, Any] = {}
"""The estimators of this process by their hashes, since a task is plain JSON and holds no code."""


class EstimatorObject(SklearnPredictor):
    name = "sklearn"
    kind: ClassVar[str]

    text: str = ""
    """How the estimator prints."""
    hash: str = ""
    """Tells estimators apart in the cache."""
    _unfitted: Any = PrivateAttr(None)

    @classmethod
    def read(cls, value: Any, handler: Any, scope: Scope) -> Self:
        if isinstance(value, Mapping) and "object" in value:
            value = cls._registered(value["object"])
        plugin = super().read(value, handler, scope)
        if isinstance(value, Mapping) and (scope is None or scope.typed):
            plugin._unfitted = _passed.get(plugin.hash)
        return plugin

    @classmethod
    def _registered(cls, estimator: Any) -> dict[str, str]:
        from sklearn.base import clone, is_classifier, is_regressor

        unfitted = clone(estimator)
        if is_regressor(unfitted) if cls.kind == "classifier" else is_classifier(unfitted):
            raise ValueError(f"{type(unfitted).__name__} is no {cls.kind}")
        parts = [unfitted, *unfitted.get_params().values()]
        packages = {getattr(part, "__module__", "builtins").partition(".")[0] for part in parts}
        # Other code may have been edited, so its fits are never taken from the cache.
        identity = pickle.dumps(unfitted) if packages <= LIBRARIES else uuid.uuid4().bytes
        key = hashlib.sha256(identity).hexdigest()[:32]
        _passed[key] = unfitted
        return {"text": " ".join(repr(unfitted).split()), "hash": key}

    def estimator(self) -> Any:
        from sklearn.base import clone

        if self._unfitted is None:
            raise AmuseError(
                "a task file cannot hold a scikit-learn estimator. Pass it in Python, or write a "
                "plugin with SklearnClassifier or SklearnRegressor as its base."
            )
        return clone(self._unfitted)

    def _trusted(self, saved: bytes) -> tuple[str, ...]:
        """What the caller's own estimator holds is trusted, but not all that a file may hold."""
        types = skops_files.untrusted_types(saved)
        if self._unfitted is not None:
            return types
        return tuple(filter(skops_files.belongs_to_an_estimator, types))

    def _check_type(self, estimator: Any) -> None:
        """A model file names no class beside the one that it holds."""


class ClassifierObject(EstimatorObject, SklearnClassifier):
    """A scikit-learn classifier that a Python program passes in place of a name."""


class RegressorObject(EstimatorObject, SklearnRegressor):
    """A scikit-learn regressor that a Python program passes in place of a name."""
