"""Chooses and stores the audio examples of the report: one track in each degradation or stem."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from amuse_py.data.dataset import OUTPUT_MARK, Dataset
from amuse_py.jobs.outputs.previews import PREVIEW, PreviewOutput
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.parallel.events import EventLog
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.plugin import State, write_state
from amuse_py.results.writer import ResultWriter

MAX_CLIPS = 20
MAX_STEPS = 4


class PreviewSet(NamedTuple):
    step: str
    what: str
    """What the clips are, such as `Stems`."""
    dataset: Dataset
    clips: Iterable[tuple[str, AudioSpec]]
    """Each with its title."""


def compute_previews(
    work: Schedulers, requested: Iterable[PreviewSet], time_limit: float | None
) -> dict[str, State]:
    """By step. Call it after the per-track work. They are cached, but count as no results."""
    scheduler = TrackScheduler(work.store, work.executor, EventLog(quiet=True))
    scheduler.hashes = work.tracks.hashes
    chosen: list[tuple[str, Dataset, TrackCache, State]] = []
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
            about = {"what": what, "track": example.tracks[0].name, "titles": titles}
            cache = scheduler.request(example, PreviewOutput(specs), [PREVIEW])
            chosen.append((step, example, cache, about | {"total": len(first)}))
    if not chosen:
        return {}
    scheduler.look_up()
    scheduler.run(time_limit)
    for failure in scheduler.failed():
        work.log.warn("the report has no example from {path}: {reason}".format(**failure))
    return {
        step: about | clips
        for step, example, cache, about in chosen
        if (clips := cache.info[cache.slot[scheduler.numbers(example)[0]]])
    }


def write_previews(writer: ResultWriter, previews: Mapping[str, State]) -> None:
    for step, preview in previews.items():
        with writer.folder.open(name := f"{OUTPUT_MARK}/previews/{step}.zip") as file:
            write_state(file, preview, compress=False)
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
