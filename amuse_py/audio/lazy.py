"""Audio that stays in its file, and is decoded block by block into whatever is asked for."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from amuse_py.audio.blocks import BlockBuffer, joined, located, resampled, within
from amuse_py.plugin import Audio, Floats, Ints
from amuse_py.plugin.audio import cancelling, energies, mean_of

SHORT = 1 << 22
"""Audio with at most so many samples over all channels is simply held in memory."""


class LazyAudio(Audio):
    """Only `samples` holds the whole in memory. Parts are quickest when they are cut in order."""

    def __init__(
        self,
        stream: Callable[[], Iterator[Audio]],
        rate: int,
        shape: tuple[int, int],
        may_cancel: bool = False,
        mix: Floats | None = None,
    ) -> None:
        # The base class is frozen.
        vars(self).update(
            rate=rate, _stream=stream, _shape=shape, _may_cancel=may_cancel, _kept=mix
        )

    _stream: Callable[[], Iterator[Audio]]
    _shape: tuple[int, int]
    _may_cancel: bool
    _kept: Floats | None

    def __repr__(self) -> str:
        return f"<Audio: {self.channels} channels, {self.seconds:g} s at {self.rate} Hz>"

    @cached_property
    def samples(self) -> Floats:
        return joined(self._stream(), self.length, self.channels).samples

    @property
    def channels(self) -> int:
        return self._shape[0]

    @property
    def length(self) -> int:
        return self._shape[1]

    def blocks(self) -> Iterator[Audio]:
        return self._stream()

    @property
    def cancels(self) -> bool:
        return self._loudest is not None

    @cached_property
    def _loudest(self) -> int | None:
        if not self._may_cancel:
            return None
        parts = [energies(block.samples, mean_of(block.samples)) for block in self._stream()]
        return cancelling(np.sum(parts, axis=0))

    def mono(self) -> Audio:
        if self._kept is not None:
            return Audio(self._kept, self.rate)
        if self.channels == 1:
            return self
        stream, rate, loudest = self._stream, self.rate, self._loudest

        def mixed() -> Iterator[Audio]:
            for block in stream():
                samples = block.samples
                yield Audio(mean_of(samples) if loudest is None else samples[loudest], rate)

        return LazyAudio(mixed, rate, (1, self.length))

    def resampled(self, rate: int) -> Audio:
        if rate == self.rate:
            return self
        stream, shape = self._stream, (self.channels, -(-self.length * rate // self.rate))
        mix = None if self._kept is None else self.mono().resampled(rate).samples[0]
        return LazyAudio(lambda: resampled(stream(), rate), rate, shape, self._may_cancel, mix)

    def take(self, bounds: Ints) -> Audio:
        stream, buffer, length = self._stream, self._buffer, int(np.diff(bounds).sum())
        short = bool(length) and (bounds[-1, 1] - bounds[0, 0]) * self.channels <= SHORT

        def taken() -> Iterator[Audio]:
            return within(buffer.blocks(bounds[0, 0]) if short else located(stream()), bounds)

        if not length:
            return Audio(np.zeros((self.channels, 0)), self.rate)
        if short and self._kept is None:
            return joined(taken(), length, self.channels)
        mix = None if self._kept is None else self.mono().take(bounds).samples[0]
        return LazyAudio(taken, self.rate, (self.channels, length), self._may_cancel, mix)

    @cached_property
    def _buffer(self) -> BlockBuffer:
        stream = self._stream
        return BlockBuffer(lambda: located(stream()))
