"""The tracks of a collection, with the tags and vectors that are known so far."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self
from unicodedata import normalize

import numpy as np
from xxhash import xxh3_64_hexdigest

from amuse_py import DatasetVectors, InvalidInputError, Track
from amuse_py.plugin import Floats, Ints, Mask
from amuse_py_labelling.similarity import (
    MOMENT_ROWS,
    RECORDING,
    Key,
    best_rows,
    track_keys,
    unit_vectors,
)
from amuse_py_labelling.source import CollectionSource
from amuse_py_workbench.labels import Row

TAGS = ("title", "artist", "album", "genre", "year")
SILENT = "it is silent"


def escaped(text: str) -> str:
    """The text with escapes for the bytes of a file name that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def path_key(file: str) -> str:
    """One spelling for each path."""
    return normalize("NFC", os.path.normcase(os.path.normpath(file)))


def _id_of(track: Track) -> str:
    """An id that changes with the file, so that a page cannot take another song for this one."""
    facts: list[object] = [track.files[0], track.start, track.end]
    with suppress(OSError, ValueError):
        status = os.stat(track.files[0])
        facts += [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return xxh3_64_hexdigest(ascii(facts).encode())


class Analysis(NamedTuple):
    """What is known of the audio so far. A new one replaces it whole, so readers need no lock."""

    parts: list[tuple[Ints, DatasetVectors]]
    """The batches that were analysed, each with the indices of its tracks."""
    is_done: Mask
    problems: dict[int, str]
    """Why a track has no vector."""
    hashes: dict[int, tuple[str, str]]
    """The hashes of each track's file and of its audio."""
    hashes_of_file: dict[str, set[str]]
    files_with_hash: dict[str, list[str]]
    tracks: Ints
    """The tracks that have a vector, in the order of `unit`."""
    unit: Floats
    sample: Floats
    """The vectors by which `unit` is scaled."""

    @classmethod
    def of(cls, parts: list[tuple[Ints, DatasetVectors]], library: "Library") -> Self:
        keys, spans, problems, hashes = library.keys, library.spans, {}, {}
        hashes_of_file: dict[str, set[str]] = {}
        files_with_hash: dict[str, list[str]] = {}
        audible = [np.flatnonzero(part.audible) for _, part in parts]
        for tracks, part in parts:
            facts = part.audible.tolist(), part.failures, part.file_hashes, part.audio_hashes
            for track, is_audible, failure, *pair in zip(tracks.tolist(), *facts, strict=True):
                if not is_audible:
                    # All silence sounds alike, so its audio identifies no recording.
                    problems[track], pair[1] = failure or SILENT, ""
                elif spans[track] != (0, math.inf):
                    # A file that was cut from this one holds the same samples at other times.
                    pair[1] += f"@{spans[track][0]}"
                hashes[track] = pair[0], pair[1]
                hashes_of_file.setdefault(keys[track], set()).update(filter(None, pair))
                for hash in filter(None, pair):
                    files_with_hash.setdefault(hash, []).append(keys[track])
        is_done, step = np.isin(range(len(keys)), list(hashes)), 1 + len(hashes) // MOMENT_ROWS
        chosen = [(*both, rows) for both, rows in zip(parts, audible, strict=True)]
        tracks = np.concatenate([indices[rows] for indices, _, rows in chosen])
        sample = np.concatenate([part.values[rows[::step]] for _, part, rows in chosen])
        unit = np.concatenate([unit_vectors(part.values, sample, rows) for _, part, rows in chosen])
        return cls(
            parts, is_done, problems, hashes, hashes_of_file, files_with_hash, tracks, unit, sample
        )


class Library:
    """One listing of the collection. A track is known by its index, and to the page by its id."""

    def __init__(self, source: CollectionSource) -> None:
        self.source, self.dataset = source, source.load(source.dataset)
        self.tracks, count = self.dataset.tracks, len(self.dataset)
        self.ids = list(map(_id_of, self.tracks))
        self.index_of = dict(zip(self.ids, range(count), strict=True))
        self.keys = [path_key(track.files[0]) for track in self.tracks]
        self.spans = [(round(track.start, 3), round(track.end, 3)) for track in self.tracks]
        self.tracks_of_file: dict[str, list[int]] = {}
        for index, key in enumerate(self.keys):
            self.tracks_of_file.setdefault(key, []).append(index)
        self.tags, self.has_tags = {name: [""] * count for name in TAGS}, False
        self.duplicates: list[list[int]] | None = None
        """The tracks of each recording that occurs more than once; None until that is known."""
        nothing = np.zeros((0, 0), np.float32)
        self.analysis = Analysis(
            [], np.zeros(count, bool), {}, {}, {}, {}, np.arange(0), nothing, nothing
        )
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.tracks)

    @property
    def failures(self) -> list[int]:
        return sorted(track for track, why in self.analysis.problems.items() if why != SILENT)

    def index(self, id: str) -> int:
        if id not in self.index_of:
            raise InvalidInputError("this file has been moved or changed. Play it anew.")
        return self.index_of[id]

    def has_changed(self, track: int) -> bool:
        return _id_of(self.tracks[track]) != self.ids[track]

    def title(self, track: int) -> str:
        return self.tags["title"][track] or escaped(Path(self.tracks[track].name).stem)

    def row_for(self, index: int) -> Row:
        track, hashes = self.tracks[index], self.analysis.hashes.get(index, ("", ""))
        file = os.path.normpath(track.files[0])
        return Row(escaped(file), file, track.start, track.end, *hashes)

    def read_tags(self) -> None:
        self.tags = {name: self.dataset.metadata.get(name) for name in TAGS}
        self.has_tags = True

    def take_over(self, earlier: "Library") -> None:
        """Keep what an earlier listing knew of the files that have not changed."""
        new_index = np.array([self.index_of.get(id, -1) for id in earlier.ids])
        self._add([(new_index[tracks], part) for tracks, part in earlier.analysis.parts])

    def analyse(self, tracks: Sequence[int], **options: Any) -> None:
        """Read the vectors of these tracks from the cache, or compute them."""
        part = self.source.vectorize(self.dataset.take(tracks), **options)
        with self._lock:
            # A request may have analysed one of the tracks meanwhile.
            indices = np.where(self.analysis.is_done[list(tracks)], -1, tracks)
            self._add([(indices, part)])

    def _add(self, parts: list[tuple[Ints, DatasetVectors]]) -> None:
        """Add batches to the analysis, without their tracks that have the index -1."""
        kept = [
            (tracks[is_kept], part if is_kept.all() else part.take(is_kept))
            for tracks, part in parts
            if (is_kept := tracks >= 0).any()
        ]
        if kept:
            self.analysis = Analysis.of([*self.analysis.parts, *kept], self)

    def find_duplicates(self, **options: Any) -> None:
        tracks = sorted(self.analysis.tracks.tolist())
        groups: dict[int, list[int]] = {}
        if tracks:
            vectors = self.source.vectorize(self.dataset.take(tracks), duplicates=True, **options)
            for track, recording in zip(tracks, vectors.recordings.tolist(), strict=True):
                groups.setdefault(recording, []).append(track)
        self.duplicates = [group for group in groups.values() if len(group) > 1]

    def windows_of(self, track: int, seconds: float) -> DatasetVectors:
        """The vectors of a track's windows, including those outside an excerpt."""
        loading = self.dataset.loading.model_copy(update={"excerpt": None})
        whole = replace(self.dataset.take([track]), loading=loading)
        return self.source.vectorize(whole, window={"name": "sliding", "seconds": seconds})

    def neighbours(self, track: int, count: int, other_artists: bool) -> tuple[Ints, Floats]:
        """The tracks most like one, without its copies and perhaps without those of its artists."""
        if not self.analysis.is_done[track]:
            self.analyse([track])
        if problem := (analysis := self.analysis).problems.get(track):
            raise InvalidInputError(f"this track cannot be compared: {problem}")
        keys = _track_keys(self, self.has_tags, self.duplicates is None)
        barred = {key for key in keys[track] if other_artists or key[0] == RECORDING}
        similarities = analysis.unit @ analysis.unit[analysis.tracks == track][0]
        analysed = [keys[other] for other in analysis.tracks.tolist()]
        best = best_rows(similarities, count, analysed, barred, {})
        return analysis.tracks[best], np.minimum(similarities[best], 1)

    def members_of(self, playlist: bytes, suffix: str) -> list[str]:
        """A cell for each track, which says yes if it is in the playlist."""
        with TemporaryDirectory(prefix="amuse-py-") as folder:
            (file := Path(folder, f"favourites{suffix}")).write_bytes(playlist)
            try:
                marked = self.source.load(self.source.dataset | {"playlists": {"in it": str(file)}})
            except InvalidInputError:
                raise InvalidInputError("this is no playlist of the collection.") from None
        cells = zip(marked.tracks, marked.metadata["in it"], strict=True)
        members = {(track.files, track.start) for track, cell in cells if cell}
        return ["yes" if (track.files, track.start) in members else "" for track in self.tracks]


@lru_cache(maxsize=1)
def _track_keys(library: Library, *progress: bool) -> list[set[Key]]:
    """Each track's recording and artists. `progress` only renews the cached result."""
    first = {track: group[0] for group in library.duplicates or [] for track in group}
    recordings = [first.get(track, track) for track in range(len(library))]
    return track_keys(recordings, {"artist": library.tags["artist"]})
