"""The 20 presets of the Audio Degradation Toolbox (Mauch and Ewert, ISMIR 2013).

They give the toolbox's output: its delays, and a peak of 0.999.
"""

from collections.abc import Sequence
from typing import ClassVar

from amuse_py.plugin import Audio, Drawn, Floats, Host, InputPath, Plugin
from amuse_py_degradations.codecs import Mp3
from amuse_py_degradations.compressor import Compressor
from amuse_py_degradations.filters import HighPass, LowPass
from amuse_py_degradations.level import Clipping, HarmonicDistortion, Normalise
from amuse_py_degradations.noise import Noise, Sound
from amuse_py_degradations.scenes import (
    LiveScene,
    RadioScene,
    ResponseScene,
    Scene,
    SmartphoneScene,
    VinylScene,
)
from amuse_py_degradations.timing import Aliasing, Delay, SpeedUp, Wow
from amuse_py_degradations.unit import Unit


class Preset(Scene):
    toolbox = True

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return Normalise().degrade(Audio(super().degrade(audio, drawn, host), audio.rate), {}, host)


class Pub(Preset):
    snr: ClassVar[float]

    sound_file: InputPath | None = None
    """The toolbox's `restaurant08.wav`, or another sound, in place of the stand-in."""

    def units(self) -> Sequence[Unit]:
        return [Sound(stand_in="pub", file=self.sound_file, snr=self.snr)]


class LiveRecording(Preset, LiveScene):
    """The toolbox's large hall, with pink noise at 40 dB. The audio comes 30 ms late."""

    name = "adt.liveRecording"


class RadioBroadcast(Preset, RadioScene):
    """The toolbox's slow compressor and 2 % speed-up. The audio comes 0.2 s late and loses its end.

    Of a shorter clip only silence remains; `radio` has no such fault.
    """

    name = "adt.radioBroadcast"


class SmartPhonePlayback(Preset, ResponseScene):
    """The toolbox's phone loudspeaker, with pink noise at 40 dB. The audio comes 9 ms late."""

    name = "adt.smartPhonePlayback"

    def units(self) -> Sequence[Unit]:
        return [self.through("phone_speaker"), Noise(colour="pink", snr=40)]


class SmartPhoneRecording(Preset, SmartphoneScene):
    """The toolbox's phone microphone, compressor, 1 % clipping and pink noise at 35 dB.

    The audio comes 19 ms late, and times move by the toolbox's estimate of 28 ms.
    """

    name = "adt.smartPhoneRecording"


class VinylRecording(Preset, VinylScene):
    """The toolbox's record player of 1960, with wow, and crackle and pink noise at 40 dB each."""

    name = "adt.vinylRecording"


class PubEnvironment(Pub):
    """The toolbox's pub noise at 15 dB, a preset up to its version 0.11."""

    name = "adt.pubEnvironment"
    snr = 15


class AddSound(Pub):
    """The toolbox's pub noise at 10 dB."""

    name = "adt.unit_addSound"
    snr = 10


class DopBandPass(Preset):
    """The toolbox's band-pass from 200 to 4,000 Hz, a preset of its 2014 revision."""

    name = "adt.dopBandPass"

    def units(self) -> Sequence[Unit]:
        return [
            LowPass(pass_edge=4000, stop_edge=6000, toolbox=True, optional=True),
            HighPass(stop_edge=66.66, pass_edge=200, toolbox=True),
        ]


class StrongMp3Compression(Preset):
    """The toolbox's MP3 at 64 kbit/s."""

    name = "adt.strongMp3Compression"

    def units(self) -> Sequence[Unit]:
        return [Mp3(kbps=64)]


class AddNoise(Preset):
    """The toolbox's pink noise at 10 dB."""

    name = "adt.unit_addNoise"

    def units(self) -> Sequence[Unit]:
        return [Noise(colour="pink", snr=10)]


class ApplyAliasing(Preset):
    """The toolbox's aliasing at 4,000 Hz."""

    name = "adt.unit_applyAliasing"

    def units(self) -> Sequence[Unit]:
        return [Aliasing(rate=4000)]


class ApplyClippingAlternative(Preset):
    """The toolbox's clipping of 10 % of the samples."""

    name = "adt.unit_applyClippingAlternative"

    def units(self) -> Sequence[Unit]:
        return [Clipping(percent=10)]


class ApplyDelay(Preset):
    """The toolbox's delay of 22,050 samples, at any rate."""

    name = "adt.unit_applyDelay"

    def units(self) -> Sequence[Unit]:
        return [Delay(samples=22050)]


class ApplyDynamicRangeCompression(Preset):
    """The toolbox's 10:1 compressor. The audio comes 10 ms late and loses its end."""

    name = "adt.unit_applyDynamicRangeCompression"

    def units(self) -> Sequence[Unit]:
        return [Compressor(toolbox=True)]


class ApplyHarmonicDistortion(Preset):
    """The toolbox's harmonic distortion, five times over."""

    name = "adt.unit_applyHarmonicDistortion"

    def units(self) -> Sequence[Unit]:
        return [HarmonicDistortion(passes=5)]


class ApplyHighpassFilter(Preset):
    """The toolbox's high-pass that stops below 1,000 Hz and passes from 2,000 Hz."""

    name = "adt.unit_applyHighpassFilter"

    def units(self) -> Sequence[Unit]:
        return [HighPass(stop_edge=1000, toolbox=True)]


class ApplyLowpassFilter(Preset):
    """The toolbox's low-pass that passes up to 400 Hz and stops from 800 Hz."""

    name = "adt.unit_applyLowpassFilter"

    def units(self) -> Sequence[Unit]:
        return [LowPass(stop_edge=800, toolbox=True)]


class ApplyMp3Compression(Preset):
    """The toolbox's MP3 at 32 kbit/s, without the delay that it leaves by mistake."""

    name = "adt.unit_applyMp3Compression"

    def units(self) -> Sequence[Unit]:
        return [Mp3(kbps=32)]


class ApplySpeedup(Preset):
    """The toolbox's 5 % speed-up."""

    name = "adt.unit_applySpeedup"

    def units(self) -> Sequence[Unit]:
        return [SpeedUp(percent=5)]


class ApplyWowResampling(Preset):
    """The toolbox's wow of 3 % at 0.5 Hz."""

    name = "adt.unit_applyWowResampling"

    def units(self) -> Sequence[Unit]:
        return [Wow(percent=3, frequency=0.5, toolbox=True)]


PLUGINS: list[type[Plugin]] = [
    *(LiveRecording, RadioBroadcast, SmartPhonePlayback, SmartPhoneRecording, VinylRecording),
    *(StrongMp3Compression, PubEnvironment, DopBandPass, AddNoise, AddSound, ApplyAliasing),
    *(ApplyClippingAlternative, ApplyDelay, ApplyDynamicRangeCompression, ApplyHarmonicDistortion),
    *(ApplyHighpassFilter, ApplyLowpassFilter, ApplyMp3Compression, ApplySpeedup),
    ApplyWowResampling,
]
