"""Where jobs run: worker processes on this machine, or the calling process."""

import os
import pickle
import re
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from amuse_py.engine.threads import one_thread
from amuse_py.engine.worker import perform, serve, spawning
from amuse_py.environment import WORKER_ENVIRONMENT
from amuse_py.plugin import InvalidInputError
from amuse_py.plugin.compiled import private_numba_cache

if TYPE_CHECKING:
    from amuse_py.engine.preflight import Preflight

R = TypeVar("R")

WORKER_LIFE = 1800
"""Seconds after which a worker is replaced, so that no native leak grows without end."""
TRUSTED_SECONDS = 60
"""A local worker that starts this early in a run is taken to have the run's code."""
MANY = 1 << 30


class WorkerDiedError(Exception):
    """The process that ran a job ended. The text is the signal that ended it, if one did."""


class WorkerLostError(WorkerDiedError):
    """A cluster lost the worker, as at the end of its walltime; the job is seldom at fault."""


class Executor(Protocol):
    """Runs picklable jobs. Jobs put results in the store and return only a short account."""

    def prepare(self, preflight: "Preflight") -> None:
        """Learn what the run needs of a worker. Nothing may start before `slots` is called."""

    def slots(self, wanted: int = MANY) -> int:
        """How many jobs can run at this moment; more than `wanted` would be of no use."""

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        """Start a job. Its future raises `WorkerDiedError` if the worker is lost."""

    def close(self) -> None:
        """Stop every job at once and leave no process behind."""


def granted_cpus() -> int:
    """The CPUs that affinity, the cgroup and Slurm leave to this process."""
    import loky

    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(1, min(loky.cpu_count(), int(slurm) if slurm.isdecimal() else MANY))


def checked_jobs(jobs: int | None) -> int | None:
    if jobs is not None and jobs < 1:
        raise InvalidInputError(f"jobs is {jobs}. Give 1 or more, or None for all CPUs.")
    return jobs


def pickled(job: Callable[[], Any]) -> bytes:
    """A job as bytes, even if its plugins were typed into a notebook."""
    from loky.backend.reduction import dumps

    return bytes(dumps(job))


class InProcess:
    """Runs each job at once in the calling process: quick to start, but a crash ends the run."""

    def prepare(self, preflight: "Preflight") -> None:
        pass

    def slots(self, wanted: int = MANY) -> int:
        return 1

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        private_numba_cache()
        future: Future[R] = Future()
        with one_thread():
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
        self.jobs = checked_jobs(jobs)
        self.workers: list[_Worker] = []
        self.preflight: Preflight | None = None
        self.check = b""

    def prepare(self, preflight: "Preflight") -> None:
        self.preflight, self.check = preflight, b""

    def slots(self, wanted: int = MANY) -> int:
        self.jobs = self.jobs or granted_cpus()
        return self.jobs

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        if self.preflight and not self.check:
            # Code edited during a run would put its results under the old code's keys.
            check = partial(self.preflight.code.enforce, after=time.time() + TRUSTED_SECONDS)
            self.check = pickle.dumps(check)
        return self.start(partial(perform, self.check, pickled(job)))

    def start(self, job: Callable[[], R]) -> "Future[R]":
        """Give a job to an idle worker or a new one, without any check."""
        from loky import BrokenProcessPool

        future: Future[R] = Future()

        def fail(error: BaseException) -> None:
            if isinstance(error, BrokenProcessPool | SystemExit):
                signal = re.search(r"\{(SIG\w+)\(", str(error))
                error = WorkerDiedError(signal[1] if signal else "")
            future.set_exception(error)

        def relay(inner: Future[R]) -> None:
            if error := inner.exception():
                fail(error)
            else:
                future.set_result(inner.result())

        worker = self._idle()
        worker.job = future
        try:
            with spawning():
                worker.pool.submit(job).add_done_callback(relay)
        except BrokenProcessPool as error:
            fail(error)
        return future

    @property
    def busy(self) -> bool:
        return any(worker.job and not worker.job.done() for worker in self.workers)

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
            1, initializer=serve, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
        )
        self.workers.append(_Worker(pool, time.monotonic()))
        return self.workers[-1]

    def _retire(self, worker: _Worker) -> None:
        self.workers.remove(worker)
        worker.pool.shutdown(kill_workers=True)
