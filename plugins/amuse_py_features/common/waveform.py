"""Features of the unwindowed frame."""

import numpy as np

from amuse_py.plugin import Floats, FrameFeature, Ints, Signal, kernel
from amuse_py_features.representations import frame_bounds, rms

NEGATIVE = -1e-10
"""Samples below this count as negative."""


class ZeroCrossingRate(FrameFeature):
    """Changes of sign per sample.

    Values within 1e-10 of zero count as positive, and the track's ends add no crossing, as in
    librosa. A tone gives 2 f / rate and silence 0.
    """

    name = "zero_crossing_rate"

    def extract(self, signal: Signal) -> Floats:
        first, stop = frame_bounds(signal)
        changes = _changes(signal.samples, stop - 1) - _changes(signal.samples, first)
        return changes / signal.frame


@kernel
def _changes(samples: Floats, places: Ints) -> Ints:
    """The number of changes of sign up to each of some rising places."""
    counts, total, done = np.empty(len(places), np.int64), 0, 0
    for i in range(len(places)):
        piece = samples[done : places[i] + 1]
        for n in range(len(piece) - 1):
            total += (piece[n] < np.float32(NEGATIVE)) != (piece[n + 1] < np.float32(NEGATIVE))
        counts[i], done = total, places[i]
    return counts


class Rms(FrameFeature):
    """The root mean square of the unwindowed frame, where full scale is 1.

    Frames are padded with zeros beyond the track's ends, as in librosa. Silence gives 0.
    """

    name = "rms"

    def extract(self, signal: Signal) -> Floats:
        return rms(signal)
