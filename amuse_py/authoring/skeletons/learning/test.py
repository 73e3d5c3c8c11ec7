import math

from amuse_py.plugin import Paired, SignificanceTest


class Skeleton(SignificanceTest):
    """The one-sided sign test: is the system worse than its baseline on most tracks that differ?"""

    name = "skeleton"
    over = "tracks"

    def p_value(self, paired: Paired) -> float:
        worse, better = int((paired.differences > 0).sum()), int((paired.differences < 0).sum())
        return sum(math.comb(worse + better, k) for k in range(better + 1)) / 2 ** (worse + better)
