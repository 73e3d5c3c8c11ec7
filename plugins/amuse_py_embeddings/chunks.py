"""Cuts a network's input into chunks of one length, and puts its outputs back in time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Frames

SHORTEST = 0.1
"""Seconds. Shorter audio is padded with silence, and a shorter rest is not worth another chunk."""


class Chunk(NamedTuple):
    """Positions in the input, which is samples or frames."""

    start: int
    stop: int
    new: int
    """Where the part begins that no earlier chunk holds."""

    def cut(self, values: Floats, shortest: int) -> Floats:
        """This chunk of `values`, padded with zeros if it is too short."""
        part = values[self.start : self.stop]
        return np.pad(part, [(0, max(shortest - len(part), 0))] + [(0, 0)] * (part.ndim - 1))

    def place(self, rows: Floats, span: int) -> tuple[Floats, Floats]:
        """The output rows, covering `span` positions, that are neither padding nor overlap,
        and their centres."""
        step, length = span / len(rows), self.stop - self.start
        first = round((self.new - self.start) / step) if len(rows) > 1 else 0
        kept = np.arange(first, math.ceil(length / step - 1e-6))
        return rows[kept], self.start + np.minimum((kept + 0.5) * step, length)


def split(length: int, size: int, negligible: int) -> list[Chunk]:
    """The last chunk ends with the input, so that all chunks are full and equally long."""
    size = min(size, length)
    starts = ((min(new, length - size), new) for new in range(0, max(length - negligible, 1), size))
    return [Chunk(start, start + size, new) for start, new in starts]


def joined(parts: Iterable[Frames]) -> Frames:
    values, times = zip(*((part.values, part.times) for part in parts), strict=True)
    return Frames(np.concatenate(values), np.concatenate(times))
