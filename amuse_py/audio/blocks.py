"""Operations on audio that comes as a series of blocks."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import soxr

from amuse_py.audio.files import AudioError
from amuse_py.plugin import Audio, Floats, Ints

MAX_SAMPLES = 1 << 29
"""The most samples in memory at once, over all channels: 100 minutes of CD audio, or 2 GiB."""

Blocks: TypeAlias = Iterator[tuple[int, Audio]]
"""Pieces of audio in order, each with the number of samples before it."""


def located(blocks: Iterable[Audio], position: int = 0) -> Blocks:
    for block in blocks:
        yield position, block
        position += block.length


def between(position: int, block: Audio, first: int, last: float) -> Audio:
    """What a block at this position holds of the samples from `first` up to `last`."""
    if first <= position and position + block.length <= last:
        return block
    end = int(min(max(last - position, 0), block.length))
    return Audio(block.samples[:, max(first - position, 0) : end], block.rate)


def within(blocks: Blocks, bounds: Ints) -> Iterator[Audio]:
    """The samples between each pair of rising bounds. No later block is asked for."""
    spans = deque(bounds.tolist())
    for position, block in blocks:
        while spans and spans[0][0] < position + block.length:
            yield between(position, block, *spans[0])
            if spans[0][1] > position + block.length:
                break
            spans.popleft()
        if not spans:
            return


class BlockBuffer:
    """Reads on from where the last part began, so that parts in order cost one pass in all.

    It serves one part at a time.
    """

    def __init__(self, restart: Callable[[int], Blocks], leap: float = math.inf) -> None:
        """`restart` gives blocks from a sample on. It serves to go back, or on by over `leap`."""
        self._restart, self._leap = restart, leap
        self._source: Blocks = iter(())
        self._kept: deque[tuple[int, Audio]] = deque()

    def blocks(self, first: int) -> Blocks:
        """The blocks from the one that holds sample `first`, or the last one."""
        kept = self._kept
        if not (kept and kept[0][0] <= first <= kept[-1][0] + self._leap):
            self._source = self._restart(first)
            kept = self._kept = deque()
        while len(kept) > 1 and kept[1][0] <= first:
            kept.popleft()
        yield from list(kept)
        try:
            for item in self._source:
                if item[0] <= first:
                    kept.clear()
                kept.append(item)
                yield item
        except Exception:
            kept.clear()  # The source has ended, so the next part must start anew.
            raise


def resampled(blocks: Iterable[Audio], rate: int) -> Iterator[Audio]:
    """Block by block, the samples that `Audio.resampled` gives for the whole."""
    filters: list[Any] = []
    taken = produced = source = 0
    for block in blocks:
        if block.rate == rate:
            yield block
            continue
        source = block.rate
        filters = filters or [soxr.ResampleStream(source, rate, 1) for _ in block.samples]
        rows = [f.resample_chunk(row) for f, row in zip(filters, block.samples, strict=True)]
        taken, produced = taken + block.length, produced + len(rows[0])
        yield Audio(rows[0] if len(rows) == 1 else np.array(rows), rate)
    if filters:
        rest = np.array([f.resample_chunk(np.zeros(0, np.float32), last=True) for f in filters])
        missing = -(-taken * rate // source) - produced
        yield Audio(np.pad(rest, ((0, 0), (0, 1)))[:, :missing], rate)


def check_size(samples: float) -> None:
    if samples > MAX_SAMPLES:
        raise AudioError(
            f"it is longer than the limit of {MAX_SAMPLES:,} samples in memory. Use a window, "
            "segments or an excerpt, without degrading or separating the whole."
        )


def joined(blocks: Iterable[Audio], expected: int, channels: int) -> Audio:
    """The blocks in one array, which is filled in place if they are at most `expected` long."""
    check_size(expected * channels)
    samples: Floats = np.empty((channels, expected), np.float32)
    length = rate = 0
    for block in blocks:
        end, rate = length + block.length, block.rate
        if end > samples.shape[1]:
            check_size(end * channels)
            # Memory that is never written costs nothing.
            room = min(2 * end, MAX_SAMPLES // channels)
            larger = np.empty((channels, room), np.float32)
            larger[:, :length] = samples[:, :length]
            samples = larger
        samples[:, length:end] = block.samples
        length = end
    flat = samples.reshape(-1)
    if length < samples.shape[1]:
        for channel in range(1, channels):
            flat[channel * length : (channel + 1) * length] = samples[channel, :length]
    return Audio(flat[: channels * length].reshape(channels, length), rate)
