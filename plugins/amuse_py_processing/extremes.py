"""The lowest and the highest value of each column."""

import numpy as np

from amuse_py.plugin import Floats, Frames, Ints, kernel
from amuse_py_processing.batched import Batched, for_kernel


@kernel(fastmath=False)
def _highest(values: Floats, bounds: Ints, sign: float) -> Floats:
    """The maximum of sign × values, shape (windows, width); NaN where all are missing."""
    result = np.full((len(bounds), values.shape[1]), np.nan)
    for window in range(len(bounds)):
        best = result[window]
        for row in values[bounds[window, 0] : bounds[window, 1]]:
            for column in range(len(best)):
                best[column] = np.fmax(best[column], sign * row[column])
    return result


class Min(Batched):
    """The lowest value of each column.

    Missing values are skipped.
    """

    name = "min"

    def over(self, frames: Frames, bounds: Ints) -> Floats:
        return -_highest(*for_kernel(frames, bounds), -1.0)


class Max(Batched):
    """The highest value of each column.

    Missing values are skipped.
    """

    name = "max"

    def over(self, frames: Frames, bounds: Ints) -> Floats:
        return _highest(*for_kernel(frames, bounds), 1.0)
