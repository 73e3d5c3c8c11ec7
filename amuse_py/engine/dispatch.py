"""Feeds units of work to an executor in batches, and finds the unit to blame for a crash."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from amuse_py.engine.executor import Executor, WorkerDiedError, WorkerLostError
from amuse_py.engine.journal import Journal

U = TypeVar("U")
R = TypeVar("R")

BATCH_SECONDS = 1.0
"""Long enough to hide the cost of a job, short enough that a kill loses little."""
JOBS_A_SECOND = 25
"""With many workers, batches grow so that the coordinator handles no more than this."""
LARGEST_BATCH = 1024
PATIENCE = 120
"""Seconds between reports that there are no workers."""
GUILTY, DEATH, LOSS = 4, 2, 1
"""A unit is blamed when two workers die of it, or when a cluster loses four that run it."""


@dataclass(frozen=True)
class Died:
    """In place of a result: how the last worker that tried the unit ended."""

    seconds: float
    signal: str
    lost: bool


class _Batch(NamedTuple):
    first: int
    stop: int
    guilt: int = 0


class _Backlog:
    """The units that wait: suspects first, then the rest in batches of a fitting size."""

    def __init__(self, total: int) -> None:
        self.total, self.position, self.size = total, 0, 1
        self.suspects: deque[_Batch] = deque()

    def __len__(self) -> int:
        return self.total - self.position + len(self.suspects)

    def take(self, slots: int) -> _Batch:
        if self.suspects:
            return self.suspects.popleft()
        # Batches shrink towards the end, so that the workers finish together.
        first, share = self.position, max(1, len(self) // (2 * slots))
        self.position += min(self.size, share)
        return _Batch(first, self.position)

    def learn(self, batch: _Batch, seconds: float, slots: int) -> None:
        aim = max(BATCH_SECONDS, slots / JOBS_A_SECOND)
        fitting = int(aim * (batch.stop - batch.first) / max(seconds, 1e-6))
        self.size = max(1, min(fitting, 4 * self.size, LARGEST_BATCH))

    def retry(self, batch: _Batch, lost: bool) -> bool:
        """Queue a batch whose worker ended, unless it has had all its chances.

        It stays whole after a first loss, which is usually the end of a walltime.
        """
        guilt = batch.guilt + (LOSS if lost else DEATH)
        if guilt == LOSS:
            self.suspects.append(batch._replace(guilt=guilt))
        elif guilt < GUILTY:
            self.suspects.extend(_Batch(n, n + 1, guilt) for n in range(batch.first, batch.stop))
        return guilt < GUILTY


def dispatch(
    executor: Executor,
    units: Sequence[U],
    work: Callable[[Sequence[U]], R],
    journal: Journal,
    label: str,
) -> Iterator[tuple[Sequence[U], R | Died]]:
    """Have workers call `work(batch)` over all units; yield each batch with its result."""
    backlog = _Backlog(len(units))
    running: dict[Future[R], tuple[_Batch, float]] = {}
    staffed = reported = time.monotonic()
    with journal.progress(label, len(units)) as advance:
        while backlog or running:
            slots = executor.slots(len(backlog) + len(running))
            while backlog and len(running) < slots:
                batch, started = backlog.take(slots), time.monotonic()
                job = partial(work, units[batch.first : batch.stop])
                running[executor.submit(job)] = batch, started
            if slots:
                staffed = reported = time.monotonic()
            elif time.monotonic() - reported > PATIENCE:
                reported = time.monotonic()
                journal.say(_waiting(reported - staffed), "no_workers")
            if not running:
                time.sleep(0.05)
            for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                batch, started = running.pop(future)
                count, seconds = batch.stop - batch.first, time.monotonic() - started
                try:
                    result: R | Died = future.result()
                    backlog.learn(batch, seconds, slots)
                except WorkerDiedError as error:
                    result = Died(seconds, str(error), isinstance(error, WorkerLostError))
                    journal.record("worker_died", units=count, **vars(result))
                    if backlog.retry(batch, result.lost):
                        continue
                advance(count)
                yield units[batch.first : batch.stop], result


def _waiting(seconds: float) -> str:
    return (
        f"warning: there have been no workers for {seconds / 60:.0f} minutes. Look at the queue "
        "and the workers' logs. Ctrl-C keeps finished work."
    )
