"""The options of a run that are no part of its task: folders, the shard and limits."""

from dataclasses import dataclass
from pathlib import Path

from amuse_py.plugin import InvalidInputError

MAX_TIME_LIMIT = 10_000_000


@dataclass(frozen=True)
class Options:
    output: Path
    cache: Path = Path(".amuse-cache")
    shard: tuple[int, int] | None = None
    time_limit: float | None = 1800
    """Seconds for all the work on one track. A fit may take twelve times as long."""
    cache_limit: float = 50e9
    """Bytes. Past it, a run removes the least recently used entries that it did not use itself."""

    def __post_init__(self) -> None:
        index, count = self.shard or (1, 1)
        if not 1 <= index <= count:
            raise InvalidInputError(f"the shard is {index}/{count}. Give I/N with I from 1 to N.")
        if self.time_limit is not None and not 0 <= self.time_limit <= MAX_TIME_LIMIT:
            raise InvalidInputError(
                f"the time limit is {self.time_limit:g}. Give up to {MAX_TIME_LIMIT:,} seconds, "
                "or 0 for none."
            )
