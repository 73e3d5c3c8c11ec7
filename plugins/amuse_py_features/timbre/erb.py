"""Features of the signal in auditory bands."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Ints, Signal, kernel, shared
from amuse_py_features.representations import frame_bounds, frequencies, ratio, weighted_sums

LOWEST_HZ = 50
# Glasberg and Moore (1990): the equivalent rectangular bandwidth is f / EAR_Q + NARROWEST_HZ.
EAR_Q, NARROWEST_HZ = 9.26449, 24.7
_LANES = 16  # So many filters run side by side in the processor's vectors.


def centres(rate: int, bands: int) -> Floats:
    """Frequencies in Hz from 50 Hz, evenly spaced on the ERB scale up to half the rate."""
    knee = EAR_Q * NARROWEST_HZ
    return np.geomspace(LOWEST_HZ + knee, rate / 2 + knee, bands, endpoint=False) - knee


def _design(rate: int, bands: int) -> tuple[Floats, Floats, Floats]:
    """Each filter's radius and angle of its fourfold pole, and the gain that gives its centre 1.

    The real part of four equal complex one-pole filters in a row is a gammatone (Hohmann 2002).
    """
    hz = centres(rate, bands)
    radius = np.exp(-2 * np.pi * 1.019 * (hz / EAR_Q + NARROWEST_HZ) / rate)
    angle = 2 * np.pi * hz / rate
    return radius, angle, 1 / _response(radius, angle, angle)


def _response(radius: Floats, angle: Floats, at: Floats) -> Floats:
    poles = (1 - radius * np.exp(1j * (side * angle - at)) for side in (1, -1))
    return np.abs(sum(1 / (pole * pole) ** 2 for pole in poles)) / 2


@shared
def _frame_sums(signal: Signal, bands: int) -> Floats:
    """Each band's energy and zero crossings in each frame, shape (count, 2, bands)."""
    radius, angle, gain = _design(signal.rate, bands)
    filters = np.array([radius * np.cos(angle), radius * np.sin(angle), gain], np.float32)
    first, stop = frame_bounds(signal)
    cuts = np.union1d(first, stop)
    groups = (filters[:, band : band + _LANES].copy() for band in range(0, bands, _LANES))
    pieces = np.concatenate([_filtered(signal.samples, group, cuts) for group in groups], axis=2)
    running = np.cumsum(pieces, axis=0, dtype=float)
    return running[cuts.searchsorted(stop)] - running[cuts.searchsorted(first)]


@kernel
def _filtered(samples: Floats, filters: Floats, cuts: Ints) -> Floats:
    """The energy and the crossings of each filter's output between a cut and the one before."""
    bands, zero = filters.shape[1], np.float32(0)
    sums = np.zeros((len(cuts), 2, bands), np.float32)
    # One array of a fixed shape holds everything, so the compiler sees that no rows overlap.
    # The first eight rows are the four stages' real and imaginary states.
    work = np.zeros((14, _LANES), np.float32)
    cosine, sine, gain, previous, energy, crossings = 8, 9, 10, 11, 12, 13
    for c in range(bands):
        work[cosine, c], work[sine, c], work[gain, c] = filters[0, c], filters[1, c], filters[2, c]
    for piece in range(1, len(cuts)):
        for n in range(cuts[piece - 1], cuts[piece]):
            # The offset keeps a filter that dies away out of the slow, subnormal numbers.
            x = samples[n] + np.float32(1e-15)
            for c in range(_LANES):
                p, q, real, imaginary = work[cosine, c], work[sine, c], work[gain, c] * x, zero
                for stage in range(0, 8, 2):
                    u, v = work[stage, c], work[stage + 1, c]
                    real, imaginary = real + (p * u - q * v), imaginary + (p * v + q * u)
                    work[stage, c], work[stage + 1, c] = real, imaginary
                y = real if abs(real) > np.float32(1e-10) else zero
                work[energy, c] += y * y
                work[crossings, c] += np.float32((y < 0) != (work[previous, c] < 0))
                work[previous, c] = y
        for c in range(bands):
            sums[piece, 0, c], sums[piece, 1, c] = work[energy, c], work[crossings, c]
            work[energy, c] = work[crossings, c] = 0
    return sums


class ErbFeature(FrameFeature):
    """A value for each band of a gammatone filter bank."""

    bands: int = Field(10, ge=1, le=128)
    """The number of fourth-order gammatone filters. Each is one equivalent rectangular bandwidth
    (ERB) wide; their centres rise from 50 Hz in even steps of the ERB scale."""

    def columns(self) -> Sequence[str]:
        return self.numbered(self.bands)


class ErbRms(ErbFeature):
    """`rms` of the signal after each filter of a gammatone bank (Patterson et al. 1992).

    A tone at a band's centre passes unchanged. Silence gives 0.
    """

    name = "erb_rms"

    def extract(self, signal: Signal) -> Floats:
        return np.sqrt(_frame_sums(signal, self.bands)[:, 0] / signal.frame)


class ErbZeroCrossingRate(ErbFeature):
    """`zero_crossing_rate` of the signal after each filter of a gammatone bank.

    Changes of sign per sample, which follow the strongest frequency in the band. Silence gives 0.
    """

    name = "erb_zero_crossing_rate"

    def extract(self, signal: Signal) -> Floats:
        return _frame_sums(signal, self.bands)[:, 1] / signal.frame


class ErbCentroid(ErbFeature):
    """`spectral_centroid` in Hz of the spectrum under each filter of a gammatone bank.

    Σ f |H| |X| / Σ |H| |X|, where H is the filter's response. Silence gives 0.
    """

    name = "erb_centroid"

    def extract(self, signal: Signal) -> Floats:
        hz = frequencies(signal)
        radius, angle, gain = (part[:, None] for part in _design(signal.rate, self.bands))
        response = gain * _response(radius, angle, 2 * np.pi * hz / signal.rate)
        sums = weighted_sums(signal, np.vstack([response * hz, response]))
        return ratio(sums[:, : self.bands], sums[:, self.bands :])
