"""Hashes of values and files, and the random generators that are seeded with them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from amuse_py.plugin import Feature, Parameters, Plugin
from amuse_py.plugin.state import Fitted


def digest(*values: Any) -> str:
    """A 128-bit hash of JSON values, arrays, parameter sets and the content of paths."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, default=_plain, sort_keys=True).encode())


def seeded_rng(*values: Any) -> np.random.Generator:
    """Random numbers that depend on `values` and nothing else."""
    return np.random.default_rng(int(digest(*values), 16))


def hash_file(path: str | Path) -> str:
    hasher = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(1 << 16):
            hasher.update(chunk)
    return hasher.hexdigest()


def _plain(value: Any) -> Any:
    match value:
        case Feature(fitted=Fitted(key=key)):
            if not key:
                raise RuntimeError(f"{value.name} has no key before its examples are requested")
            return [value.name, dict(value), key]
        case Parameters():
            return [value.name if isinstance(value, Plugin) else None, dict(value)]
        case Path():
            return [hash_file(file) for file in files_in(value)]
        case np.ndarray():
            content = xxhash.xxh3_128_hexdigest(np.ascontiguousarray(value).tobytes())
            return [value.dtype.str, value.shape, content]
        case np.generic():
            return value.item()
    raise TypeError(f"a {type(value).__name__} cannot be part of a cache key")


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(f for f in path.rglob("*") if f.is_file() and "__pycache__" not in f.parts)
