"""Assembles what a model is scored on: the rows that it reads, and the truth beside them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.fit_job import RowSubset
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.timelines import PredictedSpans, continuous, frame_test
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.predictions import TestSet
from amuse_py.models.targets import Target, known_in, memberships_of
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Column, Ints, Mask, Measure


def levels_for(measures: Iterable[Measure]) -> list[str]:
    return list(dict.fromkeys(["track", *(measure.scored_at for measure in measures)]))


def facts_for(measures: Iterable[Measure]) -> set[str]:
    return {name for measure in measures for name in measure.needs}


class TestTracks:
    """Labelled tracks as a model reads them, to be scored by track, by window or by frame.

    Making one requests its vectors.
    """

    def __init__(
        self,
        work: Schedulers,
        plan: DatasetPlan,
        level: str,
        recipe: Recipe | None,
        columns: Sequence[Column],
        facts: Collection[str],
    ) -> None:
        self.work, self.dataset, self.level, self.facts = work, plan.dataset, level, facts
        self.rows: Ints = np.arange(len(plan.dataset))
        """For each track that the model reads, a row of the labelled dataset."""
        if level == "frame":
            dataset, self.rows = continuous(plan.dataset, bool(recipe and recipe.processing.window))
            plan = replace(plan, dataset=dataset)
        self.vectors: Vectors = plan.request(work, recipe, columns, facts)

    def of(self, targets: Sequence[Target], tracks: Mask, fold: int) -> tuple[RowSubset, TestSet]:
        """Those of these tracks that have a label."""
        vectors, by_frame = self.vectors, self.level == "frame"
        tracks = tracks if by_frame else tracks & known_in(self.dataset, targets)
        items = np.flatnonzero(tracks[self.rows[vectors.track]])
        subset = RowSubset(vectors, items, self.level != "track")
        facts = self.work.measure_inputs.of(self.facts, subset, fold)
        rows, copies = self.rows[subset.track], vectors.copy[subset.owners]
        if by_frame:
            timeline = PredictedSpans(rows, copies, vectors.spans()[vectors.rows(items)], facts)
            return subset, frame_test(self.dataset, targets, timeline, fold)
        truth = [memberships_of(self.dataset, target)[rows] for target in targets]
        return subset, TestSet(targets, truth, rows, copies, fold, facts)
