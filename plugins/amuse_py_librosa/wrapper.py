"""Calls a function of librosa as a feature, with the feature's parameters as its arguments."""

import inspect
import warnings
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from amuse_py.plugin import (
    AmuseError,
    Audio,
    EventFeature,
    Feature,
    Floats,
    FrameFeature,
    Frames,
    Signal,
    TrackFeature,
)

GRID = {"sr": "sample_rate", "n_fft": "frame", "frame_length": "frame", "hop_length": "hop"}
"""librosa's names for the parameters that every feature has."""


class Librosa(Feature):
    """A feature that one function of librosa computes."""

    function: ClassVar[str]
    """The function's path below `librosa`."""

    def arguments(self) -> dict[str, Any]:
        """The parameters by librosa's names. Those of the grid default to the step's."""
        parameters = {key: value for key, value in self if key not in GRID.values()}
        grid = {
            key: parameters[key] or getattr(self, ours)
            for key, ours in GRID.items()
            if key in parameters
        }
        return parameters | grid | ({"norm": np.inf} if parameters.get("norm") == "inf" else {})

    def call(self, signal: Signal, **fixed: Any) -> Any:
        import librosa

        function, arguments = attrgetter(self.function)(librosa), self.arguments() | fixed
        samples = signal.at(arguments["sr"]).samples
        if "sr" not in inspect.signature(function).parameters:
            del arguments["sr"]
        if not arguments.get("center", True):  # librosa refuses less than one frame then.
            frame = arguments.get("n_fft") or arguments.get("frame_length", 0)
            samples = np.pad(samples, (0, max(frame - len(samples), 0)))
        try:
            # librosa would warn about every short or silent track.
            with warnings.catch_warnings(action="ignore"):
                return function(y=samples, **arguments)
        except (librosa.LibrosaError, ValueError) as error:
            raise AmuseError(f"{self.name} failed: {error}") from error


class PerFrame(Librosa, FrameFeature):
    def columns(self) -> Sequence[str]:
        width = _width(self)
        return self.numbered(width) if width > 1 else [self.name]

    def extract(self, signal: Signal) -> Frames:
        values = np.atleast_2d(self.call(signal)).T
        arguments = self.arguments()
        grid = signal.at(arguments["sr"], hop=arguments["hop_length"])
        # Frames that are not centred are fewer, and begin later by half of the difference.
        late = max(grid.count - len(values), 0) / 2
        times = np.minimum((np.arange(len(values)) + late) * grid.hop / grid.rate, signal.seconds)
        return Frames(np.abs(values) if np.iscomplexobj(values) else values, times)


class Pitch(PerFrame):
    may_be_missing = True

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{value}" for value in ("f0", "voiced_flag", "voiced_prob")]


class PerTrack(Librosa, TrackFeature):
    def extract(self, signal: Signal) -> Floats:
        return self.call(signal)


class Events(Librosa, EventFeature):
    def extract(self, signal: Signal) -> Floats:
        return self.call(signal, units="time")


class Beats(Events):
    def extract(self, signal: Signal) -> Floats:
        try:
            return super().extract(signal)[1]  # The tempo comes first.
        except AmuseError:
            # librosa 1.1 fails on a clip of under two beats, which take 4 s at 30 BPM.
            if signal.seconds > 4:
                raise
            return np.zeros(0)


@cache
def _width(feature: PerFrame) -> int:
    """Found by a trial, which also shows before a run whether librosa takes the parameters."""
    rate = feature.arguments()["sr"]
    noise = Audio(np.random.default_rng(0).normal(0, 0.1, rate), rate)
    return feature.extract(Signal(noise, rate, feature.frame, feature.hop)).values.shape[1]
