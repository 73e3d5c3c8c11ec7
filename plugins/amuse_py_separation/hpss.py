"""Harmonic-percussive separation by median filters."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Floats, Ints, Separator, State, kernel
from amuse_py_separation.stems import DRUMS, HARMONIC, expect_sources, remainder
from amuse_py_separation.stft import Grid

LANES = 128
"""Columns whose medians run side by side."""


class Hpss(Separator):
    """Drums and harmonic by median filtering (FitzGerald 2010), as `librosa.effects.hpss`.

    H is the running median of the magnitudes over time, and P that over frequency. The drums get
    the share P^power / (H^power + P^power) of each bin, and `harmonic` is the input less the
    drums. Each channel is treated on its own. Any attack counts as drums, a piano's too, so no
    stem is silent unless the input is.
    """

    name = "hpss"

    frame: int = Field(2048, ge=16, le=65536, multiple_of=4)
    """Samples in a Hann window, at the audio's own rate. The hop is a quarter of it."""
    time_kernel: int = Field(31, ge=2, le=511)
    """Frames in the median over time."""
    frequency_kernel: int = Field(31, ge=2, le=511)
    """Bins in the median over frequency."""
    power: float = Field(2, ge=0.1, le=100)
    """The higher, the harder the mask."""

    def sources(self, state: State | None) -> Sequence[str]:
        return DRUMS, HARMONIC

    def separate(
        self, audio: Audio, sources: Sequence[str], state: State | None, rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        expect_sources(sources, self.sources(state))
        grid = Grid(self.frame // 4, 4)
        drums = grid.filtered(audio, self._masks(audio, grid))
        return {name: drums if name == DRUMS else remainder(audio, drums) for name in sources}

    def _masks(self, audio: Audio, grid: Grid) -> Iterator[Floats]:
        count = grid.count(audio)
        frames = _mirrored(count, self.time_kernel)
        bins = _mirrored(grid.bins, self.frequency_kernel)
        for first, last in grid.tiles(0, count, least=4 * LANES):
            needed = frames[first : last + self.time_kernel - 1]
            start, stop = needed.min(), needed.max() + 1
            mask = np.empty((audio.channels, last - first, grid.bins), np.float32)
            for share, samples in zip(mask, audio.samples, strict=True):
                magnitudes = grid.magnitudes(Audio(samples, audio.rate), start, stop)
                steady = running_median(magnitudes[needed - start], self.time_kernel)
                section = magnitudes[first - start : last - start]
                broad = running_median(np.ascontiguousarray(section.T[bins]), self.frequency_kernel)
                with np.errstate(all="ignore"):
                    np.divide(1, 1 + (steady / broad.T) ** np.float32(self.power), out=share)
                share[np.isnan(share)] = 0.5  # Both medians are 0.
            yield mask


def _mirrored(count: int, size: int) -> Ints:
    """The indices under a centred window that slides over `count` values, with mirrored ends."""
    return np.pad(np.arange(count), (size // 2, (size - 1) // 2), "symmetric")


@kernel(fastmath={"nnan", "nsz"})
def running_median(values: Floats, size: int) -> Floats:
    """The median (the upper one, if even) of each `size` consecutive rows, in every column.

    Each column keeps its window sorted. Swapping the oldest value for the newest needs only
    minima and maxima, so that the loop over columns has no branch and is vectorised.
    """
    length, columns = values.shape
    medians = np.empty((length - size + 1, columns), np.float32)
    window = np.empty((size + 1, LANES), np.float32)
    old, new = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    below = np.zeros(LANES, np.float32)
    for first in range(0, columns, LANES):
        lanes = min(LANES, columns - first)
        window[:] = np.inf
        old[:] = np.inf
        for row in range(length):
            for lane in range(lanes):
                new[lane] = values[row, first + lane]
                below[lane] = -np.inf
            if row >= size:
                for lane in range(lanes):
                    old[lane] = values[row - size, first + lane]
            for rank in range(size):
                here, above = window[rank], window[rank + 1]
                for lane in range(lanes):
                    value, following = here[lane], above[lane]
                    kept = value if value < old[lane] else following
                    here[lane] = min(max(new[lane], below[lane]), kept)
                    below[lane] = kept
            if row >= size - 1:
                for lane in range(lanes):
                    medians[row - size + 1, first + lane] = window[size // 2, lane]
    return medians
