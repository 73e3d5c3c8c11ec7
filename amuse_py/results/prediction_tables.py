"""A model's predictions as tables and timelines, for tasks, `classify` and Python alike."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, concat, table_of
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.model import Model
from amuse_py.models.targets import Target, hard_labels
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import AxisValues, Columns, Floats, Ints
from amuse_py.results.columns import class_names, item_columns, prediction_columns
from amuse_py.results.vector_files import row_names


def prediction_table(
    model: Model,
    scores: Sequence[Floats],
    names: Columns,
    counts: Ints | None = None,
    truth: Callable[[Target], Categorical | None] = lambda target: None,
) -> ArrowTable:
    """A row for each target and item, an item being `counts` rows of the scores, or else one."""
    blocks = []
    for target, own in zip(model.targets, scores, strict=True):
        sizes = np.ones(len(own), np.intp) if counts is None else counts
        predicted, pooled = model.estimator.aggregate_windows(own, sizes)
        blocks.append(
            table_of({**names, **prediction_columns(target, predicted, pooled, truth(target))})
        )
    return concat(blocks)


class PredictionTables:
    """What a model says of each item of a dataset, and of each of their windows."""

    def __init__(self, model: Model, vectors: Vectors, axes: AxisValues) -> None:
        self.model, self.vectors, self.axes = model, vectors, axes
        self.scores = model.scores(vectors.matrix())

    def of_tracks(self) -> ArrowTable:
        counts = self.vectors.counts
        names = {**self.axes, **item_columns(self.vectors, np.arange(len(counts)))}
        return prediction_table(self.model, self.scores, names, counts, self._truth)

    def of_windows(self) -> ArrowTable:
        return prediction_table(self.model, self.scores, row_names(self.axes, self.vectors))

    def timelines(self) -> Iterator[tuple[int, str]]:
        """Each item with its Audacity labels: a region for each run of equal predictions."""
        spans, firsts = self.vectors.spans(), offsets(self.vectors.counts)
        for item, rows in enumerate(map(slice, firsts, firsts + self.vectors.counts)):
            regions: list[tuple[float, float, str]] = []
            for target, scores in zip(self.model.targets, self.scores, strict=True):
                regions += _regions(target, scores[rows], spans[rows])
            yield item, "".join(_label_line(*region) for region in sorted(regions))

    def _truth(self, target: Target) -> Categorical | None:
        dataset, rows = self.vectors.dataset, self.vectors.track
        if target.column not in dataset.metadata:
            return None
        if not target.is_yes_or_no:  # It may be a class that the model has never met.
            return Categorical(dataset.metadata[target.column], rows)
        return class_names(target, hard_labels(target.memberships(dataset, strict=False))[rows])


def _label_line(start: float, end: float, text: str) -> str:
    return f"{start:.6f}\t{end:.6f}\t{' '.join(text.split())}\n"


def _regions(target: Target, scores: Floats, spans: Floats) -> Iterator[tuple[float, float, str]]:
    # Overlapping windows meet half-way.
    meetings = (spans[:-1, 1] + spans[1:, 0]) / 2
    starts = np.maximum(spans[:, 0], np.r_[-np.inf, meetings]).tolist()
    ends = np.minimum(spans[:, 1], np.r_[meetings, np.inf]).tolist()
    for answer, run in groupby(enumerate(scores.argmax(axis=1).tolist()), key=lambda pair: pair[1]):
        rows = [row for row, _ in run]
        name = target.classes[answer]
        if not target.category:
            yield starts[rows[0]], ends[rows[-1]], name
        elif not target.is_yes_or_no:
            yield starts[rows[0]], ends[rows[-1]], f"{target.category}={name}"
        elif answer:
            yield starts[rows[0]], ends[rows[-1]], target.category
