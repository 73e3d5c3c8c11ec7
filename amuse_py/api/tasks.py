"""Runs and checks whole tasks."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from amuse_py.api.documents import document_of
from amuse_py.api.plugins import PathLike, PluginSource, load_registry
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.parallel.dask.config import read_cluster_file
from amuse_py.parallel.events import EventLog, Progress
from amuse_py.parallel.executor import Executor
from amuse_py.parallel.local import LocalPool
from amuse_py.plugin import InvalidInputError
from amuse_py.plugin.compiled import compiled_folder
from amuse_py.report.publish import with_report
from amuse_py.results.reader import Results
from amuse_py.runner.execution import Execution
from amuse_py.runner.options import Options
from amuse_py.taskfile.document import Document, read_document
from amuse_py.taskfile.task import read_task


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
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
) -> Results:
    """Run a task file, or a dict in the same form, as `amuse-py exec` does.

    `progress` is called in this thread as work is done. Once `cancel` is set, from any thread, the
    workers stop and `CancelledError` is raised.
    """
    options = Options(output_folder(task, output), Path(cache), shard, time_limit, cache_limit)
    executor = executor or _executor(jobs, scheduler, cluster)
    log = EventLog(quiet=quiet, callback=progress, cancel=cancel)
    set = [set] if isinstance(set, str) else list(set)
    with (
        planned(task, options, set, plugins, executor, log) as execution,
        nullcontext() if shard else with_report(execution.run.writer.folder),
    ):
        return execution.execute()


def _executor(jobs: int | None, scheduler: str | None, cluster: PathLike | None) -> Executor:
    if scheduler is None and cluster is None:
        return LocalPool(jobs)
    from amuse_py.parallel.dask.cluster import ExternalCluster, ManagedCluster
    from amuse_py.parallel.dask.pool import DaskPool

    if cluster is None:
        return DaskPool(ExternalCluster(str(scheduler)), jobs)
    if scheduler is None:
        return DaskPool(ManagedCluster(read_cluster_file(Path(cluster))), jobs)
    raise InvalidInputError("give --scheduler or --cluster, not both")


def output_folder(task: PathLike | Mapping[str, Any], output: PathLike | None) -> Path:
    return Path(output or Path("results", "task" if isinstance(task, Mapping) else Path(task).stem))


@contextmanager
def planned(
    task: PathLike | Mapping[str, Any] | Document,
    options: Options,
    set: Iterable[str],
    plugins: Iterable[PluginSource],
    executor: Executor,
    log: EventLog,
) -> Iterator[Execution]:
    """The checked and planned task. Its workers end with the block."""
    if isinstance(task, Mapping):
        document = document_of(task, options.output / OUTPUT_MARK / "tables")
    else:
        document = task if isinstance(task, Document) else read_document(Path(task))
    # A plugin may import librosa, which fails unless numba has a folder that it can write.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(compiled_folder()))
    with closing(executor):
        validated = read_task(document, load_registry(plugins, log), set)
        yield Execution(validated, options, executor, log)
