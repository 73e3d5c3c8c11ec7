"""Checks that a worker has the run's code and sees its files, before it gets any work."""

import os
import platform
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module, metadata
from operator import attrgetter
from pathlib import Path

from amuse_py.cache.code_hash import code_of, framework_code, versions
from amuse_py.cache.file_hashes import stat_signature
from amuse_py.cache.store import Store
from amuse_py.data.atomic import replacing, revalidate
from amuse_py.parallel.events import EventLog
from amuse_py.plugin import AmuseError, Plugin, Registry, abridge
from amuse_py.plugin.errors import one_line
from amuse_py.plugin.registry import GROUP

SAMPLED_FILES = 16


class WorkerMismatchError(AmuseError):
    """A worker would compute something else than the run expects, or could not deliver it."""


@dataclass(frozen=True)
class CodeFingerprint:
    """The code of a run, in a form that a worker can compare with its own."""

    releases: Mapping[str, str]
    fingerprints: Mapping[str, str]
    """The code hashes of the framework and of each plugin package."""
    plugins: Mapping[str, tuple[str, str]]
    """The module and the name of one class in each plugin package."""
    folders: Sequence[str]
    """Where plugins lie that are not installed."""

    def enforce(self, after: float = 0) -> None:
        """From the time `after` on, raise unless this process has the same code."""
        if time.time() < after:
            return
        sys.path += [folder for folder in self.folders if folder not in sys.path]
        releases = _releases()
        other = [
            f"{name} {releases.get(name, 'missing')} instead of {self.releases.get(name, 'none')}"
            for name in sorted({*releases, *self.releases})
            if releases.get(name) != self.releases.get(name)
        ]
        if other:
            raise WorkerMismatchError(f"a worker has {abridge(other)}")
        fingerprints = _fingerprints({package: self._class(package) for package in self.plugins})
        if other := [
            name for name, ours in self.fingerprints.items() if fingerprints[name] != ours
        ]:
            raise WorkerMismatchError(
                f"a worker has other code for {abridge(other)} than the run had at its start"
            )

    def _class(self, package: str) -> type[Plugin]:
        module, name = self.plugins[package]
        try:
            return attrgetter(name)(import_module(module))
        except Exception as error:
            raise WorkerMismatchError(
                f"a worker cannot load {package} ({one_line(error)})"
            ) from error


def _releases() -> dict[str, str]:
    return {"Python": ".".join(platform.python_version_tuple()[:2]), **versions()}


def _fingerprints(classes: Mapping[str, type[Plugin]]) -> dict[str, str]:
    return {"amuse-py": framework_code()} | {name: code_of(cls) for name, cls in classes.items()}


@dataclass
class WorkerCheck:
    """What an executor needs to check a worker for one run."""

    registry: Registry
    store: Store
    log: EventLog
    shared_paths: Callable[[], tuple[list[str], dict[Path, Path]]]
    """The audio files that workers read, and the folders that they write with their scratch."""

    @cached_property
    def code(self) -> CodeFingerprint:
        # A class that cannot be imported travels whole, inside each job.
        classes = {
            plugin.__module__.partition(".")[0]: plugin
            for kind in self.registry.kinds()
            for plugin in self.registry.of_kind(kind)
            if plugin.__module__ != "__main__" and "<" not in plugin.__qualname__
            if not plugin.__module__.startswith("amuse_py.")
        }
        installed = {entry.module.partition(".")[0] for entry in metadata.entry_points(group=GROUP)}
        return CodeFingerprint(
            _releases(),
            _fingerprints(classes),
            {package: (cls.__module__, cls.__qualname__) for package, cls in classes.items()},
            [folder for package in classes.keys() - installed for folder in _found_in(package)],
        )

    @contextmanager
    def probe(self) -> Iterator[Callable[[], None]]:
        """A job that raises unless its worker shares the audio and the folders of this run."""
        files, folders = self.shared_paths()
        signatures: dict[str, str] = {}
        for file in files[:: len(files) // SAMPLED_FILES + 1] + files[-1:]:
            with suppress(OSError, ValueError):  # Such a track fails on its own.
                signatures |= {file: stat_signature(file)} if os.access(file, os.R_OK) else {}
        scratches = {self.store.folder: self.store.scratch} | folders
        marks = {folder: place / f"{uuid.uuid4().hex}.tmp" for folder, place in scratches.items()}
        with ExitStack() as stack:
            for mark in marks.values():
                stack.callback(mark.unlink, missing_ok=True)
                with replacing(mark, mark.parent):
                    pass
            yield partial(_check_filesystem, marks, signatures)


def _found_in(package: str) -> list[str]:
    """The folder that `sys.path` must hold for this package or module."""
    module = sys.modules.get(package)
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return [str(Path(place).absolute().parent) for place in places if place]


def _check_filesystem(marks: Mapping[Path, Path], signatures: Mapping[str, str]) -> None:
    for folder, mark in marks.items():
        revalidate(mark)
        if not os.path.exists(mark):
            raise WorkerMismatchError(f"a worker does not see {folder}; put it on a shared disk")
        try:
            tempfile.TemporaryFile(dir=mark.parent).close()
        except OSError as error:
            raise WorkerMismatchError(
                f"a worker cannot write {folder} ({error.strerror})"
            ) from error
    for file, ours in signatures.items():
        try:
            with open(file, "rb"):
                theirs = stat_signature(file)
        except OSError as error:
            raise WorkerMismatchError(f"a worker cannot read {file} ({error.strerror})") from error
        # The last part is the time of the last change of status, which `chmod` also moves.
        if theirs.split()[:-1] != ours.split()[:-1]:
            raise WorkerMismatchError(f"a worker sees another file as {file}; use one shared disk")
