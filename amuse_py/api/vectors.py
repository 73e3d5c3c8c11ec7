"""The one way from tracks to their vectors without a task."""

import os
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from amuse_py.api.arrays import Specs, recipe_of
from amuse_py.api.datasets import DatasetSource, load_dataset
from amuse_py.api.plugins import PathLike, PluginSource, installed, load_registry
from amuse_py.cache.packs import tidy
from amuse_py.cache.store import MemoryStore, Store
from amuse_py.data.dataset import Dataset
from amuse_py.jobs.dataset_plan import plan_of
from amuse_py.jobs.dataset_vectors import DatasetVectors
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.screening import Screening, request_screening
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.parallel.events import EventLog, Progress
from amuse_py.parallel.executor import Executor, InProcess
from amuse_py.parallel.local import LocalPool
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import InvalidInputError
from amuse_py.runner.options import Options

FEW_FILES, FEW_BYTES = 4, 8 << 20
"""Up to so many files or bytes, this process is done before a worker would have started."""
IN_PROCESS = threading.Lock()
"""Extraction keeps open files in globals, so this process works on one batch at a time."""


def vectorize(
    tracks: DatasetSource,
    features: Specs = "recommended",
    *,
    cache: PathLike | None = Options.cache,
    jobs: int | None = None,
    executor: Executor | None = None,
    plugins: Iterable[PluginSource] = (),
    duplicates: bool = False,
    sound_check: bool = True,
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
    **keys: Any,
) -> DatasetVectors:
    """The vectors of whatever `load_dataset` takes, with each track's flags, failure and hashes.

    `keys` are those of the `extraction` and `processing` steps, and `sources` and `separator` for
    stems. `duplicates` also searches for copies of a recording. Without `sound_check`, a model
    cannot refuse speech and noise by their sound. The other options are those of `run`.
    """
    registry = load_registry(plugins) if plugins else installed()
    dataset = load_dataset(tracks, cache=cache or Options.cache, plugins=plugins)
    recipe = replace(recipe_of({**keys, "features": features}, registry), loading=dataset.loading)
    log = EventLog(quiet=True, callback=progress, cancel=cancel)
    options = {"duplicates": duplicates, "sound_check": sound_check}
    return dataset_vectors(dataset, [recipe], cache, jobs, log, executor=executor, **options)[0]


def dataset_vectors(
    dataset: Dataset,
    recipes: Sequence[Recipe],
    cache: PathLike | None = None,
    jobs: int | None = None,
    log: EventLog | None = None,
    time_limit: float | None = None,
    *,
    executor: Executor | None = None,
    duplicates: bool = False,
    sound_check: bool = True,
) -> list[DatasetVectors]:
    """`vectorize` for recipes that are already made, such as those of models, in one pass."""
    folder, plan = Path(cache).absolute() if cache else None, plan_of(dataset).audio("vectorize")
    in_memory = len(dataset) <= FEW_FILES and not (time_limit or executor)
    with schedulers(folder, executor or LocalPool(jobs), log, in_memory) as work:
        if sound_check:
            screenings = [request_screening(work, plan, recipe, ()) for recipe in recipes]
        else:
            screenings = [Screening(plan.request(work, recipe, ()), None) for recipe in recipes]
        if duplicates:
            work.tracks.request_duplicates(dataset)
        with nullcontext() if executor else closing(work.executor):
            run_tracks(work.tracks, time_limit, use_workers=bool(time_limit or executor))
    return [DatasetVectors.of(*pair, folder) for pair in zip(screenings, recipes, strict=True)]


@contextmanager
def schedulers(
    cache: Path | None, executor: Executor, log: EventLog | None = None, in_memory: bool = False
) -> Iterator[Schedulers]:
    """Schedulers that keep their results in `cache`, or else only until the block ends."""
    started = time.time()
    with ExitStack() as stack:
        if cache:
            store = Store(cache)
        elif in_memory:
            store = MemoryStore(Path(os.devnull))
        else:
            store = Store(
                Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="amuse-py-")))
            )
        work = Schedulers(store, executor, log or EventLog(quiet=True), None)
        yield work
        if cache:
            tidy(store, work.tracks.caches, Options.cache_limit, started)


def run_tracks(
    scheduler: TrackScheduler, time_limit: float | None = None, use_workers: bool = False
) -> None:
    """Do the requested work: a little in this process, where no time limit can stop it."""
    scheduler.look_up()
    files = [file for job in scheduler.jobs() for file in job.track.files]
    is_little = len(files) <= FEW_FILES or sum(map(os.path.getsize, files)) <= FEW_BYTES
    # Workers could not deliver their results to a store in this process's memory.
    if (is_little and not use_workers) or isinstance(scheduler.store, MemoryStore):
        with IN_PROCESS:
            scheduler.run(None, InProcess())
    else:
        scheduler.run(Options.time_limit if time_limit is None else time_limit)


def check_failures(vectors: DatasetVectors) -> None:
    """Refuse tracks that failed, since a caller expects a row for each, and warn of flags."""
    names = [track.name for track in vectors.tracks]
    if failed := [f"{n}: {why}" for n, why in zip(names, vectors.failures, strict=True) if why]:
        raise InvalidInputError(*failed)
    for name, flags in zip(names, vectors.flags, strict=True):
        if flags:
            warnings.warn(f"{name}: {flags}", stacklevel=3)
