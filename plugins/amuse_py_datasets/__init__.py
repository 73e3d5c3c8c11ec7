"""First-party plugins: datasets."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_datasets.mixtures import Mixtures
from amuse_py_datasets.notes import NoteSource


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [Mixtures, NoteSource]
