"""The `extraction` and `processing` steps, and the defaults that stand in for them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from amuse_py.engine.files import FramesFile
from amuse_py.engine.ready_frames import processed
from amuse_py.engine.recipe import Processing, Recipe
from amuse_py.plugin import Feature, InvalidInputError, Registry
from amuse_py.steps.base import TRACKS, Step, audio_only
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.track_files import TrackFiles
from amuse_py.steps.vector_files import VectorFiles
from amuse_py.taskfile.models import ExtractionKeys, ProcessingKeys
from amuse_py.taskfile.task import defaults


def as_vectors(stream: Stream, registry: Registry, keys: ProcessingKeys | None = None) -> Stream:
    """The stream with a whole recipe; what it still lacks is the default."""
    if stream.recipe or stream.is_ready:
        return stream
    extraction = stream.extraction or defaults(ExtractionKeys, registry)
    stream = stream if stream.extraction else replace(stream, extraction=extraction)
    keys = keys or defaults(ProcessingKeys, registry)
    timed = [*keys.apply, *([keys.window] if keys.window else [])]
    needed = {
        name: registry.make(Feature, name).on_grid(extraction)
        for plugin in timed
        for name in plugin.needs()
    }
    processing = _processing(keys, needed)
    recipe = Recipe(stream.dataset.loading, stream.separation, stream.features, processing)
    _ = recipe.columns  # A clash of names shows now, before any work.
    return replace(stream, recipe=recipe)


def _processing(keys: ProcessingKeys, needed: dict[str, Feature]) -> Processing:
    return Processing(
        apply=keys.apply, window=keys.window, statistics=keys.statistics, needed=needed
    )


class ExtractionStep(Step[ExtractionKeys, Stream]):
    takes = (*TRACKS, "separation")

    def make(self, keys: ExtractionKeys, inputs: Mapping[str, Any]) -> Stream:
        return replace(audio_only(inputs["input"]), extraction=keys)

    def want_tracks(self, run: Run) -> None:
        self.frames, self.vectors = TrackFiles(self.id), VectorFiles(self.id)
        for (labels, keys, stream), folder in zip(self.instances, self.folders(), strict=True):
            if keys.write:
                product = partial(FramesFile, stream.features, run.output, keys.write)
                self.frames.want(run, labels, f"frames/{folder}", stream, product)
            if not self.consumed:
                whole_tracks = as_vectors(stream, self.task.registry)
                self.vectors.want(run, labels, whole_tracks, keys.write or "csv")

    def write(self, run: Run) -> None:
        self.frames.write_index(run)
        self.vectors.write(run)


class ProcessingStep(Step[ProcessingKeys, Stream]):
    takes = (*TRACKS, "separation", "extraction")

    def make(self, keys: ProcessingKeys, inputs: Mapping[str, Any]) -> Stream:
        stream: Stream = inputs["input"]
        if not stream.is_ready:
            return as_vectors(stream, self.task.registry, keys)
        for plugin in (*keys.apply, keys.window):
            if plugin and plugin.needs():
                raise InvalidInputError(f"{plugin.name} needs audio, but the input is ready frames")
        return replace(stream, dataset=processed(stream.dataset, _processing(keys, {})))

    def want_tracks(self, run: Run) -> None:
        self.vectors = VectorFiles(self.id)
        for labels, keys, stream in self.instances:
            if format := self.format(keys, "csv"):
                self.vectors.want(run, labels, stream, format)

    def write(self, run: Run) -> None:
        self.vectors.write(run)
