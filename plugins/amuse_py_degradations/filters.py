"""Band limits and random equalising."""

import math
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from amuse_py.plugin import AmuseError, Audio, Drawn, Floats, Host
from amuse_py_degradations.dsp import FULL_SCALE, at_level_of, convolve, equaliser
from amuse_py_degradations.unit import Ranged, Unit, extent

HIGHEST = 192_000
OCTAVES = np.arange(-5.0, 5.5)
"""The points of a random curve, in octaves from 1 kHz."""


class BandLimit(Unit):
    """A Hamming-windowed sinc filter without delay, 6 dB down midway between its two edges."""

    stop_edge: Annotated[float, Ranged(1, HIGHEST, log=True)] = 200
    """Where the stop band begins, in Hz."""
    pass_edge: float | None = Field(None, ge=1, le=HIGHEST)
    """Where the pass band ends, in Hz; by default an octave from `stop_edge`."""
    toolbox: bool = False
    """Clip the result at full scale and multiply it by 0.999, as the toolbox does."""

    def filtered(self, audio: Audio, pass_edge: float) -> Floats:
        if (cut_off := (self.stop_edge + pass_edge) / 2) >= audio.rate / 2:
            raise AmuseError(
                f"{self.name} cuts off at {cut_off:g} Hz, "
                f"but audio at {audio.rate} Hz ends at {audio.rate / 2:g} Hz"
            )
        response = _windowed_sinc(self.stop_edge, pass_edge, audio.rate)
        result = convolve(audio.samples, response, response.length // 2)
        return FULL_SCALE * np.clip(result, -1, 1) if self.toolbox else result


class HighPass(BandLimit):
    """Removes low frequencies.

    The toolbox's `applyHighpassFilter`: a Hamming-windowed sinc without delay, 6 dB down midway
    between the two edges. A cut-off above the audio's band is an error.
    """

    name = "high_pass"

    @model_validator(mode="after")
    def _edges_in_order(self) -> Self:
        if self.pass_edge and self.pass_edge < extent(self.stop_edge)[1] + 1:
            raise ValueError("pass_edge must lie at least 1 Hz above stop_edge")
        return self

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return self.filtered(audio, self.pass_edge or 2 * self.stop_edge)


class LowPass(BandLimit):
    """Removes high frequencies.

    The toolbox's `applyLowpassFilter`: a Hamming-windowed sinc without delay, 6 dB down midway
    between the two edges.
    """

    name = "low_pass"

    optional: bool = False
    """Let audio through that has nothing above the cut-off, which is otherwise an error."""

    @model_validator(mode="after")
    def _edges_in_order(self) -> Self:
        if self.pass_edge and self.pass_edge > extent(self.stop_edge)[0] - 1:
            raise ValueError("pass_edge must lie at least 1 Hz below stop_edge")
        return self

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        pass_edge = self.pass_edge or self.stop_edge / 2
        if self.optional and self.stop_edge + pass_edge >= audio.rate:
            return audio.samples
        return self.filtered(audio, pass_edge)


@lru_cache(maxsize=8)
def _windowed_sinc(stop_edge: float, pass_edge: float, rate: int) -> Audio:
    half = math.ceil(1.66 * rate / abs(stop_edge - pass_edge))
    width = (stop_edge + pass_edge) / rate
    lags = np.arange(-half, half + 1)
    low = width * np.sinc(width * lags)
    ideal = low if pass_edge < stop_edge else (lags == 0) - low
    return Audio(ideal * np.hamming(len(lags)), rate)


class RandomCurve(Unit):
    """Has a frequency response that joins random gains at the octaves from 31 Hz to 32 kHz."""

    seeded = True

    spread: Annotated[float, Ranged(0, 30)] = 6
    """The standard deviation in dB of the gain at each octave."""
    tilt: Annotated[float, Ranged(-12, 12)] = 0
    """A slope in dB per octave, added to the random gains."""

    def response(self, rate: int, rng: np.random.Generator) -> Audio:
        gains = rng.normal(self.tilt * OCTAVES, self.spread)
        return equaliser(1000 * 2**OCTAVES, gains, rate)


class RandomEqualiser(RandomCurve):
    """Colours the audio with a random, smooth, minimum-phase equaliser, and keeps its RMS."""

    name = "random_equaliser"

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        response = self.response(audio.rate, np.random.default_rng(drawn["seed"]))
        return at_level_of(audio.samples, convolve(audio.samples, response))
