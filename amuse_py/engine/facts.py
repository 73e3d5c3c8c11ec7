"""What measures may know of the scored tracks besides their classes; see `Outcome.fact`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from amuse_py.engine.ear import Ear
from amuse_py.engine.keys import digest
from amuse_py.engine.lesson import Selection
from amuse_py.engine.recipe import Recipe
from amuse_py.engine.shelf import Part, Piece, Product, Shelf
from amuse_py.engine.sound import Sound, Version
from amuse_py.engine.tracks import TrackWork
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import Floats, FrameFeature

VOLUMES = ("frames", "values", "kept_frames", "kept_values")
PLACES = ("recording", "start", "track_end")


class Counted(Product):
    """How much a recipe extracts from a sound, and how much of that its processors leave."""

    part = Part("volumes", len(VOLUMES))

    def __init__(self, sound: Sound, recipe: Recipe) -> None:
        self.sound, self.features, self.processing = sound, recipe.features, recipe.processing
        self.key = digest("volumes", sound.key, recipe.key)

    def make(self, ear: Ear, parts: Sequence[Part], extra: Any) -> Piece:
        signal, counts = ear.signal(self.sound), np.zeros((1, len(VOLUMES)))
        for feature in self.features:
            frames = kept = feature.of(signal)
            if isinstance(feature, FrameFeature):
                kept = self.processing.processed(frames, signal)
            counts += len(frames), frames.values.size, len(kept), kept.values.size
        return Piece(np.zeros((1, 2)), ear.info(self.sound), {self.part.key: counts})


class Facts:
    def __init__(self, work: TrackWork) -> None:
        self.work = work
        self._counted: dict[Vectors, list[list[Shelf]]] = {}

    def want(
        self, names: Collection[str], vectors: Vectors, versions: Sequence[Version], recipe: Recipe
    ) -> None:
        """Ask for the per-track work that these facts take."""
        if set(names) & set(VOLUMES) and vectors not in self._counted:
            self._counted[vectors] = [
                [
                    self.work.want(vectors.dataset, Counted(sound, recipe), [Counted.part])
                    for sound in recipe.sounds(version)
                ]
                for version in versions
            ]

    def of(self, names: Collection[str], test: Selection, fold: int) -> dict[str, Floats]:
        """Those of the facts that are known, for each unit of a fold's test."""
        vectors = test.vectors
        facts: dict[str, Any] = {
            "windows": vectors.counts[test.owners],
            "all_columns": np.full(len(test.owners), len(vectors.columns)),
        }
        if set(names) & set(PLACES):
            facts |= zip(PLACES, _places(test, fold), strict=True)
        if set(names) & set(VOLUMES) and vectors in self._counted:
            facts |= zip(VOLUMES, self._volumes(test).T, strict=True)
        return {name: facts[name].astype(float) for name in sorted(names) if name in facts}

    def _volumes(self, test: Selection) -> Floats:
        numbers, copies = test.vectors.numbers[test.track], test.vectors.copy[test.owners]
        volumes = np.zeros((len(numbers), len(VOLUMES)))
        for copy, stems in enumerate(self._counted[test.vectors]):
            for shelf in stems:
                volumes[copies == copy] += shelf.take(numbers[copies == copy], [Counted.part])
        return volumes


def _places(test: Selection, fold: int) -> tuple[Any, Floats, Floats]:
    """The segments of one file are one recording, but anew in each copy and each fold."""
    vectors, tracks = test.vectors, test.vectors.dataset.tracks
    first: dict[object, int] = {}
    source = np.array(
        [first.setdefault(t.files if t.is_segment else t, row) for row, t in enumerate(tracks)]
    )
    version = fold * vectors.copies + vectors.copy[test.owners]
    start, end = np.array([(track.start, track.end) for track in tracks])[test.track].T
    if test.by_window:
        start = vectors.spans()[vectors.rows(test.items), 0]
    return version * len(tracks) + source[test.track], start, end
