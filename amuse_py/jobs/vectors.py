"""The vectors of a dataset's tracks and their copies, computed from audio or read from a table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.data.dataset import Dataset, Track
from amuse_py.jobs.outputs.base import ColumnGroup
from amuse_py.jobs.outputs.features import FeatureOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec
from amuse_py.pipeline.ragged import offsets, ragged_indices
from amuse_py.pipeline.recipe import Recipe
from amuse_py.pipeline.silence import SILENT
from amuse_py.plugin import Column, Floats, Ints, Mask

Order = Literal["C", "F"]
BLOCK = 1 << 20
"""Values that are gathered at a time, so that no further copy of all vectors arises."""


class Vectors(ABC):
    """The vectors of a dataset's items: the copies of tracks that did not fail, in order.

    Each item has one or more rows. The arrays are there once the per-track work has run.
    """

    columns: tuple[Column, ...]
    copies = 1
    degraded: tuple[bool, ...] = (False,)
    """Whether each copy is degraded."""

    def __init__(self, scheduler: TrackScheduler, dataset: Dataset, source: str) -> None:
        self.scheduler, self.dataset, self.source = scheduler, dataset, source
        self.numbers = scheduler.numbers(dataset)

    @abstractmethod
    def _counts(self) -> Ints:
        """The rows of each copy of each track, shape (tracks, copies); 0 where it failed."""

    @abstractmethod
    def matrix(self, order: Order = "C") -> Floats:
        """Every row of every item. In the order "F", a table can use its columns uncopied."""

    @abstractmethod
    def spans(self) -> Floats:
        """The start and end of each row in seconds; NaN where unknown."""

    def recorded(self, key: str) -> list[list[Any]]:
        """Each item's `flags` or spans of `silence`, as recorded beside its vectors."""
        return [[] for _ in self.counts]

    @property
    def audible(self) -> Mask:
        """Which items are not silent."""
        return np.array([SILENT not in flags for flags in self.recorded("flags")], bool)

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
        return ragged_indices(offsets(self.counts)[items], self.counts[items])

    def means(self, items: Ints, starts: Ints) -> Floats:
        """The mean row, ignoring NaN, of each run of `items` that begins at one of `starts`."""
        rows, firsts = self.matrix()[self.rows(items)], offsets(self.counts[items])[starts]
        known = ~np.isnan(rows)
        sums = np.add.reduceat(np.where(known, rows, 0), firsts, dtype=np.float64)
        with np.errstate(invalid="ignore"):
            return sums / np.add.reduceat(known, firsts, dtype=np.intp)

    def key(self, items: Ints) -> str:
        """A cache key of the values of these items, whichever dataset they are part of."""
        return digest(self.source, self._keys[self.track[items]], self.copy[items])

    @cached_property
    def _keys(self) -> Any:
        return np.array(list(map(self._track_key, self.numbers.tolist())), "S32")

    def _track_key(self, number: int) -> str:
        return self.scheduler.keys[number]


class TableVectors(Vectors):
    def __init__(
        self,
        scheduler: TrackScheduler,
        dataset: Dataset,
        columns: Sequence[Column],
        features: Sequence[str],
        processed: Mapping[Track, Track],
    ) -> None:
        """These `columns` of the `features`, from each track's processed rows if it has any."""
        position = {name: index for index, name in enumerate(features)}
        self.columns = tuple(columns)
        self._order = [position[column.name] for column in columns]
        self._tracks = [processed.get(track, track) for track in dataset.tracks]
        summaries = [track.vectors for track in processed.values()]
        super().__init__(scheduler, dataset, digest(self._order, *summaries))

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
        self,
        scheduler: TrackScheduler,
        dataset: Dataset,
        copy_specs: Sequence[CopySpec],
        recipe: Recipe,
    ) -> None:
        super().__init__(
            scheduler, dataset, digest(recipe.key, [copy_spec.key for copy_spec in copy_specs])
        )
        self.columns, self.copies = recipe.columns, len(copy_specs)
        self.degraded = tuple(bool(copy_spec.chains) for copy_spec in copy_specs)
        widths = map(len, recipe.feature_columns)
        self._groups = list(map(ColumnGroup, recipe.feature_keys, widths, recipe.features))

        def cache(audio_spec: AudioSpec) -> TrackCache:
            output = FeatureOutput(audio_spec, recipe.processing, recipe.processing_key)
            return scheduler.request(dataset, output, self._groups)

        self._caches = [list(map(cache, recipe.audio_specs(copy_spec))) for copy_spec in copy_specs]

    def _track_key(self, number: int) -> str:
        key = super()._track_key(number)
        stems = [cache.stem_keys[number] for cache in self._caches[0] if number in cache.stem_keys]
        return digest(key, stems) if stems else key

    def _counts(self) -> Ints:
        counts = np.zeros((len(self.numbers), self.copies), np.intp)
        for copy, stems in enumerate(self._caches):
            whole = np.all([cache.has(self.numbers, self._groups) for cache in stems], axis=0)
            counts[:, copy] = stems[0].counts[stems[0].slot[self.numbers]] * whole
        return counts

    def matrix(self, order: Order = "C") -> Floats:
        matrix = np.empty((self.counts.sum(), len(self.columns)), np.float32, order)
        for copy, stems in enumerate(self._caches):
            every = np.flatnonzero(self.copy == copy)
            for items in np.array_split(every, 1 + matrix.size // BLOCK):
                numbers = self.numbers[self.track[items]]
                blocks = [cache.take(numbers, self._groups) for cache in stems]
                matrix[self.rows(items)] = np.hstack(blocks)
        return matrix

    def spans(self) -> Floats:
        spans = np.empty((self.counts.sum(), 2))
        for copy, (cache, *_) in enumerate(self._caches):
            items = np.flatnonzero(self.copy == copy)
            spans[self.rows(items)] = cache.spans[cache.rows(self.numbers[self.track[items]])]
        return spans.round(6)

    def recorded(self, key: str) -> list[list[Any]]:
        items = zip(self.numbers[self.track].tolist(), self.copy.tolist(), strict=True)
        return [
            [each for c in self._caches[copy] for each in c.info[c.slot[number]].get(key, ())]
            for number, copy in items
        ]
