"""The executor that runs jobs in worker processes on this machine."""

import os
import pickle
import re
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from amuse_py.environment import ONE_THREAD
from amuse_py.parallel.executor import MANY, WorkerDiedError, checked_jobs, granted_cpus, pickled
from amuse_py.parallel.worker import init_worker, run_job, spawning
from amuse_py.parallel.worker_check import WorkerCheck

R = TypeVar("R")

WORKER_LIFE = 1800
"""Seconds after which a worker is replaced, so that no native leak grows without end."""


TRUSTED_SECONDS = 60
"""A local worker that starts this early in a run is taken to have the run's code."""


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
        self.worker_check: WorkerCheck | None = None
        self.check = b""

    def prepare(self, worker_check: WorkerCheck) -> None:
        self.worker_check, self.check = worker_check, b""

    def slots(self, wanted: int = MANY) -> int:
        self.jobs = self.jobs or granted_cpus()
        return self.jobs

    def submit(self, job: Callable[[], R]) -> "Future[R]":
        if self.worker_check and not self.check:
            # Code edited during a run would put its results under the old code's keys.
            check = partial(self.worker_check.code.enforce, after=time.time() + TRUSTED_SECONDS)
            self.check = pickle.dumps(check)
        return self.start(partial(run_job, self.check, pickled(job)))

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
        warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while", UserWarning)
        pool = loky.ProcessPoolExecutor(
            1, initializer=init_worker, initargs=(os.getpid(),), env=ONE_THREAD
        )
        self.workers.append(_Worker(pool, time.monotonic()))
        return self.workers[-1]

    def _retire(self, worker: _Worker) -> None:
        self.workers.remove(worker)
        worker.pool.shutdown(kill_workers=True)
