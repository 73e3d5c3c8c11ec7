"""The key of a track: the share of each triad in it, and a fitted choice among the 24 keys."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Signal, State, TrackFeature
from amuse_py_features.representations import ratio
from amuse_py_pretrained.candidates import (
    RATE,
    FittedFeature,
    bundled_weights,
    excerpts,
    magnitudes,
    probabilities,
)

FRAME, HOP, BINS = 4096, 2048, 576
LOWEST, HIGHEST = 40, 89
"""The MIDI numbers of the notes that count, E2 to F6."""
TONICS = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
KEYS = tuple(f"{tonic} {mode}" for mode in ("major", "minor") for tonic in TONICS)
ROTATIONS = (np.arange(12)[:, None] + np.arange(12)) % 12
TRIADS = np.array(
    [np.isin((np.arange(12) - root) % 12, (0, third, 7)) for third in (4, 3) for root in range(12)]
)


class KeyInputs(NamedTuple):
    keys: Floats
    """What speaks for each of `KEYS`, shape (24, columns). All tonics share the same weights."""
    tonality: Floats
    """What speaks for any key at all, shape (1, columns)."""


def _peaks(spectra: Floats) -> tuple[Floats, Floats]:
    """How far each peak rises above the bins around it, and its pitch as a MIDI number."""
    sums = np.pad(spectra, ((0, 0), (8, 7)), "edge").cumsum(axis=1)
    around = (sums[:, 17:] - sums[:, :-17]) / 17
    left, middle, right = spectra[:, :-2], spectra[:, 1:-1], spectra[:, 2:]
    heights = np.maximum(middle - around, 0) * (middle > left) * (middle >= right)
    # This interpolation is exact for a Hann window.
    bins = np.arange(1, BINS - 1) + ratio(2 * (right - left), left + 2 * middle + right)
    pitches = 69 + 12 * np.log2(np.maximum(bins, 1) * (RATE / FRAME / 440))
    return heights * (pitches > LOWEST - 0.5) * (pitches < HIGHEST + 0.5), pitches


def key_inputs(parts: Sequence[Floats]) -> KeyInputs:
    spectra = np.vstack([magnitudes(part, FRAME, HOP)[:, :BINS] for part in parts])
    heights, pitches = _peaks(spectra)
    frames, bins = np.nonzero(heights)
    strengths, notes = heights[frames, bins] ** 0.75, pitches[frames, bins]
    tuning = ratio(strengths @ np.exp(2j * np.pi * notes), strengths.sum())
    notes -= np.angle(tuning) / (2 * np.pi)
    cells = 12 * frames + notes.round().astype(int) % 12
    chroma = np.bincount(cells, strengths * np.cos(np.pi * notes) ** 2, 12 * len(spectra))
    chroma = chroma.reshape(-1, 12).astype(float)

    # A triad is heard over three frames, or 0.7 s. A silent frame counts for no triad.
    padded = np.pad(chroma, ((1, 1), (0, 0)))
    held = padded[:-2] + padded[1:-1] + padded[2:]
    matches = ratio(held, np.linalg.norm(held, axis=1, keepdims=True)) @ TRIADS.T
    likeness = np.exp(8 * matches)
    triads = (likeness / likeness.sum(axis=1, keepdims=True)).mean(axis=0)
    shares = np.sqrt([*triads.reshape(2, 12), ratio(chroma.sum(axis=0), chroma.sum())])
    shares -= shares.mean(axis=1, keepdims=True)
    from_tonic = np.c_[np.hstack([*shares[:, ROTATIONS]]), np.full(12, 0.3)]

    # Drums and noise have peaks too, but those are weak, short and in no tuning.
    roots = np.sqrt(heights)
    lasting = ratio(np.sum(roots[2:] * roots[:-2]), heights.sum())
    signs = abs(tuning), lasting, ratio(heights.sum(), spectra.sum()), 2 / min(len(spectra), 160)
    treble = ratio(strengths @ (notes > 60), strengths.sum())
    # Atonal music has all notes and triads alike, and a drum always has the same ones.
    harmony = matches.max(axis=1).mean(), *np.linalg.norm(shares, axis=1), matches.std(0).mean()
    tonality = [*np.sqrt(np.array(signs)), treble, *harmony]
    return KeyInputs(np.kron(np.eye(2), from_tonic), 5 * np.array([tonality]))


def key_chances(weights: State, inputs: KeyInputs) -> Floats:
    has_key = probabilities(weights["tonality"], inputs.tonality)
    return has_key * probabilities(weights["keys"], inputs.keys)


class KeyEstimate(FittedFeature, TrackFeature):
    """The chance of each of the 24 major and minor keys.

    It weighs how much of the time each triad sounds, in the track's own tuning, with weights that
    were fitted to GTZAN's keys (Lerch). The chances sum to less than 1 by the chance that there is
    no key, as in drums or noise. The ready model `key` gives the likeliest.
    """

    name = "key_estimate"

    frame: Literal[4096] = 4096
    """The frame length in samples; fixed."""
    hop: Literal[2048] = 2048
    """The step between frames in samples; fixed."""

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{key.replace(' ', '_')}" for key in KEYS]

    def extract(self, signal: Signal) -> Floats:
        return key_chances(bundled_weights("key"), key_inputs(excerpts(signal)))
