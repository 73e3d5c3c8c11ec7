"""Chooses and stores the report's audio: one track in each degradation or stem, and mistakes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from amuse_py.audio.loading import Excerpt
from amuse_py.data.dataset import OUTPUT_MARK, Dataset, LoadOptions
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.jobs.outputs.previews import PREVIEW, PreviewOutput
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.models.model import Model
from amuse_py.parallel.events import EventLog
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec
from amuse_py.plugin import State, write_state
from amuse_py.results.writer import ResultWriter

MAX_CLIPS, MAX_STEPS = 20, 4
MAX_MISTAKES, MISTAKE_SECONDS = 10, 8


class PreviewSet(NamedTuple):
    step: str
    what: str
    """What the clips are, such as `Stems`."""
    dataset: Dataset
    clips: Iterable[tuple[str, AudioSpec]]
    """Each with its title."""


def worst_tracks(
    specs: Sequence[ScoringSpec], results: Sequence[ValidationResult]
) -> Dataset | None:
    """The tracks with the largest errors, over the undegraded combinations if there are any."""
    pairs = sorted(
        zip(specs, results, strict=True),
        key=lambda pair: any(copy.chains for copy in pair[0].test.copy_specs),
    )
    spec, dataset = pairs[0][0], pairs[0][1].dataset
    if dataset.features is not None or not (spec.trained or isinstance(spec.model, Model)):
        return None  # Ready vectors and tables of predictions come without audio.
    copies, errors = [copy.key for copy in spec.test.copy_specs], np.zeros(len(dataset))
    for other, result in pairs:
        if result.dataset.tracks == dataset.tracks and copies == [
            copy.key for copy in other.test.copy_specs
        ]:
            for p in result.predictions:
                error = p.target.errors(p.memberships, p.predicted, p.scores)
                errors += np.bincount(p.tracks, error, len(dataset))
    rows = np.argsort(-errors, kind="stable")[: min(MAX_MISTAKES, np.count_nonzero(errors))]
    return dataset.take(rows.tolist()) if len(rows) else None


def write_previews(
    work: Schedulers,
    writer: ResultWriter,
    requested: Iterable[PreviewSet],
    mistakes: Mapping[str, Dataset],
    time_limit: float | None,
) -> None:
    """Call it after the per-track work. The clips are cached, but count as no results."""
    chosen: list[tuple[str, Dataset, PreviewOutput, State]] = []
    for step, what, dataset, clips in requested:
        first: dict[str, tuple[str, AudioSpec]] = {}
        for title, audio_spec in clips:
            first.setdefault(audio_spec.key, (title, audio_spec))
        if (
            len(first) > 1
            and len(chosen) < MAX_STEPS
            and (example := _example(work.tracks, dataset))
        ):
            titles, specs = zip(*islice(first.values(), MAX_CLIPS), strict=True)
            about = {"what": what, "titles": titles, "total": len(first)}
            chosen.append((step, example, PreviewOutput(specs), about))
    middle = AudioSpec(CopySpec(LoadOptions(excerpt=Excerpt(seconds=MISTAKE_SECONDS))))
    output = PreviewOutput([middle], MISTAKE_SECONDS)
    chosen += ((step, worst, output, {}) for step, worst in islice(mistakes.items(), MAX_STEPS))
    if not chosen:
        return
    scheduler = TrackScheduler(work.store, work.executor, EventLog(quiet=True))
    scheduler.hashes = work.tracks.hashes
    caches = [scheduler.request(dataset, output, [PREVIEW]) for _, dataset, output, _ in chosen]
    scheduler.look_up()
    scheduler.run(time_limit)
    for failure in scheduler.failed():
        work.log.warn("the report has no example from {path}: {reason}".format(**failure))
    for (step, dataset, _, about), cache in zip(chosen, caches, strict=True):
        tracks = [
            {"track": track.name, "segment": track.start, **info}
            for track, number in zip(dataset.tracks, scheduler.numbers(dataset), strict=True)
            if (info := cache.info[cache.slot[number]])
        ]
        if tracks:
            with writer.folder.open(name := f"{OUTPUT_MARK}/previews/{step}.zip") as file:
                write_state(file, about | {"tracks": tracks}, compress=False)
            writer.summaries[step]["preview"] = name


def _example(scheduler: TrackScheduler, dataset: Dataset) -> Dataset | None:
    """Of the tracks that the run has used, the middle one of those with the fewest flags."""
    tracks = scheduler.tracks
    usable = set(tracks) - {tracks[number] for number in scheduler.failures}
    flags = {track["path"]: len(track["flags"]) for track in scheduler.flags()}
    odd = {row: flags.get(t.name, 0) for row, t in enumerate(dataset.tracks) if t in usable}
    fewest = min(odd.values(), default=0)
    rows = [row for row in odd if odd[row] == fewest]
    return dataset.take([rows[len(rows) // 2]]) if rows else None
