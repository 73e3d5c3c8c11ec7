"""Audio that stays in its file, and is decoded block by block into whatever is asked for."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from amuse_py.audio.blocks import BlockBuffer, Blocks, joined, located, resampled, within
from amuse_py.audio.limits import BUFFERED_PART_SAMPLES
from amuse_py.plugin import Audio, Floats, Ints
from amuse_py.plugin.audio import cancelling, energies, mean_of

LEAP = 300
"""Seconds beyond which a seek is quicker than reading on."""


class BlockSource(NamedTuple):
    """Where the samples of lazy audio come from."""

    blocks: Callable[[int], Blocks]
    """The blocks from a sample on, or from earlier. Calls do not disturb each other."""
    seeks: bool
    may_cancel: bool
    """False if no stretch of the channels comes near to cancelling."""
    whole: Callable[[], Audio] | None = None
    """A quicker way to all the samples at once."""


class LazyAudio(Audio):
    """Audio that only `samples` loads whole. Parts are quickest when they are cut in order."""

    def __init__(
        self, source: BlockSource, rate: int, shape: tuple[int, int], mono: Audio | None = None
    ) -> None:
        object.__setattr__(self, "rate", rate)  # The fields of `Audio` are frozen.
        self._source, self._shape, self._kept = source, shape, mono

    def __repr__(self) -> str:
        return f"<Audio: {self.channels} channels, {self.seconds:g} s at {self.rate} Hz>"

    @cached_property
    def samples(self) -> Floats:
        whole = self._source.whole
        return (whole() if whole else joined(self.blocks(), self.length, self.channels)).samples

    @property
    def channels(self) -> int:
        return self._shape[0]

    @property
    def length(self) -> int:
        return self._shape[1]

    def blocks(self) -> Iterator[Audio]:
        return (block for _, block in self._source.blocks(0))

    @property
    def cancels(self) -> bool:
        return self._loudest is not None

    @cached_property
    def _loudest(self) -> int | None:
        if not self._source.may_cancel:
            return None
        parts = [energies(block.samples, mean_of(block.samples)) for block in self.blocks()]
        return cancelling(np.sum(parts, axis=0))

    def mono(self) -> Audio:
        if self._kept or self.channels == 1:
            return self._kept or self
        source, loudest = self._source, self._loudest

        def mixed(first: int) -> Blocks:
            for position, block in source.blocks(first):
                mix = mean_of(block.samples) if loudest is None else block.samples[loudest]
                yield position, Audio(mix, block.rate)

        return LazyAudio(BlockSource(mixed, source.seeks, False), self.rate, (1, self.length))

    def resampled(self, rate: int) -> Audio:
        if rate == self.rate:
            return self
        source = BlockSource(
            lambda _: located(resampled(self.blocks(), rate)), False, self._source.may_cancel
        )
        shape = self.channels, -(-self.length * rate // self.rate)
        return LazyAudio(source, rate, shape, self._kept and self._kept.resampled(rate))

    def take(self, bounds: Ints) -> Audio:
        lengths = np.diff(bounds)[:, 0]
        shape = self.channels, int(lengths.sum())
        if not shape[1]:
            return Audio(np.zeros(shape), self.rate)

        def taken(first: int) -> Blocks:
            before = lengths.cumsum() - lengths
            part = int(np.searchsorted(before, first, "right")) - 1
            rest = bounds[part:].copy()
            rest[0, 0] += first - before[part]
            return located(within(self._source.blocks(int(rest[0, 0])), rest), first)

        def buffered() -> Audio:
            blocks = within(self._buffer.blocks(int(bounds[0, 0])), bounds)
            return joined(blocks, shape[1], shape[0])

        is_short = (bounds[-1, 1] - bounds[0, 0]) * self.channels <= BUFFERED_PART_SAMPLES
        if is_short and not self._kept:
            return buffered()
        source = self._source._replace(blocks=taken, whole=buffered if is_short else None)
        return LazyAudio(source, self.rate, shape, self._kept and self._kept.take(bounds))

    @cached_property
    def _buffer(self) -> BlockBuffer:
        leap = LEAP * self.rate if self._source.seeks else math.inf
        return BlockBuffer(self._source.blocks, leap)
