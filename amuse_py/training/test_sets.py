"""Assembles what a model is scored on: the rows that it reads, and the truth beside them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.fit_job import RowSubset
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.screening import request_screening
from amuse_py.jobs.timelines import TIMELINE_LEVELS, PredictedSpans, continuous, timeline_test
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.decisions import Prediction
from amuse_py.models.model import Model
from amuse_py.models.predictions import Predictions, TestSet
from amuse_py.models.targets import Target, known_in, memberships_of
from amuse_py.models.timelines import stretches
from amuse_py.pipeline.ragged import offsets
from amuse_py.pipeline.recipe import Recipe
from amuse_py.pipeline.silence import SILENT
from amuse_py.plugin import Column, Floats, Ints, Mask, Measure

MAX_WITHHELD = 0.1
"""The share of withheld windows beyond which a run explains the scores of its timelines."""


def levels_for(measures: Iterable[Measure]) -> list[str]:
    return list(dict.fromkeys(["track", *(measure.scored_at for measure in measures)]))


def facts_for(measures: Iterable[Measure]) -> set[str]:
    return {name for measure in measures for name in measure.needs}


class TestTracks:
    """Labelled tracks as a model reads them, to be scored by track, window, frame or event.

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
        """The labelled dataset's row for each track that the model reads."""
        self.windowed = bool(recipe and recipe.processing.window)
        if level in TIMELINE_LEVELS:
            dataset, self.rows = continuous(plan.dataset, self.windowed)
            plan = replace(plan, dataset=dataset)
            self.screening = request_screening(work, plan, recipe, columns)
        self.vectors: Vectors = plan.request(work, recipe, columns, facts)

    def of(self, targets: Sequence[Target], tracks: Mask, fold: int) -> tuple[RowSubset, TestSet]:
        """The rows and the truth of those of these tracks that have a label."""
        vectors, is_timeline = self.vectors, self.level in TIMELINE_LEVELS
        tracks = tracks if is_timeline else tracks & known_in(self.dataset, targets)
        items = np.flatnonzero(tracks[self.rows[vectors.track]])
        subset = RowSubset(vectors, items, self.level != "track")
        facts = self.work.measure_inputs.of(self.facts, subset, fold)
        if is_timeline:
            timeline = self._timeline(items, facts)
            return subset, timeline_test(self.dataset, targets, timeline, fold, self.level)
        rows, copies = self.rows[subset.track], vectors.copy[subset.owners]
        truth = [memberships_of(self.dataset, target)[rows] for target in targets]
        return subset, TestSet(targets, truth, rows, copies, fold, facts)

    def predicted_by(self, model: Model, tracks: Mask, fold: int) -> list[Predictions]:
        """A model's predictions of these tracks. Withheld ones count, except in a timeline."""
        subset, truth = self.of(model.targets, tracks, fold)
        if not len(subset.items):
            return []
        rows = self.vectors.rows(subset.items)
        if self.level not in TIMELINE_LEVELS:
            outputs = model.outputs(self.vectors.matrix()[rows])
            return list(truth.beside(model.decide(outputs, subset.rows()[1])))
        absences = [""] * len(rows) + [SILENT]
        windows = self.screening.batch.take_windows(
            np.r_[rows, -1], np.r_[subset.owners, -1], absences
        )
        answers = model.answers(windows)
        if not self.windowed:  # Such a model writes no timeline, so its best guesses are scored.
            return list(
                truth.beside([Prediction(a.predicted, a.scores, a.confidence) for a in answers])
            )
        if answers[0].withheld[:-1].mean() > MAX_WITHHELD:
            self.work.log.warn(
                f"a model gives no answer for over {MAX_WITHHELD:.0%} of its test windows. Its "
                "timelines have no label there, which lowers the scores by frame and by event"
            )
        return list(truth.beside([Prediction(a.answered, a.scores, a.confidence) for a in answers]))

    def _timeline(self, items: Ints, facts: Mapping[str, Floats]) -> PredictedSpans:
        """The stretches that a classification would write for these items."""
        vectors, silence = self.vectors, self.vectors.recorded("silence")
        # Without windows the items are excerpts that overlap, and each counts as a whole.
        gaps = [silence[item] if self.windowed else () for item in items.tolist()]
        counts = vectors.counts[items]
        placed = stretches(vectors.spans()[vectors.rows(items)], counts, gaps)
        owners, silent = items[placed.items], placed.rows < 0
        windows = np.where(silent, offsets(counts)[placed.items], placed.rows)
        return PredictedSpans(
            self.rows[vectors.track[owners]],
            vectors.copy[owners],
            placed.spans,
            np.where(silent, counts.sum(), placed.rows),
            {name: values[windows] for name, values in facts.items()},
        )
