"""Writes `vectors.csv` and the `labels.csv` beside it."""

from collections import defaultdict
from itertools import chain, starmap
from typing import Any

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, concat, table_of
from amuse_py.data.vectors import LABELS
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.vectors import Vectors
from amuse_py.plugin import AxisValues, InvalidInputError
from amuse_py.results.columns import item_columns, metadata_columns
from amuse_py.results.writer import ResultWriter


class VectorFiles:
    def __init__(self, step: str, work: Schedulers, writer: ResultWriter) -> None:
        self.step, self.work, self.writer = step, work, writer
        self._requested: dict[str, list[tuple[AxisValues, Vectors]]] = defaultdict(list)

    def request(self, axes: AxisValues, plan: DatasetPlan, format: str) -> None:
        if both := [column.name for column in plan.columns if column.name in axes]:
            raise InvalidInputError(
                f"'{self.step}' writes a column '{both[0]}'. Name that axis otherwise with \"as\"."
            )
        name = f"{self.step}/vectors.{format}"
        self._requested[name].append((axes, plan.request(self.work, plan.recipe, plan.columns)))
        self.writer.reserved |= {name, f"{self.step}/{LABELS}"}

    def write(self) -> None:
        for name, requested in self._requested.items():
            make = _vectors_with_labels if name.endswith(".arff") else _vectors
            self.writer.write_table(name, concat(starmap(make, requested)))
        if every := list(chain(*self._requested.values())):
            self.writer.write_table(f"{self.step}/{LABELS}", concat(starmap(_labels, every)))


def row_names(axes: AxisValues, vectors: Vectors) -> dict[str, Any]:
    """The axes, the track and the window of each row."""
    items = np.arange(len(vectors.counts)).repeat(vectors.counts)
    start, end = vectors.spans().T
    return {**axes, **item_columns(vectors, items), "start": start, "end": end}


def _vectors(axes: AxisValues, vectors: Vectors) -> ArrowTable:
    names = (column.name for column in vectors.columns)
    columns = zip(names, vectors.matrix("F").T, strict=True)
    return table_of(row_names(axes, vectors) | dict(columns))


def _vectors_with_labels(axes: AxisValues, vectors: Vectors) -> ArrowTable:
    """Weka wants the class in the same file, and takes the last column for it."""
    table = _vectors(axes, vectors)
    taken = set(table.column_names)
    cells = metadata_columns(vectors.dataset, vectors.track.repeat(vectors.counts), taken)
    described = table_of(cells)
    for name in sorted(cells, key=lambda name: name == "label"):
        table = table.append_column(name, described[name])
    return table


def _labels(axes: AxisValues, vectors: Vectors) -> ArrowTable:
    """A row for each track; for each window where only the times tell segments apart."""
    dataset = vectors.dataset
    _, items = np.unique(vectors.track, return_index=True)
    cells, rows = {**axes, **item_columns(vectors, items)}, vectors.track[items]
    cells.pop("copy", None)
    if "start" in cells:
        cells, rows = row_names(axes, vectors), vectors.track.repeat(vectors.counts)
    if "source_path" in dataset.metadata or (dataset.tracks[0].files and dataset.tracks[0].origin):
        cells["source_path"] = Categorical([track.origin for track in dataset.tracks], rows)
    # The two files are joined on the columns that they share, so no label may look like a feature.
    taken = {*cells, *(column.name for column in vectors.columns)}
    if vectors.copies > 1:
        taken.add("copy")
    return table_of(cells | metadata_columns(dataset, rows, taken))
