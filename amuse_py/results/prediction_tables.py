"""A model's predictions as tables and timelines, for tasks, `classify` and Python alike."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, concat, table_of
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.decisions import Prediction
from amuse_py.models.model import Model
from amuse_py.models.targets import Target
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import AxisValues, Columns, Floats, Ints, InvalidInputError
from amuse_py.results.columns import item_columns, prediction_columns, truth_column
from amuse_py.results.vector_files import row_names


def check_min_confidence(min_confidence: float, calibrated: bool) -> None:
    if not 0 <= min_confidence <= 1:
        raise InvalidInputError(f"a confidence is from 0 to 1, but {min_confidence:g} was given")
    if min_confidence and not calibrated:
        raise InvalidInputError(
            'the model gives no confidence: it predicts numbers, has "decision": '
            '"uncalibrated", or was trained by an earlier version'
        )


def withheld(predictions: Sequence[Prediction], min_confidence: float) -> list[Prediction]:
    """The predictions, with the class -1 wherever the model is less sure than that."""
    return [
        each._replace(predicted=np.where(each.confidence < min_confidence, -1, each.predicted))
        for each in predictions
    ]


def prediction_table(
    model: Model,
    predictions: Sequence[Prediction],
    names: Columns,
    truth: Callable[[Target], Categorical | Floats | None] = lambda target: None,
) -> ArrowTable:
    """A row for each target and item."""
    return concat(
        table_of({**names, **prediction_columns(target, prediction, truth(target))})
        for target, prediction in zip(model.targets, predictions, strict=True)
    )


class PredictionTables:
    """What a model says of each item of a dataset, and of each of their windows."""

    def __init__(
        self, model: Model, vectors: Vectors, axes: AxisValues, min_confidence: float = 0
    ) -> None:
        self.model, self.vectors, self.axes = model, vectors, axes
        self.outputs, self.min_confidence = model.outputs(vectors.matrix()), min_confidence

    def of_tracks(self) -> ArrowTable:
        counts = self.vectors.counts
        names = {**self.axes, **item_columns(self.vectors, np.arange(len(counts)))}
        return prediction_table(self.model, self._predictions(counts), names, self._truth)

    def of_windows(self) -> ArrowTable:
        return prediction_table(self.model, self._windows, row_names(self.axes, self.vectors))

    def timelines(self) -> Iterator[tuple[int, str]]:
        """Each item with its Audacity labels: a region for each run of equal predictions."""
        return timelines(self.vectors, list(map(_window_labels, self.model.targets, self._windows)))

    @cached_property
    def _windows(self) -> list[Prediction]:
        return self._predictions(np.ones(self.vectors.counts.sum(), np.intp))

    def _predictions(self, counts: Ints) -> list[Prediction]:
        return withheld(self.model.decide(self.outputs, counts), self.min_confidence)

    def _truth(self, target: Target) -> Categorical | Floats | None:
        dataset, rows = self.vectors.dataset, self.vectors.track
        if target.column not in dataset.metadata:
            return None
        if target.is_yes_or_no or target.is_number:
            return truth_column(target, target.memberships(dataset, strict=False)[rows])
        # It may be a class that the model has never met.
        return Categorical(dataset.metadata[target.column], rows)


def timelines(vectors: Vectors, labels: Sequence[Sequence[str]]) -> Iterator[tuple[int, str]]:
    """Each item with its Audacity labels, from lists that each have a text for every window."""
    spans, firsts = vectors.spans(), offsets(vectors.counts)
    for item, rows in enumerate(map(slice, firsts, firsts + vectors.counts)):
        regions = (region for own in labels for region in _regions(own[rows], spans[rows]))
        yield item, "".join(_label_line(*region) for region in sorted(regions))


def _label_line(start: float, end: float, text: str) -> str:
    return f"{start:.6f}\t{end:.6f}\t{' '.join(text.split())}\n"


def _window_labels(target: Target, prediction: Prediction) -> list[str]:
    """What a timeline says in each window; empty for a "no" or where there is no prediction."""
    prefix = f"{target.category}=" if target.category else ""
    if target.is_number:
        values = zip(prediction.predicted.tolist(), prediction.scores[:, 0].tolist(), strict=True)
        return ["" if answer < 0 else f"{prefix}{value:.4g}" for answer, value in values]
    names = [prefix + name for name in target.classes]
    if target.category and target.is_yes_or_no:
        names = ["", target.category]
    return ["" if answer < 0 else names[answer] for answer in prediction.predicted.tolist()]


def _regions(labels: Sequence[str], spans: Floats) -> Iterator[tuple[float, float, str]]:
    # Overlapping windows meet half-way.
    meetings = (spans[:-1, 1] + spans[1:, 0]) / 2
    starts = np.maximum(spans[:, 0], np.r_[-np.inf, meetings]).tolist()
    ends = np.minimum(spans[:, 1], np.r_[meetings, np.inf]).tolist()
    for label, run in groupby(range(len(labels)), key=labels.__getitem__):
        if label:
            rows = list(run)
            yield starts[rows[0]], ends[rows[-1]], label
