"""The `dataset` step: lists tracks and their labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from amuse_py.cache.digests import seeded_rng
from amuse_py.cache.file_hashes import FileHashes
from amuse_py.cache.store import Store
from amuse_py.cache.tag_index import TagIndex
from amuse_py.data.dataset import Dataset, LoadOptions, from_folder, from_listing, from_table
from amuse_py.data.tags import with_tags
from amuse_py.data.vectors import from_vectors
from amuse_py.jobs.dataset_plan import DatasetPlan, plan_of
from amuse_py.pipeline.render import HOST
from amuse_py.plugin import (
    AxisValues,
    Columns,
    DataType,
    Input,
    InputPath,
    InvalidInputError,
    LocatedError,
    Many,
    Phase,
    PlannedStep,
    Planning,
    Source,
    abridge,
    error_at,
)
from amuse_py.results.columns import metadata_columns
from amuse_py.results.playlist_files import audio_files
from amuse_py.results.vector_files import VectorFiles
from amuse_py.steps.base import (
    AudioFormat,
    BuiltinStep,
    Cell,
    TableFormat,
    audio_headings,
    request_audio,
    written_format,
)
from amuse_py.steps.context import RunContext

ORIGINS = ("table", "folder", "vectors", "source")
"""The keys that say where a dataset's tracks are."""


