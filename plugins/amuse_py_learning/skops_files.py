"""Stores fitted scikit-learn estimators with skops, without pickle."""

import io
import json
import sys
import zipfile
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import Any

SCHEMA = "schema.json"
SCORE_FUNCTIONS = ("sklearn.feature_selection.", "sklearn.metrics.", "sklearn.utils.validation.")
"""The modules whose functions scikit-learn's estimators keep, and which only compute."""


def dump(estimator: Any) -> bytes:
    import skops.io

    return _renumbered(skops.io.dumps(estimator))


@lru_cache(maxsize=8)
def load(saved: bytes, trusted: tuple[str, ...]) -> Any:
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


@lru_cache(maxsize=8)
def untrusted_types(saved: bytes) -> tuple[str, ...]:
    """The full names of the types in a file that skops does not trust by itself."""
    import skops.io

    return tuple(skops.io.get_untrusted_types(data=saved))


def belongs_to_an_estimator(name: str) -> bool:
    """Whether a type is scikit-learn's, or an estimator class that this program has imported."""
    from sklearn.base import BaseEstimator

    module, _, attribute = name.rpartition(".")
    if module.startswith("sklearn."):
        with suppress(ImportError):
            import_module(module)
    value = getattr(sys.modules.get(module), attribute, None)
    home = f"{getattr(value, '__module__', '')}."
    if isinstance(value, type):
        return home.startswith("sklearn.") or issubclass(value, BaseEstimator)
    return home.startswith(SCORE_FUNCTIONS)
