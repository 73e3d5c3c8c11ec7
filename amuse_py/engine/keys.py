"""Cache keys and seeds.

An identity covers parameters and the files that they name, and seeds the random draws. A key adds
the code, so that an edit or an upgrade recomputes results but leaves the draws alone.
"""

import json
import re
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

import amuse_py
from amuse_py.plugin import Column, Parameters, Plugin
from amuse_py.plugin.registry import GROUP

LIBRARIES = (
    "av",
    "essentia",
    "librosa",
    "numba",
    "numpy",
    "scikit-learn",
    "scipy",
    "soundfile",
    "soxr",
    "torch",
    "transformers",
)
"""Those whose versions can change a number."""
COMPUTING_LAYERS = ("data", "engine", "plugin")
IMPORT = re.compile(rb"^\s*(?:from|import) (amuse_py_\w+)", re.MULTILINE)


def digest(*values: Any) -> str:
    """A 128-bit hash of JSON values, arrays, parameter sets and the content of paths."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, default=_plain, sort_keys=True).encode())


def key_of(*values: Any) -> str:
    """`digest`, also covering the code of the framework and of every plugin among `values`."""
    code = {code_of(type(part)) for part in _parts(values) if isinstance(part, Plugin)}
    return digest(values, sorted(code), framework_code())


def generator(*values: Any) -> np.random.Generator:
    """Random numbers that depend on `values` and nothing else."""
    return np.random.default_rng(int(digest(*values), 16))


def hash_file(path: str | Path) -> str:
    hasher = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(1 << 20):
            hasher.update(chunk)
    return hasher.hexdigest()


def _plain(value: Any) -> Any:
    match value:
        case Parameters():
            return [getattr(type(value), "name", None), dict(value)]
        case Path():
            return [hash_file(file) for file in _files(value)]
        case np.ndarray():
            content = xxhash.xxh3_128_hexdigest(np.ascontiguousarray(value).tobytes())
            return [value.dtype.str, value.shape, content]
        case np.generic():
            return value.item()
    raise TypeError(f"a {type(value).__name__} cannot be part of a cache key")


def _parts(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Parameters):
            yield from value.parts()
        elif isinstance(value, tuple | list) and not isinstance(value, Column):
            yield from _parts(value)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(f for f in path.rglob("*") if f.is_file() and "__pycache__" not in f.parts)


@cache
def versions() -> dict[str, str]:
    """The installed versions of the framework and of the libraries that it computes with."""
    found = {}
    for name in ("amuse-py", *LIBRARIES):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def framework_code() -> str:
    root = Path(amuse_py.__file__).parent
    return digest(versions(), [root / layer for layer in COMPUTING_LAYERS])


@cache
def code_of(plugin: type[Plugin]) -> str:
    """A fingerprint of the packages that a plugin class is written in."""
    packages = {
        base.__module__.partition(".")[0] for base in plugin.__mro__ if issubclass(base, Plugin)
    }
    code = {name: _package_code(name) for name in _with_siblings(packages - {"amuse_py"})}
    # Code typed into a notebook has no file, so its results are never taken for another's.
    return digest({name: text or uuid.uuid4().hex for name, text in code.items()})


def _with_siblings(packages: set[str]) -> set[str]:
    more = packages.union(*map(_imported_siblings, packages))
    return packages if more == packages else _with_siblings(more)


def _location(package: str) -> Path | None:
    if (module := sys.modules.get(package)) is None:
        return None
    place = next(iter(getattr(module, "__path__", [])), getattr(module, "__file__", None))
    return Path(place) if place and Path(place).exists() else None


@cache
def _imported_siblings(package: str) -> set[str]:
    if (place := _location(package)) is None:
        return set()
    sources = (file for file in _files(place) if file.suffix == ".py")
    names = {name.decode() for file in sources for name in IMPORT.findall(file.read_bytes())}
    return {name for name in names if name in sys.modules}


@cache
def _package_code(package: str) -> str | None:
    if (place := _location(package)) is None:
        return None
    owners = (entry.dist for entry in _entries() if entry.module.partition(".")[0] == package)
    files = [place] if place.is_dir() else sorted(with_neighbours({place}))
    return digest(files, sorted(_release(owner) for owner in owners if owner))


def with_neighbours(files: set[Path]) -> set[Path]:
    """Python files that are in no package, and those beside them that they import."""
    more = files | {
        neighbour
        for file in files
        for line in re.findall(rb"^\s*(?:from|import) (.+)", file.read_bytes(), re.MULTILINE)
        for word in re.findall(rb"\w+", line)
        if (neighbour := file.with_name(f"{word.decode()}.py")).is_file()
    }
    return files if more == files else with_neighbours(more)


def forget_code() -> None:
    """Take the fingerprints of plugins anew, after some were imported again."""
    for remembered in (code_of, _imported_siblings, _package_code):
        remembered.cache_clear()


@cache
def _entries() -> metadata.EntryPoints:
    return metadata.entry_points(group=GROUP)


def _release(distribution: metadata.Distribution) -> list[str]:
    """A plugin package's version, and for a third party's those of the libraries that it needs."""
    needs = [] if distribution.name == "amuse-py" else distribution.requires or []
    names = (re.split(r"[^\w.-]", need)[0] for need in needs)
    installed = (found for name in names for found in metadata.distributions(name=name))
    return [distribution.version, *(found.version for found in installed)]


def plugin_versions() -> dict[str, str]:
    """The version of each distribution that offers plugins."""
    return {entry.dist.name: entry.dist.version for entry in _entries() if entry.dist}
