"""Where Dask workers come from: a scheduler that is running, or a cluster that we start."""

import asyncio
import os
import re
import shlex
import sys
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from amuse_py.cache.store import Store, touch
from amuse_py.data.atomic import DiskError
from amuse_py.parallel.dask.config import ClusterFile
from amuse_py.parallel.dask.queues import has_ended, job_class, queue_options
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import granted_cpus
from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py.plugin.errors import one_line

LOOPBACK = "127.0.0.1"
HTTP = f"{LOOPBACK}:0"
"""Dask always opens an HTTP port, which TLS does not cover."""
SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}
RETRY_SECONDS = 60
"""The pause after the queue has refused a job, as at a site's limit."""
STATUS_SECONDS = 20
"""How often the queue is asked about the jobs that have not joined."""
MAX_FAILED_JOBS = 2
"""With no worker at all, the run ends once each of its jobs has failed this often."""


class Cluster(Protocol):
    def client(self, store: Store) -> AbstractAsyncContextManager[Any]:
        """An asynchronous `distributed.Client`. What was started for it ends with it."""

    def awaits_workers(self) -> bool:
        """Whether more workers are known to be on their way."""

    async def scale(self, wanted: int, log: EventLog) -> None:
        """Called every moment with the number of cores that the run could use."""


class ExternalCluster:
    """Somebody else's. TLS credentials come from Dask's own configuration."""

    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"(\w+://)?\S+:\d{1,5}/?", address):
            raise InvalidInputError(f"'{address}' is no scheduler's address like tls://node:8786")
        _require("distributed")
        self.address = address

    def __str__(self) -> str:
        return f"the scheduler at {self.address}"

    @asynccontextmanager
    async def client(self, store: Store) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            try:
                client = _client(self.address)
                stack.push_async_callback(client.close)  # Also if it never connects.
                await client
            except Exception as error:
                advice = (
                    " Set ca-file and client under distributed.comm.tls in Dask's configuration."
                    if self.address.startswith("tls:")
                    else ""
                )
                raise AmuseError(
                    f"{self} cannot be reached ({one_line(error)}).{advice}"
                ) from error
            yield client

    def awaits_workers(self) -> bool:
        return False

    async def scale(self, wanted: int, log: EventLog) -> None:
        pass


