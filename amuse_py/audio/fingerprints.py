"""Fingerprints, by which a recording is recognised in another codec, level or position.

A fingerprint holds the levels of twelve bands over a whole recording, and keys that describe how
those levels change at its peaks. Equal keys propose a pair and its offset, in one sort of all keys.
The pair counts only if its levels then agree where the two overlap, and are varied enough for that
to mean something. The keys follow Haitsma and Kalker (2002), "A highly robust audio fingerprinting
system".
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count, groupby, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amuse_py.plugin import Audio, Floats, Ints, State, StateError, rfft

RATE = 4000
"""Roughly the rate of analysis. Every codec keeps the frequencies that it leaves."""
FRAME_RATE = 32
STEP = 4
"""Levels are stored for every fourth frame."""
BLOCK_STEPS = 32
"""A fingerprint is stored in blocks of 4 s."""
BANDS = 12
TAPS = 4
"""The length of the low-pass filter, in output samples."""
RANGE = 60
"""Decibels below the loudest band at which levels are clipped. They are stored in half decibels."""
BLOCK_KEYS = 16
TRACK_KEYS = 280
"""The search uses about so many keys of a track, but at least a quarter of each block's."""
SHARPNESS_TOLERANCE = 6
"""A key's lowest byte is the sharpness of its peak, which may differ by so much in a copy."""
NEIGHBOURS = 8
"""A key is paired with at most so many equal ones, which keeps the search linear."""
OFFSETS = 3
"""How many offsets are tried for a pair, since music that repeats proposes several."""
COMPACT_BLOCKS = 12
"""A model keeps at most so many blocks of a training track: one in every 20 s of four minutes."""
MAX_STEPS = 10 * 86_400 * FRAME_RATE // STEP
"""Ten days, beyond which a stored fingerprint counts as damaged."""

FLOOR = 15
"""Levels are compared down to so many decibels above the clipping; dither changes the rest."""
MIN_OVERLAP = 0.4
"""The share of the shorter recording that must lie within the other."""
MIN_COMPARED = 20 * FRAME_RATE // STEP
"""The least that is compared. Past it, up to a sixth at either end is left out: a copy may fade."""
MAX_DIFFERENCE = 3
"""Decibels, for 99 % of the levels. Copies in MP3 at 16 kbit/s reach 2.2."""
MAX_ERROR = 0.1
"""The share of the changes in level that may differ. Copies reach 0.05; unrelated music has 1."""
MIN_VARIETY = 0.75
"""Decibels of the fifth principal component of those changes. Music has 1 to 6."""

BLOCK = np.dtype(
    [
        ("number", "<i4"),
        ("length", "<i4"),
        ("keys", "<u4", BLOCK_KEYS),
        ("frames", "u1", BLOCK_KEYS),
        ("levels", "u1", (BLOCK_STEPS, BANDS)),
    ]
)
"""`number` is the block's position, and `length` the whole recording's in steps. `frames` count
from the block's start. The keys are sorted by sharpness, and unused ones are 0."""

Fingerprint = NDArray[np.void]
"""All or some of the blocks of one recording."""


