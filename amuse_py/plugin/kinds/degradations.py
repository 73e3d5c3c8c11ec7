"""The contract of degradations, which change audio to test or train robustness."""

from abc import abstractmethod
from typing import Any

import numpy as np

from amuse_py.plugin.audio import Audio, Floats
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.kinds.sources import Host

Drawn = dict[str, Any]
"""The random choices of one application: a few JSON values, recorded with the result."""


class Degradation(Plugin):
    """Changes audio at its own rate and channels: any length from one sample, silence included."""

    kind = "degradation"

    def draw(self, rng: np.random.Generator) -> Drawn:
        """Make every random choice, a seed for noise included."""
        return {}

    @abstractmethod
    def apply(self, audio: Audio, drawn: Drawn, host: Host) -> Audio:
        """The degraded audio, the same for the same arguments. It may exceed full scale."""

    def move(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        """Where moments of the input, in seconds, lie in the output."""
        return times
