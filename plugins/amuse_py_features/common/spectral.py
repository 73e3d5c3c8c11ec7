"""The shape of the spectrum, frame by frame, with librosa's values."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from amuse_py.plugin import Floats, FrameFeature, Signal
from amuse_py_features import shape
from amuse_py_features.filters import cosine_bank
from amuse_py_features.representations import (
    chroma,
    decibels,
    frequencies,
    log_mel,
    over_tiles,
    ratio,
    tiles,
)


class Mfcc(FrameFeature):
    """Mel-frequency cepstral coefficients: the outline of the spectrum.

    The orthonormal DCT-II of the power in Slaney's mel bands, in dB and floored 80 dB below the
    track's maximum (Davis and Mermelstein 1980; librosa's values). The first coefficient follows
    the level. Silence gives −100 √bands there and 0 elsewhere.
    """

    name = "mfcc"

    coefficients: int = Field(13, ge=1, le=512)
    """How many coefficients to keep."""
    bands: int = Field(128, ge=2, le=512)
    """The number of mel bands."""
    skip: int = Field(0, ge=0, le=511)
    """How many of the lowest coefficients to pass over; 1 leaves out the level."""

    @model_validator(mode="after")
    def _enough_bands(self) -> Self:
        if (needed := self.skip + self.coefficients) > self.bands:
            raise ValueError(f"{self.bands} bands cannot give {needed} coefficients")
        return self

    def columns(self) -> Sequence[str]:
        return self.numbered(self.coefficients)

    def extract(self, signal: Signal) -> Floats:
        basis = cosine_bank(self.bands)[self.skip : self.skip + self.coefficients]
        return log_mel(signal, self.bands) @ basis.T


class SpectralCentroid(FrameFeature):
    """The magnitude-weighted mean frequency in Hz.

    Σ f |X| / Σ |X|, as in librosa. Silence gives 0.
    """

    name = "spectral_centroid"

    def extract(self, signal: Signal) -> Floats:
        return shape.moments(signal).centroid


class SpectralBandwidth(FrameFeature):
    """The magnitude-weighted standard deviation of frequency in Hz.

    √(Σ (f − centroid)² |X| / Σ |X|), as in librosa. Silence gives 0.
    """

    name = "spectral_bandwidth"

    def extract(self, signal: Signal) -> Floats:
        return shape.moments(signal).spread


class SpectralRolloff(FrameFeature):
    """The frequency in Hz below which most of the spectrum's magnitude lies.

    The lowest bin at which the running sum of |X| reaches `fraction` of the whole, as in librosa.
    Silence gives 0.
    """

    name = "spectral_rolloff"

    fraction: float = Field(0.85, gt=0, lt=1)
    """The share of the sum that lies at or below the result."""

    def extract(self, signal: Signal) -> Floats:
        return over_tiles(signal, shape.rolloff, self.fraction) * (signal.rate / signal.frame)


class SpectralContrast(FrameFeature):
    """How far peaks stand above valleys, below 200 Hz and in six octaves from there.

    10 log10 of the mean of a band's highest 2 % of magnitudes, less the same for its lowest 2 %;
    either is floored 80 dB below its maximum in the track (Jiang et al. 2002; librosa's values).
    The last band runs up to half the rate. Where a codec has emptied part of a band, its valley is
    rounding noise, and single frames differ from librosa's by a few dB. Silence gives 0, and so
    does a band without a bin.
    """

    name = "spectral_contrast"

    def columns(self) -> Sequence[str]:
        return self.numbered(7)

    def extract(self, signal: Signal) -> Floats:
        hz = frequencies(signal)
        contrast = np.zeros((signal.count, 7), np.float32)
        bands = {}
        for band, (low, high) in enumerate(pairwise([0, *200 * 2 ** np.arange(6), np.inf])):
            inside = np.flatnonzero((low <= hz) & (hz <= high))
            if len(inside) > (band == 0):
                # librosa moves each band down by one bin, and counts the bin that it leaves.
                first, stop = max(inside[0] - 1, 0), inside[-1] + 1
                bands[band] = first, stop - (band < 6), max(1, round(0.02 * (stop - first)))
        if bands:
            extremes = over_tiles(signal, shape.extremes, np.array(list(bands.values())))
            contrast[:, list(bands)] = decibels(extremes[..., 1]) - decibels(extremes[..., 0])
        return contrast


class SpectralFlux(FrameFeature):
    """The Euclidean distance of the magnitude spectrum from the previous frame's.

    √Σ (|X_t| − |X_t−1|)² of the unscaled transform. The first frame and silence give 0.
    """

    name = "spectral_flux"

    def extract(self, signal: Signal) -> Floats:
        distances, previous = [], None
        for tile in tiles(signal):
            distances.append(shape.flux(tile, tile[:, 0].copy() if previous is None else previous))
            previous = tile[:, -1].copy()
        return np.concatenate(distances)


class SpectralFlatness(FrameFeature):
    """How noise-like the spectrum is, from 0 for a tone to 1 for a flat spectrum.

    The geometric over the arithmetic mean of the power, floored at 1e-10 (Dubnov 2004; librosa's
    values). White noise gives about 0.56 and silence 1.
    """

    name = "spectral_flatness"

    def extract(self, signal: Signal) -> Floats:
        return over_tiles(signal, shape.flatness)


class Chroma(FrameFeature):
    """The power in each of the twelve pitch classes from C, relative to the strongest.

    Gaussian filters over the power spectrum, tuned to 440 Hz (Ellis 2007; librosa's values with
    `tuning=0`). Silence gives 0.
    """

    name = "chroma"

    def columns(self) -> Sequence[str]:
        return self.numbered(12)

    def extract(self, signal: Signal) -> Floats:
        power = np.asfortranarray(chroma(signal))  # Reducing short rows is slow.
        return ratio(power, power.max(axis=1, keepdims=True))
