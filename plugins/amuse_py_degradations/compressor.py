"""Dynamic range compression."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Drawn, Floats, Host, kernel
from amuse_py_degradations.dsp import EPSILON, amplitude, excerpt
from amuse_py_degradations.unit import Ranged, Unit

Seconds = Annotated[float, Ranged(1e-5, 60, log=True)]


class Compressor(Unit):
    """Turns loud passages down, with one gain for all channels and no make-up gain.

    The toolbox's `applyDynamicRangeCompression`. Where the running power of the channels' mean
    lies L dB above the threshold, the gain moves towards −slope × L dB. Each time is the 10 to 90 %
    rise time of a one-pole filter. Audio that stays below the threshold keeps its level.
    """

    name = "compressor"

    threshold: Annotated[float, Ranged(-120, 0)] = -40
    """The level in dB re full scale at which compression begins."""
    slope: Annotated[float, Ranged(0.01, 1)] = 0.9
    """The share of the excess that is removed; the ratio is 1 / (1 − slope)."""
    memory: Seconds = 0.1
    """The time in seconds over which power is averaged."""
    attack: Seconds = 0.01
    """The time in seconds for the gain to fall."""
    release: Seconds = 0.01
    """The time in seconds for the gain to recover."""
    lookahead: Annotated[float, Ranged(0, 10)] = 0.01
    """How far in seconds the gain runs ahead of the audio."""
    input_level: float | None = Field(None, ge=-120, le=0)
    """If given, first scale the 95th percentile of the samples' size to this many dB."""
    toolbox: bool = False
    """Delay the audio by the look-ahead and lose as much of its end, as the toolbox does."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        if self.input_level is not None:
            loud = np.quantile(np.abs(audio.mono().samples), 0.95, method="hazen")
            scale = amplitude(self.input_level) / loud if loud > EPSILON else 1
            audio = Audio(audio.samples * float(scale), audio.rate)
        ahead = math.floor(self.lookahead * audio.rate)
        if not self.toolbox:
            return audio.samples * self._gains(audio, audio.length + ahead)[ahead:]
        # With unequal times the toolbox runs another loop, which skips the first sample.
        skipped = int(self.attack != self.release)
        delay = 1 if skipped and ahead <= 1 else ahead + skipped
        late = excerpt(audio.samples[:, skipped:], -delay - skipped, audio.length - delay - skipped)
        return late * self._gains(audio, audio.length)

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        return times + self.lookahead if self.toolbox else times

    def _gains(self, audio: Audio, length: int) -> Floats:
        memory, attack, release = (
            -math.expm1(-2.2 / (audio.rate * time))
            for time in (self.memory, self.attack, self.release)
        )
        gains = np.empty(length, np.float32)
        _excess_power(audio.mono().samples[0], memory, 10 ** (-self.threshold / 10), gains)
        # numpy vectorises these on every processor; its power function only on some.
        np.log(gains, out=gains)
        gains *= -self.slope / 2
        np.exp(gains, out=gains)
        _smooth(gains, attack, release)
        return gains


# Both loops wait on their own last result, so each is written with one multiply-add in that path.
@kernel(fastmath={"contract"})
def _excess_power(samples: Floats, share: float, scale: float, excess: Floats) -> None:
    """The running power times `scale`, and at least 1. Silence follows the samples."""
    power = 0.0
    for index in range(len(excess)):
        sample = float(samples[index]) if index < len(samples) else 0.0
        fresh = share * scale * sample * sample + 1e-30  # Denormal numbers are slow.
        power = (1 - share) * power + fresh
        excess[index] = max(power, 1.0)


@kernel(fastmath={"contract", "nnan", "nsz"})
def _smooth(gains: Floats, attack: float, release: float) -> None:
    """Make each gain, in place, follow its wanted value from a start at 1."""
    gain = gains[0] = 1.0
    for index in range(1, len(gains)):
        falling = (1 - attack) * gain + attack * gains[index]
        rising = (1 - release) * gain + release * gains[index]
        gain = min(falling, rising) if attack > release else max(falling, rising)
        gains[index] = gain
