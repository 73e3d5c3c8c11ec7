"""What the harmony features share: tuning, the tuned semitone spectrum and the notes in it."""

from functools import cache

import numpy as np
from pydantic import Field

from amuse_py.plugin import Feature, Floats, Signal, kernel, shared
from amuse_py_features.filters import constant
from amuse_py_features.representations import framewise, over_tiles, ratio

KEYS = np.arange(21, 109)
"""The MIDI numbers of the piano's keys."""
FINE = 10
"""Points per semitone before tuning."""
GRID = np.arange((KEYS[0] - 1) * FINE, (KEYS[-1] + 1) * FINE + 1) / FINE
"""The pitch of each of those points."""
QUIET = 1e-10
"""A partial with less power than this, −100 dB, is rounding noise."""
TREBLE = (36, 54, 84, 104), (0, 1, 1, 0)
BASS = (21, 28, 48, 60), (0, 1, 1, 0)
WHOLE = (21, 108), (1, 1)
Register = tuple[tuple[int, ...], tuple[float, ...]]
"""The corners of a weighting of the keys: MIDI numbers, and the weights there."""


class HarmonyFeature(Feature):
    """Bass notes a semitone apart need a long frame, whichever the task chooses otherwise."""

    local = False

    sample_rate: int = Field(11025, ge=8000, le=384_000)
    """The rate in Hz that the audio is brought to."""
    frame: int = Field(4096, ge=512, le=1 << 18)
    """The frame length in samples."""
    hop: int = Field(1024, ge=128, le=1 << 18)
    """The step between frames in samples."""


@shared
def partials(signal: Signal) -> Floats:
    """The squared amplitude of the spectrum's peaks at each pitch of `GRID`, per frame."""
    hz = np.arange(1, signal.frame // 2 + 1) * (signal.rate / signal.frame)
    places = np.append(-np.inf, (69 + 12 * np.log2(hz / 440) - GRID[0]) * FINE)
    # A sinusoid of amplitude 1 puts this much power into three bins under a Hann window.
    unit = 1.5 * (signal.frame / 4) ** 2
    return over_tiles(signal, _peaks, places[: places.searchsorted(len(GRID)) + 1], len(GRID), unit)


@kernel
def _peaks(tile: Floats, places: Floats, size: int, unit: float) -> Floats:
    found = np.zeros((tile.shape[1], size), np.float32)
    crests = np.empty(tile.shape[1] + 1, np.int64)
    for k in range(2, len(places) - 1):
        count = 0
        for t in range(tile.shape[1]):  # Listing the peaks first avoids an erratic branch.
            crests[count] = t
            count += (tile[k, t] > tile[k - 1, t]) & (tile[k, t] >= tile[k + 1, t])
        slope = (places[k + 1] - places[k - 1]) / 2
        bend = (places[k + 1] + places[k - 1]) / 2 - places[k]
        for t in crests[:count]:
            left, middle, right = tile[k - 1, t], tile[k, t], tile[k + 1, t]
            offset = 2 * (right - left) / (left + 2 * middle + right)  # Exact for a Hann window.
            place = places[k] + offset * (slope + offset * bend)
            power = (left * left + middle * middle + right * right) / unit
            if 0 <= place < size - 1 and power > QUIET:
                point = int(place)
                found[t, point] += power * (point + 1 - place)
                found[t, point + 1] += power * (place - point)
    return found.T


@shared
@framewise
def detuning(signal: Signal) -> Floats:
    """Per frame, a vector whose angle is the partials' offset from 440 Hz tuning, shape (count, 2).

    A turn is a semitone. Loud frames whose partials agree give long vectors.
    """
    angle = 2 * np.pi * GRID
    sure = 2 ** np.minimum((GRID - 57) / 6, 0)  # Below 220 Hz, a bin spans ever more cents.
    sums = partials(signal) @ constant(np.stack([np.cos(angle), np.sin(angle), angle**0]) * sure).T
    return ratio(sums[:, :2], np.sqrt(sums[:, 2:]))


def semitones_off(vectors: Floats) -> Floats:
    """The offset from 440 Hz tuning, between ±0.5, that vectors of `detuning` stand for."""
    return np.arctan2(vectors[..., 1], vectors[..., 0]) / (2 * np.pi)


@shared
def semitones(signal: Signal) -> Floats:
    """The amplitude at each of `KEYS` in the track's own tuning, shape (count, 88)."""
    distance = GRID[:, None] - (KEYS + semitones_off(detuning(signal).sum(axis=0)))
    near = np.abs(distance) < 0.5
    bank = np.zeros(distance.shape, np.float32)
    bank[near] = np.cos(np.pi * distance[near])
    return _amplitudes(bank, signal)


@framewise
def _amplitudes(bank: Floats, signal: Signal) -> Floats:
    return np.sqrt(partials(signal) @ bank)


@cache
def overtones() -> Floats:
    """The semitone spectrum of a typical note on each key, shape (notes, 88)."""
    steps = np.rint(12 * np.log2(np.arange(1, 11))).astype(int)
    return constant(sum(0.6**order * np.eye(len(KEYS), k=step) for order, step in enumerate(steps)))


@cache
def _octave_mean() -> Floats:
    near = np.abs(KEYS[:, None] - KEYS) <= 6
    return constant(near / near.sum(axis=0))


@shared
def prominent(signal: Signal) -> Floats:
    """What stands above the floor of the surrounding octave in `semitones`: tones without noise."""
    levels = semitones(signal)
    # Without the clipping, the notes of a close chord would be each other's floor.
    floor = np.minimum(levels, 1.5 * (levels @ _octave_mean())) @ _octave_mean()
    return np.maximum(levels - floor, 0)


@shared
def activations(signal: Signal) -> Floats:
    """The non-negative mix of `overtones` that is nearest to `prominent`, shape (count, 88)."""
    descend, project, momentum = _solver()
    target = prominent(signal) @ project
    # Unbounded, a silent note below a chord would explain the chord's notes as its overtones.
    most = 4 * prominent(signal)
    notes = ahead = prominent(signal)
    # Nesterov's projected descent treats all frames at once, and is within 0.5 % by then.
    for _ in range(24):
        previous, notes = notes, np.minimum(np.maximum(ahead @ descend + target, 0), most)
        ahead = notes + momentum * (notes - previous)
    return notes


@cache
def _solver() -> tuple[Floats, Floats, float]:
    gram = overtones() @ overtones().T
    lowest, *_, highest = np.linalg.eigvalsh(gram).tolist()
    momentum = (highest**0.5 - lowest**0.5) / (highest**0.5 + lowest**0.5)
    return constant(np.eye(len(gram)) - gram / highest), overtones().T / highest, momentum


def fold(values: Floats, register: Register = WHOLE) -> Floats:
    """Sum values on `KEYS`, weighted by register, into the twelve pitch classes from C."""
    return values @ constant(np.eye(12)[KEYS % 12] * np.interp(KEYS, *register)[:, None])


def relative(values: Floats, order: float = np.inf) -> Floats:
    """Rows scaled to a norm of 1, by default a maximum of 1. Rows of zeros stay so."""
    return ratio(values, np.linalg.norm(values, order, axis=1, keepdims=True))


def smoothed(signal: Signal, values: Floats, seconds: float) -> Floats:
    """Each column's mean in a Hann window of `seconds`, with zeros beyond the track's ends."""
    reach = round(seconds * signal.rate / signal.hop / 2)
    window = np.hanning(2 * reach + 3)[1:-1] / (reach + 1)
    return np.stack(
        [np.convolve(column, window)[reach : reach + len(values)] for column in values.T], axis=1
    )
