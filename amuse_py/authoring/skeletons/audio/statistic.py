import numpy as np

from amuse_py.plugin import Floats, Frames, Statistic


class Skeleton(Statistic):
    """The highest value of each column less the lowest. Missing values are skipped."""

    name = "skeleton"

    def summarise(self, frames: Frames) -> Floats:
        return np.fmax.reduce(frames.values) - np.fmin.reduce(frames.values)
