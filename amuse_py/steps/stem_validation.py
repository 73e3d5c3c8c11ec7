"""The `validation` step after a separation: stems against their references."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.export import from_rows
from amuse_py.data.table import folded
from amuse_py.engine.keys import digest, generator
from amuse_py.engine.shelf import Extra, Part, Shelf
from amuse_py.engine.sound import Sound
from amuse_py.engine.stem_scores import References, StemScores
from amuse_py.plugin import ORIGINAL, Floats, InvalidInputError, abridge
from amuse_py.plugin.paths import locate
from amuse_py.steps.base import Step, blaming
from amuse_py.steps.run import Run
from amuse_py.steps.splits import refuse_seen_examples
from amuse_py.steps.stream import Stream
from amuse_py.steps.verdict import RESAMPLES, interval
from amuse_py.taskfile.axes import Labels
from amuse_py.taskfile.models import StemValidationKeys


class Stems(NamedTuple):
    stream: Stream
    sources: Sequence[str]
    references: Sequence[References]


class _Wanted(NamedTuple):
    labels: Labels
    stems: Stems
    keys: StemValidationKeys
    shelf: Shelf
    parts: Sequence[Part]


class StemValidationStep(Step[StemValidationKeys, Stems]):
    takes = ("separation",)

    def make(self, keys: StemValidationKeys, inputs: Mapping[str, Any]) -> Stems:
        stream: Stream = inputs["input"]
        sources = [
            s for s in (stream.separation.sources if stream.separation else ()) if s != ORIGINAL
        ]
        with blaming("input"):
            references = _references(stream.dataset, sources)
        return Stems(stream, sources, references)

    def want_tracks(self, run: Run) -> None:
        self.wanted: list[_Wanted] = []
        contents = run.tracks.contents
        for labels, keys, stems in self.instances:
            contents.learn(track for found in stems.references for track in found.values())
            extras = [
                Extra(digest({s: contents.key(t) for s, t in found.items()}), found)
                for found in stems.references
            ]
            estimators = [
                stems.stream.separation.method if stems.stream.separation else None,
                *keys.oracles,
            ]
            for version in stems.stream.versions:
                product = StemScores(
                    Sound(version, separation=stems.stream.separation), stems.sources, keys.measures
                )
                parts = [product.part(estimator) for estimator in estimators if estimator]
                shelf = run.tracks.want(stems.stream.dataset, product, parts, extras)
                self.wanted.append(_Wanted(labels, stems, keys, shelf, parts))
        self.per_track = f"{self.id}/stems.{self.instances[0].keys.write or 'csv'}"
        run.reserved |= {self.per_track, f"{self.id}/scores.csv"}

    def check(self, run: Run) -> None:
        for _, _, stems in self.instances:
            refuse_seen_examples(run.tracks, stems.stream.examples, stems.stream.dataset)

    def write(self, run: Run) -> None:
        rows = [row for wanted in self.wanted for row in _rows(run, wanted)]
        series: dict[tuple[tuple[str, Any], ...], list[float]] = {}
        for row in rows:
            where = tuple((key, cell) for key, cell in row.items() if key not in ("path", "value"))
            series.setdefault(where, []).append(row["value"])
        seed = self.instances[0].keys.seed
        run.write_table(self.per_track, from_rows(rows))
        summary = [
            dict(where) | _summary(np.array(values), seed) for where, values in series.items()
        ]
        run.write_table(f"{self.id}/scores.csv", from_rows(summary))


def _rows(run: Run, wanted: _Wanted) -> Iterator[dict[str, Any]]:
    labels, stems, keys, shelf, parts = wanted
    numbers = run.tracks.numbers(stems.stream.dataset)
    done = numbers[shelf.has(numbers, parts)]
    for part in parts:
        values = shelf.take(done, [part]).reshape(len(done), len(keys.measures), len(stems.sources))
        for number, of_track in zip(done.tolist(), values.tolist(), strict=True):
            for measure, of_measure in zip(keys.measures, of_track, strict=True):
                for source, value in zip(stems.sources, of_measure, strict=True):
                    where = {"path": run.tracks.tracks[number].name, "estimate": part.plugin.name}
                    yield {
                        **labels,
                        **where,
                        "measure": measure.name,
                        "class": source,
                        "value": value,
                    }


def _summary(values: Floats, seed: int) -> dict[str, Any]:
    """The median with its bootstrap interval, and the mean, over the tracks that have a score."""
    scored = values[~np.isnan(values)]
    cells = dict.fromkeys(("value", "low", "high", "mean"), np.nan)
    if len(scored):
        rng = generator(seed)
        resamples = (rng.choice(scored, len(scored)) for _ in range(RESAMPLES * (len(scored) > 1)))
        medians = np.array([np.median(sample) for sample in (scored, *resamples)])
        cells = dict(zip(cells, (*interval(medians), float(scored.mean())), strict=True))
    return cells | {"n": len(scored), "unscored": len(values) - len(scored)}


def _references(dataset: Dataset, sources: Sequence[str]) -> list[References]:
    """Each track's true stems: from columns named after them, or from rows with a `stem` column."""
    names = list(dict.fromkeys([*sources, *(["drums"] if "harmonic" in sources else [])]))
    found: list[dict[str, Track]] = [{} for _ in dataset.tracks]
    folder = os.path.dirname(os.path.abspath(dataset.cells.source))
    for name in names:
        for track, cell, references in zip(
            dataset.tracks, dataset.cells.get(name), found, strict=True
        ):
            if cell:
                references[name] = Track(cell, (locate(cell, folder),), track.start, track.end)
    whole = dataset.whole or dataset
    if "stem" in whole.cells:
        songs = dict(zip(whole.tracks, _songs(whole), strict=True))
        stems = {
            (songs[t], folded(stem)): t
            for t, stem in zip(whole.tracks, whole.cells["stem"], strict=True)
        }
        for track, references in zip(dataset.tracks, found, strict=True):
            for name in names:
                if other := stems.get((songs[track], folded(name))):
                    references.setdefault(name, other)
    if any(
        track in references.values()
        for track, references in zip(dataset.tracks, found, strict=True)
    ):
        raise InvalidInputError(
            'the dataset holds the references too. Keep the mixtures with "where", as in {"stem": '
            '"mixture"}.'
        )
    given = {name for references in found for name in references}
    if lacking := [
        s for s in sources if s not in given and not (s == "harmonic" and "drums" in given)
    ]:
        raise InvalidInputError(
            f"{dataset.cells.source} has no reference for {abridge(lacking)}. Add a column of that "
            "name with each reference's path, or rows with that name in a 'stem' column."
        )
    return list(found)


def _songs(dataset: Dataset) -> list[str]:
    """What ties the rows of one song: a `track` or `source_path` column, or else the folder."""
    column = next((name for name in ("track", "source_path") if name in dataset.cells), None)
    return (
        dataset.cells[column]
        if column
        else [os.path.dirname(track.files[0]) for track in dataset.tracks]
    )
