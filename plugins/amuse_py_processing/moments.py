"""Statistics made of the central moments of each column."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from amuse_py.plugin import Floats, Frames, Ints, kernel
from amuse_py_processing.batched import Batched, for_kernel

# A deviation this small against the mean is the rounding of float32, not a distribution.
ROUNDING = float(np.finfo(np.float32).eps)


@kernel(fastmath=False)
def _moments(values: Floats, bounds: Ints, order: int) -> Floats:
    """The mean, then the central moments up to `order`: shape (order, windows, width)."""
    width = values.shape[1]
    result = np.zeros((order, len(bounds), width))
    for window in range(len(bounds)):
        rows = values[bounds[window, 0] : bounds[window, 1]]
        counts, mean = np.zeros(width), result[0, window]
        for row in rows:
            for column in range(width):
                present = not np.isnan(row[column])
                mean[column] += row[column] if present else 0.0
                counts[column] += present
        for column in range(width):
            mean[column] /= counts[column]
        for power in range(2, order + 1):
            moment = result[power - 1, window]
            for row in rows:
                for column in range(width):
                    gap = row[column] - mean[column]
                    term = gap * gap * (gap if power > 2 else 1.0) * (gap if power > 3 else 1.0)
                    moment[column] += 0.0 if np.isnan(gap) else term
            for column in range(width):
                moment[column] /= counts[column]
    return result


class Moment(Batched):
    order: ClassVar[int]

    @abstractmethod
    def of(self, moments: Floats) -> Floats:
        """The statistic, from the mean and the central moments up to `order`."""

    def over(self, frames: Frames, bounds: Ints) -> Floats:
        return self.of(_moments(*for_kernel(frames, bounds), self.order))


class Mean(Moment):
    """The arithmetic mean of each column.

    Missing values are skipped.
    """

    name = "mean"
    order = 1

    def of(self, moments: Floats) -> Floats:
        return moments[0]


class Variance(Moment):
    """The population variance of each column: the mean squared distance from the mean.

    Missing values are skipped, and a single frame gives 0. Java AMUSE calls this `Std_dev`.
    """

    name = "variance"
    order = 2

    def of(self, moments: Floats) -> Floats:
        return moments[1]


class Std(Moment):
    """The population standard deviation of each column.

    Missing values are skipped, and a single frame gives 0.
    """

    name = "std"
    order = 2

    def of(self, moments: Floats) -> Floats:
        return np.sqrt(moments[1])


class Shape(Moment):
    """A moment over the matching power of the standard deviation, less its value for a normal."""

    normal: ClassVar[float]

    def of(self, moments: Floats) -> Floats:
        deviation = np.sqrt(moments[1])
        constant = deviation <= ROUNDING * np.abs(moments[0])
        scale = np.where(constant, 1, deviation) ** self.order
        return np.where(constant, 0, moments[-1] / scale - self.normal)


class Skewness(Shape):
    """The skewness of each column: m₃ / m₂^1.5, of the central moments m.

    Missing values are skipped, and a constant gives 0.
    """

    name = "skewness"
    order = 3
    normal = 0


class Kurtosis(Shape):
    """The excess kurtosis of each column: m₄ / m₂² − 3, of the central moments m.

    Missing values are skipped, and a constant gives 0.
    """

    name = "kurtosis"
    order = 4
    normal = 3
