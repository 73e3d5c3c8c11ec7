"""The `dataset` step: lists tracks and their labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from amuse_py.cache.digests import seeded_rng
from amuse_py.cache.file_hashes import FileHashes
from amuse_py.cache.store import Store
from amuse_py.cache.tag_index import TagIndex
from amuse_py.data.annotations import annotated
from amuse_py.data.dataset import (
    Dataset,
    LoadOptions,
    from_files,
    from_folder,
    from_listing,
    from_table,
)
from amuse_py.data.degrees import degree
from amuse_py.data.layout.conditions import Cell, Wanted
from amuse_py.data.layout.options import GivenTables, Layout, Tables
from amuse_py.data.playlists import (
    PlaylistFile,
    are_playlists,
    from_playlists,
    read_playlists,
    with_playlists,
)
from amuse_py.data.table import NoTracksError
from amuse_py.data.tags import SPELLINGS, with_tags
from amuse_py.data.vectors import from_vectors
from amuse_py.jobs.dataset_plan import DatasetPlan, plan_of
from amuse_py.models.target_inference import commonest_columns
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
from amuse_py.results.duplicate_table import write_duplicates
from amuse_py.results.files.playlists import files_by_name
from amuse_py.results.files.vectors import VectorFiles
from amuse_py.steps.base import (
    AudioFormat,
    BuiltinStep,
    TableFormat,
    audio_headings,
    request_audio,
    written_format,
)
from amuse_py.steps.context import RunContext

ORIGINS = ("table", "folder", "vectors", "source")
"""The keys that say where a dataset's tracks are."""
ONLY_WITH = {
    "reroot": ("table", "playlists"),
    "header": ("table", "vectors"),
    "path": ("table", "vectors"),
    "labels": ("vectors",),
    "suffix": ("vectors",),
    "features": ("vectors",),
    "namespace": ("annotations",),
}
LISTING = (*ORIGINS, *Layout.model_fields, *ONLY_WITH, "annotations", "playlists")
"""The keys that decide which tracks and columns there are."""


