"""The tracks of a collection, with the tags and vectors that are known so far."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from xxhash import xxh3_64_hexdigest

from amuse_py.cache.file_hashes import FileHashes, stat_signature
from amuse_py.cache.store import MemoryStore
from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.table import Table, escaped
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.jobs.vectors import AudioVectors
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor, InProcess
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Floats, Ints, InvalidInputError, Window
from amuse_py.runner.options import Options
from amuse_py_labelling.similarity import codes, nearest, unit_vectors
from amuse_py_workbench.source import CollectionSource

HASHES = ("file_hash", "audio_hash")
TAGS = ("title", "artist", "album", "genre", "year")
IN_PROCESS = threading.Lock()
"""Extraction keeps open files in globals, so this process does one at a time."""


def path_of(track: Track) -> str:
    return normalize("NFC", os.path.normpath(track.files[0]))


def id_of(track: Track) -> str:
    """The same for the same stretch of the same path, in every run."""
    return xxh3_64_hexdigest(
        escaped(f"{path_of(track)} {track.start:.3f} {track.end:.3f}").encode()
    )


class UnitVectors(NamedTuple):
    """The analysed tracks. A new one replaces it whole, so that other threads need no lock."""

    rows: Ints
    unit: Floats
    sample: Floats
    """The vectors by which `unit` is scaled."""


class Library:
    def __init__(self, source: CollectionSource) -> None:
        self.source = source
        self.dataset, self.recipe, self.steps = source.list()
        self.tracks, count = self.dataset.tracks, len(self.dataset)
        self.ids = list(map(id_of, self.tracks))
        self.row_of = dict(zip(self.ids, range(count), strict=True))
        self.x = np.empty((count, len(self.recipe.columns)), np.float32)
        self.ready = np.zeros(count, bool)
        """Which rows have a vector. Those that failed or are silent have none."""
        self.space = UnitVectors(np.flatnonzero(self.ready), self.x[:0], self.x[:0])
        self.failures: dict[int, str] = {}
        self.signatures: dict[int, str] = {}
        """Of each file that has been looked at, as it was then."""
        self.hashes = {name: [""] * count for name in HASHES}
        self.tags = {name: [""] * count for name in TAGS}
        self.duplicates: list[list[int]] | None = None
        """The rows of each recording that occurs more than once; None until that is known."""
        self._file_hashes: FileHashes | None = None
        self._vectors: dict[str, Floats] = {}

    def __len__(self) -> int:
        return len(self.tracks)

    @cached_property
    def rows_of_file(self) -> dict[str, list[int]]:
        """A file has several rows where the tracks are segments."""
        rows: dict[str, list[int]] = {}
        for row, track in enumerate(self.tracks):
            rows.setdefault(path_of(track), []).append(row)
        return rows

    def read_tags(self) -> None:
        self.tags = {name: self.dataset.metadata.get(name) for name in TAGS}

    def unchanged(self) -> list[int]:
        """The rows whose files are as they were when they were analysed."""
        files = (self.tracks[row].files[0] for row in self.signatures)
        now = map(_signature, files)
        return [row for row, then in self.signatures.items() if next(now) == then]

    def take_over(self, earlier: "Library", rows: Sequence[int]) -> None:
        """Keep what an earlier listing knew of these of its rows."""
        for old in rows:
            if (row := self.row_of.get(earlier.ids[old])) is not None:
                self.x[row], self.ready[row] = earlier.x[old], earlier.ready[old]
                self.signatures[row] = earlier.signatures[old]
                for name in HASHES:
                    self.hashes[name][row] = earlier.hashes[name][old]
                if old in earlier.failures:
                    self.failures[row] = earlier.failures[old]
        self._update_space()

    def analyse(self, rows: Sequence[int], executor: Executor, log: EventLog) -> None:
        """Read the vectors of these tracks from the cache, or compute them."""
        scheduler, tracks = self._scheduler(executor, log), [self.tracks[row] for row in rows]
        hashes = scheduler.hashes
        vectors = _computed(scheduler, tracks, self.recipe, Options.time_limit)
        done = np.array(rows, np.intp)[vectors.track]
        self.x[done], self.ready[done] = vectors.matrix(), vectors.audible
        self.failures = self.failures | {rows[n]: why for n, why in scheduler.failures.items()}
        for number, (row, track) in enumerate(zip(rows, tracks, strict=True)):
            self.signatures[row] = hashes.signatures.get(track.files[0], "")
            self.hashes["file_hash"][row] = hashes.of_file.get(track.files[0], "")
            if not track.is_segment:
                self.hashes["audio_hash"][row] = scheduler.audio_hashes.get(number, "")
        self._update_space()

    def find_duplicates(self, executor: Executor, log: EventLog) -> None:
        scheduler, rows = self._scheduler(executor, log), self.space.rows.tolist()
        scheduler.request_duplicates(self.dataset.take(rows))
        scheduler.look_up()
        scheduler.run(Options.time_limit)
        copies: dict[int, list[int]] = {}
        for copy, first in scheduler.duplicates.items():
            copies.setdefault(first, [rows[first]]).append(rows[copy])
        self.duplicates = list(copies.values())

    def _scheduler(self, executor: Executor, log: EventLog) -> TrackScheduler:
        """All of them share the hashes, so that the cache's index is read only once."""
        scheduler = TrackScheduler(self.source.store, executor, log)
        scheduler.hashes = self._file_hashes = self._file_hashes or scheduler.hashes
        return scheduler

    def _update_space(self) -> None:
        rows = np.flatnonzero(self.ready)
        sample = self.x[rows[:: 1 + len(rows) // 8192]]
        self.space = UnitVectors(rows, unit_vectors(self.x, sample, rows), sample)

    def vector_of(self, track: Track) -> Floats:
        """Of any track or region, computed now if need be."""
        if (row := self.row_of.get(id := id_of(track))) is not None and self.ready[row]:
            return self.x[row]
        if id not in self._vectors:
            if not (vectors := _computed_now(track, self.recipe)).audible[0]:
                raise InvalidInputError("it is silent")
            self._vectors[id] = vectors.matrix()[0]
        return self._vectors[id]

    def windows_of(self, track: Track, seconds: float) -> tuple[Floats, Floats]:
        """The spans and vectors of a track's windows, including those outside an excerpt."""
        window = self.source.registry.make(Window, {"name": "sliding", "seconds": seconds})
        processing = self.recipe.processing.model_copy(update={"window": window})
        loading = self.recipe.loading.model_copy(update={"excerpt": None})
        vectors = _computed_now(track, replace(self.recipe, processing=processing, loading=loading))
        return vectors.spans(), vectors.matrix()

    def neighbours(
        self, track: Track, vector: Floats, count: int, not_by: str = ""
    ) -> tuple[Ints, Floats]:
        """The rows most like a track's vector, other than itself and those of one artist."""
        space, resolved = self.space, replace(track, files=(os.path.realpath(track.files[0]),))
        if not len(space.rows):
            return space.rows, np.zeros(0)
        left_out = np.zeros(len(self), bool)
        left_out[[self.row_of[id] for id in map(id_of, (track, resolved)) if id in self.row_of]] = 1
        if not_by:
            names = list(dict.fromkeys([not_by, *self.tags["artist"]]))
            alike = {name for name, code in zip(names, codes(names), strict=True) if not code}
            left_out |= [name in alike for name in self.tags["artist"]]
        query, apart = unit_vectors(vector[None], space.sample), left_out[space.rows]
        found, similarities = nearest(query, space.unit, count, [(np.ones(1, bool), apart)])
        kept = similarities > -math.inf
        return space.rows[found[kept]], similarities[kept]


def _signature(file: str) -> str:
    with suppress(OSError, ValueError):
        return stat_signature(file)
    return ""


def _computed(
    scheduler: TrackScheduler, tracks: Sequence[Track], recipe: Recipe, time_limit: float | None
) -> AudioVectors:
    dataset = Dataset(tracks, Table("the collection", {}, range(len(tracks))))
    vectors = AudioVectors(scheduler, dataset, [CopySpec(recipe.loading)], recipe)
    scheduler.look_up()
    scheduler.run(time_limit)
    return vectors


def _computed_now(track: Track, recipe: Recipe) -> AudioVectors:
    scheduler = TrackScheduler(MemoryStore(Path(os.devnull)), InProcess(), EventLog(quiet=True))
    with IN_PROCESS:
        vectors = _computed(scheduler, [track], recipe, None)
    if scheduler.failures:
        raise InvalidInputError(scheduler.failures[0])
    return vectors
