"""The columns that several result tables share: a track's name, its labels and a prediction."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import Categorical, texts
from amuse_py.data.table import normalised_name
from amuse_py.jobs.vectors import Vectors
from amuse_py.plugin import Floats, Ints

PLACE_COLUMNS = frozenset({"path", "source_path", "start", "end"})


def item_columns(vectors: Vectors, items: Ints) -> dict[str, Any]:
    """`path` or `row`, the times of segments, and `copy` if there are several."""
    copies = vectors.copy[items] if vectors.copies > 1 else None
    return track_columns(vectors.dataset, vectors.track[items], copies)


def track_columns(dataset: Dataset, rows: Ints, copies: Ints | None) -> dict[str, Any]:
    names, segments = _names(dataset)
    cells: dict[str, Any] = {
        "path" if "path" in dataset.metadata else "row": Categorical(names, rows)
    }
    if segments is not None:
        cells |= {"start": segments[rows, 0], "end": segments[rows, 1]}
    return cells | ({} if copies is None else {"copy": copies})


@lru_cache(maxsize=16)
def _names(dataset: Dataset) -> tuple[Any, Floats | None]:
    names = texts(track.name for track in dataset.tracks)
    if not any(track.is_segment for track in dataset.tracks):
        return names, None
    times = np.array([(track.start, track.end) for track in dataset.tracks])
    return names, np.where(np.isinf(times), np.nan, times)


def metadata_columns(dataset: Dataset, rows: Ints, taken: Collection[str]) -> dict[str, Any]:
    """The dataset's own columns. One whose name is `taken` gets `source_` before it."""
    return {
        f"source_{name}" if name in taken else name: Categorical(cells, rows)
        for name, cells in dataset.metadata.columns.items()
        if normalised_name(name) not in PLACE_COLUMNS
    }
