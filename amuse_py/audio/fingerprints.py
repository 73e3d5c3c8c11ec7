"""Fingerprints, by which a recording is known again in another codec, level or position.

A fingerprint holds the levels of twelve bands over the middle of a recording, and keys that
describe how those levels change at its peaks. Equal keys propose a pair and its offset, in one sort
of all keys. The pair counts only if its levels then agree throughout, and are varied enough for
that to mean something. The keys follow Haitsma and Kalker (2002), "A highly robust audio
fingerprinting system".
"""

from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amuse_py.plugin import Audio, Floats, Ints, rfft

SECONDS = 20
LONG = 680
"""Seconds. Longer audio has to be decoded again, so only its start is used."""
RATE = 4000
"""Roughly the rate of analysis. Every codec keeps the frequencies that it leaves."""
FRAME_RATE = 32
STEP = 4
"""Levels are stored for every fourth frame."""
BANDS = 12
TAPS = 4
"""The length of the low-pass filter, in output samples."""
RANGE = 60
"""Decibels below the loudest band at which levels are clipped. They are stored in half decibels."""
KEYS = 32
NEIGHBOURS = 8
"""A key is paired with at most so many equal ones, which keeps the search linear."""

FLOOR = 15
"""Levels are compared down to so many decibels above the clipping; dither changes the rest."""
MIN_OVERLAP = 0.4
MAX_DIFFERENCE = 3
"""Decibels, for 99 % of the levels. Copies in MP3 at 16 kbit/s reach 2.2."""
MAX_ERROR = 0.1
"""The share of the changes in level that may differ. Copies reach 0.05; unrelated music has 1."""
MIN_VARIETY = 0.75
"""Decibels of the fifth principal component of those changes. Music has 1 to 6."""

