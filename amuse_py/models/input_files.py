"""The files that a model's plugins read. They are known by content, so they can move with it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from amuse_py.cache.digests import digest
from amuse_py.plugin import StateError


def hashes_of(parts: Iterable[Any]) -> dict[str, str]:
    """The hash of each path among the parts of parameters."""
    return {str(part): digest(part) for part in parts if isinstance(part, Path)}


def relocated(spec: Any, hashes: Mapping[str, str], folder: Path) -> Any:
    """Stored parameters, with each path where its content now is for a model in `folder`."""
    places = {path: _found(path, hashed, folder) for path, hashed in hashes.items()}

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        return places.get(value, value) if isinstance(value, str) else value

    return moved(spec) if places else spec


def _found(path: str, hashed: str, folder: Path) -> str:
    """It is where it was, or the end of its path leads to it from the model's folder or above."""
    parts, folder = PureWindowsPath(path).parts[1:], folder.resolve()
    near = (
        base.joinpath(*parts[start:])
        for base in (folder, *folder.parents)
        for start in reversed(range(len(parts)))
    )
    present = [place for place in dict.fromkeys([Path(path), *near]) if os.path.exists(place)]
    for place in present:
        if digest(place) == hashed:
            return str(place)
    if present:
        raise StateError(
            f"{present[0]} has changed since training. Restore it, or train the model again."
        )
    raise StateError(f"it needs {path}, which does not exist. Put that beside the model.")
