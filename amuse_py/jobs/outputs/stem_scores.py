"""The output that scores a track's stems against their references."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amuse_py.cache.digests import seeded_rng
from amuse_py.cache.keys import key_of
from amuse_py.data.dataset import Track
from amuse_py.data.references import References
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.render import TrackRenderer, aligned
from amuse_py.plugin import AmuseError, Audio, Oracle, Plugin, StemMeasure


class StemScoreOutput(TrackOutput):
    """Each measure of each source. The separator and each oracle have a column group each."""

    def __init__(
        self, audio_spec: AudioSpec, sources: Sequence[str], measures: Sequence[StemMeasure]
    ) -> None:
        self.audio_spec, self.measures = audio_spec, measures
        self.remainders = audio_spec.separation.method.remainders if audio_spec.separation else {}
        self.stems = {source: replace(audio_spec, stem=source) for source in sources}
        self.key = key_of([stem.key for stem in self.stems.values()], measures)

    def group(self, estimator: Plugin) -> ColumnGroup:
        return ColumnGroup(key_of(estimator), len(self.measures) * len(self.stems), estimator)

    def audio_specs(self) -> Sequence[AudioSpec]:
        return list(self.stems.values())

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: References
    ) -> TrackResult:
        mixture = renderer.audio(self.audio_spec)
        truth = {name: self._reference(track, renderer) for name, track in argument.items()}
        for rest, other in self.remainders.items():
            if rest not in truth and other in truth:
                clean = aligned(renderer.loaded(self.audio_spec.copy_spec).audio, mixture)
                truth[rest] = Audio(clean.samples - truth[other].samples, mixture.rate)
        truth = {source: truth[source] for source in self.stems if source in truth}
        result = TrackResult(np.array([[0, mixture.seconds]]), renderer.info(self.audio_spec))
        for key, _, estimator in groups:
            if isinstance(estimator, Oracle):
                stems = (
                    estimator.separate(mixture, truth, seeded_rng(renderer.seed_key))
                    if truth
                    else {}
                )
            else:
                stems = {source: renderer.audio(self.stems[source]) for source in truth}
            scores = [
                measure.score(stems[source], truth[source], mixture) if source in truth else np.nan
                for measure in self.measures
                for source in self.stems
            ]
            result.blocks[key] = np.array([scores])
        return result

    def _reference(self, track: Track, renderer: TrackRenderer) -> Audio:
        try:
            return renderer.read_stem(track, self.audio_spec)
        except AmuseError as error:
            raise AmuseError(f"its reference {track.name}: {error}") from error
