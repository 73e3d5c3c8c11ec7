"""Places windows on the time axis of their file, around its silence, and writes Audacity labels."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from amuse_py.models.batch import Batch
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import Floats, Ints


class Stretches(NamedTuple):
    """Windows in order, split where they span silence, and between them the silences."""

    items: Ints
    rows: Ints
    """The window's row, or -1 for silence."""
    spans: Floats


def stretches(batch: Batch) -> Stretches:
    spans, counts, silence = batch.spans, batch.counts, batch.silence
    parts = []
    for item, (first, count) in enumerate(zip(offsets(counts), counts, strict=True)):
        rows, own = np.arange(first, first + count), spans[first : first + count]
        if len(silence[item]):
            gaps = np.unique(silence[item], axis=0)
            sounds = np.r_[-np.inf, gaps.ravel(), np.inf].reshape(-1, 2)
            starts = np.maximum(own[:, :1], sounds[:, 0])
            ends = np.minimum(own[:, 1:], sounds[:, 1])
            # A window's label says nothing about a small part of it across a silence.
            kept = ends - starts > (ends - starts).max(axis=1, keepdims=True) / 3
            rows = np.r_[rows[kept.nonzero()[0]], np.full(len(gaps), -1)]
            own = np.r_[np.c_[starts[kept], ends[kept]], gaps]
            order = np.lexsort((rows, own[:, 0]))
            rows, own = rows[order], own[order]
        parts.append((np.full(len(rows), item), rows, own))
    if not parts:
        return Stretches(counts, counts, spans)
    return Stretches(*map(np.concatenate, zip(*parts, strict=True)))


def timelines(placed: Stretches, labels: Sequence[Sequence[str]]) -> Iterator[tuple[int, str]]:
    """Each item with its Audacity labels, from lists that each have a text for every stretch."""
    counts = np.bincount(placed.items)
    for item, rows in enumerate(map(slice, offsets(counts), counts.cumsum())):
        regions = (region for own in labels for region in _regions(own[rows], placed.spans[rows]))
        yield item, "".join(_label_line(*region) for region in sorted(regions))


def _label_line(start: float, end: float, text: str) -> str:
    return f"{start:.6f}\t{end:.6f}\t{' '.join(text.split())}\n"


def _regions(labels: Sequence[str], spans: Floats) -> Iterator[tuple[float, float, str]]:
    # Overlapping windows meet half-way.
    meetings = (spans[:-1, 1] + spans[1:, 0]) / 2
    starts = np.maximum(spans[:, 0], np.r_[-np.inf, meetings]).tolist()
    ends = np.minimum(spans[:, 1], np.r_[meetings, np.inf]).tolist()
    for label, run in groupby(range(len(labels)), key=labels.__getitem__):
        if label:
            rows = list(run)
            yield starts[rows[0]], ends[rows[-1]], label
