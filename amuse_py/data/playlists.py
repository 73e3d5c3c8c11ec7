"""M3U playlists."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO


def write_m3u(file: IO[bytes], tracks: Iterable[str]) -> None:
    """These audio files in UTF-8, each once, by paths that hold from anywhere."""
    paths = dict.fromkeys(map(os.path.abspath, tracks))
    # A line break in a name would begin an entry of its own, which could be any URL.
    entries = (path if path.splitlines() == [path] else Path(path).as_uri() for path in paths)
    file.write("\n".join(["#EXTM3U", *entries, ""]).encode(errors="surrogateescape"))
