"""The base of statistics that work on all the windows of a track at once."""

from abc import abstractmethod

import numpy as np

from amuse_py.plugin import Floats, Frames, Ints, Statistic


class Batched(Statistic):
    @abstractmethod
    def over(self, frames: Frames, bounds: Ints) -> Floats: ...

    def summarise(self, frames: Frames) -> Floats:
        return self.over(frames, np.array([[0, len(frames)]]))[0]


def for_kernel(frames: Frames, bounds: Ints) -> tuple[Floats, Ints]:
    """The values and bounds in one layout; a kernel would be compiled anew for each other."""
    values = np.ascontiguousarray(frames.values).view()
    values.flags.writeable = False
    return values, np.array(bounds, np.intp, order="C")
