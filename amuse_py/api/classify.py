"""Vectors and predictions for audio files, without a task."""

import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from amuse_py.api.arrays import recipe_of
from amuse_py.cache.store import MemoryStore, Store
from amuse_py.data.dataset import from_files, left_out, scan
from amuse_py.jobs.dataset_plan import audio_recipe
from amuse_py.jobs.screening import Screening
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.jobs.vectors import AudioVectors, Vectors
from amuse_py.models.model import Model, read_model
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import InProcess
from amuse_py.parallel.local import LocalPool
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import InvalidInputError, Registry, Tagger, abridge, suggest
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
    return _vectors([recipe], files, jobs, cache, log)[0]


def _vectors(
    recipes: Sequence[Recipe],
    files: Sequence[str],
    jobs: int | None,
    cache: Path | None,
    log: EventLog | None,
) -> list[AudioVectors]:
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
        dataset = from_files(files)
        vectors = [AudioVectors(scheduler, dataset, [CopySpec(r.loading)], r) for r in recipes]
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


def find_model(path: Path, registry: Registry) -> Model | Tagger:
    """The model in a file, or else the ready model of that name."""
    ready = {} if path.is_file() else registry.models()
    if str(path) in ready:
        found = ready[str(path)]
        return found if isinstance(found, Tagger) else read_model(found, registry)
    if ready and path.name == str(path) and not path.suffix and not path.exists():
        raise InvalidInputError(
            f"{path} is no file and no ready model. {suggest(path.name, ready)}"
        )
    return read_model(path, registry)


def recipe_of_model(model: Model | Tagger) -> Recipe:
    if isinstance(model, Model):
        return audio_recipe(model.recipe)
    processing = {"window": {"seconds": model.seconds}, "statistics": "mean"}
    return recipe_of({"features": model}, processing)


def classify_files(
    model: Model | Tagger,
    files: Sequence[str],
    jobs: int | None = None,
    log: EventLog | None = None,
    min_confidence: float = 0,
    windows: bool = False,
) -> PredictionTables:
    check_request(model, min_confidence, windows)
    recipe = recipe_of_model(model)
    screening = Screening(*_vectors([recipe, recipe.profiling], files, jobs, None, log))
    return PredictionTables(model, screening, {}, min_confidence)


def check_request(model: Model | Tagger, min_confidence: float, windows: bool) -> None:
    """Refuse to ask a model for a confidence or for windows that it lacks."""
    check_min_confidence(min_confidence, isinstance(model, Tagger) or model.is_calibrated)
    if windows and isinstance(model, Model):
        check_windows(model.recipe)
