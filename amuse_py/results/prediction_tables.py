"""A model's predictions as tables and timelines, for tasks, `classify` and Python alike."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, concat, table_of
from amuse_py.jobs.screening import Screening
from amuse_py.models.decisions import Prediction
from amuse_py.models.model import Model
from amuse_py.models.novelty import (
    NoveltyDetector,
    Screened,
    is_given,
    joined_flags,
    pooled_reasons,
)
from amuse_py.models.targets import Target
from amuse_py.pipeline.ragged import offsets
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import AxisValues, Columns, Floats, Ints, InvalidInputError, Tagger
from amuse_py.results.columns import prediction_columns, track_columns
from amuse_py.results.tag_tables import TagPredictor
from amuse_py.results.timelines import Stretches, stretches, timelines, window_flags

LOW_CONFIDENCE, FAILED = "low confidence", "failed: "
ESTIMATED_CONFIDENCE = 0.5
"""The least confidence where bands were estimated that most training tracks had."""
Truth = Callable[[Target], Categorical | Floats | None]


def check_min_confidence(min_confidence: float, calibrated: bool) -> None:
    if not 0 <= min_confidence <= 1:
        raise InvalidInputError(f"a confidence is from 0 to 1, but {min_confidence:g} was given")
    if min_confidence and not calibrated:
        raise InvalidInputError(
            'the model gives no confidence: it predicts numbers, has "decision": '
            '"uncalibrated", or was trained by an earlier version'
        )


def check_windows(recipe: Recipe | None) -> None:
    if recipe and not recipe.processing.window:
        raise InvalidInputError(
            "the model has no windows, since it was trained on whole tracks. Train it after the "
            'step {"type": "processing", "window": {"seconds": 5}}.'
        )


class ModelPredictor:
    """A model's predictions for some rows, with no class wherever a flag says why not."""

    def __init__(self, model: Model, screened: Screened, min_confidence: float) -> None:
        self.model, self.screened = model, screened
        estimated = screened.estimated & (model.novelty.estimated_share < 0.25)
        self.least = np.maximum(min_confidence, ESTIMATED_CONFIDENCE * estimated)
        self.outputs = model.outputs(screened.x)

    def of_items(self, names: Columns, truth: Truth = lambda target: None) -> ArrowTable:
        """Unfamiliar windows do not count, and an item that has mostly such gets no class."""
        counts, of_rows, items = self.screened.counts, self.screened.reasons, slice(None)
        reasons = pooled_reasons(of_rows, counts)
        used = ~is_given(of_rows) | is_given(reasons).repeat(counts)
        outputs = [[each[used] for each in fit] for fit in self.outputs]
        predictions = self.model.decide(outputs, np.add.reduceat(used, offsets(counts), dtype=int))
        withheld = self._withheld(predictions, reasons, items)
        return self._table(names, withheld, joined_flags(reasons, self.screened.faults), truth)

    def of_windows(self, names: Callable[[Ints], Columns]) -> ArrowTable:
        placed, predictions = self._windows
        flags = joined_flags(*window_flags(self.screened, placed))
        return self._table(placed.columns(names), predictions, flags, lambda target: None)

    def timelines(self) -> Iterator[tuple[int, str]]:
        """Each item with its Audacity labels: a region for each run of equal predictions."""
        placed, predictions = self._windows
        return timelines(
            placed,
            [
                t.labels(p.predicted, p.scores)
                for t, p in zip(self.model.targets, predictions, strict=True)
            ],
        )

    @cached_property
    def _windows(self) -> tuple[Stretches, list[Prediction]]:
        placed = stretches(self.screened)
        predictions = [
            Prediction(
                p.predicted[placed.rows], placed.of_rows(p.scores), p.confidence[placed.rows]
            )
            for p in self.model.decide(self.outputs, np.ones(len(self.screened.x), np.intp))
        ]
        reasons, _ = window_flags(self.screened, placed)
        return placed, self._withheld(predictions, reasons, placed.items)

    def _withheld(
        self, predictions: Sequence[Prediction], reasons: Sequence[str], items: Ints | slice
    ) -> list[Prediction]:
        """The predictions, with the class -1 for unfamiliar sound and for low confidence."""
        unfamiliar, least = is_given(reasons), self.least[items]
        failed = np.array([reason.startswith(FAILED) for reason in reasons], bool)
        return [
            each._replace(
                predicted=np.where(unfamiliar | (each.confidence < least), -1, each.predicted),
                confidence=np.where(unfamiliar, np.nan, each.confidence),
                scores=np.where(failed[:, None], np.nan, each.scores),
            )
            for each in predictions
        ]

    def _table(
        self, names: Columns, predictions: Sequence[Prediction], flags: Sequence[str], truth: Truth
    ) -> ArrowTable:
        """A row for each target and item."""
        distinct, indices = np.unique(flags, return_inverse=True)
        texts = [
            *distinct.tolist(),
            *joined_flags([LOW_CONFIDENCE] * len(distinct), distinct.tolist()),
        ]
        blocks = []
        for target, given in zip(self.model.targets, predictions, strict=True):
            unsure = (given.predicted < 0) & ~np.isnan(given.confidence)
            own = Categorical(texts, indices + len(distinct) * unsure)
            blocks.append(
                table_of({**names, **prediction_columns(target, given, truth(target), own)})
            )
        table = concat(blocks)
        named = table_of({"model_hash": Categorical([self.model.hash], np.zeros(len(table), int))})
        return table.append_column("model_hash", named[0])


