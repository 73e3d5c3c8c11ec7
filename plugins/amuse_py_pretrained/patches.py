"""Chooses the patches of 3 s that the network hears.

Audio shorter than a patch is repeated, as it was in training.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from amuse_py.plugin import Audio, Floats, Signal
from amuse_py.plugin.audio import CANCELLED_FLAG
from amuse_py_pretrained.network import FRAME, HOP, PATCH_FRAMES, PATCH_SAMPLES, RATE

STEP = PATCH_FRAMES * HOP


def mono_of(signal: Signal) -> Audio:
    """The mix at the track's own rate. Unlike `signal.samples`, it leaves a long track on disk."""
    if signal.audio.cancels:
        signal.flags.add(CANCELLED_FLAG)
    return signal.audio.mono()


class ConsecutivePatches:
    """The whole patches of a track as the makers cut them. Each is read when it is asked for."""

    def __init__(self, mono: Audio) -> None:
        audio = mono.resampled(RATE)
        self.audio = Audio(np.resize(audio.samples, STEP), RATE) if audio.length < STEP else audio
        count = (self.audio.length + HOP) // STEP
        self.times = np.minimum(np.arange(0.5, count) * STEP / RATE, mono.seconds)
        """The middle of each patch in seconds."""

    def read(self, numbers: Iterable[int]) -> Iterator[Floats]:
        for number in numbers:
            start = number * STEP - FRAME // 2  # Frames are centred.
            first, last = max(start, 0), min(start + PATCH_SAMPLES, self.audio.length)
            samples = self.audio.take(np.array([[first, last]])).samples[0]
            yield np.pad(samples, (first - start, start + PATCH_SAMPLES - last))


def normalised_patches(mono: Audio, limit: int | None, level: float) -> Floats:
    """Patches that overlap by half, or `limit` spread over the track, scaled together to `level`.

    Only the patches are read and resampled, so that the track's length hardly counts.
    """
    size = math.ceil(PATCH_SAMPLES * mono.rate / RATE)
    if mono.length < size:
        mono = Audio(np.resize(mono.samples, size), mono.rate)
    last = mono.length - size
    starts = np.linspace(0, last, 1 + math.ceil(2 * last / size))
    if limit and limit < len(starts):
        starts = (np.arange(limit) + 0.5) * last / limit
    patches = np.empty((len(starts), PATCH_SAMPLES), np.float32)
    for patch, start in zip(patches, starts.astype(int), strict=True):
        part = mono.take(np.array([[start, start + size]]))
        patch[:] = part.resampled(RATE).samples[0, :PATCH_SAMPLES]
    # The peak comes first, as the squares of very small or large samples leave float32's range.
    patches /= max(patches.max(), -patches.min()) or 1
    patches *= 10 ** (level / 20) / max(np.sqrt(np.mean([patch.var() for patch in patches])), 1e-3)
    return patches
