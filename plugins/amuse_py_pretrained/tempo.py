"""The tempo of a track: periods at which its onsets recur, and a fitted choice among them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Signal, TrackFeature
from amuse_py_features.filters import mel_bank
from amuse_py_pretrained.candidates import (
    RATE,
    FittedFeature,
    bundled_weights,
    excerpts,
    magnitudes,
    probabilities,
)

FRAME, HOP, MEL_BANDS = 512, 128, 40
FRAME_RATE = RATE / HOP
BAND_STARTS = 0, 2, 6, 16, 28
"""The first mel band of each band whose onsets are followed."""
LAGS, STEPS = 1024, 4
"""The autocorrelation reaches over so many frames (12 s), with so many points for each."""
GRID = 35 * 1.002 ** np.arange(1040)
"""The tempos that are tried, from 35 to 279 BPM."""
CANDIDATES = 12
COMB = np.array([1, 2, 3, 4, 6, 8])
LAG_BEATS = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 3 / 2, 2, 3, 4, 6, 8])
HARMONICS = np.array([1 / 4, 1 / 3, 1 / 2, 1, 3 / 2, 2, 3, 4])


class Candidates(NamedTuple):
    bpm: Floats
    inputs: Floats
    """What speaks for each tempo, shape (candidates, columns)."""


def onset_envelopes(samples: Floats) -> Floats:
    """The rise of the log-mel spectrum in each band and in all, shape (bands + 1, frames)."""
    power = np.square(magnitudes(samples, FRAME, HOP)) @ mel_bank(RATE, FRAME, MEL_BANDS).T
    usual = power.mean() + 1e-12
    levels = np.log1p(power * (10 / usual / (power.mean(axis=0) / usual + 1e-4) ** 0.3))
    rise = np.maximum(levels[3:] - levels[:-3], 0)
    if not len(rise):
        return np.zeros((len(BAND_STARTS) + 1, 1))
    bands = np.add.reduceat(rise, BAND_STARTS, axis=1).T
    envelopes = np.vstack([bands, bands.sum(axis=0)], dtype=float)
    envelopes -= _moving_mean(envelopes, 32)
    # Soft passages count as much as loud ones. The constant keeps a held sound's ripple small.
    energy = np.square(envelopes)
    envelopes /= np.sqrt(_moving_mean(energy, 85) + 0.05 * energy.mean(1, keepdims=True) + 0.01)
    return envelopes


def _moving_mean(series: Floats, reach: int) -> Floats:
    sums = np.pad(series, ((0, 0), (reach + 1, reach)), "symmetric").cumsum(axis=1)
    return (sums[:, 2 * reach + 1 :] - sums[:, : -2 * reach - 1]) / (2 * reach + 1)


def autocorrelation(parts: Sequence[Floats]) -> Floats:
    """The autocorrelation of each envelope over all parts. The last row is the mean of all."""
    size, frames = 4 * LAGS, parts[0].shape[1]
    power = np.mean([np.abs(np.fft.rfft(envelopes, size)) ** 2 for envelopes in parts], axis=0)
    sums = STEPS * np.fft.irfft(power, size * STEPS)[:, : LAGS * STEPS]
    # Long lags have fewer products. Where very few are left, their mean is shrunk towards 0.
    rows = sums / np.maximum(frames - np.arange(LAGS * STEPS) / STEPS, frames / 2)
    rows /= np.maximum(rows[:, :1], 0.2)
    rows[-1] = rows.mean(axis=0)
    return rows


def _at(rows: Floats, places: Floats) -> Floats:
    """The last axis of `rows` at fractional indices."""
    places = np.minimum(places, rows.shape[-1] - 1.001)
    below = places.astype(int)
    return rows[..., below] + (places - below) * (rows[..., below + 1] - rows[..., below])


def _period(bpm: Floats) -> Floats:
    """The length of a beat in points of the autocorrelation, as a column."""
    return (60 * FRAME_RATE * STEPS / bpm)[:, None]


def candidates(correlation: Floats, seconds: float) -> Candidates:
    """The tempos at whose multiples the autocorrelation is highest, at least 4 % apart."""
    salience = _at(correlation[-1], _period(GRID) * COMB).mean(axis=1)
    is_peak = np.r_[False, (salience[1:-1] > salience[:-2]) & (salience[1:-1] >= salience[2:]), 0]
    remaining, chosen = salience + 2 * is_peak, []
    for _ in range(CANDIDATES):
        chosen.append(best := int(remaining.argmax()))
        remaining[max(best - 20, 0) : best + 21] = -np.inf
    bpm = GRID[chosen]

    tapered = correlation[:, : LAGS * STEPS // 2 : STEPS] * np.hanning(LAGS)[LAGS // 2 :]
    power = 2 * np.fft.rfft(tapered, 4 * LAGS).real - tapered[:, :1]
    bins = (bpm / 60 / FRAME_RATE * 4 * LAGS)[:, None] * HARMONICS
    at_harmonics = np.sqrt(_at(power, bins).clip(0)) / 4
    at_lags = _at(correlation, _period(bpm) * LAG_BEATS)
    strongest = np.maximum(correlation[:, 20 * STEPS :].max(axis=1), 0.05)
    by_band = np.concatenate([at_lags, at_lags / strongest[:, None, None], at_harmonics], axis=2)
    octaves, share = np.log2(bpm / 115), salience[chosen] / max(salience.max(), 0.01)
    shortness = np.full(CANDIDATES, np.sqrt(8 / np.clip(seconds, 0.5, 30)))
    # A metronome has nothing between its beats, and that settles its tempo however slow or fast.
    sooner = np.maximum.accumulate(correlation[-1, 8 * STEPS :])
    between = _at(sooner, 0.8 * _period(bpm)[:, 0] - 8 * STEPS)
    bareness = np.maximum(_at(correlation[-1], _period(bpm)[:, 0]) - between - 0.3, 0)
    overall = octaves, octaves**2, abs(octaves), salience[chosen], share, shortness, 4 * bareness
    return Candidates(bpm, np.hstack([*by_band, 2 * np.column_stack(overall)]))


def refined(correlation: Floats, bpm: float) -> float:
    """The tempo within 0.4 % of `bpm` at whose beats the autocorrelation is highest."""
    near = bpm * np.linspace(0.996, 1.004, 81)
    beats = np.arange(1, int(0.95 * LAGS / FRAME_RATE * bpm / 60) + 1)
    return float(near[_at(correlation[-1], _period(near) * beats).sum(axis=1).argmax()])


class TempoEstimate(FittedFeature, TrackFeature):
    """The tempo in BPM as a listener would tap it, and the chance that it is right within 4 %.

    Candidates from 35 to 279 BPM come from the autocorrelation of the onsets in five bands. A small
    network that was fitted to GTZAN's tempos (Marchand and Peeters 2015) chooses one. Music with no
    steady pulse has a low confidence, and silence gives 0, 0. The ready model `tempo` gives these.
    """

    name = "tempo_estimate"

    frame: Literal[512] = 512
    """The frame length in samples; fixed."""
    hop: Literal[128] = 128
    """The step between frames in samples; fixed."""

    def columns(self) -> Sequence[str]:
        return ["tempo_estimate", "tempo_estimate_confidence"]

    def extract(self, signal: Signal) -> tuple[float, float]:
        correlation = autocorrelation([onset_envelopes(part) for part in excerpts(signal)])
        if not correlation.any():
            return 0, 0
        bpm, inputs = candidates(correlation, signal.seconds)
        chances = probabilities(bundled_weights("tempo"), inputs)
        best = refined(correlation, bpm[chances.argmax()])
        # Less than a bar of four beats cannot show that a pulse is steady.
        return best, chances.max() * min(signal.seconds * best / 60 / 4, 1)
