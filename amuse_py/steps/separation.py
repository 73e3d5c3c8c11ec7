"""The `separation` step: the stems of each track."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.example_fits import ExampleFit
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.options import SeparationOptions
from amuse_py.plugin import (
    ORIGINAL,
    TRACKS,
    AmuseError,
    DataType,
    Phase,
    PlannedStep,
    Planning,
    Separator,
    error_at,
)
from amuse_py.results.files.previews import PreviewSet
from amuse_py.results.writer import shared_axes
from amuse_py.steps.base import AudioFormat, audio_headings, audio_input, request_audio
from amuse_py.steps.context import RunContext
from amuse_py.steps.examples import ExamplesReader


class SeparationStep(SeparationOptions, ExamplesReader):
    """Stems of each track. The features of several stems are joined side by side."""

    name = "separation"
    takes = TRACKS
    makes = DataType.STEMS
    tables: ClassVar = {
        "index": "The written audio files with their labels. It is itself a dataset table."
    }
    essential = ("sources", "examples")

    write: AudioFormat | None = None
    """Write the stems as audio."""

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> AudioPlan:
        plan = audio_input(inputs)
        if not self.examples:
            separation = self.separation(self.seed)
            plan.check_separable(separation)
            return replace(plan, separation=separation)
        with error_at("examples"):
            if type(self.method).learn is Separator.learn:
                name = self.method.name
                raise AmuseError(f"{name} cannot learn from examples. Choose another method.")
            dataset = self._read_examples(self.examples, inputs, planning)
            labels = [label for label, _ in self._examples(dataset, labelled=True)]
        fitted = self._fitted(self.method, dataset, planning)
        separation = replace(self.separation(self.seed, labels), fitted=fitted)
        return replace(plan, separation=separation, examples=(*plan.examples, dataset))

    @classmethod
    def headings(cls, step: PlannedStep[Self, AudioPlan]) -> Collection[str]:
        return audio_headings(step)

    @classmethod
    def run(cls, step: PlannedStep[Self, AudioPlan], run: RunContext) -> Iterator[Phase]:
        for _, params, plan in step.variants:
            if fitted := plan.separation and plan.separation.fitted:
                examples = params._examples(plan.examples[-1], labelled=True)
                run.example_fits.request(ExampleFit(params.method, params.seed, examples, fitted))
        audio = request_audio(step, run)
        run.previews.append(PreviewSet(step.id, "Stems", step.values[0].dataset, _clips(step)))
        yield Phase.FITS
        audio.write_index()


def _clips(step: PlannedStep[Any, AudioPlan]) -> Iterator[tuple[str, AudioSpec]]:
    copy_spec = step.values[0].copy_specs[0]
    yield ORIGINAL, AudioSpec(copy_spec)
    separations = [(v.axes, v.value.separation) for v in step.variants if v.value.separation]
    axes_of = shared_axes((separation.key, axes) for axes, separation in separations)
    for _, separation in separations:
        method = ", ".join(axes_of[separation.key].values()) if len(axes_of) > 1 else ""
        for stem in separation.sources:
            title = f"{stem} ({method})" if method else stem
            yield title, AudioSpec(copy_spec, separation=separation, stem=stem)
