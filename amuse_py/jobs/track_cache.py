"""Reads the cached results of one kind of per-track output, and finds those that are missing.

The cache holds packs. A pack is a batch of tracks, addressed inside by track and column group.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amuse_py.cache.store import Store, touch
from amuse_py.jobs.outputs.base import ColumnGroup, TrackArgument, TrackOutput, TrackResult
from amuse_py.pipeline.ragged import offsets, ragged_indices
from amuse_py.plugin import Floats, Ints, Mask


def pack(results: Sequence[tuple[str, TrackResult]]) -> dict[str, Any]:
    """Results with the same column groups, each under its track's key."""
    rows = [np.hstack(list(result.blocks.values()), dtype=np.float32) for _, result in results]
    return {
        "track_keys": [track_key for track_key, _ in results],
        "groups": list(results[0][1].blocks),
        "widths": [block.shape[1] for block in results[0][1].blocks.values()],
        "info": [result.info for _, result in results],
        "counts": [len(result.spans) for _, result in results],
        "spans": np.concatenate([result.spans for _, result in results]),
        "values": np.concatenate(rows),
    }


class TrackCache:
    """What a run requests of one output, and what the store has of that.

    Tracks go by their number in the run. Those with equal content share a slot.
    """

    def __init__(self, output: TrackOutput) -> None:
        self.output = output
        self.groups: dict[str, ColumnGroup] = {}
        self.arguments: dict[int, TrackArgument] = {}
        self.stem_files: dict[int, Sequence[str]] = {}
        """The files that the output reads beside each track, if its stems are not computed."""
        self.stem_keys: dict[int, str] = {}
        """The hash of each track's `stem_files`."""
        self.requests: list[tuple[Ints, Sequence[ColumnGroup]]] = []

    def request(self, tracks: Ints, groups: Sequence[ColumnGroup]) -> None:
        self.groups |= {group.key: group for group in groups}
        self.requests.append((tracks, groups))

    def allocate(self, keys: Sequence[str], chosen: Mask) -> None:
        """Lay out the slots of the `chosen` tracks, whose content has these keys."""
        self.order = {key: number for number, key in enumerate(self.groups)}
        self.widths = np.array([group.width for group in self.groups.values()], np.intp)
        wanted = np.zeros(len(keys), bool)
        for tracks, _ in self.requests:
            wanted[tracks] = True
        self.tracks = np.flatnonzero(wanted & chosen)
        self.slots: dict[str, int] = {}
        self.slot = np.full(len(keys), -1)
        self.slot[self.tracks] = [
            self.slots.setdefault(self.key_and_argument(track, keys[track])[0], len(self.slots))
            for track in self.tracks.tolist()
        ]
        self.needed = np.zeros((len(self.slots), len(self.groups)), bool)
        for tracks, groups in self.requests:
            self.needed[np.ix_(self.slot[tracks[chosen[tracks]]], self._numbers(groups))] = True

    def key_and_argument(self, track: int, key: str) -> tuple[str, Any]:
        """A track's key in this cache, and the value of its argument."""
        if track in self.stem_keys:
            key = f"{key} {self.stem_keys[track]}"
        argument = self.arguments.get(track)
        return (f"{key} {argument.key}", argument.value) if argument else (key, None)

    def read(self, store: Store) -> None:
        """Take from the store whatever it has for the slots."""
        self.held = np.zeros_like(self.needed)
        self.counts = np.zeros(len(self.slots), np.intp)
        self.info: list[dict[str, Any]] = [{} for _ in self.slots]
        useful = []
        for path, found in store.packs("tracks", self.output.key):
            slots = np.array([self.slots.get(track_key, -1) for track_key in found["track_keys"]])
            wanted = np.flatnonzero(slots >= 0).tolist()
            valid = [index for index in wanted if self.output.is_valid(found["info"][index])]
            groups = np.array([self.order.get(key, -1) for key in found["groups"]])
            if valid and (groups >= 0).any():
                touch(path)
                self.held[np.ix_(slots[valid], groups[groups >= 0])] = True
                self.counts[slots[valid]] = np.array(found["counts"])[valid]
                for index in valid:
                    self._merge(slots[index], found["info"][index])
                useful.append((found, valid, slots[valid], groups))
        self.starts = offsets(self.counts)
        self.spans = np.zeros((self.counts.sum(), 2))
        self.values = np.empty((len(self.spans), self.widths.sum()), np.float32)
        while useful:
            self._fill(*useful.pop())

    def _merge(self, slot: int, info: dict[str, Any]) -> None:
        if flags := self.info[slot].get("flags"):
            info["flags"] = sorted({*flags, *info.get("flags", ())})
        self.info[slot] = info

    def _fill(self, found: dict[str, Any], valid: list[int], slots: Ints, groups: Ints) -> None:
        counts, widths, known = np.array(found["counts"]), np.array(found["widths"]), groups >= 0
        pack_rows = ragged_indices(offsets(counts)[valid], counts[valid])
        rows = ragged_indices(self.starts[slots], self.counts[slots])
        self.spans[rows] = found["spans"][pack_rows]
        block = found["values"][
            np.ix_(pack_rows, ragged_indices(offsets(widths)[known], widths[known]))
        ]
        self.values[np.ix_(rows, self._columns(groups[known]))] = block

    @property
    def missing(self) -> Mask:
        """Which requested results the store lacks, of shape (slots, column groups)."""
        return self.needed & ~self.held

    def has(self, tracks: Ints, groups: Sequence[ColumnGroup]) -> Mask:
        return self.held[np.ix_(self.slot[tracks], self._numbers(groups))].all(axis=1)

    def rows(self, tracks: Ints) -> Ints:
        return ragged_indices(self.starts[self.slot[tracks]], self.counts[self.slot[tracks]])

    def take(self, tracks: Ints, groups: Sequence[ColumnGroup]) -> Floats:
        """The rows of tracks for which the cache `has` these column groups."""
        return self.values[self.rows(tracks)].take(self._columns(self._numbers(groups)), axis=1)

    def _numbers(self, groups: Sequence[ColumnGroup]) -> Ints:
        return np.array([self.order[group.key] for group in groups], np.intp)

    def _columns(self, numbers: Ints) -> Ints:
        return ragged_indices(offsets(self.widths)[numbers], self.widths[numbers])
