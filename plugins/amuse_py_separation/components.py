"""Describes NMF components for the SVM, in hertz and seconds whatever the rate and window."""

from functools import cache

import numpy as np
import scipy

from amuse_py.plugin import Floats
from amuse_py_separation.factorisation import Factors
from amuse_py_separation.stft import Grid

BIN_HZ, BINS = 25, 401
"""Every spectrum is brought to this grid, which ends at 10 kHz."""
FRAME_RATE = 50
"""Every gain curve is brought to this many frames a second."""
HERTZ = BIN_HZ * np.arange(BINS)
PITCHES = 55 * 2 ** (np.arange(5 * 48) / 48)
FEATURES = 78
TINY = 1e-12


def regridded(rows: Floats, step: float, new_step: float, count: int) -> Floats:
    """Rows sampled every `step`, as means over cells of `new_step`; 0 beyond their end."""
    sums = np.pad(np.cumsum(rows, axis=1, dtype=np.float64), [(0, 0), (1, 0)])
    edges = (np.arange(count + 1) - 0.5) * new_step / step + 0.5
    return np.diff([np.interp(edges, np.arange(len(row)), row) for row in sums]).clip(min=0)


def standard_spectra(factors: Factors, grid: Grid, rate: int) -> Floats:
    """The spectra on the standard grid, each with a peak of 1."""
    return _by_peak(regridded(factors.spectra, rate / grid.frame, BIN_HZ, BINS))


def describe(factors: Factors, grid: Grid, rate: int) -> Floats:
    """Shape (components, FEATURES)."""
    spectra = standard_spectra(factors, grid, rate)
    frames = max(round(len(factors.gains) * grid.hop / rate * FRAME_RATE), 2)
    gains = _by_peak(regridded(factors.gains.T, grid.hop / rate, 1 / FRAME_RATE, frames))
    weight = np.log(factors.importance() * len(gains) + 1e-3)
    columns = [*_timbre(spectra), *_partials(spectra), *_rhythm(gains), *_envelope(gains), weight]
    return np.column_stack(columns).astype(np.float32)


def _by_peak(rows: Floats) -> Floats:
    return rows / (rows.max(axis=1, keepdims=True) + TINY)


def _correlation(first: Floats, second: Floats) -> Floats:
    first, second = (rows - rows.mean(axis=1, keepdims=True) for rows in (first, second))
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.vecdot(first, second) / (norms + TINY)


@cache
def _mel_filters() -> Floats:
    mels = np.log1p(HERTZ / 700)
    points = np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 28)
    return np.maximum(1 - np.abs(mels[:, None] - points[1:-1]) / (points[1] - points[0]), 0)


def _timbre(spectra: Floats) -> list[Floats]:
    """openBliSSART's MFCCs, deviation, centroid, roll-off and noise-likeness; octave levels."""
    mfccs = scipy.fft.dct(np.log(spectra @ _mel_filters() + 1e-3), norm="ortho")[:, 1:13]
    centroid = spectra @ HERTZ / (spectra.sum(axis=1) + TINY)
    power = np.square(spectra)
    running = np.cumsum(power, axis=1)
    rolloff = HERTZ[np.argmax(running >= 0.95 * running[:, -1:], axis=1)]
    padded = np.pad(spectra, [(0, 0), (1, 1)])
    peaks = spectra * (spectra >= np.maximum(padded[:, :-2], padded[:, 2:]))
    bell = np.exp(-np.square(np.arange(-15, 16) / 5) / 2)
    blurred = np.array([np.convolve(row, bell, "same") for row in peaks])
    octaves = np.add.reduceat(power, [0, 3, 6, 12, 24, 48, 96, 192], axis=1)
    logs = np.log(spectra + 1e-3)
    roughness = np.add.reduceat(np.abs(np.diff(logs)), [0, 40, 100, 200], axis=1)
    return [
        mfccs,
        np.log(spectra.std(axis=1) + 1e-3),
        np.log(centroid + BIN_HZ),
        np.log(rolloff + BIN_HZ),
        _correlation(spectra, blurred),
        (octaves / (running[:, -1:] + TINY)) ** 0.25,
        roughness,
    ]


