"""The toolbox's scenes that the study also uses, each written once for both."""

from collections.abc import Sequence
from typing import ClassVar

from amuse_py.plugin import InputPath
from amuse_py_degradations.compressor import Compressor
from amuse_py_degradations.level import Clipping, Normalise
from amuse_py_degradations.noise import Noise, Sound
from amuse_py_degradations.rooms import ImpulseResponse
from amuse_py_degradations.synthetic import ResponseName
from amuse_py_degradations.timing import SpeedUp, Wow
from amuse_py_degradations.unit import Chain, Unit


class Scene(Chain):
    toolbox: ClassVar[bool] = False
    """Whether the units keep the toolbox's delays."""


class ResponseScene(Scene):
    response_file: InputPath | None = None
    """The toolbox's own impulse response, or another, in place of the stand-in."""

    def through(self, stand_in: ResponseName) -> Unit:
        return ImpulseResponse(
            stand_in=stand_in,
            file=self.response_file,
            timing="toolbox" if self.toolbox else "aligned",
        )


class LiveScene(ResponseScene):
    def units(self) -> Sequence[Unit]:
        return [self.through("great_hall"), Noise(colour="pink", snr=40)]


class RadioScene(Scene):
    def units(self) -> Sequence[Unit]:
        times = {"memory": 0.3, "attack": 0.2, "release": 0.2, "lookahead": 0.2}
        return [
            Compressor(threshold=-40, slope=0.6, toolbox=self.toolbox, **times),
            SpeedUp(percent=2),
        ]


class SmartphoneScene(ResponseScene):
    def units(self) -> Sequence[Unit]:
        return [
            self.through("phone_microphone"),
            Normalise(),
            Compressor(threshold=-35, slope=0.5, memory=0.2, toolbox=self.toolbox),
            # The toolbox asks for 0.3 % under a name that its unit does not read.
            Clipping(percent=1),
            Noise(colour="pink", snr=35),
        ]


class VinylScene(ResponseScene):
    sound_file: InputPath | None = None
    """The toolbox's `old_dusty_vinyl_recording.wav`, or another sound, in place of the stand-in."""

    def units(self) -> Sequence[Unit]:
        return [
            self.through("vinyl_player"),
            Sound(stand_in="old_dusty", file=self.sound_file, snr=40),
            Wow(percent=1.3, frequency=0.55, toolbox=self.toolbox),
            Noise(colour="pink", snr=40),
        ]
