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
    found = Path(Path(forward).anchor)
    for part in Path(forward).parts[1:]:
        spellings = part, normalize("NFC", part), normalize("NFD", part)
        found = next(filter(os.path.exists, map(found.joinpath, spellings)), found / part)
    return str(found)


def existing(name: str | Path, folder: Path) -> Path:
    """The file or folder that a parameter names; a `ValueError` offers the nearest one."""
    base = Path() if isinstance(name, CommandLineText) else folder
    found = Path(locate(str(name), str(base.absolute())))
    if not os.path.exists(found):
        siblings = []
        with suppress(OSError, ValueError):
            siblings = os.listdir(found.parent)
        hint = f" {suggest(found.name, siblings)}" if siblings else ""
        raise ValueError(f"{os.path.normpath(found)} does not exist.{hint}")
    return found.parent.resolve() / found.name
