"""The `separation` step: the stems of each track."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

from amuse_py.data.dataset import Dataset, from_folder, from_table
from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.separator_fits import Examples
from amuse_py.pipeline.audio_spec import AudioSpec, SeparatorState
from amuse_py.pipeline.options import SeparationOptions
from amuse_py.plugin import (
    ORIGINAL,
    TRACKS,
    AmuseError,
    DataType,
    Input,
    Phase,
    PlannedStep,
    Planning,
    Separator,
    error_at,
)
from amuse_py.results.previews import PreviewSet
from amuse_py.results.writer import shared_axes
from amuse_py.steps.base import AudioFormat, BuiltinStep, audio_headings, audio_input, request_audio
from amuse_py.steps.context import RunContext


class SeparationStep(SeparationOptions, BuiltinStep):
    """Stems of each track. The features of several stems are joined side by side."""

    name = "separation"
    takes = TRACKS
    makes = DataType.STEMS
    tables: ClassVar = {
        "index": "The written audio files with their labels. It is itself a dataset table."
    }
    essential = ("sources", "examples")

    examples: str | None = None
    """A dataset's id, or a folder, of labelled samples from which the method learns sources."""
    label: str | None = None
    """The column of `examples` that names the source. Default: `label`, or else `instrument`."""
    write: AudioFormat | None = None
    """Write the stems as audio."""

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        if self.examples in planning.earlier:
            yield Input(("examples",), self.examples, (DataType.DATASET,))

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> AudioPlan:
        plan = audio_input(inputs)
        if not self.examples:
            return replace(plan, separation=self.separation(self.seed))
        with error_at("examples"):
            if "examples" in inputs:
                dataset = inputs["examples"].dataset
            else:
                path = planning.file(self.examples, DataType.DATASET)
                read = partial(from_folder if path.is_dir() else from_table, path)
                dataset = planning.once(("examples", path), read)
            labels = [label for label, _ in self._examples(dataset)]
        # All choices of sources share what is learned.
        state = planning.once((self.method, self.seed, self.label, dataset), SeparatorState)
        separation = replace(self.separation(self.seed, labels), fitted=state)
        return replace(plan, separation=separation, examples=dataset)

    def _examples(self, dataset: Dataset) -> Examples:
        if type(self.method).learn is Separator.learn:
            name = self.method.name
            raise AmuseError(f"{name} cannot learn from examples. Choose another method.")
        usual = (name for name in ("label", "instrument") if name in dataset.metadata)
        labels = dataset.labels(self.label or next(usual, "label"))
        return [pair for pair in zip(labels, dataset.tracks, strict=True) if pair[0]]

    @classmethod
    def headings(cls, step: PlannedStep[Self, AudioPlan]) -> Collection[str]:
        return audio_headings(step)

    @classmethod
    def run(cls, step: PlannedStep[Self, AudioPlan], run: RunContext) -> Iterator[Phase]:
        for _, params, plan in step.variants:
            if plan.separation and plan.examples:
                run.separator_fits.request(plan.separation, params._examples(plan.examples))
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
