"""Imports essentia, and holds the base class and helpers of its features."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from pydantic import Field

from amuse_py.plugin import AmuseError, Feature, Floats, Signal
from amuse_py_features.representations import frames

RATE = 44_100
PITCH_CLASSES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")


class Essentia(Feature):
    """A feature that essentia computes."""

    sample_rate: int = Field(RATE, ge=RATE, le=RATE)
    """Always 44,100 Hz, for which essentia's algorithms are tuned."""

    @classmethod
    def unavailable(cls) -> str | None:
        if find_spec("essentia"):
            return None
        return (
            "it needs essentia. Install that with `pip install --pre essentia`; there are wheels "
            "for Linux on x86-64 and for macOS, but none for Windows or for Linux on Arm."
        )


@contextmanager
def algorithms() -> Iterator[Any]:
    """`essentia.standard`, with its log silenced and its errors turned into ours."""
    try:
        import essentia

        log = essentia.log
        before = log.infoActive, log.warningActive
        log.infoActive = log.warningActive = False
        try:
            import essentia.standard

            yield essentia.standard
        finally:
            log.infoActive, log.warningActive = before
    except (ImportError, RuntimeError) as error:
        raise AmuseError(f"essentia failed: {error}") from error


def spectra(standard: Any, signal: Signal, **window: Any) -> Iterator[Floats]:
    """The magnitudes of each of the signal's frames, through essentia's own window."""
    windowed, spectrum = standard.Windowing(**window), standard.Spectrum(size=signal.frame)
    return (spectrum(windowed(frame)) for frame in frames(signal))


def pitch_class(note: str) -> int:
    """Semitones above C of a name such as `Bb` or `A#`."""
    return (PITCH_CLASSES.index(note[0]) + note.count("#") - note[1:].count("b")) % 12


def stereo(signal: Signal) -> Floats:
    """One or two channels at 44,100 Hz, shape (length, channels). More are mixed to one."""
    if signal.audio.channels == 2:
        return np.ascontiguousarray(signal.audio.resampled(RATE).samples.T)
    if signal.audio.channels > 2:
        signal.flags.add("more than two channels; essentia measured their mono mix")
    return signal.samples[:, None]
