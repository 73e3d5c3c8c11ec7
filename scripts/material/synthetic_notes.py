"""Synthetic trumpets, saxophones and bowed strings, from the outline of their acoustics.

With so few recordings of each instrument, an SVM would learn the recordings. Each call here makes
another instrument and player.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from amuse_py.plugin import Floats
from scripts.material import effects
from scripts.material.effects import log_uniform, sample_times

Range = tuple[float, float]


class Model(NamedTuple):
    keys: tuple[int, int]
    peak_hz: Range
    """Where the spectrum's envelope turns from rising to falling."""
    rise: Range
    """In dB for each octave, as is `fall`."""
    fall: Range
    hill_db: Range
    """The height of a second resonance near 2.7 kHz."""
    unevenness_db: Range
    """How far partials stray from the envelope."""
    attack: Range
    vibrato: Range
    """In semitones."""
    noise_db: Range


MODELS = {
    "trumpet": Model(
        (53, 85), (950, 1800), (2, 8), (12, 28), (0, 3),
        (0.3, 2.5), (0.01, 0.06), (0.004, 0.1), (-55, -35),
    ),
    "saxophone": Model(
        (44, 82), (350, 900), (-3, 5), (7, 20), (0, 9),
        (2.5, 6), (0.015, 0.12), (0.004, 0.2), (-45, -24),
    ),
    "violin": Model(
        (50, 93), (2000, 3800), (-8, -3), (12, 24), (0, 8),
        (4, 7), (0.04, 0.35), (0.04, 0.35), (-42, -24),
    ),
}  # fmt: skip


def synthesise_notes(model: Model, rng: Generator, count: int = 10) -> list[Floats]:
    peak = log_uniform(rng, *model.peak_hz)
    rise, fall = rng.uniform(*model.rise), rng.uniform(*model.fall)
    hill, hill_hz = rng.uniform(*model.hill_db), log_uniform(rng, 2100, 3400)
    unevenness, vibrato = rng.uniform(*model.unevenness_db), log_uniform(rng, *model.vibrato)
    time = sample_times(2.5)

    def envelope(hertz: Floats, steeper: float) -> Floats:
        octaves = np.log2(hertz / peak)
        above = np.logaddexp2(0, 3 * octaves) / 3
        bump = hill * np.exp(-np.square(np.log2(hertz / hill_hz) / 0.4))
        return 10 ** ((rise * (octaves - above) - (fall + steeper) * above + bump) / 20)

    def wander(sd: float) -> Floats:
        return np.interp(time, np.linspace(0, 2.5, 14), rng.normal(0, sd, 14))

    notes = []
    for key in rng.uniform(*model.keys, count):
        pitch, attack = 440 * 2 ** ((key - 69) / 12), log_uniform(rng, *model.attack)
        partials = pitch * np.arange(1, int(10500 / pitch))
        strays = 10 ** (rng.normal(0, unevenness, len(partials)) / 20)
        strays = strays * np.exp(2j * np.pi * rng.random(len(partials)))
        shake = np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * time) * np.minimum(time / 0.4, 1)
        bend = vibrato * shake + wander(0.03) - rng.uniform(0, 0.6) * np.exp(-time / 0.03)
        place = (np.cumsum(2 ** (bend / 12)) * (4096 * pitch / effects.RATE)).astype(int) % 4096
        dull, bright = (
            np.fft.irfft(np.append(0, envelope(partials, steeper) * strays), 4096)[place]
            for steeper in (12, rng.normal(0, 2))
        )
        # The harder a note is played the brighter it is, so high partials come late.
        force = -np.expm1(-time / attack) * np.exp(wander(0.08) + rng.normal(-0.1, 0.15) * time)
        force *= (1 + vibrato * shake) / force.max()
        tone = effects.unit_rms(force * (dull + force * (bright - dull)))
        breath = effects.equalised(effects.noise(rng, len(time)), rng, 4, 400, 5000)
        notes.append(
            (tone + breath * force * effects.gain(rng, *model.noise_db)).astype(np.float32)
        )
    return notes
