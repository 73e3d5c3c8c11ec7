"""The output that holds a track's fingerprint, by which its duplicates are found."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amuse_py.audio.fingerprints import FINGERPRINT, fingerprint
from amuse_py.cache.digests import digest
from amuse_py.data.dataset import LoadOptions
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec
from amuse_py.pipeline.render import TrackRenderer


class FingerprintOutput(TrackOutput):
    """One row, whose values only carry the fingerprint's bytes through the cache."""

    group = ColumnGroup("fingerprint", FINGERPRINT.itemsize // 4)
    counted = False

    def __init__(self, loading: LoadOptions) -> None:
        self.audio_spec = AudioSpec(CopySpec(LoadOptions(excerpt=loading.excerpt)))
        self.key = digest("fingerprint", self.audio_spec.key)

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: Any
    ) -> TrackResult:
        loaded = renderer.loaded(self.audio_spec.copy_spec)
        row = fingerprint(loaded.audio).view(np.float32)[None]
        return TrackResult(np.zeros((1, 2)), {"audio_hash": loaded.hash()}, {self.group.key: row})
