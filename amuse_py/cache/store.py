"""The cache folder: results on disk, addressed by content, and their pruning.

Entries are immutable and appear by rename, so any number of runs and hosts can share a store with
no lock. An entry that cannot be read is a miss.
"""

import os
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.atomic import replacing, revalidate
from amuse_py.plugin import AmuseError, Floats, State, StateError, read_state, write_state

KINDS = ("index", "tracks", "fits", "predictions", "scratch")
OURS = re.compile(r"[0-9a-f]{32}\.(pack|npy|tmp)")
DAY = 86_400


class Entry(NamedTuple):
    used: float
    size: int
    kind: str
    path: Path


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def put(self, kind: str, key: str, state: Mapping[str, Any]) -> None:
        self._write(self._path(kind, key), state)

    def get(self, kind: str, key: str) -> State | None:
        path = self._path(kind, key)
        touch(path)
        return read(path)

    def need(self, kind: str, key: str) -> State:
        """An entry that this run has just seen or written."""
        revalidate(self._path(kind, key))
        if (state := self.get(kind, key)) is None:
            raise AmuseError(f"a result vanished from {self.folder} during the run. Run it again.")
        return state

    def add(self, kind: str, key: str, state: Mapping[str, Any]) -> None:
        """Add a pack, which is a batch of results, to those under a key."""
        self._write(self.folder / kind / key / f"{uuid.uuid4().hex}.pack", state)

    def list_packs(self, kind: str, key: str) -> set[Path]:
        revalidate(self.folder / kind / key)
        return set((self.folder / kind / key).glob("*.pack"))

    def packs(self, kind: str, key: str) -> Iterator[tuple[Path, State]]:
        """Every readable pack under a key, even while another run merges them."""
        seen: set[Path] = set()
        looks = 2  # A listing can miss both a pack that goes and the one that takes its place.
        while looks:
            looks -= 1
            for path in sorted(self.list_packs(kind, key) - seen):
                seen.add(path)
                if (state := read(path)) is not None:
                    yield path, state
                elif not os.path.lexists(path):
                    looks = 2

    def share(self, matrix: Floats) -> Path:
        """A scratch file from which workers can map `matrix`; the caller removes it."""
        path = self.scratch / f"{uuid.uuid4().hex}.npy"
        with replacing(path, path.parent) as file:
            np.save(file, matrix)
        return path

    def entries(self) -> list[Entry]:
        """Every file that a store writes, least recently used first."""
        entries = []
        for kind in KINDS:
            for parent, _, names in os.walk(self.folder / kind):
                for path in (Path(parent, name) for name in names if OURS.fullmatch(name)):
                    with suppress(FileNotFoundError):
                        status = path.stat()
                        entries.append(Entry(status.st_mtime, status.st_size, kind, path))
        return sorted(entries)

    def prune(self, size: float, days: float, keep_since: float = float("inf")) -> list[Entry]:
        """Remove what is older than `days`, then the least recently used down to `size` bytes.

        Whatever was used after `keep_since` stays. So do scratch files of the last two days,
        which a run may still need.
        """
        entries, now = self.entries(), time.time()
        total = sum(entry.size for entry in entries)
        removed = []
        for entry in entries:
            age = (now - entry.used) / DAY
            keep = age < 2 if entry.kind == "scratch" else age <= days and total <= size
            if not keep and entry.used < keep_since:
                with suppress(OSError):  # Gone already, or another user's.
                    entry.path.unlink()
                    removed.append(entry)
                total -= entry.size
        for folder in {entry.path.parent for entry in removed} - {self.scratch}:
            with suppress(OSError):
                folder.rmdir()
        return removed

    def _path(self, kind: str, key: str) -> Path:
        return self.folder / kind / key[:2] / f"{key}.pack"

    def _write(self, path: Path, state: Mapping[str, Any]) -> None:
        with replacing(path, self.scratch) as file:
            write_state(file, state, compress=False)


@dataclass(frozen=True)
class MemoryStore(Store):
    """Keeps packs in this process, for a few tracks whose results are of no later use."""

    kept: dict[tuple[str, str], list[State]] = field(default_factory=dict)

    def add(self, kind: str, key: str, state: Mapping[str, Any]) -> None:
        self.kept.setdefault((kind, key), []).append(dict(state))

    def packs(self, kind: str, key: str) -> Iterator[tuple[Path, State]]:
        return ((self.folder / kind / key, state) for state in self.kept.get((kind, key), ()))


def touch(path: Path) -> None:
    """Mark an entry as used, where we may."""
    with suppress(OSError):
        os.utime(path)


def read(path: Path) -> State | None:
    try:
        return read_state(path)
    except (OSError, StateError):
        return None
