"""What an executor offers, how many CPUs a run may use, and the executor without workers."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from amuse_py.parallel.threads import one_thread
from amuse_py.parallel.worker_check import WorkerCheck
from amuse_py.plugin import InvalidInputError
from amuse_py.plugin.compiled import private_numba_cache

R = TypeVar("R")

MANY = 1 << 30
QUEUE_CPUS = ("SLURM_CPUS_PER_TASK", "LSB_DJOB_NUMPROC", "NSLOTS", "NCPUS", "PBS_NUM_PPN")


class WorkerDiedError(Exception):
    """The process that ran a job ended. The text is the signal that ended it, if one did."""


class WorkerLostError(WorkerDiedError):
    """A cluster lost the worker, as at the end of its walltime; the job is seldom at fault."""


class Executor(Protocol):
    """Runs picklable jobs. Jobs put results in the store and return only a short summary."""

    def prepare(self, worker_check: WorkerCheck) -> None:
        """Learn what the run needs of a worker. Nothing may start before `slots` is called."""

    def slots(self, wanted: int = MANY) -> int:
        """How many jobs can run at this moment; more than `wanted` would be of no use."""

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        """Start a job. Its future raises `WorkerDiedError` if the worker is lost."""

    def close(self) -> None:
        """Stop every job at once and leave no process behind."""


def granted_cpus() -> int:
    """The CPUs that affinity, the cgroup and a batch queue leave to this process."""
    import loky

    granted = (os.environ.get(name, "") for name in QUEUE_CPUS)
    return max(1, min([loky.cpu_count(), *(int(count) for count in granted if count.isdecimal())]))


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

    def prepare(self, worker_check: WorkerCheck) -> None:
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