class DatasetStep(LoadOptions, BuiltinStep):
    """Tracks and their labels, from a `table`, `folder`, `vectors`, `source` or `input`."""

    name = "dataset"
    takes = (DataType.DATASET,)
    makes = DataType.DATASET
    tables: ClassVar = {"index": "The tracks with their labels, or their written audio files."}
    essential = (*ORIGINS, "reroot", "labels", "suffix", "label_from")
    exclusive = ORIGINS

    table: InputPath | None = None
    """A table with a `path` column, optionally `start` and `end`, and any others."""
    folder: InputPath | None = None
    """A folder of audio. The names of its sub-folders become the column `label`."""
    vectors: InputPath | None = None
    """A table of ready numeric features, or a folder of Java AMUSE's feature files."""
    source: Source | None = None
    """A plugin that lists or generates tracks."""
    reroot: dict[str, InputPath] = Field(default_factory=dict)
    """Where the audio of `table` has moved: `{"/home/old/music": "audio"}`."""
    labels: InputPath | None = None
    """A table that labels `vectors` by `path`. Default: a `labels.csv` beside them."""
    suffix: Many[str] = ()
    """Which of Java AMUSE's files to read as `vectors`: feature ids, or a processing string."""
    label_from: Many[str] = ()
    """Numeric columns, one for each class. The name of the highest becomes the column `label`."""
    where: dict[str, Many[Cell]] = Field(default_factory=dict)
    """Keep the rows that have one of these values in each of these columns."""
    group: str | None = None
    """A column, such as the artist, whose equal values never stand on both sides of a split."""
    ignore: Many[str] = ()
    """Numeric columns of `vectors` that are no features."""
    write: Literal[AudioFormat, TableFormat, "m3u"] | None = None
    """Write the tracks as audio, as a table, or as a playlist."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        keys = (*ORIGINS, "input")
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
        for key, origin in (("reroot", "table"), ("labels", "vectors"), ("suffix", "vectors")):
            if getattr(self, key) and not getattr(self, origin):
                raise ValueError(f'"{key}" goes only with "{origin}"')
        return self

    def columns(self) -> Sequence[str]:
        return [*self.where, *self.ignore, *self.label_from, *filter(None, [self.group])]

    def inputs(self, planning: Planning) -> Iterable[Input]:
        if any(getattr(self, origin) for origin in ORIGINS):
            return []
        if self.input is None and not planning.earlier:
            raise InvalidInputError(f"say where the tracks are, with one of: {', '.join(ORIGINS)}")
        return super().inputs(planning)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> DatasetPlan:
        dataset = inputs["input"].dataset if inputs else self._load(planning)
        with error_at("label_from"):
            dataset = dataset.labelled_by(self.label_from) if self.label_from else dataset
        with error_at("where"):
            part = dataset.where(self.where) if self.where else dataset
        if dataset.features is not None and self.write in get_args(AudioFormat):
            raise LocatedError(("write",), "ready vectors cannot be written as audio")
        given = self.model_fields_set & LoadOptions.model_fields.keys()
        loading = dataset.loading.model_copy(update={key: getattr(self, key) for key in given})
        return plan_of(replace(part, loading=loading, group=self.group or dataset.group))

    def check(self, value: DatasetPlan) -> None:
        with error_at("group"):
            value.require_columns(*filter(None, [self.group]))

    def _load(self, planning: Planning) -> Dataset:
        """Steps that name one table share its tracks, which are then counted and computed once."""
        origin = next(origin for origin in ORIGINS if getattr(self, origin))
        given = getattr(self, origin), self.reroot, self.labels, self.suffix
        key = (origin, repr(given), self.seed if self.source else None)
        with error_at(origin):
            return planning.once(key, partial(self._listed, planning))

    def _listed(self, planning: Planning) -> Dataset:
        if self.source:
            return from_listing(self.source, self.source.items(HOST, seeded_rng(self.seed)))
        if self.vectors:
            return from_vectors(self.vectors, planning.columns, self.labels, self.suffix)
        if self.table:
            return from_table(self.table, self.reroot)
        tags = planning.once(TagIndex, lambda: TagIndex(Store(planning.cache)))
        return with_tags(from_folder(self.folder or Path()), tags.read)

    @classmethod
    def headings(cls, step: PlannedStep[Self, DatasetPlan]) -> Collection[str]:
        return audio_headings(step)

    @classmethod
    def details(cls, step: PlannedStep[Self, DatasetPlan]) -> Iterable[str]:
        sizes = sorted({len(plan.dataset) for plan in step.values})
        yield f"{abridge(f'{size:,}' for size in sizes)} tracks"
        if group := step.values[0].dataset.group:
            yield f"grouped by {group}"

    @classmethod
    def run(cls, step: PlannedStep[Self, DatasetPlan], run: RunContext) -> Iterator[Phase]:
        # Copying a collection that is already on disk would surprise.
        formats = [
            written_format(step, params, "wav" if plan.dataset.tracks[0].generated else "csv")
            for _, params, plan in step.variants
        ]
        audio, vectors = request_audio(step, run, formats), VectorFiles(step.id, run, run.writer)
        indexes: dict[str, list[Columns]] = defaultdict(list)
        for (axes, _, plan), format in zip(step.variants, formats, strict=True):
            run.datasets.add(plan.dataset.whole or plan.dataset)
            for note in plan.dataset.notes:
                run.log.note(note)
            if format == "m3u":
                audio_files(plan.dataset)
            elif format and plan.columns:
                vectors.request(axes, plan, format)
            elif format and format not in get_args(AudioFormat):
                indexes[f"{step.id}/index.{format}"].append(_index(axes, plan.dataset))
        run.reserve(*indexes)
        yield Phase.HASHES
        for plan in step.values:
            _check_files_exist(plan.dataset, run.tracks.hashes)
        yield Phase.FITS
        audio.write_index()
        vectors.write()
        for file, blocks in indexes.items():
            run.write_columns(file, blocks)
        for axes, params, plan in step.variants:
            if params.write == "m3u":
                names = [track.name for track in plan.dataset.tracks]
                run.write_playlists(f"{step.id}/index", {**axes, "path": names}, plan)


def _check_files_exist(dataset: Dataset, hashes: FileHashes) -> None:
    """When no file of a dataset exists, the table is at fault and not its tracks."""
    if all(map(hashes.problem, dataset.tracks)):
        first = dataset.tracks[0]
        raise InvalidInputError(
            f"none of the {len(dataset):,} files of {dataset.metadata.source} can be read. "
            f"The first is {first.files[0]}: {hashes.problem(first)}. "
            'Paths are relative to the table; if the files have moved, use "reroot".'
        )


def _index(axes: AxisValues, dataset: Dataset) -> Columns:
    """The dataset as a table whose paths hold from anywhere."""
    paths = [track.name if track.generated else track.files[0] for track in dataset.tracks]
    cells: dict[str, Any] = {**axes, "path": paths}
    if "source_path" in dataset.metadata:
        cells["source_path"] = [track.origin for track in dataset.tracks]
    cells |= {name: dataset.metadata[name] for name in ("start", "end") if name in dataset.metadata}
    return cells | metadata_columns(dataset, np.arange(len(dataset)), cells)
