"""The `dataset` step."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from amuse_py.data.dataset import Dataset, Loading, from_folder, from_listing, from_table
from amuse_py.data.export import Results, block, stack
from amuse_py.data.vectors import from_vectors
from amuse_py.engine.ear import HOST
from amuse_py.engine.keys import generator
from amuse_py.engine.model import read_model
from amuse_py.engine.sound import Version
from amuse_py.plugin import AmuseError
from amuse_py.steps.audio import AudioStep
from amuse_py.steps.base import Reference, blaming
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.tables import describing
from amuse_py.steps.vector_files import VectorFiles
from amuse_py.taskfile.axes import Labels, PlacedError
from amuse_py.taskfile.models import (
    ORIGINS,
    AudioFormat,
    ClassificationKeys,
    DatasetKeys,
    OptimizationKeys,
    TrainingKeys,
    ValidationKeys,
)


class DatasetStep(AudioStep[DatasetKeys]):
    takes = ("dataset",)

    def __post_init__(self) -> None:
        super().__post_init__()
        # Steps that name one table share its tracks, which are then counted and computed once.
        first = next((step for step in self.earlier if isinstance(step, DatasetStep)), None)
        self.loaded: dict[Any, Dataset] = first.loaded if first else {}

    def references(self, keys: DatasetKeys) -> Iterable[Reference]:
        if any(getattr(keys, origin) for origin in ORIGINS):
            return []
        if keys.input is None and not self.earlier:
            raise PlacedError((), f"say where the tracks are, with one of: {', '.join(ORIGINS)}")
        return super().references(keys)

    def make(self, keys: DatasetKeys, inputs: Mapping[str, Any]) -> Stream:
        dataset = inputs["input"].dataset if inputs else self._load(keys)
        with blaming("label_from"):
            dataset = dataset.labelled_by(keys.label_from) if keys.label_from else dataset
        with blaming("where"):
            part = dataset.where(keys.where) if keys.where else dataset
        if dataset.features is not None and keys.write in get_args(AudioFormat):
            raise PlacedError(("write",), "ready vectors cannot be written as audio")
        given = keys.model_fields_set & Loading.model_fields.keys()
        loading = dataset.loading.model_copy(update={key: getattr(keys, key) for key in given})
        part = replace(part, loading=loading, group=keys.group or dataset.group)
        return Stream(part, (Version(loading),))

    def faults(self, keys: DatasetKeys, value: Stream) -> None:
        with blaming("group"):
            if keys.group:
                value.dataset.cells.require(keys.group)

    def _load(self, keys: DatasetKeys) -> Dataset:
        origin = next(origin for origin in ORIGINS if getattr(keys, origin))
        given = getattr(keys, origin), keys.reroot, keys.labels, keys.suffix
        key = (origin, repr(given), keys.seed if keys.source else None)
        if key not in self.loaded:
            with blaming(origin):
                self.loaded[key] = self._read(keys)
        return self.loaded[key]

    def _read(self, keys: DatasetKeys) -> Dataset:
        if keys.source:
            return from_listing(keys.source, keys.source.items(HOST, generator(keys.seed)))
        if keys.vectors:
            return from_vectors(keys.vectors, self._used_columns(), keys.labels, keys.suffix)
        if keys.table:
            return from_table(keys.table, keys.reroot)
        return from_folder(keys.folder or Path())

    def _used_columns(self) -> list[str]:
        """Names and patterns of the columns that the task reads for anything but features."""
        used: list[str] = []
        for keys in (choice.keys for step in self.task.steps for choice in step.choices):
            match keys:
                case DatasetKeys():
                    used += [*keys.where, *keys.ignore, *keys.label_from, keys.group or ""]
                case TrainingKeys():
                    used += keys.target
                case ValidationKeys():
                    used += keys.method.columns()
                case OptimizationKeys():
                    used += keys.validation.columns()
                case ClassificationKeys(model=str(name)):
                    with suppress(AmuseError):  # A step's id, or a fault for that step to report.
                        model = read_model(self.file(name, "training"), self.task.registry)
                        used += [question.column for question in model.questions]
        return used

    def default_format(self, stream: Stream) -> str:
        """Copying a collection that is already on disk would surprise."""
        return "wav" if stream.dataset.tracks[0].made else "csv"

    def want_tracks(self, run: Run) -> None:
        super().want_tracks(run)
        self.vectors = VectorFiles(self.id)
        self.indexes: dict[str, list[Results]] = defaultdict(list)
        for labels, keys, stream in self.instances:
            for note in stream.dataset.notes:
                run.journal.note(note)
            format = self.format(keys, self.default_format(stream))
            if format and stream.is_ready:
                self.vectors.want(run, labels, stream, format)
            elif format and format not in get_args(AudioFormat):
                self.indexes[f"{self.id}/index.{format}"].append(_index(labels, stream.dataset))
        run.reserved.update(self.indexes)

    def write(self, run: Run) -> None:
        super().write(run)
        self.vectors.write(run)
        for name, blocks in self.indexes.items():
            run.write_table(name, stack(blocks))


def _index(labels: Labels, dataset: Dataset) -> Results:
    """The dataset as a table whose paths hold from anywhere."""
    paths = [track.name if track.made else track.files[0] for track in dataset.tracks]
    cells: dict[str, Any] = {**labels, "path": paths}
    if "source_path" in dataset.cells:
        cells["source_path"] = [track.origin for track in dataset.tracks]
    cells |= {name: dataset.cells[name] for name in ("start", "end") if name in dataset.cells}
    return block(cells | describing(dataset, np.arange(len(dataset)), cells))
