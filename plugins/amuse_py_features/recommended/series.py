"""Statistics of series whose last axis is time."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amuse_py.plugin import Feature, Floats, fast_length, kernel, rfft
from amuse_py_features.filters import constant, triangles

Complexes = NDArray[np.complexfloating[Any, Any]]

WINDOWS_AT_ONCE = 8


def names(*parts: str | Sequence[object]) -> list[str]:
    """A column name for each combination of the parts, the last changing fastest."""
    return list(_names(*((part,) if isinstance(part, str) else tuple(part) for part in parts)))


@cache
def _names(*choices: tuple[object, ...]) -> tuple[str, ...]:
    """Each window asks for the names again, which would take a tenth of its time."""
    return tuple("_".join(map(str, combination)) for combination in product(*choices))


def upto(count: int) -> range:
    """1 to `count`."""
    return range(1, count + 1)


def grouped(series: Floats, size: int) -> Floats:
    """The mean of every `size` neighbours along the first axis."""
    return series.reshape(-1, size, *series.shape[1:]).mean(axis=1)


@kernel
def downsampled(series: Floats, size: int) -> Floats:
    """The mean of every `size` frames. The last frame is repeated to fill the last group."""
    count, length = series.shape
    means = np.empty((count, -(-length // size)), np.float32)
    for row in range(count):
        for group in range(means.shape[1]):
            total = np.float32(0)
            for frame in range(group * size, (group + 1) * size):
                total += series[row, np.uint64(min(frame, length - 1))]
            means[row, group] = total / np.float32(size)
    return means


def change(series: Floats, lag: int) -> Floats:
    """Each frame less the one `lag` before it, or less the first if there is none."""
    result = np.empty_like(series)
    np.subtract(series[:, :lag], series[:, :1], out=result[:, :lag])
    np.subtract(series[:, lag:], series[:, :-lag], out=result[:, lag:])
    return result


def percentiles(series: Floats, ranks: Sequence[int]) -> Floats:
    """The values nearest to those ranks from 0 to 100, shape (ranks, series)."""
    # Several times faster than np.percentile, which partitions once for each rank.
    places = np.round(np.array(ranks) / 100 * (series.shape[1] - 1)).astype(int)
    return np.sort(series)[:, places].T


def autocorrelation(series: Floats, lags: int, floor: float) -> Floats:
    """The joint autocorrelation of several series at the lags below `lags`, about their means.

    `floor` is added to the variance, so that series which hardly vary give 0.
    """
    count, length = series.shape
    size = fast_length(length + lags)
    spectra = rfft(series - series.mean(axis=1, keepdims=True), size)
    sums = np.fft.irfft(np.square(np.abs(spectra)).sum(axis=0), size)[:lags]
    # Few products are an unsure estimate, so lags beyond half the length fade out.
    means = sums / (count * np.maximum(length - np.arange(lags), length / 2))
    return means / (means[0] + floor)


def window_spectra(series: Floats, size: int) -> Iterator[Complexes]:
    """Complex spectra of tapered windows that cover the series, a few windows at a time.

    Each has shape (series, windows, size // 2 + 1). A series shorter than `size` is one window.
    The squared magnitudes sum to the window's variance, whatever its length.
    """
    length = min(size, series.shape[1])
    excess = series.shape[1] - length
    starts = np.linspace(0, excess, 1 + int(np.ceil(excess / (0.75 * size)))).astype(int)
    every = sliding_window_view(series, length, axis=1)
    for first in range(0, len(starts), WINDOWS_AT_ONCE):
        windows = every[:, starts[first : first + WINDOWS_AT_ONCE]]
        windows -= windows.mean(axis=2, keepdims=True)
        windows *= _taper(length, size)
        yield rfft(windows, size)


@lru_cache(8)
def _taper(length: int, size: int) -> Floats:
    """Tukey's window, which is flat in its middle half, scaled for a transform of `size`."""
    edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    taper = np.sin(np.pi / 2 * np.minimum(edge / (length / 4), 1)) ** 2
    return constant(taper * np.sqrt(2 / (size * taper @ taper)))


@lru_cache(8)
def rate_bank(size: int, rate: float, lowest: float, highest: float, count: int) -> Floats:
    """Triangles over the bins of a transform of `size`, with centres in even ratios, in Hz."""
    edges = lowest * (highest / lowest) ** (np.arange(-1, count + 1) / (count - 1))
    return triangles(edges, np.fft.rfftfreq(size, 1 / rate))


def enabled(feature: Feature, behaviour: str) -> bool:
    """False only in a stored model that was trained without this behaviour of the feature."""
    state = feature.fitted and feature.fitted.state
    return not state or behaviour not in state
