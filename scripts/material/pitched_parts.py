"""Pitched parts: recorded notes, General MIDI programs, plucked strings, synthesisers, voices."""

import io
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
import soundfile
from numpy.random import Generator

from amuse_py.plugin import Floats
from scripts.material import effects, sample_library
from scripts.material.effects import (
    LENGTH,
    RATE,
    SECONDS,
    gain,
    log_uniform,
    noise,
    pick,
    sample_times,
)
from scripts.material.score import Score, bass_line, chords, melody
from scripts.soundfont import Note

# General MIDI programs, from 0.
PROGRAMS = {
    "piano": [0, 1, 3],
    "keys": [4, 5, 6, 7, 11, 12, 16, 17, 18, 19, 21, 46, 48, 49, 50, 52, 62, 88, 89, 90, 95],
    "acoustic_guitar": [24, 25, 25, 105],
    "electric_guitar": [26, 27, 27, 28, 29, 30],
    "electric_bass": [32, 32, 33, 33, 34, 34, 35, 36, 37, 38, 39],
    "trumpet": [56],
    "saxophone": [64, 65, 65, 66, 66, 67],
    "violin": [40, 41, 110],
    "cello": [42],
    "flute": [72, 73, 73, 74, 75, 77],
    "lead": [22, 53, 54, 68, 71, 80, 81, 85, 104, 106, 107, 108, 109, 111],
}
RANGES = {"trumpet": (54, 84), "saxophone": (44, 81), "cello": (36, 72), "flute": (60, 93)}
VOICES = ["m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2"]
ONSETS = "b br ch d f g h k kl l m n p r s sh sp st t th tr v w y"
RHYMES = "a ack ay ee eet ice ight ip o oh oo op ot ow ust ove eam art"


class Part(NamedTuple):
    instrument: str
    source: str
    samples: Floats


def _hertz(key: float) -> float:
    return 440 * 2 ** ((key - 69) / 12)


def play(instrument: str, notes: Sequence[Note], rng: Generator) -> Part:
    """The notes on one of the instrument's recordings or programs."""
    sources = [source for name, source in sample_library.recorded_notes() if name == instrument]
    source = pick(rng, sources + ["fluidr3"] * (instrument in PROGRAMS))
    if source == "fluidr3":
        samples = sample_library.fluid().play(pick(rng, PROGRAMS[instrument]), notes, SECONDS)
        return Part(instrument, source, samples)
    recorded = sample_library.recorded_notes()[instrument, source]
    shift, detune, release = rng.normal(0, 1.5), rng.normal(0, 0.2), log_uniform(rng, 0.01, 0.08)
    track = np.zeros(LENGTH, np.float32)
    for start, seconds, key, velocity in notes:
        nearest = min(recorded, key=lambda other: abs(other - key - shift))
        needed = round((seconds + 7 * release) * RATE * 2 ** ((key - nearest + 1) / 12))
        sound = effects.transposed(recorded[nearest][:needed], key - nearest + detune)
        effects.add(track, effects.damped(sound, seconds, release), start, (velocity / 127) ** 2)
    return Part(instrument, source, track)


def _plucked(notes: Sequence[Note], rng: Generator) -> Floats:
    """Strings as delay lines (Karplus and Strong), open or muted by the palm."""
    life, softness = log_uniform(rng, 0.08, 3), rng.uniform(0.3, 0.97)
    place, release, loss = (
        rng.uniform(0.08, 0.3),
        log_uniform(rng, 0.008, 0.05),
        rng.uniform(0.1, 0.5),
    )
    track = np.zeros(LENGTH, np.float32)
    for start, seconds, key, velocity in notes:
        period = round(RATE / _hertz(key))
        wave = scipy.signal.lfilter([1], [1, -softness], noise(rng, period))
        spectrum = np.fft.rfft(wave - np.roll(wave, round(place * period) + 1))
        turn = 1 - loss + loss * np.exp(-2j * np.pi * np.fft.rfftfreq(period))
        turn *= np.exp(-period / RATE / life)
        turns = int((min(seconds, 2) + 7 * release) * RATE / period) + 1
        cycles = spectrum * np.cumprod(np.tile(turn, (turns, 1)), axis=0)
        sound = np.fft.irfft(cycles, period).ravel().astype(np.float32) / np.std(wave)
        effects.add(track, effects.damped(sound, seconds, release), start, (velocity / 127) ** 2)
    return track


