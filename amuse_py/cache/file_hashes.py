"""Hashes of audio files, remembered by size and times so that each file is read only once."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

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
    changed = status.st_ctime_ns
    if sys.platform == "win32":
        changed = _change_time_on_windows(file)
    return f"{status.st_size} {status.st_mtime_ns} {changed}"


if sys.platform == "win32":
    import ctypes
    from ctypes.wintypes import HANDLE

    KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
    KERNEL.CreateFileW.restype = ctypes.c_ssize_t
    READ_ATTRIBUTES, SHARE_ALL, OPEN_EXISTING, FILE_BASIC_INFO = 0x80, 7, 3, 0

    def _change_time_on_windows(file: str) -> int:
        """The file's `ChangeTime`. On Windows, `st_ctime` is the time of its creation."""
        arguments = READ_ATTRIBUTES, SHARE_ALL, None, OPEN_EXISTING, 0, None
        if (handle := KERNEL.CreateFileW(os.fspath(file), *arguments)) == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        info = (ctypes.c_int64 * 5)()  # Created, read, written, changed, attributes.
        KERNEL.GetFileInformationByHandleEx(
            HANDLE(handle), FILE_BASIC_INFO, info, ctypes.sizeof(info)
        )
        KERNEL.CloseHandle(HANDLE(handle))
        return info[3]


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


class FileIndex:
    """A value for each file, which the store keeps for as long as the file's signature holds."""

    def __init__(self, store: Store, key: str, field: str) -> None:
        self.store, self.key, self.field = store, key, field
        self._unsaved: dict[str, Any] = {}
        self._saved = time.monotonic()
        self._touch = cache(touch)

    def get(self, file: str, signature: str) -> Any:
        """The file's value, or None. Packs that are never of use age until they are pruned."""
        value, pack = self._entries.get(f"{signature} {file}", (None, None))
        if pack:
            self._touch(pack)
        return value

    def put(self, file: str, signature: str, value: Any) -> None:
        self._unsaved[f"{signature} {file}"] = value

    def save(self, every: float = 0) -> None:
        """Store what is new, unless that was done less than `every` seconds ago."""
        if self._unsaved and time.monotonic() - self._saved >= every:
            unsaved, self._unsaved, self._saved = self._unsaved, {}, time.monotonic()
            self.store.add("index", self.key, {self.field: unsaved})

    @cached_property
    def _entries(self) -> dict[str, tuple[Any, Path]]:
        packs = self.store.packs("index", self.key)
        return {
            key: (value, path) for path, pack in packs for key, value in pack[self.field].items()
        }


class FileHashes:
    """The hashes of the files of one run."""

    def __init__(self, store: Store, parallel_map: ParallelMap) -> None:
        self.index, self.parallel_map = FileIndex(store, "files", "hashes"), parallel_map
        self.signatures: dict[str, str] = {}
        self.of_file: dict[str, str] = {}
        self.unreadable: dict[str, str] = {}
        """Why each file could not be hashed."""

    def update(self, tracks: Iterable[Track]) -> None:
        """Hash the files of these tracks, unless the index knows them."""
        self.update_files(file for track in tracks for file in track.files)

    def update_files(self, files: Iterable[str]) -> None:
        unknown = []
        for file in dict.fromkeys(files):
            if file in self.signatures or file in self.unreadable:
                continue
            try:
                self.signatures[file] = stat_signature(file)
            except (OSError, ValueError) as error:
                self.unreadable[file] = _reason(error)
                continue
            if hashed := self.index.get(file, self.signatures[file]):
                self.of_file[file] = hashed
            else:
                unknown.append(file)
        if sum(int(self.signatures[file].split()[0]) for file in unknown) < PARALLEL_BYTES:
            self._take(unknown, _hash_files(unknown))
            return
        for batch, results in self.parallel_map(unknown, _hash_files):
            if not isinstance(results, list):
                results = [("", "reading it kills the worker")]
            self._take(batch, results)
            self.index.save(SAVE_SECONDS)

    def save(self) -> None:
        self.index.save()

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

    def _take(self, files: Sequence[str], results: Sequence[tuple[str, str]]) -> None:
        for file, (hashed, reason) in zip(files, results, strict=True):
            if hashed:
                self.of_file[file] = hashed
                self.index.put(file, self.signatures[file], hashed)
            else:
                self.unreadable[file] = reason


def _hash_files(files: Sequence[str]) -> Hashed:
    """Each file's hash, or else the reason why it has none."""
    results = []
    for file in files:
        try:
            results.append((hash_file(file), ""))
        except OSError as error:
            results.append(("", _reason(error)))
    return results


def _reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "the file does not exist"
    return f"it cannot be read ({getattr(error, 'strerror', error)})"
