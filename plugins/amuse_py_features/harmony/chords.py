"""Chords and statistics of their sequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from amuse_py.plugin import EventFeature, Floats, FrameFeature, Frames, Ints, Signal, shared
from amuse_py_features.harmony.chroma import bass_chroma, treble_chroma
from amuse_py_features.harmony.pitch import HarmonyFeature, relative
from amuse_py_features.rhythm.tracking import best_path, over_windows

TRAITS = "major", "minor", "dim", "aug", "7", "maj7", "dim7", "6"
# Semitones above the root; a handicap, which is higher for rarer chords; traits.
TYPES = (
    ((0, 4, 7), 0.0, {"major"}),
    ((0, 3, 7), 0.0, {"minor"}),
    ((0, 3, 6), 0.03, {"dim"}),
    ((0, 4, 8), 0.045, {"aug"}),
    ((0, 4, 7, 10), 0.03, {"major", "7"}),
    ((0, 3, 7, 10), 0.03, {"minor", "7"}),
    ((0, 4, 7, 11), 0.03, {"major", "maj7"}),
    ((0, 3, 6, 9), 0.03, {"dim", "dim7"}),
    ((0, 4, 7, 9), 0.045, {"major", "6"}),
    ((0, 3, 6, 10), 0.03, {"dim", "7"}),
)
NONE = 12 * len(TYPES)
"""The chord number 12 × type + root, for no chord."""
POOR_FIT = 0.55
"""The similarity that a chord must beat; noise stays below it."""
ROOT_IN_BASS = 0.1
"""The similarity that a chord loses when another note is in the bass."""
CHANGE = 0.04
"""What a change of chord costs, in seconds times similarity."""


@shared
def chords(signal: Signal) -> Ints:
    """The number of each frame's chord."""
    classes = relative(np.sqrt(treble_chroma(signal)), 2)
    shapes = np.array([np.isin(np.arange(12), notes) for notes, _, _ in TYPES], np.float32)
    templates = shapes[:, (np.arange(12) - np.arange(12)[:, None]) % 12].reshape(NONE, 12)
    bass = bass_chroma(signal)
    fit = classes @ relative(templates, 2).T
    fit -= np.repeat([handicap for _, handicap, _ in TYPES], 12)
    fit += np.tile(ROOT_IN_BASS * (bass - bass.max(axis=1, keepdims=True)), len(TYPES))
    # A class that dwarfs all others is a single note, which is no chord either.
    scores = np.column_stack([fit, np.maximum(0.25 + classes.max(axis=1) ** 4, POOR_FIT)])
    return best_path(scores * (signal.hop / signal.rate), CHANGE * (1 - np.eye(NONE + 1)))


class Chords(HarmonyFeature, EventFeature):
    """The time at which each chord begins, with its root and its type.

    Roots run from 1 for C to 12 for B. The types 1 to 10 are major, minor, diminished, augmented,
    7, m7, maj7, dim7, 6 and m7♭5. Both are 0 where there is no chord: in silence, noise or a single
    note, unless its overtones are as strong as a chord's notes. Chords are the sequence that best
    matches the square root of `nnls_chroma` in cosine similarity, with the root in `bass_chroma`
    and a cost for every change (after Mauch and Dixon 2010). To classify by chords, use
    `chord_vector`.
    """

    name = "chords"

    def columns(self) -> Sequence[str]:
        return ["chord_root", "chord_type"]

    def extract(self, signal: Signal) -> Frames:
        starts = np.flatnonzero(np.diff(chords(signal), prepend=-1))
        numbers = chords(signal)[starts, None]
        values = np.hstack([numbers % 12 + 1.0, numbers // 12 + 1.0]) * (numbers != NONE)
        return Frames(values, signal.times[starts])


class ChordVector(HarmonyFeature, FrameFeature):
    """The frame's chord as 20 flags: its root from C, its triad, and its seventh or sixth.

    The chords are those of `chords`; a mean is the share of the time with that trait. No chord, as
    in silence, gives 0 throughout.
    """

    name = "chord_vector"

    def columns(self) -> Sequence[str]:
        roots = [f"root_{number}" for number in range(1, 13)]
        return [f"chord_{flag}" for flag in (*roots, *TRAITS)]

    def extract(self, signal: Signal) -> Floats:
        flags = np.zeros((NONE + 1, 20), np.float32)
        flags[:NONE, :12] = np.tile(np.eye(12), (len(TYPES), 1))
        by_type = [[trait in traits for trait in TRAITS] for *_, traits in TYPES]
        flags[:NONE, 12:] = np.repeat(by_type, 12, axis=0)
        return flags[chords(signal)]


class ChordStatistic(HarmonyFeature, FrameFeature):
    """A value every 0.5 s from the chords around that time."""

    seconds: float = Field(10.0, ge=1, le=600)
    """The length of the window. A shorter track is counted as it is."""


class DistinctChords(ChordStatistic):
    """The number of different `chords` in the window around each half second.

    Silence gives 0.
    """

    name = "distinct_chords"

    def extract(self, signal: Signal) -> Frames:
        def count(windows: NDArray[Any]) -> Floats:
            ordered = np.sort(windows)
            return np.sum((np.diff(ordered, prepend=-1) > 0) & (ordered != NONE), 1, dtype=float)

        return over_windows(signal, self.seconds, chords(signal), count)


class ChordChanges(ChordStatistic):
    """How often one of `chords` follows another in the window around each half second.

    A chord that returns after a rest is no change. Silence gives 0.
    """

    name = "chord_changes"

    def extract(self, signal: Signal) -> Frames:
        sounding = np.flatnonzero(chords(signal) != NONE)
        changes = np.zeros(signal.count)
        changes[sounding[1:]] = np.diff(chords(signal)[sounding]) != 0
        return over_windows(signal, self.seconds, changes, lambda windows: windows.sum(axis=1))


class FrequentChordShares(ChordStatistic):
    """The share of the window around each half second that the track's commonest chords fill.

    The track's `chords` are ranked by their total duration. The three columns count the fewest
    that make up 20, 40 and 60 % of the time with a chord (after Java AMUSE). Silence gives 0.
    """

    name = "frequent_chord_shares"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{percent}" for percent in (20, 40, 60)]

    def extract(self, signal: Signal) -> Frames:
        lengths = np.bincount(chords(signal), minlength=NONE)[:NONE]
        order = np.argsort(-lengths, kind="stable")
        commoner = (lengths[order].cumsum() - lengths[order])[:, None]
        leading = np.zeros((NONE + 1, 3))
        leading[order] = commoner < np.array([0.2, 0.4, 0.6]) * lengths.sum()
        frames = leading[chords(signal)]
        return over_windows(signal, self.seconds, frames, lambda windows: windows.mean(axis=2))
