"""The output that holds the vectors of audio which a step has changed."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.cache.keys import key_of
from amuse_py.data.dataset import Track
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.pipeline.recipe import Recipe
from amuse_py.pipeline.render import TrackRenderer, read_track
from amuse_py.pipeline.vectorize import renderer_of, vectorize_recipe
from amuse_py.plugin import AmuseError, AudioChange


class ChangedOutput(TrackOutput):
    """A track's rows are those of all its versions, and `counts` says how many each has."""

    def __init__(self, copy_spec: CopySpec, recipe: Recipe, change: AudioChange) -> None:
        self.audio_spec = recipe.audio_specs(copy_spec)[0].mixture
        self.recipe, self.change = recipe, change
        self.key = digest(self.audio_spec.key, recipe.key, key_of(change))
        self.group = ColumnGroup(recipe.key, len(recipe.columns), recipe.features)

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: Track | None
    ) -> TrackResult:
        audio = partner = renderer.audio(self.audio_spec)
        if argument is not None:
            loading = self.audio_spec.copy_spec.loading
            with suppress(AmuseError):  # A broken partner is reported as a track of its own.
                partner = loading.apply(read_track(argument, loading.excerpt).audio)
                partner = self.audio_spec.loading.apply(partner)
        versions = [
            vectorize_recipe(renderer_of(version, self.recipe), self.recipe)
            for version in self.change.apply(audio, partner)
        ]
        spans, values = map(np.concatenate, zip(*versions, strict=True))
        counts = [len(rows) for _, rows in versions]
        return TrackResult(spans, {"counts": counts}, {self.group.key: values})