class PredictionTables:
    """What a model says of each item of a dataset, and of each of their windows."""

    def __init__(
        self,
        model: Model | Tagger,
        screening: Screening,
        axes: AxisValues,
        min_confidence: float = 0,
        failed_rows: bool = False,
    ) -> None:
        """With `failed_rows`, every track is one item, and one that failed is flagged so."""
        self.vectors, self.axes = screening.vectors, axes
        self.track, self.copy = self.vectors.track, self.vectors.copy
        if failed_rows:
            self.track = np.arange(len(self.vectors.dataset))
            self.copy = np.zeros_like(self.track)
        screen = partial(_with_failures, screening) if failed_rows else screening.screened
        self.predictor = predictor_of(model, screen, min_confidence)
        self.timelines = self.predictor.timelines

    def of_tracks(self) -> ArrowTable:
        return self.predictor.of_items(
            self._names(np.arange(len(self.predictor.screened.counts))), self._truth
        )

    def of_windows(self) -> ArrowTable:
        return self.predictor.of_windows(self._names)

    def _names(self, items: Ints) -> Columns:
        copies = self.copy[items] if self.vectors.copies > 1 else None
        return {**self.axes, **track_columns(self.vectors.dataset, self.track[items], copies)}

    def _truth(self, target: Target) -> Categorical | Floats | None:
        dataset, rows = self.vectors.dataset, self.track
        if target.column not in dataset.metadata:
            return None
        return target.written_truth(dataset, rows)


def _with_failures(screening: Screening, detector: NoveltyDetector) -> Screened:
    """The rows to predict, and for each track that failed one without values."""
    vectors, done = screening.vectors, screening.screened(detector)
    failed = np.setdiff1d(np.arange(len(vectors.dataset)), vectors.track)
    items = np.searchsorted(vectors.track, failed)
    rows = np.r_[0, done.counts.cumsum()][items]
    causes = [FAILED + vectors.scheduler.failures[n] for n in vectors.numbers[failed].tolist()]
    silence = dict(zip(vectors.track.tolist(), done.silence, strict=True))
    return Screened(
        np.insert(done.x, rows, np.nan, axis=0),
        np.insert(done.spans, rows, np.nan, axis=0),
        np.insert(done.counts, items, 1),
        np.insert(np.array(done.reasons, object), rows, causes).tolist(),
        np.insert(np.array(done.faults, object), items, "").tolist(),
        [silence.get(track, []) for track in range(len(vectors.dataset))],
        np.insert(done.estimated, items, False),
    )


def predictor_of(
    model: Model | Tagger, screen: Callable[[NoveltyDetector], Screened], min_confidence: float
) -> ModelPredictor | TagPredictor:
    if isinstance(model, Tagger):
        return TagPredictor(model, screen(NoveltyDetector()), min_confidence)
    return ModelPredictor(model, screen(model.novelty), min_confidence)
