"""Processing of ready rows that have times, such as the frames in Java AMUSE's feature files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.engine.recipe import Processing, distinct_columns
from amuse_py.plugin import Audio, FrameFeature, Frames, InvalidInputError, Signal

CLOCK = 1000
"""The rate of the silence that tells processors and windows how long a track is."""
LONGEST = 86_400


class _Given(FrameFeature):
    name = "vectors"
    may_be_missing = True

    names: tuple[str, ...]

    def columns(self) -> Sequence[str]:
        return self.names

    def extract(self, signal: Signal) -> Frames:
        return signal.memory[_Given]


def processed(dataset: Dataset, processing: Processing) -> Dataset:
    """The same tracks, with their rows taken as frames and summarised."""
    if all(track.vectors is None or len(track.vectors) == 1 for track in dataset.tracks):
        raise InvalidInputError("this step needs audio or frames, but its input is ready vectors")
    feature = _Given(names=dataset.features or ())
    (names,) = distinct_columns([feature], [processing.columns(feature)])
    summaries = {
        track: _summary(track, feature, processing)
        for track in dataset.tracks
        if track.vectors is not None
    }
    return replace(dataset, features=tuple(names), processed=summaries)


def _summary(track: Track, feature: _Given, processing: Processing) -> Track:
    if track.vectors is None or track.spans is None or not (track.spans < LONGEST).all():
        raise InvalidInputError(
            "this step needs audio, or ready rows with a start and an end in seconds, which "
            f"the track {track.name} lacks"
        )
    start, end = max(track.start, track.spans.min()), min(track.end, track.spans.max())
    times = track.spans.mean(axis=1) - start
    silence = Audio(np.zeros(max(1, round((end - start) * CLOCK)), np.float32), CLOCK)
    signal = Signal(silence, CLOCK, 1, 1)
    signal.memory[_Given] = Frames(track.vectors, times)[np.argsort(times, kind="stable")]
    spans = processing.spans(signal)
    return replace(track, vectors=processing.vectors(feature, signal, spans), spans=spans + start)
