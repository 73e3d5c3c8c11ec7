"""Vectors and predictions for audio files, without a task."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from amuse_py.cache.store import MemoryStore, Store
from amuse_py.data.dataset import from_files, scan
from amuse_py.jobs.dataset_plan import audio_recipe
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.jobs.vectors import AudioVectors, Vectors
from amuse_py.models.model import Model
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import InProcess
from amuse_py.parallel.local import LocalPool
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import InvalidInputError, abridge
from amuse_py.results.prediction_tables import PredictionTables, check_min_confidence
from amuse_py.runner.options import Options

FEW_FILES, FEW_BYTES = 4, 8 << 20
"""So little is done sooner than a worker starts."""


def audio_files(paths: Sequence[Path]) -> list[str]:
    """The files, and the audio in the folders."""
    files = [file for path in paths for file in (scan(path, []) if path.is_dir() else [str(path)])]
    if not files:
        raise InvalidInputError(f"there are no audio files in {abridge(paths)}")
    return files


def vectors_of(
    recipe: Recipe,
    files: Sequence[str],
    jobs: int | None = None,
    cache: Path | None = None,
    log: EventLog | None = None,
) -> AudioVectors:
    """The vectors of audio files. Those that failed are in `.scheduler.failures`."""
    with ExitStack() as stack:
        pool = stack.enter_context(closing(LocalPool(jobs)))
        if cache:
            store = Store(cache.absolute())
        elif len(files) <= FEW_FILES:
            store = MemoryStore(Path(os.devnull))
        else:
            store = Store(
                Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="amuse-py-")))
            )
        scheduler = TrackScheduler(store, pool, log or EventLog(quiet=True))
        vectors = AudioVectors(scheduler, from_files(files), [CopySpec(recipe.loading)], recipe)
        scheduler.look_up()
        pending = [job.track.files[0] for job in scheduler.jobs()]
        if len(pending) <= FEW_FILES or sum(map(os.path.getsize, pending)) <= FEW_BYTES:
            scheduler.run(None, InProcess())
        else:
            scheduler.run(Options.time_limit)
    return vectors


def check_failures(vectors: Vectors) -> None:
    """A caller in Python expects a row for each file, and is warned of odd files."""
    if failed := vectors.scheduler.failed():
        raise InvalidInputError(*(f"{failure['path']}: {failure['reason']}" for failure in failed))
    for track in vectors.scheduler.flags():
        warnings.warn(f"{track['path']}: {'; '.join(track['flags'])}", stacklevel=3)


def classify_files(
    model: Model,
    files: Sequence[str],
    jobs: int | None = None,
    log: EventLog | None = None,
    min_confidence: float = 0,
) -> PredictionTables:
    check_min_confidence(min_confidence, model.is_calibrated)
    vectors = vectors_of(audio_recipe(model.recipe), files, jobs, log=log)
    return PredictionTables(model, vectors, {}, min_confidence)
