"""The `classification` step: a model's predictions for tracks."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from amuse_py.data.export import concat
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.dataset_vectors import DatasetVectors
from amuse_py.jobs.screening import request_screening
from amuse_py.models.model import Model, read_model
from amuse_py.models.ready import ready_model
from amuse_py.plugin import (
    TRACKS,
    DataType,
    Input,
    LocatedError,
    Phase,
    PlannedStep,
    Planning,
    error_at,
)
from amuse_py.results.playlist_files import files_by_name, write_playlists
from amuse_py.results.prediction_tables import Items, PredictionTables, check_windows
from amuse_py.results.track_files import track_names
from amuse_py.results.writer import table_file, variant_folders
from amuse_py.search.nested import request_final_fit
from amuse_py.steps.base import ModelReader, TableFormat
from amuse_py.steps.context import RunContext
from amuse_py.training.checks import readable_by
from amuse_py.training.model_spec import ModelSpec


class ClassificationSpec(NamedTuple):
    plan: DatasetPlan
    model: Model | ModelSpec


class ClassificationStep(ModelReader):
    """Predictions for tracks."""

    name = "classification"
    takes = TRACKS
    tables: ClassVar = {
        "predictions": "The prediction for each track.",
        "windows": "The prediction for each window.",
    }
    essential = ("model",)

    model: str | None = None
    """The id of a training or optimization step, a model file, or a ready model such as `musicnn`.
    Default: the latest step."""
    windows: bool = False
    """Also predict each window, and write an Audacity label file for each track."""
    min_confidence: float = Field(0, ge=0, le=1)
    """Leave `predicted` empty where the chance that it is right is below this."""
    on_error: Literal["skip", "flag"] = "skip"
    """Whether a track that fails gets no row, or a flagged one."""
    write: Literal[TableFormat, "m3u"] | None = None
    """The format of the predictions. `m3u` adds a playlist for each class, the surest first."""

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        models = planning.ids(DataType.MODEL)
        if self.model is None and not models:
            cause = "this key is required. Name a model file or a training step."
            raise LocatedError(("model",), cause)
        if self.model is None or self.model in planning.earlier:
            yield Input(("model",), self.model or models[-1], (DataType.MODEL,))

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ClassificationSpec:
        plan: DatasetPlan = inputs["input"]
        with error_at("model"):
            if model := inputs.get("model"):
                readable_by(plan, model)
            else:
                name, registry = self.model or "", planning.registry
                if name in registry.models() and not (planning.folder / name).is_file():
                    model = ready_model(name, registry)
                else:
                    model = read_model(planning.file(name, DataType.MODEL), registry)
                plan.check_readable(model.recipe, model.columns)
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
                    check_windows(model.recipe)
                elif isinstance(model, ModelSpec) and not model.searches:
                    check_windows(model.plan.recipe)
            return ClassificationSpec(plan, model)

    @classmethod
    def run(cls, step: PlannedStep[Self, ClassificationSpec], run: RunContext) -> Iterator[Phase]:
        timelines = []
        for (_, params, (plan, model)), folder in zip(
            step.variants, variant_folders(step), strict=True
        ):
            if isinstance(model, ModelSpec):
                model.request_tracks(run)
                model.request_test(run, plan)
            else:
                request_screening(run, plan, model.recipe, model.columns)
            timelines.append(
                _timeline_files(f"{step.id}/timelines/{folder}", plan) if params.windows else []
            )
        run.reserve(*(table_file(step, name) for name in cls.tables))
        run.reserve(*(file for tracks in timelines for copies in tracks for file in copies))
        yield Phase.TRACKS
        fits = [
            request_final_fit(run.searches, model, plan) if isinstance(model, ModelSpec) else model
            for plan, model in step.values
        ]
        yield Phase.FITS
        tracks, windows = [], []
        for (axes, params, (plan, _)), fit, files in zip(
            step.variants, fits, timelines, strict=True
        ):
            fitted = fit if isinstance(fit, Model) else fit()
            screening = request_screening(run, plan, fitted.recipe, fitted.columns)
            vectors, batch = screening.vectors, screening.batch
            copies = vectors.copy if vectors.copies > 1 else None
            items = Items(plan.dataset, vectors.track, copies, axes)
            if params.on_error == "flag":
                batch = DatasetVectors.of(screening, fitted.recipe).batch
                items = items._replace(tracks=np.arange(len(plan.dataset)))
            tables = PredictionTables(fitted, batch, items, params.min_confidence)
            tracks.append(tables.of_tracks())
            if params.write == "m3u":
                write_playlists(run.writer, f"{step.id}/predictions", tracks[-1], plan.dataset)
            if params.windows:
                windows.append(tables.of_windows())
                for item, text in tables.timelines():
                    name = files[items.tracks[item]][0 if copies is None else copies[item]]
                    with run.writer.folder.open(name) as file:
                        file.write(text.encode())
        run.writer.write_table(table_file(step, "predictions"), concat(tracks))
        if windows:
            run.writer.write_table(table_file(step, "windows"), concat(windows))


def _timeline_files(folder: str, plan: DatasetPlan) -> list[list[str]]:
    """For each track, the label file of each of its copies."""
    count = len(plan.copy_specs)
    copies = [f".{copy}" for copy in range(count)] if count > 1 else [""]
    return [[f"{folder}{name}{copy}.txt" for copy in copies] for name in track_names(plan.dataset)]
