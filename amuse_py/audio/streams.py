"""What the decoders have in common: a stream of audio that is read in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import soxr
from numpy.typing import NDArray

from amuse_py.plugin import Audio

BLOCK = 1 << 15
"""Samples a channel. Converting each of a codec's small frames on its own would be slow."""
SMALLEST_FRAME = 24
"""Fewer stray bytes than these cannot have been audio."""
LOST = "damaged: some of the audio is lost"

Blocks: TypeAlias = Iterator[tuple[int, Audio]]
"""Pieces of audio in order, each with the number of samples before it."""


class Stream(ABC):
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


def resampled(blocks: Iterable[Audio], rate: int) -> Iterator[Audio]:
    """Block by block, the samples that `Audio.resampled` gives for the whole."""
    filters: list[Any] = []
    taken = given = source = 0
    for block in blocks:
        if block.rate == rate:
            yield block
            continue
        source = block.rate
        filters = filters or [soxr.ResampleStream(source, rate, 1) for _ in block.samples]
        rows = [f.resample_chunk(row) for f, row in zip(filters, block.samples, strict=True)]
        taken, given = taken + block.length, given + len(rows[0])
        yield Audio(rows[0] if len(rows) == 1 else np.array(rows), rate)
    if filters:
        rest = np.array([f.resample_chunk(np.zeros(0, np.float32), last=True) for f in filters])
        missing = -(-taken * rate // source) - given
        yield Audio(np.pad(rest, ((0, 0), (0, 1)))[:, :missing], rate)
