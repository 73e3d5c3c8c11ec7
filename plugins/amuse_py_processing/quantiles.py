"""Statistics read from the sorted values of each column."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Frames, Ints
from amuse_py_processing.batched import Batched
from amuse_py_processing.parameters import Rising

# The most values sorted in one call, unless a single window holds more.
BATCH = 1 << 18


def _quantiles(values: Floats, bounds: Ints, shares: Floats) -> Floats:
    """Shape (windows, shares, width). Windows are padded alike with NaN, which sorts last."""
    rows = bounds[:, :1] + np.arange(np.diff(bounds).max())
    ordered = values.T.take(rows, axis=1, mode="clip")
    ordered[:, rows >= bounds[:, 1:]] = np.nan
    ordered.sort()
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=2, keepdims=True) - 1, 0)
    places = last * shares
    below, above = (
        np.take_along_axis(ordered, side(places).astype(np.intp), axis=2).astype(np.float64)
        for side in (np.floor, np.ceil)
    )
    return (below + (above - below) * (places % 1)).transpose(1, 2, 0)


class Ranked(Batched):
    @abstractmethod
    def shares(self) -> Sequence[float]:
        """The quantiles to give, from 0 to 1."""

    def over(self, frames: Frames, bounds: Ints) -> Floats:
        step = max(BATCH // (np.diff(bounds).max() * frames.values.shape[1]), 1)
        batches = [
            _quantiles(frames.values, bounds[first : first + step], np.array(self.shares()))
            for first in range(0, len(bounds), step)
        ]
        return np.concatenate(batches).reshape(len(bounds), -1)


class Median(Ranked):
    """The middle value of each column, or the mean of the two in the middle.

    Missing values are skipped.
    """

    name = "median"

    def shares(self) -> Sequence[float]:
        return [0.5]


class Quantiles(Ranked):
    """Quantiles of each column, named by their percentage: `mfcc_1_q25`.

    They are interpolated linearly between the sorted values. Missing values are skipped.
    """

    name = "quantiles"

    levels: Rising[Annotated[float, Field(ge=0, le=1)]] = Field(
        (0.0, 0.25, 0.5, 0.75, 1.0), min_length=1, max_length=101
    )
    """The share of the values that lies below each quantile."""

    def shares(self) -> Sequence[float]:
        return self.levels

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        return [f"{name}_q{100 * level:.12g}" for level in self.levels for name in names]