class ManagedCluster:
    """A scheduler in this process and a worker for each job, all behind temporary credentials."""

    def __init__(self, file: ClusterFile) -> None:
        _require("distributed", "dask_jobqueue", "cryptography")
        if file.type != "local":
            self.kind = job_class(file.type)
        self.file = file
        self.cores = file.cores or max(1, granted_cpus() // file.jobs)
        self.jobs: dict[str, Any] = {}
        self.joined: set[str] = set()
        self.paused_until = self.asked = 0.0
        self.failed_jobs = 0

    def __str__(self) -> str:
        return f"the {self.file.type} cluster"

    @asynccontextmanager
    async def client(self, store: Store) -> AsyncIterator[Any]:
        import dask
        from distributed import Scheduler, Security

        self.security = Security.temporary()
        local = self.file.type == "local"
        place = {"host": LOOPBACK} if local else {"interface": self.file.interface}
        async with AsyncExitStack() as stack:
            stack.enter_context(dask.config.set(SETTINGS))
            if not local:
                self.credentials = stack.enter_context(_credentials(self.security, store))
            self.scheduler = await stack.enter_async_context(
                Scheduler(port=self.file.port, **place, **self._safety)
            )
            stack.push_async_callback(self._cancel_jobs)
            yield await stack.enter_async_context(_client(self.scheduler.address, self.security))

    def awaits_workers(self) -> bool:
        return bool(self.jobs.keys() - self.joined)

    async def _drop_failed_jobs(self, log: EventLog) -> None:
        """A job that ends before its worker joins would otherwise keep its place for ever."""
        if self.file.type == "local" or time.monotonic() - self.asked < STATUS_SECONDS:
            return
        for name in sorted(self.jobs.keys() - self.joined):
            if await has_ended(self.file.type, id := self.jobs[name].job_id):
                await self.jobs.pop(name).close()
                self.failed_jobs += 1
                cause = f"ended before its worker joined; see its log in {self.file.logs}"
                if self.failed_jobs >= MAX_FAILED_JOBS * self.file.jobs and not self.joined:
                    raise AmuseError(f"job {id}, like every job before it, {cause}")
                log.warn(f"job {id} {cause}")
        self.asked = time.monotonic()

    async def scale(self, wanted: int, log: EventLog) -> None:
        """Replace jobs that have ended. Those that run are kept, so that no stage queues again."""
        present = {worker.name for worker in self.scheduler.workers.values()}
        for name in self.joined - present:
            await self.jobs.pop(name).close()
        self.joined = present & self.jobs.keys()
        if self.joined:
            self.failed_jobs = 0
        await self._drop_failed_jobs(log)
        enough = min(self.file.jobs, -(-wanted // self.cores))
        if len(self.jobs) >= enough or time.monotonic() < self.paused_until:
            return
        name = f"amuse-py-{uuid.uuid4().hex[:8]}"
        job = self.jobs[name] = self._local(name) if self.file.type == "local" else self.job(name)
        starting = asyncio.ensure_future(job)
        try:
            await asyncio.shield(starting)
        except (OSError, RuntimeError, ValueError) as error:
            del self.jobs[name]
            said = " ".join(str(error).rpartition("stdout:")[2].replace("stderr:", "").split())
            if not self.jobs:
                raise AmuseError(f"no {self.file.type} job could be started: {said}") from error
            log.warn(f"a job was refused, so there are fewer workers: {said}")
            self.paused_until = time.monotonic() + RETRY_SECONDS
        else:
            if id := getattr(job, "job_id", None):
                log.info(f"submitted job {id}; its log will be in {self.file.logs}", "job")
        finally:
            await asyncio.wait([starting])  # A job can be cancelled only once it has its id.

    def job(self, name: str) -> Any:
        """A dask-jobqueue job, not yet submitted."""
        file = self.file
        touch(self.credentials)
        secret = shlex.quote(str(self.credentials))
        settings = (f"DASK_{key.upper().replace('.', '__')}={to}" for key, to in SETTINGS.items())
        options = {
            "job_name": "amuse-py",
            # Dask can hang as it stops. As the job's own process, the queue is sure to kill it.
            "python": shlex.join(["exec", "env", *settings, sys.executable]),
            "log_directory": file.logs,
            "memory": file.memory,
            "walltime": file.walltime,
            "queue": file.queue,
            "interface": file.interface,
            **queue_options(file, self.cores),
            "job_script_prologue": list(file.prologue) or None,
        }
        # One worker a job is enough, as each of its threads hands tracks to a process of its own.
        fixed = {
            "cores": self.cores,
            "processes": 1,
            "nanny": False,
            "protocol": "tls",
            "worker_command": "distributed.cli.dask_worker",
            "worker_extra_args": [
                *("--no-dashboard", "--dashboard-address", HTTP),
                *("--tls-ca-file", secret, "--tls-cert", secret, "--tls-key", secret),
                *file.worker_arguments,
            ],
        }
        try:
            return self.kind(self.scheduler.address, name, **options | file.options, **fixed)
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"dask-jobqueue refuses the cluster file: {error}") from error

    def _local(self, name: str) -> Any:
        from distributed import Worker

        return Worker(
            self.scheduler.address,
            name=name,
            nthreads=self.cores,
            host=LOOPBACK,
            memory_limit=0,
            **self._safety,
        )

    @property
    def _safety(self) -> dict[str, Any]:
        secure = {"protocol": "tls", "security": self.security}
        return {**secure, "dashboard": False, "dashboard_address": HTTP}

    async def _cancel_jobs(self) -> None:
        jobs, self.jobs, self.joined = self.jobs, {}, set()
        await asyncio.gather(*(job.close() for job in jobs.values()), return_exceptions=True)


def _require(*modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise InvalidInputError(
            f"a cluster needs {', '.join(missing)}. Install amuse-py with its extra 'cluster', "
            "as in: pip install '.[cluster]'"
        )


def _client(address: str, security: Any = None) -> Any:
    from distributed import Client

    return Client(address, security=security, asynchronous=True, set_as_default=False)


@contextmanager
def _credentials(security: Any, store: Store) -> Iterator[Path]:
    """A file with the key and the certificate that workers can reach and only this user can read.

    It is scratch, so one that a killed run leaves is pruned.
    """
    path = store.scratch / f"{uuid.uuid4().hex}.tmp"
    try:
        try:
            store.scratch.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "w") as file:
                if path.stat().st_mode & 0o077:
                    raise AmuseError(f"others could read a cluster's key in {store.folder}")
                file.write(security.tls_worker_key + security.tls_worker_cert)
        except OSError as error:
            raise DiskError(f"{path} cannot be written: {error.strerror}") from error
        yield path
    finally:
        with suppress(OSError):
            path.unlink()
