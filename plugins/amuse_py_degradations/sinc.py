"""Band-limited reading between samples, with the filter of MATLAB's `resample`.

The result equals that of `scipy.signal.resample_poly`, but the positions may also wander.
"""

import math
from functools import lru_cache

import numpy as np
import scipy

from amuse_py.plugin import Floats, kernel
from amuse_py_degradations.dsp import excerpt

CROSSINGS = 10
KAISER_BETA = 5
LANES = 32
"""Filters are padded to a multiple of this many taps, which vector instructions sum at once."""


def resample(samples: Floats, up: int, down: int) -> Floats:
    """ceil(length × up / down) samples of each channel, without delay."""
    common = math.gcd(up, down)
    up, down = up // common, down // common
    if up == down:
        return samples
    length = -(-samples.shape[1] * up // down)
    return read(samples, np.array([0, length * down / up]), length, length, up, down)


def read(samples: Floats, knots: Floats, step: int, length: int, up: int, down: int = 1) -> Floats:
    """`length` samples, of which number i × `step` is the input at position `knots[i]`.

    Positions run straight between knots and are rounded to 1 / `up` of a sample. They rise, from
    no less than −1.
    """
    table = _phases(up, down)
    taps = table.shape[1]
    padded = excerpt(samples, -taps // 2 - 1, math.ceil(knots[-1]) + taps)
    result = np.empty((len(samples), length), np.float32)
    for source, target in zip(padded, result, strict=True):
        _read(source, table, knots + 1.0, step, target)
    return result


@lru_cache(maxsize=4)
def _phases(up: int, down: int) -> Floats:
    """Row p weighs the samples around a position that lies p / `up` past the middle one."""
    slower = max(up, down)
    half = CROSSINGS * slower
    side = np.arange(half + 1)
    window = scipy.special.i0(KAISER_BETA * np.sqrt(1 - (side / half) ** 2))
    wing = np.append(np.sinc(side / slower) * window, 0)
    wing *= up / (2 * wing.sum() - wing[0])
    taps = LANES * math.ceil((2 * half / up + 4) / LANES)
    distances = np.abs((np.arange(taps) - taps // 2) * up - np.arange(up + 1)[:, None])
    return wing.astype(np.float32).take(distances, mode="clip")


@kernel
def _read(source: Floats, table: Floats, knots: Floats, step: int, target: Floats) -> None:
    phases, taps = table.shape[0] - 1, np.uint64(table.shape[1])
    weights = table.ravel()
    for first in range(0, len(target), step):
        origin = knots[first // step]
        slope = (knots[first // step + 1] - origin) / step
        part = target[first : first + step]
        for index in range(len(part)):
            position = origin + slope * index
            # Unsigned indices avoid the test for a negative one, which would stop vectorising.
            whole = np.uint64(position)
            row = np.uint64((position - whole) * phases + 0.5) * taps
            total = np.float32(0)
            for tap in range(taps):
                total += source[whole + tap] * weights[row + tap]
            part[index] = total
