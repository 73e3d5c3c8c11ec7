"""Contracts for turning frames into vectors: processors, windows and statistics."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from amuse_py.plugin.audio import Floats, Ints, Signal
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.kinds.features import Feature, Frames


class Timeline:
    """What processors and windows know of a track beyond the frames in hand."""

    def __init__(self, signal: Signal, needed: Mapping[str, Feature]) -> None:
        self._signal, self.needed, self.seconds = signal, needed, signal.seconds

    @property
    def signal(self) -> Signal:
        """The audio. Frames that were read from a table have none."""
        return self._signal

    def flag(self, text: str) -> None:
        """Tell the user something about this track."""
        self.signal.flags.add(text)

    def __getitem__(self, name: str) -> Frames:
        """A feature that the plugin named in `needs`."""
        return self.needed[name].of(self.signal)


class Timed(Plugin):
    """A plugin that may consult other features."""

    def needs(self) -> Sequence[str]:
        """Names of the features that it reads from the timeline. They never become columns."""
        return ()


class Processor(Timed):
    """Selects or changes the frames of each frame feature, one feature at a time."""

    kind = "processor"

    @abstractmethod
    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        """The new frames. To select none keeps them all and flags the track."""

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        """The columns that come out when `names` go in."""
        return names

    def span(self, start: float, end: float, timeline: Timeline) -> tuple[float, float]:
        """The part of `start` to `end`, in seconds, that windows should cover afterwards."""
        return start, end


class Window(Timed):
    """Cuts a track into the stretches that each give one vector."""

    kind = "window"
    implied = "sliding"

    @abstractmethod
    def spans(self, start: float, end: float, timeline: Timeline) -> Floats:
        """Start and end in seconds of at least one window, shape (windows, 2).

        A window holds the frames with start <= time < end, or else the nearest frame.
        """


class Statistic(Plugin):
    """Summarises the frames of a window. NaN in the frames means missing."""

    kind = "statistic"

    @abstractmethod
    def summarise(self, frames: Frames) -> Floats:
        """One number for each of `columns`, from at least one frame."""

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        """The columns that come out when `names` go in."""
        return [f"{name}_{self.name}" for name in names]

    def over(self, frames: Frames, bounds: Ints) -> Floats:
        """A row for each window `frames[first:stop]` of `bounds`. Override it to go faster."""
        return np.array([self.summarise(frames[first:stop]) for first, stop in bounds])
