"""A few cheap measures that tell noise, hum, speech and a missing band from other sound.

A model's own features cannot: to them, white noise lies about as near to music as music does.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.pipeline.silence import DITHER_CEILING, SILENT
from amuse_py.plugin import Audio, Floats, Signal, TrackFeature, fast_length, rfft

KINDS = (SILENT, "steady noise", "hum or a steady tone", "a sweep", "speech")
EDGES = 125 * 2 ** (np.arange(20) / 3)
"""In Hz: the edges of third-octave bands up to 10 kHz."""
BIN_HZ, BINS = 22050 / 1024, 512
STRETCHES, FRAMES = 8, 32
"""At most so many stretches of so many frames of 46 ms are analysed, however long the audio."""


class SoundProfile(TrackFeature):
    """The length in seconds, then scores from 0 (no sign) over 0.5 (likely) to 1 (plainly so).

    There is a score for each of `KINDS`, for each band being far below the strongest, and for each
    band being cut off from its neighbours. None but `silent` depends on the level. The last column
    is 1 if the features had to estimate bands.
    """

    name = "sound_profile"

    highest_hz: float
    """No band above this counts as missing, since the model's features do not hear it."""
    full_rate: int
    """From this sample rate on, the features make up for the bands that a file cannot hold."""

    def columns(self) -> Sequence[str]:
        return self.numbered(2 + len(KINDS) + 2 * (len(EDGES) - 1))

    def extract(self, signal: Signal) -> Floats:
        frames = _frames(signal.audio)
        level = float(frames.var(axis=2, dtype=float).mean())
        if not level:
            return np.r_[signal.seconds, 1, np.zeros(len(self.columns()) - 2)]
        power = _spectra(frames / np.float32(np.sqrt(level)))
        variation, held = _variation(power), _held(power)
        steady = _score(variation, 2.0, 0.9) * (frames.shape[1] >= 4)
        silent = steady * (held < 0.65) * (10 * np.log10(level) < DITHER_CEILING)
        sweep = min(_score(_purity(power), 17, 33), _score(variation, 2, 6))
        kinds = silent, steady * (held < 0.65), steady * (held >= 0.65), sweep, _speech(power)
        highest, rate = self.highest_hz, signal.audio.rate
        if estimated := self.full_rate <= rate < 2 * highest:
            highest = 0.45 * rate
        bands = _missing_bands(power) * (EDGES[1:].round() <= highest)
        return np.r_[signal.seconds, kinds, bands.ravel(), estimated]


def _score(value: Floats | float, none: float, plain: float) -> Floats:
    return np.clip((np.asarray(value) - none) / (plain - none), 0, 1)


def _frames(audio: Audio) -> Floats:
    """Stretches at even steps, shape (stretches, frames, samples)."""
    size = fast_length(round(audio.rate / BIN_HZ))
    if not (count := audio.length // size):
        return np.resize(audio.mono().samples, (1, 1, size))
    length = min(FRAMES, count)
    starts = np.linspace(0, count - length, min(STRETCHES, count // length)).astype(np.intp)
    samples = audio.mono().take(np.c_[starts, starts + length] * size).samples
    return samples.reshape(len(starts), length, size)


def _spectra(frames: Floats) -> Floats:
    """The power up to 11 kHz with a mean near 1, shape (stretches, frames, bins)."""
    size = frames.shape[2]
    window = (np.hanning(size + 2)[1:-1] / size * np.sqrt(5 * BINS)).astype(np.float32)
    spectra = rfft(frames * window)[..., 2:BINS]
    power = np.full((*frames.shape[:2], BINS), 1e-12, np.float32)
    power[..., 2 : 2 + spectra.shape[2]] += np.abs(spectra) ** 2
    return power


def _levels(power: Floats, low: float, high: float, floor: float = 0) -> Floats:
    """The dB between two frequencies, no lower than `floor` times the whole spectrum's usual."""
    return 10 * np.log10(
        power[..., round(low / BIN_HZ) : round(high / BIN_HZ)].sum(-1) + floor * BINS
    )


def _variation(power: Floats) -> float:
    """The standard deviation in dB of the octaves' levels over time; strong octaves count most."""
    size = int(np.clip(power.shape[1] // 4, 1, 4))
    smooth = power[:, : power.shape[1] // size * size].reshape(-1, size, BINS).mean(axis=1)
    octaves = np.add.reduceat(smooth, [2, 6, 12, 23, 46, 93, 186], axis=1)
    return float(
        np.average(10 * np.log10(octaves).std(axis=0), weights=octaves.mean(axis=0) ** 0.5)
    )


def _held(power: Floats) -> float:
    """The correlation of the spectrum's fine structure from one frame to the next."""
    roots = np.sqrt(np.sqrt(power[0, :, :150]))
    peaks = np.maximum(roots[:, 4:-4] - sliding_window_view(roots, 9, axis=1).mean(axis=2), 0)
    return float(np.vdot(peaks[1:], peaks[:-1]) / (np.vdot(peaks[1:], peaks[1:]) + 1e-12))


def _purity(power: Floats) -> float:
    """The dB by which a usual frame's power exceeds what lies outside its highest peak."""
    frames = power.reshape(-1, BINS)[::4]
    outside = np.abs(np.arange(BINS) - frames.argmax(axis=1)[:, None]) > 8
    return float(np.median(10 * np.log10(frames.sum(axis=1) / np.vecdot(frames, outside))))


def _speech(power: Floats) -> float:
    """Speech has deep dips between syllables, changing vowels and consonants, and little bass."""
    if power.shape[1] < FRAMES:
        return 0.0
    voiced = _levels(power, 130, 2000, 1e-5)
    hiss = _levels(power, 2000, 5500, 1e-5) - voiced
    vowels = _levels(power, 1000, 2000, 1e-4) - _levels(power, 130, 500, 1e-4)
    ranked, last = np.sort(voiced), voiced.shape[1] - 1
    signs = (  # Each is divided by what soft speech in a room gives.
        np.mean(ranked[:, round(0.75 * last)] - ranked[:, round(0.1 * last)]) / 20,
        np.diff(voiced).clip(0).mean() / 3.25,
        hiss.std(axis=1).mean() / 8,
        np.abs(vowels[:, 2:] - vowels[:, :-2]).mean() / 7.5,
    )
    bass = 10 * np.log10(power[..., 2:4].sum() / power.sum())
    # A single note may have all the rest, but it does not rise again and again.
    likeness = min(np.prod(signs) ** 0.25, 1.25 * signs[1])
    return float(min(_score(likeness, 0.6, 1.1), _score(bass, -6, -18)))


def _missing_bands(power: Floats) -> Floats:
    mean = power.mean(axis=(0, 1))
    levels = np.array([_levels(mean, low, high) for low, high in pairwise(EDGES)])
    # One strong partial makes no edge, so two of the three bands on one side must be strong.
    around = sliding_window_view(np.pad(levels, 3, constant_values=-200), 7)
    below, above = (np.sort(around[:, side])[:, 1] for side in (slice(3), slice(4, 7)))
    upper_edge = _score(below - around[:, 3:5].max(axis=1), 12, 48)
    # Music has a steep edge of its own below its lowest note.
    lower_edge = _score(above - around[:, 2:4].max(axis=1), 30, 60)
    depth = levels.max() - levels
    cut_off = np.minimum(np.maximum(upper_edge, lower_edge), _score(depth, 25, 55))
    return np.array([_score(depth, 40, 80), cut_off])
