"""Short-time spectra, and filtering by a mask, a tile at a time so that memory stays small."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amuse_py.plugin import Audio, Floats

Spectra = NDArray[np.complexfloating[Any, Any]]

TILE = 1 << 17
"""Samples in the frames of one tile: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Grid:
    """Frames of `hop` × `overlap` samples. Frame i is centred on sample i × hop.

    The window is a periodic Hann for an overlap of 4, and its square root for an overlap of 2.
    """

    hop: int
    overlap: int

    @classmethod
    def lasting(cls, seconds: float, rate: int, overlap: int) -> Self:
        """The grid whose frames are nearest to a duration, among those with a fast transform."""
        hop = max(round(seconds * rate / overlap), 1)
        shorter, longer = scipy.fft.prev_fast_len(hop), scipy.fft.next_fast_len(hop)
        return cls(shorter if hop - shorter <= longer - hop else longer, overlap)

    @property
    def frame(self) -> int:
        return self.hop * self.overlap

    @property
    def bins(self) -> int:
        return self.frame // 2 + 1

    @cached_property
    def window(self) -> Floats:
        sine = np.sin(np.pi * np.arange(self.frame) / self.frame)
        return (sine ** (self.overlap // 2)).astype(np.float32)

    def count(self, audio: Audio) -> int:
        """The number of frames. Half-overlapping ones need one more to cover the end well."""
        return 1 + audio.length // self.hop + (self.overlap == 2)

    def tiles(self, first: int, last: int, least: int = 1) -> Iterator[tuple[int, int]]:
        """A range of frames in pieces that fit the cache, but of `least` frames or more."""
        step = max(TILE // self.frame, least)
        return ((start, min(start + step, last)) for start in range(first, last, step))

    def spectra(self, audio: Audio, first: int, last: int) -> Spectra:
        """Shape (channels, frames, bins). There is silence before and after the audio."""
        start = first * self.hop - self.frame // 2
        padded = np.zeros((audio.channels, (last - first - 1) * self.hop + self.frame), np.float32)
        present = audio.samples[:, max(start, 0) : max(start + padded.shape[1], 0)]
        padded[:, max(-start, 0) :][:, : present.shape[1]] = present
        frames = sliding_window_view(padded, self.frame, axis=1)[:, :: self.hop]
        return scipy.fft.rfft(frames * self.window, overwrite_x=True)

    def magnitudes(self, audio: Audio, first: int, last: int) -> Floats:
        """The mean magnitude of the channels, which cannot cancel, shape (frames, bins)."""
        return np.vstack(
            [np.abs(self.spectra(audio, *tile)).mean(axis=0) for tile in self.tiles(first, last)]
        )

    def filtered(self, audio: Audio, masks: Iterable[Floats]) -> Audio:
        """The audio under masks of shape ([channels,] frames, bins) that follow one another."""
        squares = np.square(self.window).reshape(self.overlap, self.hop)
        synthesis = self.window / squares.sum(axis=0).mean()
        count = self.count(audio)
        rows = np.zeros((audio.channels, count + self.overlap - 1, self.hop), np.float32)
        done = 0
        for mask in masks:
            for first, last in self.tiles(done, done + mask.shape[-2]):
                spectra = self.spectra(audio, first, last)
                spectra *= mask[..., first - done : last - done, :]
                frames = scipy.fft.irfft(spectra, overwrite_x=True)
                frames *= synthesis
                for lag, piece in enumerate(np.split(frames, self.overlap, axis=2)):
                    rows[:, first + lag : last + lag] += piece
            done += mask.shape[-2]
        # Fewer frames overlap at the two ends.
        kept = range(self.overlap // 2, self.overlap // 2 - (-audio.length // self.hop))
        for row in {*kept[: self.overlap], *kept[-self.overlap :]}:
            present = squares[max(row - count + 1, 0) : row + 1]
            rows[:, row] *= squares.sum(axis=0) / present.sum(axis=0)
        samples = rows[:, kept.start :].reshape(audio.channels, -1)
        return Audio(samples[:, : audio.length], audio.rate)
