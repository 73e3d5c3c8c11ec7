"""The fundamental frequency, and how the spectral peaks relate to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, kernel, shared
from amuse_py_features.peaks import peaks
from amuse_py_features.representations import (
    batches,
    framewise,
    frequencies,
    hann,
    ratio,
    rms,
    spectrum,
)

HIGHEST_HZ = 4500
"""A little above the top notes of the piano and the piccolo."""
TILT_HZ = 2500
"""Above this the spectrum is turned down, to keep the correlation's peaks broader than a lag."""
NEARLY = 0.9
"""Every multiple of the period correlates; the shortest lag this near the best is the period."""
CLEAR = 0.6
"""The correlation from which a frame counts as pitched."""
AUDIBLE = 0.02
"""Frames below this share (−34 dB) of the track's highest RMS do not count as pitched."""
TOLERANCE = 0.1
"""A peak this many fundamentals from a multiple of the fundamental is still a harmonic."""


class PitchPeriodicity(NamedTuple):
    """Each frame's likeliest fundamental and the correlation at its period; 0 if it has none."""

    hz: Floats
    clarity: Floats


@shared
def periodicity(signal: Signal) -> PitchPeriodicity:
    period, clarity = _correlation_peaks(signal).T
    return PitchPeriodicity(ratio(np.full_like(period, signal.rate), period), clarity)


@framewise
def _correlation_peaks(signal: Signal) -> Floats:
    """Each frame's period and its correlation, by Boersma's method on the shared spectrum.

    The spectrum gives a circular autocorrelation. Under a Hann window that differs little from the
    plain one up to a third of the frame, which is therefore the longest period.
    """
    lags = signal.frame // 3
    window = scipy.fft.irfft(np.abs(scipy.fft.rfft(hann(signal.frame))) ** 1.5, signal.frame)[:lags]
    tilt = (1 / (1 + (frequencies(signal) / TILT_HZ) ** 2)).astype(np.float32)
    tilt[:2] = 0  # An offset from zero correlates at every lag.
    found = []
    for batch in batches(spectrum(signal)):
        # A power below 2 gives weak harmonics a say, against errors of an octave.
        weighted = (batch * np.sqrt(batch) * tilt).astype(np.complex64)
        correlation = scipy.fft.irfft(weighted, signal.frame, overwrite_x=True)[:, :lags] / window
        found.append(_periods(correlation, signal.rate / HIGHEST_HZ))
    return np.concatenate(found)


@kernel
def _periods(correlation: Floats, shortest: float) -> Floats:
    count, lags = correlation.shape
    result = np.zeros((count, 2), np.float32)
    places, heights = np.empty(lags), np.empty(lags)
    for t in range(count):
        row, n, best, start = correlation[t], 0, 0.0, 1
        while start < lags and row[start] > 0:  # Ripples on the slope from lag 0 are no periods.
            start += 1
        for lag in range(start, lags - 1):
            left, top, right = row[lag - 1], row[lag], row[lag + 1]
            if (top > 0.5 * best) & (top > left) & (top >= right):
                offset = 0.5 * (right - left) / (2 * top - left - right)
                if lag + offset >= shortest:
                    # The height is that of the cosine through the three points.
                    cosine = min(max((left + right) / (2 * top), 0.0), 1 - 1e-7)
                    rise = 0.25 * (right - left) * (right - left) / (1 - cosine * cosine)
                    places[n], heights[n] = lag + offset, np.sqrt(top * top + rise)
                    best = max(best, heights[n])
                    n += 1
        for i in range(n):
            if heights[i] >= NEARLY * best:
                result[t, 0], result[t, 1] = places[i], heights[i] / row[0]
                break
    return result


class Pitched(FrameFeature):
    """A feature of the fundamental. Its frame holds three periods of 32 Hz on any task's grid."""

    sample_rate: int = Field(22050, ge=1000, le=384_000)
    """The rate in Hz that the audio is brought to."""
    frame: int = Field(2048, ge=64, le=1 << 16)
    """The frame length in samples. The longest period that can be found is a third of it."""


