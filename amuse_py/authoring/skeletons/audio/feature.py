import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal
from amuse_py_features.representations import frames, rms


class Skeleton(FrameFeature):
    """The peak of each frame over its root mean square.

    A tone gives √2 and silence 0.
    """

    name = "skeleton"

    floor: float = Field(1e-6, ge=1e-12, le=1)
    """A lower root mean square counts as this."""

    def extract(self, signal: Signal) -> Floats:
        peaks = np.maximum(frames(signal).max(axis=1), -frames(signal).min(axis=1))
        return peaks / np.maximum(rms(signal), self.floor)
