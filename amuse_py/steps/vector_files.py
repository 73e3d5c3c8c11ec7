"""`vectors.csv` and the `labels.csv` beside it."""

from collections import defaultdict
from typing import Any

import numpy as np

from amuse_py.data.export import Picked, Results, block, stack
from amuse_py.data.vectors import LABELS
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import InvalidInputError
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.tables import describing, naming
from amuse_py.taskfile.axes import Labels


class VectorFiles:
    def __init__(self, step: str) -> None:
        self.step = step
        self._wanted: dict[str, list[tuple[Labels, Vectors]]] = defaultdict(list)

    def want(self, run: Run, labels: Labels, stream: Stream, format: str) -> None:
        if both := [column.name for column in stream.columns if column.name in labels]:
            raise InvalidInputError(
                f"'{self.step}' writes a column '{both[0]}'. Name that axis otherwise with \"as\"."
            )
        name = f"{self.step}/vectors.{format}"
        self._wanted[name].append((labels, run.vectors(stream, stream.recipe, stream.columns)))
        run.reserved |= {name, f"{self.step}/{LABELS}"}

    def write(self, run: Run) -> None:
        for name, wanted in self._wanted.items():
            make = _vectors_with_labels if name.endswith(".arff") else _vectors
            run.write_table(name, stack(make(*each) for each in wanted))
        if every := [each for wanted in self._wanted.values() for each in wanted]:
            run.write_table(f"{self.step}/{LABELS}", stack(_labels(*each) for each in every))


def row_names(labels: Labels, vectors: Vectors) -> dict[str, Any]:
    """The axes, the track and the window of each row."""
    items = np.arange(len(vectors.counts)).repeat(vectors.counts)
    start, end = vectors.spans().T
    return {**labels, **naming(vectors, items), "start": start, "end": end}


def _vectors(labels: Labels, vectors: Vectors) -> Results:
    names = (column.name for column in vectors.columns)
    columns = zip(names, vectors.matrix("F").T, strict=True)
    return block(row_names(labels, vectors) | dict(columns))


def _vectors_with_labels(labels: Labels, vectors: Vectors) -> Results:
    """Weka wants the class in the same file, and takes the last column for it."""
    table = _vectors(labels, vectors)
    taken = set(table.column_names)
    cells = describing(vectors.dataset, vectors.track.repeat(vectors.counts), taken)
    described = block(cells)
    for name in sorted(cells, key=lambda name: name == "label"):
        table = table.append_column(name, described[name])
    return table


def _labels(labels: Labels, vectors: Vectors) -> Results:
    """A row for each track; for each window where only the times tell segments apart."""
    dataset = vectors.dataset
    _, items = np.unique(vectors.track, return_index=True)
    cells, rows = {**labels, **naming(vectors, items)}, vectors.track[items]
    cells.pop("copy", None)
    if "start" in cells:
        cells, rows = row_names(labels, vectors), vectors.track.repeat(vectors.counts)
    if "source_path" in dataset.cells or (dataset.tracks[0].files and dataset.tracks[0].origin):
        cells["source_path"] = Picked([track.origin for track in dataset.tracks], rows)
    # The two files are joined on the columns that they share, so no label may look like a feature.
    taken = {*cells, *(column.name for column in vectors.columns)}
    if vectors.copies > 1:
        taken.add("copy")
    return block(cells | describing(dataset, rows, taken))
