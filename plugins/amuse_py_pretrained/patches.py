"""Chooses the patches of 3 s that the network hears.

Audio shorter than a patch is repeated, as it was in training.
"""

import math

import numpy as np

from amuse_py.plugin import Audio, Floats
from amuse_py_pretrained.network import FRAME, HOP, PATCH_FRAMES, PATCH_SAMPLES, RATE

STEP = PATCH_FRAMES * HOP
LEVEL = 10 ** (-15 / 20)
"""The root mean square at which music is about as loud as the clips that `msd` was trained on."""


def consecutive_patches(samples: Floats) -> tuple[list[Floats], Floats]:
    """The whole patches of samples at `RATE` as the makers cut them, and their middle times."""
    filled = np.resize(samples, STEP) if len(samples) < STEP - HOP else samples
    patches = []
    # Frames are centred. Only the outer patches are padded, so that a long track is not copied.
    for start in range(-FRAME // 2, len(filled) + FRAME // 2 - PATCH_SAMPLES + 1, STEP):
        patch = filled[max(start, 0) : start + PATCH_SAMPLES]
        margins = max(-start, 0), max(start + PATCH_SAMPLES - len(filled), 0)
        patches.append(np.pad(patch, margins) if any(margins) else patch)
    return patches, np.minimum(np.arange(0.5, len(patches)) * STEP, len(samples)) / RATE


def normalised_patches(mono: Audio, limit: int | None) -> Floats:
    """Patches that overlap by half, or `limit` spread over the track, scaled together to `LEVEL`.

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
    patches *= LEVEL / max(np.sqrt(np.mean([patch.var() for patch in patches])), 1e-3)
    return patches
