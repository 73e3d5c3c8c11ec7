"""The time limit of a worker process. Passing it ends the process, even inside native code."""

import faulthandler
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

GRACE = 0.25
"""Setting the timer starts a thread, so quick tracks share one that runs this much longer."""


class Deadline:
    def __init__(self) -> None:
        self.seconds: float | None = None
        self.since = 0.0

    def set(self, seconds: float | None) -> None:
        """Allow this long from now; None or 0 lifts the limit."""
        if seconds and (seconds != self.seconds or time.monotonic() - self.since > GRACE):
            self.since = time.monotonic()
            faulthandler.dump_traceback_later(seconds + GRACE, exit=True, file=self._nowhere)
        elif self.seconds and not seconds:
            faulthandler.cancel_dump_traceback_later()
        self.seconds = seconds

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Lift the limit for work such as compiling. The time starts anew afterwards."""
        seconds = self.seconds
        self.set(None)
        try:
            yield
        finally:
            self.set(seconds)

    @cached_property
    def _nowhere(self) -> int:
        return os.open(os.devnull, os.O_WRONLY)


DEADLINE = Deadline()
