"""The peaks of the spectrum on an axis of pitch: how they last and glide, and what they spell."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from amuse_py.plugin import Feature, Floats, FrameFeature, Signal, TrackFeature, shared
from amuse_py_features.filters import constant, triangles
from amuse_py_features.recommended.envelopes import relative
from amuse_py_features.recommended.series import (
    autocorrelation,
    lagged,
    names,
    percentiles,
    slowed,
    upto,
)
from amuse_py_features.representations import band_power

OCTAVE = 36
"""Steps in an octave."""
PITCHES = 130.81 * 2 ** ((np.arange(5 * OCTAVE) - 1) / OCTAVE)
"""In Hz: five octaves from C3, with a step below, on and above each semitone."""
REGISTERS = (slice(4, 60), slice(60, 104), slice(104, 140), slice(140, 176))
"""The steps up to about 400 Hz, 950 Hz, 1.9 kHz and 3.8 kHz."""
FAINT = 1e-3
"""Added to sums of partials before dividing by them."""


class PartialFeature(Feature):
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
def _sharpener() -> Floats:
    """Takes from each step the mean of those within two semitones."""
    near = np.abs(np.subtract.outer(*2 * [np.arange(len(PITCHES))])) <= 6
    return constant(np.eye(len(near)) - near / near.sum(axis=1, keepdims=True))


@shared
def _amplitudes(signal: Signal) -> Floats:
    return relative(np.sqrt(band_power(signal, _bank()).T, order="C"))


@shared
def partials(signal: Signal) -> Floats:
    """How far the root of the amplitude stands above its surroundings, shape (pitches, frames)."""
    return np.maximum(_sharpener() @ np.sqrt(_amplitudes(signal)[-len(PITCHES) :]) - 1e-4, 0)


@shared
def moving(signal: Signal) -> Floats:
    """`partials` less what is there both 93 ms before and after: mostly the leading voice."""
    peaks = partials(signal)
    padded = np.pad(peaks, ((0, 0), (4, 4)), "edge")
    return np.maximum(peaks - np.minimum(padded[:, :-8], padded[:, 8:]), 0)


def _dots(a: Floats, b: Floats) -> Floats:
    """The inner product of each frame of `a` with the same frame of `b`."""
    return np.einsum("ij,ij->j", a, b)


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
        change = np.abs(level - lagged(level, 1)).mean(axis=1)
        return np.array([median, high - low, np.log(change + 0.01)])


class PartialStability(PartialFeature, FrameFeature):
    """How much of the fine spectrum is still there after 46, 186 and 743 ms, in four registers.

    Partials are what stands out of the square root of the amplitude within ± 2 semitones, in steps
    of a third of a semitone from 131 Hz to 4.1 kHz. Each column is their cosine with those of an
    earlier frame, in a register that ends near 400 Hz, 950 Hz, 1.9 kHz or 3.8 kHz. Held notes give
    1, and silence 0.
    """

    name = "partial_stability"

    def columns(self) -> Sequence[str]:
        return names(self.name, upto(4), ["46ms", "186ms", "743ms"])

    def extract(self, signal: Signal) -> Floats:
        cosines = []
        for register in REGISTERS:
            peaks = partials(signal)[register]
            unit = peaks / (np.sqrt(_dots(peaks, peaks)) + FAINT)
            cosines += [_dots(unit, lagged(unit, lag)) for lag in (2, 8, 32)]
        return np.array(cosines).T


class PitchGlide(PartialFeature, TrackFeature):
    """How partials bend in pitch, as those of a voice do and those of a keyboard do not.

    In each register of `partial_stability`, the partials that are not held are compared with those
    23 and 46 ms earlier, shifted by up to two steps (after Lehner, Widmer and Sonnleitner 2014).
    The glide is the cosine for a step up less that for a step down. `small` is ln(0.001 + its mean
    magnitude), `large` the same for two steps, `share` the share of frames in which a shift fits
    best, `smooth` the glide's autocorrelation, and `rise` its mean over its root mean square.
    Silence gives ln 0.001 for the first two and 0 elsewhere.
    """

    name = "pitch_glide"

    def columns(self) -> Sequence[str]:
        measures = ["small", "large", "share", "smooth", "rise"]
        return names(self.name, upto(4), ["23ms", "46ms"], measures)

    def extract(self, signal: Signal) -> Floats:
        peaks, rows = moving(signal), []
        for register in REGISTERS:
            now = peaks[register]
            size = np.sqrt(_dots(now, now))[None] + FAINT
            for lag in (1, 2):
                before = lagged(peaks[register.start - 2 : register.stop + 2], lag)
                # From a rise of two steps to a fall of two.
                fits = np.array([_dots(now, before[i : i + len(now)]) for i in range(5)])
                fits /= size * lagged(size, lag)
                glide, leap = fits[1] - fits[3], fits[0] - fits[4]
                power = np.mean(glide**2) + 1e-6
                rows += [
                    np.log(np.abs(glide).mean() + 1e-3),
                    np.log(np.abs(leap).mean() + 1e-3),
                    np.mean(fits.max(axis=0) > fits[2] + 1e-3),
                    glide[lag:] @ glide[:-lag] / (len(glide) * power),
                    glide.mean() / np.sqrt(power),
                ]
        return np.array(rows)


class MelodicMotion(PartialFeature, TrackFeature):
    """The steps, register and prominence of the leading pitch.

    The leading pitch, from 131 to 715 Hz, has the highest sum over five harmonics of the partials
    that are not held (see `partial_stability`). `step` is the root of the share of frames in which
    it moves by 0, 1, 2, 3–4, 5–7, 8–15, 16–34, 35–37 (an octave) or more thirds of a semitone,
    `register` the same for six ranges of a fourth, and `salience` the 10th, 50th and 90th
    percentile of its sum over the mean of all pitches. Silence gives 1 for the first step and the
    first register, and 0 elsewhere.
    """

    name = "melodic_motion"

    def columns(self) -> Sequence[str]:
        sizes = {"step": 9, "register": 6, "salience": 3}
        return [name for key, size in sizes.items() for name in names(self.name, key, upto(size))]

    def extract(self, signal: Signal) -> Floats:
        peaks = moving(signal)
        sums = peaks[:90].copy()
        for harmonic in range(2, 6):
            shift = round(OCTAVE * np.log2(harmonic))
            sums += 0.85 ** (harmonic - 1) * peaks[shift : shift + 90]
        pitch = sums.argmax(axis=0)
        steps = np.digitize(np.abs(np.diff(pitch, prepend=pitch[0])), [1, 2, 3, 5, 8, 16, 35, 38])
        counts = np.append(np.bincount(steps, minlength=9), np.bincount(pitch // 15, minlength=6))
        salience = sums.max(axis=0) / (sums.mean(axis=0) + FAINT)
        return np.append(np.sqrt(counts / len(pitch)), percentiles(salience[None], [10, 50, 90]))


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
        peaks = slowed(partials(signal), 4).reshape(5, 12, 3, -1)
        thirds = np.exp(2j * np.pi * np.arange(-1, 2) / 3)
        totals = peaks.mean(axis=(1, 3))
        tuning = totals @ thirds / (totals.sum(axis=1) + FAINT)
        # Only the phases, which are discarded, depend on where the octave is cut.
        folded = peaks.sum(axis=0).reshape(OCTAVE, -1)
        folded /= folded.sum(axis=0) + FAINT
        shapes = np.exp(-2j * np.pi * np.outer(upto(6), np.arange(OCTAVE)) / OCTAVE) @ folded
        sizes = np.abs(shapes)
        curve = autocorrelation(np.vstack([shapes.real, shapes.imag]), 130, 1e-4)
        hold = *curve[[1, 2, 4, 8, 16]], curve[16:].max()
        harmony = sizes.mean(axis=1), sizes.std(axis=1), np.abs(shapes.mean(axis=1))
        return np.concatenate([*harmony, hold, np.abs(tuning)])
