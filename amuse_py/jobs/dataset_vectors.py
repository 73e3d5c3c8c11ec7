"""The vectors of a dataset's tracks as plain data, with their flags, failures and hashes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from amuse_py.data.dataset import Dataset, Track
from amuse_py.jobs.screening import Screening
from amuse_py.models.answers import has_text
from amuse_py.models.batch import Batch
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Floats, Ints, Mask

FAILED = "failed: "


@dataclass(frozen=True, eq=False, repr=False)
class DatasetVectors:
    """Every list has an entry for each track. A track that failed has one row of NaN."""

    dataset: Dataset
    """The tracks with their columns."""
    columns: Sequence[str]
    batch: Batch
    file_hashes: Sequence[str]
    audio_hashes: Sequence[str]
    """The hash of each track's decoded samples, which a change of tags leaves as it is."""
    recordings: Ints
    """Tracks that were found to hold the same recording have the same number."""
    recipe: Recipe | None = None
    cache: Path | None = None

    @classmethod
    def of(cls, screening: Screening, recipe: Recipe | None, cache: Path | None = None) -> Self:
        """The result of finished work on one copy of each track."""
        vectors, batch = screening.vectors, screening.batch
        scheduler, numbers = vectors.scheduler, vectors.numbers.tolist()
        if len(vectors.track) < len(numbers):
            items = np.full(len(numbers), -1)
            items[vectors.track] = np.arange(len(vectors.track))
            absences = [
                FAILED + scheduler.failures[number] if item < 0 else ""
                for number, item in zip(numbers, items.tolist(), strict=True)
            ]
            batch = batch.take(items, absences)
        files = (track.files[0] if track.files else "" for track in vectors.dataset.tracks)
        return cls(
            dataset=vectors.dataset,
            columns=[column.name for column in vectors.columns],
            batch=batch,
            file_hashes=[scheduler.hashes.of_file.get(file, "") for file in files],
            audio_hashes=[scheduler.audio_hashes.get(number, "") for number in numbers],
            recordings=np.array([scheduler.duplicates.get(n, n) for n in numbers], np.intp),
            recipe=recipe,
            cache=cache,
        )

    def __len__(self) -> int:
        return len(self.dataset)

    def __repr__(self) -> str:
        failed = has_text(self.batch.absences).sum()
        size = f"{len(self):,} tracks, {len(self.columns):,} columns"
        return f"<DatasetVectors: {size}, {failed:,} failed>"

    @property
    def tracks(self) -> Sequence[Track]:
        return self.dataset.tracks

    @property
    def values(self) -> Floats:
        """A row for each track, or with a window for each of its windows."""
        return self.batch.x

    @property
    def counts(self) -> Ints:
        """Each track's number of rows."""
        return self.batch.counts

    @property
    def spans(self) -> Floats:
        """Each row's start and end in seconds."""
        return self.batch.spans

    @property
    def flags(self) -> Sequence[str]:
        """What is odd about each track, such as `silent` or `truncated`; empty if nothing is."""
        return self.batch.flags

    @property
    def failures(self) -> list[str]:
        """Why each track has no vector; empty where it has one."""
        return [absence.removeprefix(FAILED) for absence in self.batch.absences]

    @property
    def audible(self) -> Mask:
        """Which tracks have neither failed nor are silent."""
        return ~(self.batch.silent | has_text(self.batch.absences))

    def take(self, tracks: ArrayLike) -> Self:
        """Some of the tracks, by a mask or by their indices."""
        rows = np.arange(len(self))[np.asarray(tracks) if np.size(tracks) else slice(0)]
        return replace(
            self,
            dataset=self.dataset.take(rows.tolist()),
            batch=self.batch.take(rows),
            file_hashes=[self.file_hashes[row] for row in rows.tolist()],
            audio_hashes=[self.audio_hashes[row] for row in rows.tolist()],
            recordings=self.recordings[rows],
        )
