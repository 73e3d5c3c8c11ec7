"""Predictions for audio files, without a task."""

import tempfile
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
from amuse_py.engine.vectors import AudioVectors
from amuse_py.plugin import InvalidInputError, abridge
from amuse_py.steps.classification import Predictions
from amuse_py.steps.execution import Options

FEW = 4
"""So many files are done sooner than a worker starts."""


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
    here = len(files) <= FEW
    executor = InProcess() if here else LocalPool(jobs)
    with tempfile.TemporaryDirectory(prefix="amuse-py-") as scratch, closing(executor):
        work = TrackWork(
            Store(cache.absolute() if cache else Path(scratch)),
            executor,
            journal or Journal(quiet=True),
        )
        vectors = AudioVectors(work, from_files(files), [Version(recipe.loading)], recipe)
        work.settle()
        work.run(None if here else Options.time_limit)
    return vectors


def classify_files(
    model: Model, files: Sequence[str], jobs: int | None = None, journal: Journal | None = None
) -> Predictions:
    if model.recipe is None:
        raise InvalidInputError("the model was trained on ready vectors, so it cannot read audio")
    return Predictions(model, vectors_of(model.recipe, files, jobs, journal=journal), {})
