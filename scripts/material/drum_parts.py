"""Grooves and fills on a kit that is put together and tuned anew for each part."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from amuse_py.plugin import Floats, Mask
from scripts.material import effects, sample_library
from scripts.material.effects import (
    LENGTH,
    RATE,
    equalised,
    gain,
    log_uniform,
    noise,
    pick,
    sample_times,
)
from scripts.material.score import BAR, STEPS, Score

# The range of each role's level in dB, measured over a stroke's first 0.1 s.
LEVELS = {
    "kick": (-8, 4),
    "snare": (-6, 4),
    "tom": (-8, 2),
    "hat": (-26, -8),
    "open_hat": (-22, -7),
    "ride": (-24, -9),
    "crash": (-16, -4),
    "other": (-20, -4),
}
# For synthetic drums: the range of the head's pitch in Hz, and of the rattle's level in dB.
HEADS = {
    "kick": ((42, 95), (-34, -12)),
    "snare": ((140, 300), (-14, 4)),
    "tom": ((70, 220), (-30, -14)),
}


def _synthetic(role: str, rng: Generator) -> sample_library.Drum:
    """A struck head, whose modes fall in pitch as they fade, with a click and a rattle."""
    pitches, rattle = HEADS[role]
    time = sample_times(0.8)
    depth = log_uniform(rng, 0.1, 2 if role == "kick" else 0.4)
    bend = 1 + depth * np.exp(-time / log_uniform(rng, 0.005, 0.04))
    phase = 2 * np.pi * log_uniform(rng, *pitches) * np.cumsum(bend) / RATE
    life = log_uniform(rng, 0.02, 0.2 if role == "tom" else 0.1)
    head = np.sin(phase) * np.exp(-time / life)
    for mode in (1.59, 2.14, 2.3, 2.65, 2.92, 3.5):
        ring = np.exp(-time / (life * log_uniform(rng, 0.3, 1.6)))
        head += gain(rng, -30, -6) * np.sin(phase * mode * rng.uniform(0.93, 1.07)) * ring
    fade = np.exp(-time / log_uniform(rng, *((0.03, 0.1) if role == "snare" else (0.003, 0.04))))
    hiss = effects.unit_rms(
        equalised(noise(rng, len(time)), rng, 5, 150, log_uniform(rng, 1500, 12000))
    )
    level = gain(rng, *rattle) / 2
    return [(head + level * np.roll(hiss, 999 * n) * fade).astype(np.float32) for n in range(3)]


def _tuned(role: str, rng: Generator) -> sample_library.Drum:
    synthetic = role in HEADS and rng.random() < 0.2
    drum = _synthetic(role, rng) if synthetic else pick(rng, sample_library.drums()[role])
    layers = np.unique(np.linspace(len(drum) // 4, len(drum) - 1, 4).astype(int))
    semitones, level = rng.normal(0, 2.2), gain(rng, *LEVELS[role])
    release = pick(rng, [1, 1, log_uniform(rng, 0.04, 0.4)])
    seed, low = rng.integers(1 << 30), log_uniform(rng, 15, 70 if role == "kick" else 160)
    strokes = []
    for layer in layers:
        stroke = effects.damped(effects.transposed(drum[layer], semitones), 0.02, release)
        stroke = equalised(np.pad(stroke, (0, 2000)), np.random.default_rng(seed), 4, low, knots=14)
        strokes.append(stroke * (level / np.linalg.norm(stroke[: RATE // 10])))
    return strokes


def _groove(score: Score, rng: Generator) -> Iterator[tuple[str, Mask, float]]:
    """Each role's bar, and how hard it is played from 0 to 1."""

    def some(share: float) -> Mask:
        return rng.random(BAR) < share

    backbeat = pick(rng, [*5 * [STEPS % 8 == 4], STEPS == 8, STEPS % 4 == 2, some(0.25)])
    kick = pick(rng, [*4 * [score.accents], STEPS % 4 == 0, STEPS % 8 == 0, score.any_bar(rng)])
    pulse = pick(rng, [*3 * [STEPS % 2 == 0], STEPS % 4 == 0, STEPS >= 0, score.any_bar(rng)])
    for role, bar, force, chance in (
        ("kick", kick, 0.9, 0.95),
        (pick(rng, [*8 * ["snare"], "other"]), backbeat, 0.9, 0.95),
        ("snare", some(rng.uniform(0.1, 0.9)) & ~backbeat, rng.uniform(0.2, 0.5), 0.35),
        (pick(rng, ["hat", "hat", "hat", "open_hat", "ride"]), pulse, 0.8, 0.93),
        ("open_hat", some(0.1), 0.8, 0.25),
        ("tom", score.any_bar(rng), 0.7, 0.12),
        ("other", score.any_bar(rng), 0.8, 0.15),
    ):
        if bar.any() and rng.random() < chance:
            yield role, bar, force


def drum_part(score: Score, rng: Generator) -> Floats:
    strokes = [
        (role, start, force * (1 if step % 4 == 0 else rng.uniform(0.7, 1)))
        for role, bar, force in _groove(score, rng)
        for step, start, _ in score.rhythm(rng, bar)
    ]
    first = rng.integers(len(score.times))
    fill = score.times[first : first + pick(rng, [0, 0, 4, 8, 12]) : pick(rng, [1, 1, 2])]
    if len(fill):
        strokes = [s for s in strokes if s[0] == "kick" or not fill[0] - 0.03 < s[1] < fill[-1]]
        roles = sorted(rng.choice(["snare", "tom", "tom 2", "tom 3"], len(fill)))
        strokes += [(role, start, 0.85) for role, start in zip(roles, fill, strict=True)]
    if not strokes or rng.random() < 0.4:
        strokes += [("crash", pick(rng, score.times[::8].tolist()), 0.9) for _ in range(2)]

    kit = {role: _tuned(role.split()[0], rng) for role in sorted({role for role, *_ in strokes})}
    track = np.zeros(LENGTH, np.float32)
    unevenness = pick(rng, [0.02, 0.08, 0.14])
    for role, start, intended in strokes:
        force = float(np.clip(intended * (1 + rng.normal(0, unevenness)), 0.1, 1.2))
        layer = np.clip(round(force * len(kit[role]) + rng.normal(-1, 0.6)), 0, len(kit[role]) - 1)
        effects.add(track, kit[role][layer], start, force**1.7)
    if rng.random() < 0.5:
        track = effects.in_room(track, rng, (-16, 0))
    if rng.random() < 0.2:
        track = effects.overdriven(track, rng, log_uniform(rng, 0.1, 0.7))
    return effects.with_random_effects(track, rng)
