"""The `validation` step after a separation: scores stems against their references."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.data.dataset import Track
from amuse_py.data.export import Row
from amuse_py.data.references import References, references_of
from amuse_py.evaluation.bootstrap import median_interval
from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.outputs.base import ColumnGroup, TrackArgument
from amuse_py.jobs.outputs.stem_scores import StemScoreOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.pipeline.audio_spec import AudioSpec, Separation
from amuse_py.plugin import (
    ORIGINAL,
    AxisValues,
    DataType,
    Floats,
    Ints,
    Many,
    Oracle,
    Phase,
    PlannedStep,
    Planning,
    StemMeasure,
    defined_mean,
    error_at,
    named,
)
from amuse_py.results.stem_answers import stem_answers
from amuse_py.results.writer import table_file
from amuse_py.splits.groups import Groups
from amuse_py.splits.leaks import check_unseen_examples
from amuse_py.steps.base import BuiltinStep, TableFormat, check_unique
from amuse_py.steps.context import RunContext


class StemSpec(NamedTuple):
    plan: AudioPlan
    separation: Separation
    sources: Sequence[str]
    references: Sequence[References]


class _Requested(NamedTuple):
    """The scores of one copy of the tracks."""

    copy: int
    cache: TrackCache
    groups: Sequence[ColumnGroup]


class _Score(NamedTuple):
    track: Track
    number: int
    copy: int
    what: tuple[str, str, str]
    """The cells of `WHAT`."""
    value: float


WHAT = ("estimate", "measure", "class")


class StemValidationStep(BuiltinStep):
    """A validation whose input is a separation."""

    name = "validation"
    takes = (DataType.STEMS,)
    tables: ClassVar = {
        "stems": "Each measure of each stem of each track.",
        "scores": "Their medians with 95 % intervals.",
    }

    measures: Many[StemMeasure] = named(["si_sdr", "si_sdr_improvement"], min_length=1)
    """What to report."""
    oracles: Many[Oracle] = named(["mixture", "ideal_components", "ideal_mask"])
    """Yardsticks to score beside the separator."""
    write: TableFormat | None = None
    """The format of the scores of each track."""

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> StemSpec:
        plan, separation = inputs["input"], inputs["input"].separation
        check_unique("measures", (measure.name for measure in self.measures))
        check_unique("oracles", (oracle.name for oracle in self.oracles))
        sources = [source for source in separation.sources if source != ORIGINAL]
        with error_at("input"):
            references = references_of(plan.dataset, sources, separation.method.remainders)
        return StemSpec(plan, separation, sources, references)

    @classmethod
    def headings(cls, step: PlannedStep[Self, StemSpec]) -> Collection[str]:
        return {"estimate", "mean", "unscored"}

    @classmethod
    def run(cls, step: PlannedStep[Self, StemSpec], run: RunContext) -> Iterator[Phase]:
        requested = [list(params._request(run.tracks, spec)) for _, params, spec in step.variants]
        run.reserve(stems := table_file(step, "stems"), medians := f"{step.id}/scores.csv")
        yield Phase.HASHES
        for spec in step.values:
            check_unseen_examples(run.tracks.hashes, spec.plan.examples, spec.plan.dataset)
        yield Phase.FITS
        rows: list[Row] = []
        summaries: list[Row] = []
        for (axes, params, spec), copies in zip(step.variants, requested, strict=True):
            scores = [score for copy in copies for score in params._scores(run.tracks, spec, copy)]
            rows += _rows(axes, spec.plan, scores)
            groups = Groups(run.tracks, [spec.plan.dataset]).group
            summaries += _summaries(axes, scores, groups, params.seed)
        run.writer.write_rows(stems, rows)
        run.writer.write_rows(medians, summaries)
        oracles = {oracle.name for variant in step.variants for oracle in variant.params.oracles}
        run.writer.summaries[step.id]["oracles"] = sorted(oracles)
        separated = [row for row in summaries if row["estimate"] not in oracles]
        run.report(step.id, *stem_answers(separated, step.axes))

    def _request(self, scheduler: TrackScheduler, spec: StemSpec) -> Iterator[_Requested]:
        hashes = scheduler.hashes
        hashes.update(track for stems in spec.references for track in stems.values())
        arguments = [
            TrackArgument(digest({source: hashes.key(t) for source, t in stems.items()}), stems)
            for stems in spec.references
        ]
        for copy, copy_spec in enumerate(spec.plan.copy_specs):
            audio_spec = AudioSpec(copy_spec, separation=spec.separation)
            output = StemScoreOutput(audio_spec, spec.sources, self.measures)
            groups = list(map(output.group, (spec.separation.method, *self.oracles)))
            cache = scheduler.request(spec.plan.dataset, output, groups, arguments)
            yield _Requested(copy, cache, groups)

    def _scores(
        self, scheduler: TrackScheduler, spec: StemSpec, requested: _Requested
    ) -> Iterator[_Score]:
        copy, cache, groups = requested
        numbers = scheduler.numbers(spec.plan.dataset)
        done = numbers[cache.has(numbers, groups)]
        for group in groups:
            places = product(done.tolist(), self.measures, spec.sources)
            values = cache.take(done, [group]).ravel().tolist()
            for (number, measure, source), value in zip(places, values, strict=True):
                what = group.plugin.name, measure.name, source
                yield _Score(scheduler.tracks[number], number, copy, what, value)


def _rows(axes: AxisValues, plan: AudioPlan, scores: Sequence[_Score]) -> Iterator[Row]:
    segments = any(track.is_segment for track in plan.dataset.tracks)
    for track, _, copy, what, value in scores:
        row: Row = {**axes, "path": track.name}
        if segments:
            row |= {"start": track.start, "end": track.end if track.end < np.inf else np.nan}
        if len(plan.copy_specs) > 1:
            row["copy"] = copy
        yield row | dict(zip(WHAT, what, strict=True)) | {"value": value}


def _summaries(
    axes: AxisValues, scores: Sequence[_Score], groups: Ints, seed: int
) -> Iterator[Row]:
    """The copies of a track are no independent evidence, so their mean stands for it."""
    series: dict[tuple[str, ...], dict[int, list[float]]] = defaultdict(dict)
    for _, number, _, what, value in scores:
        series[what].setdefault(number, []).append(value)
    for names, tracks in series.items():
        values = np.array([defined_mean(np.array(copies), 0) for copies in tracks.values()])
        where = {**axes, **dict(zip(WHAT, names, strict=True))}
        yield where | _summary(values, groups[list(tracks)], seed)


def _summary(values: Floats, groups: Ints, seed: int) -> Row:
    """The median with its interval, and the mean, over the tracks that have a score."""
    known = ~np.isnan(values)
    scored, cells = values[known], dict.fromkeys(("value", "low", "high", "mean"), np.nan)
    if len(scored):
        bounds = median_interval(scored, groups[known], seed)
        cells = dict(zip(cells, (float(np.median(scored)), *bounds, scored.mean()), strict=True))
    return cells | {"n": len(scored), "unscored": len(values) - len(scored)}
