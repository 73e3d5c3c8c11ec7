"""The output that holds a track's feature vectors."""

from collections.abc import Sequence
from typing import Any

from amuse_py.cache.digests import digest
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.pipeline.vectorize import audible, vectorize


class FeatureOutput(TrackOutput):
    """A track's vectors. Each feature is a column group, so only an added one is computed."""

    def __init__(self, audio_spec: AudioSpec, processing: Processing, processing_key: str) -> None:
        self.audio_spec, self.processing = audio_spec, processing
        self.key = digest(audio_spec.key, processing_key)

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: Any
    ) -> TrackResult:
        features = [(group.plugin, group.width) for group in groups]
        spans, blocks, errors = vectorize(renderer, self.audio_spec, self.processing, features)
        done = {g.key: block for g, block in zip(groups, blocks, strict=True) if block is not None}
        info = renderer.info(self.audio_spec)
        if len((silence := audible(renderer, self.audio_spec, self.processing)[1]).gaps):
            start = renderer.loaded(self.audio_spec.copy_spec).start
            info["silence"] = (silence.gaps / silence.rate + start).round(6).tolist()
        return TrackResult(spans, info, done, errors)
