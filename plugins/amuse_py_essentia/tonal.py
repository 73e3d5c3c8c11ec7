"""Features of the spectral peaks: tuning, pitch classes, chords, key and dissonance."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, TrackFeature, shared
from amuse_py_essentia.library import PITCH_CLASSES, Essentia, algorithms, pitch_class, spectra

CONCERT_PITCH = 440.0
# Peaks 50 dB below the highest may be the window's side lobes, which make any tone dissonant.
SIDE_LOBES = 10 ** (-50 / 20)


@shared
def _peaks(signal: Signal) -> list[tuple[Floats, Floats]]:
    """The frequencies, rising, and magnitudes of each frame's 100 highest peaks up to 5 kHz."""
    with algorithms() as standard:
        find = standard.SpectralPeaks(minFrequency=20, orderBy="magnitude", magnitudeThreshold=1e-9)
        peaks = []
        for hertz, heights in map(find, spectra(standard, signal, type="blackmanharris62")):
            kept = np.flatnonzero(heights > SIDE_LOBES * heights.max(initial=0))
            order = kept[hertz[kept].argsort()]
            peaks.append((hertz[order], heights[order]))
        return peaks


@shared
def _tuning(signal: Signal) -> float:
    with algorithms() as standard:
        accumulate = standard.TuningFrequency()
        estimates = [accumulate(*peaks)[0] for peaks in _peaks(signal) if len(peaks[0])]
    return estimates[-1] if estimates else CONCERT_PITCH


@shared
def _hpcp(signal: Signal, size: int) -> Floats:
    """Pitch class profiles as essentia orders them, from A."""
    with algorithms() as standard:
        profile = standard.HPCP(size=size, referenceFrequency=_tuning(signal), bandPreset=False)
        return np.array([profile(*peaks) for peaks in _peaks(signal)])


class Tonal(Essentia):
    local = False

    frame: int = Field(4096, ge=512, le=65_536, multiple_of=2)
    """The frame length in samples."""
    hop: int = Field(2048, ge=64, le=1 << 22)
    """The step between frames in samples."""


class EssentiaTuning(Tonal, TrackFeature):
    """The frequency in Hz to which the track's A is tuned, from essentia's `TuningFrequency`.

    It is the commonest deviation of the spectral peaks from equal temperament, to the cent.
    Silence gives 440.
    """

    name = "essentia.tuning"

    def extract(self, signal: Signal) -> float:
        return _tuning(signal)


class Hpcp(Tonal, FrameFeature):
    """The harmonic pitch class profile (Gómez, 2006), from C, at the track's own tuning.

    The energy of the spectral peaks from 40 to 5,000 Hz is folded into an octave, and each frame
    scaled to a maximum of 1. Silence gives 0.
    """

    name = "essentia.hpcp"

    size: int = Field(12, ge=12, le=120, multiple_of=12)
    """The number of bins in the octave."""

    def columns(self) -> Sequence[str]:
        return self.numbered(self.size)

    def extract(self, signal: Signal) -> Floats:
        return np.roll(_hpcp(signal, self.size), -self.size // 4, axis=1)


class EssentiaChords(Tonal, FrameFeature):
    """The major or minor triad of each frame, from essentia's `ChordsDetection`.

    Of 24 columns, the chord's holds 1, so their means are the share of time that each chord takes.
    The last, `strength`, is its correlation with the pitch class profile. Silent frames give 0
    throughout.
    """

    name = "essentia.chords"

    seconds: float = Field(2.0, ge=0.1, le=60)
    """The stretch around each frame that decides its chord."""

    def columns(self) -> Sequence[str]:
        roots = [root.replace("#", "sharp") for root in PITCH_CLASSES]
        chords = [f"{root}_{mode}" for mode in ("major", "minor") for root in roots]
        return [f"{self.name}_{column}" for column in [*chords, "strength"]]

    def extract(self, signal: Signal) -> Floats:
        profiles = _hpcp(signal, 12)
        # essentia averages no frame at all where the stretch is shorter than three hops.
        seconds = max(self.seconds, 3.5 * signal.hop / signal.rate)
        with algorithms() as standard:
            detect = standard.ChordsDetection(hopSize=signal.hop, windowSize=seconds)
            names, strengths = detect(profiles)
        chords = [pitch_class(name) + 12 * name.endswith("m") for name in names]
        values = np.column_stack([np.eye(24)[chords], strengths])
        return np.where((profiles.any(axis=1) & (strengths > 0))[:, None], values, 0)


class EssentiaKey(Tonal, TrackFeature):
    """The track's key, from essentia's `KeyExtractor`.

    The columns are `tonic` (semitones above C), `minor` (1, or 0 for major) and `strength` (the
    correlation with the key's profile). Silence, and sound below about −70 dB, gives 0 in all.
    """

    name = "essentia.key"

    hop: int = Field(4096, ge=64, le=1 << 22)
    """The step between frames in samples."""
    profile: Literal["bgate", "edma", "krumhansl", "shaath", "temperley"] = "bgate"
    """The key profiles to match; the default is essentia's."""

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{column}" for column in ("tonic", "minor", "strength")]

    def extract(self, signal: Signal) -> list[float]:
        with algorithms() as standard:
            extractor = standard.KeyExtractor(
                frameSize=signal.frame, hopSize=signal.hop, profileType=self.profile
            )
            tonic, mode, strength = extractor(signal.samples)
        return [pitch_class(tonic), mode == "minor", strength] if strength > 0 else [0, 0, 0]


class Dissonance(Tonal, FrameFeature):
    """The sensory dissonance of the spectral peaks, from 0 to 1, by essentia's `Dissonance`.

    It weighs each pair of peaks by Plomp and Levelt's curve. Only peaks up to 5 kHz and within
    50 dB of the frame's highest count. Silence gives 0.
    """

    name = "essentia.dissonance"

    def extract(self, signal: Signal) -> Floats:
        with algorithms() as standard:
            dissonance = standard.Dissonance()
            return np.array([dissonance(*peaks) for peaks in _peaks(signal)])
