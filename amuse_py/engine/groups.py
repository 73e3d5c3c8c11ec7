"""Which tracks belong together, and so may never stand on both sides of a split."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.table import folded
from amuse_py.engine.tracks import TrackWork
from amuse_py.plugin import Ints

SAMPLE = 64

Tie = tuple[str, Hashable]
"""Something that tracks can share: its kind, and its value."""


def is_distinctive(track: Track) -> bool:
    """Whether a row of ready vectors is unlikely to equal another's by chance, as counts may."""
    values = [] if track.vectors is None else track.vectors[0, :SAMPLE].tolist()
    return len({value for value in values if value % 1 > 0}) >= 3


class Groups:
    """Tracks are tied by a group column, a source recording or identical audio, and transitively.

    A group column that any of the datasets names applies to all that have it. With `twins`,
    identical rows of ready vectors are tied too.
    """

    def __init__(
        self,
        work: TrackWork,
        datasets: Sequence[Dataset],
        sounds: Mapping[int, str],
        twins: bool = False,
    ) -> None:
        self.work = work
        self._ties: dict[int, set[Tie]] = defaultdict(set)
        columns = {dataset.group for dataset in datasets if dataset.group}
        for dataset in dict.fromkeys(datasets):
            numbers = work.numbers(dataset).tolist()
            for number in numbers:
                self._ties[number].update(self._of_audio(number, sounds))
                if twins and is_distinctive(work.tracks[number]):
                    self._ties[number].add(("content", work.keys[number]))
            for column in columns:
                cells = dataset.cells.get(column)
                plain = {cell: folded(cell) for cell in set(cells)}
                for number, cell in zip(numbers, cells, strict=True):
                    if cell:  # A blank is an unknown artist, not one large group.
                        self._ties[number].add(("group", plain[cell]))
        self.group = self._connected()
        """By track number: the lowest number in the track's group."""

    def of(self, dataset: Dataset) -> Ints:
        return self.group[self.work.numbers(dataset)]

    def strangers(self, numbers: Ints, known: Ints) -> list[int]:
        """Those of `numbers` whose audio does not come from any of the `known` tracks."""
        others = np.setdiff1d(numbers, known).tolist()
        if not others:
            return []
        ties = {tie for n in known.tolist() for tie in self._ties[n] if tie[0] != "group"}
        return [number for number in others if not self._ties[number] & ties]

    def closest(self, number: int, others: Sequence[int]) -> int:
        return max(others, key=lambda other: len(self._ties[number] & self._ties[other]))

    def why(self, first: int, second: int) -> str:
        """What makes two tracks of a group belong together."""
        if first == second:
            return "are the same track"
        shared = dict(self._ties[first] & self._ties[second])
        if "group" in shared:
            return f"are both in the group '{shared['group']}'"
        if "origin" in shared:
            return "come from the same recording"
        return "have identical audio" if shared else "are tied through other tracks"

    def _of_audio(self, number: int, sounds: Mapping[int, str]) -> Iterator[Tie]:
        track, contents = self.work.tracks[number], self.work.contents
        if track.origin:
            yield "origin", track.origin
        if track.made:
            yield "content", self.work.keys[number]
        elif track.files:
            yield "origin", os.path.normpath(track.files[0])
            yield "content", contents.hashes.get(track.files[0], track.files[0])
        elif track.origin:
            # Equal rows of a plain table are common, but those of two files mean equal audio.
            yield "content", self.work.keys[number]
        if number in sounds:
            yield "sound", sounds[number]

    def _connected(self) -> Ints:
        parent = list(range(len(self.work.tracks)))

        def root(number: int) -> int:
            while parent[number] != number:
                parent[number] = parent[parent[number]]
                number = parent[number]
            return number

        first: dict[Tie, int] = {}
        for number, ties in self._ties.items():
            for tie in ties:
                if (other := first.setdefault(tie, number)) != number:
                    low, high = sorted((root(number), root(other)))
                    parent[high] = low
        return np.array([root(number) for number in range(len(parent))], np.intp)
