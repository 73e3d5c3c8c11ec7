"""The 149 values that summarise frames: centroids, envelope, flatness and cepstrum."""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from amuse_py.plugin import Floats, Ints, kernel
from amuse_py_features.synat.names import COEFFICIENTS, ENVELOPE_BANDS, FLATNESS_BANDS

LOW_EDGE = 62.5
TOP = 8000
MEL_BANDS = 40
FLOOR = 1e-15
FLATNESS_FLOOR = 1e-50
# Below this power (-300 dB), single precision is too coarse for a centroid.
SILENT = 1e-30
# Frames transformed at a time, so that they stay in the processor's cache.
TILE = 32


class Plan(NamedTuple):
    """What the analysis of a frame needs."""

    window: Floats
    """Scaled so that the powers of a frame's bins add up to its mean power."""
    hertz: Floats
    octaves: Floats
    filters: Floats
    """The envelope's bands, then the mel bands, over the lowest bins: shape (bins, bands)."""
    groups: Ints
    """The first bin, the bins in a group and the number of groups of each flatness band."""


@cache
def _plan(rate: int, frame: int) -> Plan:
    size = 1 << (frame - 1).bit_length()
    window = np.hamming(frame)
    window *= np.sqrt(2 / (size * (window @ window)))
    hertz = np.fft.rfftfreq(size, 1 / rate)
    octaves = np.log2(np.where(hertz < LOW_EDGE, LOW_EDGE / 2, hertz) / 1000)
    width = hertz[1]
    low = hertz[hertz < TOP + width, None]
    filters = np.hstack([_envelope_bands(low, width), _mel_bands(low)])
    single = partial(np.asarray, dtype=np.float32)
    groups = _flatness_groups(width)
    return Plan(single(window), single(hertz), single(octaves), single(filters), groups)


def _envelope_bands(hertz: Floats, width: float) -> Floats:
    """Each bin shares its power among the quarter octaves in proportion to their overlap."""
    edges = LOW_EDGE * 2 ** (np.arange(ENVELOPE_BANDS) / 4)
    below = ((edges - hertz) / width + 0.5).clip(0, 1)
    return np.diff(below, prepend=0)


def _mel_bands(hertz: Floats) -> Floats:
    places = (MEL_BANDS + 1) * np.log1p(hertz / 700) / np.log1p(TOP / 700)
    return np.maximum(1 - np.abs(places - np.arange(1, MEL_BANDS + 1)), 0)


