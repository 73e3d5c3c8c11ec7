"""The beat and the chords that the parts of a song share, and the notes that they play."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from amuse_py.plugin import Floats, Ints, Mask
from scripts.material.effects import SECONDS, log_uniform, pick
from scripts.soundfont import Note

MAJOR = np.array([0, 2, 4, 5, 7, 9, 11])
BAR = 16
STEPS = np.arange(BAR)


@dataclass(frozen=True)
class Score:
    times: Floats
    """When each sixteenth note falls."""
    key: int
    degrees: Ints
    """The root of the chord at each sixteenth, as a degree of the scale."""
    accents: Mask
    """The sixteenths of a bar on which the kick and the bass tend to meet."""

    @classmethod
    def draw(cls, rng: Generator) -> Self:
        step = 15 / log_uniform(rng, 65, 190)
        steps = np.arange(int(SECONDS / step))
        swing = pick(rng, [0, 0, 0, rng.uniform(0.2, 0.67)])
        times = (steps + swing * np.array([0, 0.5, 1, 0.5])[steps % 4]) * step
        degrees = rng.integers(7, size=len(steps))[steps // pick(rng, [4, 8, 8, 16])]
        accents = rng.random(BAR) < np.select([STEPS % 8 == 0, STEPS % 2 == 0], [0.9, 0.25], 0.07)
        return cls(times, int(rng.integers(12)), degrees, accents | (STEPS == 0))

    def pitch(self, degree: int, lowest: int) -> int:
        """The key of a degree of the scale, in the octave from `lowest`."""
        return int(lowest + (self.key + MAJOR[degree % 7] - lowest) % 12)

    def rhythm(self, rng: Generator, bar: Mask) -> Iterator[tuple[int, float, float]]:
        """A bar repeated with lapses: each stroke's step, its time, and the time to the next."""
        steps = np.flatnonzero(np.resize(bar, len(self.times)))
        steps = steps[(rng.random(len(steps)) < 0.93) | (steps == steps[0])]
        looseness = pick(rng, [0, 0.004, 0.008, 0.014])
        lateness = rng.normal(rng.normal(0, looseness), looseness, len(steps))
        starts = np.abs(self.times[steps] + lateness)
        gaps = np.maximum(np.diff(starts, append=SECONDS), 0.03)
        return zip(steps.tolist(), starts.tolist(), gaps.tolist(), strict=True)

    def any_bar(self, rng: Generator) -> Mask:
        free = rng.random(BAR) < np.where(STEPS % 2, rng.uniform(0, 0.5), rng.uniform(0.3, 0.9))
        regular = [STEPS % 2 == 0, STEPS % 2 == 0, STEPS % 4 == 0, STEPS % 4 == 2, STEPS % 8 == 4]
        return pick(rng, [*regular, STEPS >= 0, self.accents, *3 * [free | (STEPS == 0)]])


def _velocity(rng: Generator, usual: float) -> int:
    return int(np.clip(rng.normal(usual, 9), 30, 127))


def bass_line(score: Score, rng: Generator) -> list[Note]:
    bar = pick(rng, [score.accents, score.accents | score.any_bar(rng), score.any_bar(rng)])
    lowest, held, wander = int(rng.integers(26, 38)), min(rng.uniform(0.4, 1.4), 0.98), rng.random()
    usual = rng.uniform(70, 115)
    notes = []
    for step, start, gap in score.rhythm(rng, bar):
        degree = score.degrees[step] + (rng.random() < wander) * rng.integers(7)
        key = score.pitch(degree, lowest) + 12 * (rng.random() < 0.1)
        notes.append(Note(start, gap * held, key, _velocity(rng, usual)))
    return notes


def chords(score: Score, rng: Generator, strummed: bool, power: bool = False) -> list[Note]:
    """Block chords, strums or arpeggios; with `power`, low roots and fifths."""
    lowest = int(rng.integers(36, 46) if power else rng.integers(38, 60))
    broken = not power and rng.random() < 0.25
    held = pick(rng, [0.97, 0.97, rng.uniform(0.25, 0.9)])
    spread = log_uniform(rng, 0.002, 0.014) if strummed else rng.uniform(0, 0.002)
    size, usual = rng.integers(3, 7), rng.uniform(60, 115)
    notes = []
    for step, start, gap in score.rhythm(rng, score.any_bar(rng)):
        root = score.pitch(score.degrees[step], lowest)
        above = [(4, 0), (0, 12), (2, 12), (4, 12), (pick(rng, [0, 0, 6]), 24)]
        keys = [root, *(score.pitch(score.degrees[step] + d, root + up) for d, up in above)][:size]
        if power:
            keys = [root, root + 7, root + 12][: size // 2 + 1]
        if broken:
            keys, gap = [pick(rng, keys)], 3 * gap
        loudness = usual - 14 * (step % 4 != 0)
        for order, key in enumerate(keys[:: -1 if step % 4 == 2 and not power else 1]):
            length = max(gap * held - order * spread, 0.02)
            notes.append(Note(start + order * spread, length, key, _velocity(rng, loudness)))
    return notes


def melody(score: Score, rng: Generator, lowest: int, highest: int) -> list[Note]:
    bar = (rng.random(BAR) < rng.uniform(0.1, 0.6) / (1 + 2 * (STEPS % 2))) | (STEPS == 0)
    scale = [key for key in range(lowest, highest + 1) if (key - score.key) % 12 in MAJOR]
    place, held, usual = rng.integers(len(scale)), rng.uniform(0.65, 1), rng.uniform(60, 115)
    notes = []
    for _, start, gap in score.rhythm(rng, bar):
        place = np.clip(place + rng.integers(-3, 4), 0, len(scale) - 1)
        notes.append(Note(start, min(gap * held, 2), scale[place], _velocity(rng, usual)))
    return notes
