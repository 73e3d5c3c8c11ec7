"""The intervals of scores, from a bootstrap over whole groups."""

from typing import NamedTuple

import numpy as np

from amuse_py.cache.digests import seeded_rng
from amuse_py.plugin import Floats, Ints

RESAMPLES = 1000


MAX_BLOCKS = 500


class GroupBootstrap(NamedTuple):
    """How often each track counts in the score, and then in each bootstrap resample."""

    blocks: Ints
    weights: Floats

    @classmethod
    def of(cls, groups: Ints, seed: int) -> "GroupBootstrap":
        """Groups are resampled whole. Very many are first merged at random, which is as valid."""
        rng = seeded_rng(seed)
        names, group = np.unique(groups, return_inverse=True)
        count = min(len(names), MAX_BLOCKS)
        drawn = rng.integers(count, size=(RESAMPLES * (count > 1), count))
        weights = [np.ones(count), *(np.bincount(row, minlength=count) for row in drawn)]
        return cls(rng.permutation(len(names))[group] % count, np.array(weights))


def interval(values: Floats) -> tuple[float, float, float]:
    """The score, and the 2.5 % and 97.5 % points of the resamples in which it is defined."""
    resamples = np.sort(values[1:][~np.isnan(values[1:])])
    if np.isnan(values[0]) or not len(resamples):
        return float(values[0]), np.nan, np.nan
    tail = len(resamples) // 40
    return float(values[0]), float(resamples[tail]), float(resamples[-1 - tail])
