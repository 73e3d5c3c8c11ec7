"""Feeds units of work to an executor in batches, and finds the unit to blame for a crash."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from amuse_py.engine.executor import Executor, WorkerDiedError
from amuse_py.engine.journal import Journal
from amuse_py.plugin import AmuseError

U = TypeVar("U")
R = TypeVar("R")

BATCH_SECONDS = 1.0
"""Long enough to hide the cost of a job, short enough that a kill loses little."""
LARGEST_BATCH = 512
HOPELESS = 12
"""So many units that kill their workers, before any succeeds, show a fault of the machine."""
PATIENCE = 120
"""Seconds between reports that there are no workers."""


@dataclass(frozen=True)
class Died:
    """In place of a result: the unit cost two workers their lives."""

    seconds: float


class _Running(NamedTuple):
    first: int
    stop: int
    started: float
    suspect: bool


def dispatch(
    executor: Executor,
    units: Sequence[U],
    job: Callable[[Sequence[U]], Callable[[], R]],
    journal: Journal,
    label: str,
) -> Iterator[tuple[Sequence[U], R | Died]]:
    """Run `job(batch)` over all units, and yield each batch with its result as it ends."""
    running: dict[Future[R], _Running] = {}
    suspects: deque[int] = deque()
    position = blamed = succeeded = 0
    size = 1
    idle_since = time.monotonic()
    with journal.progress(label, len(units)) as advance:
        while position < len(units) or suspects or running:
            slots = executor.slots()
            while len(running) < slots and (suspects or position < len(units)):
                if suspect := bool(suspects):
                    first = suspects.popleft()
                    stop = first + 1
                else:
                    # Batches shrink towards the end, so that the workers finish together.
                    share = max(1, (len(units) - position) // (2 * slots))
                    first, stop = position, position + min(size, share)
                    position = stop
                started = time.monotonic()
                running[executor.submit(job(units[first:stop]))] = _Running(
                    first, stop, started, suspect
                )
            if slots:
                idle_since = time.monotonic()
            elif time.monotonic() - idle_since > PATIENCE:
                journal.warn(
                    f"There have been no workers for {PATIENCE // 60} minutes; still waiting."
                )
                idle_since = time.monotonic()
            if not running:
                time.sleep(0.2)
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                first, stop, started, suspect = running.pop(future)
                seconds = time.monotonic() - started
                try:
                    result: R | Died = future.result()
                    succeeded += 1
                    fitting = int(BATCH_SECONDS * (stop - first) / max(seconds, 1e-6))
                    size = max(1, min(fitting, 4 * size, LARGEST_BATCH))
                except WorkerDiedError as error:
                    journal.record("worker_died", units=stop - first, seconds=seconds)
                    if not suspect:
                        suspects.extend(range(first, stop))
                        continue
                    blamed += 1
                    if blamed >= HOPELESS and not succeeded:
                        raise AmuseError(f"every worker dies: {error}") from error
                    result = Died(seconds)
                advance(stop - first)
                yield units[first:stop], result
