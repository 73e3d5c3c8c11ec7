"""Scores timelines against labelled segments, frame by frame on the continuous audio.

Windows that were cut inside the segments would be given the true boundaries. So the model reads
each recording whole, as it would a new one, and the segments only supply the truth.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.models.predictions import FrameWindows, TestSet
from amuse_py.models.targets import Target, memberships_of
from amuse_py.pipeline.ragged import ragged_indices
from amuse_py.plugin import Floats, Ints

FRAME_SECONDS = 0.01, 0.1
"""A frame is as long as the shortest segment, within these limits."""
OVERLAP = 4
"""A model without windows reads this many overlapping excerpts in the time of a usual segment."""


class PredictedSpans(NamedTuple):
    """The stretches of recordings that have a prediction."""

    rows: Ints
    """The first row of each one's recording in the labelled dataset."""
    copies: Ints
    spans: Floats
    facts: Mapping[str, Floats]


@lru_cache(maxsize=64)
def recordings(dataset: Dataset) -> Mapping[int, Ints]:
    """The rows of each recording in order of time, by the first of them in the dataset."""
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for row, track in enumerate(dataset.tracks):
        rows[track.files if track.is_segment else track].append(row)
    starts = np.array([track.start for track in dataset.tracks])
    return {own[0]: np.array(own)[starts[own].argsort(kind="stable")] for own in rows.values()}


@lru_cache(maxsize=64)
def _times(dataset: Dataset) -> Floats:
    return np.array([(track.start, track.end) for track in dataset.tracks], float)


@lru_cache(maxsize=64)
def _listed_times(dataset: Dataset) -> Mapping[tuple[str, ...], Floats]:
    """The times of all segments of each recording, also of those that were left out."""
    whole = dataset.whole or dataset
    return {
        whole.tracks[first].files: _times(whole)[own]
        for first, own in recordings(whole).items()
        if whole.tracks[first].is_segment
    }


def _unmarked(dataset: Dataset, row: int, frames: Ints, hop: float) -> Ints:
    """The frames between these of a row's recording that no listed segment holds."""
    if not len(frames) or not dataset.tracks[row].is_segment:
        return frames[:0]
    bounds = np.ceil(_listed_times(dataset)[dataset.tracks[row].files].T / hop - 0.5)
    first, last = bounds.clip(0, frames.max()).astype(np.intp)
    return np.setdiff1d(np.arange(frames.min(), frames.max()), ragged_indices(first, last - first))


def is_annotated(dataset: Dataset) -> bool:
    """Whether most tracks are segments that follow another one of their recording."""
    return dataset.features is None and 2 * len(recordings(dataset)) <= len(dataset)


@lru_cache(maxsize=64)
def continuous(dataset: Dataset, windowed: bool) -> tuple[Dataset, Ints]:
    """The audio that a model reads for its timelines, and each track's row for `PredictedSpans`."""
    times = _times(dataset)
    lengths = np.diff(times[np.isfinite(times[:, 1])])
    length = float(np.median(lengths)) if len(lengths) else np.inf
    tracks, rows = [], []
    for first, own in recordings(dataset).items():
        track, spans = dataset.tracks[first], [(0.0, np.inf)]
        if not windowed and track.is_segment and len(lengths):
            last = np.where(np.isinf(times[own, 1]), times[own, 0] + length, times[own, 1]).max()
            starts = np.arange(0, max(0, last - length) + 1e-6, length / OVERLAP).tolist()
            spans = [(start, min(start + length, last)) for start in starts]
        tracks += (
            [replace(track, start=a, end=b) for a, b in spans] if track.is_segment else [track]
        )
        rows += [first] * len(spans)
    return replace(dataset.take(rows), tracks=tracks), np.array(rows)


def frame_test(
    dataset: Dataset,
    targets: Sequence[Target],
    timeline: PredictedSpans,
    fold: int,
    gaps: bool = False,
) -> TestSet:
    """The labelled frames, each with the nearest stretch; with `gaps`, only one that holds it.

    Without `gaps`, an unmarked frame between segments is a "no" for a tag if a stretch holds it.
    A table of predictions is not scored there, as its frames also vote for their segments.
    """
    has_tags = not gaps and any(target.member is not None for target in targets)
    times, (rows, copies, spans, facts) = _times(dataset), timeline
    hop = float(np.clip(np.diff(times).min(), *FRAME_SECONDS))
    order = np.lexsort((spans[:, 0], copies, rows))
    recording = (fold * (copies.max(initial=0) + 1) + copies) * len(dataset) + rows
    begins, count = spans[:, 0].copy(), 0
    parts: list[tuple[Ints, ...]] = [(np.zeros(0, np.intp),) * 6]
    for units in filter(len, np.split(order, np.flatnonzero(np.diff(recording[order])) + 1)):
        segments = recordings(dataset)[rows[units[0]]]
        bounds = np.where(np.isinf(times[segments]), spans[units, 1].max(), times[segments])
        first, last = np.ceil(bounds.T / hop - 0.5).astype(np.intp)
        sizes = (last - first).clip(0)
        marked = ragged_indices(first, sizes)
        unmarked = _unmarked(dataset, segments[0], marked, hop) if has_tags else marked[:0]
        frames, which = np.unique(np.r_[marked, unmarked], return_inverse=True)
        # An unmarked frame is filed under the segment that began before it.
        own = np.r_[segments.repeat(sizes), segments[np.searchsorted(first, unmarked) - 1]]
        # Overlapping windows meet half-way, as in a written timeline.
        meetings = (spans[units[:-1], 1] + spans[units[1:], 0]) / 2
        begins[units[1:]] = np.maximum(meetings, spans[units[1:], 0])
        edges = np.unique(bounds)
        nearest = edges[np.searchsorted((edges[1:] + edges[:-1]) / 2, frames * hop)]
        unit = units[np.searchsorted(meetings, (frames + 0.5) * hop)]
        parts.append((frames, unit, nearest, which + count, own, 1 * np.isin(frames, unmarked)))
        count += len(frames)
    frames, unit, edges, covered, segments, between = map(np.concatenate, zip(*parts, strict=True))
    between = between.astype(bool)

    def owners(priority: Floats) -> Ints:
        """Each frame's segment. Of equals that overlap, the one that begins last counts."""
        ranked = np.lexsort((priority[segments], covered))
        return segments[ranked[np.searchsorted(covered[ranked], np.arange(count), "right") - 1]]

    truths = []
    for target in targets:
        truth = memberships_of(dataset, target)
        yes = truth[:, 1] if target.is_yes_or_no else 0.0
        truth = truth[owners(target.known(truth) + yes)]
        truth[between] = 0 if target.classes else np.nan
        if target.member is not None:
            labelled = np.isin(recording[unit], recording[unit[target.known(truth)]])
            truth[between & labelled, 0] = 1
        truths.append(truth)
    centres = (frames + 0.5) * hop
    held = (spans[unit, 0] <= centres) & (centres <= spans[unit, 1])
    keep = np.flatnonzero(held | ~(between | gaps))
    known = {name: values[unit] for name, values in facts.items()}
    known |= {"recording": 1.0 * recording[unit], "start": frames * hop}
    known |= {"track_end": (frames + 1) * hop, "true_event": edges}
    return TestSet(
        targets,
        [truth[keep] for truth in truths],
        owners(np.zeros(len(dataset)))[keep],
        copies[unit[keep]],
        fold,
        {name: values[keep] for name, values in known.items()},
        FrameWindows(order, begins[order], np.argsort(order)[unit[keep]]),
    )
