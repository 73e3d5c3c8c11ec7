"""Scores of a separated stem against its reference, in dB."""

import math
from collections.abc import Iterator

import numpy as np

from amuse_py.plugin import Audio, Floats, StemMeasure

FLOOR_DB, CEILING_DB = -30.0, 100.0
BLOCK = 1 << 18


class SiSdr(StemMeasure):
    """The scale-invariant signal-to-distortion ratio in dB (Le Roux et al. 2019).

    10 log₁₀(‖αs‖² / ‖αs − ŝ‖²) with α = ⟨ŝ, s⟩ / ‖s‖², over all channels, each less its mean. It
    is kept between −30 and 100 dB, and a silent estimate scores −30. A silent reference has no
    score.
    """

    name = "si_sdr"

    def score(self, stem: Audio, reference: Audio, mixture: Audio) -> float:
        return _si_sdr(stem, reference)


class SiSdrImprovement(StemMeasure):
    """The stem's SI-SDR less that of the unseparated mixture, in dB.

    Both are kept between −30 and 100 dB first, so a silent estimate never scores above 0. A
    silent reference has no score.
    """

    name = "si_sdr_improvement"

    def score(self, stem: Audio, reference: Audio, mixture: Audio) -> float:
        return _si_sdr(stem, reference) - _si_sdr(mixture, reference)


class Sdr(StemMeasure):
    """The plain signal-to-distortion ratio in dB, which counts a wrong gain as an error.

    10 log₁₀(‖s‖² / ‖s − ŝ‖²) over all channels, each less its mean; not BSS Eval's SDR, which
    forgives a filter and reads higher. It is kept between −30 and 100 dB. A silent estimate
    scores −30 although the formula gives 0, so that giving up never beats trying. A silent
    reference has no score.
    """

    name = "sdr"

    def score(self, stem: Audio, reference: Audio, mixture: Audio) -> float:
        estimated, common, true = _products(stem, reference)
        if not true:
            return math.nan
        return _decibels(true, true - 2 * common + estimated) if estimated else FLOOR_DB


def _si_sdr(stem: Audio, reference: Audio) -> float:
    estimated, common, true = _products(stem, reference)
    if not true:
        return math.nan
    explained = common * common / true
    return _decibels(explained, estimated - explained)


def _decibels(signal: float, error: float) -> float:
    if signal <= 0:
        return FLOOR_DB
    ratio = 10 * math.log10(signal / error) if error > 0 else CEILING_DB
    return min(max(ratio, FLOOR_DB), CEILING_DB)


def _products(stem: Audio, reference: Audio) -> tuple[float, float, float]:
    """⟨ŝ, ŝ⟩, ⟨ŝ, s⟩ and ⟨s, s⟩. Audio with different channels is compared in mono."""
    if stem.channels != reference.channels:
        stem, reference = stem.mono(), reference.mono()
    pairs = zip(_centred(stem), _centred(reference), strict=True)
    sums = np.sum([(np.vdot(a, a), np.vdot(a, b), np.vdot(b, b)) for a, b in pairs], axis=0)
    return float(sums[0]), float(sums[1]), float(sums[2])


def _centred(audio: Audio) -> Iterator[Floats]:
    """The centred samples in double precision, in blocks so that no long track is copied whole."""
    mean = audio.samples.mean(axis=1, keepdims=True, dtype=np.float64)
    return (audio.samples[:, at : at + BLOCK] - mean for at in range(0, audio.length, BLOCK))
