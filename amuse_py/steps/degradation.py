"""The `degradation` step: degraded copies of tracks."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from pydantic import Field

from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec, DegradationChain
from amuse_py.plugin import (
    ORIGINAL,
    TRACKS,
    Columns,
    DataType,
    Degradation,
    LocatedError,
    Many,
    Phase,
    PlannedStep,
    Planning,
)
from amuse_py.results.files.previews import PreviewSet
from amuse_py.steps.base import AudioFormat, BuiltinStep, audio_headings, audio_input, request_audio
from amuse_py.steps.context import RunContext

MAX_COPIES = 1000
IDENTITY = "none"


class DegradationStep(BuiltinStep):
    """Degraded copies of tracks, for testing or for training. Never part of a model's recipe."""

    name = "degradation"
    takes = TRACKS
    makes = DataType.DEGRADED
    tables: ClassVar = {
        "draws": "The random choices behind each copy.",
        "index": "The written audio files with their labels. It is itself a dataset table.",
    }

    apply: Many[Degradation]
    """The degradations to apply one after another; `none` changes nothing."""
    copies: int = Field(1, ge=1, le=1000)
    """How many copies to make of each track, each with its own random choices."""
    keep_original: bool = False
    """Pass the undegraded track on too."""
    write: AudioFormat | None = None
    """Write the copies as audio."""

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> AudioPlan:
        plan = audio_input(inputs)
        if len(plan.copy_specs) * self.copies > MAX_COPIES:
            cause = f"a track would have more than the limit of {MAX_COPIES:,} copies"
            raise LocatedError(("copies",), cause)
        # Without the identity, undegraded tracks share their results with the dataset's.
        applied = tuple(degradation for degradation in self.apply if degradation.name != IDENTITY)
        copy_specs = []
        for earlier in plan.copy_specs:
            if self.keep_original:
                copy_specs.append(earlier)
            for copy in range(self.copies):
                chains = (*earlier.chains, DegradationChain(applied, copy, self.seed))
                copy_specs.append(CopySpec(earlier.loading, chains) if applied else earlier)
        return replace(plan, copy_specs=tuple(copy_specs))

    @classmethod
    def headings(cls, step: PlannedStep[Self, AudioPlan]) -> Collection[str]:
        return {*audio_headings(step), "drawn"}

    @classmethod
    def run(cls, step: PlannedStep[Self, AudioPlan], run: RunContext) -> Iterator[Phase]:
        audio = request_audio(step, run)
        run.reserve(draws := f"{step.id}/draws.csv")
        dataset = step.values[0].dataset
        run.previews.append(PreviewSet(step.id, "Degradations", dataset, _clips(step)))
        yield Phase.FITS
        audio.write_index()
        if blocks := list(_draws(step, run.tracks)):
            run.write_columns(draws, blocks)


def _draws(step: PlannedStep[Any, AudioPlan], scheduler: TrackScheduler) -> Iterator[Columns]:
    """The random choices behind every copy that the run used."""
    for axes, _, plan in step.variants:
        for copy, copy_spec in enumerate(plan.copy_specs):
            known = scheduler.info(copy_spec) if copy_spec.chains else ()
            drawn = {scheduler.tracks[n]: info["drawn"] for n, info in known if "drawn" in info}
            if tracks := [track for track in plan.dataset.tracks if track in drawn]:
                names = [track.name for track in tracks]
                choices = [json.dumps(drawn[track]) for track in tracks]
                yield {**axes, "path": names, "copy": copy, "drawn": choices}


def _clips(step: PlannedStep[Any, AudioPlan]) -> Iterator[tuple[str, AudioSpec]]:
    loading, seen = step.values[0].copy_specs[0].loading, set()
    yield ORIGINAL, AudioSpec(CopySpec(loading))
    for axes, _, plan in step.variants:
        chains = plan.copy_specs[-1].chains
        title = ", ".join(axes[a] for a in axes if a in step.own_axes and a != "seed")
        title = title or "+".join(d.name for chain in chains for d in chain.degradations)
        if title not in seen:
            seen.add(title)
            yield title, AudioSpec(CopySpec(loading, chains))