class DatasetStep(LoadOptions, Layout, BuiltinStep):
    """Tracks and their labels, from a `table`, `folder`, `vectors`, `source` or `input`."""

    name = "dataset"
    takes = (DataType.DATASET,)
    makes = DataType.DATASET
    tables: ClassVar = {
        "index": "The tracks with their labels, or their written audio files.",
        "duplicates": "Each further copy of a recording beside the first, with both labels.",
    }
    essential = (*LISTING, "label_from", "list_separator", "case_sensitive", "allow_empty")
    exclusive = ORIGINS

    table: GivenTables | None = None
    """A table, playlist, library or cue sheet; a list or `*` pattern of them; or an object whose
    keys become the column `split`."""
    folder: InputPath | None = None
    """A folder of audio. Its sub-folders become the column `label`, and tags such as `artist`."""
    vectors: InputPath | None = None
    """A table of ready numeric features, or a folder of Java AMUSE's feature files."""
    source: Source | None = None
    """A plugin that lists or generates tracks."""
    playlists: GivenTables | None = None
    """Playlists or libraries, or a folder of playlists. Each playlist becomes a category. Without
    another origin, they supply the tracks too."""
    annotations: str | None = None
    """Each track's Audacity, `.lab` or JAMS file, as in `"{stem}.txt"`. Regions become segments."""
    namespace: str | None = None
    """Which annotation of a JAMS file to read, such as `chord`."""
    reroot: dict[str, InputPath] = Field(default_factory=dict)
    """Where the audio of a table or playlist has moved: `{"/home/old/music": "audio"}`."""
    labels: InputPath | None = None
    """A table that labels `vectors` by `path`. Default: a `labels.csv` beside them."""
    suffix: Many[str] = ()
    """Which of Java AMUSE's files to read as `vectors`: feature ids, or a processing string."""
    list_separator: str | None = Field(None, min_length=1)
    """As in `training`, for a task without one. With a tab the last column may run on."""
    label_from: Many[str] = ()
    """Numeric columns, one for each class. The name of the highest becomes the column `label`."""
    case_sensitive: bool | None = None
    """Whether labels such as `C` and `c` are two classes or one. By default they are refused."""
    where: dict[str, Wanted] = Field(default_factory=dict)
    """Keep the rows with these values in these columns, or `{"not": "live"}`, `{"min": 30}`."""
    commonest: int | None = Field(None, ge=1)
    """Keep the tracks that have any of this many commonest tags, which are yes-or-no columns."""
    allow_empty: bool = False
    """Go on if the folder, table or playlist has no tracks, as an inbox may."""
    group: Cell | None = None
    """A column whose equal values never stand on both sides of a split, or `false`. Default: the
    artist's tag, column or folder."""
    duplicates: bool | None = None
    """Whether to find copies of a recording, in any codec, level or position, and keep them in one
    group. Default: wherever the tracks are learnt from, scored or compared."""
    features: Many[str] = ()
    """The columns of `vectors` that are features. Default: the numeric ones that are no ids."""
    ignore: Many[str] = ()
    """Numeric columns of `vectors` that are no features."""
    write: Literal[AudioFormat, TableFormat, "m3u"] | None = None
    """Write the tracks as audio, as a table, or as a playlist."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        keys = (*ORIGINS, "input")
        if len(origins := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"give only one of {' and '.join(origins)}")
        for key, others in ONLY_WITH.items():
            if getattr(self, key) and not any(getattr(self, other) for other in others):
                raise ValueError(f'"{key}" goes only with "{others[0]}"')
        return self

    def columns(self) -> Sequence[str]:
        names = [*self.where, *self.ignore, *self.label_from, *filter(None, [self.group])]
        return [*names, *self.key_columns()]

    def list_columns(self) -> Mapping[str, str]:
        return {"*": self.list_separator} if self.list_separator else {}

    def inputs(self, planning: Planning) -> Iterable[Input]:
        if self._origin:
            return []
        if self.input is None and not planning.earlier:
            raise InvalidInputError(f"say where the tracks are, with one of: {', '.join(ORIGINS)}")
        return super().inputs(planning)

    @property
    def _origin(self) -> str | None:
        keys = ORIGINS if self.input else (*ORIGINS, "playlists")
        return next((key for key in keys if getattr(self, key)), None)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> DatasetPlan:
        earlier = inputs["input"].dataset if inputs else None
        # Steps that name one table share its tracks, which are then counted and computed once.
        key = earlier, repr([getattr(self, key) for key in LISTING]), self.source and self.seed
        dataset = planning.once((*key, self.allow_empty), partial(self._load, earlier, planning))
        if not dataset.tracks:
            return plan_of(dataset)
        if self.case_sensitive is not None:
            dataset = replace(dataset, case_sensitive=self.case_sensitive)
        with error_at("label_from"):
            dataset = dataset.labelled_by(self.label_from) if self.label_from else dataset
        with error_at("where"):
            part = dataset.where(self.where) if self.where else dataset
        with error_at("commonest"):
            part = _with_common_tags(part, self.commonest) if self.commonest else part
        if dataset.features is not None and self.write in get_args(AudioFormat):
            raise LocatedError(("write",), "ready vectors cannot be written as audio")
        keys = self.model_fields_set & LoadOptions.model_fields.keys()
        loading = dataset.loading.model_copy(update={key: getattr(self, key) for key in keys})
        group = {None: dataset.group, "false": ""}.get(self.group, self.group)
        duplicates = dataset.duplicates if self.duplicates is None else self.duplicates
        return plan_of(replace(part, loading=loading, group=group, duplicates=duplicates))

    def check(self, value: DatasetPlan) -> None:
        with error_at("group"):
            value.require_columns(*filter(None, [value.dataset.group]))

    def _load(self, earlier: Dataset | None, planning: Planning) -> Dataset:
        with error_at(self._origin or "input"):
            try:
                dataset = self._listed(earlier, planning)
            except NoTracksError as error:
                if not self.allow_empty:
                    cause = (
                        f'{str(error).rstrip(".")}. If that can happen, give "allow_empty": true.'
                    )
                    raise InvalidInputError(cause) from None
                nothing = from_files([])
                # Its usual columns stay, so that the tables of an empty week look like any other.
                usual = error.headings or ("label", *SPELLINGS)
                table = nothing.metadata.with_columns(dict.fromkeys(usual, ()))
                return nothing.with_metadata(table.with_notes(str(error)))
        if self.playlists:
            with error_at("playlists"):
                dataset = with_playlists(dataset, self._lists(self.playlists, planning))
        if self.annotations:
            with error_at("annotations"):
                dataset = annotated(
                    dataset, self.annotations, self.namespace, planning.folder, self.encoding
                )
        return dataset

    def _listed(self, dataset: Dataset | None, planning: Planning) -> Dataset:
        lists = dict(planning.list_columns)
        if self.vectors:
            sources = self.vectors, planning.columns, self.labels, self.suffix
            return from_vectors(*sources, self, lists, self.features)
        if self.table and not are_playlists(self.table):
            return from_table(self.table, self.reroot, self, planning.folder, lists)
        if self.source:
            dataset = from_listing(self.source, self.source.items(HOST, seeded_rng(self.seed)))
        elif dataset is None:
            tags = planning.once(TagIndex, lambda: TagIndex(Store(planning.cache)))
            dataset = with_tags(self._library(planning), tags.read, self.encoding)
        return dataset.with_metadata(self.arranged(dataset.metadata, lists=lists))

    def _library(self, planning: Planning) -> Dataset:
        if self.folder:
            key = self.folder, self.encoding, self.segments
            return planning.once(key, partial(from_folder, self.folder, self))
        column = "split" if isinstance(self.table, dict) else "label"
        return from_playlists(self._lists(self.table or self.playlists or (), planning), column)

    def _lists(self, tables: Tables, planning: Planning) -> list[PlaylistFile]:
        key = PlaylistFile, repr([tables, self.reroot, self.encoding])
        return planning.once(key, partial(read_playlists, tables, self.reroot, self.encoding))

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
            written_format(step, params, "wav" if _is_generated(plan.dataset) else "csv")
            for _, params, plan in step.variants
        ]
        audio, vectors = request_audio(step, run, formats), VectorFiles(step.id, run, run.writer)
        indexes: dict[str, list[Columns]] = defaultdict(list)
        for (axes, _, plan), format in zip(step.variants, formats, strict=True):
            run.datasets.add(plan.dataset.whole or plan.dataset)
            if plan.dataset.duplicates:
                run.tracks.request_duplicates(plan.dataset)
            for note in plan.dataset.notes:
                run.log.note(note)
            if format and format not in get_args(AudioFormat):
                run.indexed.update(plan.dataset.tracks)
            if format == "m3u":
                files_by_name(plan.dataset)
            elif format and plan.columns:
                vectors.request(axes, plan, format)
            elif format and format not in get_args(AudioFormat):
                indexes[f"{step.id}/index.{format}"].append(_index(axes, plan.dataset))
        run.reserve(*indexes, duplicates := f"{step.id}/duplicates.csv")
        yield Phase.HASHES
        for plan in step.values:
            _check_files_exist(plan.dataset, run.tracks.hashes)
        yield Phase.FITS
        audio.write_index()
        vectors.write()
        write_duplicates(run.writer, duplicates, run.tracks, (plan.dataset for plan in step.values))
        for file, blocks in indexes.items():
            run.write_columns(file, blocks)
        for axes, params, plan in step.variants:
            if params.write == "m3u":
                names = [track.name for track in plan.dataset.tracks]
                run.write_playlists(f"{step.id}/index", {**axes, "path": names}, plan)


def _with_common_tags(dataset: Dataset, count: int) -> Dataset:
    tags = commonest_columns(dataset, list(dataset.metadata.columns), count)
    members = [dataset.metadata.numbers(tag, degree) >= 0.5 for tag in tags]
    return dataset.take(np.flatnonzero(np.any(members, axis=0)).tolist())


def _is_generated(dataset: Dataset) -> bool:
    return any(track.generated for track in dataset.tracks[:1])


def _check_files_exist(dataset: Dataset, hashes: FileHashes) -> None:
    """When no file of a dataset exists, the table is at fault and not its tracks."""
    if dataset.tracks and all(map(hashes.problem, dataset.tracks)):
        first = dataset.tracks[0]
        raise InvalidInputError(
            f"none of the {len(dataset):,} files of {dataset.metadata.source} can be read. "
            f"The first is {first.files[0]}: {hashes.problem(first)}. "
            "Paths are relative to the table. If the files lie elsewhere, give a template as "
            '"path", or use "reroot".'
        )


def _index(axes: AxisValues, dataset: Dataset) -> Columns:
    """The dataset as a table whose paths hold from anywhere."""
    paths = [track.name if track.generated else track.files[0] for track in dataset.tracks]
    cells: dict[str, Any] = {**axes, "path": paths}
    if "source_path" in dataset.metadata:
        cells["source_path"] = [track.origin for track in dataset.tracks]
    cells |= {name: dataset.metadata[name] for name in ("start", "end") if name in dataset.metadata}
    return cells | metadata_columns(dataset, np.arange(len(dataset)), cells)
