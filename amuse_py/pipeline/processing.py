"""Turns a feature's frames into a vector for each window: processors, windows, statistics."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from amuse_py.plugin import (
    AmuseError,
    EventFeature,
    Feature,
    Floats,
    Frames,
    Ints,
    Parameters,
    Processor,
    Signal,
    Statistic,
    Timeline,
    TrackFeature,
    Window,
)


class Processing(Parameters):
    apply: tuple[Processor, ...]
    window: Window | None
    statistics: tuple[Statistic, ...]
    needed: dict[str, Feature]
    """The features that the processors and the window consult."""
    keep_silence: bool = False
    track_features: Literal["window", "track"] = "track"
    """Model files of format 1 lack this key, and repeat the whole track's values."""

    def per_window(self, feature: Feature) -> bool:
        """Whether a feature is computed anew from each window's audio, and not once per track."""
        return self.track_features == "window" and not feature.local

    def columns(self, feature: Feature) -> Sequence[str]:
        names = feature.columns()
        if isinstance(feature, TrackFeature):
            return names
        if isinstance(feature, EventFeature):
            return self._summary_columns(names) if names else [f"{feature.name}_rate"]
        return self.frame_columns(names)

    def frame_columns(self, names: Sequence[str]) -> Sequence[str]:
        for processor in self.apply:
            names = processor.columns(names)
        return self._summary_columns(names)

    def _summary_columns(self, names: Sequence[str]) -> Sequence[str]:
        return [column for statistic in self.statistics for column in statistic.columns(names)]

    def timeline(self, signal: Signal) -> Timeline:
        return Timeline(signal, self.needed)

    def spans(self, timeline: Timeline) -> Floats:
        """The start and end of each window in seconds."""
        span = 0.0, timeline.seconds
        for processor in self.apply:
            span = processor.span(*span, timeline)
        return np.asarray(self.window.spans(*span, timeline) if self.window else [span], float)

    def vectors(self, feature: Feature, timeline: Timeline, spans: Floats) -> Floats:
        """A feature's columns for each window."""
        frames = feature.of(timeline.signal)
        if isinstance(feature, TrackFeature):
            return frames.values.repeat(len(spans), axis=0)
        if isinstance(feature, EventFeature):
            return self._of_events(feature, frames, spans, timeline.seconds)
        return self.of_frames(frames, timeline, spans)

    def of_frames(self, frames: Frames, timeline: Timeline, spans: Floats) -> Floats:
        """The statistics of the processed frames for each window."""
        frames = self.processed(frames, timeline)
        whole = np.array([[0, len(frames)]])
        return self._summary(frames, _bounds(frames.times, spans) if self.window else whole)

    def processed(self, frames: Frames, timeline: Timeline) -> Frames:
        """A frame feature's frames after the processors."""
        for processor in self.apply:
            if len(kept := processor.apply(frames, timeline)):
                frames = kept
            elif kept.values.shape[1:] != frames.values.shape[1:]:
                raise AmuseError(f"{processor.name} changed the columns and left no frame")
            else:
                timeline.flag(f"{processor.name} left no frame, so all were kept")
        return frames

    def _of_events(self, feature: Feature, events: Frames, spans: Floats, seconds: float) -> Floats:
        # The last frame, and so the last event, may lie at the very end of the track.
        bounds = np.searchsorted(events.times, np.where(spans >= seconds, np.inf, spans))
        counts = np.diff(bounds)
        if not feature.columns():
            return counts / np.maximum(np.diff(spans), 1e-9)
        values = np.zeros((len(spans), len(self.columns(feature))))
        if (held := counts[:, 0] > 0).any():
            values[held] = self._summary(events, bounds[held])
        return values

    def _summary(self, frames: Frames, bounds: Ints) -> Floats:
        return np.concatenate([statistic.over(frames, bounds) for statistic in self.statistics], 1)


def _bounds(times: Floats, spans: Floats) -> Ints:
    """The frames of each window, or the nearest frame if it has none."""
    bounds = np.searchsorted(times, spans)
    if (empty := bounds[:, 0] >= bounds[:, 1]).any():
        nearest = np.searchsorted((times[:-1] + times[1:]) / 2, spans[empty].mean(axis=1))
        bounds[empty] = np.column_stack([nearest, nearest + 1])
    return bounds
