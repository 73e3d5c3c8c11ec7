"""Finds the track that a path means, when another program or another computer wrote the path."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

FILE_URL = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/*(?=[A-Za-z]:))?", re.IGNORECASE)
ABSOLUTE = re.compile(r"[\\/]|[A-Za-z]:[\\/]")
"""How an absolute path of any system begins."""
BINS = re.compile(r"(?i:[#@$]recycle(\.bin)?|#snapshot|@recently-snapshot)|RECYCLE[RD]")
"""Where Windows and network drives keep deleted files and earlier versions."""
HIDDEN = re.compile(r"\.(?!\.\.|\d+ )")
"""A leading dot hides a name, but not that of an album such as `...And Then` or `.38 Special`."""

Roots = Mapping[str, Path]
"""The folders that audio has moved to, by their old names."""


def is_system_folder(name: str) -> bool:
    """Whether a folder is hidden, a recycle bin, or kept by an operating system."""
    system = ("__MACOSX", "@eaDir", "System Volume Information", "lost+found")
    return name.startswith(system) or bool(HIDDEN.match(name) or BINS.fullmatch(name))


def from_url(name: str) -> str:
    """The path in a `file:` address. Any other name stays as it is."""
    url = FILE_URL.match(name)
    return unquote(name[url.end() :], errors="surrogateescape") if url else name


def rerooted(name: str, roots: Roots | None) -> str | None:
    """Where a path lies now, if it begins with one of the old folders. The longest counts."""
    for old, new in sorted(roots.items(), key=lambda pair: -len(pair[0])) if roots else ():
        prefix = normalize("NFC", from_url(old)).replace("\\", "/").rstrip("/") + "/" if old else ""
        composed = normalize("NFC", name)
        if composed.replace("\\", "/").startswith(prefix):
            return os.path.join(new.absolute(), composed[len(prefix) :].lstrip("/\\"))
    return None


class PathIndex:
    """Finds tracks by a path that may begin higher or lower than theirs, or lack its extension."""

    def __init__(self, files: Iterable[tuple[str, str]]) -> None:
        """`files` holds each track's name with the longest path that is known for it."""
        self.files = dict(files)

    def find(self, path: str) -> list[str]:
        """The names that a path may mean. Case counts only where it tells several apart."""
        if path in self.files:
            return [path]
        parts = _parts(from_url(path))
        whole, *shorter = _endings([part.casefold() for part in parts]) or [""]
        names = (
            self._by_name.get(whole)
            or self._by_ending.get(whole)
            or next(filter(None, map(self._by_name.get, shorter)), [])
        )
        if len(names) < 2:
            return names
        same_case = [name for name in names if _end_alike(parts, _parts(name))]
        return same_case if len(same_case) == 1 else names

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in filter(None, self.files):
            names["/".join(_parts(name)).casefold()].append(name)
        return names

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, file in self.files.items():
            for ending in _endings(_parts(file.casefold())):
                for key in {ending, os.path.splitext(ending)[0]}:
                    names[key].append(name)
        return names


def _parts(path: str) -> list[str]:
    parts = normalize("NFC", path).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".", "..")]


def _endings(parts: list[str]) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    return ["/".join(parts[first:]) for first in range(len(parts))]


def _end_alike(first: list[str], second: list[str]) -> bool:
    return all(a == b for a, b in zip(reversed(first), reversed(second), strict=False))
