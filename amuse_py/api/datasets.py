"""Lists tracks as a `dataset` step does, for use from Python."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from amuse_py.api.audio_sources import dataset_of_paths
from amuse_py.api.documents import document_of
from amuse_py.api.plugins import PathLike, PluginSource, installed, load_registry
from amuse_py.audio import SUFFIXES
from amuse_py.data.dataframes import is_dataframe
from amuse_py.data.dataset import Dataset, Track, from_files
from amuse_py.data.tags import read_tags, with_tags
from amuse_py.plugin import InvalidInputError, Parameters
from amuse_py.runner.options import Options
from amuse_py.runner.plan import plan_steps
from amuse_py.taskfile.document import read_document
from amuse_py.taskfile.task import read_task

DatasetSource: TypeAlias = Dataset | PathLike | Mapping[str, Any] | Iterable[PathLike | Track]


def load_dataset(
    source: DatasetSource,
    *,
    cache: PathLike = Options.cache,
    plugins: Iterable[PluginSource] = (),
) -> Dataset:
    """The `tracks` of a folder, a table or DataFrame, a list of files or a `dataset` step's keys.

    Their tags and other columns are in `metadata`. Tags are remembered in `cache`.
    """
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str | os.PathLike) and _is_audio_file(Path(source)):
        source = [source]
    if isinstance(source, str | os.PathLike):
        source = {"folder" if os.path.isdir(source) else "table": os.fspath(source)}
    elif is_dataframe(source):
        source = {"table": source}
    if not isinstance(source, Mapping):
        return _listed(list(source))
    registry = load_registry(plugins) if plugins else installed()
    with tempfile.TemporaryDirectory(prefix="amuse-py-") as tables:
        document = document_of({"steps": [{"type": "dataset", **source}]}, Path(tables))
        try:
            (step,) = plan_steps(read_task(document, registry), Path(cache).absolute())
        except InvalidInputError as error:
            # The caller has no task, so a message begins with the key alone.
            messages = (text.removeprefix(f"{document.name}: steps[0]") for text in error.args)
            raise InvalidInputError(*(message.lstrip(".: ") for message in messages)) from None
    return step.values[0].dataset


def read_steps(task: PathLike, *, plugins: Iterable[PluginSource] = ()) -> list[dict[str, Any]]:
    """The keys that each step of a task file gives, with paths that hold from any folder.

    Where a step has axes, its first combination counts.
    """
    parsed = read_task(read_document(Path(task).absolute()), load_registry(plugins))
    parsed.refuse_if_invalid()
    steps = []
    for params in (step.variants[0].params for step in parsed.steps):
        stated = params.model_fields_set - {"id", "input", "seed"}
        keys = {key: value for key, value in Parameters.spec(params).items() if key in stated}
        steps.append({"type": params.name, **keys})
    return steps


def _is_audio_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _listed(items: list[PathLike | Track]) -> Dataset:
    if not all(isinstance(item, str | os.PathLike | Track) for item in items):
        raise InvalidInputError("a list of tracks holds paths of audio files, or `Track`s")
    paths = [Path(item) for item in items if not isinstance(item, Track)]
    if len(paths) == len(items):
        return with_tags(dataset_of_paths(paths), lambda files: list(map(read_tags, files)))
    dataset = from_files([i.name if isinstance(i, Track) else os.fspath(i) for i in items])
    pairs = zip(items, dataset.tracks, strict=True)
    return replace(dataset, tracks=[i if isinstance(i, Track) else file for i, file in pairs])
