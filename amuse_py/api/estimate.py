"""Estimates what a planned task will compute, and the time and disk that this takes."""

import copy
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from amuse_py.cache.store import Store
from amuse_py.jobs.output_folder import OutputFolder
from amuse_py.jobs.outputs.base import TrackOutput
from amuse_py.jobs.outputs.files import FileOutput
from amuse_py.jobs.track_worker import TrackJob, TrackWorker
from amuse_py.parallel.executor import WorkerDiedError
from amuse_py.plugin import Phase
from amuse_py.runner.execution import Execution

SAMPLES = 3
SAMPLE_TIMEOUT = 120
"""Seconds for one sample, compilation included."""


@dataclass(frozen=True)
class CostEstimate:
    cached: int
    to_compute: int
    tracks: int
    """How many tracks lack any result."""
    fits: tuple[int, int] | None
    """Cached and to compute; known only once every vector is, and not before a search."""
    cpu_seconds: float | None = None
    disk_bytes: float | None = None


def estimate_cost(execution: Execution, *, sample: bool = True) -> CostEstimate:
    """The work that is left. With `sample`, its cost is scaled up from a few tracks."""
    run = execution.run
    count, tried = run.tracks.count_and_jobs(SAMPLES)
    counts = run.tracks.cached, run.tracks.missing(), count
    if not count:
        searches = any(getattr(v, "searches", ()) for step in execution.steps for v in step.values)
        return CostEstimate(*counts, None if run.tracks.failures or searches else _fits(execution))
    if not sample or run.example_fits.fits:
        return CostEstimate(*counts, None)
    try:
        _time_sample(execution, tried[:1])  # The first pays for imports and compilation.
        seconds, size = _time_sample(execution, tried)
    except WorkerDiedError:
        return CostEstimate(*counts, None)
    scale = count / len(tried)
    return CostEstimate(*counts, None, seconds * scale, size * scale)


def _fits(execution: Execution) -> tuple[int, int]:
    execution.advance(Phase.TRACKS)
    pending = len(execution.run.fits.pending())
    return len(execution.run.fits.jobs) - pending, pending


def _time_sample(execution: Execution, jobs: list[TrackJob]) -> tuple[float, int]:
    """The seconds and bytes that these jobs take."""
    with tempfile.TemporaryDirectory(prefix="amuse-py-") as scratch:

        def redirected(output: TrackOutput) -> TrackOutput:
            if isinstance(output, FileOutput):
                output = copy.copy(output)
                output.folder = OutputFolder(Path(scratch))
            return output

        moved = [
            u._replace(missing=[(redirected(p), groups) for p, groups in u.missing]) for u in jobs
        ]
        worker = TrackWorker(Store(Path(scratch)), SAMPLE_TIMEOUT)
        start = time.perf_counter()
        execution.run.executor.submit(partial(worker, moved)).result()
        seconds = time.perf_counter() - start
        files = filter(Path.is_file, Path(scratch).rglob("*"))
        return seconds, sum(file.stat().st_size for file in files)
