"""The output folder. It knows which files it wrote, and touches no others."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from amuse_py.cache.digests import digest
from amuse_py.data.atomic import DiskError, replacing, revalidate
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.plugin import InvalidInputError, abridge

OUTDATED = ".outdated"
TRACK_FILES = "tracks-"
"""Begins the listings of files that depend on one track alone, and so outlast a failed run."""
UNSAFE = re.compile(r"[^\w.+=,@() -]")


def file_name(text: str) -> str:
    """Text as one harmless file name on any system."""
    safe = UNSAFE.sub("_", text).strip(". ") or "_"
    return safe if len(safe.encode()) <= 150 else f"{safe[:35]}_{digest(text)[:8]}"


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with `_2`, `_3` after those that even a case-blind disk has seen before."""
    taken: set[str] = set()
    last: dict[str, int] = {}
    unique = []
    for name in names:
        candidate = name
        while candidate.casefold() in taken:
            last[name] = last.get(name, 1) + 1
            candidate = f"{name}_{last[name]}"
        taken.add(candidate.casefold())
        unique.append(candidate)
    return unique


@dataclass(frozen=True)
class OutputFolder:
    """Files go by names relative to the folder, with forward slashes."""

    path: Path

    @property
    def scratch(self) -> Path:
        return self.path / OUTPUT_MARK / "scratch"

    def check(self, names: Iterable[str]) -> list[str]:
        """Refuse to take the place of a file that we did not write; the names that are new."""
        new = sorted(set(names) - self._reserved())
        present = {name for name in new if os.path.lexists(self.path / name)}
        # Another shard may have reserved and written some of them in the meantime.
        if present and (foreign := sorted(present - self._reserved())):
            raise InvalidInputError(
                f"{self.path} holds files that amuse-py did not write and will not overwrite: "
                f"{abridge(foreign)}. Move them, or choose another --output."
            )
        return new

    def check_inputs(self, names: Collection[str], inputs: Iterable[str]) -> None:
        """Refuse to take the place of a file that the run reads, even one that we wrote."""
        real, written = cache(os.path.realpath), {name.rpartition("/")[2] for name in names}
        inside = os.path.join(real(str(self.path)), "")
        # Few of a large collection's files end like one of ours, and only those are resolved.
        alike = (file for file in inputs if file.rpartition(os.sep)[2] in written)
        files = (os.path.join(real(parent), name) for parent, name in map(os.path.split, alike))
        ours = {file.removeprefix(inside) for file in files if file.startswith(inside)}
        if both := sorted(name for name in ours if name.replace(os.sep, "/") in names):
            raise InvalidInputError(
                f"the task reads files in {self.path} that it would also write: "
                f"{abridge(both)}. Choose another --output, or another id for the step."
            )

    def reserve(self, names: Iterable[str], listing: str = "") -> None:
        """Record the names as ours before any is written, so that a killed run can resume."""
        if new := self.check(names):
            with self.open(f"{OUTPUT_MARK}/{listing}{digest(new)}.json") as file:
                file.write(json.dumps(new, indent=0).encode())

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Write a reserved file."""
        with replacing(self.path / name, self.scratch) as file:
            yield file

    def left_over(self, names: Collection[str]) -> list[str]:
        """The files that earlier runs wrote, other than these."""
        return sorted(n for n in self._reserved().difference(names) if (self.path / n).exists())

    def results(self) -> list[str]:
        """Our files that speak for a whole run: all but its log and those of single tracks."""
        names = self._reserved() - self._reserved(TRACK_FILES)
        other = (OUTDATED, ".jsonl", ".wav", ".flac")
        return sorted(n for n in names if not n.endswith(other) and (self.path / n).is_file())

    def mark_outdated(self, names: Collection[str]) -> None:
        """Rename files, so that nothing takes them for results of the latest run."""
        self.reserve(name + OUTDATED for name in names)
        self.rename((name, name + OUTDATED) for name in names)

    def rename(self, pairs: Iterable[tuple[str, str]]) -> None:
        for old, new in pairs:
            try:
                with suppress(FileNotFoundError):  # Another run was quicker.
                    os.replace(self.path / old, self.path / new)
            except OSError as error:
                raise DiskError(f"{self.path / old} cannot be renamed: {error.strerror}") from error

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(OSError):
                (self.path / name).unlink()

    def remove_temporary(self) -> None:
        """Remove what killed runs left half written."""
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _reserved(self, listing: str = "") -> set[str]:
        ours: set[str] = set()
        revalidate(self.scratch)
        for file in (self.path / OUTPUT_MARK).glob(f"{listing}*.json"):
            with suppress(OSError, ValueError):
                ours.update(json.loads(file.read_bytes()))
        return ours