class BandMeter:
    """Measures the power of the bands in consecutive pieces of one recording."""

    def __init__(self) -> None:
        self.powers: list[Floats] = []

    def passing(self, pieces: Iterable[Audio]) -> Iterator[Audio]:
        """The same pieces, each measured on its way."""
        rest = np.zeros(0, np.float32)
        for piece in pieces:
            samples, rate = piece.mono().samples[0], piece.rate
            samples = np.r_[rest, samples] if len(rest) else samples
            # The last frame of a second reaches into the next second.
            if seconds := max(len(samples) - rate // 10, 0) // rate:
                self.powers.append(_band_power(samples, rate)[: seconds * FRAME_RATE])
            rest = samples[seconds * rate :]
            yield piece
        if len(rest) > rate // 10:
            self.powers.append(_band_power(rest, rate))


def fingerprint(audio: Audio, meter: BandMeter | None = None) -> Fingerprint:
    """The blocks of a recording, from its samples or from a `meter` that they have passed.

    Silence and very short audio give one block, which matches nothing.
    """
    if audio.seconds < 2:
        return np.zeros(1, BLOCK)
    if meter is None:
        meter = BandMeter()
        for _ in meter.passing(audio.mono().blocks()):
            pass
    return _from_power(np.concatenate(meter.powers))


def compact(blocks: Fingerprint) -> Fingerprint:
    """A few evenly spread blocks, which still match the whole fingerprint of a copy."""
    stride = max(2, -(-len(blocks) // COMPACT_BLOCKS))
    return blocks[(stride - 1) // 2 :: stride]


def packed(prints: Sequence[Fingerprint]) -> State:
    """Fingerprints as the arrays of a model file."""
    blocks = np.concatenate([np.zeros(0, BLOCK), *prints])
    return {"bytes": blocks.view(np.uint8), "counts": np.array(list(map(len, prints)), np.int32)}


def unpacked(state: State) -> list[Fingerprint]:
    """The inverse of `packed`, which checks whatever a search uses as an index or a size."""
    blocks, counts = (
        np.asarray(state["bytes"], np.uint8).view(BLOCK),
        np.asarray(state["counts"], int),
    )
    if counts.sum() != len(blocks) or (counts < 1).any():
        raise StateError("its fingerprints are incomplete")
    numbers, lengths = blocks["number"].astype(np.int64), blocks["length"]
    if ((numbers < 0) | (numbers * BLOCK_STEPS >= lengths) | (lengths > MAX_STEPS)).any():
        raise StateError("its fingerprints have impossible times")
    return np.split(blocks, counts.cumsum())[:-1]


def _from_power(power: Floats) -> Fingerprint:
    if not 0 < (top := power.max()) < np.inf:
        return np.zeros(1, BLOCK)
    first, last = np.flatnonzero(power.max(axis=1) > top / 10 ** ((RANGE - FLOOR) / 10))[[0, -1]]
    if last - first < 1.9 * FRAME_RATE:
        return np.zeros(1, BLOCK)
    levels = 10 * np.log10(_smoothed(power[first : last + 1] / top, 4) + 10 ** (-RANGE / 10))
    levels = _smoothed(levels + RANGE, 8)
    stored = np.rint(2 * _smoothed(levels, 9)[::STEP])
    blocks = np.zeros(-(-len(stored) // BLOCK_STEPS), BLOCK)
    blocks["number"], blocks["length"] = np.arange(len(blocks)), len(stored)
    blocks["levels"].flat[: stored.size] = stored.ravel()
    frames, keys = _keys(levels)
    numbers, frames = np.divmod(frames, BLOCK_STEPS * STEP)
    for number in range(len(blocks)):
        chosen = np.flatnonzero(numbers == number)[:BLOCK_KEYS]
        blocks["keys"][number, : len(chosen)] = keys[chosen]
        blocks["frames"][number, : len(chosen)] = frames[chosen]
    return blocks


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
    """The frames of the peaks and dips, the sharpest first, and a key for each.

    A key says whether each band rises before and after the frame, and how sharp the peak is.
    """
    reach = 8
    total = levels.sum(axis=1)
    rise = np.abs(2 * total[reach:-reach] - total[: -2 * reach] - total[2 * reach :])
    peaks: Ints = np.flatnonzero((rise[1:-1] > rise[:-2]) & (rise[1:-1] >= rise[2:])) + 1
    peaks = peaks[np.argsort(-rise[peaks])]
    # A short clip has few peaks, so the frames beside them fill the free places.
    frames = np.r_[peaks, peaks + 1, peaks - 1]
    changes = np.diff(levels[frames[:, None] + reach * np.arange(3)], axis=1)
    bits = changes > changes.mean(axis=2, keepdims=True)
    patterns = bits.reshape(-1, 2 * BANDS) @ (1 << np.arange(2 * BANDS))
    sharpness = np.minimum(10 * np.sqrt(rise[frames]), 255 - SHARPNESS_TOLERANCE).astype(np.intp)
    # A key that only repeats its peak's would turn one chance match into two.
    new = np.r_[
        np.ones(len(peaks), bool), patterns[len(peaks) :] != np.tile(patterns[: len(peaks)], 2)
    ]
    return frames[new] + reach, (patterns << 8 | sharpness)[new]


def matching_pairs(prints: Sequence[Fingerprint]) -> Iterator[tuple[int, int]]:
    """The positions of fingerprints of one recording, the lower first."""
    for pair, proposals in groupby(_proposed(prints), key=lambda proposal: proposal[0]):
        first, second = divmod(pair, len(prints))
        offsets = (offset for _, offset in islice(proposals, OFFSETS))
        if any(_agree(prints[first], prints[second], offset) for offset in offsets):
            yield first, second


def _searched_keys(blocks: Fingerprint) -> tuple[Ints, Ints]:
    """The keys that the search uses, and their frames from the recording's start."""
    keys = blocks["keys"][:, : max(TRACK_KEYS // len(blocks), BLOCK_KEYS // 4)]
    frames = blocks["frames"][:, : keys.shape[1]] + blocks["number"][:, None] * BLOCK_STEPS * STEP
    return keys[keys > 0], frames[keys > 0]


def _proposed(prints: Sequence[Fingerprint]) -> Iterator[tuple[int, float]]:
    """Each pair and offset in frames at which two keys are equal; a pair's likeliest first.

    A pair is numbered `first * len(prints) + second`.
    """
    track_keys, track_frames = zip(*map(_searched_keys, prints), strict=True)
    keys, frames = np.concatenate(track_keys), np.concatenate(track_frames)
    tracks = np.arange(len(prints), dtype=np.int32).repeat(list(map(len, track_keys)))
    order = np.argsort(keys, kind="stable")
    tracks, keys, frames = tracks[order], keys[order], frames[order]
    longest = int(frames.max(initial=0)) + 2
    found = []
    for gap in range(1, NEIGHBOURS + 1):
        equal = keys[gap:] - keys[:-gap] <= SHARPNESS_TOLERANCE
        one = np.flatnonzero(equal & (tracks[:-gap] != tracks[gap:]))
        a, b = np.where(tracks[one] < tracks[one + gap], [one, one + gap], [one + gap, one])
        pairs = tracks[a].astype(np.int64) * len(prints) + tracks[b]
        # One number sorts by pair and then by offset.
        found.append((2 * pairs + 1) * longest + frames[a] - frames[b])
    votes = np.sort(np.concatenate(found))
    firsts = np.flatnonzero(np.diff(votes, prepend=-2) > 1)
    counts = np.diff(firsts, append=len(votes))
    firsts, counts = firsts[counts > 1], counts[counts > 1]
    for index in np.lexsort((-counts, votes[firsts] // (2 * longest))).tolist():
        pairs, offsets = np.divmod(votes[firsts[index] :][: counts[index]], 2 * longest)
        yield int(pairs[0]), float(offsets.mean()) - longest


def _levels(blocks: Fingerprint) -> Floats:
    """Decibels, of shape (steps, bands). They are NaN where the fingerprint lacks a block."""
    length = blocks["length"].max()
    levels = np.full((-(-length // BLOCK_STEPS), BLOCK_STEPS, BANDS), np.nan, np.float32)
    levels[blocks["number"]] = blocks["levels"] / 2
    return levels.reshape(-1, BANDS)[:length]


def _agree(first: Fingerprint, second: Fingerprint, offset: float) -> bool:
    """Whether two fingerprints show the same varied levels, but for a gain and a codec's errors."""
    a, b = _levels(first), _levels(second)
    shortest, (whole, part) = min(len(a), len(b)), divmod(offset / STEP, 1)
    a, b = (a[:-1] + part * np.diff(a, axis=0))[max(int(whole), 0) :], b[max(-int(whole), 0) :]
    overlap = min(len(a), len(b))
    edge = np.clip((overlap - MIN_COMPARED) // 2, 0, overlap // 6)
    a, b = a[edge : overlap - edge], b[edge : overlap - edge]
    stored = ~np.isnan(a[:, 0] + b[:, 0])
    a, b = a[stored], b[stored]
    heard = np.minimum(a, b) > FLOOR
    if overlap < shortest * MIN_OVERLAP or len(a) < 8 or not heard.any():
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
