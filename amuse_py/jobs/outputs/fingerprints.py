"""The output that holds a track's fingerprint, by which its duplicates are found."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amuse_py.audio.fingerprints import BLOCK, fingerprint
from amuse_py.cache.digests import digest
from amuse_py.data.dataset import LoadOptions
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec
from amuse_py.pipeline.render import TrackRenderer


class FingerprintOutput(TrackOutput):
    """A track's fingerprint, with a row for each block. The values only carry its bytes."""

    group = ColumnGroup("fingerprint", BLOCK.itemsize // 4)
    counted = False

    def __init__(self, loading: LoadOptions) -> None:
        self.audio_spec = AudioSpec(CopySpec(LoadOptions(excerpt=loading.excerpt)))
        self.key = digest("fingerprint", self.audio_spec.key)

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: Any
    ) -> TrackResult:
        loaded = renderer.loaded(self.audio_spec.copy_spec)
        blocks = fingerprint(loaded.audio, loaded.meter)
        rows = blocks.view(np.float32).reshape(len(blocks), -1)
        info = {"audio_hash": loaded.hash()}
        return TrackResult(np.zeros((len(rows), 2)), info, {self.group.key: rows})
