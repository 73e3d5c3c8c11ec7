"""Runs and checks whole tasks."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.api.plugins import PathLike, PluginSource, load_registry
from amuse_py.data import export
from amuse_py.engine.executor import Executor, LocalPool
from amuse_py.engine.journal import Journal
from amuse_py.plugin import InvalidInputError, suggest
from amuse_py.plugin.compiled import compiled_folder
from amuse_py.report.publish import reporting
from amuse_py.steps.execution import Execution, Options
from amuse_py.taskfile.cluster_file import read_cluster_file
from amuse_py.taskfile.document import Document, read_document
from amuse_py.taskfile.task import read_task


@dataclass(frozen=True)
class Results:
    """A finished run. `results["validation/scores"]` is that table, as a `pyarrow.Table`."""

    output: Path
    record: Mapping[str, Any]
    """The content of `run.json`."""
    tables: Mapping[str, export.Results]

    def __getitem__(self, name: str) -> export.Results:
        if name not in self.tables:
            raise KeyError(f"no table is called '{name}'. {suggest(name, self.tables)}")
        return self.tables[name]

    @property
    def ok(self) -> bool:
        """Whether no more tracks failed than `max_failures` allows."""
        return self.record["status"] == "done"


def run(
    task: PathLike | Mapping[str, Any],
    *,
    output: PathLike | None = None,
    cache: PathLike = Options.cache,
    jobs: int | None = None,
    set: Iterable[str] = (),
    plugins: Iterable[PluginSource] = (),
    shard: tuple[int, int] | None = None,
    scheduler: str | None = None,
    cluster: PathLike | None = None,
    time_limit: float | None = Options.time_limit,
    cache_limit: float = Options.cache_limit,
    executor: Executor | None = None,
    quiet: bool = False,
) -> Results:
    """Run a task file, or a dict in the same form, as `amuse-py exec` does."""
    options = Options(output_folder(task, output), Path(cache), shard, time_limit, cache_limit)
    executor = executor or _executor(jobs, scheduler, cluster)
    with (
        planned(task, options, set, plugins, executor, Journal(quiet=quiet)) as execution,
        reporting(execution),
    ):
        execution.execute()
    return Results(options.output, execution.record, execution.run.tables)


def _executor(jobs: int | None, scheduler: str | None, cluster: PathLike | None) -> Executor:
    if scheduler is None and cluster is None:
        return LocalPool(jobs)
    from amuse_py.engine.cluster import OwnCluster, RunningCluster
    from amuse_py.engine.dask_pool import DaskPool

    if cluster is None:
        return DaskPool(RunningCluster(str(scheduler)), jobs)
    if scheduler is None:
        return DaskPool(OwnCluster(read_cluster_file(Path(cluster))), jobs)
    raise InvalidInputError("give --scheduler or --cluster, not both")


def output_folder(task: PathLike | Mapping[str, Any], given: PathLike | None) -> Path:
    return Path(given or Path("results", "task" if isinstance(task, Mapping) else Path(task).stem))


@contextmanager
def planned(
    task: PathLike | Mapping[str, Any],
    options: Options,
    set: Iterable[str],
    plugins: Iterable[PluginSource],
    executor: Executor,
    journal: Journal,
) -> Iterator[Execution]:
    """The checked and planned task. Its workers end with the block."""
    if isinstance(task, Mapping):
        document = Document(json.loads(json.dumps(task, default=_as_json)))
    else:
        document = read_document(Path(task))
    # A plugin may import librosa, which fails unless numba has a folder that it can write.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(compiled_folder()))
    with closing(executor):
        changes = [set] if isinstance(set, str) else set
        validated = read_task(document, load_registry(plugins, journal), changes)
        yield Execution(validated, options, executor, journal)


def _as_json(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InvalidInputError(
        f"a task cannot hold a {type(value).__name__}. Give text, numbers, paths, lists and dicts."
    )
