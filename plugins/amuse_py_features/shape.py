"""Statistics of the spectrum's shape. Each kernel takes a tile, of shape (bins, frames)."""

from typing import NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Ints, Signal, kernel, shared
from amuse_py_features.representations import over_tiles, ratio

_HUGE = 1e38


class Moments(NamedTuple):
    """The spectrum as a distribution of magnitude over frequency. Silent frames have zeros."""

    centroid: Floats
    """The mean in Hz."""
    spread: Floats
    """The standard deviation in Hz."""
    skewness: Floats
    kurtosis: Floats
    """The fourth standardised moment, which is 3 for a Gaussian."""


@shared
def moments(signal: Signal) -> Moments:
    """The moments of each frame."""
    total, centre, *sums = over_tiles(signal, _central_sums).T.astype(np.float64)
    second, third, fourth = ratio(np.array(sums), total)
    spread, step = np.sqrt(second), signal.rate / signal.frame
    skewness, kurtosis = ratio(third, second * spread), ratio(fourth, second * second)
    return Moments(centre * step, spread * step, skewness, kurtosis)


@kernel
def _central_sums(tile: Floats) -> Floats:
    """The sum, the mean bin, and the weighted sums of the 2nd to 4th power of the offset."""
    bins, width = tile.shape
    sums = np.zeros((5, width), np.float32)
    total, centre, second, third, fourth = sums[0], sums[1], sums[2], sums[3], sums[4]
    for k in range(bins):
        for t in range(width):
            total[t] += tile[k, t]
            centre[t] += np.float32(k) * tile[k, t]
    for t in range(width):
        centre[t] = centre[t] / total[t] if total[t] > 0 else 0
    for k in range(bins):
        for t in range(width):
            offset = np.float32(k) - centre[t]
            term = tile[k, t] * offset * offset
            second[t] += term
            third[t] += term * offset
            fourth[t] += term * offset * offset
    return sums


@kernel
def rolloff(tile: Floats, fraction: float) -> Floats:
    """The first bin at which the running sum reaches `fraction` of the whole."""
    bins, width = tile.shape
    goal = np.zeros(width, np.float32)
    running = np.zeros(width, np.float32)
    below = np.zeros(width, np.float32)
    for k in range(bins):
        for t in range(width):
            goal[t] += tile[k, t]
    for t in range(width):
        goal[t] *= np.float32(fraction)
    for k in range(bins):
        for t in range(width):
            running[t] += tile[k, t]
            below[t] += np.float32(running[t] < goal[t])
    return below


@kernel
def flux(tile: Floats, previous: Floats) -> Floats:
    """Each frame's distance from the one before; `previous` comes before the first."""
    bins, width = tile.shape
    total = np.zeros(width, np.float32)
    for k in range(bins):
        total[0] += (tile[k, 0] - previous[k]) * (tile[k, 0] - previous[k])
        for t in range(width - 1):
            change = tile[k, t + 1] - tile[k, t]
            total[t + 1] += change * change
    for t in range(width):
        total[t] = np.sqrt(total[t])
    return total


@kernel
def flatness(tile: Floats) -> Floats:
    """The geometric over the arithmetic mean of the power, which is floored at 1e-10."""
    bins, width = tile.shape
    power = np.zeros(width, np.float32)
    # A product needs one logarithm per frame instead of one per bin. Its binary exponent is
    # moved aside after every 16 factors, before it can overflow.
    product = np.ones(width, np.float64)
    bits = product.view(np.int64)
    exponent = np.zeros(width, np.int64)
    for k in range(bins):
        for t in range(width):
            magnitude = max(tile[k, t], np.float32(1e-5))
            power[t] += magnitude * magnitude
            product[t] *= magnitude
        if k % 16 == 15:
            for t in range(width):
                excess = (bits[t] >> 52) - 1023
                exponent[t] += excess
                bits[t] -= excess << 52
    for t in range(width):
        logarithm = np.log(product[t]) + exponent[t] * np.log(2.0)
        power[t] = min(np.exp(2 * logarithm / bins) * bins / power[t], 1.0)
    return power


@kernel(fastmath=True)  # Without NaN to mind, min and max are single instructions.
def extremes(tile: Floats, bands: Ints) -> Floats:
    """The means of the n lowest and n highest values in each band `(first, stop, n)` of bins.

    The shape is (2, bands, frames).
    """
    width = tile.shape[1]
    means = np.zeros((2, len(bands), width), np.float32)
    low, high = np.empty(width, np.float32), np.empty(width, np.float32)
    for band in range(len(bands)):
        first, stop, n = bands[band, 0], bands[band, 1], bands[band, 2]
        lowest, highest = np.full((n, width), _HUGE, np.float32), np.zeros((n, width), np.float32)
        for k in range(first, stop):
            for t in range(width):
                low[t] = high[t] = tile[k, t]
            # Each rank keeps the more extreme value and passes on the other, so nothing branches.
            for rank in range(n):
                for t in range(width):
                    least, most, lower, higher = lowest[rank, t], highest[rank, t], low[t], high[t]
                    lowest[rank, t], low[t] = min(least, lower), max(least, lower)
                    highest[rank, t], high[t] = max(most, higher), min(most, higher)
        for rank in range(n):
            for t in range(width):
                means[0, band, t] += lowest[rank, t] / np.float32(n)
                means[1, band, t] += highest[rank, t] / np.float32(n)
    return means
