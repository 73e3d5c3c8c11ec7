"""Gathers what measures need besides predictions, such as times; see `Outcome.fact`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from amuse_py.jobs.fit_job import RowSubset
from amuse_py.jobs.outputs.frame_counts import FRAME_COUNTS, FrameCountOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.jobs.vectors import Vectors
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Floats

POSITIONS = ("recording", "start", "track_end")


class MeasureInputs:
    def __init__(self, scheduler: TrackScheduler) -> None:
        self.scheduler = scheduler
        self._counted: dict[Vectors, list[list[TrackCache]]] = {}

    def request(
        self,
        names: Collection[str],
        vectors: Vectors,
        copy_specs: Sequence[CopySpec],
        recipe: Recipe,
    ) -> None:
        """Ask for the per-track work that these facts take."""
        if set(names) & set(FRAME_COUNTS) and vectors not in self._counted:
            self._counted[vectors] = [
                [
                    self.scheduler.request(
                        vectors.dataset,
                        FrameCountOutput(audio_spec, recipe),
                        [FrameCountOutput.group],
                    )
                    for audio_spec in recipe.audio_specs(copy_spec)
                ]
                for copy_spec in copy_specs
            ]

    def of(self, names: Collection[str], test: RowSubset, fold: int) -> dict[str, Floats]:
        """The named facts that are known, with a value for each unit of a fold's test."""
        vectors = test.vectors
        facts: dict[str, Any] = {
            "windows": vectors.counts[test.owners],
            "all_columns": np.full(len(test.owners), len(vectors.columns)),
        }
        if set(names) & set(POSITIONS):
            facts |= zip(POSITIONS, _positions(test, fold), strict=True)
        if set(names) & set(FRAME_COUNTS) and vectors in self._counted:
            facts |= zip(FRAME_COUNTS, self._frame_counts(test).T, strict=True)
        return {name: facts[name].astype(float) for name in sorted(names) if name in facts}

    def _frame_counts(self, test: RowSubset) -> Floats:
        numbers, copies = test.vectors.numbers[test.track], test.vectors.copy[test.owners]
        counts = np.zeros((len(numbers), len(FRAME_COUNTS)))
        for copy, stems in enumerate(self._counted[test.vectors]):
            for cache in stems:
                counts[copies == copy] += cache.take(
                    numbers[copies == copy], [FrameCountOutput.group]
                )
        return counts


def _positions(test: RowSubset, fold: int) -> tuple[Any, Floats, Floats]:
    """Each unit's recording, start and end. A file is a new recording in each copy and fold."""
    vectors, tracks = test.vectors, test.vectors.dataset.tracks
    first: dict[object, int] = {}
    source = np.array(
        [first.setdefault(t.files if t.is_segment else t, row) for row, t in enumerate(tracks)]
    )
    run = fold * vectors.copies + vectors.copy[test.owners]
    start, end = np.array([(track.start, track.end) for track in tracks])[test.track].T
    if test.by_window:
        start = vectors.spans()[vectors.rows(test.items), 0]
    return run * len(tracks) + source[test.track], start, end
