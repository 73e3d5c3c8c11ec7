"""Tools for whatever changes slowly: long windows, peaks of curves and the best path of states."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amuse_py.plugin import Floats, Frames, Ints, Signal, kernel
from amuse_py_features.representations import ratio

STEP = 0.5
"""Seconds between long windows."""
BATCH = 64


def long_windows(signal: Signal, seconds: float) -> tuple[Floats, Floats, float]:
    """The time of each long window, its start, and the length that they share, in seconds.

    A window is centred on its time unless it would overhang the track: then it moves inside, so
    that all of them count over the same length. A shorter track is one window's length.
    """
    times = np.arange(1 + signal.seconds // STEP) * STEP
    length = min(seconds, signal.seconds)
    return times, (times - length / 2).clip(0, signal.seconds - length), length


def over_windows(
    signal: Signal, seconds: float, values: NDArray[Any], function: Callable[[Any], Floats]
) -> Frames:
    """Apply `function` to batches of long windows of per-frame `values`, time on the last axis."""
    times, starts, length = long_windows(signal, seconds)
    rate = signal.rate / signal.hop
    windows = sliding_window_view(values, min(1 + int(length * rate), len(values)), axis=0)
    firsts, places = np.unique(np.rint(starts * rate).astype(int), return_inverse=True)
    firsts = np.minimum(firsts, len(windows) - 1)
    results = [function(windows[firsts[i : i + BATCH]]) for i in range(0, len(firsts), BATCH)]
    return Frames(np.concatenate(results)[places], times)


def vertices(curves: Floats) -> tuple[Floats, Floats]:
    """Offset and height of the summit near each inner point of each row, by a parabola.

    The offset is at most half a point, and the height is 0 where the point is no local maximum.
    """
    left, middle, right = curves[:, :-2], curves[:, 1:-1], curves[:, 2:]
    offset = ratio(right - left, np.maximum(4 * middle - 2 * (left + right), 0)).clip(-0.5, 0.5)
    height = middle + (right - left) * offset / 4
    return offset, np.where((middle > left) & (middle >= right), height, 0)


def highest(places: Floats, heights: Floats, count: int) -> Floats:
    """Places, then heights, of each row's `count` highest peaks; 0 where the peaks run out."""
    places, heights = (np.pad(part, ((0, 0), (0, count))) for part in (places, heights))
    order = np.argsort(-heights, axis=1, kind="stable")[:, :count]
    places, heights = (np.take_along_axis(part, order, 1) for part in (places, heights))
    return np.hstack([places * (heights > 0), heights])


def best_path(scores: Floats, costs: Floats) -> Ints:
    """The state at each step that maximises `scores[step, state]` less `costs[from, to]`."""
    return _viterbi(np.array(scores, np.float32, order="C"), np.array(costs, np.float32))


@kernel
def _viterbi(totals: Floats, costs: Floats) -> Ints:
    steps, states = totals.shape
    reached = np.empty(states, np.float32)
    for step in range(1, steps):
        for state in range(states):
            reached[state] = -np.inf
        for source in range(states):
            before = totals[step - 1, source]
            for state in range(states):
                arrival = before - costs[source, state]
                reached[state] = arrival if arrival > reached[state] else reached[state]
        offset = reached[0]  # Keeps the totals small, and so exact, on long tracks.
        for state in range(states):
            totals[step, state] += reached[state] - offset
    path = np.zeros(steps, np.int64)
    for step in range(steps - 1, -1, -1):
        best = -np.inf
        for state in range(states):
            total = totals[step, state] - (costs[state, path[step + 1]] if step < steps - 1 else 0)
            if total > best:
                best, path[step] = total, state
    return path
