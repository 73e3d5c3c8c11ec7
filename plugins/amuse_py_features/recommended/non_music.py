"""The default sound check, which tells noise, hum, sweeps and speech from other sound."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Audio, Floats, Signal, TrackFeature, fast_length, rfft

BIN_HZ, BINS = 22050 / 1024, 512
STRETCHES, FRAMES = 8, 32
"""At most so many stretches of so many frames of 46 ms are analysed, however long the audio."""


class NonMusic(TrackFeature):
    """Signs of steady noise, hum, a sweep and speech, from 0 (none) over 0.5 (likely) to 1 (plain).

    It is the default of `sound_checks`, because speech lies as near to music in most features as
    other music does. No score depends on the level. Silence gives 0.
    """

    name = "non_music"

    def columns(self) -> Sequence[str]:
        return ["steady_noise", "hum_or_a_steady_tone", "a_sweep", "speech"]

    def extract(self, signal: Signal) -> Floats:
        frames = _frames(signal.audio)
        level = float(frames.var(axis=2, dtype=float).mean())
        if not level or frames.shape[1] < 4:
            return np.zeros(len(self.columns()))
        power = _spectra(frames / np.float32(np.sqrt(level)))
        variation = _variation(power)
        steady = _score(variation, 2.0, 0.9)
        noise, hum = (0, steady) if _held(power) >= 0.65 else (steady, 0)
        sweep = min(_score(_purity(power), 17, 33), _score(variation, 2, 6))
        return np.array([noise, hum, sweep, _speech(power)])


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
    # Music may have all the rest, but a beat has no deep dips and a note does not rise again.
    likeness = min(np.prod(signs) ** 0.25, 1.2 * min(signs[:2]))
    unsung = _score(_sustain(power), 0.2, 0.1)
    return float(min(_score(likeness, 0.6, 1.1), _score(bass, -6, -18), unsung))


def _sustain(power: Floats) -> float:
    """The correlation of the upper harmonics after 93 ms. A singer holds a pitch that long."""
    roots = np.sqrt(np.sqrt(power[..., 20:150]))
    fine = roots[..., 4:-4] - sliding_window_view(roots, 9, axis=2).mean(axis=3)
    return float(np.vdot(fine[:, 2:], fine[:, :-2]) / (np.vdot(fine[:, 2:], fine[:, 2:]) + 1e-12))
