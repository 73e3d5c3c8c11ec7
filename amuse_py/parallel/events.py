"""Messages, progress and cancellation of a run: on the terminal, in the log and by callback."""

import json
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO, Any, NamedTuple

from amuse_py.plugin import CancelledError

LINE_SECONDS = 10
"""How often progress is written where there is no terminal."""
CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text in which nothing from a file name or a label can steer the terminal."""
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


class Progress(NamedTuple):
    """How far one stage of a run has come."""

    stage: str
    """`hashing`, `examples`, `tracks`, `search` or `fits`."""
    done: int
    total: int


class EventLog:
    def __init__(
        self,
        *,
        quiet: bool = False,
        callback: Callable[[Progress], object] | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        self.quiet, self.callback, self.cancel = quiet, callback, cancel
        self.file: IO[str] | None = None
        self.warnings: list[str] = []
        self.notes: list[str] = []

    def raise_if_cancelled(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError("the run was cancelled. Finished work is kept.")

    def record(self, event: str, **fields: Any) -> None:
        if file := self.file:
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            with suppress(OSError):  # A full disk is reported where results are written.
                file.write(json.dumps({"time": now, "event": event, **fields}) + "\n")
                file.flush()

    def info(self, text: str, event: str = "message") -> None:
        self.record(event, text=text)
        if not self.quiet:
            print(printable(text), file=sys.stderr, flush=True)

    def note(self, text: str) -> None:
        """Tell the user something that bears on how to read the results."""
        if text not in self.notes:
            self.notes.append(text)
            self.info(f"note: {text}", "note")

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self.info(f"warning: {text}", "warning")

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Show the progress of `total` units; the function that it gives counts finished ones."""
        start = shown = time.monotonic()
        done, first, since = 0, 0, start
        if self.callback and total:
            self.callback(Progress(label, 0, total))
        with self._bar(label, total) as bar:

            def advance(units: int) -> None:
                nonlocal done, shown, first, since
                done += units
                now = time.monotonic()
                if not first:  # Queueing and compiling say nothing about the pace.
                    first, since = done, now
                if bar:
                    bar(units)
                if self.callback:
                    self.callback(Progress(label, done, total))
                if done == total or now - shown > LINE_SECONDS:
                    shown = now
                    self.record("progress", stage=label, done=done, total=total)
                    if not (bar or self.quiet):
                        line = f"{label}: {done:,} of {total:,} in {now - start:,.1f} s"
                        if first < done < total:
                            left = (now - since) * (total - done) / (done - first)
                            line += f", about {left:,.0f} s left"
                        print(line, file=sys.stderr, flush=True)

            yield advance

    @contextmanager
    def _bar(self, label: str, total: int) -> Iterator[Callable[[int], None] | None]:
        if self.quiet or not total or not sys.stderr.isatty():
            yield None
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description:<8}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
        )
        console = Console(stderr=True)
        with progress.Progress(*columns, console=console, refresh_per_second=4) as bars:
            task = bars.add_task(label, total=total)
            yield lambda units: bars.advance(task, units)
