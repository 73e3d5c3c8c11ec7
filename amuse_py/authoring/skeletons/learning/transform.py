import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State, Transform, expect_floats


class Skeleton(Transform):
    """Clips each column to the range in which most of its training values lie."""

    name = "skeleton"

    share: float = Field(0.05, ge=0, lt=0.5)
    """The share of the training values to clip at either end."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return {"limits": np.quantile(rows.x, [self.share, 1 - self.share], axis=0)}

    def apply(self, state: State, x: Floats) -> Floats:
        return np.clip(x, state["limits"][0], state["limits"][1])

    def check(self, state: State, width: int) -> None:
        expect_floats(state, "limits", 2, width)
