"""Searches a folder, or the dataset of a task, for the tracks that are most like some songs."""

import os
import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import amuse_py
from amuse_py import InvalidInputError, Track
from amuse_py.plugin import Columns
from amuse_py_labelling.similarity import RECORDING, best_rows, track_keys, unit_vectors
from amuse_py_labelling.source import CollectionSource

PLAYLISTS = (".m3u", ".m3u8", ".xspf", ".wpl", ".zpl", ".xml", ".cue", ".pls")


class Song(NamedTuple):
    track: Track
    name: str
    artist: str


class SimilarTracks(NamedTuple):
    table: Columns
    files: list[str]
    failed: int
    """The number of tracks that could not be analysed."""


class Library:
    def __init__(
        self, path: Path, features: Sequence[str], cache: Path | None, plugins: Sequence[Path]
    ) -> None:
        self.source = CollectionSource(path, features, cache, plugins)
        self.dataset = self.source.load(self.source.dataset)
        self.files = [os.path.realpath(track.files[0]) for track in self.dataset.tracks]

    def similar(
        self,
        paths: Sequence[Path],
        count: int,
        other_artists: bool,
        per_artist: int | None,
        jobs: int | None,
    ) -> SimilarTracks:
        """The tracks that are nearest to any song. No copy of a song is among them."""
        songs = [song for path in paths for song in self._songs(path)]
        if other_artists and not any(song.artist for song in songs):
            raise InvalidInputError(f"{paths[0]} has no artist tag, which --other-artists needs")
        # The songs are tried first, since the library may take an hour.
        songs = self._audible(songs, jobs)
        size, tracks = len(self.dataset), [*self.dataset.tracks, *(song.track for song in songs)]
        vectors = self._vectorize(tracks, jobs)
        rows = np.flatnonzero(vectors.audible[:size])
        if not len(rows):
            raise InvalidInputError(
                f"every track of {self.dataset.metadata.source} failed or is silent"
            )
        x = vectors.values[rows]
        similarities = unit_vectors(vectors.values[size:], x) @ unit_vectors(x).T

        artists = [""] * size
        if other_artists or per_artist:
            artists = self.dataset.metadata["artist"]
        artists = [*artists, *(song.artist for song in songs)]
        keys = track_keys(_recordings(vectors), {"artist": artists})
        kinds = (RECORDING, "artist") if other_artists else (RECORDING,)
        barred = {key for song_keys in keys[size:] for key in song_keys if key[0] in kinds}
        highest, limits = similarities.max(axis=0), {"artist": per_artist or count}
        best = best_rows(highest, count, [keys[row] for row in rows], barred, limits)

        neighbours = [tracks[row] for row in rows[best]]
        table: dict[str, Any] = {
            "path": [songs[song].name for song in similarities[:, best].argmax(axis=0)],
            "rank": np.arange(len(best)) + 1,
            "neighbour": [track.name for track in neighbours],
            "similarity": np.minimum(highest[best], 1),
        }
        if any(track.is_segment for track in self.dataset.tracks):
            table["neighbour_start"] = np.array([track.start for track in neighbours])
        failed = sum(map(bool, vectors.failures))
        return SimilarTracks(table, [track.files[0] for track in neighbours], failed)

    def _songs(self, path: Path) -> list[Song]:
        """The songs in a file or a playlist. Those of the library are taken from there."""
        is_playlist = path.suffix.lower() in PLAYLISTS
        listed = amuse_py.load_dataset(
            {"playlists": str(path)} if is_playlist else [path], cache=self.source.cache
        )
        files = [os.path.realpath(track.files[0]) for track in listed.tracks]
        wanted = set(files)
        rows = {row for row, file in enumerate(self.files) if file in wanted}
        if is_playlist and not all(map(os.path.exists, files)):
            # A playlist from another computer names its songs by the ends of their paths.
            with suppress(InvalidInputError):
                keys = self.source.dataset | {"playlists": {"similar to": str(path)}}
                members = self.source.load(keys).metadata["similar to"]
                rows = {row for row, member in enumerate(members) if member}
        inside = {self.files[row] for row in rows}
        outside = [n for n, file in enumerate(files) if file not in inside]
        if rows:
            outside = [n for n in outside if os.path.exists(files[n])]
        return [
            Song(track, track.name if is_playlist else path.as_posix(), artist)
            for part in (self.dataset.take(sorted(rows)), listed.take(outside))
            for track, artist in zip(part.tracks, part.metadata.get("artist"), strict=True)
        ]

    def _audible(self, songs: list[Song], jobs: int | None) -> list[Song]:
        vectors = self._vectorize([song.track for song in songs], jobs)
        problems = [
            f"{song.name}: {failure or 'it is silent'}"
            for song, failure, audible in zip(songs, vectors.failures, vectors.audible, strict=True)
            if not audible
        ]
        if len(problems) == len(songs):
            raise InvalidInputError(*problems)
        for problem in problems:
            print(f"warning: left out {problem}", file=sys.stderr)
        return [song for song, audible in zip(songs, vectors.audible, strict=True) if audible]

    def _vectorize(self, tracks: Sequence[Track], jobs: int | None) -> amuse_py.DatasetVectors:
        return self.source.vectorize(
            replace(amuse_py.load_dataset(tracks), loading=self.dataset.loading),
            jobs=jobs,
            duplicates=self.dataset.duplicates is not False,
            sound_check=False,
            progress=_show_progress,
        )


def _recordings(vectors: amuse_py.DatasetVectors) -> list[Hashable]:
    """The place of each track's first copy. A file that is listed twice has one place."""
    places: dict[int, Hashable] = {}
    pairs = zip(vectors.recordings.tolist(), vectors.tracks, strict=True)
    return [places.setdefault(number, (t.files, t.start, t.end)) for number, t in pairs]


def _show_progress(progress: amuse_py.Progress) -> None:
    if sys.stderr.isatty() and progress.total > 1:
        end = "\n" if progress.done == progress.total else ""
        print(
            f"\r{progress.stage}: {progress.done:,} of {progress.total:,}", end=end, file=sys.stderr
        )
