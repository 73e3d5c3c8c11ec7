"""Notes in the amplitude envelope: where each attack starts and peaks, and its release ends."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from pydantic import Field

from amuse_py.plugin import (
    EventFeature,
    Feature,
    Floats,
    FrameFeature,
    Frames,
    Ints,
    Signal,
    kernel,
    shared,
)

STEP = 0.005
"""Seconds between the points of the envelope."""
SMOOTHING = np.hanning(11)[1:-1] / 5
"""A 50 ms window: the shortest that hides the waveform of a bass note at 40 Hz."""
EDGE = 0.1
"""The share of a rise or fall that is left out at either end."""
AUDIBLE = 1e-6
RANGE = 0.01
"""A note is at most 40 dB below the loudest."""


class Notes(NamedTuple):
    """Times in seconds and envelope levels, each of shape (3, notes): start, peak and end."""

    times: Floats
    levels: Floats


def envelope(signal: Signal) -> Frames:
    """The RMS amplitude about the track's mean, with a point of silence at either end."""
    samples, step = signal.samples, round(STEP * signal.rate)
    mean, size = samples.mean(), 1024 * step
    pieces = (samples[first : first + size] - mean for first in range(0, len(samples), size))
    sums = [np.add.reduceat(np.square(part), np.arange(0, len(part), step)) for part in pieces]
    power = np.concatenate(sums) / step
    reach = len(SMOOTHING) // 2
    level = np.pad(np.sqrt(np.convolve(power, SMOOTHING)[reach:-reach]), 1)
    times = (np.arange(len(level)) - 0.5) * step / signal.rate
    return Frames(level, times.clip(0, signal.seconds))


