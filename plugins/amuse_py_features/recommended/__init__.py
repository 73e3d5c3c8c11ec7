"""The features that a training step gets when its task names none."""

from collections.abc import Sequence

from amuse_py.plugin import Feature, FeatureSet, Plugin
from amuse_py_features.common import SpectralContrast
from amuse_py_features.recommended.envelopes import (
    AttackSpectrum,
    LevelPercentiles,
    LevelSlopes,
    RelativeCepstrum,
)
from amuse_py_features.recommended.modulation import (
    BandCorrelation,
    CepstralModulation,
    ModulationSpectrum,
    RippleSpectrum,
)
from amuse_py_features.recommended.motion import MelodicMotion, PartialStability, PitchGlide
from amuse_py_features.recommended.partials import BassLevels, TonalProfile
from amuse_py_features.recommended.pulse import BeatHistogram, PulseProfile, RhythmScale

FEATURES: list[type[Feature]] = [
    *(RelativeCepstrum, AttackSpectrum, BassLevels, LevelPercentiles, LevelSlopes),
    *(ModulationSpectrum, CepstralModulation, RippleSpectrum, BandCorrelation),
    *(PulseProfile, BeatHistogram, RhythmScale),
    *(PartialStability, PitchGlide, MelodicMotion, TonalProfile),
]


class Recommended(FeatureSet):
    """A broad description of timbre, dynamics, modulation, rhythm and harmony: the default.

    No member depends on the track's level, and each keeps its own rate, frame and hop.
    """

    name = "recommended"

    def members(self) -> Sequence[Feature]:
        contrast = SpectralContrast(sample_rate=22050, frame=2048, hop=512)
        return [*(feature() for feature in FEATURES), contrast]


PLUGINS: list[type[Plugin]] = [*FEATURES, Recommended]