def _synthesised(notes: Sequence[Note], rng: Generator) -> Floats:
    slope, evens, life = rng.uniform(0.8, 4), pick(rng, [0, 1, 1]), log_uniform(rng, 0.15, 5)
    attack, release = log_uniform(rng, 0.002, 0.04), log_uniform(rng, 0.005, 0.1)
    track = np.zeros(LENGTH, np.float32)
    for start, seconds, key, velocity in notes:
        orders = np.arange(1, min(int(10000 / _hertz(key)), 200) + 1)
        partials = 1j * orders**-slope * np.where(orders % 2, 1, evens)
        cycle = np.fft.irfft(np.append(0, partials), 4096)
        time = sample_times(min(seconds, 3) + 7 * release)
        wave = cycle[(time * (_hertz(key) * 4096)).astype(int) % 4096].astype(np.float32)
        sound = wave * np.minimum(time / attack, 1) * np.exp(-time / life)
        effects.add(track, effects.damped(sound, seconds, release), start, velocity / 127)
    return track


def _with_pluck_noise(
    samples: Floats, notes: Sequence[Note], rng: Generator, high: float
) -> Floats:
    """With the scrape of a pick or the thump of a finger, which are not drums."""
    time = sample_times(0.06)
    envelope = np.exp(-time / log_uniform(rng, 0.002, 0.015))
    bursts = np.zeros(LENGTH, np.float32)
    for note in notes:
        effects.add(bursts, noise(rng, len(time)) * envelope, note.start - 0.004, gain(rng, -8, 0))
    bursts = effects.equalised(bursts, rng, 6, high / 12, high, knots=24)
    return effects.unit_rms(samples) + effects.unit_rms(bursts) * gain(rng, -36, -15)


def _strings(instrument: str, notes: Sequence[Note], rng: Generator, high: float) -> Floats:
    samples = _plucked(notes, rng) if rng.random() < 0.3 else play(instrument, notes, rng).samples
    return _with_pluck_noise(samples, notes, rng, high) if rng.random() < 0.6 else samples


def bass_part(score: Score, rng: Generator) -> Part:
    notes = bass_line(score, rng)
    if rng.random() < 0.15:
        samples = _synthesised(notes, rng)
    else:
        samples = _strings("electric_bass", notes, rng, log_uniform(rng, 200, 3000))
    if rng.random() < 0.25:
        samples = effects.overdriven(samples, rng, log_uniform(rng, 0.3, 3))
    samples = effects.equalised(
        samples, rng, 4, log_uniform(rng, 15, 70), log_uniform(rng, 400, 9000)
    )
    if rng.random() < 0.4:
        samples = effects.compressed(samples, rng)
    return Part("bass", "", effects.unit_rms(samples))


def chord_part(score: Score, rng: Generator) -> Part:
    style = pick(rng, [*3 * ["acoustic", "clean", "distorted"], "piano", "piano", "keys", "synth"])
    power = style == "distorted" and rng.random() < 0.7
    notes = chords(score, rng, style in {"acoustic", "clean", "distorted"}, power)
    if style in {"piano", "keys"}:
        part = play(style, notes, rng)
    elif style == "synth":
        part = Part(style, "", _synthesised(notes, rng))
    elif style == "acoustic":
        strings = _strings("acoustic_guitar", notes, rng, log_uniform(rng, 1500, 12000))
        part = Part("guitar", "", effects.equalised(strings, rng, 3, 70, knots=40))
    else:
        strings = _strings("electric_guitar", notes, rng, log_uniform(rng, 1500, 8000))
        drive = log_uniform(rng, 2, 50) if style == "distorted" else log_uniform(rng, 0.1, 1.2)
        part = Part("guitar", "", effects.amplified(strings, rng, drive))
    samples = effects.with_chorus(part.samples, rng) if rng.random() < 0.2 else part.samples
    return part._replace(
        samples=effects.with_random_effects(samples, rng, log_uniform(rng, 20, 140))
    )


