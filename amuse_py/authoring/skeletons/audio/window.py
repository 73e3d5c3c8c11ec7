import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Timeline, Window


class Skeleton(Window):
    """Cuts every track into the same number of equal parts."""

    name = "skeleton"

    count: int = Field(3, ge=1, le=1000)
    """The number of windows."""

    def spans(self, start: float, end: float, timeline: Timeline) -> Floats:
        edges = np.linspace(start, end, self.count + 1)
        return np.column_stack([edges[:-1], edges[1:]])
