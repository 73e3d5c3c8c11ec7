"""Vectors and predictions for audio files, without a task."""

import functools
import io
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from amuse_py.audio.files import AudioSource
from amuse_py.cache.packs import tidy
from amuse_py.cache.store import MemoryStore, Store
from amuse_py.data.dataset import Dataset, from_files, left_out, scan
from amuse_py.jobs.dataset_plan import audio_recipe
from amuse_py.jobs.screening import Screening
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.jobs.vectors import AudioVectors, Vectors
from amuse_py.models.model import Model
from amuse_py.models.ready import recipe_of_model
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import InProcess
from amuse_py.parallel.local import LocalPool
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import InvalidInputError, Tagger, abridge
from amuse_py.results.prediction_tables import PredictionTables, check_min_confidence, check_windows
from amuse_py.runner.options import Options

FEW_FILES, FEW_BYTES = 4, 8 << 20
"""So little is done sooner than a worker starts."""


def audio_files(paths: Sequence[Path], tell: Callable[[str], object] = str) -> list[str]:
    """The files, and the audio in the folders. `tell` hears what else the folders hold."""
    others: list[str] = []
    files = [f for path in paths for f in (scan(path, others) if path.is_dir() else [str(path)])]
    if others:
        tell(left_out(others))
    # An inbox may be empty, but a folder of other files is probably the wrong one.
    if not files and any(not name.startswith(".") for name in others):
        raise InvalidInputError(f"there are no audio files in {abridge(paths)}")
    return files


@contextmanager
def tracks_of(sources: Sequence[AudioSource]) -> Iterator[Dataset]:
    """Audio that has no path gets a temporary file, so that it takes the same way as any other."""
    names, files = [], []
    with ExitStack() as stack:
        folder = functools.cache(
            lambda: stack.enter_context(tempfile.TemporaryDirectory(prefix="amuse-py-"))
        )
        for position, source in enumerate(sources):
            if isinstance(source, str | os.PathLike):
                files += (found := audio_files([Path(source)]))
                names += found
                continue
            name = getattr(source, "name", None)
            names.append(name if isinstance(name, str) else f"<audio {position}>")
            files.append(os.path.join(folder(), str(position)))
            with open(files[-1], "wb") as copy:
                shutil.copyfileobj(_readable(source), copy)
        dataset = from_files(files)
        tracks = [replace(track, name=n) for track, n in zip(dataset.tracks, names, strict=True)]
        yield replace(dataset, tracks=tracks)


def _readable(source: Any) -> Any:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise InvalidInputError(
            'predict takes paths, bytes and files opened with "rb". For an array, use '
            "predict_samples."
        )
    if getattr(source, "closed", False):
        raise InvalidInputError("predict was given a file that is already closed")
    return source


def vectors_of(
    recipe: Recipe,
    files: Sequence[str],
    jobs: int | None = None,
    cache: Path | None = None,
    log: EventLog | None = None,
) -> AudioVectors:
    """The vectors of audio files. Those that failed are in `.scheduler.failures`."""
    return _vectors([recipe], from_files(files), jobs, cache, log)[0]


def _vectors(
    recipes: Sequence[Recipe],
    dataset: Dataset,
    jobs: int | None,
    cache: Path | None,
    log: EventLog | None,
    time_limit: float | None = None,
) -> list[AudioVectors]:
    """Only a worker can be stopped, so a `time_limit` sends even a little work to one."""
    started = time.time()
    with ExitStack() as stack:
        pool = stack.enter_context(closing(LocalPool(jobs)))
        if cache:
            store = Store(cache.absolute())
        elif len(dataset) <= FEW_FILES and not time_limit:
            store = MemoryStore(Path(os.devnull))
        else:
            store = Store(
                Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="amuse-py-")))
            )
        scheduler = TrackScheduler(store, pool, log or EventLog(quiet=True))
        vectors = [AudioVectors(scheduler, dataset, [CopySpec(r.loading)], r) for r in recipes]
        scheduler.look_up()
        pending = [job.track.files[0] for job in scheduler.jobs()]
        little = len(pending) <= FEW_FILES or sum(map(os.path.getsize, pending)) <= FEW_BYTES
        if little and not time_limit:
            scheduler.run(None, InProcess())
        else:
            scheduler.run(Options.time_limit if time_limit is None else time_limit)
        if cache:
            tidy(store, scheduler.caches, Options.cache_limit, started)
    return vectors


def check_failures(vectors: Vectors) -> None:
    """A caller in Python expects a row for each file, and is warned of odd files."""
    if failed := vectors.scheduler.failed():
        raise InvalidInputError(*(f"{failure['path']}: {failure['reason']}" for failure in failed))
    for track in vectors.scheduler.flags():
        warnings.warn(f"{track['path']}: {'; '.join(track['flags'])}", stacklevel=3)


def classify_files(
    model: Model | Tagger,
    dataset: Dataset,
    *,
    jobs: int | None = None,
    cache: Path | None = None,
    log: EventLog | None = None,
    min_confidence: float = 0,
    windows: bool = False,
    failed_rows: bool = False,
    time_limit: float | None = None,
) -> PredictionTables:
    check_request(model, min_confidence, windows)
    recipe = audio_recipe(recipe_of_model(model))
    recipes = [recipe, recipe.profiling]
    screening = Screening(*_vectors(recipes, dataset, jobs, cache, log, time_limit))
    return PredictionTables(model, screening, {}, min_confidence, failed_rows)


def check_request(model: Model | Tagger, min_confidence: float, windows: bool) -> None:
    """Refuse to ask a model for a confidence or for windows that it lacks."""
    check_min_confidence(min_confidence, isinstance(model, Tagger) or model.is_calibrated)
    if windows and isinstance(model, Model):
        check_windows(model.recipe)
