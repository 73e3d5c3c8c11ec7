"""Hashes of audio files, remembered by size and times so that each file is read only once."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from amuse_py.cache.code_hash import code_of
from amuse_py.cache.digests import digest, hash_file
from amuse_py.cache.store import Store, touch
from amuse_py.data.dataset import Track

PARALLEL_BYTES = 1 << 30
"""From this many bytes on, hashing is worth handing to the workers."""
SAVE_SECONDS = 5


def stat_signature(file: str) -> str:
    """What changes whenever a file does. A copy can fake the modification time, but not this."""
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "it is not a file")
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class FileState(NamedTuple):
    """A file as the run found it."""

    file: str
    signature: str
    hash: str

    def holds(self) -> bool:
        """Whether the content is still the same. `chmod` or a new link changes only a signature."""
        now = stat_signature(self.file)
        return now == self.signature or _hash_anew(self.file, now) == self.hash


@lru_cache(maxsize=64)
def _hash_anew(file: str, signature: str) -> str:
    return hash_file(file)


Hashed = list[tuple[str, str]]
ParallelMap = Callable[
    [Sequence[str], Callable[[Sequence[str]], Hashed]], Iterable[tuple[Sequence[str], object]]
]
"""Applies a function to batches of files. Any result that is no list means a crash."""


class FileHashes:
    """The hashes of the files of one run."""

    def __init__(self, store: Store, parallel_map: ParallelMap) -> None:
        self.store, self.parallel_map = store, parallel_map
        self.signatures: dict[str, str] = {}
        self.of_file: dict[str, str] = {}
        self.unreadable: dict[str, str] = {}
        """Why each file could not be hashed."""
        self._unsaved: dict[str, str] = {}

    def update(self, tracks: Iterable[Track]) -> None:
        """Hash the files of these tracks, unless the index knows them."""
        files = dict.fromkeys(file for track in tracks for file in track.files)
        unknown, useful = [], set()
        for file in (f for f in files if f not in self.signatures and f not in self.unreadable):
            try:
                self.signatures[file] = stat_signature(file)
            except (OSError, ValueError) as error:
                self.unreadable[file] = _reason(error)
                continue
            if known := self._index.get(f"{self.signatures[file]} {file}"):
                self.of_file[file], pack = known
                useful.add(pack)
            else:
                unknown.append(file)
        for pack in useful:  # The others age, and are pruned in their turn.
            touch(pack)
        if sum(int(self.signatures[file].split()[0]) for file in unknown) < PARALLEL_BYTES:
            self._take(unknown, _hash_files(unknown))
            return
        saved = time.monotonic()
        for batch, found in self.parallel_map(unknown, _hash_files):
            if not isinstance(found, list):
                found = [("", "reading it kills the worker")]
            self._take(batch, found)
            if time.monotonic() - saved > SAVE_SECONDS:
                self.save()
                saved = time.monotonic()

    def save(self) -> None:
        if self._unsaved:
            self.store.add("index", "files", {"hashes": self._unsaved})
            self._unsaved = {}

    def state(self, file: str) -> FileState:
        return FileState(file, self.signatures[file], self.of_file[file])

    def seed_key(self, track: Track) -> str:
        """What a track's random draws derive from. `update` must have seen the track."""
        if track.vectors is not None:
            return digest(track.vectors)
        hashes = [self.of_file.get(file) or digest(file) for file in track.files]
        if not (track.generated or track.is_segment):
            return hashes[0]
        return digest(
            hashes, track.start, track.end, track.generated and dict(track.generated.recipe)
        )

    def key(self, track: Track) -> str:
        if not track.generated:
            return self.seed_key(track)
        source = track.generated.source
        return digest(self.seed_key(track), source.name, code_of(type(source)))

    def problem(self, track: Track) -> str | None:
        """Why a track cannot be read, as far as is known without decoding it."""
        for file in track.files:
            if file in self.unreadable:
                return (
                    f"{file}: {self.unreadable[file]}" if track.generated else self.unreadable[file]
                )
        return None

    def _take(self, files: Sequence[str], found: Sequence[tuple[str, str]]) -> None:
        for file, (hashed, reason) in zip(files, found, strict=True):
            if hashed:
                self.of_file[file] = self._unsaved[f"{self.signatures[file]} {file}"] = hashed
            else:
                self.unreadable[file] = reason

    @cached_property
    def _index(self) -> dict[str, tuple[str, Path]]:
        """The hash of each signature and file, and the pack that holds it."""
        return {
            entry: (hashed, path)
            for path, pack in self.store.packs("index", "files")
            for entry, hashed in pack["hashes"].items()
        }


def _hash_files(files: Sequence[str]) -> Hashed:
    """Each file's hash, or else the reason why it has none."""
    found = []
    for file in files:
        try:
            found.append((hash_file(file), ""))
        except OSError as error:
            found.append(("", _reason(error)))
    return found


def _reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "the file does not exist"
    return f"it cannot be read ({getattr(error, 'strerror', error)})"
