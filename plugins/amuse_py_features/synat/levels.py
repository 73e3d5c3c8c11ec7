"""The 24 values that compare the samples with multiples of their RMS."""

import math
from itertools import pairwise

import numpy as np

from amuse_py.plugin import Floats, kernel

PARTS = 10
# Samples that stay in the processor's cache and whose sums are safe in 32 bits.
BLOCK = 4096


@kernel
def _energy(samples: Floats) -> float:
    total = 0.0
    for first in range(0, len(samples), BLOCK):
        block, energy = samples[first : first + BLOCK], np.float32(0)
        for index in range(len(block)):
            energy += block[index] * block[index]
        total += float(energy)
    return total


@kernel
def _count(samples: Floats, levels: Floats, beyond: Floats, crossings: Floats) -> None:
    """Count the samples whose magnitude exceeds each level, and the crossings of each level."""
    one, none = np.float32(1), np.float32(0)
    for first in range(0, len(samples), BLOCK):
        block, following = samples[first : first + BLOCK], samples[first + 1 : first + BLOCK + 1]
        for number in range(len(levels)):
            level, over, crossed = levels[number], none, none
            for index in range(len(block)):
                over += one if abs(block[index]) > level else none
            for index in range(len(following)):
                crossed += one if (block[index] > level) != (following[index] > level) else none
            beyond[number] += over
            crossings[number] += crossed


def _stretch(samples: Floats, energy: float, peak: float) -> Floats:
    """THR at 1, 2 and 3 × RMS, peak / RMS, and the crossing rates at 0, 1, 2 and 3 × RMS."""
    if not energy:
        return np.zeros(8)
    rms = math.sqrt(energy / len(samples))
    beyond, crossings = np.zeros((2, 4))
    _count(samples, (rms * np.arange(4)).astype(np.float32), beyond, crossings)
    return np.hstack([beyond[1:] / len(samples), peak / rms, crossings / max(len(samples) - 1, 1)])


def levels(samples: Floats) -> Floats:
    """The values from `THR_1RMS_TOT` to `3RMS_TCD_10FR_VAR`."""
    edges = np.arange(PARTS + 1) * len(samples) // PARTS
    parts = [
        (part, _energy(part), float(max(part.max(initial=0), -part.min(initial=0))))
        for part in (samples[first:stop] for first, stop in pairwise(edges))
    ]
    _, energies, peaks = zip(*parts, strict=True)
    whole = _stretch(samples, sum(energies), max(peaks))
    each = np.array([_stretch(*part) for part in parts])
    summaries = np.column_stack([each.mean(axis=0), each.var(axis=0)])
    kinds = slice(3), slice(3, 4), slice(4, 8)
    return np.hstack([values[kind].ravel() for kind in kinds for values in (whole, summaries)])
