"""Finds the silence in a track, so that vectors describe only what can be heard."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Audio, Floats, Ints, Mask, Signal, TrackFeature

SILENT = "silent"
"""The flag of a track or window without sound."""
BLOCK_SECONDS = 0.01
DEPTH = 60
"""Anything so many dB below the track's loudest tenth of a second is silence."""
HISS_DEPTH, HISS_CEILING = 20, -55
"""Steady hiss is silent too, if it lies so many dB down and below this level in dBFS."""
DITHER_CEILING = -70
"""A track with nothing but steady hiss below this level in dBFS is silent."""
SHORTEST_EDGE, SHORTEST_GAP = 0.1, 0.4
"""The seconds that silence must last at either end of a track, and inside it."""
LONGEST_REST = 2.0
"""Gaps of up to so many seconds are the rests of a rhythm if two more like them are near."""


@dataclass(frozen=True, eq=False)
class Silence:
    """The silent parts of a track. One that has no sound at all is `total`, and is left whole."""

    gaps: Ints
    """The first sample of each part and the one after its last, shape (gaps, 2)."""
    rate: int
    total: bool = False

    def removed_from(self, audio: Audio) -> Audio:
        """The track, or a stem of it, with what lies between the gaps joined."""
        if not len(self.gaps):
            return audio
        kept = np.r_[0, self.gaps.ravel(), audio.length].reshape(-1, 2)
        return audio.take(kept[kept[:, 0] < kept[:, 1]])

    def restored(self, spans: Floats) -> Floats:
        """Spans of the audio without silence, in the seconds of the whole track."""
        removed = np.r_[0, np.diff(self.gaps)[:, 0].cumsum()] / self.rate
        joints = self.gaps[:, 0] / self.rate - removed[:-1]
        # A span that only touches a joint does not reach across its gap.
        inward = np.array([0.5, -0.5]) / self.rate
        return spans + removed[np.searchsorted(joints, spans + inward)]


class Silent(TrackFeature):
    """1 for a track or window without sound, and otherwise 0."""

    name = SILENT

    kept: bool
    """Whether silence was left in the audio. If not, cutting it out has already flagged it."""

    def extract(self, signal: Signal) -> float:
        return float(find_silence(signal.audio).total if self.kept else SILENT in signal.flags)


def no_silence(audio: Audio) -> Silence:
    return Silence(np.empty((0, 2), np.intp), audio.rate)


def find_silence(track: Audio) -> Silence:
    """Levels count against the track's own, so a quiet track has no more silence than a loud."""
    audio, size = track.mono(), round(BLOCK_SECONDS * track.rate)
    power = _block_power(audio, size)
    loud = np.sort(power)[-10:][0] if len(power) else 0.0
    steady = len(power) and power.max() <= min(8 * power.min(), _power(DITHER_CEILING))
    if (steady and (not loud or _hiss(audio, power, size, 1))) or _is_constant(audio, power):
        return replace(no_silence(audio), total=True)
    ceiling = min(loud * _power(-HISS_DEPTH), _power(HISS_CEILING))
    threshold = max(loud * _power(-DEPTH), 3 * _hiss(audio, power, size, ceiling))
    runs = _runs(power <= threshold)
    runs = runs[_is_silence(runs, len(power))] * size
    runs[runs == len(power) * size] = audio.length
    gaps = [_widened(audio, first, stop, size) for first, stop in runs.tolist()]
    return Silence(np.maximum.accumulate(np.ravel(gaps).astype(np.intp)).reshape(-1, 2), audio.rate)


def may_be_silence(part: Audio) -> bool:
    """Whether over a tenth of this part is silent, or could be next to the rest of its track."""
    powers = _block_power(part.mono(), round(BLOCK_SECONDS * part.rate))
    if np.count_nonzero(powers < _power(HISS_CEILING)) <= len(powers) / 10:
        return False
    gaps = find_silence(part).gaps
    return bool(powers.mean() < _power(HISS_CEILING) or np.diff(gaps).sum() > part.length / 10)


def _block_power(mono: Audio, size: int) -> Floats:
    """The variance of each whole block of `size` samples."""
    powers, rest = [], np.empty(0, np.float32)
    for piece in mono.blocks():
        samples = np.r_[rest, piece.samples[0]] if len(rest) else piece.samples[0]
        whole, rest = np.split(samples, [len(samples) // size * size])
        blocks = whole.reshape(-1, size)
        means = blocks @ np.full(size, 1 / size, np.float32)
        powers.append(np.vecdot(blocks, blocks) / size - means**2)
    return np.concatenate(powers).clip(0)


def _is_constant(mono: Audio, power: Floats) -> bool:
    """Whether the track is one unchanging offset, whose `power` is only an error of rounding."""
    if not len(power) or power.max() > _power(HISS_CEILING):
        return False
    return not any(np.ptp(piece.samples) for piece in mono.blocks())


def _power(decibels: float) -> float:
    return float(10 ** (decibels / 10))


def _runs(mask: Mask) -> Ints:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _hiss(audio: Audio, power: Floats, size: int, ceiling: float) -> float:
    """The power of the loudest dither or hiss below `ceiling` that holds for half a second."""
    if len(power) < 50:
        return 0.0
    stretches = sliding_window_view(power[: len(power) // 5 * 5].reshape(-1, 5).mean(axis=1), 10)
    highest = stretches.max(axis=1)
    found = 0.0
    for first, stop in _runs((highest < ceiling) & (highest < _power(2) * stretches.min(axis=1))):
        middle = (first + stop) // 2
        start = 5 * middle * size / audio.rate
        samples = audio.cut(start, start + 0.5).samples
        # Unlike a soft held note, hiss changes from one sample to the next.
        if np.diff(samples).var() > 0.5 * samples.var():
            found = max(found, float(highest[middle]))
    return found


def _is_silence(runs: Ints, blocks: int) -> Mask:
    """Which runs of quiet blocks are silence, and not a part of the music."""
    seconds = np.diff(runs)[:, 0] * BLOCK_SECONDS
    inner = (runs[:, 0] > 0) & (runs[:, 1] < blocks)
    silent = seconds >= np.where(inner, SHORTEST_GAP, SHORTEST_EDGE)
    short, middles = seconds <= LONGEST_REST, runs.mean(axis=1) * BLOCK_SECONDS
    for run in np.flatnonzero(silent & inner & short):
        near = slice(*np.searchsorted(middles, middles[run] + np.array([-2.5, 2.5]) * LONGEST_REST))
        silent[run] = np.count_nonzero(short[near] & (seconds[near] >= seconds[run] / 3)) < 3
    return silent


def _widened(audio: Audio, first: int, stop: int, size: int) -> tuple[int, int]:
    """A gap of whole blocks, with the silent samples of the blocks beside it."""

    def samples(start: int, end: int) -> Floats:
        return audio.take(np.array([[start, min(end, audio.length)]])).samples[0]

    if first:
        first -= _quiet_samples(samples(first - size, first + 5 * size)[::-1], 5 * size)
    if stop < audio.length:
        stop += _quiet_samples(samples(stop - 5 * size, stop + size), 5 * size)
    return first, stop


def _quiet_samples(samples: Floats, silent: int) -> int:
    """How many samples after the first `silent` stay as quiet as those."""
    sizes = np.abs(samples - np.median(samples[:silent]))
    return int((sizes[silent:] > 1.5 * sizes[:silent].max()).argmax())
