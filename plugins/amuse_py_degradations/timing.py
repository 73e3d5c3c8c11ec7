"""Units that move or resample the audio in time."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from amuse_py.plugin import AmuseError, Audio, Drawn, Floats, Host
from amuse_py_degradations import sinc
from amuse_py_degradations.dsp import excerpt, nearest
from amuse_py_degradations.unit import Ranged, Unit

BLOCK = 1 << 14
KNOTS_PER_PERIOD = 512
"""Straight lines between so many points follow a sine to within 2e-5 of its height."""


class Delay(Unit):
    """Puts silence in front of the audio. The toolbox's `applyDelay`."""

    name = "delay"

    samples: Annotated[int, Ranged(1, 1 << 25)] = 1
    """The length of the silence in samples, at the audio's own rate."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return excerpt(audio.samples, -self.samples, audio.length)

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        return times + self.samples / rate


class SpeedUp(Unit):
    """Plays the audio faster and higher, or slower and lower, like a tape.

    The toolbox's `applySpeedup`. The length is multiplied by (100 − percent) / 100, and the pitch
    by the inverse of that.
    """

    name = "speed_up"

    percent: Annotated[float, Ranged(-300, 90)] = 3
    """How much shorter the audio becomes; a negative value slows it down."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        # The toolbox's fraction: the product of its two terms is about 2^27.
        down = nearest(math.sqrt(2**27 * 100 / (100 - self.percent)))
        return sinc.resample(audio.samples, nearest(2**27 / down), down)

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        return times * (100 - self.percent) / 100


class Wow(Unit):
    """Makes the speed waver, like an off-centre record or, at several hertz, a fluttering tape.

    The toolbox's `applyWowResampling`. Time t moves to t + a sin(2πft) / (2πf), where a is
    percent / 100. Over the last 1 / (2πf) seconds the displacement fades out, so that the clip
    keeps its length and its end; moved times leave that out of account.
    """

    name = "wow"

    percent: Annotated[float, Ranged(0.001, 30)] = 1.5
    """The largest change of speed."""
    frequency: Annotated[float, Ranged(0.01, 100, log=True)] = 0.5
    """How often in a second the speed rises and falls."""
    oversampling: int = Field(5, ge=1, le=1024)
    """Positions are rounded to this fraction of a sample."""
    toolbox: bool = False
    """Warp only whole periods, as the toolbox does. A shorter clip is warped all the same."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        period = audio.rate / self.frequency
        whole = nearest(math.floor(audio.length / period) * period)
        if self.toolbox and whole:
            # The toolbox counts from 1, both in the audio and in its oversampled copy.
            knots = np.arange(1.0, whole + 2)
            for part in np.array_split(knots, whole // BLOCK + 1):
                part -= self._lag(part, period) + 1 / self.oversampling
            warped = sinc.read(audio.samples, knots, 1, whole, self.oversampling)
            return np.hstack([warped, audio.samples[:, whole:]])
        step = math.ceil(min(period, audio.length) / KNOTS_PER_PERIOD)
        numbers = np.arange(0.0, audio.length + step, step)
        fade = np.clip((audio.length - 1 - numbers) / min(period / (2 * np.pi), audio.length), 0, 1)
        knots = numbers - fade * self._lag(numbers, period)
        return sinc.read(audio.samples, knots, step, audio.length, self.oversampling)

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        return times + self._displacement(times, 1 / self.frequency)

    def _displacement(self, times: Floats, period: float) -> Floats:
        radians = 2 * np.pi / period
        return np.sin(radians * times) * (self.percent / 100 / radians)

    def _lag(self, times: Floats, period: float) -> Floats:
        """How far before each moment of the output its source lies."""
        lag = np.zeros_like(times)
        # Each round multiplies the error by at most percent / 100.
        for _ in range(math.ceil(math.log(1e-11, self.percent / 100))):
            lag = self._displacement(times - lag, period)
        return lag


class Aliasing(Unit):
    """Samples the audio at a lower rate without a filter, so that high frequencies fold down.

    The toolbox's `applyAliasing`. The result is brought back to the audio's own rate, and may be a
    few samples longer or shorter. Audio that is not above the lower rate is an error.
    """

    name = "aliasing"

    rate: Annotated[int, Ranged(100, 192_000)] = 4000
    """The lower rate in Hz."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        if self.rate >= audio.rate:
            raise AmuseError(f"aliasing at {self.rate} Hz cannot affect audio at {audio.rate} Hz")
        times = np.arange(max(nearest(audio.length * self.rate / audio.rate), 1)) / self.rate
        before = np.floor(times * audio.rate)
        # Rounding errors settle the ties, so this is the toolbox's arithmetic to the letter.
        later = times >= (before / audio.rate + (before + 1) / audio.rate) / 2
        picked = audio.samples.take((before + later).astype(np.intp), axis=1, mode="clip")
        return sinc.resample(picked, audio.rate, self.rate)
