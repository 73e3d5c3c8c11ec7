"""Turns labelled samples into labelled components, by mixing them and factorising the mixtures.

Components of a solo are purer than those met in use, and one note has no rhythm, so the samples
are played as phrases against other instruments.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import scipy
import soxr

from amuse_py.plugin import AmuseError, Audio, Floats
from amuse_py_datasets.notes import TABLE
from amuse_py_separation.component_classifier import Examples
from amuse_py_separation.components import describe, standard_spectra
from amuse_py_separation.factorisation import Factoriser

RATE = 22050
EXCERPT_SECONDS = 3
MAX_EXCERPTS = 200
"""The most excerpts of each label, so that memory is bounded however much audio there is."""

Part = tuple[str, Floats]
"""An instrument and its mono samples at `RATE`."""


def sample_excerpts(
    examples: Iterable[tuple[str, Audio]], rng: np.random.Generator
) -> dict[str, list[Floats]]:
    """An even sample of each label's audible pieces."""
    pieces: dict[str, list[Floats]] = {}
    seen: Counter[str] = Counter()
    for label, audio in examples:
        kept = pieces.setdefault(label, [])
        samples = audio.mono().resampled(RATE).samples[0]
        peak = np.abs(samples).max()
        onset = np.argmax(np.abs(samples) > peak / 30)
        for start in range(onset, len(samples), EXCERPT_SECONDS * RATE):
            piece = samples[start : start + EXCERPT_SECONDS * RATE]
            if np.abs(piece).max() > peak / 10:
                seen[label] += 1
                place = len(kept) if len(kept) < MAX_EXCERPTS else rng.integers(seen[label])
                if place < MAX_EXCERPTS:
                    kept[place : place + 1] = [piece / np.abs(piece).max()]
    for label, kept in pieces.items():
        if not kept:
            raise AmuseError(f"every example of '{label}' is silent")
    return pieces


def bundled_notes() -> dict[str, list[Floats]]:
    """The bundled bank, as the instruments that a new one must be told from."""
    import soundfile

    notes = defaultdict(list)
    with TABLE.open(newline="") as file:
        for row in csv.DictReader(file):
            samples, _ = soundfile.read(TABLE.parent / row["path"], dtype="float32")
            notes[row["instrument"]].append(samples)
    return notes


def ensemble(
    lead: str, sounds: Mapping[str, Sequence[Floats]], rng: np.random.Generator
) -> list[Part]:
    """Phrases of `lead` and of one to three other instruments, at about the same level."""
    others = rng.permutation(sorted(set(sounds) - {lead}))[: rng.integers(1, 4)]
    length = round(RATE * 2 ** rng.uniform(0.5, 3.5))
    pace, together = 2 ** rng.uniform(-1.7, 1.5), rng.random() < 0.3

    def onsets() -> Floats:
        return np.append(0, np.cumsum(pace * RATE * rng.uniform(0.5, 1.5, 80)))

    common = onsets()
    return [
        (name, _phrase(sounds[name], common if together else onsets(), length, rng))
        for name in (lead, *others.tolist())
    ]


def _phrase(
    sounds: Sequence[Floats], onsets: Floats, length: int, rng: np.random.Generator
) -> Floats:
    track = np.zeros(length, np.float32)
    held = rng.choice([0.8, 1, 1, 3])
    for onset, gap in zip(onsets[onsets < length].astype(int), np.diff(onsets), strict=False):
        size, speed = min(round(gap * held), length - onset), 2 ** (rng.uniform(-2, 2) / 12)
        sound = np.pad(sounds[int(rng.integers(len(sounds)))][: round(size * speed)], (0, 2))
        note = soxr.resample(sound, speed, 1, "LQ")[:size]
        fade = np.minimum(np.arange(len(note), 0, -1, dtype=np.float32) / (0.03 * RATE), 1)
        level = 10 ** (rng.uniform(-6, 0) / 20) / (np.abs(note).max() + 1e-6)
        track[onset : onset + len(note)] += level * fade * note
    track = _in_random_room(track, rng)
    return track * np.float32(10 ** (rng.uniform(-4, 4) / 20) / (track.std() + 1e-9))


def _in_random_room(track: Floats, rng: np.random.Generator) -> Floats:
    """The audio with random reverberation and equalising, which must not change its label."""
    decay = round(RATE * rng.uniform(0.1, 1))
    room = rng.standard_normal(decay, np.float32) * np.geomspace(1, 1e-3, decay, dtype=np.float32)
    room *= 10 ** (rng.uniform(-30, 0) / 20) / np.linalg.norm(room)
    room[0] = 1
    size = scipy.fft.next_fast_len(len(track) + decay, real=True)
    spectrum = scipy.fft.rfft(track, size) * scipy.fft.rfft(room, size)
    octaves = np.log2(np.arange(1, len(spectrum) + 1, dtype=np.float32) / len(spectrum))
    spectrum *= np.exp(np.interp(octaves, np.arange(-8, 1), rng.normal(0, 0.3, 9)))
    return scipy.fft.irfft(spectrum, size)[: len(track)]


def labelled_components(
    parts: Sequence[Part], factoriser: Factoriser, rng: np.random.Generator
) -> Examples:
    """The components of the parts' sum, with each instrument's share of them."""
    grid = factoriser.grid(RATE)
    audio = Audio(np.stack([samples for _, samples in parts]), RATE)
    spectra = grid.spectra(audio, 0, grid.count(audio))
    factors = factoriser.factorise(np.abs(spectra.sum(axis=0)), rng)
    energies = np.array([factors.masked_energy(np.abs(part)) for part in spectra])
    shares: list[dict[str, float]] = [defaultdict(float) for _ in factors.spectra]
    for (name, _), row in zip(parts, energies / (energies.sum(axis=0) + 1e-30), strict=True):
        for share, value in zip(shares, row, strict=True):
            share[name] += value
    return Examples(
        describe(factors, grid, RATE),
        standard_spectra(factors, grid, RATE).astype(np.float16),
        factors.importance(),
        shares,
    )