@kernel
def _segment(level: Floats, ratio: float, floor: float) -> Ints:
    """Indices of start, peak and end of every swell that rises and falls by `ratio`."""
    found = np.empty((len(level) // 2, 3), np.int64)
    count = valley = summit = 0
    rising = False
    for i in range(1, len(level)):
        if rising:
            if level[i] > level[summit]:
                summit = i
            elif level[i] * ratio < level[summit]:
                found[count, 0], found[count, 1] = valley, summit
                count, valley, rising = count + 1, i, False
        elif level[i] <= level[valley]:
            valley = i
        elif level[i] > max(ratio * level[valley], floor):
            summit, rising = i, True
    for note in range(count):
        before, summit = found[note, 0], found[note, 1]
        after = found[note + 1, 0] if note + 1 < count else len(level) - 1
        rise, fall = level[summit] - level[before], level[summit] - level[after]
        # A held note's highest point may lie anywhere, so its attack ends at the first crest.
        peak = before
        while level[peak] < level[summit] - EDGE * rise or level[peak + 1] > 1.001 * level[peak]:
            peak += 1
        start, end = peak, after
        while level[start] > level[before] + EDGE * rise:
            start -= 1
        while level[end - 1] <= level[after] + EDGE * fall:
            end -= 1
        found[note, 0], found[note, 1], found[note, 2] = start, peak, end
    return found[:count]


@shared
def notes(signal: Signal, contrast: float) -> Notes:
    """The swells of the envelope that stand `contrast` dB above the dips on both sides."""
    curve = envelope(signal)
    floor = max(RANGE * curve.values.max(), AUDIBLE)
    points = _segment(curve.values, 10 ** (contrast / 20), floor).T
    return Notes(curve.times[points], curve.values[points])


class NoteFeature(Feature):
    """A feature of the notes, which are found without regard to frame and hop."""

    contrast: float = Field(3.0, ge=0.5, le=40)
    """The dB by which the envelope must rise before a note's peak, and fall after it."""

    def phase(self, signal: Signal, first: int) -> tuple[Floats, Floats]:
        """Duration and absolute slope of each attack (`first` is 0) or release (1)."""
        times, levels = notes(signal, self.contrast)
        seconds = times[first + 1] - times[first]
        return seconds, np.abs(levels[first + 1] - levels[first]) / np.maximum(seconds, STEP)


class AttackStarts(NoteFeature, EventFeature):
    """The start of each note's attack.

    The last moment before the peak at which the envelope has made at most 10 % of its rise.
    See `attack_peaks` for what a note is. Silence has none.
    """

    name = "attack_starts"

    def extract(self, signal: Signal) -> Floats:
        return notes(signal, self.contrast).times[0]


class AttackPeaks(NoteFeature, EventFeature):
    """The end of each note's attack: a peak of the amplitude envelope.

    The envelope is the RMS in a 50 ms Hann window, every 5 ms. A note is a swell of it that
    comes within 40 dB of the track's loudest; its peak is the first crest above 90 % of its
    rise. `attack_starts` and `release_ends` list the same notes. Notes that join without a dip
    count as one, and `onsets` tells those apart; a note with a strong tremolo or vibrato counts
    as several unless `contrast` is raised. Silence has none.
    """

    name = "attack_peaks"

    def extract(self, signal: Signal) -> Floats:
        return notes(signal, self.contrast).times[1]


class ReleaseEnds(NoteFeature, EventFeature):
    """The end of each note's release.

    The moment from which the envelope stays in the last 10 % of its fall to the dip before the
    next note. See `attack_peaks` for what a note is. Silence has none.
    """

    name = "release_ends"

    def extract(self, signal: Signal) -> Floats:
        return notes(signal, self.contrast).times[2]


class PerNote(NoteFeature, EventFeature):
    """One value for each note, at the time of its peak."""

    def columns(self) -> list[str]:
        return [self.name]

    @abstractmethod
    def measure(self, signal: Signal) -> Floats: ...

    def extract(self, signal: Signal) -> Frames:
        return Frames(self.measure(signal), notes(signal, self.contrast).times[1])


class AttackDurations(PerNote):
    """The rise time of each note in seconds, from `attack_starts` to `attack_peaks`.

    The envelope's smoothing makes even a click take about 0.025 s. Silence has no notes.
    """

    name = "attack_durations"

    def measure(self, signal: Signal) -> Floats:
        return self.phase(signal, 0)[0]


class AttackSlopes(PerNote):
    """How steeply each note's envelope rises from its start to its peak, in full scales a second.

    Silence has no notes.
    """

    name = "attack_slopes"

    def measure(self, signal: Signal) -> Floats:
        return self.phase(signal, 0)[1]


class ReleaseDurations(PerNote):
    """The seconds from each note's peak to the end of its release, any held part included.

    Silence has no notes.
    """

    name = "release_durations"

    def measure(self, signal: Signal) -> Floats:
        return self.phase(signal, 1)[0]


class ReleaseSlopes(PerNote):
    """How steeply each note's envelope falls from its peak to its end, in full scales a second.

    Silence has no notes.
    """

    name = "release_slopes"

    def measure(self, signal: Signal) -> Floats:
        return self.phase(signal, 1)[1]


class LatestAttack(NoteFeature, FrameFeature):
    """A value of the attack that began last, held from frame to frame."""

    def held(self, signal: Signal, values: Floats) -> Floats:
        starts = notes(signal, self.contrast).times[0]
        if not len(starts):
            return np.zeros(signal.count)
        return values[np.searchsorted(starts[1:], signal.times, side="right")]


class LatestAttackDuration(LatestAttack):
    """For each frame, the rise time in seconds of the note that began last.

    Frames before the first note take its value. A track without notes gives 0.
    """

    name = "latest_attack_duration"

    def extract(self, signal: Signal) -> Floats:
        return self.held(signal, self.phase(signal, 0)[0])


class LatestAttackSlope(LatestAttack):
    """For each frame, the attack slope of the note that began last, in full scales a second.

    Frames before the first note take its value. A track without notes gives 0.
    """

    name = "latest_attack_slope"

    def extract(self, signal: Signal) -> Floats:
        return self.held(signal, self.phase(signal, 0)[1])
