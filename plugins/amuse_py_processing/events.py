"""Processors that keep the frames at or between onsets, beats or tatums."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from amuse_py.plugin import Floats, Frames, Processor, Timeline
from amuse_py_processing.times import covered, nearest


class AtEvents(Processor):
    """Gives each moment the values of its nearest frame, so every feature gets the same times."""

    events: ClassVar[str]

    def needs(self) -> Sequence[str]:
        return [self.events]

    def moments(self, events: Floats) -> Floats:
        return events

    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        moments = self.moments(timeline[self.events].times)
        moments = moments[covered(frames.times, moments)]
        return Frames(frames.values[nearest(frames.times, moments)], moments)


class BetweenEvents(AtEvents):
    def moments(self, events: Floats) -> Floats:
        edges = np.concatenate([[0], events[events > 0]])
        return (edges[:-1] + edges[1:]) / 2


class AtOnsets(AtEvents):
    """Keeps the frame nearest to each onset."""

    name = "at_onsets"
    events = "onsets"


class AtBeats(AtEvents):
    """Keeps the frame nearest to each beat."""

    name = "at_beats"
    events = "beats"


class AtTatums(AtEvents):
    """Keeps the frame nearest to each tatum."""

    name = "at_tatums"
    events = "tatums"


class BetweenOnsets(BetweenEvents):
    """Keeps the frame in the middle of each gap between onsets, where the sound is steadiest.

    The stretch before the first onset is a gap; the one after the last is not.
    """

    name = "between_onsets"
    events = "onsets"


class BetweenBeats(BetweenEvents):
    """Keeps the frame in the middle of each gap between beats.

    The stretch before the first beat is a gap; the one after the last is not.
    """

    name = "between_beats"
    events = "beats"


class BetweenTatums(BetweenEvents):
    """Keeps the frame in the middle of each gap between tatums.

    The stretch before the first tatum is a gap; the one after the last is not.
    """

    name = "between_tatums"
    events = "tatums"
