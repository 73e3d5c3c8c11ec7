"""Chooses the patches of 3 s that the network hears."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Audio, Floats
from amuse_py_pretrained.network import FRAME, HOP, PATCH_FRAMES, PATCH_SAMPLES, RATE

STEP = PATCH_FRAMES * HOP
SILENT = 10 ** (-50 / 20)
"""Samples below this share of the track's peak are silent."""
MIN_PAUSE = 0.5
"""Shorter silences, in seconds, are rests that belong to the music."""
BLOCK_SECONDS = 0.05
LEVEL = 10 ** (-15 / 20)
"""The root mean square at which music is about as loud as the clips that `msd` was trained on."""


def consecutive_patches(samples: Floats) -> tuple[Floats, Floats]:
    """The whole patches of samples at `RATE`, as the makers cut them, and their middles in seconds.

    Audio shorter than a patch is repeated, as it was in training.
    """
    filled = np.resize(samples, STEP) if len(samples) < STEP - HOP else samples
    patches = sliding_window_view(np.pad(filled, FRAME // 2), PATCH_SAMPLES)[::STEP]
    return patches, np.minimum(np.arange(0.5, len(patches)) * STEP, len(samples)) / RATE


def without_silence(samples: Floats, rate: int) -> Floats:
    """The samples less the silence at both ends and every long pause. Pure silence stays."""
    size = round(BLOCK_SECONDS * rate) or 1
    starts = np.arange(0, len(samples), size)
    peaks = np.maximum(np.maximum.reduceat(samples, starts), -np.minimum.reduceat(samples, starts))
    threshold = SILENT * peaks.max()
    sounding = starts[peaks > threshold]
    if not len(sounding):
        return samples
    stretches = []
    for blocks in np.split(sounding, 1 + np.flatnonzero(np.diff(sounding) > MIN_PAUSE * rate)):
        # Cutting at the very sample makes the result the same wherever the blocks fell.
        first, last = (
            start + np.flatnonzero(np.abs(samples[start : start + size]) > threshold)
            for start in blocks[[0, -1]]
        )
        stretches.append(samples[first[0] : last[-1] + 1])
    return np.concatenate(stretches) if len(stretches) > 1 else stretches[0]


def normalised_patches(samples: Floats, rate: int, limit: int | None) -> Floats:
    """Patches that overlap by half, or `limit` spread over the music, scaled together to `LEVEL`.

    Music shorter than a patch is repeated. Only the patches are resampled.
    """
    music, size = without_silence(samples, rate), math.ceil(PATCH_SAMPLES * rate / RATE)
    if len(music) < size:
        music = np.resize(music, size)
    last = len(music) - size
    starts = np.linspace(0, last, 1 + math.ceil(2 * last / size))
    if limit and limit < len(starts):
        starts = (np.arange(limit) + 0.5) * last / limit
    patches = np.array([music[start : start + size] for start in starts.astype(int)])
    # The peak comes first, as the squares of very small or large samples leave float32's range.
    patches /= max(patches.max(), -patches.min()) or 1
    patches = Audio(patches, rate).resampled(RATE).samples[:, :PATCH_SAMPLES]
    return patches * (LEVEL / max(float(patches.std()), SILENT))
