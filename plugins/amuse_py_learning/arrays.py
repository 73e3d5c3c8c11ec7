"""Array routines that several plugins share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amuse_py.plugin import Floats

BLOCK = 1 << 21
"""The most values in an intermediate array."""
ROUNDING = 1e-12
"""A spread below this share of a column's level is rounding error."""


def blocks(rows: int, width: int) -> list[slice]:
    """Slices of `rows` rows, each small enough for an array of `width` columns. At least one."""
    step = max(1, BLOCK // max(1, width))
    return [slice(start, start + step) for start in range(0, max(1, rows), step)]


def blockwise(function: Callable[[Floats], NDArray[Any]], x: Floats, width: int) -> NDArray[Any]:
    """`function(x)` in bounded memory, if it needs `width` values for each row."""
    return np.concatenate([function(x[block]) for block in blocks(len(x), width + x.shape[1])])


def native(array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    """`array` in the one form that a kernel is compiled for."""
    return np.require(array, dtype, ["C", "A", "W"])


def moments(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's weighted mean and standard deviation, which is 0 if the column is constant."""
    shares = weights / weights.sum()
    # Measured from one of the rows, a constant column is exactly 0 however long the sum.
    origin = x[shares.argmax()]
    first, second = np.zeros((2, x.shape[1]))
    for block in blocks(len(x), 32 * x.shape[1]):
        shifted = x[block] - origin
        first += shares[block] @ shifted
        second += shares[block] @ np.square(shifted, out=shifted)
    mean = origin + first
    return mean, significant(np.sqrt(np.maximum(second - first**2, 0)), mean)


def significant(spread: Floats, level: Floats) -> Floats:
    """`spread`, or 0 where it is only the rounding error of values near `level`."""
    return np.where(spread > ROUNDING * np.abs(level), spread, 0.0)


def reciprocal(values: Floats) -> Floats:
    """1 / values, and 0 for 0."""
    usable = values > np.finfo(np.float64).tiny
    return np.divide(1.0, values, out=np.zeros(values.shape), where=usable)


def softmax(logits: Floats) -> Floats:
    powers = logits - logits.max(axis=1, keepdims=True)
    np.exp(powers, out=powers)
    return np.divide(powers, powers.sum(axis=1, keepdims=True), out=powers)


def normalised(scores: Floats) -> Floats:
    """Each row divided by its sum. A row of zeros becomes even."""
    totals = scores.sum(axis=1, keepdims=True)
    even = np.full(scores.shape, 1 / scores.shape[1])
    return np.divide(scores, totals, out=even, where=totals > 0)
