"""Statistics that depend on the order of the frames: raw frames and structural complexity."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Frames, Ints, Many, Statistic
from amuse_py_processing.batched import Batched
from amuse_py_processing.moments import Mean, Variance
from amuse_py_processing.parameters import Rising
from amuse_py_processing.quantiles import Quantiles
from amuse_py_processing.times import Totals, nearest


class RawFrames(Batched):
    """The frames themselves, one after another: `mfcc_1_frame1`, `mfcc_2_frame1`, ...

    Every vector must be equally long, so the window's frames are divided into `count` equal parts
    and each gives its middle frame. A window of exactly `count` frames gives them all, and a
    shorter one repeats some.
    """

    name = "raw_frames"

    count: int = Field(10, ge=1, le=10_000)
    """The number of frames in a vector."""

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        return [f"{name}_frame{number}" for number in range(1, self.count + 1) for name in names]

    def over(self, frames: Frames, bounds: Ints) -> Floats:
        offsets = np.diff(bounds) * (2 * np.arange(self.count) + 1) // (2 * self.count)
        return frames.values[bounds[:, :1] + offsets].reshape(len(bounds), -1)


def divergence(before: Floats, after: Floats) -> Floats:
    """Jensen-Shannon divergence in bits between rows, per unit of their summed magnitudes.

    Values of opposite sign have nothing in common. A pair with a missing value is left out.
    """
    mass = np.nan_to_num(np.abs(before) + np.abs(after))
    alike = before * after > 0
    share = np.divide(np.abs(before), mass, out=np.full_like(mass, 0.5), where=alike)
    share = share.clip(1e-15, 1 - 1e-15)
    common = -alike.astype(float) * (share * np.log2(share) + (1 - share) * np.log2(1 - share))
    total = mass.sum(axis=1)
    return (mass * (1 - common)).sum(axis=1) / np.where(total > 0, total, 1)


class StructuralComplexity(Statistic):
    """How much a feature changes from one stretch of time to the next, at several time scales.

    Between each two frames, the mean vectors of the `scales` seconds before and after are compared
    by their Jensen-Shannon divergence, and `statistics` summarise that curve (the structural change
    of Mauch and Levy, as in Java AMUSE). The vectors need not sum to 1 nor be positive: the
    divergence is divided by their summed magnitudes, and runs from 0 for no change to 1 for nothing
    in common. A scale beyond half the window is shortened to that, and a single frame gives 0.

    All the columns of a feature count together: `mfcc_1_to_mfcc_13_complexity_2s_mean`.
    """

    name = "structural_complexity"

    scales: Rising[Annotated[float, Field(ge=0.01, le=3600)]] = Field((1.0, 2.0, 4.0), min_length=1)
    """The lengths in seconds of the stretches that are compared."""
    statistics: Many[Statistic] = Field(
        default_factory=lambda: (Quantiles(), Mean(), Variance()), min_length=1
    )
    """What summarises each scale's curve; by default `quantiles`, `mean` and `variance`."""

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        feature = names[0] if len(names) == 1 else f"{names[0]}_to_{names[-1]}"
        return [
            column
            for scale in self.scales
            for statistic in self.statistics
            for column in statistic.columns([f"{feature}_complexity_{scale:.12g}s"])
        ]

    def summarise(self, frames: Frames) -> Floats:
        totals = Totals(frames.values)
        curves = [_change(totals, frames.times, scale) for scale in self.scales]
        return np.concatenate(
            [statistic.summarise(curve) for curve in curves for statistic in self.statistics]
        )


def _change(totals: Totals, times: Floats, scale: float) -> Frames:
    """The divergence across each gap between frames that has `scale` seconds on both sides."""
    if len(times) == 1:
        return Frames(np.zeros((1, 1), np.float32), times)
    gaps = (times[:-1] + times[1:]) / 2
    usable = (gaps - scale >= times[0]) & (gaps + scale <= times[-1])
    usable[nearest(gaps, times[[0, -1]].mean(keepdims=True))] = True
    gaps, splits = gaps[usable], np.flatnonzero(usable) + 1
    first = np.minimum(np.searchsorted(times, gaps - scale), splits - 1)
    stop = np.maximum(np.searchsorted(times, gaps + scale, "right"), splits + 1)
    change = divergence(totals.means(first, splits), totals.means(splits, stop))
    return Frames(change.astype(np.float32)[:, None], gaps)
