"""Loads a track for analysis: its segment or excerpt, in memory or as lazy audio."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import xxhash
from pydantic import Field

from amuse_py.audio.blocks import Blocks, joined, located
from amuse_py.audio.decoding import AudioFile, DecodedAudio
from amuse_py.audio.fingerprints import BandMeter
from amuse_py.audio.lazy import BlockSource, LazyAudio
from amuse_py.audio.limits import IN_MEMORY_SAMPLES, KEPT_MIX_SAMPLES
from amuse_py.plugin import Audio, Parameters
from amuse_py.plugin.audio import CANCELLED, cancelling, energies, mean_of


class Excerpt(Parameters):
    """The middle of a track."""

    seconds: float = Field(gt=0, le=86_400)
    """The excerpt's length. A shorter track is read whole."""

    def span(self, start: float, end: float) -> tuple[float, float] | None:
        """The excerpt's span between two times, from a whole ms; None if it covers them all."""
        first = round((start + end - self.seconds) / 2, 3)
        return (first, first + self.seconds) if first > start else None


class LoadedAudio(NamedTuple):
    audio: Audio
    flags: tuple[str, ...]
    start: float
    """Where the audio begins in its file, in seconds."""
    hash: Callable[[], str]
    """Equal for equal samples, whatever the container and its tags. Empty for pure silence."""
    meter: BandMeter | None = None
    """The bands of audio that is too long to be kept, so that a fingerprint needs no decoding."""


def has_sound(audio: Audio) -> bool:
    """Whether any sample is not 0. A few of them usually settle that."""
    return bool(audio.samples[:, ::4096].any() or audio.samples.any())


def from_memory(
    decoded: DecodedAudio, excerpt: Excerpt | None = None, start: float = 0
) -> LoadedAudio:
    audio, flags = decoded
    if span := excerpt and excerpt.span(0, audio.seconds):
        audio, start = audio.cut(*span), start + span[0]
    hasher = _SampleHasher(audio)
    return LoadedAudio(audio, flags, start, partial(hasher.hexdigest, audio.blocks()))


def load(
    file: AudioFile,
    start: float = 0,
    end: float = math.inf,
    excerpt: Excerpt | None = None,
    lazy: bool = True,
) -> LoadedAudio:
    """A part of a file. Unless it is `lazy` and long, all its samples are in memory."""
    first, last = (excerpt and excerpt.span(start, min(end, file.seconds))) or (start, end)
    head = next(rest := file.blocks(first, last, resume=True))
    blocks, expected = chain([head], rest), file.expected(first, last, head)
    if not lazy or 0 < expected * head.channels <= IN_MEMORY_SAMPLES:
        audio = joined(blocks, expected, head.channels)
        reached = file.seconds if excerpt else first + audio.seconds
        return from_memory(DecodedAudio(audio, file.flags(reached, end)), start=first)
    hasher, meter = _SampleHasher(head), BandMeter() if expected > KEPT_MIX_SAMPLES else None
    passed = hasher.passing(meter.passing(blocks) if meter else blocks)
    audio = _scanned(file, first, last, passed, head, expected)
    reached = file.seconds if excerpt else first + audio.seconds
    return LoadedAudio(audio, file.flags(reached, end), first, hasher.hexdigest, meter)


def _scanned(
    file: AudioFile, start: float, end: float, blocks: Iterable[Audio], head: Audio, expected: int
) -> Audio:
    """One pass finds the length and any fault, and gives the mix of a track of usual length."""
    # A header may state too little, or nothing.
    room = min(expected + expected // 8, KEPT_MIX_SAMPLES) or KEPT_MIX_SAMPLES
    mix = np.empty(room if expected <= KEPT_MIX_SAMPLES else 0, np.float32)
    length, may_cancel = 0, False
    for block in blocks:
        mean = mean_of(block.samples) if block.channels > 1 else block.samples[0]
        if block.channels > 1 and not may_cancel:
            # The margin is for windows that are shorter than a block.
            may_cancel = cancelling(energies(block.samples, mean), 3 * CANCELLED) is not None
        length += block.length
        if length <= len(mix):
            mix[length - block.length : length] = mean
    rate = head.rate
    kept = Audio(mix[:length], rate) if length <= len(mix) and not may_cancel else None
    if kept and head.channels == 1:
        return kept

    def again(first: int) -> Blocks:
        return located(file.blocks((round(start * rate) + first) / rate, end), first)

    return LazyAudio(
        BlockSource(again, file.seeks, may_cancel), rate, (head.channels, length), kept
    )


class _SampleHasher:
    """Hashes each channel apart, so that the size of the blocks plays no part."""

    def __init__(self, like: Audio) -> None:
        self._channels = [xxhash.xxh3_128(seed=like.rate) for _ in range(like.channels)]
        self._has_sound = False

    def passing(self, blocks: Iterable[Audio]) -> Iterator[Audio]:
        for block in blocks:
            for hasher, samples in zip(self._channels, block.samples, strict=True):
                hasher.update(samples.data)
            self._has_sound = self._has_sound or has_sound(block)
            yield block

    def hexdigest(self, rest: Iterable[Audio] = ()) -> str:
        for _ in self.passing(rest):
            pass
        digests = b"".join(hasher.digest() for hasher in self._channels)
        return xxhash.xxh3_128_hexdigest(digests) if self._has_sound else ""
