"""Gathers what a model's answers need: each row's vector beside its sound profile."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from amuse_py.jobs.dataset_plan import AudioPlan, DatasetPlan
from amuse_py.jobs.fit_job import FitJob, RowSubset
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.answers import joined_flags, pooled_reasons
from amuse_py.models.batch import Batch
from amuse_py.models.novelty import NoveltyDetector
from amuse_py.models.targets import Target
from amuse_py.pipeline.ragged import offsets, ragged_indices
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Column, Floats, Ints, Mask

Flags = dict[tuple[int, int, int], str]
"""The flags of scored tracks, by fold, track and copy."""


class Screening:
    """Vectors beside those of `Recipe.profiling` for the same tracks. Ready vectors have none."""

    def __init__(self, vectors: Vectors, profiles: Vectors | None) -> None:
        self.vectors, self.profiles = vectors, profiles

    @cached_property
    def batch(self) -> Batch:
        """Every item that did not fail."""
        vectors = self.vectors
        return Batch(
            x=vectors.matrix(),
            counts=vectors.counts,
            spans=vectors.spans(),
            profiles=self._aligned(self.profiles) if self.profiles else None,
            flags=["; ".join(flags) for flags in vectors.recorded("flags")],
            silence=vectors.recorded("silence"),
            absences=[""] * len(vectors.counts),
        )

    def fit(self, jobs: Iterable[FitJob[RowSubset]]) -> NoveltyDetector:
        """The limits of a model that consists of these fits on the vectors."""
        classes, groups = [], np.zeros(len(self.vectors.counts), np.intp)
        # Each fit numbers its groups anew, so the numbers of the largest are written last.
        for job in sorted(jobs, key=lambda job: len(job.groups)):
            groups[job.train.items] = groups.max() + 1 + job.groups
            for members in class_members(job.memberships, job.targets):
                classes.append(self.vectors.rows(job.train.items[members]))
        return NoveltyDetector.fit(self.batch, classes, groups, self.vectors.track)

    def flags(self, detector: NoveltyDetector, items: Ints, fold: int) -> Flags:
        """The flags of those of these items that have any."""
        vectors, batch = self.vectors, self.batch.take(items)
        reasons, _ = detector.check(batch)
        texts = joined_flags(pooled_reasons(reasons, batch.counts), batch.flags)
        flags = zip(vectors.track[items].tolist(), vectors.copy[items].tolist(), texts, strict=True)
        return {(fold, track, copy): text for track, copy, text in flags if text}

    def _aligned(self, profiles: Vectors) -> dict[str, Floats]:
        """The profile of each row of the vectors. A track whose features failed has no rows."""
        vectors = self.vectors
        starts = np.full((len(vectors.dataset), vectors.copies), -1)
        starts[profiles.track, profiles.copy] = offsets(profiles.counts)
        firsts = starts[vectors.track, vectors.copy]
        known = (firsts >= 0).repeat(vectors.counts)
        matrix = np.full((len(known), len(profiles.columns)), np.nan, np.float32)
        matrix[known] = profiles.matrix()[ragged_indices(firsts, vectors.counts)[known]]
        return dict(zip((column.name for column in profiles.columns), matrix.T, strict=True))


def class_members(memberships: Floats, targets: Sequence[Target]) -> Iterable[Mask]:
    """Which items belong to each class. All the items of a number count as one class."""
    return memberships.T >= 0.5 if targets[0].classes else [np.ones(len(memberships), bool)]


def request_screening(
    work: Schedulers, plan: DatasetPlan, recipe: Recipe | None, columns: Sequence[Column]
) -> Screening:
    """Request a plan's vectors, and for audio its sound profiles too."""
    vectors = plan.request(work, recipe, columns)
    if recipe and isinstance(plan, AudioPlan):
        return Screening(vectors, plan.request(work, recipe.profiling, ()))
    return Screening(vectors, None)
