"""The peaks of the spectrum, as the sinusoids that would cause them."""

from typing import NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Ints, Signal, kernel, shared
from amuse_py_features.representations import spectrum

FLOOR = 0.01
"""Peaks below this share (−40 dB) of the frame's highest magnitude are left out."""


class Peaks(NamedTuple):
    """Every peak of a track, ordered by frame and then by frequency."""

    hz: Floats
    amplitude: Floats
    """A full-scale sinusoid has 1."""
    starts: Ints
    """Frame i has the peaks from starts[i] up to starts[i + 1]."""

    def spread(self, values: Floats) -> Floats:
        """For each peak, its frame's entry in `values`."""
        return np.repeat(values, np.diff(self.starts))

    def sums(self, values: Floats) -> Floats:
        """For each frame, the sum of its peaks' entries in `values`."""
        filled = np.diff(self.starts) > 0
        sums = np.zeros(len(filled), values.dtype)
        sums[filled] = np.add.reduceat(values, self.starts[:-1][filled])
        return sums


@shared
def peaks(signal: Signal) -> Peaks:
    """The local maxima within 40 dB of each frame's highest, placed between the bins."""
    magnitudes = spectrum(signal)
    floors = np.maximum(FLOOR * magnitudes.max(axis=1), 1e-10)
    place, height, starts = _maxima(magnitudes, floors)
    return Peaks(place * (signal.rate / signal.frame), height * (4 / signal.frame), starts)


@kernel
def _maxima(magnitudes: Floats, floors: Floats) -> tuple[Floats, Floats, Ints]:
    count, bins = magnitudes.shape
    place = np.empty(count * (bins // 2), np.float32)
    height = np.empty(count * (bins // 2), np.float32)
    starts = np.zeros(count + 1, np.int64)
    is_peak, found = np.empty(bins, np.uint8), np.empty(bins, np.uint32)
    for t in range(count):
        row, floor, n = magnitudes[t], floors[t], 0
        for k in range(bins - 2):
            is_peak[k] = (row[k + 1] > row[k]) & (row[k + 1] >= row[k + 2]) & (row[k + 1] > floor)
        for k in range(bins - 2):  # Without a branch, which could not be predicted.
            found[n] = k
            n += is_peak[k]
        for i in range(n):
            left, top, right = row[found[i]], row[found[i] + 1], row[found[i] + 2]
            # The offset is exact for a sinusoid under a Hann window, and the polynomial undoes
            # the window's loss at that offset.
            offset = min(max(2 * (right - left) / (left + 2 * top + right), -0.5), 0.5)
            place[starts[t] + i] = found[i] + 1 + offset
            height[starts[t] + i] = top * (1 + offset * offset * (0.645 + 0.27 * offset * offset))
        starts[t + 1] = starts[t] + n
    return place[: starts[count]], height[: starts[count]], starts
