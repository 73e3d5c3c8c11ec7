"""Indices into a matrix in which each track has its own number of rows."""

import numpy as np

from amuse_py.plugin import Ints


def offsets(counts: Ints) -> Ints:
    return np.cumsum(counts) - counts


def ragged_indices(starts: Ints, counts: Ints) -> Ints:
    """`range(start, start + count)` of each pair, joined."""
    return np.repeat(starts - offsets(counts), counts) + np.arange(counts.sum())
