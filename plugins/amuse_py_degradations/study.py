"""The 14 degradations of Vatolkin's robustness study (Archives of Data Science A 5(1), 2018).

They follow the toolbox's presets, but add no delay, lose no audio and do not normalise.
"""

from collections.abc import Sequence
from typing import ClassVar

from amuse_py.plugin import Audio, Drawn, Floats, Host, InputPath, Plugin
from amuse_py_degradations.codecs import Mp3
from amuse_py_degradations.noise import Colour, Noise, Snr, Sound
from amuse_py_degradations.scenes import LiveScene, RadioScene, SmartphoneScene, VinylScene
from amuse_py_degradations.unit import Chain, Unit


class Quiet(Unit):
    factor: ClassVar[float]

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return audio.samples * self.factor


class ColouredNoise(Chain):
    colour: ClassVar[Colour]

    snr: Snr = 20
    """The signal-to-noise ratio in dB."""

    def units(self) -> Sequence[Unit]:
        return [Noise(colour=self.colour, snr=self.snr)]


class Quiet20(Quiet):
    """The study's "Quiet1": 20 % of the amplitude, which is 14.0 dB quieter."""

    name = "quiet_20"
    factor = 0.2


class Quiet40(Quiet):
    """The study's "Quiet2": 40 % of the amplitude, which is 8.0 dB quieter."""

    name = "quiet_40"
    factor = 0.4


class Quiet60(Quiet):
    """The study's "Quiet3": 60 % of the amplitude, which is 4.4 dB quieter."""

    name = "quiet_60"
    factor = 0.6


class Quiet80(Quiet):
    """The study's "Quiet4": 80 % of the amplitude, which is 1.9 dB quieter."""

    name = "quiet_80"
    factor = 0.8


class WhiteNoise(ColouredNoise):
    """The study's "Noise1": white noise (flat), 20 dB below the music."""

    name = "white_noise"
    colour = "white"


class PinkNoise(ColouredNoise):
    """The study's "Noise2": pink noise (−3 dB per octave), 20 dB below the music."""

    name = "pink_noise"
    colour = "pink"


class BlueNoise(ColouredNoise):
    """The study's "Noise3": blue noise (+3 dB per octave), 20 dB below the music."""

    name = "blue_noise"
    colour = "blue"


class VioletNoise(ColouredNoise):
    """The study's "Noise4": violet noise (+6 dB per octave), 20 dB below the music."""

    name = "violet_noise"
    colour = "violet"


class Live(LiveScene):
    """The study's "Live": a large hall, and pink noise at 40 dB. The RMS is kept."""

    name = "live"
    keeps_level = True


class Vinyl(VinylScene):
    """The study's "Vinyl": an old record player, with crackle, wow and noise. The RMS is kept."""

    name = "vinyl"
    keeps_level = True


class Radio(RadioScene):
    """The study's "Broadc": a slow compressor, then 2 % shorter and higher. The RMS is kept."""

    name = "radio"
    keeps_level = True


class Smartphone(SmartphoneScene):
    """The study's "Smart": a phone's microphone, compression, clipping and noise. The RMS is kept.

    That the study means the toolbox's recording preset, not its playback preset, is inferred.
    """

    name = "smartphone"
    keeps_level = True


class StrongCompression(Chain):
    """The study's "Compr": MP3 at 64 kbit/s. The RMS is kept.

    That the study means MP3 is inferred. For dynamic range compression, see `compressor`.
    """

    name = "strong_compression"
    keeps_level = True

    def units(self) -> Sequence[Unit]:
        return [Mp3(kbps=64)]


class OldDusty(Chain):
    """The study's "Dusty": the crackle of an old record, as loud as the music."""

    name = "old_dusty"

    snr: Snr = 0
    """The signal-to-noise ratio in dB. The study gives none; 0 is the toolbox's default."""
    sound_file: InputPath | None = None
    """The toolbox's `old_dusty_vinyl_recording.wav`, or another sound, in place of the stand-in."""

    def units(self) -> Sequence[Unit]:
        return [Sound(stand_in="old_dusty", file=self.sound_file, snr=self.snr)]


PLUGINS: list[type[Plugin]] = [
    *(Quiet20, Quiet40, Quiet60, Quiet80, Live, StrongCompression, Vinyl),
    *(WhiteNoise, PinkNoise, BlueNoise, VioletNoise, Radio, Smartphone, OldDusty),
]
