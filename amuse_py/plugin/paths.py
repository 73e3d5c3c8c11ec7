"""Finds files by the names that people write for them."""

import os
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from amuse_py.plugin.errors import suggest


class CommandLineText(str):
    """Text from `--set`. As a path it is relative to the current folder, not to the task."""


def locate(name: str, folder: str) -> str:
    """The absolute path that `name` means in the absolute `folder`, whether or not it exists.

    Tables made elsewhere may have Windows backslashes, or accents composed otherwise than on disk.
    """
    written = os.path.join(folder, os.path.expanduser(name)).replace("/", os.sep)
    if (name.isascii() and "\\" not in name) or os.path.exists(written):
        return written
    forward = os.path.join(folder, name.replace("\\", "/"))
    path = Path(Path(forward).anchor)
    for part in Path(forward).parts[1:]:
        spellings = part, normalize("NFC", part), normalize("NFD", part)
        path = next(filter(os.path.exists, map(path.joinpath, spellings)), path / part)
    return str(path)


def written_in(name: str | Path, folder: Path) -> Path:
    """The folder that a parameter of a task in `folder` is relative to."""
    return (Path() if isinstance(name, CommandLineText) else folder).absolute()


def existing(name: str | Path, folder: Path) -> Path:
    """The file or folder that a parameter names; a `ValueError` offers the nearest one."""
    path = Path(locate(str(name), str(written_in(name, folder))))
    if not os.path.exists(path):
        siblings = []
        with suppress(OSError, ValueError):
            siblings = os.listdir(path.parent)
        hint = f" {suggest(path.name, siblings)}" if siblings else ""
        raise ValueError(f"{os.path.normpath(path)} does not exist.{hint}")
    return path.parent.resolve() / path.name
