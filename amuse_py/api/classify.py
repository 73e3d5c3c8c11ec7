"""Vectors and predictions for audio files, without a task."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from amuse_py.data.dataset import from_files, scan
from amuse_py.engine.executor import InProcess, LocalPool
from amuse_py.engine.journal import Journal
from amuse_py.engine.model import Model
from amuse_py.engine.recipe import Recipe
from amuse_py.engine.sound import Version
from amuse_py.engine.store import Store
from amuse_py.engine.tracks import TrackWork
from amuse_py.engine.vectors import AudioVectors, Vectors
from amuse_py.plugin import InvalidInputError, abridge
from amuse_py.steps.classification import Predictions
from amuse_py.steps.execution import Options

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
    journal: Journal | None = None,
) -> AudioVectors:
    """The vectors of audio files. Those that failed are in `.work.failures`."""
    pool = LocalPool(jobs)
    with tempfile.TemporaryDirectory(prefix="amuse-py-") as scratch, closing(pool):
        store = Store(cache.absolute() if cache else Path(scratch))
        work = TrackWork(store, pool, journal or Journal(quiet=True))
        vectors = AudioVectors(work, from_files(files), [Version(recipe.loading)], recipe)
        work.settle()
        pending = [unit.track.files[0] for unit in work.units()]
        if len(pending) <= FEW_FILES or sum(map(os.path.getsize, pending)) <= FEW_BYTES:
            work.executor = InProcess()
        work.run(Options.time_limit if work.executor is pool else None)
    return vectors


def refuse_failures(vectors: Vectors) -> None:
    """A caller in Python expects a row for each file, and hears of odd files by warnings."""
    if failed := vectors.work.failed():
        raise InvalidInputError(*(f"{failure['path']}: {failure['reason']}" for failure in failed))
    for track in vectors.work.flags():
        warnings.warn(f"{track['path']}: {'; '.join(track['flags'])}", stacklevel=3)


def audio_recipe(model: Model) -> Recipe:
    if model.recipe is None:
        raise InvalidInputError("the model was trained on ready vectors, so it cannot read audio")
    return model.recipe


def classify_files(
    model: Model, files: Sequence[str], jobs: int | None = None, journal: Journal | None = None
) -> Predictions:
    return Predictions(model, vectors_of(audio_recipe(model), files, jobs, journal=journal), {})
