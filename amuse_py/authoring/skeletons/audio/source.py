from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Host, Item, Listing, Source

RATE = 22050


class Skeleton(Source):
    """One-second tones at random frequencies, with the `label` `low` or `high`."""

    name = "skeleton"

    count: int = Field(40, ge=2, le=100_000)
    """The number of tones."""

    def items(self, host: Host, rng: np.random.Generator) -> Listing:
        return Listing(
            [
                Item(f"tone_{number}", (), {"label": "low" if hz < 1000 else "high"}, {"hz": hz})
                for number, hz in enumerate(rng.uniform(100, 1900, self.count).tolist())
            ]
        )

    def render(self, recipe: Mapping[str, Any], parts: Sequence[Audio]) -> Audio:
        return Audio(0.5 * np.sin(2 * np.pi * recipe["hz"] * np.arange(RATE) / RATE), RATE)
