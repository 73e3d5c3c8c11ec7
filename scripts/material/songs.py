"""Renders songs with several takes of each part: `python -m scripts.material.songs FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from numpy.random import Generator

from amuse_py.plugin import State, read_state, write_state
from scripts.material.drum_parts import drum_part
from scripts.material.effects import (
    LENGTH,
    gain,
    log_uniform,
    pick,
    unit_rms,
    with_breath_noise,
    with_pitch_bends,
)
from scripts.material.pitched_parts import Part, bass_part, chord_part, lead_part
from scripts.material.score import Score

SONGS = 130
PLAYERS = {
    "drums": (8, lambda score, rng: Part("drums", "", drum_part(score, rng))),
    "bass": (5, bass_part),
    "chords": (7, chord_part),
    "lead": (4, lead_part),
}
"""The number of takes of each role, and what plays it."""


def render(number: int) -> State:
    rng = np.random.default_rng(number)
    score = Score.draw(rng)
    song = {}
    for role, (takes, player) in PLAYERS.items():
        parts = [player(score, rng) for _ in range(takes)]
        song[role] = [
            {**part._asdict(), "samples": part.samples.astype(np.float16)} for part in parts
        ]
    return song


def read_songs(folder: Path) -> list[State]:
    if not (files := sorted(folder.glob("*.song"))):
        raise SystemExit(f"no songs in {folder}; run python -m scripts.material.songs {folder}")
    return [read_state(file) for file in files]


def band(song: State, rng: Generator, length: int = LENGTH) -> list[Part]:
    """A random line-up of a song's takes at random levels; the last is the drums, maybe silent."""
    start = rng.integers(LENGTH - length + 1)

    def take(role: str, level: float) -> Part:
        part = Part(**pick(rng, song[role]))
        samples = part.samples[start : start + length].astype(np.float32)
        if role == "lead" and rng.random() < 0.7:
            samples = with_pitch_bends(samples, rng, log_uniform(rng, 0.3, 2.5))
        if role == "chords" and rng.random() < 0.12:
            samples = with_pitch_bends(samples, rng, log_uniform(rng, 0.1, 0.8))
        if role in {"lead", "chords"} and rng.random() < 0.25:
            samples = with_breath_noise(samples, rng)
        return part._replace(samples=samples * np.float32(level))

    chances = (("bass", 0.85), ("chords", 0.9), ("chords", 0.45), ("lead", 0.65), ("lead", 0.15))
    roles = [role for role, chance in chances if rng.random() < chance] or ["chords"]
    parts = [take(role, gain(rng, -12, 0) * (1.3 if role == "bass" else 1)) for role in roles]
    rest = np.sum([part.samples for part in parts], axis=0)
    drums = take("drums", 1)
    balance = pick(rng, [*26 * [gain(rng, -24, 0)], *2 * [gain(rng, 0, 10)], gain(rng, 10, 60), 0])
    level = np.float32(balance * np.sqrt(np.mean(np.square(rest))))
    return [*parts, drums._replace(samples=unit_rms(drums.samples) * level)]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(SONGS):
        if not (file := folder / f"{number:03}.song").exists():
            write_state(file, render(number), compress=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
