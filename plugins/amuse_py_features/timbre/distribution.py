"""How the magnitude is distributed over the whole spectrum."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, kernel
from amuse_py_features import shape
from amuse_py_features.representations import frequencies, over_tiles, ratio, weighted_sums

_REACH = 6  # An extremum stands out over this many bins on either side.


class SpectralSkewness(FrameFeature):
    """The asymmetry of the spectrum about its centroid; positive if its tail points upward.

    The third standardised moment of frequency, weighted by magnitude. Silence gives 0.
    """

    name = "spectral_skewness"

    def extract(self, signal: Signal) -> Floats:
        return shape.moments(signal).skewness


class SpectralKurtosis(FrameFeature):
    """How heavy the spectrum's tails are: 1.8 for a flat spectrum and 3 for a Gaussian one.

    The fourth standardised moment of frequency, weighted by magnitude. Silence gives 0.
    """

    name = "spectral_kurtosis"

    def extract(self, signal: Signal) -> Floats:
        return shape.moments(signal).kurtosis


class SpectralExtent(FrameFeature):
    """The frequency in Hz below which most of the energy lies.

    The lowest bin at which the running sum of |X|² reaches `fraction` of the whole, where
    `spectral_rolloff` sums |X|. Silence gives 0.
    """

    name = "spectral_extent"

    fraction: float = Field(0.8, gt=0, lt=1)
    """The share of the energy that lies at or below the result."""

    def extract(self, signal: Signal) -> Floats:
        bins = over_tiles(signal, lambda tile: shape.rolloff(np.square(tile), self.fraction))
        return bins * (signal.rate / signal.frame)


class SpectralBrightness(FrameFeature):
    """The share of the spectrum's magnitude that lies above a frequency.

    Σ |X| above `cutoff` over Σ |X|. Silence gives 0.
    """

    name = "spectral_brightness"

    cutoff: float = Field(1500, gt=0, le=192_000)
    """The frequency in Hz."""

    def extract(self, signal: Signal) -> Floats:
        high = frequencies(signal) > self.cutoff
        above, below = weighted_sums(signal, np.array([high, ~high])).T
        return ratio(above, above + below)


class SpectralRegression(FrameFeature):
    """The least-squares line through the spectrum: its slope, intercept and discrepancy.

    The spectrum is scaled so that a full-scale tone peaks at 1. The slope is per kHz, the
    intercept is the line at 0 Hz, and the discrepancy is the mean squared residual (Mierswa and
    Morik 2005). Silence gives 0.
    """

    name = "spectral_regression"

    def columns(self) -> Sequence[str]:
        return ["spectral_slope", "spectral_intercept", "spectral_discrepancy"]

    def extract(self, signal: Signal) -> Floats:
        khz, scale = frequencies(signal) / 1000, 4 / signal.frame
        average = np.full(len(khz), 1 / len(khz))
        weights = scale * average * np.array([np.ones(len(khz)), (khz - khz.mean()) / khz.var()])
        mean, slope = weighted_sums(signal, weights).T
        mean_square = weighted_sums(signal, scale**2 * average[None], 2)[:, 0]
        residual = np.maximum(mean_square - mean**2 - slope**2 * khz.var(), 0)
        return np.column_stack([slope, mean - slope * khz.mean(), residual])


class SpectralExtremaDistance(FrameFeature):
    """The average and the standard deviation of the distance between spectral extrema, in Hz.

    An extremum is a bin above, or below, all six bins on either side (Mierswa and Morik 2005). A
    frame with fewer than two, such as silence, gives 0.
    """

    name = "spectral_extrema_distance"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_average", f"{self.name}_deviation"]

    def extract(self, signal: Signal) -> Floats:
        gaps, total, squares = over_tiles(signal, _extrema_gaps).T.astype(np.float64)
        mean = ratio(total, gaps)
        deviation = np.sqrt(np.maximum(ratio(squares, gaps) - mean**2, 0))
        return np.column_stack([mean, deviation]) * (signal.rate / signal.frame)


@kernel
def _extrema_gaps(tile: Floats) -> Floats:
    """The number of gaps, their sum in bins and the sum of their squares."""
    bins, width = tile.shape
    sums, zero = np.zeros((3, width), np.float32), np.float32(0)
    latest = np.zeros(width, np.float32)
    low, high = np.empty(width, np.float32), np.empty(width, np.float32)
    for k in range(_REACH, bins - _REACH):
        for t in range(width):
            low[t], high[t] = np.inf, 0
        for step in range(1, _REACH + 1):
            left, right = tile[k - step], tile[k + step]
            for t in range(width):
                low[t], high[t] = min(low[t], left[t], right[t]), max(high[t], left[t], right[t])
        for t in range(width):
            extreme = (tile[k, t] < low[t]) | (tile[k, t] > high[t])
            gap = np.float32(k) - latest[t] if extreme & (latest[t] > 0) else zero
            latest[t] = np.float32(k) if extreme else latest[t]
            sums[0, t] += np.float32(gap > 0)
            sums[1, t] += gap
            sums[2, t] += gap * gap
    return sums
