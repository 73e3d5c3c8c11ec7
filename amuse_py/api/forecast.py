"""What a planned task will compute, and about how much time and disk that takes."""

import copy
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from amuse_py.engine.executor import WorkerDiedError
from amuse_py.engine.files import FileProduct
from amuse_py.engine.output import Output
from amuse_py.engine.shelf import Product
from amuse_py.engine.store import Store
from amuse_py.engine.track_job import TrackJob, Unit
from amuse_py.steps.execution import Execution

SAMPLES = 3
PATIENCE = 120
"""Seconds for one sample, compilation included."""


@dataclass(frozen=True)
class Forecast:
    cached: int
    to_compute: int
    tracks: int
    """How many tracks lack any result."""
    fits: tuple[int, int] | None
    """Cached and to compute; known only once every vector is, and not before a search."""
    cpu_seconds: float | None = None
    disk_bytes: float | None = None


def forecast(execution: Execution, *, sample: bool = True) -> Forecast:
    """With `sample`, try a few tracks in a temporary folder and scale up from them."""
    run = execution.run
    units = run.tracks.units()
    counts = run.tracks.cached, run.tracks.missing(), len(units)
    if not units:
        searches = any(step.text.type == "optimization" for step in execution.steps)
        return Forecast(*counts, None if run.tracks.failures or searches else _fits(execution))
    if not sample or run.teaching.pupils:
        return Forecast(*counts, None)
    tried = units[len(units) // (2 * SAMPLES) :: -(-len(units) // SAMPLES)]
    try:
        _rehearse(execution, tried[:1])  # The first pays for imports and compilation.
        seconds, size = _rehearse(execution, tried)
    except WorkerDiedError:
        return Forecast(*counts, None)
    scale = len(units) / len(tried)
    return Forecast(*counts, None, seconds * scale, size * scale)


def _fits(execution: Execution) -> tuple[int, int]:
    for step in execution.steps:
        step.want_fits(execution.run)
    pending = len(execution.run.fits.pending())
    return len(execution.run.fits.fits) - pending, pending


def _rehearse(execution: Execution, units: list[Unit]) -> tuple[float, int]:
    """The seconds and bytes that these units take."""
    with tempfile.TemporaryDirectory(prefix="amuse-py-") as scratch:

        def diverted(product: Product) -> Product:
            if isinstance(product, FileProduct):
                product = copy.copy(product)
                product.output = Output(Path(scratch))
            return product

        moved = [u._replace(order=[(diverted(p), parts) for p, parts in u.order]) for u in units]
        job = TrackJob(Store(Path(scratch)), PATIENCE)
        start = time.perf_counter()
        execution.run.executor.submit(partial(job, moved)).result()
        seconds = time.perf_counter() - start
        files = filter(Path.is_file, Path(scratch).rglob("*"))
        return seconds, sum(file.stat().st_size for file in files)
