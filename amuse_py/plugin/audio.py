"""Decoded audio, and the mono view of it that features analyse."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
import soxr
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

P = ParamSpec("P")
T = TypeVar("T")

PIECE = 1 << 15

# A mix this far below its channels (-20 dB in power) has lost the music to cancellation.
CANCELLED = 0.01
CANCELLED_FLAG = "the channels cancel each other, so the loudest stands for all"


@dataclass(frozen=True, eq=False)
class Audio:
    """Read-only float32 samples of shape (channels, length), full scale 1, and their rate in Hz.

    A one-dimensional array is taken as mono.
    """

    samples: Floats
    rate: int

    def __post_init__(self) -> None:
        samples = np.ascontiguousarray(np.atleast_2d(self.samples), dtype=np.float32).view()
        samples.flags.writeable = False
        object.__setattr__(self, "samples", samples)

    @property
    def channels(self) -> int:
        return self.samples.shape[0]

    @property
    def length(self) -> int:
        return self.samples.shape[1]

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    def blocks(self) -> Iterator["Audio"]:
        """The audio in consecutive pieces. Unlike `samples`, these never load a long track."""
        return iter([self])

    def mono(self) -> "Audio":
        """The mean of the channels; the loudest channel where they cancel each other."""
        if self.channels == 1:
            return self
        mix, loudest = self._mix
        return Audio(mix if loudest is None else self.samples[loudest], self.rate)

    @property
    def cancels(self) -> bool:
        """Whether the channels cancel each other, as when one is wired the wrong way round."""
        return self.channels > 1 and self._mix[1] is not None

    @cached_property
    def _mix(self) -> tuple[Floats, int | None]:
        mix = mean_of(self.samples)
        return mix, cancelling(energies(self.samples, mix))

    def resampled(self, rate: int) -> "Audio":
        """The audio at `rate`, by soxr's high quality, and never shorter than one sample."""
        if rate == self.rate:
            return self
        length = -(-self.length * rate // self.rate)
        samples = np.zeros((self.channels, length), np.float32)
        for target, channel in zip(samples, self.samples, strict=True):
            # In pieces, since soxr's own array for a whole song is slow to allocate.
            stream, done = soxr.ResampleStream(self.rate, rate, 1), 0
            for at in range(0, self.length, PIECE):
                piece = stream.resample_chunk(channel[at : at + PIECE], at + PIECE >= self.length)
                target[done : done + len(piece)] = piece[: length - done]
                done += len(piece)
        return Audio(samples, rate)

    def cut(self, start: float, end: float) -> "Audio":
        """The part between two times in seconds."""
        first, last = (max(round(time * self.rate), 0) for time in (start, min(end, self.seconds)))
        return self.take(np.array([[min(first, last), last]]))

    def take(self, bounds: Ints) -> "Audio":
        """The parts between rising pairs of sample numbers, of shape (parts, 2), joined."""
        parts = [self.samples[:, first:last] for first, last in bounds.tolist()]
        return Audio(parts[0] if len(parts) == 1 else np.hstack(parts), self.rate)


def mean_of(channels: Floats) -> Floats:
    return np.full(len(channels), 1 / len(channels), np.float32) @ channels


def energies(channels: Floats, mix: Floats) -> Floats:
    """The energy of each channel, and last that of their mix."""
    return np.array([samples @ samples for samples in (*channels, mix)], np.float64)


def cancelling(energies: Floats, share: float = CANCELLED) -> int | None:
    """The loudest channel, if the mix has less than this share of the channels' energy."""
    return int(energies[:-1].argmax()) if energies[-1] < share * energies[:-1].mean() else None


def rfft(series: Floats, size: int | None = None) -> NDArray[np.complexfloating[Any, Any]]:
    """`scipy.fft.rfft` at the same speed, without the tenth of a second that its import takes."""
    length = series.shape[-1]
    if (size := size or length) > length:  # numpy transforms rows together only if it pads none.
        series = np.concatenate([series, np.zeros((*series.shape[:-1], size - length), "f4")], -1)
    # With any other norm, numpy would compute in double precision.
    spectra = np.fft.rfft(series, size, norm="forward")
    spectra *= size
    return spectra


@lru_cache(64)
def fast_length(least: int) -> int:
    """The next length whose prime factors are 2, 3 and 5, and which is thus quick to transform."""
    bits = range((least := int(least)).bit_length() + 1)
    odd = (3**threes * 5**fives for threes in bits for fives in bits)
    return min(factor << ((least - 1) // factor).bit_length() for factor in odd)


@dataclass(frozen=True, eq=False)
class Signal:
    """A track as a feature sees it: mono, at one rate, on one grid of frames.

    Frame i is centred on sample i × hop. Every view of a track made by `at` draws on the same
    memory of `shared` results.
    """

    audio: Audio
    """The track at its own rate and with all its channels."""
    rate: int
    frame: int
    hop: int
    memory: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    flags: set[str] = field(default_factory=set)
    """Add a few words here to tell the user something about this track."""

    def at(self, rate: int | None = None, frame: int | None = None, hop: int | None = None) -> Self:
        """The same track at another rate or on another grid."""
        return replace(self, rate=rate or self.rate, frame=frame or self.frame, hop=hop or self.hop)

    @property
    def samples(self) -> Floats:
        """Read-only float32 samples of shape (length,), at least one."""
        if self.rate not in self.memory:
            if self.audio.cancels:
                self.flags.add(CANCELLED_FLAG)
            self.memory[self.rate] = self.audio.mono().resampled(self.rate).samples[0]
        return self.memory[self.rate]

    @property
    def seconds(self) -> float:
        return self.audio.seconds

    @property
    def count(self) -> int:
        """The number of frames."""
        return 1 + len(self.samples) // self.hop

    @property
    def times(self) -> Floats:
        """The centre of each frame in seconds."""
        return np.arange(self.count) * (self.hop / self.rate)


def shared(function: Callable[Concatenate[Signal, P], T]) -> Callable[Concatenate[Signal, P], T]:
    """Compute `function(signal, ...)` once per track, rate, grid and (hashable) arguments.

    Every caller gets the same object, so an array result is made read-only.
    """

    @wraps(function)
    def remembered(signal: Signal, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, signal.rate, signal.frame, signal.hop, args, *kwargs.items())
        if key not in signal.memory:
            result = signal.memory[key] = function(signal, *args, **kwargs)
            if isinstance(result, np.ndarray):
                result.flags.writeable = False
        return signal.memory[key]

    return remembered
