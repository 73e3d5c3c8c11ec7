"""Cache keys: a digest of parameters and files, plus the code that computes the result.

Random draws are seeded by `digest` alone, so an upgrade recomputes a result but draws the same.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from amuse_py.cache.code_hash import FIT_CODE, TRACK_CODE, code_of, framework_code
from amuse_py.cache.digests import digest
from amuse_py.plugin import Column, Parameters, Plugin


def key_of(*values: Any) -> str:
    """The key of a per-track result. It covers the code of every plugin among `values`."""
    code = {code_of(type(part)) for part in _parts(values) if isinstance(part, Plugin)}
    return digest(values, sorted(code), framework_code(TRACK_CODE))


def fit_key_of(*values: Any) -> str:
    """The key of a fitted model, of its predictions or of a search."""
    return key_of(*values, framework_code(FIT_CODE))


def _parts(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Parameters):
            yield from value.parts()
        elif isinstance(value, tuple | list) and not isinstance(value, Column):
            yield from _parts(value)
