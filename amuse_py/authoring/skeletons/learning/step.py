from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from amuse_py.plugin import Columns, TrackVectors, VectorStep


class Skeleton(VectorStep):
    """Lists the tracks that lie farthest from the middle of the collection."""

    name = "skeleton"
    tables: ClassVar = {"outliers": "The most unusual tracks, by their mean squared z-score."}

    count: int = Field(10, ge=1)
    """How many tracks to list."""

    def compute(self, tracks: TrackVectors, rng: np.random.Generator) -> Mapping[str, Columns]:
        x = np.nan_to_num(tracks.x)
        distances = (((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-12)) ** 2).mean(axis=1)
        order = np.argsort(-distances)[: self.count]
        paths = [tracks.paths[index] for index in order]
        return {"outliers": {"path": paths, "distance": distances[order]}}
