"""Writes that leave either the whole new file or the old one."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from amuse_py.plugin import AmuseError

FULL = errno.ENOSPC, errno.EDQUOT


class DiskError(AmuseError):
    """A write failed, as on a full disk. It stops the run, since no track is to blame."""


def disk_error(problem: str, error: OSError) -> DiskError:
    """The problem with its cause, and with advice where the cause is a common one."""
    message = f"{problem}: {error.strerror or error}"
    if error.errno in FULL:
        message += ". Make room and run it again; finished work is kept."
    elif isinstance(error, PermissionError) and os.name == "nt":
        message += ". If it is open in Excel or another program, close it there and try again."
    return DiskError(message)


@contextmanager
def replacing(path: Path, scratch: Path, durable: bool = False) -> Iterator[IO[bytes]]:
    """A file that becomes `path` once it is complete. `scratch` is a folder on the same disk.

    A `durable` one is also complete after a loss of power, at the cost of waiting for the disk.
    """
    temporary = scratch / f"{uuid.uuid4().hex}.tmp"
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        try:
            os.replace(temporary, path)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            os.replace(temporary, path)
        if durable:
            with suppress(OSError):  # Not every file system can flush a folder.
                os.fsync(folder := os.open(path.parent, os.O_RDONLY))
                os.close(folder)
    except OSError as error:
        raise disk_error(f"{path} cannot be written", error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def revalidate(path: Path) -> None:
    """Look afresh at the way to `path`. NFS goes on denying a file that another host has since
    made, for up to a minute or until its folder is opened."""
    for folder in reversed(path.parents[:3]):
        with suppress(OSError):
            os.scandir(folder).close()
