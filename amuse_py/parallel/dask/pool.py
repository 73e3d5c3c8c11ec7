"""Dask as an executor. One thread of ours talks to the cluster; jobs go to checked workers only."""

import asyncio
import logging
import pickle
import threading
import time
import uuid
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from amuse_py.parallel.dask.cluster import Cluster
from amuse_py.parallel.dask.subprocesses import release, run_in_subprocess
from amuse_py.parallel.executor import MANY, WorkerDiedError, WorkerLostError, checked_jobs, pickled
from amuse_py.parallel.worker_check import WorkerCheck, WorkerMismatchError
from amuse_py.plugin import AmuseError
from amuse_py.plugin.errors import one_line

R = TypeVar("R")

POLL_SECONDS = 0.2
REFUSED_SECONDS = 60
"""How long a run that has lost its workers waits while all the others are refused."""
PARTING_SECONDS = 5
"""How long a run that ends waits for each of the cluster's answers."""


class DaskPool:
    """Runs at most `jobs` jobs at once on a cluster, which starts only when there is work."""

    def __init__(self, cluster: Cluster, jobs: int | None = None) -> None:
        self.cluster, self.jobs = cluster, checked_jobs(jobs) or MANY
        self.session: _Session | None = None

    def prepare(self, worker_check: WorkerCheck) -> None:
        self.worker_check = worker_check

    def slots(self, wanted: int = MANY) -> int:
        self.session = self.session or _Session(self.cluster, self.worker_check)
        self.session.wanted = min(wanted, self.jobs)
        if self.session.failure:
            raise self.session.failure
        return min(self.session.slots, self.jobs)

    def submit(self, job: Callable[[], R]) -> "futures.Future[R]":
        assert self.session, "ask for slots first"
        return self.session.submit(pickled(job))

    def close(self) -> None:
        if self.session:
            self.session.close()
            self.session = None


@dataclass(eq=False)
class _DaskWorker:
    address: str
    threads: int
    verified: bool = False
    gone: bool = False
    tasks: set[Any] = field(default_factory=set)