FINGERPRINT = np.dtype(
    [
        ("length", "<i4"),
        ("keys", "<i4", KEYS),
        ("frames", "<i2", KEYS),
        ("levels", "u1", (SECONDS * FRAME_RATE // STEP, BANDS)),
    ]
)
"""`length` counts the rows of `levels` in use. Unused keys are 0."""

Fingerprints = NDArray[np.void]


def fingerprint(audio: Audio) -> Fingerprints:
    """Shape (1,). Silence and very short audio give one that matches nothing."""
    mix = audio.mono()
    searched = mix.cut(0, LONG / 4) if mix.seconds > LONG else mix
    samples = _audible_middle(searched.samples[0], audio.rate)
    if len(samples) < 2 * audio.rate:
        return np.zeros(1, FINGERPRINT)
    return _from_power(_band_power(samples, audio.rate))


def _from_power(power: Floats) -> Fingerprints:
    result = np.zeros(1, FINGERPRINT)
    if not 0 < (top := power.max()) < np.inf:
        return result
    levels = 10 * np.log10(_smoothed(power / top, 4) + 10 ** (-RANGE / 10)) + RANGE
    levels = _smoothed(levels, 8)
    frames, keys = _keys(levels)
    stored = _smoothed(levels, 9)[::STEP]
    result["length"], result["levels"][0, : len(stored)] = len(stored), np.rint(2 * stored)
    result["keys"][0, : len(keys)], result["frames"][0, : len(keys)] = keys, frames
    return result


def _audible_middle(samples: Floats, rate: int) -> Floats:
    """The middle of what lies between the silence at either end."""
    size = max(rate // FRAME_RATE, 1)
    blocks = samples[: len(samples) // size * size].reshape(-1, size)[:, :: size // 16 + 1]
    peaks = np.abs(blocks).max(axis=1)
    if not len(audible := np.flatnonzero(peaks > peaks.max(initial=0) / 300)):
        return samples[:0]
    first, last = audible[0] * size, (audible[-1] + 1) * size
    return samples[max(first, (first + last - SECONDS * rate) // 2) : last][: SECONDS * rate]


def _band_power(samples: Floats, rate: int) -> Floats:
    """Shape (frames, bands). The frames and the bands are the same at any sample rate."""
    taps, window, weights = _filters(rate)
    factor = taps.shape[1]
    parts = taps @ samples[: len(samples) // factor * factor].reshape(-1, factor).T
    low = sum(part[tap : len(part) - TAPS + tap] for tap, part in enumerate(parts))
    frames = sliding_window_view(low, len(window))
    starts = np.arange(0, len(frames), rate / factor / FRAME_RATE).astype(np.intp)
    spectra = rfft(frames[starts] * window, 2 * len(weights) - 2)
    return np.square(spectra.view(np.float32)) @ weights.repeat(2, axis=0)


@cache
def _filters(rate: int) -> tuple[Floats, Floats, Floats]:
    """The low-pass filter in rows for decimation, the window, and the bands' weights."""
    factor = max(round(rate / RATE), 1)
    position = (np.arange(TAPS * factor) + 0.5) / factor - TAPS / 2
    taps = np.sinc(0.8 * position) * np.cos(np.pi * position / TAPS)
    length = round(2 * rate / factor / FRAME_RATE)
    # At half overlap this window gives every sample the same weight in the sum of power.
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length)
    size = next(2**a * b for a in count(5) for b in (4, 5, 6) if 2**a * b >= length)
    hertz, edges = np.fft.rfftfreq(size, factor / rate), np.geomspace(260, 1700, BANDS + 2) - 200
    weights = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return taps.reshape(TAPS, -1).astype("f4"), window.astype("f4"), np.array(weights, "f4").T


def _smoothed(values: Floats, frames: int) -> Floats:
    """The mean of each run of so many frames."""
    sums = np.cumsum(values, axis=0, dtype=np.float64)
    return np.maximum(sums[frames:] - sums[:-frames], 0) / frames


def _keys(levels: Floats) -> tuple[Ints, Ints]:
    """The frames of the sharpest peaks and dips, and whether each band rises before and after."""
    reach = 8
    total = levels.sum(axis=1)
    rise = np.abs(2 * total[reach:-reach] - total[: -2 * reach] - total[2 * reach :])
    peaks: Ints = np.flatnonzero((rise[1:-1] > rise[:-2]) & (rise[1:-1] >= rise[2:])) + 1
    peaks = peaks[np.argsort(-rise[peaks])]
    # A short clip has few, so it also takes the frames beside them.
    frames = np.r_[peaks, peaks + 1, peaks - 1][:KEYS] + reach
    changes = np.diff(levels[frames[:, None] + [-reach, 0, reach]], axis=1)
    bits = changes > changes.mean(axis=2, keepdims=True)
    keys = bits.reshape(-1, 2 * BANDS) @ (1 << np.arange(2 * BANDS))
    # A key that only repeats its neighbour would turn one chance match into two.
    repeated = (keys[:, None] == keys) & (np.abs(frames[:, None] - frames) <= 2)
    return frames, np.where(np.tril(repeated, -1).any(axis=1), 0, keys)


def matching_pairs(prints: Fingerprints) -> Iterator[tuple[int, int]]:
    """The positions of fingerprints of one recording, the lower first."""
    for first, second, offset in _proposed(prints):
        if _agree(prints[first], prints[second], offset):
            yield first, second


def _proposed(prints: Fingerprints) -> Iterator[tuple[int, int, float]]:
    """Pairs that share two keys at one offset, and that offset in frames."""
    tracks, places = np.nonzero(prints["keys"])
    keys, frames = prints["keys"][tracks, places], prints["frames"][tracks, places].astype(np.int64)
    order = np.argsort(keys.astype(np.int64) << 10 | frames, kind="stable")
    tracks, keys, frames = tracks[order], keys[order], frames[order]
    found = []
    for gap in range(1, NEIGHBOURS + 1):
        one = np.flatnonzero((keys[:-gap] == keys[gap:]) & (tracks[:-gap] != tracks[gap:]))
        a, b = np.where(tracks[one] < tracks[one + gap], [one, one + gap], [one + gap, one])
        # One number sorts by pair and then by offset.
        found.append((tracks[a] * len(prints) + tracks[b] << 12) + frames[a] - frames[b] + 2048)
    votes = np.sort(np.concatenate(found))
    firsts = np.flatnonzero(np.diff(votes, prepend=-4096) > 1)
    counts = np.diff(firsts, append=len(votes))
    firsts, counts = firsts[counts > 1], counts[counts > 1]
    best = np.lexsort((-counts, votes[firsts] >> 12))
    best = best[np.unique(votes[firsts[best]] >> 12, return_index=True)[1]]
    for start, size in zip(firsts[best].tolist(), counts[best].tolist(), strict=True):
        first, second = divmod(int(votes[start] >> 12), len(prints))
        yield first, second, float(np.mean(votes[start : start + size] & 4095)) - 2048


def _agree(first: Any, second: Any, offset: float) -> bool:
    """Whether two fingerprints show the same varied levels, but for a gain and a codec's errors."""
    a, b = (own["levels"][: own["length"]] / 2 for own in (first, second))
    longest, (whole, part) = max(len(a), len(b)), divmod(offset / STEP, 1)
    a, b = (a[:-1] + part * np.diff(a, axis=0))[max(int(whole), 0) :], b[max(-int(whole), 0) :]
    a, b = a[: len(b)], b[: len(a)]
    heard = np.minimum(a, b) > FLOOR
    if len(a) < max(longest * MIN_OVERLAP, 8) or not heard.any():
        return False
    gain = np.median((a - b)[heard]) / 2
    a, b = np.maximum([a - gain, b + gain], FLOOR + abs(gain))
    colour = np.median(a - b, axis=0)
    if max(np.abs(colour).max(), np.quantile(np.abs(a - b - colour), 0.99)) > MAX_DIFFERENCE:
        return False
    changes = np.array([a[3:] - a[:-3], b[3:] - b[:-3]])
    changes -= changes.mean(axis=2, keepdims=True)
    # The bands of a single note, a tone or a beep move together, so takes of it look alike.
    variety = np.linalg.svd(changes[0], compute_uv=False)[4] / np.sqrt(len(a))
    error = np.square(changes[0] - changes[1]).sum()
    return bool(variety > MIN_VARIETY and error < MAX_ERROR * np.square(changes).sum())
