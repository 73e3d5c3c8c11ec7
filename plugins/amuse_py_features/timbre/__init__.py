"""Timbre: the waveform, the shape of the spectrum, its peaks and its auditory bands."""

from collections.abc import Sequence

from amuse_py.plugin import Feature, FeatureOrSet, FeatureSet, Plugin
from amuse_py_features import common
from amuse_py_features.timbre.bands import (
    BandCrest,
    BandFlatness,
    BarkBands,
    MagnitudeSpectrum,
    MelSpectrum,
    SubbandEnergyRatio,
)
from amuse_py_features.timbre.distribution import (
    SpectralBrightness,
    SpectralExtent,
    SpectralExtremaDistance,
    SpectralKurtosis,
    SpectralRegression,
    SpectralSkewness,
)
from amuse_py_features.timbre.envelope import Cmrare, DeltaMfcc, Lpc
from amuse_py_features.timbre.erb import ErbCentroid, ErbRms, ErbZeroCrossingRate
from amuse_py_features.timbre.partials import Roughness, SpectralIrregularity, SpectralPeaks
from amuse_py_features.timbre.pitch import (
    FundamentalFrequency,
    HarmonicEnergy,
    Inharmonicity,
    Tristimulus,
)
from amuse_py_features.timbre.waveform import (
    Duration,
    LowEnergy,
    PhaseDomainAngle,
    PhaseDomainDistance,
    RmsPeaks,
    ZeroCrossingDistance,
)

__all__ = [
    "PLUGINS",
    "Duration",
    "FundamentalFrequency",
    "Inharmonicity",
    "SpectralPeaks",
    "Timbre",
    "TimbreErb",
]

FROM_COMMON: list[type[Feature]] = [
    common.Mfcc,
    common.ZeroCrossingRate,
    common.Rms,
    common.SpectralCentroid,
    common.SpectralBandwidth,
    common.SpectralRolloff,
    common.SpectralContrast,
    common.SpectralFlux,
    common.SpectralFlatness,
]
TIMBRE: list[type[Feature]] = [
    DeltaMfcc,
    Lpc,
    Cmrare,
    ZeroCrossingDistance,
    LowEnergy,
    RmsPeaks,
    PhaseDomainAngle,
    PhaseDomainDistance,
    SpectralSkewness,
    SpectralKurtosis,
    SpectralExtent,
    SpectralBrightness,
    SpectralRegression,
    SpectralExtremaDistance,
    SpectralIrregularity,
    Roughness,
    HarmonicEnergy,
    Tristimulus,
    BandCrest,
    BandFlatness,
    SubbandEnergyRatio,
    BarkBands,
]
ERB: list[type[Feature]] = [ErbZeroCrossingRate, ErbRms, ErbCentroid]
OTHERS: list[type[Feature]] = [
    FundamentalFrequency,
    Inharmonicity,
    SpectralPeaks,
    MelSpectrum,
    MagnitudeSpectrum,
    Duration,
]


class Timbre(FeatureSet):
    """Time-domain, spectral, cepstral and phase-domain timbre: 258 columns after mean and std.

    It stands for the timbre set of Vatolkin's robustness study.
    """

    name = "timbre"

    def members(self) -> Sequence[FeatureOrSet]:
        return [feature() for feature in (*FROM_COMMON, *TIMBRE)]


class TimbreErb(FeatureSet):
    """`timbre` and three features in ten auditory bands: 159 values per frame.

    It stands for the timbre set for instruments of Vatolkin's robustness study, and has 477
    columns when taken at attack, onset and release. Its `cmrare` has blocks of 0.25 s, so that
    those three points of a note differ.
    """

    name = "timbre_erb"

    def members(self) -> Sequence[FeatureOrSet]:
        members = [*Timbre().members(), *(feature() for feature in ERB)]
        return [Cmrare(seconds=0.25) if isinstance(m, Cmrare) else m for m in members]


PLUGINS: list[type[Plugin]] = [*TIMBRE, *ERB, *OTHERS, Timbre, TimbreErb]
