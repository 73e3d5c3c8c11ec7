"""The features that a training step gets when its task names none."""

from collections.abc import Sequence

from amuse_py.plugin import Feature, FeatureSet, Plugin, hookimpl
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
from amuse_py_features.recommended.non_music import NonMusic
from amuse_py_features.recommended.partials import BassLevels, TonalProfile
from amuse_py_features.recommended.pulse import BeatHistogram, PulseProfile, RhythmScale

FEATURES: list[type[Feature]] = [
    *(RelativeCepstrum, AttackSpectrum, BassLevels, LevelPercentiles, LevelSlopes),
    *(ModulationSpectrum, CepstralModulation, RippleSpectrum, BandCorrelation),
    *(PulseProfile, BeatHistogram, RhythmScale),
    *(PartialStability, PitchGlide, MelodicMotion, TonalProfile),
]


class RecommendedFeatures(FeatureSet):
    """A broad description of timbre, dynamics, modulation, rhythm and harmony: the default.

    No member depends on the track's level or on anything above 8 kHz, and each keeps its own
    rate, frame and hop. The bandwidth is measured, and the missing bands of narrow-band sound are
    estimated from those that it has.
    """

    name = "recommended"

    def members(self) -> Sequence[Feature]:
        return [feature() for feature in FEATURES]


PLUGINS: list[type[Plugin]] = [*FEATURES, RecommendedFeatures, NonMusic]


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    """These features have an entry point of their own, since most saved models need no others."""
    return PLUGINS