class FundamentalFrequency(Pitched):
    """The fundamental frequency in Hz of a single voice, from 32 to 4,500 Hz.

    The autocorrelation is taken from |X|^1.5 (Tolonen and Karjalainen 2000) and corrected for the
    window (Boersma 1993). The period is the shortest lag at which it peaks within 10 % of its
    highest peak (McLeod and Wyvill 2005). A frame is pitched if that correlation reaches 0.6 and
    its level is within 34 dB of the track's highest. Pitched frames are smoothed by a median of
    five. Other frames repeat the nearest pitched one, so that pauses do not pull a mean down. A
    track without a pitched frame, such as silence or white noise, gives 0.
    """

    name = "fundamental_frequency"

    def extract(self, signal: Signal) -> Floats:
        hz, clarity = periodicity(signal)
        level = rms(signal)
        pitched = np.flatnonzero((clarity >= CLEAR) & (level >= AUDIBLE * level.max()))
        if not len(pitched):
            return np.zeros(signal.count)
        padded = np.pad(hz[pitched], 2, "reflect")
        smooth = np.sort(np.lib.stride_tricks.sliding_window_view(padded, 5))[:, 2]
        return smooth[np.searchsorted((pitched[:-1] + pitched[1:]) / 2, np.arange(signal.count))]


@shared
def _harmonic_numbers(signal: Signal) -> tuple[Floats, Floats]:
    """Each peak's nearest harmonic and its distance from it in fundamentals, at most a half."""
    found = peaks(signal)
    multiple = ratio(found.hz, found.spread(periodicity(signal).hz))
    # The peaks place the fundamental more finely than the lags do, which high harmonics need.
    number, distance = _nearest_harmonic(multiple)
    weight = found.amplitude**2 * (distance < 0.25)
    correction = ratio(found.sums(weight), found.sums(weight * multiple / number))
    return _nearest_harmonic(multiple * found.spread(np.where(correction, correction, 1)))


def _nearest_harmonic(multiple: Floats) -> tuple[Floats, Floats]:
    number = np.maximum(np.rint(multiple), 1)
    return number, np.minimum(np.abs(multiple - number), 0.5)


def _energy_weighted(signal: Signal, values: Floats) -> Floats:
    """The mean of a value for each peak, weighted by the peaks' energy."""
    found = peaks(signal)
    energy = found.amplitude**2
    return ratio(found.sums(energy * values), found.sums(energy))


class Inharmonicity(Pitched):
    """How far the spectral peaks lie from multiples of the fundamental, from 0 to 1.

    Σ a² × 2 |f / f0 − h| / Σ a², where h is the nearest harmonic (Peeters 2004) and f0 the frame's
    likeliest fundamental, however unclear. A harmonic tone and silence give 0, noise nearly 0.5.
    """

    name = "inharmonicity"

    @framewise
    def extract(self, signal: Signal) -> Floats:
        return 2 * _energy_weighted(signal, _harmonic_numbers(signal)[1])


class HarmonicEnergy(Pitched):
    """The share of the spectral peaks' energy that lies in harmonics of the fundamental.

    A harmonic lies within f0 / 10 of a multiple of the frame's likeliest fundamental f0. A
    harmonic tone gives 1, noise about 0.25 and silence 0.
    """

    name = "harmonic_energy"

    @framewise
    def extract(self, signal: Signal) -> Floats:
        harmonic = _harmonic_numbers(signal)[1] < TOLERANCE
        return _energy_weighted(signal, harmonic.astype(np.float32))


class Tristimulus(Pitched):
    """The shares of the fundamental, of harmonics 2 to 4 and of all higher ones.

    Shares of the summed amplitude of the peaks within f0 / 10 of a multiple of the frame's
    likeliest fundamental f0 (Pollard and Jansson 1982). Frames without any, such as silence,
    give 0.
    """

    name = "tristimulus"

    def columns(self) -> Sequence[str]:
        return self.numbered(3)

    @framewise
    def extract(self, signal: Signal) -> Floats:
        found = peaks(signal)
        number, distance = _harmonic_numbers(signal)
        amplitude = found.amplitude * (distance < TOLERANCE)
        groups = (number == 1, (number > 1) & (number <= 4), number > 4)
        sums = np.array([found.sums(amplitude * group) for group in groups])
        return ratio(sums, sums.sum(axis=0)).T