def _flatness_groups(width: float) -> Ints:
    bands = np.arange(FLATNESS_BANDS)
    low = 250 * 2 ** (bands / 4) / width
    first, last = np.floor(0.95 * low + 0.5), np.floor(1.05 * 2**0.25 * low + 0.5)
    sizes = 2 ** np.maximum(bands // 4 - 1, 0)
    counts = np.floor((last - first + 1) / sizes + 0.5)
    return np.column_stack([first, sizes, counts]).astype(np.intp)


@kernel
def _cut(samples: Floats, hop: int, window: Floats, frames: Floats, rms: Floats) -> None:
    """Fill the beginning of each row of `frames` with a windowed frame, and note its RMS."""
    for row in range(len(rms)):
        source, target = samples[row * hop : row * hop + len(window)], frames[row]
        energy = np.float32(0)
        for index in range(len(window)):
            energy += source[index] * source[index]
            target[index] = source[index] * window[index]
        rms[row] = math.sqrt(energy / len(window))


@kernel
def _centroids(
    spectra: NDArray[Any], hertz: Floats, octaves: Floats, powers: Floats, results: Floats
) -> None:
    """Fill `powers` from the spectra, and `results` with each one's SC, ASC and ASS."""
    bins = len(hertz)
    for row in range(len(results)):
        spectrum, power = spectra[row], powers[row]
        for k in range(bins):
            power[k] = spectrum[k].real * spectrum[k].real + spectrum[k].imag * spectrum[k].imag
        power[0] /= 2
        power[bins - 1] /= 2
        total = linear = logarithmic = spread = np.float32(0)
        for k in range(bins):
            total += power[k]
            linear += power[k] * hertz[k]
            logarithmic += power[k] * octaves[k]
        if total > SILENT:
            centre = logarithmic / total
            for k in range(bins):
                spread += power[k] * (octaves[k] - centre) * (octaves[k] - centre)
            results[row, 0] = linear / total
            results[row, 1] = centre
            results[row, 2] = math.sqrt(spread / total)


@kernel
def _flatness(powers: Floats, stride: int, groups: Ints, results: Floats) -> None:
    """Fill `results` with the geometric over the arithmetic mean of every `stride`-th spectrum."""
    for row in range(len(results)):
        for band in range(len(groups)):
            first, size, count = groups[band, 0], groups[band, 1], groups[band, 2]
            total = logarithms = 0.0
            for group in range(count):
                power = FLATNESS_FLOOR
                for k in range(first + group * size, first + (group + 1) * size):
                    power += powers[row * stride, k]
                total += power
                logarithms += math.log(power)
            results[row, band] = math.exp(logarithms / count) * count / total


def spectral(samples: Floats, rate: int, frame: int, hop: int, linear: bool) -> Floats:
    """The values from `TC` to `MFCCV20`, of the whole frames in read-only `samples`."""
    if len(samples) < frame:
        samples = np.pad(samples, (0, frame - len(samples)))
        samples.flags.writeable = False
    rms, centroids, bands, flatness = _frames(samples, _plan(rate, frame), hop)
    times = (hop * np.arange(len(rms)) + frame / 2) / rate
    temporal_centroid = times @ rms / (rms.sum() or 1)
    envelope, mel = np.hsplit(bands, [ENVELOPE_BANDS])
    if not linear:
        envelope = np.log(np.maximum(envelope, FLOOR), dtype=np.float64)
        envelope /= np.linalg.norm(envelope, axis=1, keepdims=True)
    logarithms = np.log(np.maximum(mel, FLOOR), dtype=np.float64)
    cepstrum = scipy.fft.dct(logarithms, norm="ortho", overwrite_x=True)[:, :COEFFICIENTS]
    sc, asc, ass = np.transpose(_moments(centroids))
    series = [*_series(envelope), asc, ass, *_series(flatness), *_moments(cepstrum)]
    return np.hstack([temporal_centroid, sc, *series])


def _frames(samples: Floats, plan: Plan, hop: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Each frame's RMS, centroids and band powers, and the flatness of frames that abut."""
    frame, bins = len(plan.window), len(plan.hertz)
    count = 1 + (len(samples) - frame) // hop
    stride = round(frame / hop)
    tile = stride * math.ceil(TILE / stride)
    rms, centroids = np.empty(count), np.zeros((count, 3))
    bands = np.empty((count, plan.filters.shape[1]), np.float32)
    flatness = np.empty((math.ceil(count / stride), FLATNESS_BANDS))
    frames, powers = np.zeros((tile, 2 * bins - 2), np.float32), np.empty((tile, bins), np.float32)
    for first in range(0, count, tile):
        rows, used = slice(first, first + tile), min(tile, count - first)
        _cut(samples[first * hop :], hop, plan.window, frames, rms[rows])
        _centroids(scipy.fft.rfft(frames[:used]), plan.hertz, plan.octaves, powers, centroids[rows])
        np.matmul(powers[:used, : len(plan.filters)], plan.filters, out=bands[rows])
        _flatness(powers, stride, plan.groups, flatness[first // stride :][: tile // stride])
    return rms, centroids, bands, flatness


def _moments(values: Floats) -> list[Floats]:
    """The mean and variance of each column, shifted first so that a constant varies by 0."""
    shifted = np.subtract(values, values[0], dtype=np.float64)
    return [values[0] + shifted.mean(axis=0), shifted.var(axis=0)]


def _series(values: Floats) -> list[Floats]:
    """The mean of each band, their mean, the variance of each band and their mean."""
    return [np.append(moment, moment.mean()) for moment in _moments(values)]
