"""The features that nearly every study uses, with librosa's values."""

from collections.abc import Sequence

from amuse_py.plugin import Feature, FeatureSet, Plugin
from amuse_py_features.common.pulse import Onsets, OnsetStrength, Tempo
from amuse_py_features.common.spectral import (
    Chroma,
    Mfcc,
    SpectralBandwidth,
    SpectralCentroid,
    SpectralContrast,
    SpectralFlatness,
    SpectralFlux,
    SpectralRolloff,
)
from amuse_py_features.common.waveform import Rms, ZeroCrossingRate

__all__ = [
    "PLUGINS",
    "Chroma",
    "Common",
    "Mfcc",
    "OnsetStrength",
    "Onsets",
    "Rms",
    "SpectralBandwidth",
    "SpectralCentroid",
    "SpectralContrast",
    "SpectralFlatness",
    "SpectralFlux",
    "SpectralRolloff",
    "Tempo",
    "ZeroCrossingRate",
]

FEATURES: list[type[Feature]] = [
    Mfcc,
    SpectralCentroid,
    SpectralBandwidth,
    SpectralRolloff,
    SpectralContrast,
    SpectralFlux,
    SpectralFlatness,
    Chroma,
    ZeroCrossingRate,
    Rms,
    OnsetStrength,
    Onsets,
    Tempo,
]


class Common(FeatureSet):
    """MFCCs, spectral shape, chroma, level, onsets and tempo: 82 columns after mean and std."""

    name = "common"

    def members(self) -> Sequence[Feature]:
        return [feature() for feature in FEATURES]


PLUGINS: list[type[Plugin]] = [*FEATURES, Common]
