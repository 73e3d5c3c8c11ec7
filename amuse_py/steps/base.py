"""What the built-in steps share: the types of common keys, and the writing of audio."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, Self, TypeAlias, cast, get_args

from pydantic import PrivateAttr

from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.outputs.files import AudioFileOutput
from amuse_py.models.model import read_model
from amuse_py.plugin import (
    AmuseError,
    LocatedError,
    PlannedStep,
    Registry,
    Scope,
    Step,
    error_at,
    existing,
)
from amuse_py.results.files.tracks import TrackFiles
from amuse_py.results.writer import variant_folders
from amuse_py.steps.context import RunContext

BuiltinStep: TypeAlias = Step[RunContext]

AudioFormat = Literal["wav", "flac"]
TableFormat = Literal["csv", "parquet", "npz", "arff"]


class ModelReader(BuiltinStep):
    """A step whose `model` may be a file."""

    model: str | None = None
    _predicted: Sequence[str] = PrivateAttr(())

    @classmethod
    def read(cls, value: Any, handler: Any, scope: Scope) -> Self:
        """Read the step and its model's columns, which datasets need before `plan` is called."""
        step = super().read(value, handler, scope)
        with suppress(AmuseError, ValueError):  # A step's id, or a fault for `plan` to report.
            if isinstance(step.model, str) and scope and isinstance(value, Mapping):
                file = existing(value["model"], scope.folder)
                model = read_model(file, cast(Registry, scope.registry), probe=False)
                step._predicted = [target.column for target in model.targets]
        return step

    def columns(self) -> Sequence[str]:
        """The columns that a saved model predicts."""
        return self._predicted


def check_unique(key: str, names: Iterable[str]) -> None:
    """Results go by these names, so two of one name would be taken for one."""
    for name, count in Counter(names).items():
        if count > 1:
            raise LocatedError((key,), f"{name} is listed twice. Remove one.")


def audio_input(inputs: Mapping[str, Any]) -> AudioPlan:
    with error_at("input"):
        return inputs["input"].audio()


def written_format(step: PlannedStep[Any, Any], params: Any, default: str) -> str | None:
    """The format that `write` names, or else the default if no later step reads this one."""
    return params.write or (default if step.is_last else None)


def request_audio(
    step: PlannedStep[Any, Any], run: RunContext, formats: Sequence[str | None] | None = None
) -> TrackFiles:
    """Request the audio files of each variant whose format, by default WAV, is one of audio."""
    files = TrackFiles(step.id, run.tracks, run.writer)
    formats = formats or [written_format(step, variant.params, "wav") for variant in step.variants]
    variants = zip(step.variants, variant_folders(step), formats, strict=True)
    for (axes, _, plan), folder, format in variants:
        if format and format in get_args(AudioFormat):
            files.request(axes, folder, plan, partial(AudioFileOutput, run.writer.folder, format))
    return files


def audio_headings(step: PlannedStep[Any, Any]) -> set[str]:
    return {"gain" for variant in step.variants if variant.params.write == "flac"}
