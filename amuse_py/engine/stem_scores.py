"""The product that scores a track's stems against their references."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amuse_py.data.dataset import Track
from amuse_py.data.references import References
from amuse_py.engine.ear import Ear, read_track
from amuse_py.engine.keys import generator, key_of
from amuse_py.engine.shelf import Part, Piece, Product
from amuse_py.engine.sound import Sound
from amuse_py.plugin import AmuseError, Audio, Oracle, Plugin, StemMeasure

SLACK = 0.1
"""Seconds by which a reference's length may differ from its mixture's, as after a codec."""


class StemScores(Product):
    """A part is the separator or an oracle; its one row has each measure of each source."""

    def __init__(
        self, sound: Sound, sources: Sequence[str], measures: Sequence[StemMeasure]
    ) -> None:
        self.sound, self.measures = sound, measures
        self.stems = {source: replace(sound, stem=source) for source in sources}
        self.key = key_of([stem.key for stem in self.stems.values()], measures)

    def part(self, estimator: Plugin) -> Part:
        return Part(key_of(estimator), len(self.measures) * len(self.stems), estimator)

    def sounds(self) -> Sequence[Sound]:
        return list(self.stems.values())

    def make(self, ear: Ear, parts: Sequence[Part], extra: References) -> Piece:
        mixture = ear.audio(self.sound)
        truth = {source: self._reference(track, mixture) for source, track in extra.items()}
        if "harmonic" not in truth and "drums" in truth:
            clean = self._fitted(ear.decoded, mixture)
            truth["harmonic"] = Audio(clean.samples - truth["drums"].samples, mixture.rate)
        truth = {source: truth[source] for source in self.stems if source in truth}
        piece = Piece(np.array([[0, mixture.seconds]]), ear.info(self.sound))
        for key, _, estimator in parts:
            if isinstance(estimator, Oracle):
                stems = estimator.separate(mixture, truth, generator(ear.identity)) if truth else {}
            else:
                stems = {source: ear.audio(self.stems[source]) for source in truth}
            scores = [
                measure.score(stems[source], truth[source], mixture) if source in truth else np.nan
                for measure in self.measures
                for source in self.stems
            ]
            piece.blocks[key] = np.array([scores])
        return piece

    def _reference(self, track: Track, mixture: Audio) -> Audio:
        try:
            return self._fitted(read_track(track).audio, mixture)
        except AmuseError as error:
            raise AmuseError(f"its reference {track.name}: {error}") from error

    def _fitted(self, audio: Audio, mixture: Audio) -> Audio:
        """`audio` with the mixture's rate, channels and length."""
        if abs(audio.seconds - mixture.seconds) > SLACK:
            raise AmuseError(
                f"it lasts {audio.seconds:.2f} s, but the mixture {mixture.seconds:.2f} s"
            )
        if audio.channels != mixture.channels:
            audio = audio.mono()
        samples = np.zeros_like(mixture.samples)
        given = audio.resampled(mixture.rate).samples[:, : mixture.length]
        samples[:, : given.shape[1]] = given
        return Audio(samples, mixture.rate)
