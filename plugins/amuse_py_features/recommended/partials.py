"""The peaks of the spectrum on an axis of pitch, the harmony that they spell, and the bass."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from amuse_py.plugin import Floats, Signal, TrackFeature, shared
from amuse_py_features.filters import constant, triangles
from amuse_py_features.recommended.bandwidth import FullBandFeature
from amuse_py_features.recommended.envelopes import relative
from amuse_py_features.recommended.series import (
    autocorrelation,
    change,
    downsampled,
    enabled,
    names,
    percentiles,
    upto,
)
from amuse_py_features.representations import band_power

OCTAVE = 36
"""Steps in an octave."""
PITCHES = 130.81 * 2 ** ((np.arange(5 * OCTAVE) - 1) / OCTAVE)
"""Frequencies in Hz: five octaves from C3, with a step below, on and above each semitone."""
EPSILON = 1e-3
"""Added to sums of partials before dividing by them."""


class PartialFeature(FullBandFeature):
    """A feature of the fine spectrum, which is defined on one grid."""

    sample_rate: Literal[22050] = 22050
    """The rate in Hz that the audio is brought to; fixed."""
    frame: Literal[2048] = 2048
    """The frame length in samples; fixed."""
    hop: Literal[512] = 512
    """The step between frames in samples; fixed."""


@cache
def _bank() -> Floats:
    """The filters of the ten bass bands, then those of `PITCHES`; none is narrower than a bin."""
    hz = np.fft.rfftfreq(2048, 1 / 22050)
    widths = np.maximum(hz[1], PITCHES * (2 ** (1 / OCTAVE) - 1))
    pitches = np.maximum(0, 1 - np.abs(hz - PITCHES[:, None]) / widths[:, None])
    bank = np.vstack([triangles(np.geomspace(20, 400, 12), hz), pitches])
    return constant(bank / bank.sum(axis=1, keepdims=True))


@cache
def _peak_filter() -> Floats:
    """Takes from each step the mean of those within two semitones."""
    near = np.abs(np.subtract.outer(*2 * [np.arange(len(PITCHES))])) <= 6
    return constant(np.eye(len(near)) - near / near.sum(axis=1, keepdims=True))


@shared
def _amplitudes(signal: Signal) -> Floats:
    return relative(band_power(signal, _bank()))


@shared
def partials(signal: Signal) -> Floats:
    """How far the root of the amplitude stands above its surroundings, shape (pitches, frames)."""
    peaks = _peak_filter() @ np.sqrt(_amplitudes(signal)[-len(PITCHES) :])
    peaks -= 1e-4  # Or rounding errors would be the partials of a flat spectrum.
    return np.maximum(peaks, 0, out=peaks)


class BassLevels(PartialFeature, TrackFeature):
    """The level, range and restlessness of ten narrow bands from 26 to 305 Hz.

    Levels are ln(a / ā + 0.001), where ā is the track's mean amplitude up to 4 kHz on an axis of
    pitch. The columns are the median, the distance from the 10th to the 90th percentile, and
    ln(0.01 + the mean absolute change in 23 ms). Silence gives ln 0.001, 0 and ln 0.01.
    """

    name = "bass_levels"

    def columns(self) -> Sequence[str]:
        return names(self.name, ["median", "range", "change"], upto(10))

    def extract(self, signal: Signal) -> Floats:
        level = np.log(_amplitudes(signal)[: -len(PITCHES)])
        low, median, high = percentiles(level, [10, 50, 90])
        return np.array([median, high - low, np.log(np.abs(change(level, 1)).mean(axis=1) + 0.01)])


class TonalProfile(PartialFeature, TrackFeature):
    """The harmony, whatever the key and the tuning: kinds of chord, their pace, and intonation.

    The partials of `partial_stability` are folded into twelve pitch classes that sum to 1, every
    93 ms. Transposing changes only the phases of their Fourier coefficients 1 to 6, of which 3
    marks triads and 5 diatonic sets. `chord` and `variety` are the mean and standard deviation of
    each magnitude, and `scale` the magnitude of each mean. `hold` is the autocorrelation of the
    classes after 0.09, 0.19, 0.37, 0.74 and 1.5 s, and its highest value from there to 12 s.
    `tempered` is how closely each of five octaves keeps to one grid of semitones. Silence gives 0.
    """

    name = "tonal_profile"

    def columns(self) -> Sequence[str]:
        harmony = names(self.name, ["chord", "variety", "scale", "hold"], upto(6))
        return harmony + names(self.name, "tempered", upto(5))

    def extract(self, signal: Signal) -> Floats:
        peaks = downsampled(partials(signal), 4).reshape(5, 12, 3, -1)
        thirds = np.exp(2j * np.pi * np.arange(-1, 2) / 3)
        totals = peaks.mean(axis=(1, 3))
        tuning = totals @ thirds / (totals.sum(axis=1) + EPSILON)
        # Only the phases, which are discarded, depend on where the octave is cut.
        folded = peaks.sum(axis=0).reshape(OCTAVE, -1)
        folded /= folded.sum(axis=0) + EPSILON
        shapes = np.exp(-2j * np.pi * np.outer(upto(6), np.arange(OCTAVE)) / OCTAVE) @ folded
        sizes = np.abs(shapes)
        curve = autocorrelation(np.vstack([shapes.real, shapes.imag]), 130, 1e-4)
        if enabled(self, "zero_past_end"):  # Lags past the end hold only rounding noise.
            curve[shapes.shape[1] :] = 0
        hold = *curve[[1, 2, 4, 8, 16]], curve[16:].max()
        harmony = sizes.mean(axis=1), sizes.std(axis=1), np.abs(shapes.mean(axis=1))
        return np.concatenate([*harmony, hold, np.abs(tuning)])
