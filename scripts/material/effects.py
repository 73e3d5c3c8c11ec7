"""Random equalisers, amplifiers, compressors and rooms. Every part is one loop of `LENGTH`."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import scipy
import soxr
from numpy.random import Generator

from amuse_py.plugin import Floats
from amuse_py_degradations.dsp import minimum_phase

T = TypeVar("T")

RATE = 22050
LENGTH = 1 << 17
SECONDS = LENGTH / RATE


def pick(rng: Generator, options: Sequence[T]) -> T:
    return options[rng.integers(len(options))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number drawn evenly on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


def gain(rng: Generator, low_db: float, high_db: float) -> float:
    return float(10 ** (rng.uniform(low_db, high_db) / 20))


def sample_times(seconds: float) -> Floats:
    return np.arange(max(round(seconds * RATE), 1), dtype=np.float32) / RATE


def noise(rng: Generator, length: int) -> Floats:
    return rng.standard_normal(length, np.float32)


def unit_rms(samples: Floats) -> Floats:
    """The samples at a root mean square of 1."""
    return samples / np.float32(np.sqrt(samples @ samples / len(samples)) + 1e-12)


def transposed(samples: Floats, semitones: float) -> Floats:
    return soxr.resample(samples, RATE * 2 ** (semitones / 12), RATE, "LQ")


def add(track: Floats, sound: Floats, start: float, level: float = 1) -> None:
    room = track[max(round(start * RATE), 0) :][: len(sound)]
    room += np.float32(level) * sound[: len(room)]


def damped(sound: Floats, after: float, release: float) -> Floats:
    """The sound, dying away from `after` seconds with a time constant of `release`."""
    sound = sound[: round((after + 7 * release) * RATE) + 1]
    return sound * np.exp(
        np.minimum(after - sample_times(len(sound) / RATE), 0) / np.float32(release)
    )


def equalised(
    samples: Floats, rng: Generator, sd_db: float, low: float = 1, high: float = 1e6, knots: int = 9
) -> Floats:
    """Through a smooth random curve and a band-pass, with minimum phase as in real equipment."""
    hertz = np.fft.rfftfreq(2048, 1 / RATE) + 3
    curve = np.interp(np.log(hertz), np.linspace(3.5, 9.3, knots), rng.normal(0, sd_db, knots))
    log_gain = curve / 8.686 - np.log1p((low / hertz) ** 4) / 2 - np.log1p((hertz / high) ** 8) / 2
    response = np.fft.irfft(minimum_phase(log_gain)).astype(np.float32)
    return scipy.signal.oaconvolve(samples, response)[: len(samples)]


def overdriven(samples: Floats, rng: Generator, drive: float) -> Floats:
    bias = np.float32(rng.uniform(0, 0.4))
    fine = soxr.resample(unit_rms(samples), 1, 2, "LQ")
    return soxr.resample(np.tanh(np.float32(drive) * fine + bias) - np.tanh(bias), 2, 1, "LQ")


def amplified(samples: Floats, rng: Generator, drive: float) -> Floats:
    """Through a guitar amplifier and its loudspeaker."""
    driven = overdriven(equalised(samples, rng, 4, log_uniform(rng, 60, 700)), rng, drive)
    return equalised(
        driven, rng, 4, log_uniform(rng, 60, 140), log_uniform(rng, 2800, 7000), knots=24
    )


def compressed(samples: Floats, rng: Generator) -> Floats:
    keep = np.exp(-1 / (log_uniform(rng, 0.005, 0.12) * RATE))
    power = scipy.signal.lfilter([1 - keep], [1, -keep], np.square(unit_rms(samples)))
    return samples * (1 + power * log_uniform(rng, 0.5, 8)).astype(np.float32) ** -rng.uniform(
        0.1, 0.4
    )


def in_room(samples: Floats, rng: Generator, wet_db: tuple[float, float]) -> Floats:
    decay = log_uniform(rng, 0.15, 2)
    time = sample_times(decay)
    tail = sum(
        equalised(noise(rng, len(time)), rng, 2, low, high) * np.exp(-6.9 * time / (decay * life))
        for low, high, life in (
            (log_uniform(rng, 30, 250), 2000, 1),
            (2000, 9000, rng.uniform(0.3, 1)),
        )
    )
    response = np.zeros(LENGTH, np.float32)
    add(response, np.asarray(tail), rng.uniform(0.003, 0.03))
    wet = scipy.fft.irfft(scipy.fft.rfft(samples) * scipy.fft.rfft(response))
    return unit_rms(samples) + unit_rms(wet) * np.float32(gain(rng, *wet_db))


def with_chorus(samples: Floats, rng: Generator) -> Floats:
    """With a copy at a wavering delay: chorus, double tracking or an echo."""
    delay = log_uniform(rng, 0.008, 0.3) + 0.002 * np.sin(
        log_uniform(rng, 1, 12) * sample_times(SECONDS)
    )
    index = np.arange(LENGTH)
    copy = np.interp(index - delay * RATE, index, samples, left=0).astype(np.float32)
    return samples + copy * np.float32(gain(rng, -12, -2))


def with_pitch_bends(samples: Floats, rng: Generator, semitones: float) -> Floats:
    """With the slides and the vibrato of a singer or a soloist."""
    coarse = np.arange(0, len(samples) + 64, 64) / RATE
    knots = np.cumsum(rng.exponential(log_uniform(rng, 0.06, 0.3), 200))
    bends = rng.normal(0, semitones, 200) * (rng.random(200) < 0.6)
    depth = np.interp(coarse, knots[::3], rng.uniform(-0.3, 0.7, 67).clip(min=0)) * semitones
    pitch = np.interp(coarse, knots, bends) + depth * np.sin(rng.uniform(28, 45) * coarse)
    speed = 2 ** (pitch / 12)
    places = np.cumsum(np.repeat(speed / speed.mean(), 64)[: len(samples)])
    return np.interp(places, np.arange(len(samples)), samples, right=0).astype(np.float32)


def with_breath_noise(samples: Floats, rng: Generator) -> Floats:
    """With the bright noise of breath or of buzzing strings, which many samples have lost."""
    bright = np.diff(samples, prepend=np.float32(0))
    hiss = np.diff(noise(rng, len(samples) + 1)) * np.abs(bright)
    return samples + unit_rms(hiss) * np.float32(samples.std() * gain(rng, -34, -13))


def with_random_effects(samples: Floats, rng: Generator, low: float = 1) -> Floats:
    """What any part may go through on its way to the mix."""
    samples = equalised(samples, rng, rng.uniform(1, 6), low)
    if rng.random() < 0.35:
        samples = compressed(samples, rng)
    if rng.random() < 0.6:
        samples = in_room(samples, rng, (-22, -2))
    return unit_rms(samples)
