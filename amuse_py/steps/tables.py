"""Columns that several result tables share."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import Picked, texts
from amuse_py.data.table import folded
from amuse_py.engine.question import Question
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import Floats, Ints

PLACE_COLUMNS = frozenset({"path", "source_path", "start", "end"})


def naming(vectors: Vectors, items: Ints) -> dict[str, Any]:
    """`path` or `row`, the times of segments, and `copy` if there are several."""
    return naming_copies(vectors, vectors.track[items], vectors.copy[items])


def naming_copies(vectors: Vectors, rows: Ints, copies: Ints) -> dict[str, Any]:
    dataset = vectors.dataset
    names, segments = _names(dataset)
    cells: dict[str, Any] = {"path" if "path" in dataset.cells else "row": Picked(names, rows)}
    if segments is not None:
        cells |= {"start": segments[rows, 0], "end": segments[rows, 1]}
    return cells | ({"copy": copies} if vectors.copies > 1 else {})


@lru_cache(maxsize=16)
def _names(dataset: Dataset) -> tuple[Any, Floats | None]:
    names = texts(track.name for track in dataset.tracks)
    if not any(track.is_segment for track in dataset.tracks):
        return names, None
    times = np.array([(track.start, track.end) for track in dataset.tracks])
    return names, np.where(np.isinf(times), np.nan, times)


def describing(dataset: Dataset, rows: Ints, taken: Collection[str]) -> dict[str, Any]:
    """The dataset's own columns. One whose name is `taken` gets `source_` before it."""
    return {
        f"source_{name}" if name in taken else name: Picked(cells, rows)
        for name, cells in dataset.cells.columns.items()
        if folded(name) not in PLACE_COLUMNS
    }


def answering(
    question: Question, predicted: Ints, scores: Floats, truth: Ints | None
) -> dict[str, Any]:
    """`class` for a category, `predicted`, `truth` (-1 is unknown) and a score for each class."""
    names = texts([*question.classes, ""])
    cells: dict[str, Any] = {"class": question.category} if question.category else {}
    cells["predicted"] = Picked(names, predicted)
    if truth is not None:
        cells["truth"] = Picked(names, truth % len(names))
    return cells | {
        f"score_{name}": column
        for name, column in zip(question.classes, scores.round(6).T, strict=True)
    }
