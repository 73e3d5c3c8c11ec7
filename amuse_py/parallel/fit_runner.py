"""Runs fits in workers under a time limit. A fit that crashes or hangs ends the run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from amuse_py.parallel.dispatch import WorkerCrash, dispatch
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor
from amuse_py.plugin import AmuseError
from amuse_py.plugin.deadline import DEADLINE

U = TypeVar("U")
R = TypeVar("R")

TRACKS_PER_FIT = 12
"""A fit may take as long as this many tracks: six hours by default."""


@dataclass(frozen=True)
class FitRunner:
    executor: Executor
    log: EventLog
    track_limit: float | None
    """The seconds that one track may take."""

    def map(
        self,
        work: Callable[[Sequence[U]], R],
        units: Sequence[U],
        stage: str | None,
        title: Callable[[U], str],
    ) -> Iterator[tuple[Sequence[U], R]]:
        """Each batch of units with its result. `title` names a unit in an error."""
        limit = (self.track_limit or 0) * TRACKS_PER_FIT
        limited = partial(_within, limit, work)
        for batch, result in dispatch(self.executor, units, limited, self.log, stage):
            if not isinstance(result, WorkerCrash):
                yield batch, result
            elif result.passed(limit):
                raise AmuseError(
                    f"{title(batch[0])} did not end within {limit:g} s, which is "
                    f"{TRACKS_PER_FIT} times the --time-limit"
                )
            else:
                raise AmuseError(f"{title(batch[0])} crashed its worker or ran out of memory")


def _within(seconds: float, work: Callable[[Sequence[U]], R], batch: Sequence[U]) -> R:
    with DEADLINE.lifted():
        DEADLINE.set(seconds)
        return work(batch)
