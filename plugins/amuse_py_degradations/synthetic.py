"""Synthetic stand-ins for the toolbox's recordings, whose licences do not let us ship them.

They match measurements of the recordings, not their waveforms. `third_octaves.csv` holds the
spectra in dB: a response's mean power in each band, and each band's share of a sound's power.
"""

import math
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from amuse_py.plugin import Audio, Floats
from amuse_py_degradations.dsp import amplitude, convolve, curve_at, energies, equaliser, excerpt

ResponseName = Literal[
    "great_hall", "classroom", "octagon", "phone_microphone", "phone_speaker", "vinyl_player"
]
SoundName = Literal["old_dusty", "pub", "hum"]

THIRDS = 1000 * 10 ** (np.arange(-16, 14) / 10)
OCTAVES = 1000 * 2.0 ** np.arange(-4, 5)
DIRECT_SECONDS = 0.0025
ROUNDS = 12


class Response(NamedTuple):
    seconds: float
    peak: float
    """The time of the direct sound in seconds."""
    delay: float
    """The toolbox's estimate of that time."""
    decays: tuple[float, ...] = ()
    """RT60 in seconds in each of `OCTAVES`; empty for a dry response."""
    direct: tuple[float, ...] = ()
    """The direct-to-reverberant ratio in dB in each of `OCTAVES`."""


RESPONSES = {
    "great_hall": Response(
        2, 0.02974, 0.030215,
        (2.54, 2.52, 2.50, 2.60, 2.49, 2.35, 1.98, 1.37, 0.66),
        (-16.7, -14.9, -8.4, -3.6, -4.6, -1.7, 0.0, 3.2, 4.3),
    ),
    "classroom": Response(
        2, 0.01381, 0.017898,
        (2.39, 2.22, 2.06, 1.97, 1.85, 1.99, 1.75, 1.21, 0.60),
        (-19.6, -25.0, -10.8, -10.5, -7.6, -5.5, -4.5, 0.2, 4.5),
    ),
    # The toolbox's estimate for this room is negative, so the peak stands for it.
    "octagon": Response(
        2, 0.0276, 0.0276,
        (2.37, 2.35, 2.34, 3.04, 3.36, 3.00, 2.39, 1.64, 0.80),
        (-14.6, -11.1, -14.0, -2.9, -3.4, -0.2, 1.9, 8.2, 17.1),
    ),
    "phone_microphone": Response(
        0.35, 0.0088, 0.018455,
        (0.36, 0.35, 0.34, 0.23, 0.24, 0.28, 0.30, 0.32, 0.30),
        (-8.2, -6.8, -7.4, -4.9, -4.3, -4.3, -7.0, -2.9, -3.6),
    ),
    "phone_speaker": Response(0.08, 0.00871, 0.008919),
    "vinyl_player": Response(0.08, 0.00007, 0.000365),
}  # fmt: skip

HUM_HERTZ = 50.06
HUM_PERIODS = 1894
HUM_HARMONICS = (-1.3, -7.5, -27.5, -14.4, -33.9, -20.9, -28.2, -20.4, -23.6, -24.8, -27.8, -30.6)


@lru_cache(maxsize=8)
def response(name: ResponseName, rate: int) -> Audio:
    measured = RESPONSES[name]
    raw = np.ones((1, 1), np.float32)
    if measured.decays:
        raw = room(measured.decays, measured.direct, measured.seconds, rate, _generator(name))
    length, lead = math.ceil(measured.seconds * rate), round(measured.peak * rate)
    # A response's table gives power per hertz, and the bands widen by 1 dB each.
    shaped = _shaped(excerpt(raw, 0, length), _table()[name] + np.arange(len(THIRDS)), rate)
    return Audio(excerpt(shaped, -lead, length - lead), rate)


@lru_cache(maxsize=4)
def sound(name: SoundName, rate: int) -> Audio:
    raw = {"old_dusty": _crackle, "pub": _pub_noise, "hum": _hum}[name](rate, _generator(name))
    return Audio(_shaped(raw, _table()[name], rate), rate)


def room(
    decays: ArrayLike, direct: ArrayLike, seconds: float, rate: int, rng: np.random.Generator
) -> Floats:
    """A unit impulse, then noise with a given RT60 and direct-to-reverberant ratio per octave."""
    length = scipy.fft.next_fast_len(math.ceil(seconds * rate) + 1, real=True)
    noise = scipy.fft.rfft(rng.standard_normal(length, np.float32))
    octave = np.searchsorted(OCTAVES[:-1] * math.sqrt(2), scipy.fft.rfftfreq(length, 1 / rate))
    bands = scipy.fft.irfft(noise * (octave == np.arange(len(OCTAVES))[:, None]), length)
    per_sample = (-3 * math.log(10) / rate / np.asarray(decays)).astype(np.float32)
    # Beyond e^-40 the envelope would only make denormal numbers, which are slow.
    envelopes = np.exp(np.maximum(np.outer(per_sample, np.arange(length, dtype=np.float32)), -40))
    gains = amplitude(np.negative(direct)) / np.sqrt(energies(envelopes))
    tail = gains.astype(np.float32) @ (bands * envelopes)
    result = np.concatenate([np.zeros(math.ceil(DIRECT_SECONDS * rate), np.float32), tail])
    result[0] = 1
    return result[None]


