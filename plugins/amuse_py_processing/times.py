"""Finding and averaging frames by their times."""

import numpy as np

from amuse_py.plugin import Floats, Ints, Mask


def nearest(times: Floats, moments: Floats) -> Ints:
    """The index of the time nearest to each moment; the earlier on a tie."""
    # Half way between two frames is a common moment, and rounding must not decide the side.
    return np.searchsorted((times[:-1] + times[1:]) / 2, moments - 1e-9)


def covered(times: Floats, moments: Floats) -> Mask:
    """Which moments lie within a step of the frames, of which only a part may be left."""
    step = (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else np.inf
    return (moments >= times[0] - step) & (moments <= times[-1] + step)


class Totals:
    """Running totals, which give the mean of any stretch of rows at one cost. NaN is skipped."""

    def __init__(self, values: Floats) -> None:
        present = ~np.isnan(values)
        self.sums, self.counts = np.zeros((2, len(values) + 1, values.shape[1]))
        np.cumsum(np.where(present, values, 0), axis=0, dtype=np.float64, out=self.sums[1:])
        np.cumsum(present, axis=0, out=self.counts[1:])

    def means(self, first: Ints, stop: Ints) -> Floats:
        with np.errstate(invalid="ignore"):
            return (self.sums[stop] - self.sums[first]) / (self.counts[stop] - self.counts[first])
