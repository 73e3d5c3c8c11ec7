"""Feeds units of work to an executor in batches, and retries them after a worker crashes."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor, WorkerDiedError, WorkerLostError

U = TypeVar("U")
R = TypeVar("R")

BATCH_SECONDS = 1.0
"""Long enough to hide the cost of a job, short enough that a kill loses little."""
JOBS_PER_SECOND = 25
"""With many workers, batches grow so that the coordinator handles no more than this."""
MAX_BATCH = 1024
WARN_INTERVAL = 120
"""Seconds between reports that there are no workers."""
MAX_STRIKES, DEATH, LOSS = 4, 2, 1
"""A unit fails once two workers have crashed on it, or a cluster has lost four that ran it."""


@dataclass(frozen=True)
class WorkerCrash:
    """Stands in for a result, and says how the last worker that tried the unit ended."""

    seconds: float
    signal: str
    lost: bool

    def passed(self, time_limit: float | None) -> bool:
        """Whether the worker ended itself because this limit had passed."""
        return bool(time_limit and self.seconds >= time_limit and not (self.signal or self.lost))


class _Batch(NamedTuple):
    first: int
    stop: int
    strikes: int = 0


class _Backlog:
    """The units that wait: retries first, then the rest in batches of a fitting size."""

    def __init__(self, total: int) -> None:
        self.total, self.position, self.size = total, 0, 1
        self.retry_queue: deque[_Batch] = deque()

    def __len__(self) -> int:
        return self.total - self.position + len(self.retry_queue)

    def take(self, slots: int) -> _Batch:
        if self.retry_queue:
            return self.retry_queue.popleft()
        # Batches shrink towards the end, so that the workers finish together.
        first, share = self.position, max(1, len(self) // (2 * slots))
        self.position += min(self.size, share)
        return _Batch(first, self.position)

    def resize(self, batch: _Batch, seconds: float, slots: int) -> None:
        aim = max(BATCH_SECONDS, slots / JOBS_PER_SECOND)
        fitting = int(aim * (batch.stop - batch.first) / max(seconds, 1e-6))
        self.size = max(1, min(fitting, 4 * self.size, MAX_BATCH))

    def retry(self, batch: _Batch, lost: bool) -> bool:
        """Queue a batch whose worker ended, unless it has had all its chances.

        It stays whole after a first loss, which is usually the end of a walltime.
        """
        strikes = batch.strikes + (LOSS if lost else DEATH)
        if strikes == LOSS:
            self.retry_queue.append(batch._replace(strikes=strikes))
        elif strikes < MAX_STRIKES:
            self.retry_queue.extend(
                _Batch(n, n + 1, strikes) for n in range(batch.first, batch.stop)
            )
        return strikes < MAX_STRIKES


def dispatch(
    executor: Executor,
    units: Sequence[U],
    work: Callable[[Sequence[U]], R],
    log: EventLog,
    stage: str | None,
) -> Iterator[tuple[Sequence[U], R | WorkerCrash]]:
    """Have workers call `work(batch)` over all units; yield each batch with its result.

    Progress is shown under the name of the `stage`, if there is one.
    """
    backlog = _Backlog(len(units))
    running: dict[Future[R], tuple[_Batch, float]] = {}
    had_workers = reported = time.monotonic()
    with log.progress(stage, len(units)) if stage else nullcontext(lambda _: None) as advance:
        while backlog or running:
            log.raise_if_cancelled()
            slots = executor.slots(len(backlog) + len(running))
            while backlog and len(running) < slots:
                batch, started = backlog.take(slots), time.monotonic()
                job = partial(work, units[batch.first : batch.stop])
                running[executor.submit(job)] = batch, started
            if slots:
                had_workers = reported = time.monotonic()
            elif time.monotonic() - reported > WARN_INTERVAL:
                reported = time.monotonic()
                log.info(_waiting(reported - had_workers), "no_workers")
            if not running:
                time.sleep(0.05)
            for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                batch, started = running.pop(future)
                count, seconds = batch.stop - batch.first, time.monotonic() - started
                try:
                    result: R | WorkerCrash = future.result()
                    backlog.resize(batch, seconds, slots)
                except WorkerDiedError as error:
                    result = WorkerCrash(seconds, str(error), isinstance(error, WorkerLostError))
                    log.record("worker_died", units=count, **vars(result))
                    if backlog.retry(batch, result.lost):
                        continue
                advance(count)
                yield units[batch.first : batch.stop], result


def _waiting(seconds: float) -> str:
    return (
        f"warning: there have been no workers for {seconds / 60:.0f} minutes. Look at the queue "
        "and the workers' logs. Ctrl-C keeps finished work."
    )
