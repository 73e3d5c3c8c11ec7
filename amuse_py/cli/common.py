"""What the commands share: options, exit statuses, and errors as messages."""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

UNFINISHED, INVALID, TRACKS_FAILED, NOT_MET = 1, 2, 3, 4
MAX_ERRORS = 40
UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}

Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE.py", help="Also load the plugins in this file. May be repeated."
    ),
]
Cache = Annotated[Path, typer.Option(metavar="DIR", help="Where computed results are kept.")]
DEFAULT_CACHE = Path(".amuse-cache")


def say(text: str) -> None:
    from amuse_py.parallel.events import printable

    print(printable(text), file=sys.stderr)


@contextmanager
def exit_on_error(when_stopped: str = "Stopped.") -> Iterator[None]:
    """Turn our errors, Ctrl-C and SIGTERM into a message and an exit status."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from amuse_py.plugin import AmuseError, InvalidInputError

        try:
            yield
        except AmuseError as error:
            for problem in error.args[:MAX_ERRORS]:
                say(f"error: {problem}")
            if len(error.args) > MAX_ERRORS:
                say(f"... and {len(error.args) - MAX_ERRORS:,} more errors")
            status = INVALID if isinstance(error, InvalidInputError) else UNFINISHED
            raise typer.Exit(status) from None
    except KeyboardInterrupt:
        say(when_stopped)
        raise typer.Exit(UNFINISHED) from None
    finally:
        signal.signal(signal.SIGTERM, previous)


def parse_size(text: str) -> float:
    """`500MB` or `20G` in bytes."""
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)b?", str(text).strip().lower()):
        return float(match[1]) * UNITS[match[2]]
    raise typer.BadParameter("give a size such as 500MB or 20GB")


def show_size(size: float) -> str:
    unit = max((unit for unit in UNITS if UNITS[unit] <= max(size, 1)), key=UNITS.__getitem__)
    return f"{size / UNITS[unit]:,.1f} {unit.upper()}B" if unit else f"{size:.0f} B"


def show_time(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
