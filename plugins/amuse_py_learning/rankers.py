"""Selection by a score for each column."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Rows, kernel
from amuse_py_learning.arrays import blocks, native, reciprocal
from amuse_py_learning.entropy import Binned
from amuse_py_learning.neighbours import Nearest
from amuse_py_learning.scaling import MinMax
from amuse_py_learning.selection import Selection


class Ranker(Selection):
    count: int | None = Field(None, ge=1)
    """How many of the best columns to keep. Of equal scores, the earlier column is the better."""
    threshold: float | None = None
    """Keep only columns that score above this; 0 if there is no `count`. The best always stays."""

    @abstractmethod
    def scores(self, rows: Rows, rng: np.random.Generator) -> Floats:
        """Each column's score; higher is better."""

    def choose(self, rows: Rows, rng: np.random.Generator) -> Ints:
        scores = self.scores(rows, rng)
        ranking = np.argsort(-scores, kind="stable")[: self.count]
        if self.threshold is None and self.count:
            return ranking
        return ranking[: max(1, int((scores > (self.threshold or 0)).sum()))]


class InformationGain(Ranker):
    """Keeps the columns that tell most about the class: H(column) + H(class) − H(both), in bits.

    As in Weka, columns are first cut into bins by the MDL rule. One that gets no cut scores 0.
    """

    name = "information_gain"

    def scores(self, rows: Rows, rng: np.random.Generator) -> Floats:
        return Binned(rows).gains


class GainRatio(Ranker):
    """Keeps the columns with the highest information gain divided by their own entropy.

    As in Weka, columns are first cut into bins by the MDL rule. One that gets no cut scores 0.
    """

    name = "gain_ratio"

    def scores(self, rows: Rows, rng: np.random.Generator) -> Floats:
        binned = Binned(rows)
        return binned.gains * reciprocal(binned.entropies)


class ReliefF(Ranker):
    """Keeps the columns that part near rows of different classes (ReliefF, Kononenko 1994).

    A column's score is its mean difference from a row's nearest rows of other classes, less that
    from the nearest of its own class, with columns scaled from 0 to 1 and Manhattan distances. It
    finds columns that matter only together. Rows of one track are never each other's neighbours.
    """

    name = "relieff"

    neighbours: int = Field(10, ge=1, le=1000)
    """How many rows of each class are compared with a row."""
    sample: int = Field(5000, ge=1)
    """If there are more rows than this, only so many, drawn at random, seek their neighbours."""

    def scores(self, rows: Rows, rng: np.random.Generator) -> Floats:
        scaler = MinMax()
        x = native(scaler.apply(scaler.fit(rows, rng), rows.x), np.float32)
        labels = rows.labels
        priors = np.bincount(labels, rows.weights) / rows.weights.sum()
        probes = np.sort(rng.permutation(len(x))[: self.sample])
        scores = np.zeros(x.shape[1])
        for label in np.flatnonzero(priors):
            members = np.flatnonzero(labels == label)
            others, count = x[members], min(self.neighbours, len(members))
            for block in blocks(len(probes), len(members) + count * x.shape[1]):
                probe_rows = probes[block]
                nearness = -_manhattan(x[probe_rows], others)
                nearness[rows.tracks[probe_rows, None] == rows.tracks[members]] = -np.inf
                nearest = Nearest(len(probe_rows), count)
                nearest.offer(nearness)
                usable = np.isfinite(nearest.nearness)
                rivalry = priors[label] * reciprocal(1 - priors[labels[probe_rows]])
                pull = rows.weights[probe_rows] * np.where(labels[probe_rows] == label, -1, rivalry)
                pull = usable * (pull * reciprocal(usable.sum(axis=1)))[:, None]
                scores += np.tensordot(
                    pull, np.abs(others[nearest.chosen] - x[probe_rows, None]), 2
                )
        return scores / rows.weights[probes].sum()


@kernel
def _manhattan(a: Floats, b: Floats) -> Floats:
    distances = np.empty((len(a), len(b)))
    for first in range(0, len(b), 16):  # These rows stay in the cache while all of `a` passes.
        for row in range(len(a)):
            for other in range(first, min(first + 16, len(b))):
                total = np.float32(0)
                for column in range(a.shape[1]):
                    total += abs(a[row, column] - b[other, column])
                distances[row, other] = total
    return distances
