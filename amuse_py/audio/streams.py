"""What the decoders have in common: a stream of audio that is read in blocks."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amuse_py.audio.blocks import Blocks
from amuse_py.plugin import Audio

BLOCK = 1 << 15
"""Samples a channel. Converting each of a codec's small frames on its own would be slow."""
SMALLEST_FRAME = 24
"""The bytes of the smallest audio frame. Fewer stray bytes cannot have been audio."""
LOST = "damaged: some of the audio is lost"


class AudioStream(ABC):
    """Audio that one decoder reads. Files that were joined end to end hold several."""

    format = codec = ""
    seconds = 0.0
    """The length that the header states, which may be wrong; 0 if it states none."""
    seeks = True
    """Whether a late part is reached without decoding what comes before."""

    def __init__(self, flags: list[str]) -> None:
        self.flags = flags

    @abstractmethod
    def blocks(self, start: float) -> Blocks:
        """The first block, and all from `start` seconds on, or the last if the audio ends sooner.

        Those in between may be left out.
        """

    def check_length(self, found: float, declared: float) -> None:
        """Flag audio that ends well before it should. Both lengths are in seconds."""
        if declared - found > 0.25 + 0.01 * declared:
            self.flags.append(f"truncated: {found:.1f} s of the declared {declared:.1f} s")


def as_audio(samples: NDArray[Any], rate: int) -> Audio:
    """Samples of any type and memory order, of shape (channels, length), at full scale 1."""
    if samples.dtype.kind == "f":
        return Audio(samples, rate)
    scaled = samples.astype(np.float32, order="C")
    scaled *= 2.0 ** (1 - 8 * samples.itemsize)
    return Audio(scaled - 1 if samples.dtype.kind == "u" else scaled, rate)
