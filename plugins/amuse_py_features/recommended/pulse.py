"""How regularly onsets recur, without deciding on one tempo."""

from collections.abc import Sequence

import numpy as np

from amuse_py.plugin import Floats, Signal, TrackFeature, shared
from amuse_py_features.recommended.envelopes import FRAME_RATE, EnvelopeFeature, levels
from amuse_py_features.recommended.series import (
    autocorrelation,
    change,
    enabled,
    grouped,
    names,
    rate_bank,
    upto,
)
from amuse_py_features.representations import hann

REGISTERS = {"bass": slice(0, 3), "low": slice(3, 12), "mid": slice(12, 27), "high": slice(27, 40)}
"""The mel bands up to about 250 Hz, 900 Hz, 2.9 kHz and 8 kHz."""
OCTAVES = np.array([11, 22, 43, 86, 172, 345, 690])
"""Lags of 1/8 s to 8 s, in steps of two frames."""
VARIANCE_FLOOR = 1e-4
"""Added to the variance of onset strength, so that a steady sound has no pulse."""


@shared
def onset_autocorrelation(signal: Signal) -> Floats:
    """The autocorrelation of onset strength in each register and in all, shape (5, lags)."""
    rise = np.maximum(change(levels(signal, 2), 2), 0)
    strengths = (rise[bands].mean(axis=0) for bands in (*REGISTERS.values(), slice(None)))
    return np.array([autocorrelation(row[None], OCTAVES[-1], VARIANCE_FLOOR) for row in strengths])


class PulseFeature(EnvelopeFeature, TrackFeature):
    """A feature of `onset_autocorrelation`."""

    def curves(self, signal: Signal) -> Floats:
        """The autocorrelations, with 0 and not rounding noise for lags past the audio's end."""
        curves = onset_autocorrelation(signal)
        if not enabled(self, "zero_past_end"):
            return curves
        return np.where(np.arange(curves.shape[1]) < (signal.count + 1) // 2, curves, 0)


class PulseProfile(PulseFeature):
    """How strongly onsets recur after 1/8 s to 8 s, in four registers and in all together.

    Onset strength is the mean rise over 23 ms in the levels of `relative_cepstrum`'s bands; the
    registers end near 250 Hz, 900 Hz, 2.9 kHz and 8 kHz. The columns are the highest value and the
    root mean square of its autocorrelation in each of six octaves of lag. A sequenced beat comes
    near 1. Silence gives 0, and so do lags beyond the track's length.
    """

    name = "pulse_profile"

    def columns(self) -> Sequence[str]:
        return names(self.name, ["peak", "rms"], [*REGISTERS, "all"], upto(6))

    def extract(self, signal: Signal) -> Floats:
        curves = self.curves(signal)
        power = np.add.reduceat(curves**2, OCTAVES[:-1], axis=1) / np.diff(OCTAVES)
        return np.array([np.maximum.reduceat(curves, OCTAVES[:-1], axis=1), np.sqrt(power)])


class BeatHistogram(PulseFeature):
    """How the pulse is shared among 17 tempi from 45 to 720 BPM, a quarter of an octave apart.

    The spectrum of the autocorrelation of `pulse_profile`'s overall onset strength, summed under
    triangles (after Tzanetakis and Cook 2002). Each column is the square root of its share of the
    sum. Silence gives 0.
    """

    name = "beat_histogram"

    def columns(self) -> Sequence[str]:
        return self.numbered(17)

    def extract(self, signal: Signal) -> Floats:
        spectrum = np.fft.rfft(self.curves(signal)[-1, :512] * hann(1024)[512:], 2048)
        strengths = rate_bank(2048, FRAME_RATE / 2, 0.75, 12, 17) @ spectrum.real.clip(0)
        return np.sqrt(strengths / (strengths.sum() + 1))


class RhythmScale(PulseFeature):
    """The pattern of the rhythm in 20 values that change little with its tempo.

    The magnitude m of the scale transform of the autocorrelation of `pulse_profile`'s overall onset
    strength: its Fourier transform over the logarithm of lags from 70 ms to 8 s (Holzapfel and
    Stylianou 2011). The columns are ln(1 + m), where m is the mean of four neighbouring scales.
    Silence gives 0.
    """

    name = "rhythm_scale"

    def columns(self) -> Sequence[str]:
        return self.numbered(20)

    def extract(self, signal: Signal) -> Floats:
        curve = self.curves(signal)[-1]
        lags = np.geomspace(6, len(curve) - 1, 1024)
        warped = np.interp(lags, np.arange(len(curve)), curve) * np.sqrt(lags) * hann(len(lags))
        return np.log1p(grouped(np.abs(np.fft.rfft(warped)[:80]), 4))