class _Call:
    """Unpickling this makes the call. A scheduler so needs no amuse-py, and a worker that lacks
    it fails the task instead of losing its connection."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class _Session:
    """One connection, from start to end. Only its own thread changes the workers."""

    def __init__(self, cluster: Cluster, worker_check: WorkerCheck) -> None:
        self.cluster, self.worker_check = cluster, worker_check
        self.check = pickle.dumps(worker_check.code.enforce)
        self.name = uuid.uuid4().hex
        self.wanted = self.slots = 0
        self.admitted = False
        self.last_usable = time.monotonic()
        """When the cluster last had, or awaited, a worker that is not refused."""
        self.failure: Exception | None = None
        self.workers: dict[str, _DaskWorker] = {}
        self.refusals: dict[str, None] = {}
        self.probes: set[asyncio.Task[None]] = set()
        self.free: asyncio.LifoQueue[_DaskWorker] = asyncio.LifoQueue()
        self.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop = self.runner.get_loop()
        self.stopped = asyncio.Event()
        self.thread = threading.Thread(target=self._live, daemon=True)
        self.thread.start()

    def submit(self, job: bytes) -> "futures.Future[Any]":
        return asyncio.run_coroutine_threadsafe(self._on_any(job), self.loop)

    def close(self) -> None:
        if self.thread.is_alive():
            self.loop.call_soon_threadsafe(self.stopped.set)
            self.thread.join()

    def _live(self) -> None:
        from distributed.utils import silence_logging_cmgr

        with silence_logging_cmgr(logging.CRITICAL + 1), self.runner:
            self.runner.run(self._until_stopped())

    async def _until_stopped(self) -> None:
        serving = asyncio.create_task(self._serve())
        await self.stopped.wait()
        serving.cancel()
        await asyncio.wait([serving])

    async def _serve(self) -> None:
        try:
            async with self.cluster.client(self.worker_check.store) as self.client:
                try:
                    while True:
                        await self.cluster.scale(self.wanted, self.worker_check.log)
                        await self._survey()
                        await asyncio.sleep(POLL_SECONDS)
                finally:
                    await self._leave()
        except AmuseError as error:
            self.failure = error
        except Exception as error:
            self.failure = AmuseError(f"{self.cluster} failed: {one_line(error)}")

    async def _leave(self) -> None:
        with suppress(Exception):  # Workers also end a run's processes by themselves.
            call = pickle.dumps(_Call(release, self.name))
            released = self.client.run(pickle.loads, call, on_error="ignore")
            await asyncio.wait_for(released, PARTING_SECONDS)

    async def _survey(self) -> None:
        """Check the workers that have joined, and take the jobs from those that have left."""
        self._need_scheduler()
        threads = await self.client.nthreads()
        for address in threads.keys() - self.workers.keys():
            self.workers[address] = _DaskWorker(address, threads[address])
            self.probes.add(asyncio.create_task(self._admit(self.workers[address])))
        for address in self.workers.keys() - threads.keys():
            worker = self.workers.pop(address)
            worker.gone = True
            self.slots -= worker.threads * worker.verified
            self.worker_check.log.record("worker_left", address=address)
            await self.client.cancel(list(worker.tasks))
        for probe in [probe for probe in self.probes if probe.done()]:
            self.probes.remove(probe)
            probe.result()
        only_refused = self.workers and self.refusals and not (self.slots or self.probes)
        if not only_refused or (self.admitted and self.cluster.awaits_workers()):
            self.last_usable = time.monotonic()
        elif not self.admitted or time.monotonic() - self.last_usable > REFUSED_SECONDS:
            raise AmuseError(*self.refusals, f"no worker of {self.cluster} can do this task")

    async def _admit(self, worker: _DaskWorker) -> None:
        if problem := await self._problem(worker):
            self.refusals[problem] = None
            self.worker_check.log.record("worker_refused", address=worker.address, reason=problem)
        elif not worker.gone:
            self.worker_check.log.record("worker", address=worker.address, cores=worker.threads)
            worker.verified = self.admitted = True
            self.slots += worker.threads
            for _ in range(worker.threads):
                self.free.put_nowait(worker)
        for problem in self.refusals if self.admitted else ():
            self.worker_check.log.warn(f"{problem}. It gets no work; the log has its address.")

    async def _problem(self, worker: _DaskWorker) -> str | None:
        with self.worker_check.probe() as probe:
            try:
                await self._on(worker, pickled(probe))
            except WorkerMismatchError as error:
                return str(error)
            except WorkerLostError:
                worker.gone = True
            except WorkerDiedError:
                return "a worker ended while it was being checked"
            except Exception as error:
                return f"a worker cannot run amuse-py ({one_line(error)})"
        return None

    async def _on_any(self, job: bytes) -> Any:
        while (worker := await self.free.get()).gone:
            pass
        try:
            return await self._on(worker, job)
        finally:
            self.free.put_nowait(worker)

    async def _on(self, worker: _DaskWorker, job: bytes) -> Any:
        from distributed import KilledWorker

        call = pickle.dumps(_Call(run_in_subprocess, self.name, self.check, job))
        key = f"amuse_py-{uuid.uuid4().hex}"
        self._need_scheduler()
        task = self.client.submit(pickle.loads, call, key=key, workers=[worker.address])
        worker.tasks.add(task)
        try:
            result, error = pickle.loads(await task)
        except (KilledWorker, futures.CancelledError) as lost:
            self._need_scheduler()
            raise WorkerLostError from lost
        finally:
            worker.tasks.remove(task)
        if isinstance(error, WorkerDiedError) and str(error) == "SIGTERM":
            raise WorkerLostError  # A queue ends a job by sending this to all its processes.
        if error:
            raise error
        return result

    def _need_scheduler(self) -> None:
        if self.client.status != "running":
            raise AmuseError(f"{self.cluster} has gone. Finished work is kept; run the task again.")
