"""Scores timelines against labelled segments, by frame and by event on the continuous audio.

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
from amuse_py.models.predictions import NO_WINDOW, TestSet, TimelineUnits, is_tag
from amuse_py.models.targets import Target, memberships_of, widths
from amuse_py.models.timelines import Partition
from amuse_py.plugin import Floats, Ints, Mask

TIMELINE_LEVELS = ("frame", "event")
FRAME_SECONDS = 0.01, 0.1
"""A frame is as long as the shortest segment, within these limits."""
OVERLAP = 4
"""A model without windows reads this many overlapping excerpts in the time of a usual segment."""


class PredictedSpans(NamedTuple):
    """The stretches of the timelines of some recordings."""

    rows: Ints
    """The first row of each stretch's recording in the labelled dataset."""
    copies: Ints
    spans: Floats
    windows: Ints
    """Each stretch's prediction. One with `NO_WINDOW` only shows that its time was read."""
    facts: Mapping[str, Floats]
    """The facts of each stretch."""


class _Units(NamedTuple):
    """The frames or the intervals of one recording."""

    starts: Floats
    stretches: Ints
    """Each unit's stretch; the recording's first one where `windows` is `NO_WINDOW`."""
    windows: Ints
    segments: Ints
    """The row of each unit's segment, or else of the one that began last."""
    gaps: Mask
    """Which units lie in no segment, not even in one that was left out."""
    memberships: Floats
    """The truth of all targets, side by side."""
    judged: Mask
    """Which units count, of shape (units, targets)."""


@lru_cache(maxsize=64)
def recordings(dataset: Dataset) -> Mapping[int, Ints]:
    """The rows of each recording in order of time, by the first of them in the dataset."""
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for row, track in enumerate(dataset.tracks):
        rows[track.files if track.is_segment else track].append(row)
    starts = np.array([track.start for track in dataset.tracks])
    return {part[0]: np.array(part)[starts[part].argsort(kind="stable")] for part in rows.values()}


@lru_cache(maxsize=64)
def _times(dataset: Dataset) -> Floats:
    return np.array([(track.start, track.end) for track in dataset.tracks], float)


@lru_cache(maxsize=64)
def _listed_times(dataset: Dataset) -> Mapping[tuple[str, ...], Floats]:
    """The times of all segments of each recording, also of those that were left out."""
    whole = dataset.whole or dataset
    return {
        whole.tracks[first].files: _times(whole)[rows]
        for first, rows in recordings(whole).items()
        if whole.tracks[first].is_segment
    }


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
    for first, segments in recordings(dataset).items():
        track, spans = dataset.tracks[first], [(0.0, np.inf)]
        if not windowed and track.is_segment and len(lengths):
            begins, ends = times[segments].T
            last = np.where(np.isinf(ends), begins + length, ends).max()
            starts = np.arange(0, max(0, last - length) + 1e-6, length / OVERLAP).tolist()
            spans = [(start, min(start + length, last)) for start in starts]
        tracks += (
            [replace(track, start=a, end=b) for a, b in spans] if track.is_segment else [track]
        )
        rows += [first] * len(spans)
    return replace(dataset.take(rows), tracks=tracks), np.array(rows)


def timeline_test(
    dataset: Dataset, targets: Sequence[Target], timeline: PredictedSpans, fold: int, level: str
) -> TestSet:
    """The truth beside a timeline, for each frame or, at the level `event`, for each interval."""
    rows, copies, spans = timeline.rows, timeline.copies, timeline.spans
    hop = float(np.clip(np.diff(_times(dataset)).min(), *FRAME_SECONDS))
    recording = (fold * (copies.max(initial=0) + 1) + copies) * len(dataset) + rows
    order = np.lexsort((spans[:, 0], recording))
    parts = [
        _units(dataset, targets, timeline, stretches, hop if level == "frame" else None)
        for stretches in np.split(order, np.flatnonzero(np.diff(recording[order])) + 1)
        if len(stretches)
    ]
    if not parts:
        truths = [memberships_of(dataset, target)[:0] for target in targets]
        return TestSet(targets, truths, rows, copies, fold, {})
    units = _Units(*map(np.concatenate, zip(*parts, strict=True)))
    facts = {name: values[units.stretches] for name, values in timeline.facts.items()}
    facts |= {"recording": 1.0 * recording[units.stretches], "gap": 1.0 * units.gaps}
    facts |= {"start": units.starts, "track_end": units.starts + hop}
    return TestSet(
        targets,
        np.split(units.memberships, np.cumsum(widths(targets)[:-1]), axis=1),
        units.segments,
        copies[units.stretches],
        fold,
        facts,
        TimelineUnits(units.windows, list(units.judged.T), level == "event"),
    )


def _units(
    dataset: Dataset,
    targets: Sequence[Target],
    timeline: PredictedSpans,
    stretches: Ints,
    hop: float | None,
) -> _Units:
    """The frames of one recording, or without a `hop` the intervals in which nothing changes."""
    segments = recordings(dataset)[timeline.rows[stretches[0]]]
    track, read = dataset.tracks[segments[0]], timeline.spans[stretches]
    spans = listed = np.array([[read.min(), read.max()]])
    if track.is_segment:
        spans, listed = (
            np.where(np.isinf(times), np.maximum(times[:, :1], read.max()), times)
            for times in (_times(dataset)[segments], _listed_times(dataset)[track.files])
        )
    shown = stretches[timeline.windows[stretches] != NO_WINDOW]
    predicted, marked = Partition.of_windows(timeline.spans[shown]), Partition.of(listed)
    if hop:
        first, end = 0 if track.is_segment else read.min(), max(read.max(), spans.max())
        starts = np.arange(*np.ceil(np.array([first, end]) / hop - 0.5)) * hop
        times = starts + hop / 2
    else:
        starts = times = np.unique(np.r_[predicted.edges, marked.edges])
    gaps, owners = marked.at(times) < 0, predicted.at(times)
    truths = [_truth(dataset, target, segments, spans, times, gaps) for target in targets]
    judged = np.column_stack([t.known(truth) for t, truth in zip(targets, truths, strict=True)])
    if not hop:
        # A choice among classes has no true class in a gap, but any event there is a false alarm.
        judged |= gaps[:, None] & judged.any(axis=0)
    inside = Partition.of(spans).at(times)
    latest = (np.searchsorted(spans[:, 0], times, "right") - 1).clip(0)
    return _Units(
        starts=starts,
        stretches=np.r_[shown, stretches[0]][owners],
        windows=np.r_[timeline.windows[shown], NO_WINDOW][owners],
        segments=segments[np.where(inside < 0, latest, inside)],
        gaps=gaps,
        memberships=np.hstack(truths),
        judged=judged,
    )


def _truth(
    dataset: Dataset, target: Target, segments: Ints, spans: Floats, times: Floats, gaps: Mask
) -> Floats:
    """A target's memberships at these times of a recording. In its `gaps`, a tag is absent.

    Of segments that overlap, a yes counts before a no, and otherwise the one that begins last.
    """
    truth = memberships_of(dataset, target)[segments]
    known = np.flatnonzero(target.known(truth))
    if target.is_yes_or_no:
        known = known[np.argsort(truth[known, 1], kind="stable")]
    blank = np.full((1, truth.shape[1]), 0 if target.classes else np.nan)
    truth = np.vstack([truth[known], blank])[Partition.of(spans[known]).at(times)]
    if is_tag(target) and len(known):
        truth[gaps] = 1, 0
    return truth
