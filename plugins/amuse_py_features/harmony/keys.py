"""Keys, by correlating pitch classes with the profile of each of the 24."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, TrackFeature, shared
from amuse_py_features.harmony.pitch import HarmonyFeature, fold, prominent, relative, smoothed

# How often each degree of the scale sounds in the Kostka-Payne corpus (Temperley 2007).
MAJOR = 0.748, 0.060, 0.488, 0.082, 0.670, 0.460, 0.096, 0.715, 0.104, 0.366, 0.057, 0.400
MINOR = 0.712, 0.084, 0.474, 0.618, 0.049, 0.460, 0.105, 0.747, 0.404, 0.067, 0.133, 0.330
MIDDLE = (21, 54, 84, 108), (0.1, 1, 1, 0.1)
"""Drums and overtones crowd the ends of the range, so those count less."""


def _correlations(classes: Floats) -> Floats:
    """Pearson's r of each row with the major keys from C, then with the minor keys."""
    profiles = np.array([np.roll(mode, tonic) for mode in (MAJOR, MINOR) for tonic in range(12)])
    rows, keys = (relative(a - a.mean(axis=1, keepdims=True), 2) for a in (classes, profiles))
    return rows @ keys.T


def _best(strengths: Floats) -> Floats:
    """Each row's tonic from 1, whether it is minor, and its strength; zeros without a key."""
    minor, tonic = np.divmod(strengths.argmax(axis=1), 12)
    strength = strengths.max(axis=1)
    return np.column_stack([tonic + 1, minor, strength]) * (strength > 0)[:, None]


@shared
def key_strengths(signal: Signal, seconds: float) -> Floats:
    """The strength of the 24 keys around each frame."""
    return _correlations(smoothed(signal, fold(prominent(signal), MIDDLE), seconds))


class Key(HarmonyFeature, TrackFeature):
    """The track's key: its tonic from 1 for C to 12 for B, 1 if it is minor, and its strength.

    The tuned semitone spectrum, less the floor of the surrounding octave, is summed over the track
    into pitch classes. The key is the one whose profile correlates best with them, and its
    strength is that correlation (Krumhansl 1990, with the profiles of Temperley 2007). Silence
    gives 0, 0, 0. `key_estimate` is more accurate.
    """

    name = "key"

    def columns(self) -> Sequence[str]:
        return ["key_tonic", "key_minor", "key_strength"]

    def extract(self, signal: Signal) -> Floats:
        return _best(_correlations(fold(prominent(signal).sum(axis=0, keepdims=True), MIDDLE)))


class KeyFeature(HarmonyFeature, FrameFeature):
    """A value from the strengths of the keys around each frame."""

    seconds: float = Field(4.0, ge=0, le=120)
    """The length of the Hann window in which pitch classes are summed; 0 for the frame alone."""


class LocalKey(KeyFeature):
    """The key around each frame: its tonic from 1 for C to 12 for B, and 1 if it is minor.

    As `key`, within a window. Silence gives 0, 0.
    """

    name = "local_key"

    def columns(self) -> Sequence[str]:
        return ["local_key_tonic", "local_key_minor"]

    def extract(self, signal: Signal) -> Floats:
        return _best(key_strengths(signal, self.seconds))[:, :2]


class KeyClarity(KeyFeature):
    """How well the music around each frame fits one key, from 0 to 1.

    The highest of `major_key_strengths` and `minor_key_strengths`. Silence gives 0.
    """

    name = "key_clarity"

    def extract(self, signal: Signal) -> Floats:
        return key_strengths(signal, self.seconds).max(axis=1)


class MajorKeyStrengths(KeyFeature):
    """The strength of each major key from C around each frame, from −1 to 1.

    The correlation of the pitch classes with the key's profile; see `key`. Silence gives 0.
    """

    name = "major_key_strengths"

    def columns(self) -> Sequence[str]:
        return self.numbered(12)

    def extract(self, signal: Signal) -> Floats:
        return key_strengths(signal, self.seconds)[:, :12]


class MinorKeyStrengths(KeyFeature):
    """The strength of each minor key from C around each frame, from −1 to 1.

    The correlation of the pitch classes with the key's profile; see `key`. Silence gives 0.
    """

    name = "minor_key_strengths"

    def columns(self) -> Sequence[str]:
        return self.numbered(12)

    def extract(self, signal: Signal) -> Floats:
        return key_strengths(signal, self.seconds)[:, 12:]


class MajorMinorAlignment(KeyFeature):
    """Positive where the music is major and negative where it is minor.

    The highest of `major_key_strengths` less the highest of `minor_key_strengths`. Silence gives 0.
    """

    name = "major_minor_alignment"

    def extract(self, signal: Signal) -> Floats:
        strengths = key_strengths(signal, self.seconds)
        return strengths[:, :12].max(axis=1) - strengths[:, 12:].max(axis=1)
