"""Places windows on the time axis of their file, for timelines that are written or scored."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import Floats, Ints

MAX_GAP = 0.0101
"""Spans this few seconds apart follow each other, as in a table with `4.99` and then `5.00`."""


class Stretches(NamedTuple):
    """Windows in order, split where they span silence, and between them the silences."""

    items: Ints
    rows: Ints
    """The window's row, or -1 for silence."""
    spans: Floats


def stretches(
    spans: Floats, counts: Ints, silence: Sequence[Sequence[Sequence[float]]]
) -> Stretches:
    """The stretches of items that have `counts` windows, around each item's silence."""
    parts = []
    for item, (first, count) in enumerate(zip(offsets(counts), counts, strict=True)):
        rows, placed = np.arange(count), spans[first : first + count]
        if len(silence[item]):
            rows, placed = _around_silence(placed, np.unique(silence[item], axis=0))
        parts.append((np.full(len(rows), item), np.where(rows < 0, -1, rows + first), placed))
    if not parts:
        return Stretches(counts, counts, spans)
    return Stretches(*map(np.concatenate, zip(*parts, strict=True)))


def _around_silence(windows: Floats, gaps: Floats) -> tuple[Ints, Floats]:
    """The parts of the windows between the gaps, and the gaps as rows of -1, in order of time."""
    sounds = np.r_[windows.min(), gaps.ravel(), windows.max()].reshape(-1, 2)
    starts = np.maximum(windows[:, :1], sounds[:, 0])
    ends = np.minimum(windows[:, 1:], sounds[:, 1])
    # A window's label says nothing about a small part of it across a silence.
    kept = ends - starts > (ends - starts).max(axis=1, keepdims=True) / 3
    # Such a part goes to the nearest window of its sound, so that a region begins with the sound.
    every = np.arange(len(sounds))
    starts[kept.argmax(axis=0), every] = sounds[:, 0]
    ends[-1 - kept[::-1].argmax(axis=0), every] = sounds[:, 1]
    rows = np.r_[kept.nonzero()[0], np.full(len(gaps), -1)]
    spans = np.r_[np.c_[starts[kept], ends[kept]], gaps]
    order = np.lexsort((rows, spans[:, 0]))
    return rows[order], spans[order]


class Partition(NamedTuple):
    """A recording's time, divided among spans that may overlap or leave gaps."""

    edges: Floats
    owners: Ints
    """The span that holds the time from each edge to the next; -1 in a gap and after the end."""

    @classmethod
    def of(cls, spans: Floats) -> Self:
        """Where spans overlap, the last one counts."""
        starts, ends = spans.round(6).T
        ordered = np.r_[np.sort(starts), np.inf]
        following = ordered[np.searchsorted(ordered, ends)]
        ends = np.where(following - ends <= MAX_GAP, following, ends)
        edges = np.unique(np.r_[0, starts, ends])
        owners = np.full(len(edges), -1)
        firsts, stops = np.searchsorted(edges, starts), np.searchsorted(edges, ends)
        for index, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
            owners[first:stop] = index
        return cls(edges, owners)

    @classmethod
    def of_windows(cls, spans: Floats) -> Self:
        """The spans are in order of their starts, and overlapping ones meet half-way."""
        starts, ends = spans.T.copy()
        staggered = (starts[1:] < ends[:-1]) & (ends[:-1] <= ends[1:])
        starts[1:][staggered] = (ends[:-1] + starts[1:])[staggered] / 2
        return cls.of(np.c_[starts, ends])

    def at(self, times: Floats) -> Ints:
        """The span that holds each time, or -1."""
        return self.owners[np.searchsorted(self.edges, times, "right") - 1]
