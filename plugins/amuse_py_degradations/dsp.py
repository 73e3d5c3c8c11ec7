"""Arithmetic that several units share. Samples have the shape (channels, length)."""

import math
from functools import lru_cache

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike

from amuse_py.plugin import Audio, Floats

EPSILON = 2.0**-52
FULL_SCALE = 0.999
"""The level to which the toolbox scales the peak."""
BLOCKS_AT_ONCE = 8
SUMMED_AT_ONCE = 1 << 14


def amplitude(decibels: ArrayLike) -> Floats:
    return 10 ** (np.asarray(decibels) / 20)


def nearest(value: float) -> int:
    """Round a positive number as MATLAB does, halves upwards."""
    return math.floor(value + 0.5)


def peak(samples: Floats) -> float:
    return float(max(samples.max(), -samples.min()))


def energies(samples: Floats) -> Floats:
    """The sum of squares of each channel. Short sums in single precision are exact enough."""
    starts = range(0, samples.shape[1], SUMMED_AT_ONCE)
    parts = (samples[:, start : start + SUMMED_AT_ONCE] for start in starts)
    return np.sum([np.vecdot(part, part) for part in parts], axis=0, dtype=np.float64)


def at_level_of(model: Floats, samples: Floats) -> Floats:
    """`samples` with the RMS of `model`. Silence stays silence."""
    wanted, actual = (float(energies(each).sum()) / each.size for each in (model, samples))
    return samples * math.sqrt(wanted / actual) if actual else samples


def excerpt(samples: Floats, start: int, stop: int) -> Floats:
    """`samples[:, start:stop]` of a signal that is zero beyond both its ends."""
    if start >= 0 and stop <= samples.shape[1]:
        return samples[:, start:stop]
    result = np.zeros((len(samples), stop - start), samples.dtype)
    inside = samples[:, max(start, 0) : max(stop, 0)]
    result[:, max(-start, 0) :][:, : inside.shape[1]] = inside
    return result


def convolve(samples: Floats, response: Audio, lead: int = 0) -> Floats:
    """As much of the convolution as there are samples, from sample `lead` on, by overlap-save.

    The response has one channel, or one for each channel of the samples.
    """
    length = samples.shape[1]
    taps = min(response.length, length + lead)
    # Short transforms stay in the cache; long ones waste less on the overlap.
    efficient = max(4096, 1 << (2 * taps).bit_length())
    size = min(efficient, scipy.fft.next_fast_len(length + taps - 1, real=True))
    step = size - taps + 1
    spectrum = _spectrum(response, taps, size, samples.dtype)
    result = np.empty((len(samples), -(-length // step), step), samples.dtype)
    for first in range(0, result.shape[1], BLOCKS_AT_ONCE):
        target = result[:, first : first + BLOCKS_AT_ONCE]
        start = lead + first * step
        source = excerpt(samples, start - taps + 1, start + target.shape[1] * step)
        blocks = scipy.fft.rfft(sliding_window_view(source, size, axis=1)[:, ::step])
        blocks *= spectrum
        target[:] = scipy.fft.irfft(blocks, size)[..., taps - 1 :]
    return result.reshape(len(samples), -1)[:, :length]


@lru_cache(maxsize=8)
def _spectrum(response: Audio, taps: int, size: int, precision: DTypeLike) -> Floats:
    return scipy.fft.rfft(response.samples[:, None, :taps].astype(precision), size)


def minimum_phase(log_magnitude: Floats) -> Floats:
    """The complex spectrum of least delay, from natural-log magnitudes at 0 Hz to Nyquist."""
    cepstrum = scipy.fft.irfft(log_magnitude)
    half = len(cepstrum) // 2
    cepstrum[1:half] *= 2
    cepstrum[half + 1 :] = 0
    return np.exp(scipy.fft.rfft(cepstrum))


def curve_at(frequencies: Floats, points: ArrayLike, values: ArrayLike) -> Floats:
    """Join `values` at `points` in Hz by straight lines over log frequency; level outside."""
    return np.interp(np.log(np.maximum(frequencies, 1e-3)), np.log(points), np.asarray(values))


def equaliser(points: ArrayLike, gains: ArrayLike, rate: int, seconds: float = 0.05) -> Audio:
    """A minimum-phase response, at least `seconds` long, with `gains` in dB at `points` in Hz."""
    taps = 1 << math.ceil(seconds * rate).bit_length()
    decibels = curve_at(np.linspace(0, rate / 2, taps + 1), points, gains)
    return Audio(scipy.fft.irfft(minimum_phase(decibels * (math.log(10) / 20)))[:taps], rate)
