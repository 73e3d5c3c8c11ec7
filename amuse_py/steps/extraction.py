"""The `extraction` step: the features of each track or stem."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.example_fits import ExampleFit
from amuse_py.jobs.outputs.files import FramesFileOutput
from amuse_py.pipeline.options import ExtractionOptions
from amuse_py.plugin import (
    TRACKS,
    DataType,
    Feature,
    LocatedError,
    Phase,
    PlannedStep,
    Planning,
    error_at,
)
from amuse_py.plugin.kinds.features import LearnedFeature
from amuse_py.results.files.tracks import TrackFiles
from amuse_py.results.files.vectors import VectorFiles
from amuse_py.results.writer import variant_folders
from amuse_py.steps.base import TableFormat, audio_input
from amuse_py.steps.context import RunContext
from amuse_py.steps.examples import ExamplesReader


class ExtractionStep(ExtractionOptions, ExamplesReader):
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
        plan, features = audio_input(inputs), self.expanded()
        learners = [feature for feature in features if isinstance(feature, LearnedFeature)]
        if not self.examples:
            if learners:
                cause = f'{learners[0].name} learns from examples. Give the step "examples".'
                raise LocatedError(("features",), cause)
            return replace(plan, extraction=self)
        if not learners:
            raise LocatedError(("examples",), "none of the features learns from examples")
        with error_at("examples"):
            dataset = self._read_examples(self.examples, inputs, planning)
            self._examples(dataset, labelled=False)  # A faulty label shows now, before any work.
        fitted: dict[Feature, Feature] = {
            f: f.with_fitted(self._fitted(f, dataset, planning)) for f in learners
        }
        extraction = self.model_copy(update={"features": tuple(fitted.get(f, f) for f in features)})
        return replace(plan, extraction=extraction, examples=(*plan.examples, dataset))

    @classmethod
    def run(cls, step: PlannedStep[Self, AudioPlan], run: RunContext) -> Iterator[Phase]:
        frames = TrackFiles(step.id, run.tracks, run.writer)
        vectors = VectorFiles(step.id, run, run.writer)
        for (axes, params, plan), folder in zip(step.variants, variant_folders(step), strict=True):
            features = (plan.extraction or params).expanded()
            for feature in features:
                if isinstance(feature, LearnedFeature) and feature.fitted:
                    examples = params._examples(plan.examples[-1], labelled=False)
                    unfitted = feature.with_fitted(None)
                    run.example_fits.request(
                        ExampleFit(unfitted, params.seed, examples, feature.fitted)
                    )
            if params.write:
                output = partial(FramesFileOutput, features, run.writer.folder, params.write)
                frames.request(axes, f"frames/{folder}", plan, output)
            if step.is_last:
                vectors.request(axes, plan.vectorized(run.registry), params.write or "csv")
        yield Phase.FITS
        frames.write_index()
        vectors.write()
