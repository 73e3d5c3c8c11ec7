from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Frames, Processor, Timeline


class Skeleton(Processor):
    """Keeps the frames at which the track is loud."""

    name = "skeleton"

    share: float = Field(0.1, ge=0, le=1)
    """The least level to keep, as a share of the track's highest."""

    def needs(self) -> Sequence[str]:
        return ["rms"]

    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        rms = timeline["rms"]
        level = np.interp(frames.times, rms.times, rms.values[:, 0])
        return frames[level >= self.share * level.max()]
