"""Representations that many features share. Each is computed once per track and grid.

Arrays have one row per frame, except for *tiles*: pieces of the spectrum that fit the processor's
cache and have one column per frame, so that a loop over the bins treats many frames at once.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Audio, Floats, Ints, Signal, kernel, shared
from amuse_py_features import fourier
from amuse_py_features.filters import chroma_bank, constant, mel_bank

TILE_SAMPLES = 1 << 17
"""The number of samples in the frames of one tile."""
KEPT_SAMPLES = 1 << 26
"""Frames with more samples than this in all are transformed anew at each use, to save memory."""
PIECE_FRAMES = 1 << 12
"""The number of frames that `framewise` takes at a time from a track past that limit."""

F = TypeVar("F", bound=Callable[..., Floats])


def framewise(function: F) -> F:
    """Apply a function to a long track piece by piece, so that what it builds stays small.

    Its last argument is the signal, and each row of its result depends on that frame alone.
    """

    @wraps(function)
    def pieced(*arguments: Any) -> Floats:
        *others, signal = arguments
        if max(signal.count * signal.frame, 2 * len(signal.samples)) <= KEPT_SAMPLES:
            return function(*arguments)
        rows, hop, margin = [], signal.hop, signal.frame // signal.hop + 2
        for first in range(0, signal.count, PIECE_FRAMES):
            start = max(0, first - margin)
            samples = signal.samples[start * hop : (first + PIECE_FRAMES + margin) * hop]
            piece = Signal(Audio(samples, signal.rate), signal.rate, signal.frame, hop)
            rows.append(function(*others, piece)[first - start :][:PIECE_FRAMES])
        return np.concatenate(rows)

    return cast(F, pieced)


def framed(signal: Signal, values: Floats) -> Floats:
    """`values`, one for each sample, cut like `frames`."""
    padded = np.pad(values, (signal.frame // 2, signal.frame - signal.frame // 2))
    return sliding_window_view(padded, signal.frame)[:: signal.hop]


@shared
def frames(signal: Signal) -> Floats:
    """Unwindowed, centred frames padded with zeros: a view of shape (count, frame)."""
    return framed(signal, signal.samples)


def frame_bounds(signal: Signal) -> tuple[Ints, Ints]:
    """The first sample of each frame and the one after its last, within the track."""
    first = np.arange(signal.count) * signal.hop - signal.frame // 2
    return np.maximum(first, 0), np.minimum(first + signal.frame, len(signal.samples))


@cache
def hann(length: int) -> Floats:
    """The periodic Hann window."""
    return constant(np.hanning(length + 1)[:-1])


def frequencies(signal: Signal) -> Floats:
    """The centre of each spectral bin in Hz."""
    return np.fft.rfftfreq(signal.frame, 1 / signal.rate)


def batches(rows: Floats) -> Iterator[Floats]:
    """Consecutive rows, as many at a time as stay in the processor's cache."""
    step = max(1, TILE_SAMPLES // rows.shape[1])
    return (rows[first : first + step] for first in range(0, len(rows), step))


def tiles(signal: Signal) -> Iterable[Floats]:
    """`spectrum` in consecutive pieces of shape (bins, some frames). Do not write to them."""
    return _kept(signal) if signal.count * signal.frame <= KEPT_SAMPLES else _transformed(signal)


def over_tiles(signal: Signal, function: Callable[..., Floats], *arguments: Any) -> Floats:
    """Join `function(tile, *arguments)`, whose last axis is frames, into one row per frame."""
    pieces = (function(tile, *arguments).T for tile in tiles(signal))
    first = next(pieces)
    joined = np.empty((signal.count, *first.shape[1:]), first.dtype)
    done = len(first)
    joined[:done] = first
    for piece in pieces:
        joined[done : done + len(piece)] = piece
        done += len(piece)
    return joined


@shared
def _kept(signal: Signal) -> list[Floats]:
    # The system provides one large array much sooner than many small ones.
    return list(_transformed(signal, np.empty((signal.count, signal.frame // 2 + 1), np.float32)))


def _transformed(signal: Signal, room: Floats | None = None) -> Iterator[Floats]:
    window, hop = hann(signal.frame), signal.hop
    if signal.frame in fourier.LENGTHS:
        step = max(fourier.LANES, TILE_SAMPLES // signal.frame)
        for first in range(0, signal.count, step):
            start, count = first * hop - signal.frame // 2, min(step, signal.count - first)
            shape = signal.frame // 2 + 1, count
            tile = np.empty(shape, np.float32) if room is None else room[first : first + count]
            yield fourier.magnitudes(signal.samples, window, start, hop, tile.reshape(shape))
    else:
        for batch in batches(frames(signal)):
            yield np.abs(scipy.fft.rfft((batch * window).T, axis=0), order="C")


@shared
def spectrum(signal: Signal) -> Floats:
    """Magnitudes of the Hann-windowed frames, unscaled, shape (count, frame // 2 + 1)."""
    return over_tiles(signal, lambda tile: tile)


def band_power(signal: Signal, bank: Floats) -> Floats:
    """The power spectrum through narrow filters of shape (bands, bins): (count, bands)."""
    bands, bins = np.divmod(np.flatnonzero(bank != 0), bank.shape[1])
    return over_tiles(signal, _pooled, bands, bins, bank[bands, bins], len(bank))


@kernel
def _pooled(tile: Floats, bands: Ints, bins: Ints, weights: Floats, count: int) -> Floats:
    power = np.zeros((count, tile.shape[1]), np.float32)
    for i in range(len(weights)):
        band, k, weight = bands[i], bins[i], weights[i]
        for t in range(tile.shape[1]):
            power[band, t] += weight * tile[k, t] * tile[k, t]
    return power


def weighted_sums(signal: Signal, weights: Floats, exponent: int = 1) -> Floats:
    """Σ weight × magnitude ** exponent for a few broad rows of weights: (count, rows)."""
    bank = np.asarray(weights, np.float32)
    return over_tiles(signal, lambda tile: bank @ (tile if exponent == 1 else tile**exponent))


def decibels(power: Floats, span: float = 80) -> Floats:
    """10 log10 of `power`, no lower than −100 dB nor than `span` dB below its maximum."""
    level = np.maximum(power, max(1e-10, float(power.max()) * 10 ** (-span / 10)))
    np.log(level, out=level)
    level *= float(10 / np.log(10))
    return level


def ratio(above: Floats, below: Floats) -> Floats:
    """`above / below`, and 0 where `below` vanishes."""
    usable = np.abs(below) >= np.finfo(below.dtype).tiny
    return above / np.where(usable, below, np.inf)


@shared
def mel(signal: Signal, bands: int, /) -> Floats:
    """The power in Slaney's mel bands, shape (count, bands)."""
    return band_power(signal, mel_bank(signal.rate, signal.frame, bands))


@shared
def log_mel(signal: Signal, bands: int, /) -> Floats:
    """`mel` in dB, floored 80 dB below the track's maximum."""
    # Asking for `mel` would keep a second array of this size, which few features need.
    return decibels(band_power(signal, mel_bank(signal.rate, signal.frame, bands)))


@shared
def onset_envelope(signal: Signal) -> Floats:
    """The mean rise in dB of 128 mel bands, shape (count,).

    It is delayed by half a frame, because a centred frame meets an onset that much too early.
    """
    rise = np.diff(log_mel(signal, 128), axis=0)
    np.maximum(rise, 0, out=rise)
    delay = np.zeros(1 + signal.frame // (2 * signal.hop), np.float32)
    return np.concatenate([delay, rise @ np.full(128, 1 / 128, np.float32)])[: signal.count]


@shared
def chroma(signal: Signal) -> Floats:
    """The power in each pitch class from C, unscaled, shape (count, 12)."""
    return weighted_sums(signal, chroma_bank(signal.rate, signal.frame), 2)


@shared
def rms(signal: Signal) -> Floats:
    """The root mean square of each unwindowed frame, shape (count,)."""
    return np.sqrt(_energies(signal.samples, *frame_bounds(signal)) / signal.frame)


@kernel
def _energies(samples: Floats, first: Ints, stop: Ints) -> Floats:
    energies = np.empty(len(first), np.float32)
    for i in range(len(first)):
        frame, total = samples[first[i] : stop[i]], np.float32(0)
        for n in range(len(frame)):
            total += frame[n] * frame[n]
        energies[i] = total
    return energies
