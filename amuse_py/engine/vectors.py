"""The vectors of a dataset's tracks and their copies, computed from audio or read from a table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.engine.ear import Ear
from amuse_py.engine.keys import digest
from amuse_py.engine.recipe import Processing, Recipe
from amuse_py.engine.shelf import Part, Piece, Product, Shelf, first_rows, spread
from amuse_py.engine.sound import Sound, Version
from amuse_py.engine.track_job import cause
from amuse_py.engine.tracks import TrackWork
from amuse_py.plugin import AmuseError, Column, Floats, Ints

Order = Literal["C", "F"]
BLOCK = 1 << 20
"""Values that are gathered at a time, so that no further copy of all vectors arises."""


class Vectors(ABC):
    """Items are the copies of tracks that did not fail, in the dataset's order.

    Each item has one or more rows. The arrays are there once the per-track work has run.
    """

    columns: tuple[Column, ...]
    copies = 1

    def __init__(self, work: TrackWork, dataset: Dataset, source: str) -> None:
        self.work, self.dataset, self.source = work, dataset, source
        self.numbers = work.numbers(dataset)

    @abstractmethod
    def _counts(self) -> Ints:
        """The rows of each copy of each track, shape (tracks, copies); 0 where it failed."""

    @abstractmethod
    def matrix(self, order: Order = "C") -> Floats:
        """Every row of every item. In the order "F", a table can use its columns uncopied."""

    @abstractmethod
    def spans(self) -> Floats:
        """The start and end of each row in seconds; NaN where unknown."""

    @cached_property
    def _items(self) -> tuple[Ints, Ints, Ints]:
        counts = self._counts()
        track, copy = np.nonzero(counts)
        return track, copy, counts[track, copy]

    @property
    def track(self) -> Ints:
        """Each item's row in the dataset."""
        return self._items[0]

    @property
    def copy(self) -> Ints:
        return self._items[1]

    @property
    def counts(self) -> Ints:
        """Each item's number of rows."""
        return self._items[2]

    def rows(self, items: Ints) -> Ints:
        return spread(first_rows(self.counts)[items], self.counts[items])

    def key(self, items: Ints) -> str:
        """Covers the values of these items, whichever dataset they are part of."""
        return digest(self.source, self._keys[self.track[items]], self.copy[items])

    @cached_property
    def _keys(self) -> Any:
        return np.array([self.work.keys[number] for number in self.numbers.tolist()], "S32")


class ReadyVectors(Vectors):
    def __init__(self, work: TrackWork, dataset: Dataset, columns: Sequence[Column]) -> None:
        position = {name: index for index, name in enumerate(dataset.features or ())}
        self.columns = tuple(columns)
        self._order = [position[column.name] for column in columns]
        self._tracks = [dataset.processed.get(track, track) for track in dataset.tracks]
        summaries = [track.vectors for track in dataset.processed.values()]
        super().__init__(work, dataset, digest(self._order, *summaries))

    def _blocks(self) -> list[Floats]:
        return [track.vectors for track in self._tracks if track.vectors is not None]

    def _counts(self) -> Ints:
        return np.array([[0 if t.vectors is None else len(t.vectors)] for t in self._tracks])

    def matrix(self, order: Order = "C") -> Floats:
        return np.asarray(np.concatenate(self._blocks()).take(self._order, axis=1), order=order)

    def spans(self) -> Floats:
        known = [track.spans for track in self._tracks if track.spans is not None]
        return np.concatenate(known).round(6) if known else np.full((self.counts.sum(), 2), np.nan)


class AudioVectors(Vectors):
    def __init__(
        self, work: TrackWork, dataset: Dataset, versions: Sequence[Version], recipe: Recipe
    ) -> None:
        super().__init__(work, dataset, digest(recipe.key, [version.key for version in versions]))
        self.columns, self.copies = recipe.columns, len(versions)
        widths = map(len, recipe.feature_columns)
        self._parts = list(map(Part, recipe.feature_keys, widths, recipe.features))

        def shelf(sound: Sound) -> Shelf:
            product = Processed(sound, recipe.processing, recipe.processing_key)
            return work.want(dataset, product, self._parts)

        self._shelves = [list(map(shelf, recipe.sounds(version))) for version in versions]

    def _counts(self) -> Ints:
        counts = np.zeros((len(self.numbers), self.copies), np.intp)
        for copy, stems in enumerate(self._shelves):
            whole = np.all([shelf.has(self.numbers, self._parts) for shelf in stems], axis=0)
            counts[:, copy] = stems[0].counts[stems[0].slot[self.numbers]] * whole
        return counts

    def matrix(self, order: Order = "C") -> Floats:
        matrix = np.empty((self.counts.sum(), len(self.columns)), np.float32, order)
        for copy, stems in enumerate(self._shelves):
            every = np.flatnonzero(self.copy == copy)
            for items in np.array_split(every, 1 + matrix.size // BLOCK):
                numbers = self.numbers[self.track[items]]
                blocks = [shelf.take(numbers, self._parts) for shelf in stems]
                matrix[self.rows(items)] = np.hstack(blocks)
        return matrix

    def spans(self) -> Floats:
        spans = np.empty((self.counts.sum(), 2))
        for copy, (shelf, *_) in enumerate(self._shelves):
            items = np.flatnonzero(self.copy == copy)
            spans[self.rows(items)] = shelf.spans[shelf.rows(self.numbers[self.track[items]])]
        return spans.round(6)


class Processed(Product):
    """The vectors of a sound; each feature is a part."""

    def __init__(self, sound: Sound, processing: Processing, processing_key: str) -> None:
        self.sound, self.processing = sound, processing
        self.key = digest(sound.key, processing_key)

    def make(self, ear: Ear, parts: Sequence[Part], extra: Any) -> Piece:
        # Stems are joined side by side, so they all take their windows from the mixture.
        spans = self.processing.spans(ear.signal(self.sound.mixture))
        signal = ear.signal(self.sound)
        piece = Piece(spans + ear.track.start, {})
        for key, width, feature in parts:
            try:
                block = self.processing.vectors(feature, signal, spans).astype(np.float32)
                if block.shape != (len(spans), width) or np.isinf(block).any():
                    raise AmuseError("its processing gave infinite values or the wrong columns")
                piece.blocks[key] = block
            except Exception as error:
                reason = cause(error).removeprefix(f"{feature.name} ")
                piece.errors.append(f"{feature.name}: {reason}")
        piece.info = ear.info(self.sound)
        return piece
