"""What a worker does with a batch of tracks."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amuse_py.cache.file_hashes import FileState
from amuse_py.cache.store import Store
from amuse_py.data.atomic import DiskError
from amuse_py.data.dataset import Track
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.jobs.track_cache import pack
from amuse_py.pipeline.render import TrackRenderer, close_files
from amuse_py.plugin import AmuseError
from amuse_py.plugin.deadline import DEADLINE
from amuse_py.plugin.errors import one_line

MissingOutputs = Sequence[tuple[TrackOutput, Sequence[ColumnGroup]]]
"""What is missing for a track, sorted so that each copy and stem is rendered only once."""

SAVE_SECONDS = 2.0


class TrackJob(NamedTuple):
    track: Track
    seed_key: str
    files: Sequence[FileState]
    missing: MissingOutputs
    arguments: Sequence[tuple[str, Any]]
    """The track's key and argument for each missing output."""


@dataclass
class BatchSummary:
    computed: int = 0
    failures: dict[int, str] = field(default_factory=dict)
    """Why each job failed, by its position in the batch."""


@dataclass(frozen=True)
class TrackWorker:
    store: Store
    time_limit: float | None

    @DEADLINE.lifted()
    def __call__(self, jobs: Sequence[TrackJob]) -> BatchSummary:
        summary = BatchSummary()
        unsaved: dict[tuple[str, ...], list[tuple[str, TrackResult]]] = defaultdict(list)
        saved = time.monotonic()
        for position, job in enumerate(jobs):
            DEADLINE.set(self.time_limit)
            results, errors = _process(job)
            if errors:
                summary.failures[position] = "; ".join(list(dict.fromkeys(errors))[:3])
            for output, track_key, result in results:
                unsaved[output.key, *result.blocks].append((track_key, result))
                summary.computed += len(result.blocks) * output.counted
            if job is jobs[-1] or time.monotonic() - saved > SAVE_SECONDS:
                DEADLINE.set(None)
                while unsaved:
                    (output_key, *_), alike = unsaved.popitem()
                    self.store.add("tracks", output_key, pack(alike))
                saved = time.monotonic()
        close_files()
        return summary


def _process(job: TrackJob) -> tuple[list[tuple[TrackOutput, str, TrackResult]], list[str]]:
    """Every result that can be computed for a track, and why the others cannot."""
    try:
        audio_specs = (
            audio_spec for output, _ in job.missing for audio_spec in output.audio_specs()
        )
        renderer = TrackRenderer(job.track, job.seed_key, audio_specs)
        _check_unchanged(job)
    except Exception as error:
        return [], [one_line(error)]
    results, errors = [], []
    previous = None
    for (output, groups), (track_key, argument) in zip(job.missing, job.arguments, strict=True):
        if previous and previous.key not in (output.audio_spec.key, output.audio_spec.mixture_key):
            renderer.release(previous)
        previous = output.audio_spec
        try:
            result = output.make(renderer, groups, argument)
        except DiskError:
            raise
        except Exception as error:
            errors.append(one_line(error))
            continue
        errors += result.errors
        if result.blocks:
            results.append((output, track_key, result))
    try:
        _check_unchanged(job)  # A long track is read again while it is worked on.
    except (AmuseError, OSError) as error:
        return [], [one_line(error)]
    return results, errors


def _check_unchanged(job: TrackJob) -> None:
    if not all(file.holds() for file in job.files):
        raise AmuseError("the file changed during the run")
