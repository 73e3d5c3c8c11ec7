"""Fluctuation patterns: how strongly the loudness of each critical band swings at each rate."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Frames, Signal, TrackFeature, shared
from amuse_py_features.filters import constant
from amuse_py_features.representations import ratio
from amuse_py_features.rhythm.periodicity import RhythmFeature, alongside
from amuse_py_features.rhythm.tracking import highest, over_windows, vertices
from amuse_py_features.timbre.bands import BARK_EDGES, BarkBands

SECONDS = 6
RATES = np.arange(1, 10 * SECONDS + 1) / SECONDS
"""Modulation frequencies in Hz, as fine as the window resolves."""
MIN_PEAK = 0.005
"""A peak below this is the ripple of a steady sound."""


def loudness(signal: Signal) -> Floats:
    """The loudness of each critical band, up to a factor, shape (count, 23)."""
    bands = alongside(BarkBands, signal).values
    khz = np.convolve(BARK_EDGES, [0.5, 0.5], "valid") / 1000
    # In dB: the outer ear (Terhardt 1979), and masking by the other bands (Schroeder et al. 1979).
    ear = -3.64 * khz**-0.8 + 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) - 0.001 * khz**4
    above = np.arange(len(khz)) - np.arange(len(khz))[:, None] + 0.474
    spread = 15.81 + 7.5 * above - 17.5 * np.sqrt(1 + above**2)
    return (np.square(bands, dtype=float) @ 10 ** ((ear[:, None] + spread) / 10)) ** 0.3


@shared
def patterns(signal: Signal) -> Frames:
    """The weighted depth of modulation in each long window, shape (windows, bands, rates)."""
    frame_rate = signal.rate / signal.hop
    felt = 2 / (RATES / 4 + 4 / RATES) * (frame_rate / 2 > RATES)  # Highest at 4 Hz (Fastl 1982).

    def pattern(windows: Floats) -> Floats:
        count, bands, length = windows.shape
        taper = np.hanning(length + 2)[1:-1] / (length + 1) * 2
        angles = np.outer(np.arange(length) * (2 * np.pi / frame_rate), RATES)
        waves = constant(2 * taper[:, None] * np.hstack([np.cos(angles), np.sin(angles)]))
        rows = windows.reshape(-1, length)
        means = rows @ constant(taper)
        parts = np.square((rows - means[:, None]) @ waves).reshape(count, bands, 2, -1)
        level = means.reshape(count, bands, 1).mean(axis=1, keepdims=True)
        return ratio(np.sqrt(parts[:, :, 0] + parts[:, :, 1]), level) * constant(felt)

    return over_windows(signal, SECONDS, loudness(signal).astype(np.float32), pattern)


class FluctuationPattern(RhythmFeature, TrackFeature):
    """How strongly loudness swings, in 12 frequency bands and at rates from 1 to 10 Hz.

    The power in critical bands is weighted by the outer ear, spread by masking and raised to 0.3.
    The spectrum of each band's curve in 6 s Hann windows is divided by the mean of all curves,
    which makes it independent of the level, and weighted by fluctuation strength, which is highest
    at 4 Hz (after Pampalk, Rauber and Merkl 2002). It is averaged over the track, over pairs of
    bands, and over each hertz: column `_3_4hz` is the third pair from 3 to 4 Hz. Silence gives 0.
    """

    name = "fluctuation_pattern"

    def columns(self) -> Sequence[str]:
        return [f"{band}_{hz}hz" for band in self.numbered(12) for hz in range(1, 11)]

    def extract(self, signal: Signal) -> Floats:
        pattern = patterns(signal).values.mean(axis=0)
        paired = np.vstack([pattern, pattern[-1]])  # The highest band has no partner.
        return paired.reshape(12, 2, 10, SECONDS).mean(axis=(1, 3))


class FluctuationSummary(RhythmFeature, TrackFeature):
    """Seven characteristics of the track's full `fluctuation_pattern`.

    Its `maximum` and `mean`; `bass`, the mean of the two lowest bands above 1 Hz; `aggressiveness`,
    the share of the sum that lies above those bands and above 4 Hz; `low_share`, the share below
    400 Hz; `gravity`, the mean rate in Hz; and `focus`, the mean over the maximum, which is low for
    a single clear pulse (after Pampalk 2006). Silence gives 0.
    """

    name = "fluctuation_summary"

    def columns(self) -> Sequence[str]:
        parts = "maximum", "mean", "bass", "aggressiveness", "low_share", "gravity", "focus"
        return [f"{self.name}_{part}" for part in parts]

    def extract(self, signal: Signal) -> Floats:
        pattern = patterns(signal).values.mean(axis=0)
        shares = ratio(pattern, pattern.sum())
        return np.array(
            [
                pattern.max(),
                pattern.mean(),
                pattern[:2, RATES > 1].mean(),
                shares[2:, RATES > 4].sum(),
                shares[:4].sum(),
                shares.sum(axis=0) @ RATES,
                ratio(pattern.mean(), pattern.max()),
            ]
        )


class FluctuationPeaks(RhythmFeature, FrameFeature):
    """The strongest rates of fluctuation around each half second: their Hz and their heights.

    The highest peaks, below 10 Hz, of the window's `fluctuation_pattern` averaged over the bands.
    A missing peak, as in silence, gives 0.
    """

    name = "fluctuation_peaks"

    count: int = Field(5, ge=1, le=20)
    """How many peaks to give."""

    def columns(self) -> Sequence[str]:
        ranks = range(1, self.count + 1)
        return [f"{self.name}_{part}_{rank}" for part in ("hz", "height") for rank in ranks]

    def extract(self, signal: Signal) -> Frames:
        found = patterns(signal)
        offset, heights = vertices(found.values.mean(axis=1))
        rates = RATES[1:-1] + offset / SECONDS
        return Frames(highest(rates, heights * (heights > MIN_PEAK), self.count), found.times)
