"""The spectrum band by band."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal
from amuse_py_features import shape
from amuse_py_features.filters import rectangles
from amuse_py_features.representations import (
    band_power,
    frequencies,
    mel,
    over_tiles,
    ratio,
    spectrum,
)

OCTAVE_EDGES = (250, 500, 1000, 2000, 4000)
BARK_EDGES = (
    *(0, 100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480),
    *(1720, 2000, 2320, 2700, 3150, 3700, 4400, 5300, 6400, 7700, 9500, 12000),
)


def _per_octave(signal: Signal, statistic: Callable[[Floats], Floats]) -> Floats:
    bounds = list(pairwise(frequencies(signal).searchsorted(OCTAVE_EDGES)))

    def octaves(tile: Floats) -> Floats:
        empty = np.zeros(tile.shape[1], np.float32)
        return np.array([statistic(tile[a:b]) if a < b else empty for a, b in bounds])

    return over_tiles(signal, octaves)


class BandCrest(FrameFeature):
    """The highest over the mean magnitude, in four octaves from 250 Hz to 4 kHz.

    It is 1 for a flat band and high for a tone (Peeters 2004). Silence gives 0, and so does a band
    without a bin.
    """

    name = "band_crest"

    def columns(self) -> Sequence[str]:
        return self.numbered(len(OCTAVE_EDGES) - 1)

    def extract(self, signal: Signal) -> Floats:
        highest = _per_octave(signal, lambda band: band.max(axis=0))
        mean = _per_octave(signal, lambda band: band.sum(axis=0) / len(band))
        return ratio(highest, mean)


class BandFlatness(FrameFeature):
    """`spectral_flatness` in four octaves from 250 Hz to 4 kHz.

    The geometric over the arithmetic mean of the power. Silence gives 1, and a band without a
    bin 0.
    """

    name = "band_flatness"

    def columns(self) -> Sequence[str]:
        return self.numbered(len(OCTAVE_EDGES) - 1)

    def extract(self, signal: Signal) -> Floats:
        return _per_octave(signal, shape.flatness)


class SubbandEnergyRatio(FrameFeature):
    """The share of the energy in each of several bands of equal width, up to half the rate.

    The shares add up to 1. Silence gives 0.
    """

    name = "subband_energy_ratio"

    bands: int = Field(4, ge=2, le=256)
    """The number of bands."""

    def columns(self) -> Sequence[str]:
        return self.numbered(self.bands)

    def extract(self, signal: Signal) -> Floats:
        edges = np.append(np.arange(self.bands) * (signal.rate / 2 / self.bands), np.inf)
        power = band_power(signal, rectangles(edges, frequencies(signal)))
        return ratio(power, power.sum(axis=1, keepdims=True))


class BarkBands(FrameFeature):
    """The RMS of the signal in each of 23 critical bands up to 12 kHz, where full scale is 1.

    The bands are Zwicker's (1961), summed from the power spectrum. Silence gives 0, and so does a
    band without a bin.
    """

    name = "bark_bands"

    def columns(self) -> Sequence[str]:
        return self.numbered(len(BARK_EDGES) - 1)

    def extract(self, signal: Signal) -> Floats:
        power = band_power(signal, rectangles(np.array(BARK_EDGES, float), frequencies(signal)))
        # Half of the energy lies in the mirrored bins, and the Hann window keeps 3/8 of it.
        return np.sqrt(power * (16 / 3)) / signal.frame


class MelSpectrum(FrameFeature):
    """The power in Slaney's mel bands, up to half the rate.

    Triangles of equal area over the unscaled power spectrum (librosa's values). Silence gives 0.
    """

    name = "mel_spectrum"

    bands: int = Field(128, ge=2, le=512)
    """The number of mel bands."""

    def columns(self) -> Sequence[str]:
        return self.numbered(self.bands)

    def extract(self, signal: Signal) -> Floats:
        return mel(signal, self.bands)


class MagnitudeSpectrum(FrameFeature):
    """The magnitude of each bin of the Hann-windowed transform, from 0 Hz to half the rate.

    It is unscaled (librosa's values): a full-scale tone peaks at frame / 4. Silence gives 0.
    """

    name = "magnitude_spectrum"

    def columns(self) -> Sequence[str]:
        return self.numbered(self.frame // 2 + 1)

    def extract(self, signal: Signal) -> Floats:
        return spectrum(signal)
