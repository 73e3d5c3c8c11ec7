"""Solves the dual problem of one two-class support vector machine.

Kernel values come from matrix products, a working set at a time (Wen et al. 2018). Within the set,
pairs of rows are optimised as in LIBSVM (Fan, Chen & Lin 2005).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from amuse_py.plugin import AmuseError, Floats, Ints, kernel
from amuse_py_learning.arrays import blockwise

Gram = Callable[[Floats, Floats], Floats]
"""The kernel's value for each row of one matrix with each row of another."""

TOLERANCE = 1e-3
"""The largest violation of the optimality conditions that may remain, as in LIBSVM and Weka."""
ROUGH_TOLERANCE = 0.5
"""What may remain when the steps run out."""
WORKING_SET = 1024
LARGEST = 1e12
"""Products of larger values could overflow, and the search for rows must never meet a NaN."""


def solvable(x: Floats) -> Floats:
    """Rows in the form that `solve` takes."""
    if not (x.min() > -LARGEST and x.max() < LARGEST):
        raise AmuseError(
            "the values are too large for a support vector machine. Scale the columns."
        )
    return x.astype(np.float32)


def solve(gram: Gram, x: Floats, limits: Floats) -> tuple[Floats, float]:
    """Each row's coefficient, and the bias. `limits` are the costs, negative for one class."""
    low, high = np.minimum(limits, 0), np.maximum(limits, 0)
    coefficients, errors = np.zeros(len(x)), np.sign(limits)
    chosen: Ints = np.zeros(0, np.int64)
    budget = max(2_000_000, 1000 * len(x))  # Only unscaled columns or an extreme cost use it up.
    if len(x) <= 3 * WORKING_SET:
        budget -= _optimise(gram(x, x), coefficients, errors, low, high, TOLERANCE, budget)
    while True:
        rising = np.where(coefficients < high, errors, -np.inf)
        falling = np.where(coefficients > low, errors, np.inf)
        gap = rising.max() - falling.min()
        if gap < (TOLERANCE if budget > 0 else ROUGH_TOLERANCE):
            return coefficients, float(rising.max() + falling.min()) / 2
        if budget <= 0:
            raise AmuseError(
                "the support vector machine does not converge. Scale the columns, or lower 'cost'."
            )
        chosen = _working_set(rising, falling, chosen)
        part, after = x[chosen], coefficients[chosen]
        aim = max(TOLERANCE, gap / 10)
        problem = after, errors[chosen], low[chosen], high[chosen]
        budget -= WORKING_SET + _optimise(gram(part, part), *problem, aim, 100 * WORKING_SET)
        change = after - coefficients[chosen]
        moved = np.flatnonzero(change)
        errors -= blockwise(partial(_effect, gram, part[moved], change[moved]), x, 4 * len(moved))
        coefficients[chosen] = after
        chosen = chosen[moved]


def _effect(gram: Gram, moved: Floats, change: Floats, x: Floats) -> Floats:
    return gram(x, moved) @ change.astype(np.float32)


def _working_set(rising: Floats, falling: Floats, recent: Ints) -> Ints:
    """The worst violators on both sides, and rows that just moved, which prevents zigzags."""
    count = min(len(rising), WORKING_SET // 4)
    worst = [np.argpartition(side, count - 1)[:count] for side in (-rising, falling)]
    candidates = np.concatenate([*worst, recent])
    return candidates[np.sort(np.unique(candidates, return_index=True)[1])[:WORKING_SET]]


@kernel
def _optimise(
    gram: Floats,
    coefficients: Floats,
    errors: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    most_steps: int,
) -> int:
    """Improve `coefficients` and `errors` (target less output) in place; count the steps."""
    count = len(errors)
    diagonal = np.empty(count, np.float32)
    for row in range(count):
        diagonal[row] = gram[row, row]
    # Searching by integer keys vectorises, which a search for the largest float does not.
    for step in range(most_steps):
        top, bottom = -_FAR, _FAR
        for row in range(count):
            key = _key(errors[row], row)
            top = max(top, key if coefficients[row] < high[row] else -_FAR)
            bottom = min(bottom, key if coefficients[row] > low[row] else _FAR)
        up = top & _ROW
        if errors[up] - errors[bottom & _ROW] < 0.99 * tolerance:
            return step
        best, level = -_FAR, errors[up]
        for row in range(count):
            gap = np.float32(level - errors[row])
            bend = max(diagonal[up] + diagonal[row] - np.float32(2) * gram[up, row], _FLAT)
            key = _key(gap * abs(gap) / bend, row)
            best = max(best, key if coefficients[row] > low[row] else -_FAR)
        down = best & _ROW
        bend = max(diagonal[up] + diagonal[down] - np.float32(2) * gram[up, down], _FLAT)
        room_up, room_down = high[up] - coefficients[up], coefficients[down] - low[down]
        move = min((level - errors[down]) / bend, room_up, room_down)
        coefficients[up] = high[up] if move == room_up else coefficients[up] + move
        coefficients[down] = low[down] if move == room_down else coefficients[down] - move
        for row in range(count):
            errors[row] -= move * (gram[up, row] - gram[down, row])
    return most_steps


_FAR = (1 << 63) - 1
_ROW = (1 << 32) - 1
_FLAT = np.float32(1e-12)


@kernel
def _key(value: float | np.float32, row: int) -> int:
    """An integer that sorts as `value` does in float32 and holds `row` in its lower half."""
    bits = np.int64(np.float32(value).view(np.int32))
    return ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) | row  # type: ignore[return-value]
