"""Processors that compute new values from neighbouring frames."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Frames, Processor, Timeline
from amuse_py_processing.parameters import Rising
from amuse_py_processing.quantiles import Median
from amuse_py_processing.times import Totals


class Derived(Processor):
    """Appends one copy of the columns for each of its suffixes."""

    keep_original: bool = True
    """Whether the original columns stay beside the new ones."""

    @abstractmethod
    def suffixes(self) -> Sequence[str]: ...

    @abstractmethod
    def derive(self, values: Floats) -> Sequence[Floats]:
        """An array shaped like `values` for each suffix."""

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        derived = [f"{name}_{suffix}" for suffix in self.suffixes() for name in names]
        return [*names, *derived] if self.keep_original else derived

    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        kept = [frames.values] if self.keep_original else []
        values = np.hstack([*kept, *self.derive(frames.values)], dtype=np.float32)
        return Frames(values, frames.times)


class Delta(Derived):
    """Adds the change from each frame to the next, as `mfcc_1_delta` and `mfcc_1_delta2`.

    These are forward differences, x[t + 1] − x[t], of the frames that are left at this point of
    the chain. The last difference is repeated to the end, and too few frames give 0.
    """

    name = "delta"

    orders: Rising[Annotated[int, Field(ge=1, le=4)]] = Field((1,), min_length=1)
    """1 for differences, 2 for differences of those, and so on."""

    def suffixes(self) -> Sequence[str]:
        return ["delta" if order == 1 else f"delta{order}" for order in self.orders]

    def derive(self, values: Floats) -> Sequence[Floats]:
        rows = np.arange(len(values))
        return [
            np.diff(values, order, axis=0).take(rows, axis=0, mode="clip")
            if order < len(values)
            else np.zeros_like(values)
            for order in self.orders
        ]


class RunningMean(Derived):
    """Adds the mean of each frame and those that follow it, as `mfcc_1_running10`.

    Missing values are skipped, and the last means cover fewer frames.
    """

    name = "running_mean"

    frames: int = Field(10, ge=2, le=1_000_000)
    """How many frames each mean covers."""

    def suffixes(self) -> Sequence[str]:
        return [f"running{self.frames}"]

    def derive(self, values: Floats) -> Sequence[Floats]:
        first = np.arange(len(values))
        return [Totals(values).means(first, np.minimum(first + self.frames, len(values)))]


class FillMissing(Processor):
    """Replaces each missing value with its column's median in this track; 0 if all are missing."""

    name = "fill_missing"

    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        missing = np.isnan(frames.values)
        if not missing.any():
            return frames
        medians = np.nan_to_num(Median().summarise(frames)).astype(np.float32)
        return Frames(np.where(missing, medians, frames.values), frames.times)
