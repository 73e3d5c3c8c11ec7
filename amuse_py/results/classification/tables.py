"""A model's answers as tables and timelines, for tasks, `classify` and Python alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import ArrowTable, Categorical, concat, table_of
from amuse_py.models.answers import Answers
from amuse_py.models.batch import Batch
from amuse_py.models.model import Model
from amuse_py.models.targets import Target
from amuse_py.models.timelines import Stretches, stretches
from amuse_py.pipeline.silence import SILENT
from amuse_py.plugin import AxisValues, Columns, Floats, Ints
from amuse_py.results.classification.tag_tables import tag_table
from amuse_py.results.classification.timelines import timelines
from amuse_py.results.columns import track_columns


class Items(NamedTuple):
    """Which tracks the items of a batch are."""

    dataset: Dataset
    tracks: Ints
    """Each item's row in the dataset."""
    copies: Ints | None = None
    axes: AxisValues | None = None

    @classmethod
    def of_tracks(cls, dataset: Dataset) -> "Items":
        return cls(dataset, np.arange(len(dataset)))

    def names(self, items: Ints | slice) -> Columns:
        copies = None if self.copies is None else self.copies[items]
        return {**(self.axes or {}), **track_columns(self.dataset, self.tracks[items], copies)}

    def truth(self, target: Target) -> Categorical | Floats | None:
        if target.column not in self.dataset.metadata:
            return None
        return target.written_truth(self.dataset, self.tracks)


@dataclass(frozen=True, eq=False)
class PredictionTables:
    """What a model says of each item of a batch, and of each of their windows."""

    model: Model
    batch: Batch
    items: Items | None = None
    """None leaves the rows without names."""
    min_confidence: float = 0
    best_guess: bool = False

    @cached_property
    def answers(self) -> list[Answers]:
        return self.model.answers(self.batch, self.min_confidence, self.best_guess)

    def of_tracks(self, names: Columns | None = None) -> ArrowTable:
        """`names` are leading columns for a batch that has no tracks."""
        if self.items is None:
            return self._table(names or {}, self.answers, None)
        return self._table(self.items.names(slice(None)), self.answers, self.items)

    def of_windows(self) -> ArrowTable:
        placed, answers = self._windows
        names = self.items.names(placed.items) if self.items else {}
        times = {"start": placed.spans[:, 0], "end": placed.spans[:, 1]}
        return self._table({**names, **times}, answers, None)

    def timelines(self) -> Iterator[tuple[int, str]]:
        """Each item with its Audacity labels: a region for each run of equal answers."""
        placed, answers = self._windows
        return timelines(placed, [a.target.labels(a.answered, a.scores) for a in answers])

    @cached_property
    def _windows(self) -> tuple[Stretches, list[Answers]]:
        placed = stretches(self.batch.spans, self.batch.counts, self.batch.silence)
        absences = [
            SILENT if row < 0 else self.batch.absences[item]
            for row, item in zip(placed.rows.tolist(), placed.items.tolist(), strict=True)
        ]
        windows = self.batch.take_windows(placed.rows, placed.items, absences)
        return placed, self.model.answers(windows, self.min_confidence, self.best_guess)

    def _table(self, names: Columns, answers: Sequence[Answers], items: Items | None) -> ArrowTable:
        """A row for each target and item. A tagger's table lists its best tags instead."""
        if self.model.gives_tags:
            return tag_table(names, answers, max(self.min_confidence, self.model.least_confidence))
        table = concat(
            table_of({**names, **each.columns(items.truth(each.target) if items else None)})
            for each in answers
        )
        hashes = table_of({"model_hash": Categorical([self.model.hash], np.zeros(len(table), int))})
        return table.append_column("model_hash", hashes[0])