def impulses(sizes: Floats, length: int, rng: np.random.Generator) -> Floats:
    """One channel with an impulse of each size, at a random place and with a random sign."""
    train = np.zeros((1, length), np.float32)
    train[0, rng.integers(length, size=len(sizes))] = sizes * rng.choice([-1, 1], len(sizes))
    return train


def _crackle(rate: int, rng: np.random.Generator) -> Floats:
    """119 clicks in ten seconds, which carry 72 % of the energy, over a restless background."""
    quantiles = [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1], [11, 13.2, 15.9, 18.6, 27.9, 30.7, 35.4]
    train = impulses(amplitude(np.interp(np.linspace(0, 1, 119), *quantiles)), 10 * rate, rng)
    clicks = _shaped(train, _table()["old_dusty_clicks"], rate)
    hiss = _shaped(
        _fluctuating_noise(10 * rate, 1000, 4, rng), _table()["old_dusty_background"], rate
    )
    return math.sqrt(0.72) * clicks + math.sqrt(0.28) * hiss


def _pub_noise(rate: int, rng: np.random.Generator) -> Floats:
    return _fluctuating_noise(30 * rate, 75, 3.4, rng)


def _hum(rate: int, rng: np.random.Generator) -> Floats:
    """Whole periods of mains hum over a noise floor."""
    phase = np.linspace(0, 2 * np.pi, round(rate / HUM_HERTZ), endpoint=False)
    numbers = np.arange(1, len(HUM_HARMONICS) + 1)
    sizes = amplitude(HUM_HARMONICS) * (2 * numbers < len(phase))
    tones = np.tile((sizes @ np.sin(np.outer(numbers, phase))).astype(np.float32), HUM_PERIODS)
    floor = _shaped(rng.standard_normal((1, len(tones)), np.float32), np.zeros(len(THIRDS)), rate)
    return tones + floor * float(amplitude(-26))


def _fluctuating_noise(
    length: int, changes: int, spread: float, rng: np.random.Generator
) -> Floats:
    """Gaussian noise whose level glides through random values, `spread` dB about their mean."""
    levels = amplitude(rng.normal(0, spread, changes + 1)).astype(np.float32)
    envelope = np.linspace(levels[:-1], levels[1:], -(-length // changes), endpoint=False, axis=1)
    return rng.standard_normal((1, length), np.float32) * envelope.ravel()[:length]


def _shaped(raw: Floats, shares: Floats, rate: int) -> Floats:
    """One channel, filtered so that its third octaves have these shares in dB, at an RMS of 1."""
    points = 1 << rate.bit_length()
    per_point = math.ceil(raw.shape[1] / (2 * points))
    spectrum = scipy.fft.rfft(raw[0], 2 * points * per_point)[:-1]
    power = energies(np.abs(spectrum).reshape(points, per_point))
    hertz = (np.arange(points) + 0.5 - 0.5 / per_point) * (rate / 2 / points)
    centres = THIRDS[rate / 2 > THIRDS]
    edges = np.append(centres / 10**0.05, centres[-1] * 10**0.05)
    # The top band may reach beyond the Nyquist frequency.
    covered = np.diff(np.minimum(edges, rate / 2)) / np.diff(edges)
    wanted = shares[: len(centres)] + 10 * np.log10(covered)
    bands = np.searchsorted(edges, hertz)
    # The gain at a band's centre also reaches its neighbours, so correct it in several rounds.
    gains = np.zeros(len(centres))
    for _ in range(ROUNDS):
        filtered = power * np.exp(curve_at(hertz, centres, gains * (math.log(10) / 10)))
        gains += wanted - 10 * np.log10(np.bincount(bands, filtered)[1 : len(edges)])
    shaped = convolve(raw, equaliser(centres, gains - gains.max(), rate, seconds=1))
    return shaped / math.sqrt(energies(shaped)[0] / shaped.size)


@cache
def _table() -> Any:
    return np.genfromtxt(Path(__file__).with_name("third_octaves.csv"), delimiter=",", names=True)


def _generator(name: str) -> np.random.Generator:
    return np.random.default_rng(list(name.encode()))
