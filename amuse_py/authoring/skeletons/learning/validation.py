from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import AmuseError, Pool, Split, ValidationMethod


class Skeleton(ValidationMethod):
    """Deals the groups into folds at random, whatever their classes."""

    name = "skeleton"

    folds: int = Field(3, ge=2, le=1000)
    """The number of folds."""

    def splits(self, pool: Pool, rng: np.random.Generator) -> Sequence[Split]:
        if (groups := int(pool.groups.max()) + 1) < self.folds:
            raise AmuseError(f"{self.folds} folds need as many groups, but there are {groups}")
        fold = rng.permutation(groups)[pool.groups] % self.folds
        return [Split(str(n + 1), fold != n, fold == n) for n in range(self.folds)]
