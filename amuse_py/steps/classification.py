"""The `classification` step: the predictions of one model or of several for tracks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from amuse_py.data.export import concat
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.dataset_vectors import DatasetVectors
from amuse_py.jobs.screening import request_screening
from amuse_py.models.model import Model, read_model
from amuse_py.models.ready import check_windows, ready_model, timeline_model
from amuse_py.plugin import (
    TRACKS,
    AxisValues,
    DataType,
    Input,
    LocatedError,
    Phase,
    PlannedStep,
    Planning,
    error_at,
)
from amuse_py.plugin.errors import Location
from amuse_py.results.classification.batch_summary import batch_findings
from amuse_py.results.classification.catalogue import Catalogue, check_distinct
from amuse_py.results.classification.tables import Items, PredictionTables
from amuse_py.results.files.playlists import files_by_name, write_playlists
from amuse_py.results.files.tracks import track_names
from amuse_py.results.writer import table_file, variant_folders
from amuse_py.search.nested import request_final_fit
from amuse_py.steps.base import ModelReader, TableFormat
from amuse_py.steps.context import RunContext
from amuse_py.training.checks import readable_by
from amuse_py.training.model_spec import ModelSpec


class ClassificationSpec(NamedTuple):
    plan: DatasetPlan
    models: Sequence[Model | ModelSpec]


class ClassificationStep(ModelReader):
    """Predictions for tracks."""

    name = "classification"
    takes = TRACKS
    tables: ClassVar = {
        "predictions": "The prediction for each track.",
        "windows": "The prediction for each window.",
        "catalogue": "For a list of models: a row for each track, with all their answers.",
    }
    essential = ("model",)

    model: str | tuple[str, ...] | None = None  # type: ignore[assignment]
    """The id of a training or optimization step, a model file, or a ready model: `tempo`, `key` or
    `musicnn`. A list of them makes a catalogue in one pass. Default: the latest step."""
    windows: bool = False
    """Also predict each window, and write an Audacity label file for each track."""
    min_confidence: float = Field(0, ge=0, le=1)
    """Leave `predicted` empty where the chance that it is right is below this."""
    best_guess: bool = False
    """Where a flag withholds the answer, write the best guess beside it. Silence has none."""
    on_error: Literal["skip", "flag"] = "skip"
    """Whether a track that fails gets no row, or a flagged one."""
    write: Literal[TableFormat, "m3u"] | None = None
    """The format of the predictions. `m3u` adds a playlist for each class, the surest first."""

    @property
    def is_catalogue(self) -> bool:
        return isinstance(self.model, tuple)

    def _named(self) -> dict[Location, str | None]:
        """Each model by the place where the task names it."""
        if isinstance(self.model, tuple):
            return {("model", index): name for index, name in enumerate(self.model)}
        return {("model",): self.model}

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        models = planning.ids(DataType.MODEL)
        if self.model is None and not models:
            cause = "this key is required. Name a model file or a training step."
            raise LocatedError(("model",), cause)
        for location, name in self._named().items():
            if name is None or name in planning.earlier:
                yield Input(location, name or models[-1], (DataType.MODEL,))

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ClassificationSpec:
        plan: DatasetPlan = inputs["input"]
        models: list[Model | ModelSpec] = []
        for location, name in self._named().items():
            with error_at(*location):
                if trained := inputs.get(".".join(map(str, location))):
                    readable_by(plan, trained)
                    models.append(trained)
                else:
                    stored = _stored_model(name or "", planning)
                    plan.check_readable(stored.recipe, stored.columns)
                    models.append(stored)
        if self.is_catalogue:
            self._check_catalogue(plan)
            return ClassificationSpec(plan, models)
        (model,) = models
        with error_at("min_confidence"):
            model.check_confidence(self.min_confidence)
        if self.on_error == "flag" and len(plan.copy_specs) > 1:
            raise LocatedError(("on_error",), '"flag" needs an input with one copy of each track.')
        if self.write == "m3u":
            with error_at("write"):
                files_by_name(plan.dataset)
        with error_at("windows"):
            if self.windows:
                plan = plan.audio("a timeline")
                if isinstance(model, Model):
                    timeline_model(model)
                elif not model.searches:
                    check_windows(model.plan.recipe)
            return ClassificationSpec(plan, models)

    def _check_catalogue(self, plan: DatasetPlan) -> None:
        with error_at("model"):
            check_distinct(self._named().values())
        if len(plan.copy_specs) > 1:
            raise LocatedError(("model",), "a list needs an input with one copy of each track.")
        if self.windows or self.write == "m3u":
            cause = "timelines and playlists need a step with one model, and not a list."
            raise LocatedError(("windows" if self.windows else "write",), cause)

    @classmethod
    def headings(cls, step: PlannedStep[Self, ClassificationSpec]) -> Collection[str]:
        return {"distance", "model_hash"}

    @classmethod
    def run(cls, step: PlannedStep[Self, ClassificationSpec], run: RunContext) -> Iterator[Phase]:
        timelines = []
        for (_, params, (plan, models)), folder in zip(
            step.variants, variant_folders(step), strict=True
        ):
            for model in models:
                if isinstance(model, ModelSpec):
                    model.request_tracks(run)
                    model.request_test(run, plan)
                    continue
                for each in (model, timeline_model(model)) if params.windows else (model,):
                    request_screening(run, plan, each.recipe, each.columns)
            timelines.append(
                _timeline_files(f"{step.id}/timelines/{folder}", plan) if params.windows else []
            )
        run.reserve(*(table_file(step, name) for name in cls.tables))
        run.reserve(*(file for tracks in timelines for copies in tracks for file in copies))
        yield Phase.TRACKS
        fits = [
            [
                request_final_fit(run.searches, model, plan)
                if isinstance(model, ModelSpec)
                else model
                for model in models
            ]
            for plan, models in step.values
        ]
        yield Phase.FITS
        tables = defaultdict(list)
        for (axes, params, (plan, _)), requests, files in zip(
            step.variants, fits, timelines, strict=True
        ):
            fitted = [fit if isinstance(fit, Model) else fit() for fit in requests]
            if params.is_catalogue:
                catalogue = params._catalogue(run, plan, fitted, axes)
                tables["catalogue"].append(catalogue.table(params.on_error == "flag", axes))
                run.report(step.id, *catalogue.findings(axes))
                continue
            predictions = params._predictions(run, plan, fitted[0], axes)
            tables["predictions"].append(tracks := predictions.of_tracks())
            run.report(step.id, *batch_findings(fitted[0], predictions.answers, axes))
            if params.write == "m3u":
                write_playlists(run.writer, f"{step.id}/predictions", tracks, plan.dataset)
            if params.windows:
                windows = params._predictions(run, plan, timeline_model(fitted[0]), axes)
                tables["windows"].append(windows.of_windows())
                _write_timelines(run, windows, files)
        for name, blocks in tables.items():
            run.writer.write_table(table_file(step, name), concat(blocks))

    def _predictions(
        self, run: RunContext, plan: DatasetPlan, model: Model, axes: AxisValues
    ) -> PredictionTables:
        screening = request_screening(run, plan, model.recipe, model.columns)
        vectors, batch = screening.vectors, screening.batch
        copies = vectors.copy if vectors.copies > 1 else None
        items = Items(plan.dataset, vectors.track, copies, axes)
        if self.on_error == "flag":
            batch = DatasetVectors.of(screening, model.recipe).batch
            items = items._replace(tracks=np.arange(len(plan.dataset)))
        return PredictionTables(model, batch, items, self.min_confidence, self.best_guess)

    def _catalogue(
        self, run: RunContext, plan: DatasetPlan, models: Sequence[Model], axes: AxisValues
    ) -> Catalogue:
        vectors = [
            DatasetVectors.of(request_screening(run, plan, model.recipe, model.columns), None)
            for model in models
        ]
        names = list(self.model or ())
        return Catalogue(names, models, vectors, self.min_confidence, self.best_guess, list(axes))


def _stored_model(name: str, planning: Planning) -> Model:
    """The model in a file, or else the ready model of that name."""
    registry = planning.registry
    if name in registry.models() and not (planning.folder / name).is_file():
        return ready_model(name, registry)
    return read_model(planning.file(name, DataType.MODEL), registry)


def _write_timelines(run: RunContext, windows: PredictionTables, files: list[list[str]]) -> None:
    items = windows.items
    assert items is not None
    for item, text in windows.timelines():
        name = files[items.tracks[item]][0 if items.copies is None else items.copies[item]]
        with run.writer.folder.open(name) as file:
            file.write(text.encode())


def _timeline_files(folder: str, plan: DatasetPlan) -> list[list[str]]:
    """For each track, the label file of each of its copies."""
    count = len(plan.copy_specs)
    copies = [f".{copy}" for copy in range(count)] if count > 1 else [""]
    return [[f"{folder}{name}{copy}.txt" for copy in copies] for name in track_names(plan.dataset)]
