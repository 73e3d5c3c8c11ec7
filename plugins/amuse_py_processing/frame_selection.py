"""Processors that keep a part of the frames, whatever they hold."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import AmuseError, Frames, Processor, Timeline
from amuse_py_processing.times import covered, nearest

SHARE_BEFORE = {"start": 0.0, "middle": 0.5, "end": 1.0}


class Interval(Processor):
    """Keeps an excerpt from the start, middle or end of the track.

    A shorter track stays whole. Windows cover the excerpt and keep the track's own times. A
    feature without a frame in the excerpt keeps its nearest one. Per-track values describe the
    excerpt.
    """

    name = "interval"

    seconds: float = Field(30.0, ge=0.01, le=86_400)
    """The length of the excerpt."""
    position: Literal["start", "middle", "end"] = "middle"
    """Where in the track the selected part lies."""

    def span(self, start: float, end: float, timeline: Timeline) -> tuple[float, float]:
        first = SHARE_BEFORE[self.position] * max(timeline.seconds - self.seconds, 0)
        start, end = max(start, first), min(end, first + self.seconds)
        if start >= end:
            raise AmuseError(
                f"the {self.seconds:g} s at the {self.position} lie outside the earlier interval"
            )
        return start, end

    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        if timeline.seconds <= self.seconds:
            return frames
        span = np.array(self.span(0, timeline.seconds, timeline))
        first, stop = np.searchsorted(frames.times, span)
        if first == stop:
            return frames[nearest(frames.times, span.mean(keepdims=True))]
        return frames[first:stop]


class Subsample(Processor):
    """Keeps every n-th frame of each feature, beginning with the first."""

    name = "subsample"

    every: Annotated[int, Field(ge=1, le=1_000_000)] | Literal["onsets", "beats", "tatums"] = 10
    """n; or `onsets`, `beats` or `tatums` for the number of frames per such event."""
    factor: float = Field(1, gt=0, le=1000)
    """About how many frames to keep for each event, if events are used."""

    def needs(self) -> Sequence[str]:
        return [self.every] if isinstance(self.every, str) else []

    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        if isinstance(self.every, int):
            return frames[:: self.every]
        events = int(covered(frames.times, timeline[self.every].times).sum() * self.factor)
        return frames[:: max(len(frames) // events, 1)] if events else frames[:0]
