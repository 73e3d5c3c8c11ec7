from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from amuse_py.plugin import Columns, TrackVectors, VectorStep


class Medoids(VectorStep):
    """Finds the most typical track of each class."""

    name = "medoids"
    tables: ClassVar = {"medoids": "The track nearest to the mean of each class, in z-scores."}

    by: str = "label"
    """The dataset column that holds the classes."""

    def columns(self) -> Sequence[str]:
        return [self.by]

    def compute(self, tracks: TrackVectors, rng: np.random.Generator) -> Mapping[str, Columns]:
        x, labels = np.nan_to_num(tracks.x), np.array(tracks.column(self.by))
        x = x / (x.std(axis=0) + 1e-12)
        classes, paths = sorted(set(labels.tolist()) - {""}), []
        for name in classes:
            members = np.flatnonzero(labels == name)
            distances = np.linalg.norm(x[members] - x[members].mean(axis=0), axis=1)
            paths.append(tracks.paths[members[distances.argmin()]])
        return {"medoids": {"class": classes, "path": paths}}
