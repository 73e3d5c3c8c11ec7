"""Chooses and stores the report's audio: one track in each degradation or stem, and mistakes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from amuse_py.audio.loading import Excerpt
from amuse_py.data.dataset import OUTPUT_MARK, Dataset, LoadOptions
from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.jobs.outputs.previews import PREVIEW, PreviewOutput
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.models.model import Model
from amuse_py.parallel.events import EventLog
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec
from amuse_py.plugin import Ints, State, write_state
from amuse_py.results.writer import ResultWriter

MAX_CLIPS, MAX_STEPS = 20, 4
MAX_MISTAKES, MISTAKE_SECONDS, MAX_PLAYED_SETS = 10, 8, 6


class PreviewSet(NamedTuple):
    step: str
    what: str
    """What the clips are, such as `Stems`."""
    dataset: Dataset
    clips: Iterable[tuple[str, AudioSpec]]
    """Each with its title."""


def worst_tracks(spec: ScoringSpec, rows: Ints) -> Dataset | None:
    """The first of these rows of the test dataset, if they can be played."""
    dataset = spec.test.dataset
    if dataset.features is not None or not (spec.trained or isinstance(spec.model, Model)):
        return None  # Ready vectors and tables of predictions come without audio.
    return dataset.take(rows[:MAX_MISTAKES].tolist()) if len(rows) else None


def write_previews(
    work: Schedulers,
    writer: ResultWriter,
    requested: Iterable[PreviewSet],
    mistakes: Mapping[str, Sequence[Dataset | None]],
    time_limit: float | None,
) -> None:
    """Store the clips, after the per-track work. They are cached, but count as no results."""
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
    worst = (
        (step, dataset, output, {"dataset": number})
        for step, datasets in mistakes.items()
        for number, dataset in enumerate(datasets)
        if dataset
    )
    chosen += islice(worst, MAX_PLAYED_SETS)
    if not chosen:
        return
    scheduler = TrackScheduler(work.store, work.executor, EventLog(quiet=True))
    scheduler.hashes = work.tracks.hashes
    caches = [scheduler.request(dataset, output, [PREVIEW]) for _, dataset, output, _ in chosen]
    scheduler.look_up()
    scheduler.run(time_limit)
    for failure in scheduler.failed():
        work.log.warn("the report has no example from {path}: {reason}".format(**failure))
    clips_of: dict[str, list[State]] = defaultdict(list)
    for (step, dataset, _, about), cache in zip(chosen, caches, strict=True):
        for track, number in zip(dataset.tracks, scheduler.numbers(dataset), strict=True):
            if info := cache.info[cache.slot[number]]:
                clips_of[step].append(
                    {"track": track.name, "segment": track.start, **about, **info}
                )
    for step, tracks in clips_of.items():
        with writer.folder.open(name := f"{OUTPUT_MARK}/previews/{step}.zip") as file:
            write_state(file, {"tracks": tracks}, compress=False)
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
