"""Features of the unwindowed frame."""

import numpy as np

from amuse_py.plugin import Floats, FrameFeature, Ints, Signal, shared
from amuse_py_features.representations import frame_bounds, rms


@shared
def crossings(signal: Signal) -> tuple[Ints, Ints, Ints]:
    """The samples after which the sign changes, and each frame's first and stop among those."""
    negative = signal.samples < -1e-10
    places = np.flatnonzero(negative[1:] != negative[:-1])
    first, stop = frame_bounds(signal)
    return places, places.searchsorted(first), places.searchsorted(stop - 1)


class ZeroCrossingRate(FrameFeature):
    """Changes of sign per sample.

    Values within 1e-10 of zero count as positive, and the track's ends add no crossing, as in
    librosa. A tone gives 2 f / rate and silence 0.
    """

    name = "zero_crossing_rate"

    def extract(self, signal: Signal) -> Floats:
        _, first, stop = crossings(signal)
        return (stop - first) / signal.frame


class Rms(FrameFeature):
    """The root mean square of the unwindowed frame, where full scale is 1.

    Frames are padded with zeros beyond the track's ends, as in librosa. Silence gives 0.
    """

    name = "rms"

    def extract(self, signal: Signal) -> Floats:
        return rms(signal)
