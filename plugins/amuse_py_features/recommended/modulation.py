"""How fast the envelopes of the bands fluctuate, and which of them fluctuate together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from amuse_py.plugin import Floats, Signal, TrackFeature, shared
from amuse_py_features.filters import cosine_bank
from amuse_py_features.recommended.envelopes import (
    BANDS,
    FRAME_RATE,
    EnvelopeFeature,
    envelopes,
    levels,
)
from amuse_py_features.recommended.series import (
    Complexes,
    grouped,
    names,
    rate_bank,
    upto,
    window_spectra,
)

WINDOW = 1024
"""The length of an analysis window in frames: 5.9 s."""
RATES = 12
VARIANCE_FLOOR = 1e-5
"""Added to variances of levels, in nepers squared, so that a steady sound gives steady values."""


def _rates() -> Floats:
    return rate_bank(WINDOW, FRAME_RATE, 0.4, 70, RATES)


@shared
def covariances(signal: Signal) -> Complexes:
    """The complex covariance of the bands' levels at each rate, shape (rates, bands, bands)."""
    total, windows = np.zeros((RATES, BANDS, BANDS), np.complex128), 0
    for spectra in window_spectra(levels(signal, 1), WINDOW):
        windows += spectra.shape[1]
        for matrix, weights in zip(total, _rates(), strict=True):
            first, last = np.flatnonzero(weights)[[0, -1]]
            inside = slice(first, last + 1)
            part = (spectra[:, :, inside] * np.sqrt(weights[inside])).reshape(BANDS, -1)
            matrix += part @ part.conj().T
    return total / windows


def _variances(signal: Signal, patterns: Floats | Complexes) -> Floats:
    """The variance of each weighted sum of the bands' levels, shape (patterns, rates)."""
    return np.vecdot(patterns, patterns @ covariances(signal)).real.T.clip(0) + VARIANCE_FLOOR


class ModulationSpectrum(EnvelopeFeature, TrackFeature):
    """How deeply the amplitude of eight bands is modulated at twelve rates from 0.4 to 70 Hz.

    Each of the 40 envelopes of `relative_cepstrum` is divided by its mean. In windows of 6 s, the
    magnitudes of its spectrum are averaged under triangles whose centres lie a factor of 1.6
    apart (after McKinney and Breebaart 2003). `depth`, by band and then rate, is the mean of
    ln(magnitude + 0.0005) over the windows and over five neighbouring envelopes. `variety` is
    ln(0.02 + its standard deviation over the windows), averaged over two bands and two rates.
    Silence gives ln 0.0005 and ln 0.02.
    """

    name = "modulation_spectrum"

    def columns(self) -> Sequence[str]:
        depth = names(self.name, "depth", upto(8), upto(RATES))
        return depth + names(self.name, "variety", upto(4), upto(RATES // 2))

    def extract(self, signal: Signal) -> Floats:
        amplitude, bank = envelopes(signal), _rates().T / _rates().sum(axis=1)
        batches = window_spectra(amplitude / amplitude.mean(axis=1, keepdims=True), WINDOW)
        sizes = np.concatenate([np.abs(spectra) @ bank for spectra in batches], axis=1)
        depths = grouped(np.log(sizes + 5e-4), 5)
        variety = np.log(depths.std(axis=1) + 0.02).reshape(4, 2, -1, 2).mean(axis=(1, 3))
        return np.append(depths.mean(axis=1), variety)


class CepstralModulation(EnvelopeFeature, TrackFeature):
    """How much each of the first 16 cepstral coefficients varies at six rates from 0.5 to 55 Hz.

    The logarithm of the variance, plus 0.00001, that a coefficient of `relative_cepstrum` has in
    two neighbouring rates of `modulation_spectrum`; by coefficient and then rate (after Lee et al.
    2009). Silence gives ln 0.00001.
    """

    name = "cepstral_modulation"

    def columns(self) -> Sequence[str]:
        return names(self.name, upto(16), upto(RATES // 2))

    def extract(self, signal: Signal) -> Floats:
        return np.log(grouped(_variances(signal, cosine_bank(BANDS)[:16]).T, 2).T)


class RippleSpectrum(EnvelopeFeature, TrackFeature):
    """Joint modulation in time and frequency: the strength and direction of moving ripples.

    The levels of the 40 bands of `relative_cepstrum` are split by the rates of
    `modulation_spectrum` and by six densities: 1, 2, 3–4, 5–7, 8–12 and 13–19 cycles across the
    bands (after Chi, Ru and Shamma 2005). `power` is the logarithm of the mean variance plus
    0.00001; `rise` is the log ratio of rising to falling ripples, averaged over three rates.
    Silence gives ln 0.00001 and 0.
    """

    name = "ripple_spectrum"

    def columns(self) -> Sequence[str]:
        power = names(self.name, "power", upto(6), upto(RATES))
        return power + names(self.name, "rise", upto(6), upto(RATES // 3))

    def extract(self, signal: Signal) -> Floats:
        taper = np.hanning(BANDS + 2)[1:-1]
        waves = np.exp(2j * np.pi * np.outer(upto(19), np.arange(BANDS)) / BANDS)
        waves *= taper / np.linalg.norm(taper)
        edges = np.array([0, 1, 2, 4, 7, 12, 19])
        rising, falling = (
            np.add.reduceat(_variances(signal, patterns), edges[:-1]) / np.diff(edges)[:, None]
            for patterns in (waves, waves.conj())
        )
        rise = grouped(np.log(rising / falling).T, 3).T
        return np.append(np.log((rising + falling) / 2), rise)


class BandCorrelation(EnvelopeFeature, TrackFeature):
    """Which of eight bands rise and fall together, slowly, at the pace of notes, and fast.

    The correlation r between the levels of two bands of `modulation_spectrum`, within its rates
    of 0.4–1.6, 2.6–11 and 17–70 Hz, given as artanh(0.98 r) (after McDermott and Simoncelli 2011).
    Silence gives 0.
    """

    name = "band_correlation"

    def columns(self) -> Sequence[str]:
        pairs = [f"{low}_{high}" for low, high in combinations(upto(8), 2)]
        return names(self.name, ["slow", "medium", "fast"], pairs)

    def extract(self, signal: Signal) -> Floats:
        joint = covariances(signal).real.reshape(3, 4, 8, 5, 8, 5).mean(axis=(1, 3, 5))
        spread = np.sqrt(np.diagonal(joint, axis1=1, axis2=2) + VARIANCE_FLOOR)
        low, high = np.triu_indices(8, 1)
        return np.arctanh(0.98 * joint[:, low, high] / (spread[:, low] * spread[:, high]))
