"""Units that add something: noise, clicks or a recording."""

from abc import abstractmethod
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np

from amuse_py.plugin import Audio, Drawn, Floats, Host, InputPath, kernel
from amuse_py_degradations import synthetic
from amuse_py_degradations.dsp import amplitude, convolve, energies, minimum_phase
from amuse_py_degradations.filters import RandomCurve
from amuse_py_degradations.recordings import converted, read_recording
from amuse_py_degradations.unit import Ranged, Unit

Snr = Annotated[float, Ranged(-100, 140)]
Colour = Literal["white", "pink", "brown", "blue", "violet"]
EXPONENTS = {"pink": 0.5, "brown": 1, "blue": -0.5, "violet": -1}
ZEROS, POLES = 3, 6


class Addition(Unit):
    """Adds to each channel at a ratio of whole-clip energies. A silent channel receives nothing."""

    snr: Snr = 20
    """The signal-to-noise ratio in dB: of each channel's energy over the whole clip."""

    @abstractmethod
    def added_signal(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        """A new float32 array with the shape of the audio, at any level, and not silent."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        added = self.added_signal(audio, drawn, host)
        wanted, actual = energies(audio.samples), energies(added)
        ratios = np.divide(wanted, actual, out=np.zeros_like(wanted), where=actual > 0)
        added *= (np.sqrt(ratios) * amplitude(-self.snr)).astype(np.float32)[:, None]
        added += audio.samples
        return added


class Noise(Addition):
    """Adds white, pink, brown, blue or violet noise, independent in each channel.

    The toolbox's `addNoise`: uniform noise through a filter fitted to the colour. The slope goes on
    below hearing, so half of pink noise's power and 98 % of brown's lie under 20 Hz. Silence stays
    silence.
    """

    name = "noise"
    seeded = True

    colour: Colour = "pink"
    """The slope: 0, −3, −6, +3 or +6 dB per octave."""

    def added_signal(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        noise = uniform(drawn["seed"], audio.channels, audio.length)
        if self.colour != "white":
            for channel in noise:
                _filter(channel, *_colouring(EXPONENTS[self.colour], audio.rate))
        return noise


class RandomNoise(RandomCurve, Addition):
    """Adds steady noise with a random, smooth spectrum. Silence stays silence."""

    name = "random_noise"

    def added_signal(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        noise = uniform(drawn["seed"], audio.channels, audio.length)
        return convolve(noise, self.response(audio.rate, np.random.default_rng(drawn["seed"])))


class Clicks(RandomCurve, Addition):
    """Adds clicks at random moments, with a random, smooth spectrum.

    Every clip gets at least one, and all channels get the same. Silence stays silence.
    """

    name = "clicks"

    per_second: Annotated[float, Ranged(0.01, 10_000, log=True)] = 10
    """The mean number of clicks in a second."""
    unevenness: Annotated[float, Ranged(0, 20)] = 6
    """The standard deviation in dB of the clicks' sizes."""
    hiss: Annotated[float, Ranged(0, 1)] = 0
    """The share of the added energy that is steady noise with the clicks' spectrum."""

    def added_signal(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        rng = np.random.default_rng(drawn["seed"])
        response = self.response(audio.rate, rng)
        count = max(rng.poisson(self.per_second * audio.seconds), 1)
        sizes = amplitude(rng.normal(0, self.unevenness, count))
        train = synthetic.impulses(sizes, audio.length, rng)
        if self.hiss:
            noise = uniform(drawn["seed"], 1, audio.length)
            train *= np.sqrt((1 - self.hiss) / energies(train))
            train += noise * float(np.sqrt(self.hiss / energies(noise)[0]))
        return np.tile(convolve(train, response), (audio.channels, 1))


class Sound(Addition):
    """Adds a recording, repeated for as long as the audio lasts.

    The toolbox's `addSound`. The recording plays from its first sample, or from its first sound if
    the clip would be over by then. Silence stays silence.
    """

    name = "sound"

    snr: Snr = 0
    """The signal-to-noise ratio in dB: of each channel's energy over the whole clip."""
    stand_in: synthetic.SoundName = "old_dusty"
    """Which of the toolbox's recordings to imitate when there is no `file`."""
    file: InputPath | None = None
    """Your own recording. It is mixed to mono unless it has as many channels as the audio."""

    def added_signal(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        if self.file:
            recording = read_recording(self.file, host)
        else:
            recording = synthetic.sound(self.stand_in, audio.rate)
        sound = converted(recording, audio.rate, audio.channels).samples
        if not sound[:, : audio.length].any():
            sound = sound[:, sound.any(axis=0).argmax() :]
        looped = np.empty_like(audio.samples)
        for start in range(0, audio.length, sound.shape[1]):
            looped[:, start : start + sound.shape[1]] = sound[:, : audio.length - start]
        return looped


def uniform(seed: int, channels: int, length: int) -> Floats:
    """Uniform noise at an arbitrary level; 16 raw bits cost a fraction of `Generator.random`."""
    bits = np.random.SFC64(seed).random_raw(channels * length // 4 + 1)
    whole = bits.view(np.int16)[: channels * length].reshape(channels, length)
    return np.add(whole, np.float32(0.5))


@lru_cache(maxsize=16)
def _colouring(exponent: float, rate: int) -> tuple[Floats, Floats]:
    """b0..b3 and a1..a6 of the filter nearest to 1 / f^exponent, by weighted equation error."""
    hertz = np.linspace(0, rate / 2, 4097)
    wanted = minimum_phase(-exponent * np.log(np.where(hertz > 0, hertz, 1)))[:, None]
    delays = np.exp(-2j * np.pi * np.outer(hertz / rate, np.arange(POLES + 1)))
    terms = np.hstack([delays[:, : ZEROS + 1], -wanted * delays[:, 1:], wanted])
    terms /= np.sqrt(hertz + 1)[:, None]
    system = np.vstack([terms.real, terms.imag])
    solution = np.linalg.lstsq(system[:, :-1], system[:, -1])[0]
    poles = np.roots([1, *solution[ZEROS + 1 :]])
    # Brown noise's fit is unstable at high rates. A mirrored pole gives the same colour.
    stable = np.poly(np.where(np.abs(poles) > 1, 1 / poles.conj(), poles)).real
    return solution[: ZEROS + 1] / solution[0], np.ascontiguousarray(stable[1:])


@kernel(fastmath={"contract"})
def _filter(samples: Floats, forward: Floats, back: Floats) -> None:
    """Filter in place, from rest. The newest output enters last, so that little waits for it."""
    b0, b1, b2, b3 = forward
    a1, a2, a3, a4, a5, a6 = -back
    x1 = x2 = x3 = y1 = y2 = y3 = y4 = y5 = y6 = 0.0
    for index in range(len(samples)):
        x0 = float(samples[index])
        y0 = b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
        y0 = y0 + a6 * y6 + a5 * y5 + a4 * y4 + a3 * y3 + a2 * y2 + a1 * y1
        samples[index] = y0
        x1, x2, x3 = x0, x1, x2
        y1, y2, y3, y4, y5, y6 = y0, y1, y2, y3, y4, y5