def _sung(notes: Sequence[Note], rng: Generator) -> Floats:
    """Slow synthetic speech, with its consonants and breath, bent to follow a tune."""
    words = [pick(rng, ONSETS.split()) + pick(rng, RHYMES.split()) for _ in range(30)]
    text = " ".join(word + "," * (rng.random() < 0.15) for word in words)
    options = {
        "v": f"en+{pick(rng, VOICES)}",
        "p": rng.integers(45, 99),
        "s": rng.integers(80, 150),
    }
    command = ["espeak-ng", "--stdout", *(f"-{key}{value}" for key, value in options.items()), text]
    wav = subprocess.run(command, check=True, capture_output=True).stdout
    speech = soundfile.read(io.BytesIO(wav), dtype="float32")[0]
    tune = _contour(notes, rng)
    places = np.cumsum(2 ** ((0.6 * (tune - tune.mean()) + rng.uniform(-1, 4)) / 12))
    return np.interp(places, np.arange(len(speech)), speech, right=0).astype(np.float32)


def _contour(notes: Sequence[Note], rng: Generator) -> Floats:
    """The key at every sample, with slides, vibrato and drift."""
    time = sample_times(SECONDS)
    current = np.searchsorted([note.start for note in notes[1:]], time)
    keys = np.array([note.key for note in notes], float)[current]
    slid = scipy.ndimage.uniform_filter1d(keys, round(log_uniform(rng, 0.03, 0.15) * RATE))
    drift = np.interp(time, np.linspace(0, SECONDS, 90), rng.normal(0, 0.15, 90))
    return slid + drift + rng.uniform(0, 0.6) * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * time)


def _vowels(notes: Sequence[Note], rng: Generator) -> Floats:
    """A breathy buzz through new formants for each note, often after a consonant."""
    phase = np.cumsum(440 * 2 ** ((_contour(notes, rng) - 69) / 12)) / RATE
    orders = np.arange(1, int(9000 / _hertz(max(note.key for note in notes))))
    cycle = np.fft.irfft(np.append(0, orders ** -rng.uniform(0.7, 1.6)), 4096)
    buzz = effects.unit_rms(cycle[(phase * 4096).astype(int) % 4096].astype(np.float32))
    buzz += noise(rng, LENGTH) * gain(rng, -36, -16) * (1 + np.abs(buzz))
    track = np.zeros(LENGTH, np.float32)
    for start, seconds, _, velocity in notes:
        sound = buzz[round(start * RATE) :][: round((seconds + 0.2) * RATE)]
        voiced = 0.1 * sound
        for low, high in ((280, 850), (850, 2300), (2400, 3400)):
            formant = scipy.signal.iirpeak(log_uniform(rng, low, high), rng.uniform(4, 10), RATE)
            voiced = voiced + scipy.signal.lfilter(*formant, sound).astype(np.float32)
        swell = np.minimum(sample_times(len(sound) / RATE) / log_uniform(rng, 0.01, 0.1), 1)
        vowel = effects.damped(effects.unit_rms(voiced) * swell, seconds, 0.03)
        effects.add(track, vowel, start, velocity)
        if rng.random() < 0.6:
            shape = np.hanning(round(log_uniform(rng, 0.015, 0.16) * RATE)).astype(np.float32)
            low = log_uniform(rng, 300, 6000)
            hiss = effects.unit_rms(effects.equalised(noise(rng, len(shape)), rng, 5, low, 3 * low))
            effects.add(track, hiss * shape, start - len(shape) / RATE, 90 * gain(rng, -24, -4))
    return track


def lead_part(score: Score, rng: Generator) -> Part:
    recorded = sorted({name for name, _ in sample_library.recorded_notes()} - {"electric_bass"})
    style = pick(rng, [*2 * ["speech", "vowels", "instrument"], "guitar"])
    if style == "instrument":
        name = pick(rng, [*recorded, "lead", "lead", "trumpet", "saxophone"])
        part = play(name, melody(score, rng, *RANGES.get(name, (52, 84))), rng)
    elif style == "guitar":
        strings = _strings("electric_guitar", melody(score, rng, 45, 81), rng, 5000)
        part = Part("guitar", "", effects.amplified(strings, rng, log_uniform(rng, 0.3, 30)))
    else:
        lowest = int(rng.integers(45, 62))
        sing = _sung if style == "speech" else _vowels
        part = Part("voice", "", sing(melody(score, rng, lowest, lowest + 14), rng))
    samples = effects.with_chorus(part.samples, rng) if rng.random() < 0.2 else part.samples
    return part._replace(
        samples=effects.with_random_effects(samples, rng, log_uniform(rng, 50, 160))
    )
