"""Which tracks belong together, and so may never stand on both sides of a split."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.table import Table, normalised_name
from amuse_py.jobs.duplicates import connected
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.plugin import Ints, Mask, split_artists

SAMPLE = 64
ARTIST_ID = "artist_id"
ARTIST_NAMES = ("artist", "artist_name")
ARTIST_COLUMNS = (ARTIST_ID, *ARTIST_NAMES)
INFERRED = "inferred artist"
"""The group column that `grouped_by_artist` adds. It holds ids and names, joined by `;`."""

Link = tuple[str, Hashable]
"""Something that tracks can share: its kind, and its value."""


GroupKeys = list[tuple[str, ...]]
"""Each track's keys. Two tracks that share any key are in one group."""


def group_keys(table: Table, column: str) -> GroupKeys:
    """The keys in a group column: one for each artist that a cell names, and none for a blank.

    A table without the inferred column has the keys of all its columns of artists instead.
    """
    if column == INFERRED and column not in table:
        columns = [group_keys(table, name) for name in ARTIST_COLUMNS]
        return [sum(keys, ()) for keys in zip(*columns, strict=True)]

    def split(cell: str) -> tuple[str, ...]:
        if column == INFERRED:
            return tuple(cell.split(";"))
        if normalised_name(column) in ARTIST_NAMES:
            return split_artists(cell)
        return (normalised_name(cell),)

    cells = table.get(column)
    keys = {cell: split(cell) if cell else () for cell in set(cells)}
    return [keys[cell] for cell in cells]


def linked(keys: Sequence[Iterable[Hashable]]) -> Ints:
    """For each track, the first track that a chain of shared keys links it to."""
    first: dict[Hashable, int] = {}
    pairs = (
        (other, number)
        for number, track_keys in enumerate(keys)
        for key in track_keys
        if (other := first.setdefault(key, number)) != number
    )
    return connected(len(keys), pairs)


def is_distinctive(track: Track) -> bool:
    """Whether a row of ready vectors is unlikely to equal another's by chance, as counts may."""
    values = [] if track.vectors is None else track.vectors[0, :SAMPLE].tolist()
    return len({value for value in values if value % 1 > 0}) >= 3


class Groups:
    """Tracks are linked by a group column, a source file or the same recording, and transitively.

    A group column that any of the datasets names applies to all that have it. With `duplicates`,
    identical rows of ready vectors are linked too. Without `copies`, only identical audio counts as
    the same recording. Without `inferred`, only the group columns that a task names count.
    """

    def __init__(
        self,
        scheduler: TrackScheduler,
        datasets: Sequence[Dataset],
        duplicates: bool = False,
        copies: bool = True,
        inferred: bool = True,
    ) -> None:
        self.scheduler = scheduler
        self._links: dict[int, set[Link]] = defaultdict(set)
        columns = {
            dataset.group for dataset in datasets if inferred or not dataset.group_is_inferred
        }
        settled = {
            number
            for dataset in dict.fromkeys(datasets)
            if dataset.group_is_inferred
            for number in scheduler.numbers(dataset).tolist()
        }
        for dataset in dict.fromkeys(datasets):
            numbers = scheduler.numbers(dataset).tolist()
            for number in numbers:
                self._links[number].update(self._of_audio(number))
                if copies and scheduler.duplicates:
                    self._links[number].add(("recording", scheduler.duplicates.get(number, number)))
                if duplicates and is_distinctive(scheduler.tracks[number]):
                    self._links[number].add(("content", scheduler.key(number)))
            for column in filter(None, columns):
                keys = group_keys(dataset.metadata, column)
                for number, track_keys in zip(numbers, keys, strict=True):
                    # A table's own cells must not bring back an artist that inference dropped.
                    if column != INFERRED or dataset.group_is_inferred or number not in settled:
                        self._links[number].update(("group", key) for key in track_keys)
        self.group = self._connected()
        """For each track number, the lowest number in the track's group."""

    @cached_property
    def recording(self) -> Ints:
        """The groups by audio alone: segments and copies of one recording, whoever made it."""
        return self._connected(without="group")[: len(self.group)]

    def of(self, dataset: Dataset) -> Ints:
        return self.group[self.scheduler.numbers(dataset)]

    def mask(self, numbers: Ints) -> Mask:
        """A mask over all groups that is true for the groups of these tracks."""
        mask = np.zeros(len(self.group), bool)
        mask[self.group[numbers]] = True
        return mask

    def unrelated(self, numbers: Ints, known: Ints) -> list[int]:
        """The tracks among `numbers` whose audio does not come from any of the `known` tracks."""
        others = np.setdiff1d(numbers, known).tolist()
        if not others:
            return []
        links = {link for n in known.tolist() for link in self._links[n] if link[0] != "group"}
        return [number for number in others if not self._links[number] & links]

    def closest(self, number: int, others: Sequence[int]) -> int:
        return max(others, key=lambda other: len(self._links[number] & self._links[other]))

    def why(self, first: int, second: int) -> str:
        """What makes two tracks of a group belong together."""
        if first == second:
            return "are the same track"
        shared = dict(sorted(self._links[first] & self._links[second], key=str))
        if "group" in shared:
            return f"are both in the group '{shared['group']}'"
        if "origin" in shared:
            return "come from the same recording"
        if set(shared) == {"recording"}:
            return "hold the same recording"
        return "have identical audio" if shared else "are linked through other tracks"

    def _of_audio(self, number: int) -> Iterator[Link]:
        track, hashes = self.scheduler.tracks[number], self.scheduler.hashes
        if track.origin:
            yield "origin", track.origin
        if track.generated:
            yield "content", self.scheduler.key(number)
        elif track.files:
            yield "origin", os.path.normpath(track.files[0])
            yield "content", hashes.of_file.get(track.files[0], track.files[0])
        elif track.origin:
            # Equal rows of a plain table are common, but those of two files mean equal audio.
            yield "content", self.scheduler.key(number)
        if number in self.scheduler.audio_hashes:
            yield "samples", self.scheduler.audio_hashes[number]

    def _connected(self, without: str = "") -> Ints:
        links = (self._links.get(number, ()) for number in range(len(self.scheduler.tracks)))
        return linked([[link for link in track if link[0] != without] for track in links])
