from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Separator, State


class Skeleton(Separator):
    """The stems `low` and `high`, on either side of a frequency. They sum to the input."""

    name = "skeleton"

    hz: float = Field(500, gt=0, le=20_000)
    """Where the stems meet."""

    def sources(self, state: State | None) -> Sequence[str]:
        return ["low", "high"]

    def separate(
        self, audio: Audio, sources: Sequence[str], state: State | None, rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        below = np.fft.rfftfreq(audio.length, 1 / audio.rate) < self.hz
        low = np.fft.irfft(np.fft.rfft(audio.samples) * below, audio.length)
        stems = {"low": low, "high": audio.samples - low}
        return {source: Audio(stems[source], audio.rate) for source in sources}
