"""The `extraction` step: the features of each track or stem."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.outputs.files import FramesFileOutput
from amuse_py.pipeline.options import ExtractionOptions
from amuse_py.plugin import TRACKS, DataType, Phase, PlannedStep, Planning
from amuse_py.results.track_files import TrackFiles
from amuse_py.results.vector_files import VectorFiles
from amuse_py.results.writer import variant_folders
from amuse_py.steps.base import BuiltinStep, TableFormat, audio_input
from amuse_py.steps.context import RunContext


class ExtractionStep(ExtractionOptions, BuiltinStep):
    """Features of each track or stem."""

    name = "extraction"
    takes = (*TRACKS, DataType.STEMS)
    makes = DataType.FRAMES
    tables: ClassVar = {
        "vectors": "A row for each window, with a column for each feature.",
        "labels": "The labels of the tracks in `vectors`.",
        "index": "The written files of frames.",
    }

    write: TableFormat | None = None
    """Write each track's frames in this format."""

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> AudioPlan:
        return replace(audio_input(inputs), extraction=self)

    @classmethod
    def run(cls, step: PlannedStep[Self, AudioPlan], run: RunContext) -> Iterator[Phase]:
        frames = TrackFiles(step.id, run.tracks, run.writer)
        vectors = VectorFiles(step.id, run, run.writer)
        for (axes, params, plan), folder in zip(step.variants, variant_folders(step), strict=True):
            if params.write:
                output = partial(
                    FramesFileOutput, params.expanded(), run.writer.folder, params.write
                )
                frames.request(axes, f"frames/{folder}", plan, output)
            if step.is_last:
                vectors.request(axes, plan.vectorized(run.registry), params.write or "csv")
        yield Phase.FITS
        frames.write_index()
        vectors.write()
