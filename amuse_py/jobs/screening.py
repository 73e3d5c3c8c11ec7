"""Gathers what the flags of predictions need: each row's vector beside its sound profile."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from amuse_py.jobs.dataset_plan import AudioPlan, DatasetPlan
from amuse_py.jobs.fit_job import FitJob, RowSubset
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.novelty import NoveltyDetector, Screened, joined_flags, pooled_reasons
from amuse_py.pipeline.ragged import offsets, ragged_indices
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Column, Floats, Ints

Flags = dict[tuple[int, int, int], str]
"""By fold, track and copy."""


class Screening:
    """Vectors beside those of `Recipe.profiling` for the same tracks. Ready vectors have none."""

    def __init__(self, vectors: Vectors, profiles: Vectors | None) -> None:
        self.vectors, self.profiles = vectors, profiles

    def fit(self, jobs: Iterable[FitJob[RowSubset]]) -> NoveltyDetector:
        """What is known to a model that consists of these fits on the vectors."""
        if self.profiles is None:
            return NoveltyDetector()
        classes = [
            self.vectors.rows(job.train.items[members])
            for job in jobs
            for members in (job.memberships.T >= 0.5) | (not job.targets[0].classes)
        ]
        return NoveltyDetector.fit(self._profiles, self._matrix, classes)

    def screened(self, detector: NoveltyDetector) -> Screened:
        vectors, reasons = self.vectors, self.reasons(detector)
        estimated = np.zeros(len(vectors.counts), bool)
        if self.profiles is not None:
            estimated = self._profiles[offsets(vectors.counts), -1] > 0
        rows = self._matrix, vectors.spans(), vectors.counts, reasons
        return Screened(*rows, self.faults, vectors.recorded("silence"), estimated)

    def flags(self, detector: NoveltyDetector, items: Ints, fold: int) -> Flags:
        """Those of these items that have any."""
        vectors = self.vectors
        reasons = pooled_reasons(self.reasons(detector, items), vectors.counts[items])
        texts = joined_flags(reasons, map(self.faults.__getitem__, items.tolist()))
        flags = zip(vectors.track[items].tolist(), vectors.copy[items].tolist(), texts, strict=True)
        return {(fold, track, copy): text for track, copy, text in flags if text}

    @cached_property
    def faults(self) -> list[str]:
        return ["; ".join(flags) for flags in self.vectors.recorded("flags")]

    def reasons(self, detector: NoveltyDetector, items: Ints | None = None) -> list[str]:
        """Why each row, or each of these items, should get no label; empty where it should."""
        rows = np.arange(self.vectors.counts.sum()) if items is None else self.vectors.rows(items)
        if self.profiles is None:
            return [""] * len(rows)
        return detector.reasons(self._profiles[rows], self._matrix[rows])

    @cached_property
    def _matrix(self) -> Floats:
        return self.vectors.matrix()

    @cached_property
    def _profiles(self) -> Floats:
        """A track for which a feature failed has a profile, but no vectors."""
        vectors, profiles = self.vectors, self.profiles
        assert profiles is not None
        starts = np.full((len(vectors.dataset), vectors.copies), -1)
        starts[profiles.track, profiles.copy] = offsets(profiles.counts)
        own = starts[vectors.track, vectors.copy]
        found = (own >= 0).repeat(vectors.counts)
        matrix = np.full((len(found), len(profiles.columns)), np.nan, np.float32)
        matrix[found] = profiles.matrix()[ragged_indices(own, vectors.counts)[found]]
        return matrix


def request_screening(
    work: Schedulers, plan: DatasetPlan, recipe: Recipe | None, columns: Sequence[Column]
) -> Screening:
    """Like `DatasetPlan.request`, but with the sound profiles of audio."""
    vectors = plan.request(work, recipe, columns)
    if recipe and isinstance(plan, AudioPlan):
        return Screening(vectors, plan.request(work, recipe.profiling, ()))
    return Screening(vectors, None)
