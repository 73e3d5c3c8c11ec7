"""The concert pitch."""

from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, TrackFeature
from amuse_py_features.harmony.pitch import HarmonyFeature, detuning, semitones_off, smoothed


def _concert_pitch(vectors: Floats) -> Floats:
    return 440 * 2 ** (semitones_off(vectors) / 12)


class Tuning(HarmonyFeature, TrackFeature):
    """The track's concert pitch in Hz, from 427.5 to 452.9.

    The circular mean of the distances of the spectrum's peaks from the equal-tempered scale
    (Dressler and Streich 2007). Whole semitones cannot be told, so baroque pitch, 415 Hz, reads as
    440 Hz with every note a semitone lower. Silence gives 440.
    """

    name = "tuning"

    def extract(self, signal: Signal) -> Floats:
        return _concert_pitch(detuning(signal).sum(axis=0))


class LocalTuning(HarmonyFeature, FrameFeature):
    """The concert pitch in Hz around each frame.

    As `tuning`, within a Hann window. Silence gives 440.
    """

    name = "local_tuning"

    seconds: float = Field(2.0, ge=0, le=120)
    """The length of the window."""

    def extract(self, signal: Signal) -> Floats:
        return _concert_pitch(smoothed(signal, detuning(signal), self.seconds))
