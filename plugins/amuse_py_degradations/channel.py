"""A random recording channel, for augmenting training data."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

import numpy as np

from amuse_py.plugin import Audio, Drawn, Floats, Host
from amuse_py_degradations.codecs import Mp3
from amuse_py_degradations.compressor import Compressor
from amuse_py_degradations.dsp import amplitude
from amuse_py_degradations.filters import HighPass, LowPass, RandomEqualiser
from amuse_py_degradations.level import Clipping, Normalise
from amuse_py_degradations.noise import Clicks, RandomNoise
from amuse_py_degradations.rooms import Room
from amuse_py_degradations.timing import Wow
from amuse_py_degradations.unit import Chain, Ranged, Unit, between


class RandomChannel(Chain):
    """A random chain of room, equalising, wow, compression, clipping, noise, clicks and codec.

    Meant for augmenting training data. Each stage takes part by chance, at least one always does,
    and its settings come from broad ranges. It uses none of the study's presets or stand-ins.
    """

    name = "random_channel"
    keeps_level = True

    decibels: Annotated[float, Ranged(-120, 120)] = between(-18, 6)
    """The RMS of the result relative to the input, in dB."""

    def units(self) -> Sequence[Unit]:
        return [unit for _, unit in _stages()]

    def chosen(self, rng: np.random.Generator) -> Sequence[Unit]:
        while True:
            chosen = [unit for chance, unit in _stages() if rng.random() < chance]
            if len(chosen) > 1:
                return chosen

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return super().degrade(audio, drawn, host) * float(amplitude(self.decibels))


@cache
def _stages() -> Sequence[tuple[float, Unit]]:
    """Each unit with its chance, in the order in which they are applied."""
    return [
        (0.55, Room(decay=between(0.25, 3.5), direct=between(-12, 8), damping=between(0, 0.4))),
        (0.5, RandomEqualiser(spread=between(2, 9), tilt=between(-2, 2))),
        (0.2, HighPass(stop_edge=between(20, 400))),
        (0.15, LowPass(stop_edge=between(4000, 16000), optional=True)),
        (0.2, Wow(percent=between(0.2, 2), frequency=between(0.3, 6))),
        (1, Normalise()),  # The compressor's threshold is then relative to the peak.
        (
            0.25,
            Compressor(
                threshold=between(-50, -20),
                slope=between(0.3, 0.9),
                memory=between(0.02, 0.5),
                attack=between(0.002, 0.1),
                release=between(0.01, 0.5),
            ),
        ),
        (0.15, Clipping(percent=between(0.1, 10))),
        (0.45, RandomNoise(snr=between(5, 40), tilt=between(-6, 6), spread=between(0, 6))),
        (
            0.5,
            Clicks(
                snr=between(-6, 15),
                per_second=between(2, 100),
                unevenness=between(2, 10),
                hiss=between(0, 0.6),
                tilt=between(-4, 2),
                spread=between(2, 6),
            ),
        ),
        (0.05, Mp3(kbps=between(24, 128))),
    ]
