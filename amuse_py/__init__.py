"""amuse-py: music classification from task files. See docs/guides/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amuse_py.api.applications import (
        check_classes,
        label_key,
        read_number,
        stream_audio,
        write_playlist,
        write_table,
    )
    from amuse_py.api.arrays import degrade, extract, extract_frames, read_audio, separate
    from amuse_py.api.datasets import load_dataset, read_steps
    from amuse_py.api.estimators import AmuseClassifier, AmuseRegressor
    from amuse_py.api.fitting import fit
    from amuse_py.api.models import Model, catalogue, load_model
    from amuse_py.api.tasks import run
    from amuse_py.api.vectorizer import Vectorizer
    from amuse_py.api.vectors import vectorize
    from amuse_py.audio import open_container
    from amuse_py.cli.common import exit_on_error
    from amuse_py.data.dataset import Dataset, Track
    from amuse_py.jobs.dataset_vectors import DatasetVectors
    from amuse_py.models.answers import Answers
    from amuse_py.parallel.events import Progress
    from amuse_py.parallel.local import LocalPool
    from amuse_py.plugin import AmuseError, CancelledError, InvalidInputError
    from amuse_py.results.reader import Results, open_results

__all__ = [
    "AmuseClassifier",
    "AmuseError",
    "AmuseRegressor",
    "Answers",
    "CancelledError",
    "Dataset",
    "DatasetVectors",
    "InvalidInputError",
    "LocalPool",
    "Model",
    "Progress",
    "Results",
    "Track",
    "Vectorizer",
    "catalogue",
    "check_classes",
    "degrade",
    "exit_on_error",
    "extract",
    "extract_frames",
    "fit",
    "label_key",
    "load_dataset",
    "load_model",
    "open_container",
    "open_results",
    "read_audio",
    "read_number",
    "read_steps",
    "run",
    "separate",
    "stream_audio",
    "vectorize",
    "write_playlist",
    "write_table",
]

_HOMES = {
    "api.applications": (
        "check_classes",
        "label_key",
        "read_number",
        "stream_audio",
        "write_playlist",
        "write_table",
    ),
    "audio": ("open_container",),
    "cli.common": ("exit_on_error",),
    "api.arrays": ("degrade", "extract", "extract_frames", "read_audio", "separate"),
    "api.datasets": ("load_dataset", "read_steps"),
    "api.vectors": ("vectorize",),
    "data.dataset": ("Dataset", "Track"),
    "jobs.dataset_vectors": ("DatasetVectors",),
    "models.answers": ("Answers",),
    "parallel.local": ("LocalPool",),
    "api.estimators": ("AmuseClassifier", "AmuseRegressor"),
    "api.fitting": ("fit",),
    "api.models": ("Model", "catalogue", "load_model"),
    "api.tasks": ("run",),
    "parallel.events": ("Progress",),
    "results.reader": ("Results", "open_results"),
    "api.vectorizer": ("Vectorizer",),
    "plugin": ("AmuseError", "CancelledError", "InvalidInputError"),
}


def __getattr__(name: str) -> Any:
    """Load each part on first use, so that the command line starts at once."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"amuse_py.{module}"), name)
    raise AttributeError(f"module 'amuse_py' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
