"""Reads a whole audio file or a part of it."""

import math
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from amuse_py.audio.blocks import (
    MAX_SAMPLES,
    BlockBuffer,
    Blocks,
    between,
    joined,
    resampled,
)
from amuse_py.audio.files import AudioError, AudioSource, EmptySegmentError, open_bytes
from amuse_py.audio.formats import find_streams
from amuse_py.audio.limits import BUFFERED_SEGMENT_SECONDS
from amuse_py.audio.streams import AudioStream
from amuse_py.plugin import Audio

LOUDEST = 1e12
"""Far above 32-bit integers; louder samples overflow the arithmetic of features."""
SLACK = 0.1
"""Seconds by which a segment may pass the end of its file without a word."""


class DecodedAudio(NamedTuple):
    audio: Audio
    flags: tuple[str, ...] = ()


def decode(source: AudioSource, start: float = 0, end: float = math.inf) -> DecodedAudio:
    """The audio between two times in seconds, at its own rate and channels, and what is odd."""
    file = AudioFile(source)
    try:
        audio = file.read(start, end)
        return DecodedAudio(audio, file.flags(start + audio.seconds, end))
    finally:
        file.close()


def in_range(audio: Audio) -> bool:
    """Whether no sample is NaN, infinite or absurdly large."""
    flat = audio.samples.reshape(-1)
    # The sum of squares settles it for any usual audio, in one pass.
    return bool(np.vdot(flat, flat) < LOUDEST**2 or -LOUDEST < flat.min() <= flat.max() < LOUDEST)


class AudioFile:
    """An open file. Where the rate or the channels change part-way, the first ones are kept."""

    def __init__(self, source: AudioSource) -> None:
        self._flags: list[str] = []
        with ExitStack() as stack:
            streams = find_streams(stack.enter_context(open_bytes(source)), self._flags)
            # Lazy audio reads from the file for as long as anything holds that audio.
            self.close = weakref.finalize(self, stack.pop_all().close)
        self._stated_seconds = sum(stream.seconds for stream in streams)
        self.seeks = all(stream.seeks for stream in streams)
        self._located = partial(_located, streams, self._flags)
        self._buffer: tuple[BlockBuffer, int] | None = None

    def flags(self, reached: float, end: float) -> tuple[str, ...]:
        """What was odd about all that was read, where the last part should have run to `end`."""
        flags = tuple(dict.fromkeys(self._flags))
        if reached + SLACK < end < math.inf:
            flags += (f"the segment is cut short: the audio ends at {reached:.2f} s",)
        return flags

    @cached_property
    def seconds(self) -> float:
        """The true length, whatever the header states."""
        return max((at + block.length) / block.rate for at, block in self._located(math.inf))

    def expect_segments(self) -> None:
        """Let each part go on from the one before. This is for files in which no seek is exact."""
        located = self._located
        self._buffer = BlockBuffer(lambda _: located(0)), next(located(0))[1].rate

    def expected(self, start: float, end: float, like: Audio) -> int:
        """About how many samples a channel of a part has. A huge number is verified first."""
        length = (min(end, self._stated_seconds) - start) * like.rate
        if length * like.channels > MAX_SAMPLES:
            length = (min(end, self.seconds) - start) * like.rate
        return max(0, round(length))

    def read(self, start: float = 0, end: float = math.inf) -> Audio:
        first = next(blocks := self.blocks(start, end, resume=True))
        return joined(chain([first], blocks), self.expected(start, end, first), first.channels)

    def blocks(
        self, start: float = 0, end: float = math.inf, resume: bool = False
    ) -> Iterator[Audio]:
        """The samples that `Audio.cut` gives, and at least one.

        A caller who reads to the end before anyone else reads may `resume` from the last segment.
        """
        if resume and self._buffer and end - start <= BUFFERED_SEGMENT_SECONDS:
            source = self._buffer[0].blocks(round(start * self._buffer[1]))
        else:
            source = self._located(start)
        has_samples = False
        for position, block in source:
            first = round(start * block.rate)
            last = end if end == math.inf else round(end * block.rate)
            if (part := between(position, block, first, last)).length:
                _check_range(part, max(position, first))
                has_samples = True
                yield part
            if position + block.length >= last:
                break
        if not has_samples:
            raise EmptySegmentError(
                f"the segment from {start:g} s is empty; the audio ends at {self.seconds:.2f} s"
            )


def _located(streams: list[AudioStream], flags: list[str], start: float) -> Blocks:
    """The blocks of all streams, in the format of the first."""
    position = rate = channels = 0
    for stream in streams:
        blocks = stream.blocks(max(0, start - position / rate) if rate else start)
        if (first := next(blocks, None)) is None:
            continue
        rate, channels = rate or first[1].rate, channels or first[1].channels
        # Resampling depends on all that came before.
        blocks = chain([first], blocks) if first[1].rate == rate else stream.blocks(0)
        for block_rate, alike in groupby(_with_gaps(blocks), lambda item: item[1].rate):
            pieces = ((gap, _with_channels(block, channels)) for gap, block in alike)
            if block_rate != rate:
                pieces = ((0, block) for block in resampled((b for _, b in pieces), rate))
            for gap, block in pieces:
                yield position + gap, block
                position += gap + block.length
    if not position:
        raise AudioError(": ".join(["it holds no samples", *flags[:1]]))


def _with_gaps(blocks: Blocks) -> Blocks:
    """Each block with the number of samples that were left out before it."""
    end = 0
    for position, block in blocks:
        yield position - end, block
        end = position + block.length


def _with_channels(block: Audio, channels: int) -> Audio:
    if block.channels == channels:
        return block
    return Audio(block.mono().samples.repeat(channels, axis=0), block.rate)


def _check_range(block: Audio, position: int) -> None:
    if not in_range(block):
        first = (position + np.argmin((np.abs(block.samples) < LOUDEST).all(axis=0))) / block.rate
        raise AudioError(f"it has NaN, infinite or absurd samples, the first at {first:.3f} s")