@cache
def _combs() -> Floats:
    """For each candidate pitch, a template: positive on its partials and negative between."""
    order = HERTZ[:, None] / PITCHES
    combs = np.cos(2 * np.pi * order) * np.where(order > 0.25, 1 / np.sqrt(order + 0.5), 0)
    combs[order < 0.75] = np.minimum(combs[order < 0.75], 0)
    combs *= (order < 20.5) & (HERTZ[:, None] < 6000)
    return combs / np.linalg.norm(combs, axis=0)


def _partials(spectra: Floats) -> list[Floats]:
    """The pitch, how clear it is, and the levels of its partials by number and by frequency."""
    roots = np.sqrt(spectra)
    fits = roots @ _combs() / (np.linalg.norm(roots, axis=1, keepdims=True) + TINY)
    pitches = PITCHES[fits.argmax(axis=1)]
    padded = np.pad(spectra, [(0, 0), (1, 1)])
    tops = np.sqrt(np.square(padded[:, :-2]) + np.square(spectra) + np.square(padded[:, 2:]))
    orders = np.arange(1, 49)
    levels, formants, contrasts = [], [], []
    for top, spectrum, pitch in zip(tops, spectra, pitches, strict=True):
        on = np.interp(orders * pitch, HERTZ, top, right=0)
        off = np.interp((orders + 0.5) * pitch, HERTZ, spectrum, right=0)
        level = np.log(on + 3e-3)
        levels.append(level[:8])
        formants.append(np.interp(np.geomspace(400, 7000, 9), orders * pitch, level))
        contrast = level - np.log(off + 3e-3)
        bends = np.diff(level[:10], 2)
        unevenness = [np.abs(bends[:3]).mean(), np.abs(bends[3:]).mean(), bends[::2].mean()]
        contrasts.append([*(part.mean() for part in np.split(contrast[:16], [3, 8])), *unevenness])
    return [np.log(pitches), fits.max(axis=1), *map(np.array, (levels, formants, contrasts))]


def _rhythm(gains: Floats) -> list[Floats]:
    """openBliSSART's periodicity, peak length and peak fluctuation; short-lag correlations."""
    frames = gains.shape[1]
    size = scipy.fft.next_fast_len(frames + 2 * FRAME_RATE, real=True)
    centred = gains - gains.mean(axis=1, keepdims=True)
    products = scipy.fft.irfft(np.square(np.abs(scipy.fft.rfft(centred, size))), size)
    likeness = products / (products[:, :1] + TINY)
    beats = 60 * FRAME_RATE // np.arange(35, 241, 5)
    runs = []
    for row in gains:
        edges = np.flatnonzero(np.diff(row >= 0.2 * row.max(), prepend=False, append=False))
        lengths = edges[1::2] - edges[::2]
        runs.append([lengths.mean(), lengths.std()])
    return [likeness[:, beats].max(axis=1), np.log1p(runs), likeness[:, [1, 3, 8]]]


def _envelope(gains: Floats) -> list[Floats]:
    """How notes rise and fade: the mean shape around the steepest rises, and around the peaks."""
    lead, trail = 8, 25
    padded = np.pad(gains, [(0, 0), (lead, trail)])

    def around(weights: Floats, lags: list[int]) -> Floats:
        shifted = (padded[:, lead + lag :][:, : gains.shape[1]] for lag in lags)
        return _by_peak(np.column_stack([np.vecdot(weights, rows) for rows in shifted]))

    change = gains - padded[:, lead - 2 : -trail - 2]
    rises, falls = np.square(change.clip(min=0)), np.square(change.clip(max=0))
    energy = np.square(gains).sum(axis=1) + TINY
    peaks = around(np.square(np.square(np.square(gains))), [-8, -3, -1, 0, 1, 3, 8])
    return [
        around(np.square(rises), [-4, 0, 1, 2, 4, 7, 12, 24]),
        np.delete(peaks, 3, axis=1),  # Lag 0 only sets the scale.
        np.log(rises.sum(axis=1) / energy + 1e-3),
        np.log(falls.sum(axis=1) / energy + 1e-3),
        np.log(gains.mean(axis=1) + 1e-3),
        np.vecdot(gains, change < 0) / (gains.sum(axis=1) + TINY),
    ]
