import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Degradation, Drawn, Host


class Skeleton(Degradation):
    """Tremolo: the level rises and falls, from a random phase."""

    name = "skeleton"

    hz: float = Field(5, gt=0, le=100)
    """How often the level falls each second."""

    def draw(self, rng: np.random.Generator) -> Drawn:
        return {"phase": rng.random()}

    def apply(self, audio: Audio, drawn: Drawn, host: Host) -> Audio:
        turns = drawn["phase"] + self.hz * np.arange(audio.length) / audio.rate
        return Audio(audio.samples * np.sin(np.pi * turns) ** 2, audio.rate)
