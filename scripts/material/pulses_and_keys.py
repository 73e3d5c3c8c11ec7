"""Synthetic clips for `fit_ready_models`: plain cases, and cases that have no answer."""

from functools import cache
from importlib.resources import files

import numpy as np
import soundfile
from numpy.random import Generator

from amuse_py.plugin import Audio, Floats
from amuse_py_pretrained.candidates import RATE
from tests.support import DATA

SCALES = {"major": (0, 2, 4, 5, 7, 9, 11), "minor": (0, 2, 3, 5, 7, 8, 11)}


@cache
def drums() -> dict[str, Floats]:
    sounds = {}
    for path in sorted((files("amuse_py_datasets") / "bank" / "drums").iterdir(), key=str):
        samples, rate = soundfile.read(str(path))
        sounds[path.name.removesuffix(".flac")] = Audio(samples, rate).resampled(RATE).samples[0]
    return sounds


def placed(sounds: list[tuple[float, Floats]], seconds: float) -> Floats:
    """Sounds added up at their times."""
    samples = np.zeros(round(seconds * RATE), np.float32)
    for time, sound in sounds:
        room = samples[round(time * RATE) :][: len(sound)]
        room += sound[: len(room)]
    return samples


def note(pitch: float, seconds: float, brightness: float, decay: float) -> Floats:
    times = np.arange(round(seconds * RATE), dtype=np.float32) / RATE
    hz = 440 * 2 ** ((float(pitch) - 69) / 12)
    partials = (
        brightness**number * np.sin(2 * np.pi * hz * number * times)
        for number in range(1, 7)
        if hz * number < RATE / 2
    )
    return sum(partials) * np.exp(-decay * times) * np.minimum(times, times[::-1]).clip(0, 0.01)


def click(rng: Generator) -> Floats:
    if rng.random() < 0.3:
        length = int(rng.integers(1, 400))
        return rng.normal(0, 1, length) * np.exp(-4 * np.arange(length) / length)
    if rng.random() < 0.3:
        return list(drums().values())[rng.integers(len(drums()))]
    return note(rng.uniform(55, 100), rng.uniform(0.01, 0.1), 0.1, rng.uniform(10, 150))


def metronome(rng: Generator, bpm: float, seconds: float) -> Floats:
    """Equal clicks, or clicks with an accent on each bar."""
    sound = click(rng)
    first = [sound, sound, 2 * sound, click(rng)][rng.integers(4)]
    first = first * np.clip(sound.std() / first.std(), 0.5, None)
    times, bar = np.arange(rng.random(), seconds, 60 / bpm), rng.choice([3, 4, 4])
    return placed([(t, sound if beat % bar else first) for beat, t in enumerate(times)], seconds)


def drum_loop(rng: Generator, bpm: float, seconds: float) -> Floats:
    """A backbeat or a kick on every beat, with some further hits, on a kit of random tuning."""
    stretch = rng.uniform(0.75, 1.3)
    kit = {
        name: np.interp(np.arange(0, len(sound), stretch), np.arange(len(sound)), sound)
        for name, sound in drums().items()
    }
    cymbal, gain = rng.choice(["closed_hi_hat", "open_hi_hat", "ride"]), rng.uniform(0.2, 0.7)
    patterns = [range(0, 16, 2), range(2, 16, 4), range(0, 16, 1 if bpm < 125 else 2)]
    bar = [(step, cymbal, gain) for step in patterns[rng.integers(3)]]
    kick, spacing = f"kick_{rng.integers(1, 3)}", rng.choice([4, 4, 8])
    bar += [(step, kick, 1) for step in range(0, 16, spacing)]
    if spacing == 8 or rng.random() < 0.4:
        bar += [(step, "snare_1", 1) for step in (4, 12)]
    bar += [(rng.integers(16), rng.choice(list(kit)), 0.5) for _ in range(rng.choice([0, 0, 1, 3]))]
    starts = np.arange(0, seconds, 240 / bpm)
    hits = [(t + step * 15 / bpm, gain * kit[name]) for t in starts for step, name, gain in bar]
    return placed(hits, seconds)


@cache
def recorded_drums() -> list[Floats]:
    """Real drums, which ring for longer than the bundled ones."""
    paths = sorted((DATA / "instruments" / "drums").iterdir())
    return [Audio(*soundfile.read(path)).resampled(RATE).samples[0] for path in paths]


