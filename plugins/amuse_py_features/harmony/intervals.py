"""The intervals between the notes of a frame, and its place in tonal space."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, shared
from amuse_py_features.harmony.chroma import amplitudes
from amuse_py_features.harmony.pitch import HarmonyFeature, activations, fold, relative

CONSONANCE = 0, -1.428, -0.582, 0.594, 0.386, 1.240, -0.453
"""Listeners' ratings of 0 to 6 semitones and their inversions (Huron 1994)."""


@shared
def tonal_centroid(signal: Signal) -> Floats:
    """See `TonalCentroid`."""
    circles = (7 / 6, 1), (3 / 2, 1), (2 / 3, 0.5)
    axes = [
        radius * wave(np.pi * step * np.arange(12))
        for step, radius in circles
        for wave in (np.sin, np.cos)
    ]
    return relative(amplitudes(signal), 1) @ np.transpose(axes)


class TonalCentroid(HarmonyFeature, FrameFeature):
    """The frame's place on the circles of fifths, minor thirds and major thirds.

    `chroma_amplitudes`, scaled to a sum of 1, projected on the sine and cosine of each circle, with
    radii 1, 1 and 0.5 (Harte, Sandler and Gasser 2006; librosa's `tonnetz`). Silence gives 0.
    """

    name = "tonal_centroid"

    def columns(self) -> Sequence[str]:
        return self.numbered(6)

    def extract(self, signal: Signal) -> Floats:
        return tonal_centroid(signal)


class HarmonicChange(HarmonyFeature, FrameFeature):
    """How fast the harmony changes: it peaks between chords.

    The Euclidean distance between the `tonal_centroid` of the frames before and after (Harte,
    Sandler and Gasser 2006). Silence and a single frame give 0.
    """

    name = "harmonic_change"

    def extract(self, signal: Signal) -> Floats:
        centroids = np.pad(tonal_centroid(signal), ((1, 1), (0, 0)), "edge")
        return np.linalg.norm(centroids[2:] - centroids[:-2], axis=1)


class Consonance(HarmonyFeature, FrameFeature):
    """How consonant the notes of a frame are together, from −0.71 to 0.62.

    With `semitone_spectrum` folded into pitch classes c that sum to 1, Σ c_i c_j w(i − j), where w
    is Huron's (1994) consonance of each interval. A bare fifth gives the most, a major triad about
    0.5, a semitone the least, a single note little, and silence 0.
    """

    name = "consonance"

    def extract(self, signal: Signal) -> Floats:
        classes = relative(fold(activations(signal)), 1)
        apart = (np.arange(12)[:, None] - np.arange(12)) % 12
        return np.vecdot(classes @ np.take(CONSONANCE, np.minimum(apart, 12 - apart)), classes)


class IntervalFeature(HarmonyFeature, FrameFeature):
    """A value for each interval from 1 to 12 semitones."""

    def columns(self) -> Sequence[str]:
        return self.numbered(12)

    @staticmethod
    def strengths(notes: Floats) -> Floats:
        keys = np.ascontiguousarray(notes.T)
        sums = [np.minimum(keys[step:], keys[:-step]).sum(axis=0) for step in range(1, 13)]
        return np.transpose(sums)


class IntervalStrengths(IntervalFeature):
    """The strength of each interval from 1 to 12 semitones among the frame's strongest notes.

    With the strongest note of `semitone_spectrum` as 1, each pair adds its weaker note to its
    interval (after Java AMUSE). Silence gives 0.
    """

    name = "interval_strengths"

    notes: int = Field(10, ge=2, le=88)
    """How many of the strongest notes count."""

    def extract(self, signal: Signal) -> Floats:
        notes = relative(activations(signal))
        return self.strengths(notes * (notes >= np.sort(notes)[:, [-self.notes]]))


class DominantIntervals(IntervalFeature):
    """The strength of each interval from 1 to 12 semitones among notes that rival the strongest.

    As `interval_strengths`, with the notes chosen by level instead of by rank. Silence gives 0.
    """

    name = "dominant_intervals"

    threshold: float = Field(0.75, ge=0, lt=1)
    """The share of the strongest note that a note must exceed."""

    def extract(self, signal: Signal) -> Floats:
        notes = relative(activations(signal))
        return self.strengths(notes * (notes > self.threshold))
