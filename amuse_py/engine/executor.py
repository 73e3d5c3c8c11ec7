"""Where jobs run: worker processes on this machine, or the calling process."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from amuse_py.environment import WORKER_ENVIRONMENT

R = TypeVar("R")

WORKER_LIFE = 1800
"""Seconds after which a worker is replaced, so that no native leak grows without end."""


class WorkerDiedError(Exception):
    """The process that ran a job crashed, was killed or passed the time limit."""


class Executor(Protocol):
    """Runs picklable jobs. Jobs put results in the store and return only a short account."""

    def slots(self) -> int:
        """How many jobs can run at this moment. The dispatcher never submits more."""

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        """Start a job. Its future raises `WorkerDiedError` if the worker is lost."""

    def close(self) -> None:
        """Stop every job at once and leave no process behind."""


def granted_cpus() -> int:
    """The CPUs that affinity, the cgroup and Slurm leave to this process."""
    import loky

    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(1, min(loky.cpu_count(), int(slurm) if slurm.isdecimal() else 1 << 30))


class InProcess:
    """Runs each job at once in the calling process: quick to start, but a crash ends the run."""

    def slots(self) -> int:
        return 1

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        future: Future[R] = Future()
        future.set_result(job())
        return future

    def close(self) -> None:
        pass


@dataclass
class _Worker:
    pool: Any
    born: float
    job: Future[Any] | None = None


class LocalPool:
    """Worker processes, each in a pool of its own so that one's death costs no other its job."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs
        self.workers: list[_Worker] = []

    def slots(self) -> int:
        self.jobs = self.jobs or granted_cpus()
        return self.jobs

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        from loky import BrokenProcessPool

        future: Future[R] = Future()

        def relay(inner: Future[R]) -> None:
            error = inner.exception()
            if isinstance(error, BrokenProcessPool):
                future.set_exception(WorkerDiedError(str(error)))
            elif error:
                future.set_exception(error)
            else:
                future.set_result(inner.result())

        worker = self._idle()
        worker.job = future
        try:
            worker.pool.submit(job).add_done_callback(relay)
        except BrokenProcessPool as error:
            future.set_exception(WorkerDiedError(str(error)))
        return future

    def close(self) -> None:
        while self.workers:
            self._retire(self.workers[-1])

    def _idle(self) -> _Worker:
        import loky

        for worker in [w for w in self.workers if w.job is None or w.job.done()]:
            died = worker.job and isinstance(worker.job.exception(), WorkerDiedError)
            if not died and time.monotonic() - worker.born < WORKER_LIFE:
                return worker
            self._retire(worker)
        # loky restarts a worker whose memory has grown, which needs no word to the user.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        pool = loky.ProcessPoolExecutor(
            1, initializer=_serve, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
        )
        self.workers.append(_Worker(pool, time.monotonic()))
        return self.workers[-1]

    def _retire(self, worker: _Worker) -> None:
        self.workers.remove(worker)
        worker.pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
