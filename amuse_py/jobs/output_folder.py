"""The output folder. It knows the hash of each file that it wrote, and destroys no other content.

Each writer appends the hashes to a listing of its own before the file appears. The listings are
therefore right after a killed run, and need no lock between workers or shards.
"""

import json
import os
import re
import shutil
import threading
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import IO

from amuse_py.cache.digests import digest, hash_file
from amuse_py.data.atomic import disk_error, replacing, revalidate
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.plugin import InvalidInputError, abridge

OUTDATED = ".outdated"
PROCESS = uuid.uuid4().hex
"""Tells this process from one with the same id on another host or at another time."""
OUTSIDE = re.compile(r"^([/\\]|\w:)|(^|[/\\])\.\.[/\\]")
"""A listing that came with someone else's results must not lead out of the folder."""
UNSAFE = re.compile(r"[^\w.+=,@() -]")


def file_name(text: str) -> str:
    """Text as one harmless file name on any system."""
    safe = UNSAFE.sub("_", text).strip(". ") or "_"
    return safe if len(safe.encode()) <= 150 else f"{safe[:35]}_{digest(text)[:8]}"


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with `_2`, `_3` after any that repeats an earlier one in whatever case."""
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

    def check(self, names: Iterable[str]) -> None:
        """Refuse to take the place of a file that we did not write."""
        new = set(names).difference(self.hashes())
        present = {name for name in new if os.path.lexists(self.path / name)}
        # Another shard may have written some of them in the meantime.
        if present and (foreign := sorted(present.difference(self.hashes()))):
            raise InvalidInputError(
                f"{self.path} holds files that amuse-py did not write and will not overwrite: "
                f"{abridge(foreign)}. Move them, or choose another --output."
            )

    def names_of(self, paths: Iterable[str]) -> set[str]:
        """The names within this folder of the paths that lie in it, by whatever link."""
        real = cache(os.path.realpath)
        inside = os.path.join(real(str(self.path)), "")
        files = (os.path.join(real(parent), name) for parent, name in map(os.path.split, paths))
        return {f.removeprefix(inside).replace(os.sep, "/") for f in files if f.startswith(inside)}

    def reserve(self, names: Collection[str]) -> list[str]:
        """See that writing these files destroys nothing. Returns the new names of edited files."""
        self.check(names)
        return [self._keep(name) for name in self.edited(names)]

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Write a reserved file."""
        with replacing(self.path / name, self.scratch) as file:
            yield file
            file.close()
            self.record({name: [hash_file(file.name)]})

    def edited(self, names: Iterable[str]) -> list[str]:
        """The files among our own whose content is none that we wrote."""
        hashes, edited = self.hashes(), []
        for name in sorted(hashes.keys() & names):
            try:
                if hash_file(self.path / name) not in hashes[name]:
                    edited.append(name)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise disk_error(f"{self.path / name} cannot be read", error) from error
        return edited

    def files(self) -> list[str]:
        """The files that we wrote and that are still there, apart from our hidden ones."""
        visible = (name for name in self.hashes() if not name.startswith(f"{OUTPUT_MARK}/"))
        return sorted(name for name in visible if os.path.isfile(os.path.join(self.path, name)))

    def rename(self, new_names: Mapping[str, str]) -> None:
        """Rename all of these files, or none of them."""
        hashes, done = self.hashes(), []
        self.record({new: hashes.get(old, ()) for old, new in new_names.items()})
        for old, new in new_names.items():
            try:
                with suppress(FileNotFoundError):  # Another run was quicker.
                    os.replace(self.path / old, self.path / new)
                    done.append(old)
            except OSError as error:
                for name in done:
                    os.replace(self.path / new_names[name], self.path / name)
                raise disk_error(f"{self.path / old} cannot be replaced", error) from error

    def remove(self, names: Collection[str]) -> None:
        """Remove the files among these that we wrote and that nobody has edited."""
        for name in (self.hashes().keys() & names).difference(self.edited(names)):
            with suppress(OSError):
                (self.path / name).unlink()

    def remove_temporary(self) -> None:
        """Remove what killed runs left half written."""
        shutil.rmtree(self.scratch, ignore_errors=True)

    def hashes(self) -> dict[str, set[str]]:
        """For each file that we wrote, the hashes that it may have if nobody has edited it."""
        hashes: dict[str, set[str]] = defaultdict(set)
        for listing in self._listings():
            with suppress(OSError, ValueError):  # A killed writer leaves half a line.
                if listing.suffix == ".json":  # Earlier releases listed only the names.
                    for name in json.loads(listing.read_bytes()):
                        hashes.setdefault(name, set())
                    continue
                for line in listing.read_bytes().splitlines():
                    for name, written in json.loads(line).items():
                        hashes[name].update(written)
        return {name: hashes[name] for name in hashes if not OUTSIDE.search(name)}

    def record(self, hashes: Mapping[str, Iterable[str]]) -> None:
        """Note that files with these hashes are about to be written."""
        listing = self._own_listing()
        try:
            listing.parent.mkdir(parents=True, exist_ok=True)
            with listing.open("ab") as file:
                file.write(_line(hashes))
        except OSError as error:
            raise disk_error(f"{listing} cannot be written", error) from error

    def merge_listings(self) -> None:
        """Replace the listings by one, without the files that are gone."""
        others = set(self._listings()) - {self._own_listing()}
        hashes = self.hashes()
        present = (name for name in hashes if os.path.exists(os.path.join(self.path, name)))
        with replacing(self._own_listing(), self.scratch) as file:
            file.write(_line({name: hashes[name] for name in present}))
        for listing in others:
            with suppress(OSError):
                listing.unlink()

    def _keep(self, name: str) -> str:
        """Give an edited file a name that is not ours, such as `suggestions.edited.csv`."""
        stem, extension = os.path.splitext(name.removesuffix(OUTDATED))
        marks = ("edited" if number == 1 else f"edited_{number}" for number in count(1))
        names = (f"{stem}.{mark}{extension}" for mark in marks)
        kept = next(new for new in names if not os.path.lexists(self.path / new))
        try:
            os.rename(self.path / name, self.path / kept)
        except OSError as error:
            raise disk_error(f"{self.path / name} cannot be replaced", error) from error
        return kept

    def _listings(self) -> list[Path]:
        revalidate(self.scratch)
        return list((self.path / OUTPUT_MARK).glob("*.json*"))

    def _own_listing(self) -> Path:
        writer = digest(PROCESS, os.getpid(), threading.get_ident())
        return self.path / OUTPUT_MARK / f"hashes-{writer}.jsonl"


def _line(hashes: Mapping[str, Iterable[str]]) -> bytes:
    return json.dumps({name: sorted(written) for name, written in hashes.items()}).encode() + b"\n"
