"""NNLS chroma: Mauch and Dixon (2010), Approximate Note Transcription."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import scipy
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, shared
from amuse_py_essentia.library import Essentia, algorithms, spectra

LOWEST_NOTE = 21
NOTES = 84
BASS_NOTES = NOTES * 4 / 9
BINS = 256
# Three bins to a semitone, from one semitone below the lowest note.
CENTRES = 3 + 3 * np.arange(NOTES)
HARMONICS = 20
DECAY = 0.7


@cache
def _dictionary() -> Floats:
    """Each note's spectrum, of harmonics that fall off geometrically: shape (bins, notes)."""
    numbers = np.arange(HARMONICS)
    places = CENTRES[:, None] + 36 * np.log2(numbers + 1)
    distances = (np.arange(BINS)[:, None, None] - places) / 1.5
    return np.where(np.abs(distances) < 1, np.cos(np.pi / 2 * distances) ** 2, 0) @ DECAY**numbers


def _transcribed(whitened: Floats) -> Floats:
    """The non-negative mixture of notes that best explains each spectrum."""
    orthogonal, triangular = np.linalg.qr(_dictionary())
    notes = np.zeros((len(whitened), NOTES))
    for row, spectrum in zip(notes, whitened, strict=True):
        # A note without any energy at its fundamental could only be an octave error.
        audible = spectrum[CENTRES[:, None] + np.arange(-1, 2)].any(axis=1)
        if audible.any():
            target = spectrum @ orthogonal
            row[audible], _ = scipy.optimize.nnls(
                triangular[:, audible], target, maxiter=100 * NOTES
            )
    return notes


@shared
def _semitones(signal: Signal, transcribe: bool) -> Floats:
    size = signal.frame // 2 + 1
    with algorithms() as standard:
        log_spectrum = standard.LogSpectrum(frameSize=size)
        magnitudes = spectra(standard, signal, type="hann", normalized=False)
        rows, mean_tunings, tunings = zip(*map(log_spectrum, magnitudes), strict=True)
        # essentia's own least-squares step returns only zeros, and it refuses a single frame.
        whiten = standard.NNLSChroma(frameSize=size, useNNLS=False)
        padded, local_tunings = np.array([*rows, rows[-1]]), np.array([*tunings, 0], np.float32)
        whitened, mapped, _, _ = whiten(padded, mean_tunings[-1], local_tunings)
    return _transcribed(whitened[:-1]) if transcribe else mapped[:-1]


def _folded(semitones: Floats, span: float) -> Floats:
    """Pitch classes from C, of the lowest `span` notes under a Hann window."""
    notes = np.arange(NOTES)
    weights = np.sin(np.pi * np.minimum((notes + 0.5) / span, 1)) ** 2
    return (semitones * weights) @ np.eye(12)[(notes + LOWEST_NOTE) % 12]


class Nnls(Essentia, FrameFeature):
    frame: int = Field(16_384, ge=4096, le=65_536, multiple_of=2)
    """The frame length in samples."""
    hop: int = Field(2048, ge=64, le=1 << 22)
    """The step between frames in samples."""
    transcribe: bool = True
    """Whether to explain overtones away by least squares; if not, they count as notes."""


class EssentiaSemitoneSpectrum(Nnls):
    """The strength of each of 84 notes, from A0 (27.5 Hz) up, with overtones explained away.

    essentia's tuned and whitened log-frequency spectrum is fitted, by non-negative least squares,
    with notes whose harmonic k has the strength 0.7^(k − 1) (Mauch and Dixon, 2010). The values
    have no unit and do not follow the level. Silence gives 0.
    """

    name = "essentia.semitone_spectrum"

    def columns(self) -> Sequence[str]:
        return self.numbered(NOTES)

    def extract(self, signal: Signal) -> Floats:
        return _semitones(signal, self.transcribe)


class EssentiaNnlsChroma(Nnls):
    """The 12 pitch classes, from C, of `essentia.semitone_spectrum`, favouring the middle notes.

    They are not normalised. Silence gives 0.
    """

    name = "essentia.nnls_chroma"

    def columns(self) -> Sequence[str]:
        return self.numbered(12)

    def extract(self, signal: Signal) -> Floats:
        return _folded(_semitones(signal, self.transcribe), NOTES)


class EssentiaBassChroma(EssentiaNnlsChroma):
    """The 12 pitch classes, from C, of the lowest three octaves of `essentia.semitone_spectrum`.

    They are not normalised. Silence gives 0.
    """

    name = "essentia.bass_chroma"

    def extract(self, signal: Signal) -> Floats:
        return _folded(_semitones(signal, self.transcribe), BASS_NOTES)
