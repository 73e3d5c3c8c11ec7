"""Pitch-class profiles of the tuned semitone spectrum. Column 1 is C and column 12 is B."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, shared
from amuse_py_features.filters import cosine_bank
from amuse_py_features.harmony.pitch import (
    BASS,
    KEYS,
    TREBLE,
    HarmonyFeature,
    activations,
    fold,
    relative,
    semitones,
    smoothed,
)
from amuse_py_features.representations import ratio


@shared
def amplitudes(signal: Signal) -> Floats:
    """The root of the summed squared amplitudes of each pitch class, shape (count, 12)."""
    return np.sqrt(fold(np.square(semitones(signal))))


@shared
def treble_chroma(signal: Signal) -> Floats:
    """The notes above the bass, by pitch class and unscaled, shape (count, 12)."""
    return fold(activations(signal), TREBLE)


@shared
def bass_chroma(signal: Signal) -> Floats:
    """The bass notes by pitch class, relative to the strongest class of either register."""
    bass = fold(activations(signal), BASS)
    return ratio(bass, np.maximum(bass, treble_chroma(signal)).max(axis=1, keepdims=True))


@shared
def crp(signal: Signal) -> Floats:
    """See `ChromaCrp`."""
    power = np.square(semitones(signal))
    # The published transform runs over the MIDI pitches 1 to 120.
    detail = cosine_bank(120)[54:]
    lifter = detail[:, KEYS - 1].T @ detail @ np.eye(12, dtype=np.float32)[np.arange(1, 121) % 12]
    return relative(np.log1p(1000 * ratio(power, power.max())) @ lifter, 2)


class PitchClassFeature(HarmonyFeature, FrameFeature):
    """Twelve values per frame, from C to B."""

    def columns(self) -> Sequence[str]:
        return self.numbered(12)


class ChromaAmplitudes(PitchClassFeature):
    """The amplitude in each pitch class from C, where a full-scale sine gives 1.

    The root of the power of the spectrum's peaks from A0 to C8, in the track's `tuning`. Unlike
    `chroma` it follows the level, and it resolves the bass. Silence gives 0.
    """

    name = "chroma_amplitudes"

    def extract(self, signal: Signal) -> Floats:
        return amplitudes(signal)


class ChromaMaximum(HarmonyFeature, FrameFeature):
    """The amplitude of the strongest pitch class: the highest of `chroma_amplitudes`.

    Silence gives 0.
    """

    name = "chroma_maximum"

    def extract(self, signal: Signal) -> Floats:
        return amplitudes(signal).max(axis=1)


class StrongestPitchClass(HarmonyFeature, FrameFeature):
    """Which of `chroma_amplitudes` is highest, from 1 for C to 12 for B.

    Silence gives 0.
    """

    name = "strongest_pitch_class"

    def extract(self, signal: Signal) -> Floats:
        return (amplitudes(signal).argmax(axis=1) + 1.0) * amplitudes(signal).any(axis=1)


class SemitoneSpectrum(HarmonyFeature, FrameFeature):
    """The strength of the note on each of the piano's 88 keys, with overtones explained away.

    The spectrum's peaks are gathered into tuned semitones, the floor of the surrounding octave is
    taken off, and the rest is fitted by non-negative least squares with notes whose partial k has
    amplitude 0.6^(k − 1) (after Mauch and Dixon 2010). A value is roughly the amplitude of the
    note's fundamental, and at most four times what is found there. Columns are numbered by MIDI
    pitch, 21 (A0) to 108 (C8). Silence gives 0.
    """

    name = "semitone_spectrum"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{key}" for key in KEYS]

    def extract(self, signal: Signal) -> Floats:
        return activations(signal)


class NnlsChroma(PitchClassFeature):
    """The notes in each pitch class from C, without their overtones, relative to the strongest.

    `semitone_spectrum` summed over the octaves, in full from F♯3 to C6 and fading out towards C2
    and G♯7 (after Mauch and Dixon 2010). Silence gives 0.
    """

    name = "nnls_chroma"

    def extract(self, signal: Signal) -> Floats:
        return relative(treble_chroma(signal))


class BassChroma(PitchClassFeature):
    """The bass notes in each pitch class from C, from 0 to 1.

    `semitone_spectrum` summed over the octaves, in full from E1 to C3 and fading out towards A0
    and C4 (after Mauch and Dixon 2010). It is relative to the strongest class of bass or treble,
    so music without a bass gives small values. Silence gives 0.
    """

    name = "bass_chroma"

    def extract(self, signal: Signal) -> Floats:
        return bass_chroma(signal)


class ChromaCens(PitchClassFeature):
    """Chroma energy normalised statistics: chroma that ignores dynamics and articulation.

    Each pitch class from C scores a point for each of 5, 10, 20 and 40 % of the frame's power that
    it exceeds. The scores are smoothed over time and scaled to unit length (Müller, Kurth and
    Clausen 2005). Silence gives 0.
    """

    name = "chroma_cens"

    seconds: float = Field(2.0, ge=0, le=120)
    """The length of the smoothing Hann window."""

    def extract(self, signal: Signal) -> Floats:
        shares = relative(np.square(amplitudes(signal)), 1)
        scores = np.sum([shares > step for step in (0.05, 0.1, 0.2, 0.4)], axis=0, dtype=float)
        return relative(smoothed(signal, scores, self.seconds), 2)


class ChromaCrp(PitchClassFeature):
    """Chroma DCT-reduced log pitch: chroma that ignores timbre.

    log(1 + 1000 × power) of each tuned semitone, with the track's highest power as 1, loses the
    lowest 54 of its 120 DCT coefficients. It is then summed into pitch classes from C and scaled
    to unit length (Müller and Ewert 2010). Absent classes are negative. Silence gives 0.
    """

    name = "chroma_crp"

    def extract(self, signal: Signal) -> Floats:
        return crp(signal)


class CrpCooccurrences(HarmonyFeature, FrameFeature):
    """How strongly each of the 66 pairs of pitch classes sounds together.

    The lower of the two values of `chroma_crp`, or 0 if that is negative. Column `_1_8` is C with
    G. Silence gives 0.
    """

    name = "crp_cooccurrences"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{low}_{high}" for low, high in combinations(range(1, 13), 2)]

    def extract(self, signal: Signal) -> Floats:
        low, high = np.triu_indices(12, 1)
        present = np.maximum(crp(signal), 0)
        return np.minimum(present[:, low], present[:, high])
