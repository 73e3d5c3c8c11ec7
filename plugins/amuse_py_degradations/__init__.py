"""First-party plugins: degradations."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_degradations import study, toolbox
from amuse_py_degradations.adaptive import AdaptiveEqualiser, MfccAdaptation
from amuse_py_degradations.channel import RandomChannel
from amuse_py_degradations.codecs import Aac, Mp3, Opus
from amuse_py_degradations.compressor import Compressor
from amuse_py_degradations.filters import HighPass, LowPass, RandomEqualiser
from amuse_py_degradations.level import (
    Clipping,
    Gain,
    HarmonicDistortion,
    Identity,
    Normalise,
    Overdrive,
)
from amuse_py_degradations.noise import Clicks, Noise, RandomNoise, Sound
from amuse_py_degradations.rooms import ImpulseResponse, Room
from amuse_py_degradations.timing import Aliasing, Delay, SpeedUp, Wow
from amuse_py_degradations.vocoder import PitchShift, TimeStretch

UNITS: list[type[Plugin]] = [
    *(Gain, Normalise, Clipping, Overdrive, HarmonicDistortion, Compressor),
    *(Noise, RandomNoise, Clicks, Sound),
    *(HighPass, LowPass, RandomEqualiser, AdaptiveEqualiser, MfccAdaptation),
    *(ImpulseResponse, Room),
    *(Delay, SpeedUp, Wow, Aliasing, TimeStretch, PitchShift),
    *(Mp3, Opus, Aac),
]


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [Identity, *UNITS, *study.PLUGINS, *toolbox.PLUGINS, RandomChannel]
