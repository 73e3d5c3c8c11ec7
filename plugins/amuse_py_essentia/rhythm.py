"""Tempo, beats and danceability."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from amuse_py.plugin import EventFeature, Floats, Signal, TrackFeature, shared
from amuse_py_essentia.library import Essentia, algorithms

# The tracker looks for at most 208 BPM. In silence it reports 738.
IMPLAUSIBLE_BPM = 300


class BeatEstimate(NamedTuple):
    bpm: float
    confidence: float
    beats: Floats


@shared
def _track_beats(signal: Signal, method: str) -> BeatEstimate:
    sounding = signal.samples != 0
    first, stop = sounding.argmax(), len(sounding) - sounding[::-1].argmax()
    with algorithms() as standard:
        extractor = standard.RhythmExtractor2013(method=method)
        bpm, beats, confidence, _, _ = extractor(signal.samples[first:stop])
    if not 0 < bpm < IMPLAUSIBLE_BPM:
        return BeatEstimate(0, 0, np.empty(0))
    return BeatEstimate(bpm, confidence, beats + first / signal.rate)


class BeatFeature(Essentia):
    method: Literal["multifeature", "degara"] = "multifeature"
    """The beat tracker. `degara` is faster, and its confidence is always 0."""


class EssentiaRhythm(BeatFeature, TrackFeature):
    """The tempo, `bpm`, and its `confidence` (0 to 5.32), from essentia's `RhythmExtractor2013`.

    Silence and clips too short for two beats give 0 in both.
    """

    name = "essentia.rhythm"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_bpm", f"{self.name}_confidence"]

    def extract(self, signal: Signal) -> list[float]:
        pulse = _track_beats(signal, self.method)
        return [pulse.bpm, pulse.confidence]


class EssentiaBeats(BeatFeature, EventFeature):
    """The beats of essentia's `RhythmExtractor2013`.

    Silence and clips too short for two beats have none.
    """

    name = "essentia.beats"

    def extract(self, signal: Signal) -> Floats:
        return _track_beats(signal, self.method).beats


class Danceability(Essentia, TrackFeature):
    """How steadily the level pulses, usually from 0 to 3, by essentia's `Danceability`.

    It is the inverse of the mean exponent of a detrended fluctuation analysis over 0.31 to 8.8 s
    (Streich and Herrera, 2005). Silence and clips of 0.3 s or less give 0.
    """

    name = "essentia.danceability"

    def extract(self, signal: Signal) -> float:
        with algorithms() as standard:
            return standard.Danceability()(signal.samples)[0]
