"""Writes that leave either the whole new file or the old one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from amuse_py.plugin import AmuseError


class DiskError(AmuseError):
    """A write failed, as on a full disk. It stops the run, since no track is to blame."""


@contextmanager
def replacing(path: Path, scratch: Path) -> Iterator[IO[bytes]]:
    """A file that becomes `path` once it is complete. `scratch` is a folder on the same disk."""
    temporary = scratch / f"{uuid.uuid4().hex}.tmp"
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            yield file
        os.replace(temporary, path)
    except OSError as error:
        raise DiskError(f"{path} cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
