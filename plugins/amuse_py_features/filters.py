"""Filter banks: read-only float32 weights of shape (bands, bins), and the scales behind them."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from amuse_py.plugin import Floats

# Slaney's mel scale is linear below 1 kHz, which is 15 mel, and logarithmic above.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def constant(values: ArrayLike) -> Floats:
    """A read-only float32 table, safe to cache."""
    table = np.array(values, np.float32, order="C")
    table.flags.writeable = False
    return table


def triangles(edges: Floats, hz: Floats) -> Floats:
    """Triangles of height 1 over the frequencies `hz`; number i spans edges i to i + 2."""
    left, centre, right = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    rising, falling = (hz - left) / (centre - left), (right - hz) / (right - centre)
    return constant(np.maximum(0, np.minimum(rising, falling)))


def rectangles(edges: Floats, hz: Floats) -> Floats:
    """Bands that do not overlap; number i holds the frequencies edges[i] <= f < edges[i + 1]."""
    return constant((edges[:-1, None] <= hz) & (hz < edges[1:, None]))


def mel_edges(count: int, top: float) -> Floats:
    """`count` frequencies from 0 to `top` Hz, evenly spaced on Slaney's mel scale."""
    slope = _KNEE_MEL / _KNEE_HZ
    highest = top * slope if top < _KNEE_HZ else _KNEE_MEL + np.log(top / _KNEE_HZ) / _LOG_STEP
    mels = np.linspace(0, highest, count)
    above_knee = _KNEE_HZ * np.exp(_LOG_STEP * (mels - _KNEE_MEL))
    return np.where(mels < _KNEE_MEL, mels / slope, above_knee)


@lru_cache(32)
def mel_bank(rate: int, frame: int, bands: int) -> Floats:
    """Slaney's mel triangles of equal area, up to half the rate."""
    edges = mel_edges(bands + 2, rate / 2)
    widths = edges[2:] - edges[:-2]
    return constant(triangles(edges, np.fft.rfftfreq(frame, 1 / rate)) * (2 / widths[:, None]))


@lru_cache(32)
def chroma_bank(rate: int, frame: int) -> Floats:
    """Ellis's Gaussian pitch-class filters from C, tuned to 440 Hz and weighted towards 880 Hz."""
    pitch = 12 * np.log2(np.arange(1, frame // 2 + 2) * (rate / frame) / 27.5)  # 0 is A0.
    pitch = np.r_[pitch[0] - 18, pitch]  # 0 Hz stands an octave and a half below the first bin.
    pitch, width = pitch[:-1], np.maximum(np.diff(pitch), 1)
    distance = (pitch - 3 - np.arange(12)[:, None] + 6) % 12 - 6
    weights = np.exp(-2 * (distance / width) ** 2)
    weights /= np.linalg.norm(weights, axis=0)
    return constant(weights * np.exp(-0.5 * ((pitch / 12 - 5) / 2) ** 2))


@lru_cache(32)
def cosine_bank(size: int) -> Floats:
    """The orthonormal DCT-II as a matrix of shape (coefficients, size)."""
    order = np.arange(size)[:, None]
    basis = np.cos(np.pi * order * (np.arange(size) + 0.5) / size)
    return constant(basis * np.sqrt(np.where(order, 2, 1) / size))
