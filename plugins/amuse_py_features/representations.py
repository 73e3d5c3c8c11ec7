"""Representations that many features share. Each is computed once per track and grid."""

from functools import cache

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Floats, Signal, shared


@shared
def frames(signal: Signal) -> Floats:
    """Unwindowed, centred frames padded with zeros: a view of shape (count, frame)."""
    padded = np.pad(signal.samples, (signal.frame // 2, signal.frame - signal.frame // 2))
    return sliding_window_view(padded, signal.frame)[:: signal.hop]


@cache
def hann(length: int) -> Floats:
    """The periodic Hann window."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def frequencies(signal: Signal) -> Floats:
    """The centre of each spectral bin in Hz."""
    return np.fft.rfftfreq(signal.frame, 1 / signal.rate)


@shared
def spectrum(signal: Signal) -> Floats:
    """Magnitudes of the Hann-windowed frames, unscaled, shape (count, frame // 2 + 1)."""
    return np.abs(scipy.fft.rfft(frames(signal) * hann(signal.frame)))
