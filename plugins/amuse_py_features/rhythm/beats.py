"""Beats, their subdivisions, and how many events a minute holds."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from amuse_py.plugin import EventFeature, Floats, FrameFeature, Frames, Ints, Signal, kernel
from amuse_py_features.common import Onsets
from amuse_py_features.representations import onset_envelope, ratio
from amuse_py_features.rhythm.periodicity import LocalTempo, RhythmFeature, accents, alongside
from amuse_py_features.rhythm.tracking import STEP, best_path, long_windows

TIGHTNESS = 100
"""What an interval costs per squared log ratio to the period, in deviations of onset strength."""
DIVISIONS = np.array([1, 2, 3, 4, 6, 8])
"""The numbers of tatums that a beat may hold."""
REDIVIDING = 3
"""What a change between them costs, in onsets on the grid."""


class Beats(RhythmFeature, EventFeature):
    """The times of the beats.

    The sequence that best combines high `onset_strength` with intervals near `local_tempo`, by
    dynamic programming (Ellis 2007). Weak beats at the start and end are dropped. There are none
    where `local_tempo` is 0, as in silence.
    """

    name = "beats"

    def extract(self, signal: Signal) -> Floats:
        tempo = alongside(LocalTempo, signal)
        bpm = tempo.values[:, 0]
        pulsing = bpm > 0
        if not pulsing.any():
            return np.empty(0)
        per_minute = 60 * signal.rate / signal.hop
        periods = per_minute / np.interp(signal.times, tempo.times[pulsing], bpm[pulsing])
        strength = accents(signal)
        strength -= strength.min()
        beats = _track(ratio(strength, strength.std()), periods)
        beats = beats[pulsing[(signal.times[beats] // STEP).astype(int).clip(0, len(bpm) - 1)]]
        heights = np.convolve(onset_envelope(signal), [1, 1, 1])[beats + 1]
        strong = np.flatnonzero(heights > 0.25 * heights.sum() / max(len(beats), 1))
        return signal.times[beats[strong[0] : strong[-1] + 1] if len(strong) else strong]


@kernel
def _track(scores: Floats, periods: Floats) -> Ints:
    """The frames of the best chain of beats. `scores` become the totals of the chains so far."""
    count = len(scores)
    logs = np.log(np.arange(2 * count + 1.0))
    previous = np.full(count, -1)
    for now in range(count):
        period, best = periods[now], 0.0
        target = np.log(period)
        for gap in range(max(int(period / 2), 1), min(int(2 * period), now) + 1):
            total = scores[now - gap] - TIGHTNESS * (logs[gap] - target) ** 2
            if total > best:
                best, previous[now] = total, now - gap
        scores[now] += best
    last = count - 1
    for now in range(max(count - 1 - int(periods[-1]), 0), count):
        if scores[now] > scores[last]:
            last = now
    chain, first = np.empty(count, np.int64), count
    while last >= 0:
        first -= 1
        chain[first], last = last, previous[last]
    return chain[first:]


class Tatums(RhythmFeature, EventFeature):
    """The times of the tatums: the fastest regular pulse on which the notes fall.

    Each interval between `beats` is cut into 1, 2, 3, 4, 6 or 8 equal parts: the fewest that fit
    the `onsets`, with a cost for changing that number. Every beat is a tatum. Silence has none.
    """

    name = "tatums"

    def extract(self, signal: Signal) -> Floats:
        beats = alongside(Beats, signal).times
        if len(beats) < 2:
            return beats
        onsets = alongside(Onsets, signal).times
        onsets = onsets[(beats[0] <= onsets) & (onsets < beats[-1])]
        numbers = np.arange(len(beats))
        position = np.interp(onsets, beats, numbers)
        # A finer grid holds every onset that a coarser one does, so it must earn its place.
        fit = np.tile(-0.05 * np.log2(DIVISIONS), (len(beats) - 1, 1))
        np.add.at(fit, position.astype(int), np.cos(2 * np.pi * np.outer(position, DIVISIONS)))
        parts = DIVISIONS[best_path(fit, REDIVIDING * (1 - np.eye(len(DIVISIONS))))]
        tatums = np.interp(np.arange(parts.sum() + 1), np.append(0, parts.cumsum()), beats)
        # An interval longer than the tracker allows is a pause between two pulsing stretches.
        pauses = np.append(np.diff(beats) > 3, False)[beats.searchsorted(tatums, "right") - 1]
        return tatums[~pauses | np.isin(tatums, beats)]


class EventRate(RhythmFeature, FrameFeature):
    """Events per minute in a long window around each half second."""

    events: ClassVar[type[EventFeature]]

    seconds: float = Field(10.0, ge=1, le=600)
    """The length of the window."""

    def extract(self, signal: Signal) -> Frames:
        events = alongside(self.events, signal).times
        times, starts, length = long_windows(signal, self.seconds)
        counts = events.searchsorted(starts + length) - events.searchsorted(starts)
        return Frames(counts * (60 / length), times)


class OnsetsPerMinute(EventRate):
    """The number of `onsets` around each half second, scaled to a minute.

    Silence gives 0.
    """

    name = "onsets_per_minute"
    events = Onsets


class BeatsPerMinute(EventRate):
    """The number of `beats` around each half second, scaled to a minute.

    Silence gives 0.
    """

    name = "beats_per_minute"
    events = Beats


class TatumsPerMinute(EventRate):
    """The number of `tatums` around each half second, scaled to a minute.

    Silence gives 0.
    """

    name = "tatums_per_minute"
    events = Tatums
