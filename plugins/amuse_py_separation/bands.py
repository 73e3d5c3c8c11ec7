"""The input of the learned mask: three numbers for each of 128 bands in each frame."""

from functools import cache

import numpy as np

from amuse_py.plugin import Floats, Ints
from amuse_py_separation.stft import Grid, Spectra

FRAME_SECONDS = 1024 / 22050
BANDS = 128
BINS = 480
"""The bins that are analysed, up to 10.3 kHz. Higher ones follow the top band."""
LAG = 2
"""How many frames away a frame's neighbours are, when its steadiness is measured."""
SPAN = 128
"""Frames on each side over which levels are averaged: 1.5 s."""
FLOOR = 1e-8


def grid_at(rate: int) -> Grid:
    """The grid with the same seconds to a frame, and so hertz to a bin, at every rate."""
    return Grid.lasting(FRAME_SECONDS, rate, overlap=4)


@cache
def band_of_bin() -> Ints:
    """A band is one bin up to 1 kHz, where most of a kit's energy is, and widens from there."""
    single = 48
    wide = np.log(np.arange(single, BINS) / single) / np.log(BINS / single) * (BANDS - single)
    return np.append(np.arange(single), single + wide.astype(int))


@cache
def _members() -> Floats:
    return np.eye(BANDS, dtype=np.float32)[band_of_bin()]


def banded(values: Floats) -> Floats:
    """Sums over each band of values of shape (frames, bins)."""
    return values[:, :BINS] @ _members()[: values.shape[1]]


def measure(spectra: Spectra) -> Floats:
    """Each band's power and unsteadiness, shape (frames, bands, 2), less `LAG` frames each end.

    For a steady or evenly decaying partial, X(t)² = X(t − lag) X(t + lag). Unsteadiness is how far
    that is from true, from 0 to 1. It tells a bass note from a kick where magnitudes cannot.
    """
    used = spectra[:, :, :BINS]
    before, now, after = used[:, : -2 * LAG], used[:, LAG:-LAG], used[:, 2 * LAG :]
    square, product = now * now, before * after
    power, around, miss = (
        banded(np.abs(values).sum(axis=0)) for values in (square, product, square - product)
    )
    return np.stack([power, miss / (power + around + np.float32(1e-20))], axis=-1)


def network_input(measured: Floats) -> Floats:
    """Level, level above the band's usual one, and unsteadiness. Gain changes none of them."""
    power, unsteadiness = measured[..., 0], measured[..., 1]
    loudness = _local_mean(power.sum(axis=1, keepdims=True)) + np.float32(1e-20)
    relative = power / loudness
    level = np.log(relative + np.float32(FLOOR))
    # A band too faint to hear has the phase of rounding errors.
    unsteadiness = (2 * unsteadiness - 1) * (relative > FLOOR)
    return np.stack([level / 4 + 2, (level - _local_mean(level)) / 2, unsteadiness], axis=-1)


def _local_mean(values: Floats) -> Floats:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, dtype=np.float64, out=sums[1:])
    frames = np.arange(len(values))
    first, last = np.maximum(frames - SPAN, 0), np.minimum(frames + SPAN + 1, len(values))
    return ((sums[last] - sums[first]) / (last - first)[:, None]).astype(np.float32)
