"""How strongly, and at which rates, the onsets of a few seconds recur."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from pydantic import Field

from amuse_py.plugin import Feature, Floats, FrameFeature, Frames, Signal, shared
from amuse_py_features.representations import onset_envelope, ratio
from amuse_py_features.rhythm.tracking import STEP, best_path, highest, over_windows, vertices

SLOWEST, FASTEST = 40, 240
"""The range of tempi in BPM."""
MIN_PEAK = 0.05
"""A peak of the autocorrelation below this is no periodicity."""
STEADY = 0.02
"""Onset strength that varies by fewer dB than this is the ripple of a steady sound."""


class RhythmFeature(Feature):
    """Rhythm needs a fine grid, whichever the task chooses for its other features."""

    local = False

    sample_rate: int = Field(22050, ge=8000, le=384_000)
    """The rate in Hz that the audio is brought to."""
    frame: int = Field(2048, ge=128, le=16384)
    """The frame length in samples."""
    hop: int = Field(512, ge=64, le=2048)
    """The step between frames in samples."""


def alongside(feature: type[Feature], signal: Signal) -> Frames:
    """Another feature on this signal's grid, even if it has a grid of its own."""
    return feature(sample_rate=signal.rate, frame=signal.frame, hop=signal.hop).of(signal)


class Periodicity(NamedTuple):
    """The autocorrelation of long windows. The arrays but `times` have shape (windows, lags)."""

    times: Floats
    support: Floats
    """How well each lag would serve as the beat."""
    bpm: Floats
    """The tempo of each lag, moved towards the nearest summit."""
    peaks: Floats
    """The height of that summit; 0 at a lag that has none."""


def accents(signal: Signal) -> Floats:
    """The onset envelope less its 3 s trend, smoothed to forgive periods of fractional hops."""
    reach = int(1.5 * signal.rate / signal.hop) + 1
    weights = -np.hanning(2 * reach + 1) / reach
    weights[reach - 1 : reach + 2] += 0.25, 0.5, 0.25
    return np.convolve(np.pad(onset_envelope(signal), reach, "symmetric"), weights, "valid")


@shared
def periodicity(signal: Signal, seconds: float) -> Periodicity:
    """The normalised autocorrelation of `accents` in windows of `seconds`."""
    per_minute = 60 * signal.rate / signal.hop
    lags = np.arange(max(int(per_minute / FASTEST), 1), int(per_minute / SLOWEST) + 2)
    longest = 4 * (lags[-1] + 1)

    def autocorrelation(windows: Floats) -> Floats:
        length = windows.shape[1]
        size = scipy.fft.next_fast_len(length + longest, real=True)
        sums = scipy.fft.irfft(np.abs(scipy.fft.rfft(windows, size)) ** 2, size)
        return sums[:, : longest + 1] / (sums[:, :1] + length * STEADY**2)

    curves = over_windows(signal, seconds, accents(signal), autocorrelation)
    offset, peaks = vertices(curves.values)  # Their first column is lag 1.
    heights = np.maximum(curves.values[:, 1:-1], peaks)
    periods = lags + offset[:, lags - 1]
    once, *multiples = (
        np.take_along_axis(heights, np.rint(beats * periods).astype(int).clip(1) - 1, 1)
        for beats in (1, 2, 4)
    )
    # A beat recurs after two and four beats as well, unlike a dotted or syncopated figure.
    support = np.minimum(2 * once, (once + sum(multiples)) / 3)
    fits_twice = 2 * lags <= min(signal.count, seconds * per_minute / 60)
    peaks = peaks[:, lags - 1] * fits_twice
    return Periodicity(
        curves.times, support * fits_twice, per_minute / periods, peaks * (peaks > MIN_PEAK)
    )


@shared
def tempo_curve(signal: Signal, seconds: float) -> Frames:
    """The tempo in BPM of each long window, and 0 where it has no periodicity."""
    times, support, bpm, peaks = periodicity(signal, seconds)
    octaves = np.log2(bpm.mean(axis=0) / 120)
    jumps = np.abs(octaves[:, None] - octaves)
    path = best_path(STEP * support * np.exp(-0.5 * octaves**2), jumps)
    return Frames(bpm[np.arange(len(path)), path] * peaks.any(axis=1), times)


class PeriodicityFeature(RhythmFeature, FrameFeature):
    """A value every 0.5 s from the autocorrelation of the onset strength around that time."""

    seconds: float = Field(8.0, ge=2, le=120)
    """The length of the window."""


class LocalTempo(PeriodicityFeature):
    """The tempo in beats per minute around each half second.

    A tempo from 40 to 240 BPM is supported by the autocorrelation of `onset_strength` after one,
    two and four beats (Percival and Tzanetakis 2014). The result is the path with most support,
    under a log-normal prior at 120 BPM and a cost for every change. It may be half or twice what
    a listener taps. It is 0 where nothing recurs: in silence, and in clips shorter than two beats.
    """

    name = "local_tempo"

    def extract(self, signal: Signal) -> Frames:
        return tempo_curve(signal, self.seconds)


class RhythmicClarity(PeriodicityFeature):
    """How clear the pulse is around each half second, from 0 to nearly 1 for a metronome.

    The highest peak of the normalised autocorrelation of `onset_strength` between 40 and 240 BPM
    (Lartillot et al. 2008). Noise gives about 0.15, and silence 0.
    """

    name = "rhythmic_clarity"

    def extract(self, signal: Signal) -> Frames:
        found = periodicity(signal, self.seconds)
        return Frames(found.peaks.max(axis=1), found.times)


class PeriodicityPeaks(PeriodicityFeature):
    """The two strongest periodicities around each half second: their BPM and relative amplitudes.

    The two highest peaks of the autocorrelation of `onset_strength` between 40 and 240 BPM, with
    no preference for any tempo, and each one's share of the heights of all peaks (Tzanetakis and
    Cook 2002). A missing peak, as in silence, gives 0.
    """

    name = "periodicity_peaks"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{part}_{rank}" for part in ("bpm", "share") for rank in (1, 2)]

    def extract(self, signal: Signal) -> Frames:
        times, _, bpm, peaks = periodicity(signal, self.seconds)
        return Frames(highest(bpm, ratio(peaks, peaks.sum(axis=1, keepdims=True)), 2), times)


class PeriodicitySum(PeriodicityFeature):
    """The strength of all periodicities together around each half second.

    The sum of the heights of all peaks of the normalised autocorrelation of `onset_strength`
    between 40 and 240 BPM (after Tzanetakis and Cook 2002). Silence gives 0.
    """

    name = "periodicity_sum"

    def extract(self, signal: Signal) -> Frames:
        found = periodicity(signal, self.seconds)
        return Frames(found.peaks.sum(axis=1), found.times)
