"""Leaves odd training rows out."""

from typing import Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State
from amuse_py_learning.arrays import moments, reciprocal
from amuse_py_learning.scaling import Unchanged


class RemoveOutliers(Unchanged):
    """Leaves the oddest training rows of each class out. Tracks that are scored always stay.

    A row is compared with the others of its class, by Euclidean distance between z-scores. So it
    also finds rows with a wrong label, and no class loses more than its share.
    """

    name = "remove_outliers"

    method: Literal["lof", "distance", "density"] = "lof"
    """What makes a row odd: a high local outlier factor, a long way to its farthest neighbour,
    or few rows within the median of that distance."""
    share: float = Field(0.05, gt=0, le=0.5)
    """How much of each class to leave out, rounded down."""
    neighbours: int = Field(20, ge=1, le=1000)
    """How many rows count as a row's neighbours; at most half of its class."""

    def spare(self, state: State, rows: Rows) -> Rows:
        mean, sd = moments(rows.x, rows.weights)
        keep, labels = np.ones(len(rows.x), bool), rows.labels
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            if count := int(self.share * len(members) + 1e-9):
                order = np.lexsort(self._oddness((rows.x[members] - mean) * reciprocal(sd)))
                keep[members[order[-count:]]] = False
        return rows[keep]

    def _oddness(self, z: Floats) -> list[Floats]:
        """Keys to sort by, the last one first."""
        from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

        neighbours = min(self.neighbours, len(z) // 2)
        if self.method == "lof":
            # Equal rows would have an infinite density.
            distinct, which = np.unique(z, axis=0, return_inverse=True)
            if len(distinct) < 2:
                return [np.zeros(len(z))]
            factors = LocalOutlierFactor(min(neighbours, len(distinct) - 1)).fit(distinct)
            return [-factors.negative_outlier_factor_[which]]
        index = NearestNeighbors(n_neighbors=neighbours).fit(z)
        distances = index.kneighbors()[0]
        if self.method == "distance":
            return [distances[:, -1]]
        return [distances[:, 0], (distances > np.median(distances[:, -1])).sum(axis=1)]
