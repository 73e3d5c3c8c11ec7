"""Equalisers that make a clip sound like another recording."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from amuse_py.plugin import AmuseError, Audio, Drawn, Floats, Host, InputPath
from amuse_py_degradations.dsp import amplitude, at_level_of, convolve, curve_at, excerpt, nearest
from amuse_py_degradations.recordings import converted, read_recording
from amuse_py_degradations.synthetic import OCTAVES
from amuse_py_degradations.unit import Unit

CURVES = {
    "beethoven": (-7.8, -1.8, -2.3, -6.0, -15.1, -32.0, -54.2, -70.1, -77.2),
    "beatles": (-2.9, -1.5, -2.8, -15.5, -18.0, -19.2, -28.5, -40.3, -60.3),
}
"""The toolbox's two stored spectra, in dB at the octaves from 63 Hz to 16 kHz."""
FRAMES_AT_ONCE = 512


class Adaptation(Unit):
    """Filters a clip by the difference between its mean profile and a target's."""

    stand_in: Literal["beethoven", "beatles"] = "beethoven"
    """Which of the toolbox's stored spectra to aim for when there is no `file`."""
    file: InputPath | None = None
    """A recording to aim for."""
    toolbox: bool = False
    """Leave a delay of one sample and lose half the filter's length, as the toolbox does."""

    @abstractmethod
    def profile(self, audio: Audio) -> Floats | None:
        """What is to be made alike; None for silence."""

    @abstractmethod
    def response(self, difference: Floats, rate: int) -> Audio:
        """The linear-phase filter that adds `difference` to the profile."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        if (current := self.profile(audio)) is None:
            return audio.samples
        if self.file:
            target = read_recording(self.file, host)
        else:
            target = _steady(self.stand_in, audio.rate)
        response = self.response(_target_profile(self, target, audio.rate) - current, audio.rate)
        delay = response.length // 2
        result = convolve(audio.samples, response, 0 if self.toolbox else delay)
        result = at_level_of(audio.samples, result)
        return result[:, min(delay, audio.length) - 1 :] if self.toolbox else result


@lru_cache(maxsize=8)
def _target_profile(unit: Adaptation, target: Audio, rate: int) -> Floats:
    if (profile := unit.profile(converted(target, rate, 1))) is None:
        raise AmuseError(f"{unit.file} has no frame with sound in it")
    return profile


class AdaptiveEqualiser(Adaptation):
    """Filters the audio so that its mean spectrum approaches a target's, and keeps its RMS.

    The toolbox's `adaptiveEqualizer`. Spectra are averaged in dB over frames of at least 20 ms, and
    floored 80 dB below their maximum. Silence stays silence.
    """

    name = "adaptive_equaliser"

    def profile(self, audio: Audio) -> Floats | None:
        size = _power_of_two(0.02 * audio.rate)
        spectra = _magnitudes(audio, np.hanning(size + 2)[1:-1], size // 2, size)
        mean = _mean_logarithm(spectra)
        return None if mean is None else np.maximum(20 * (mean - mean.max()), -80)

    def response(self, difference: Floats, rate: int) -> Audio:
        return _linear_phase(difference, len(difference) - 1, rate)


class MfccAdaptation(Adaptation):
    """Filters the audio so that its mean MFCCs 1 to 12 approach a target's, and keeps its RMS.

    The toolbox's `applyMfccMeanAdaption`, on Slaney's 40 bands from 133 to 6,855 Hz. Frequencies
    outside them, and those that would be cut by more than 20 dB, are left alone. Silence stays
    silence.
    """

    name = "mfcc_adaptation"

    order: int = Field(500, ge=2, le=1 << 16, multiple_of=2)
    """The order of the filter."""

    def profile(self, audio: Audio) -> Floats | None:
        bands = _mel_bands(audio.rate)
        size = bands.shape[1] - 1
        hop = max(nearest(audio.rate / 100), 1)
        spectra = _magnitudes(audio, np.hamming(size), hop, 2 * size, emphasis=0.97)
        return _mean_logarithm(block @ bands.T for block in spectra)

    def response(self, difference: Floats, rate: int) -> Audio:
        cepstrum = scipy.fft.dct(difference, norm="ortho")
        cepstrum[0] = cepstrum[13:] = 0
        weights = _mel_bands(rate) ** 2
        gains = 10 ** scipy.fft.idct(cepstrum, norm="ortho") @ weights
        gains /= np.maximum(weights.sum(axis=0), 1e-30)
        used = gains > 0.1
        decibels = np.zeros(len(gains))
        decibels[used] = 20 * (np.log10(gains[used]) - np.log10(gains[used]).mean())
        return _linear_phase(decibels, self.order, rate)


def _power_of_two(least: float) -> int:
    return max(1 << (math.ceil(least) - 1).bit_length(), 16)


def _magnitudes(
    audio: Audio, window: Floats, hop: int, size: int, emphasis: float = 0
) -> Iterator[Floats]:
    """Blocks of spectra of the whole frames; of one centred frame if those hold no sound."""
    samples = audio.mono().samples
    whole = (audio.length - len(window)) // hop * hop + len(window)
    if audio.length < len(window) or not samples[:, :whole].any():
        start = int((samples[0] != 0).argmax()) - len(window) // 2
        samples = excerpt(samples, start, start + len(window))
    now, before = (
        sliding_window_view(excerpt(samples, -lag, samples.shape[1] - lag)[0], len(window))[::hop]
        for lag in (0, 1)
    )
    for first in range(0, len(now), FRAMES_AT_ONCE):
        block = slice(first, first + FRAMES_AT_ONCE)
        frames = now[block] - np.float64(emphasis) * before[block]
        yield np.abs(scipy.fft.rfft(frames * window, size))


def _mean_logarithm(blocks: Iterator[Floats]) -> Floats | None:
    """The mean log10 of the rows that are not silent, each floored far below its maximum."""
    sums, count = [], 0
    for block in blocks:
        rows = block[block.any(axis=1)]
        sums.append(np.log10(np.maximum(rows, 1e-12 * rows.max(axis=1, keepdims=True))).sum(axis=0))
        count += len(rows)
    return np.sum(sums, axis=0) / count if count else None


@lru_cache(maxsize=4)
def _mel_bands(rate: int) -> Floats:
    """Triangles of unit area, without those that lie beyond the audio's band."""
    linear = 133.3333 + 66.66666666 * np.arange(13)
    edges = np.append(linear, linear[-1] * 1.0711703 ** np.arange(1, 30))
    hertz = np.linspace(0, rate / 2, _power_of_two(0.016 * rate) + 1)
    bands = np.array(
        [np.interp(hertz, band, [0, 2 / np.ptp(band), 0]) for band in sliding_window_view(edges, 3)]
    )
    if not bands.any():
        raise AmuseError(f"audio at {rate} Hz reaches none of the mel bands")
    return bands[bands.any(axis=1)]


def _linear_phase(decibels: Floats, order: int, rate: int) -> Audio:
    """A filter with these gains from 0 Hz to Nyquist, by frequency sampling as MATLAB's `fir2`."""
    grid = np.linspace(0, 1, max(512, _power_of_two(order + 1) // 2) + 1)
    gains = np.interp(grid, np.linspace(0, 1, len(decibels)), amplitude(decibels))
    taps = np.roll(scipy.fft.irfft(gains), order // 2)[: order + 1]
    return Audio(taps * np.hamming(order + 1), rate)


@lru_cache(maxsize=4)
def _steady(curve: str, rate: int) -> Audio:
    """Noise with a stored spectrum."""
    gains = amplitude(curve_at(np.linspace(0, rate / 2, 5 * rate + 1), OCTAVES, CURVES[curve]))
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(len(gains)))
    return Audio(scipy.fft.irfft(gains * phases, norm="ortho"), rate)
