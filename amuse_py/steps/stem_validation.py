"""The `validation` step after a separation: stems against their references."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.dataset import Track
from amuse_py.data.export import Row, from_rows
from amuse_py.data.references import References, references_of
from amuse_py.engine.keys import digest, generator
from amuse_py.engine.shelf import Extra, Part, Shelf
from amuse_py.engine.sound import Separation, Sound
from amuse_py.engine.stem_scores import StemScores
from amuse_py.plugin import ORIGINAL, Floats, defined_mean
from amuse_py.steps.base import Instance, Step, blaming, refuse_repeats
from amuse_py.steps.run import Run
from amuse_py.steps.splits import refuse_seen_examples
from amuse_py.steps.stream import Stream
from amuse_py.steps.verdict import RESAMPLES, interval
from amuse_py.taskfile.models import StemValidationKeys


class Stems(NamedTuple):
    stream: Stream
    separation: Separation
    sources: Sequence[str]
    references: Sequence[References]


class _Wanted(NamedTuple):
    """The scores of one copy of the tracks."""

    copy: int
    shelf: Shelf
    parts: Sequence[Part]


class _Score(NamedTuple):
    track: Track
    copy: int
    what: tuple[str, str, str]
    """The cells of `WHAT`."""
    value: float


WHAT = ("estimate", "measure", "class")


class StemValidationStep(Step[StemValidationKeys, Stems]):
    takes = ("separation",)

    def make(self, keys: StemValidationKeys, inputs: Mapping[str, Any]) -> Stems:
        stream, separation = inputs["input"], inputs["input"].separation
        refuse_repeats("measures", (measure.name for measure in keys.measures))
        refuse_repeats("oracles", (oracle.name for oracle in keys.oracles))
        sources = [source for source in separation.sources if source != ORIGINAL]
        with blaming("input"):
            return Stems(stream, separation, sources, references_of(stream.dataset, sources))

    def headings(self) -> set[str]:
        return {"estimate", "mean", "unscored"}

    def want_tracks(self, run: Run) -> None:
        self.wanted = [list(_want(run, keys, stems)) for _, keys, stems in self.instances]
        run.reserved |= {f"{self.id}/stems.{self.extension}", f"{self.id}/scores.csv"}

    def check(self, run: Run) -> None:
        for _, _, stems in self.instances:
            refuse_seen_examples(run.tracks, stems.stream.examples, stems.stream.dataset)

    def write(self, run: Run) -> None:
        rows: list[Row] = []
        summaries: list[Row] = []
        for instance, wanted in zip(self.instances, self.wanted, strict=True):
            scores = [score for copy in wanted for score in _scores(run, instance, copy)]
            rows += _rows(instance, scores)
            summaries += _summaries(instance, scores)
        run.write_table(f"{self.id}/stems.{self.extension}", from_rows(rows))
        run.write_table(f"{self.id}/scores.csv", from_rows(summaries))


def _want(run: Run, keys: StemValidationKeys, stems: Stems) -> Iterator[_Wanted]:
    contents = run.tracks.contents
    contents.learn(track for found in stems.references for track in found.values())
    extras = [
        Extra(digest({source: contents.key(track) for source, track in found.items()}), found)
        for found in stems.references
    ]
    for copy, version in enumerate(stems.stream.versions):
        sound = Sound(version, separation=stems.separation)
        scores = StemScores(sound, stems.sources, keys.measures)
        parts = [scores.part(estimator) for estimator in (stems.separation.method, *keys.oracles)]
        yield _Wanted(copy, run.tracks.want(stems.stream.dataset, scores, parts, extras), parts)


def _scores(
    run: Run, instance: Instance[StemValidationKeys, Stems], wanted: _Wanted
) -> Iterator[_Score]:
    (_, keys, stems), (copy, shelf, parts) = instance, wanted
    numbers = run.tracks.numbers(stems.stream.dataset)
    done = numbers[shelf.has(numbers, parts)]
    for part in parts:
        places = product(done.tolist(), keys.measures, stems.sources)
        values = shelf.take(done, [part]).ravel().tolist()
        for (number, measure, source), value in zip(places, values, strict=True):
            what = part.plugin.name, measure.name, source
            yield _Score(run.tracks.tracks[number], copy, what, value)


def _rows(instance: Instance[StemValidationKeys, Stems], scores: Sequence[_Score]) -> Iterator[Row]:
    stream = instance.value.stream
    segments = any(track.is_segment for track in stream.dataset.tracks)
    for track, copy, what, value in scores:
        row: Row = {**instance.labels, "path": track.name}
        if segments:
            row |= {"start": track.start, "end": track.end if track.end < np.inf else np.nan}
        if len(stream.versions) > 1:
            row["copy"] = copy
        yield row | dict(zip(WHAT, what, strict=True)) | {"value": value}


def _summaries(
    instance: Instance[StemValidationKeys, Stems], scores: Sequence[_Score]
) -> Iterator[Row]:
    """The copies of a track are no independent evidence, so their mean stands for it."""
    series: dict[tuple[str, ...], dict[Track, list[float]]] = defaultdict(dict)
    for track, _, what, value in scores:
        series[what].setdefault(track, []).append(value)
    for names, tracks in series.items():
        values = np.array([defined_mean(np.array(copies), 0) for copies in tracks.values()])
        where = {**instance.labels, **dict(zip(WHAT, names, strict=True))}
        yield where | _summary(values, instance.keys.seed)


def _summary(values: Floats, seed: int) -> Row:
    """The median with its bootstrap interval, and the mean, over the tracks that have a score."""
    scored = values[~np.isnan(values)]
    cells = dict.fromkeys(("value", "low", "high", "mean"), np.nan)
    if len(scored):
        rng = generator(seed)
        resamples = (rng.choice(scored, len(scored)) for _ in range(RESAMPLES * (len(scored) > 1)))
        medians = np.array([np.median(sample) for sample in (scored, *resamples)])
        cells = dict(zip(cells, (*interval(medians), float(scored.mean())), strict=True))
    return cells | {"n": len(scored), "unscored": len(values) - len(scored)}