def percussion(rng: Generator, seconds: float) -> Floats:
    """A bar of a few real drums, again and again."""
    kit = rng.choice(len(recorded_drums()), rng.integers(2, 7))
    length, gains = rng.uniform(1.4, 3.2), rng.uniform(0.2, 1, len(recorded_drums()))
    bar = [(rng.integers(16) / 16, drum) for drum in np.resize(kit, rng.integers(6, 20))]
    hits = [
        (start + place * length, gains[drum] * recorded_drums()[drum])
        for start in np.arange(-length, seconds, length)
        for place, drum in bar
    ]
    return placed([hit for hit in hits if hit[0] >= 0], seconds)


def noise(rng: Generator, seconds: float) -> Floats:
    """Noise between white and brown, whose level may swell."""
    spectrum = np.fft.rfft(rng.normal(size=round(seconds * RATE)))
    samples = np.fft.irfft(spectrum / np.arange(50, len(spectrum) + 50) ** rng.uniform(0, 1))
    swell = np.interp(np.linspace(0, 9, len(samples)), np.arange(10), rng.normal(size=10))
    return samples * np.exp(rng.uniform(0, 1) * swell)


def random_notes(rng: Generator, seconds: float) -> Floats:
    """Notes at any time, on any semitone or in no tuning at all."""
    brightness, decay, length = rng.uniform(0.1, 0.8), rng.uniform(0, 12), rng.uniform(0.2, 1.5)
    times = rng.uniform(0, seconds, round(seconds * rng.uniform(2, 12)))
    pitches = rng.uniform(36, rng.uniform(70, 90), len(times)).round(rng.integers(2))
    notes = [(t, note(p, length, brightness, decay)) for t, p in zip(times, pitches, strict=True)]
    return placed(notes, seconds)


def random_clicks(rng: Generator, seconds: float) -> Floats:
    sound, times = click(rng), rng.uniform(0, seconds, round(seconds * rng.uniform(1, 6)))
    return placed([(time, sound) for time in times], seconds)


def drone(rng: Generator, seconds: float) -> Floats:
    pitches = rng.uniform(36, 80, rng.integers(1, 5))
    return placed([(0, note(p, seconds, rng.uniform(0.1, 0.8), 0)) for p in pitches], seconds)


def single_note(rng: Generator, seconds: float) -> Floats:
    return note(rng.uniform(36, 88), seconds, rng.uniform(0.01, 0.8), rng.uniform(0, 0.3))


def cadences(rng: Generator, tonic: int, mode: str, seconds: float) -> Floats:
    """Phrases of four chords from the tonic to the dominant or back, with or without a melody."""
    scale = np.add.outer(12 * np.arange(4), SCALES[mode]).ravel() + tonic + rng.uniform(-0.3, 0.3)
    length, brightness, decay = rng.uniform(0.6, 2), rng.uniform(0.1, 0.8), rng.uniform(0, 3)
    phrases = [(0, 3, 4, 0), (0, 5, 3, 4), (0, 1, 4, 0), (0, 3, 0, 4), (0, 4, 4, 0)]
    degrees = np.resize(rng.permutation(phrases)[: rng.integers(1, 4)], int(seconds / length))
    melody, notes = rng.random() < 0.6, []
    for time, degree in zip(length * np.arange(len(degrees)), degrees, strict=True):
        for pitch in (36 + scale[degree], *(48 + scale[degree : degree + 5 : 2])):
            notes.append((time, note(pitch, length, brightness, decay)))
        for half in range(2 * melody):
            pitch = 60 + scale[degree + rng.choice([0, 1, 2, 2, 4])]
            notes.append((time + half * length / 2, note(pitch, length / 2, brightness, decay)))
    return placed(notes, seconds)


def melody(rng: Generator, tonic: int, mode: str, seconds: float) -> Floats:
    """One voice that moves mostly by steps, and ends each phrase on the tonic or the dominant."""
    scale = np.add.outer(12 * np.arange(3), SCALES[mode]).ravel() + tonic + rng.choice([36, 48])
    length, brightness, decay = rng.uniform(0.2, 0.7), rng.uniform(0.01, 0.8), rng.uniform(0, 5)
    degrees: list[int] = []
    while len(degrees) * length < seconds:
        steps = rng.choice([-2, -1, -1, 1, 1, 2], rng.integers(6, 14))
        degrees += [7, *np.clip(7 + steps.cumsum(), 4, 14), *2 * [rng.choice([7, 7, 11])]]
    notes = [(i * length, note(scale[d], length, brightness, decay)) for i, d in enumerate(degrees)]
    return placed(notes, seconds)
