"""The output that counts a track's frames, for the measures of data reduction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.recipe import Recipe
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.pipeline.vectorize import audible
from amuse_py.plugin import FrameFeature

FRAME_COUNTS = ("frames", "values", "kept_frames", "kept_values")


class FrameCountOutput(TrackOutput):
    """How much a recipe extracts from a track, and how much of that its processors leave."""

    group = ColumnGroup("frame counts", len(FRAME_COUNTS))

    def __init__(self, audio_spec: AudioSpec, recipe: Recipe) -> None:
        self.audio_spec = audio_spec
        self.features, self.processing = recipe.features, recipe.processing
        self.key = digest("frame counts", audio_spec.key, recipe.key)

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: Any
    ) -> TrackResult:
        signal, _ = audible(renderer, self.audio_spec, self.processing)
        counts = np.zeros((1, len(FRAME_COUNTS)))
        for feature in self.features:
            frames = kept = feature.of(signal)
            if isinstance(feature, FrameFeature):
                kept = self.processing.processed(frames, self.processing.timeline(signal))
            counts += len(frames), frames.values.size, len(kept), kept.values.size
        return TrackResult(
            np.zeros((1, 2)), renderer.info(self.audio_spec), {self.group.key: counts}
        )
