"""A recipe: everything that turns audio into the vectors that a model reads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amuse_py.data.dataset import Loading
from amuse_py.engine.keys import digest, key_of
from amuse_py.engine.sound import Separation, Sound, Version
from amuse_py.plugin import (
    ORIGINAL,
    AmuseError,
    Column,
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

    def columns(self, feature: Feature) -> Sequence[str]:
        names = feature.columns()
        if isinstance(feature, TrackFeature):
            return names
        if isinstance(feature, EventFeature):
            if not names:
                return [f"{feature.name}_rate"]
        else:
            for processor in self.apply:
                names = processor.columns(names)
        return [column for statistic in self.statistics for column in statistic.columns(names)]

    def spans(self, signal: Signal) -> Floats:
        """The start and end of each window in seconds."""
        timeline = Timeline(signal, self.needed)
        span = 0.0, signal.seconds
        for processor in self.apply:
            span = processor.span(*span, timeline)
        return np.asarray(self.window.spans(*span, timeline) if self.window else [span], float)

    def vectors(self, feature: Feature, signal: Signal, spans: Floats) -> Floats:
        """A feature's columns for each window."""
        frames = feature.of(signal)
        if isinstance(feature, TrackFeature):
            return frames.values.repeat(len(spans), axis=0)
        if isinstance(feature, EventFeature):
            return self._of_events(feature, frames, spans, signal.seconds)
        frames = self.processed(frames, signal)
        whole = np.array([[0, len(frames)]])
        return self._summary(frames, _bounds(frames.times, spans) if self.window else whole)

    def processed(self, frames: Frames, signal: Signal) -> Frames:
        """A frame feature's frames after the processors."""
        timeline = Timeline(signal, self.needed)
        for processor in self.apply:
            if len(kept := processor.apply(frames, timeline)):
                frames = kept
            elif kept.values.shape[1:] != frames.values.shape[1:]:
                raise AmuseError(f"{processor.name} changed the columns and left no frame")
            else:
                signal.flags.add(f"{processor.name} left no frame, so all were kept")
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


def distinct_columns(
    features: Sequence[Feature], columns: Sequence[Sequence[str]]
) -> list[list[str]]:
    """Each feature's columns. Where two share one, their differing parameters are added."""
    uses = Counter(name for names in columns for name in names)
    distinct = []
    for feature, names in zip(features, columns, strict=True):
        own = []
        if any(uses[name] > 1 for name in names):
            pairs = zip(features, columns, strict=True)
            rivals = [rival.spec() for rival, theirs in pairs if set(theirs) & set(names)]
            own = [
                f"{key}={value}"
                for key, value in feature.spec().items()
                if any(rival.get(key) != value for rival in rivals)
            ]
        distinct.append([f"{name}[{' '.join(own)}]" if own else name for name in names])
    for name, count in Counter(name for names in distinct for name in names).items():
        if count > 1:
            raise AmuseError(f"the column {name} would occur twice. Remove the repeated item.")
    return distinct


@dataclass(frozen=True, eq=False)
class Recipe:
    loading: Loading
    separation: Separation | None
    features: tuple[Feature, ...]
    processing: Processing

    @property
    def stems(self) -> tuple[str, ...]:
        return self.separation.sources if self.separation else (ORIGINAL,)

    def sounds(self, version: Version) -> list[Sound]:
        return [Sound(version, self.loading, self.separation, stem) for stem in self.stems]

    @cached_property
    def feature_columns(self) -> list[list[str]]:
        return distinct_columns(self.features, [self.processing.columns(f) for f in self.features])

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(f"{stem}.{name}" if len(self.stems) > 1 else name, stem)
            for stem in self.stems
            for names in self.feature_columns
            for name in names
        )

    @cached_property
    def feature_keys(self) -> list[str]:
        return [key_of(feature) for feature in self.features]

    @cached_property
    def processing_key(self) -> str:
        return key_of(self.processing)

    @cached_property
    def key(self) -> str:
        separation = self.separation and self.separation.key
        return digest(self.loading, separation, self.stems, self.feature_keys, self.processing_key)
