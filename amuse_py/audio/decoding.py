"""Reads a whole audio file or a part of it."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from amuse_py.audio.files import AudioError, AudioSource, FileView, open_bytes
from amuse_py.audio.formats import find_streams
from amuse_py.audio.streams import Blocks, resampled
from amuse_py.plugin import Audio, Floats

MAX_SAMPLES = 1 << 29
"""In memory at once, over all channels: 100 minutes of CD audio, which take 2 GiB."""
LOUDEST = 1e12
"""Far above 32-bit integers; louder samples overflow the arithmetic of features."""
SLACK = 0.1
"""Seconds by which a segment may pass the end of its file without a word."""


class Decoded(NamedTuple):
    audio: Audio
    flags: tuple[str, ...] = ()


def decode(source: AudioSource, start: float = 0, end: float = math.inf) -> Decoded:
    """The audio between two times in seconds, at its own rate and channels, and what is odd."""
    with open_bytes(source) as view:
        file = AudioFile(view)
        return Decoded(file.read(start, end), file.flags)


def in_range(audio: Audio) -> bool:
    """Whether no sample is NaN, infinite or absurdly large."""
    flat = audio.samples.reshape(-1)
    # The sum of squares settles it for any usual audio, in one pass.
    return bool(np.vdot(flat, flat) < LOUDEST**2 or -LOUDEST < flat.min() <= flat.max() < LOUDEST)


class AudioFile:
    """An open file. Where the rate or the channels change part-way, the first ones are kept."""

    def __init__(self, view: FileView) -> None:
        self._flags: list[str] = []
        self._streams = find_streams(view, self._flags)
        self.stated_seconds = sum(stream.seconds for stream in self._streams)
        self.seeks = all(stream.seeks for stream in self._streams)

    @property
    def flags(self) -> tuple[str, ...]:
        """What was odd about the parts that were read."""
        return tuple(dict.fromkeys(self._flags))

    @cached_property
    def seconds(self) -> float:
        """The true length, whatever the header states."""
        return max((at + block.length) / block.rate for at, block in self._located(math.inf))

    def read(self, start: float = 0, end: float = math.inf) -> Audio:
        blocks = self.blocks(start, end)
        first = next(blocks)
        return joined(chain([first], blocks), self.expected(start, end, first.rate, first.channels))

    def expected(self, start: float, end: float, rate: int, channels: int) -> int:
        """About how long a part is in samples. One that memory could not hold is refused."""
        length = (min(end, self.stated_seconds) - start) * rate
        if length * channels > MAX_SAMPLES:
            length = (min(end, self.seconds) - start) * rate
            _check_size(length * channels)
        return max(0, round(length))

    def blocks(self, start: float = 0, end: float = math.inf) -> Iterator[Audio]:
        """The samples that `Audio.cut` gives, and at least one."""
        reached, given = 0.0, False
        for position, block in self._located(start):
            rate = block.rate
            first = max(round(start * rate) - position, 0)
            last = block.length if end == math.inf else round(end * rate) - position
            reached = (position + block.length) / rate
            if first < min(last, block.length):
                if first or last < block.length:
                    block = Audio(block.samples[:, first:last], rate)
                _check_range(block, position + first)
                given = True
                yield block
            if reached >= end:
                break
        if not given:
            raise AudioError(
                f"the segment from {start:g} s is empty; the audio ends at {self.seconds:.2f} s"
            )
        if reached + SLACK < end < math.inf:
            self._flags.append(f"the segment is cut short: the audio ends at {reached:.2f} s")

    def _located(self, start: float) -> Blocks:
        """The blocks of all streams, in the format of the first."""
        position = rate = channels = 0
        for stream in self._streams:
            blocks = stream.blocks(max(0, start - position / rate) if rate else start)
            if (first := next(blocks, None)) is None:
                continue
            rate, channels = rate or first[1].rate, channels or first[1].channels
            # Resampling depends on all that came before.
            blocks = chain([first], blocks) if first[1].rate == rate else stream.blocks(0)
            for own_rate, alike in groupby(_with_gaps(blocks), lambda item: item[1].rate):
                pieces = ((gap, _with_channels(block, channels)) for gap, block in alike)
                if own_rate != rate:
                    pieces = ((0, block) for block in resampled((b for _, b in pieces), rate))
                for gap, block in pieces:
                    yield position + gap, block
                    position += gap + block.length
        if not position:
            raise AudioError(": ".join(["it holds no samples", *self.flags[:1]]))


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


def _check_size(samples: float) -> None:
    if samples > MAX_SAMPLES:
        raise AudioError(
            f"it is longer than the limit of {MAX_SAMPLES:,} samples in memory. Use a window, "
            "segments or an excerpt, without degrading or separating the whole."
        )


def joined(blocks: Iterable[Audio], expected: int) -> Audio:
    """The blocks in one array, which is filled in place if they are about `expected` long."""
    samples: Floats = np.empty((0, 0), np.float32)
    length = rate = 0
    for block in blocks:
        end, rate = length + block.length, block.rate
        if end > samples.shape[1] or not len(samples):
            _check_size(end * block.channels)
            # Memory that is never written costs nothing.
            room = expected if end <= expected else 2 * end
            samples, earlier = np.empty((block.channels, room), np.float32), samples
            samples[: len(earlier), :length] = earlier[:, :length]
            del earlier
        samples[:, length:end] = block.samples
        length = end
    _check_size(length * len(samples))
    flat = samples.reshape(-1)
    if length < samples.shape[1]:
        for channel in range(1, len(samples)):
            flat[channel * length : (channel + 1) * length] = samples[channel, :length]
    return Audio(flat[: len(samples) * length].reshape(-1, length), rate)
