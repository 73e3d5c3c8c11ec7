"""Contracts for features: numbers per frame, per track or per event."""

import inspect
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PrivateAttr

from amuse_py.plugin.audio import Audio, Floats, Signal
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError
from amuse_py.plugin.state import Fitted, State

GRID = ("sample_rate", "frame", "hop")


@dataclass(frozen=True, eq=False)
class Frames:
    """Values over time: `values` of shape (count, width) at rising `times` in seconds."""

    values: Floats
    times: Floats

    def __getitem__(self, index: Any) -> "Frames":
        return Frames(self.values[index], self.times[index])

    def __len__(self) -> int:
        return len(self.times)


class FeatureOrSet(Plugin):
    """Whatever `features` may name."""

    kind = "feature"

    loads: ClassVar[bool] = False
    """Whether making one loads something, such as weights. `describe` then makes none."""

    sample_rate: int = Field(22050, ge=1000, le=384_000)
    """The rate in Hz that the audio is brought to."""
    frame: int = Field(2048, ge=16, le=1 << 22)
    """The frame length in samples."""
    hop: int = Field(512, ge=1, le=1 << 22)
    """The step between frames in samples."""

    @abstractmethod
    def expanded(self) -> Sequence["Feature"]:
        """The single features that this stands for."""

    def on_grid(self, outer: Any) -> Self:
        """Take `outer`'s rate, frame and hop, except those given or fixed by the feature."""
        redeclared = {
            key
            for base in type(self).__mro__
            if base is not FeatureOrSet
            for key in inspect.get_annotations(base)
        }
        free = set(GRID) - redeclared - self.model_fields_set
        return self.model_copy(update={key: getattr(outer, key) for key in free})


class FeatureSet(FeatureOrSet):
    """A name for several features."""

    @abstractmethod
    def members(self) -> Sequence[FeatureOrSet]:
        """Features and other sets. One that occurs twice counts once."""

    def expanded(self) -> Sequence["Feature"]:
        members = (member.on_grid(self) for member in self.members())
        return list(dict.fromkeys(feature for member in members for feature in member.expanded()))


class Feature(FeatureOrSet):
    """Subclass `FrameFeature`, `TrackFeature` or `EventFeature`.

    To fix a rate, frame or hop, declare that field again with its own default. Values must be
    finite for any input, silence and a single sample included.
    """

    may_be_missing: ClassVar[bool] = False
    """Whether NaN may stand for a missing value."""
    local: ClassVar[bool] = True
    """Whether each value depends only on the audio near its time, so that windows can share the
    track's frames. Any other feature is computed from each window's own audio."""

    _fitted: Fitted | None = PrivateAttr(None)

    @property
    def fitted(self) -> Fitted | None:
        """State beyond its parameters. Cache keys and model files cover it; tasks cannot set it."""
        return self._fitted

    def with_fitted(self, fitted: Fitted | None) -> Self:
        """A copy with that state. The framework calls this."""
        feature = self.model_copy()
        feature._fitted = fitted
        return feature

    def columns(self) -> Sequence[str]:
        """A name for each dimension."""
        return [self.name]

    def numbered(self, count: int) -> Sequence[str]:
        """The column names `name_1` to `name_<count>`."""
        return [f"{self.name}_{number}" for number in range(1, count + 1)]

    def expanded(self) -> Sequence["Feature"]:
        return [self]

    def of(self, track: Signal | Audio) -> Frames:
        """This feature of a track, checked, and computed only once per signal.

        A per-track value is one frame at time 0.
        """
        grid = self.sample_rate, self.frame, self.hop
        signal = track.at(*grid) if isinstance(track, Signal) else Signal(track, *grid)
        if self not in signal.memory:
            signal.memory[self] = self._checked(self._frames(signal))
        return signal.memory[self]

    @abstractmethod
    def _frames(self, signal: Signal) -> Frames: ...

    def _checked(self, frames: Frames) -> Frames:
        values = np.asarray(frames.values, np.float32)
        values = values[:, None] if values.ndim == 1 else values.view()
        expected = (len(frames.times), len(self.columns()))
        if values.shape != expected:
            raise AmuseError(f"{self.name} gave values of shape {values.shape}, not {expected}")
        if np.isinf(values).any() if self.may_be_missing else not np.isfinite(values).all():
            raise AmuseError(f"{self.name} gave a value that is not finite")
        values.flags.writeable = False
        return Frames(values, np.asarray(frames.times, np.float64))


class LearnedFeature(Feature):
    """A further base for a feature that learns from the extraction step's `examples`."""

    @abstractmethod
    def learn(self, examples: Iterable[tuple[str, Audio]], rng: np.random.Generator) -> State:
        """Learn from each example's label and audio. The label is empty where there is none."""

    @abstractmethod
    def check(self, state: State) -> None:
        """Raise `StateError` unless state read from a file is safe to extract with."""

    @property
    def state(self) -> State:
        """What `learn` returned, for `extract` to use."""
        if self.fitted is None or self.fitted.state is None:
            raise AmuseError(f'{self.name} needs an extraction step with "examples" to learn from')
        return self.fitted.state


class FrameFeature(Feature):
    """A feature with values for each frame."""

    @abstractmethod
    def extract(self, signal: Signal) -> Floats | Frames:
        """Shape (signal.count,) or (signal.count, width), or at least one frame with own times."""

    def _frames(self, signal: Signal) -> Frames:
        result = self.extract(signal)
        frames = result if isinstance(result, Frames) else Frames(result, signal.times)
        if not len(frames):
            raise AmuseError(f"{self.name} gave no frames")
        return frames


class TrackFeature(Feature):
    """A feature with one value per column for all the audio that it is given: a track or a window.

    Processors and statistics leave it alone.
    """

    local = False

    @abstractmethod
    def extract(self, signal: Signal) -> ArrayLike:
        """A number, or shape (width,)."""

    def _frames(self, signal: Signal) -> Frames:
        return Frames(np.asarray(self.extract(signal)).reshape(1, -1), np.zeros(1))


class EventFeature(Feature):
    """Moments in a track, such as onsets; there may be none.

    Events without columns become one column, their rate per second. Events that carry values
    become the statistics of those values, which are 0 in a window without an event.
    """

    def columns(self) -> Sequence[str]:
        return []

    @abstractmethod
    def extract(self, signal: Signal) -> Floats | Frames:
        """Rising times in seconds, or `Frames` if the events carry values."""

    def _frames(self, signal: Signal) -> Frames:
        result = self.extract(signal)
        return result if isinstance(result, Frames) else Frames(np.empty((len(result), 0)), result)
