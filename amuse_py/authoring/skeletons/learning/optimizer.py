import numpy as np
from pydantic import Field

from amuse_py.plugin import Candidate, Optimizer, Proposals, Space


class Skeleton(Optimizer):
    """Forward selection: adds the column that lowers the first objective most, again and again."""

    name = "skeleton"

    most: int = Field(2, ge=1, le=1000)
    """The most columns to keep."""

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        kept: tuple[int, ...] = ()
        columns = range(len(space.columns[0]))
        for _ in columns[: self.most]:
            options = [tuple(sorted([*kept, column])) for column in columns if column not in kept]
            losses = yield [Candidate(kept=option) for option in options]
            kept = options[losses[:, 0].argmin()]
