"""The envelopes of 40 mel bands, and the features that describe their levels."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from amuse_py.plugin import (
    Floats,
    FrameFeature,
    Frames,
    Signal,
    TrackFeature,
    shared,
)
from amuse_py_features.filters import constant, cosine_bank, mel_edges, triangles
from amuse_py_features.recommended.bandwidth import TOP, FullBandFeature
from amuse_py_features.recommended.series import (
    change,
    downsampled,
    grouped,
    names,
    percentiles,
    upto,
)
from amuse_py_features.representations import band_power

BANDS = 40
FRAME_RATE = 22050 / 128
FLOOR = 1e-3
"""Added to every envelope: 60 dB below their mean."""


class EnvelopeFeature(FullBandFeature):
    """A feature of the envelopes, which are defined on one grid."""

    sample_rate: Literal[22050] = 22050
    """The rate in Hz that the audio is brought to; fixed."""
    frame: Literal[512] = 512
    """The frame length in samples; fixed."""
    hop: Literal[128] = 128
    """The step between frames in samples; fixed."""


@cache
def _bank() -> Floats:
    bank = triangles(mel_edges(BANDS + 2, TOP), np.fft.rfftfreq(512, 1 / 22050))
    return constant(bank / bank.sum(axis=1, keepdims=True))


def relative(power: Floats) -> Floats:
    """Amplitudes over their overall mean, plus `FLOOR`, from power of shape (frames, bands).

    They are the same at any level and above 0. The shape is (bands, frames).
    """
    amplitudes = np.sqrt(power.T, order="C")
    amplitudes /= amplitudes.mean() or 1
    amplitudes += FLOOR
    return amplitudes


@shared
def envelopes(signal: Signal) -> Floats:
    """The `relative` amplitude of each band, shape (bands, frames)."""
    return relative(band_power(signal, _bank()))


@shared
def _downsampled_envelopes(signal: Signal, frames: int, /) -> Floats:
    return downsampled(envelopes(signal), frames) if frames > 1 else envelopes(signal)


def levels(signal: Signal, frames: int) -> Floats:
    """The natural logarithm of the envelopes, each value the mean of so many frames."""
    return np.log(_downsampled_envelopes(signal, frames))


@shared
def broad_levels(signal: Signal) -> Floats:
    """The natural logarithm of the envelopes in groups of four bands, shape (10, frames)."""
    return np.log(grouped(envelopes(signal), 4))


class RelativeCepstrum(EnvelopeFeature, FrameFeature):
    """The outline of the spectrum in 20 coefficients that do not depend on the track's level.

    The orthonormal DCT-II of ln(a / ā + 0.001), every 23 ms, where a is the amplitude in each of 40
    mel bands up to 8 kHz and ā its mean over all bands and the whole track. These are MFCCs (Davis
    and Mermelstein 1980) in nepers. Silence gives √40 ln 0.001 first and 0 elsewhere.
    """

    name = "relative_cepstrum"
    local = False

    def columns(self) -> Sequence[str]:
        return self.numbered(20)

    def extract(self, signal: Signal) -> Frames:
        times = np.minimum(signal.times[::4] + 1.5 / FRAME_RATE, signal.times[-1])
        return Frames(levels(signal, 4).T @ cosine_bank(BANDS)[:20].T, times)


class LevelPercentiles(EnvelopeFeature, TrackFeature):
    """The usual level and the dynamic range of ten bands, by percentiles that clicks hardly move.

    Each band joins four of the 40 mel bands of `relative_cepstrum`. The columns are its median
    level, and how far its 3rd, 15th, 85th and 97th percentiles lie from that, in nepers (8.7 dB).
    Silence gives ln 0.001 for the medians and 0 elsewhere.
    """

    name = "level_percentiles"

    def columns(self) -> Sequence[str]:
        return names(self.name, ["median", "p3", "p15", "p85", "p97"], upto(10))

    def extract(self, signal: Signal) -> Floats:
        values = percentiles(broad_levels(signal), [50, 3, 15, 85, 97])
        values[1:] -= values[0]
        return values


class LevelSlopes(EnvelopeFeature, TrackFeature):
    """How the levels of ten bands rise and fall: sharp attacks and slow decays, or swells.

    From the percentiles p of the change over 23 ms and over 93 ms in the bands of
    `level_percentiles`, in nepers. With inner = p75 − p25 + 0.01 and outer = p97 − p3 + 0.01:
    `spread` is ln inner, `tails` ln(outer / inner), `skew` (p97 + p3) / outer, and `drift`
    p50 / inner, which is negative if the sound mostly decays. Silence gives ln 0.01, 0, 0 and 0.
    """

    name = "level_slopes"

    def columns(self) -> Sequence[str]:
        return names(self.name, ["23ms", "93ms"], ["spread", "tails", "skew", "drift"], upto(10))

    def extract(self, signal: Signal) -> Floats:
        level, rows = broad_levels(signal), []
        for lag in (4, 16):
            p3, p25, p50, p75, p97 = percentiles(change(level, lag), [3, 25, 50, 75, 97])
            inner, outer = p75 - p25 + 0.01, p97 - p3 + 0.01
            rows += [np.log(inner), np.log(outer / inner), (p97 + p3) / outer, p50 / inner]
        return np.array(rows)


class AttackSpectrum(EnvelopeFeature, TrackFeature):
    """The spectrum of what is struck or plucked, without what is held, in 20 bands.

    ln(0.001 + the mean rise in amplitude over 23 ms), where a fall counts as 0. Each band joins two
    of `relative_cepstrum`'s, whose amplitudes have a mean of 1. Silence gives ln 0.001.
    """

    name = "attack_spectrum"

    def columns(self) -> Sequence[str]:
        return self.numbered(BANDS // 2)

    def extract(self, signal: Signal) -> Floats:
        rise = np.maximum(change(_downsampled_envelopes(signal, 2), 2), 0)
        return np.log(grouped(rise.mean(axis=1), 2) + FLOOR)
