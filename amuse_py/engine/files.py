"""Products that are files in the output folder: audio and frames."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from amuse_py.data.audio import write_audio
from amuse_py.engine.contents import stamp
from amuse_py.engine.ear import Ear
from amuse_py.engine.keys import key_of
from amuse_py.engine.output import Output
from amuse_py.engine.recipe import distinct_columns
from amuse_py.engine.shelf import Part, Piece, Product
from amuse_py.engine.sound import Sound
from amuse_py.plugin import Feature, TrackFeature

FILE = Part("file", 0)


class FileProduct(Product):
    """The extra of each track is its file's name. The store keeps only the proof of writing."""

    def __init__(
        self, output: Output, format: str, sound: Sound, series: str, *details: Any
    ) -> None:
        """`series` tells the files apart from those of the same sound that go elsewhere."""
        self.sound, self.output, self.format = sound, output, format
        self.key = key_of(
            type(self).__name__, sound.key, str(output.folder), format, series, details
        )

    @abstractmethod
    def write(self, ear: Ear, file: IO[bytes]) -> dict[str, Any]:
        """Write a track's file, and return what its row in the index should say."""

    def make(self, ear: Ear, parts: Sequence[Part], extra: str) -> Piece:
        with self.output.open(extra) as file:
            cells = self.write(ear, file)
        proof = {"file": extra, "stamp": stamp(str(self.output.folder / extra)), "cells": cells}
        return Piece(np.zeros((0, 2)), ear.info(self.sound) | proof, {FILE.key: np.zeros((0, 0))})

    def still_holds(self, info: dict[str, Any]) -> bool:
        try:
            return stamp(str(self.output.folder / info["file"])) == info["stamp"]
        except OSError:
            return False


class AudioFile(FileProduct):
    def write(self, ear: Ear, file: IO[bytes]) -> dict[str, Any]:
        cells: dict[str, Any] = {}
        audio = ear.audio(self.sound)
        if ear.track.is_segment and self.sound.separation is None:
            # Write all that the degradation made, and say where the segment now lies.
            audio, _, start, end = ear.heard(self.sound.version)
            cells = {"start": round(max(start, 0), 6), "end": round(min(end, audio.seconds), 6)}
        gain = write_audio(file, audio, self.format)
        return cells if gain == 1 else cells | {"gain": gain}


class FramesFile(FileProduct):
    """A row for each time at which any feature has a value; per-track values have no time."""

    def __init__(
        self, features: Sequence[Feature], output: Output, format: str, sound: Sound, series: str
    ) -> None:
        super().__init__(output, format, sound, series, features)
        self.features = features
        self.columns = distinct_columns(features, [f.columns() or [f.name] for f in features])

    def write(self, ear: Ear, file: IO[bytes]) -> dict[str, Any]:
        from amuse_py.data.export import WRITERS, block

        extracted = [feature.of(ear.signal(self.sound)) for feature in self.features]
        times = [
            np.array([np.nan])
            if isinstance(feature, TrackFeature)
            else (frames.times + ear.track.start).round(6)
            for feature, frames in zip(self.features, extracted, strict=True)
        ]
        every = np.unique(np.concatenate(times))
        cells = {"time": every}
        for frames, own, names in zip(extracted, times, self.columns, strict=True):
            values = np.full((len(names), len(every)), np.nan, np.float32)
            values[:, np.searchsorted(every, own)] = frames.values.T if frames.values.size else 1
            cells.update(zip(names, values, strict=True))
        WRITERS[self.format](file, block(cells))
        return {}
