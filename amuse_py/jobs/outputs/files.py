"""Outputs that are a file for each track: its audio or its frames."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from amuse_py.audio.writing import write_audio
from amuse_py.cache.file_hashes import stat_signature
from amuse_py.cache.keys import key_of
from amuse_py.jobs.output_folder import OutputFolder
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.recipe import distinct_columns
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.plugin import Feature, TrackFeature

FILE = ColumnGroup("file", 0)


class FileOutput(TrackOutput):
    """A written file, which a track's argument names. The cache keeps only its size and times."""

    def __init__(
        self, folder: OutputFolder, format: str, audio_spec: AudioSpec, series: str, *details: Any
    ) -> None:
        """`series` tells the files apart from those of the same audio that go elsewhere."""
        self.audio_spec, self.folder, self.format = audio_spec, folder, format
        self.key = key_of(
            type(self).__name__, audio_spec.key, str(folder.path), format, series, details
        )

    @abstractmethod
    def write(self, renderer: TrackRenderer, file: IO[bytes]) -> dict[str, Any]:
        """Write a track's file, and return what its row in the index should say."""

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: str
    ) -> TrackResult:
        with self.folder.open(argument) as file:
            cells = self.write(renderer, file)
        proof = {
            "file": argument,
            "signature": stat_signature(str(self.folder.path / argument)),
            "cells": cells,
        }
        return TrackResult(
            np.zeros((0, 2)), renderer.info(self.audio_spec) | proof, {FILE.key: np.zeros((0, 0))}
        )

    def is_valid(self, info: dict[str, Any]) -> bool:
        try:
            return stat_signature(str(self.folder.path / info["file"])) == info["signature"]
        except OSError:
            return False


class AudioFileOutput(FileOutput):
    def write(self, renderer: TrackRenderer, file: IO[bytes]) -> dict[str, Any]:
        cells: dict[str, Any] = {}
        audio = renderer.audio(self.audio_spec)
        if renderer.track.is_segment and self.audio_spec.separation is None:
            # Write all that the degradation made, and say where the segment now lies.
            audio, _, start, end = renderer.degraded(self.audio_spec.copy_spec)
            cells = {"start": round(max(start, 0), 6), "end": round(min(end, audio.seconds), 6)}
        gain = write_audio(file, audio, self.format)
        return cells if gain == 1 else cells | {"gain": gain}


class FramesFileOutput(FileOutput):
    """A table of frames, with a row for each time of any feature. Per-track values have none."""

    def __init__(
        self,
        features: Sequence[Feature],
        folder: OutputFolder,
        format: str,
        audio_spec: AudioSpec,
        series: str,
    ) -> None:
        super().__init__(folder, format, audio_spec, series, features)
        self.features = features
        self.columns = distinct_columns(features, [f.columns() or [f.name] for f in features])

    def write(self, renderer: TrackRenderer, file: IO[bytes]) -> dict[str, Any]:
        from amuse_py.data.export import WRITERS, table_of

        extracted = [feature.of(renderer.signal(self.audio_spec)) for feature in self.features]
        start = renderer.loaded(self.audio_spec.copy_spec).start
        times = [
            np.array([np.nan])
            if isinstance(feature, TrackFeature)
            else (frames.times + start).round(6)
            for feature, frames in zip(self.features, extracted, strict=True)
        ]
        every = np.unique(np.concatenate(times))
        cells = {"time": every}
        for frames, frame_times, names in zip(extracted, times, self.columns, strict=True):
            values = np.full((len(names), len(every)), np.nan, np.float32)
            values[:, np.searchsorted(every, frame_times)] = (
                frames.values.T if frames.values.size else 1
            )
            cells.update(zip(names, values, strict=True))
        WRITERS[self.format](file, table_of(cells))
        return {}
