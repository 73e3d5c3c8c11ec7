"""Writes timelines as Audacity labels."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from amuse_py.models.timelines import Partition, Stretches
from amuse_py.pipeline.ragged import offsets


def timelines(placed: Stretches, labels: Sequence[Sequence[str]]) -> Iterator[tuple[int, str]]:
    """Each item with its Audacity labels, from lists that each have a text for every stretch."""
    counts = np.bincount(placed.items)
    for item, rows in enumerate(map(slice, offsets(counts), counts.cumsum())):
        # A file that failed has one stretch without times.
        partition = Partition.of_windows(np.nan_to_num(placed.spans[rows]))
        regions = (region for texts in labels for region in _regions(texts[rows], partition))
        yield item, "".join(_label_line(*region) for region in sorted(regions))


def _label_line(start: float, end: float, text: str) -> str:
    return f"{start:.6f}\t{end:.6f}\t{' '.join(text.split())}\n"


def _regions(labels: Sequence[str], partition: Partition) -> Iterator[tuple[float, float, str]]:
    """A region for each unbroken run of one label."""
    edges, owners = partition.edges.tolist(), partition.owners.tolist()
    texts = [labels[owner] if owner >= 0 else "" for owner in owners]
    for label, run in groupby(range(len(texts)), key=texts.__getitem__):
        if label:
            intervals = list(run)
            yield edges[intervals[0]], edges[intervals[-1] + 1], label
