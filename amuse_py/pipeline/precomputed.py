"""Processing of frames that were read from a table, such as Java AMUSE's feature files."""

from dataclasses import replace

import numpy as np

from amuse_py.data.dataset import Track
from amuse_py.pipeline.processing import Processing
from amuse_py.plugin import Frames, InvalidInputError, Signal, Timeline

MAX_SECONDS = 86_400


class _TableTimeline(Timeline):
    def __init__(self, seconds: float) -> None:
        self.needed, self.seconds = {}, seconds

    @property
    def signal(self) -> Signal:
        raise InvalidInputError("a processor or window needs audio, but the input is ready frames")

    def flag(self, text: str) -> None:
        """Flags are recorded with results of audio only."""


def processed_rows(track: Track, processing: Processing) -> Track:
    """The track with its rows taken as frames, and summarised in windows."""
    if track.vectors is None or track.spans is None or not (track.spans < MAX_SECONDS).all():
        raise InvalidInputError(
            "this step needs audio, or ready rows with a start and an end in seconds, which "
            f"the track {track.name} lacks"
        )
    start, end = max(track.start, track.spans.min()), min(track.end, track.spans.max())
    times = track.spans.mean(axis=1) - start
    frames = Frames(track.vectors.astype(np.float32), times)[np.argsort(times, kind="stable")]
    timeline = _TableTimeline(max(1, round((end - start) * 1000)) / 1000)
    spans = processing.spans(timeline)
    vectors = processing.of_frames(frames, timeline, spans)
    return replace(track, vectors=vectors, spans=spans + start)
