"""Per-track results in the store.

A product is one kind of result, such as the vectors of a degraded stem under one processing. Its
shelf holds packs: a batch of tracks each, addressed inside by track and part (a feature).
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from amuse_py.engine.ear import Ear
from amuse_py.engine.sound import Sound
from amuse_py.engine.store import Store, touch
from amuse_py.plugin import Floats, Ints, Mask


class Part(NamedTuple):
    """Columns that are computed and stored on their own."""

    key: str
    width: int
    plugin: Any = None


class Extra(NamedTuple):
    """What a product needs to know of one track beyond its audio."""

    key: str
    value: Any


@dataclass
class Piece:
    """A product of one track. A part that failed has an error instead of a block."""

    spans: Floats
    info: dict[str, Any]
    blocks: dict[str, Floats] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


class Product(ABC):
    key: str
    sound: Sound

    @abstractmethod
    def make(self, ear: Ear, parts: Sequence[Part], extra: Any) -> Piece: ...

    def sounds(self) -> Sequence[Sound]:
        """Every sound that `make` asks for."""
        return [self.sound]

    def still_holds(self, info: dict[str, Any]) -> bool:
        """Whether a stored piece is still good, for results that lie outside the store."""
        return True


def pack(pieces: Sequence[tuple[str, Piece]]) -> dict[str, Any]:
    """Pieces with the same parts, each under its track's address."""
    rows = [np.hstack(list(piece.blocks.values()), dtype=np.float32) for _, piece in pieces]
    return {
        "addresses": [address for address, _ in pieces],
        "parts": list(pieces[0][1].blocks),
        "widths": [block.shape[1] for block in pieces[0][1].blocks.values()],
        "info": [piece.info for _, piece in pieces],
        "counts": [len(piece.spans) for _, piece in pieces],
        "spans": np.concatenate([piece.spans for _, piece in pieces]),
        "values": np.concatenate(rows),
    }


def spread(starts: Ints, counts: Ints) -> Ints:
    """`range(start, start + count)` of each pair, joined."""
    return np.repeat(starts - first_rows(counts), counts) + np.arange(counts.sum())


def first_rows(counts: Ints) -> Ints:
    return np.cumsum(counts) - counts


class Shelf:
    """What a run wants of one product, and what the store has of that.

    Tracks go by their number in the run. Those with one address share a slot.
    """

    def __init__(self, product: Product) -> None:
        self.product = product
        self.parts: dict[str, Part] = {}
        self.extras: dict[int, Extra] = {}
        self.requests: list[tuple[Ints, Sequence[Part]]] = []

    def want(self, tracks: Ints, parts: Sequence[Part]) -> None:
        self.parts |= {part.key: part for part in parts}
        self.requests.append((tracks, parts))

    def settle(self, keys: Sequence[str], chosen: Mask) -> None:
        """Lay out the slots of the `chosen` tracks, whose content has these keys."""
        self.order = {key: number for number, key in enumerate(self.parts)}
        self.widths = np.array([part.width for part in self.parts.values()], np.intp)
        wanted = np.zeros(len(keys), bool)
        for tracks, _ in self.requests:
            wanted[tracks] = True
        self.tracks = np.flatnonzero(wanted & chosen)
        self.slots: dict[str, int] = {}
        self.slot = np.full(len(keys), -1)
        self.slot[self.tracks] = [
            self.slots.setdefault(self.target(track, keys[track])[0], len(self.slots))
            for track in self.tracks.tolist()
        ]
        self.needed = np.zeros((len(self.slots), len(self.parts)), bool)
        for tracks, parts in self.requests:
            self.needed[np.ix_(self.slot[tracks[chosen[tracks]]], self._numbers(parts))] = True

    def target(self, track: int, key: str) -> tuple[str, Any]:
        """A track's address on this shelf, and the value of its extra."""
        extra = self.extras.get(track)
        return (f"{key} {extra.key}", extra.value) if extra else (key, None)

    def read(self, store: Store) -> None:
        """Take from the store whatever it has for the slots."""
        self.held = np.zeros_like(self.needed)
        self.counts = np.zeros(len(self.slots), np.intp)
        self.info: list[dict[str, Any]] = [{} for _ in self.slots]
        useful = []
        for path, found in store.packs("tracks", self.product.key):
            slots = np.array([self.slots.get(address, -1) for address in found["addresses"]])
            wanted = np.flatnonzero(slots >= 0).tolist()
            ours = [index for index in wanted if self.product.still_holds(found["info"][index])]
            parts = np.array([self.order.get(key, -1) for key in found["parts"]])
            if ours and (parts >= 0).any():
                touch(path)
                self.held[np.ix_(slots[ours], parts[parts >= 0])] = True
                self.counts[slots[ours]] = np.array(found["counts"])[ours]
                for index in ours:
                    self._merge(slots[index], found["info"][index])
                useful.append((found, ours, slots[ours], parts))
        self.starts = first_rows(self.counts)
        self.spans = np.zeros((self.counts.sum(), 2))
        self.values = np.empty((len(self.spans), self.widths.sum()), np.float32)
        while useful:
            self._fill(*useful.pop())

    def _merge(self, slot: int, info: dict[str, Any]) -> None:
        if flags := self.info[slot].get("flags"):
            info["flags"] = sorted({*flags, *info.get("flags", ())})
        self.info[slot] = info

    def _fill(self, found: dict[str, Any], ours: list[int], slots: Ints, parts: Ints) -> None:
        counts, widths, known = np.array(found["counts"]), np.array(found["widths"]), parts >= 0
        theirs = spread(first_rows(counts)[ours], counts[ours])
        rows = spread(self.starts[slots], self.counts[slots])
        self.spans[rows] = found["spans"][theirs]
        block = found["values"][np.ix_(theirs, spread(first_rows(widths)[known], widths[known]))]
        self.values[np.ix_(rows, self._columns(parts[known]))] = block

    @property
    def missing(self) -> Mask:
        """Shape (slots, parts)."""
        return self.needed & ~self.held

    def has(self, tracks: Ints, parts: Sequence[Part]) -> Mask:
        return self.held[np.ix_(self.slot[tracks], self._numbers(parts))].all(axis=1)

    def rows(self, tracks: Ints) -> Ints:
        return spread(self.starts[self.slot[tracks]], self.counts[self.slot[tracks]])

    def take(self, tracks: Ints, parts: Sequence[Part]) -> Floats:
        """The rows of tracks for which the shelf `has` these parts."""
        return self.values[self.rows(tracks)].take(self._columns(self._numbers(parts)), axis=1)

    def _numbers(self, parts: Sequence[Part]) -> Ints:
        return np.array([self.order[part.key] for part in parts], np.intp)

    def _columns(self, numbers: Ints) -> Ints:
        return spread(first_rows(self.widths)[numbers], self.widths[numbers])
