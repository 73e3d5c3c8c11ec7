"""Keeps the results of an earlier run from passing for those of one that failed or was refused.

They are renamed to `NAME.outdated`, and removed only once a run has written them anew.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from amuse_py.jobs.output_folder import OUTDATED, OutputFolder
from amuse_py.parallel.events import EventLog
from amuse_py.plugin import AmuseError, CancelledError
from amuse_py.results.reader import RECORD, REPORT
from amuse_py.results.writer import ResultWriter
from amuse_py.taskfile.document import read_document


@contextmanager
def replacing_results(writer: ResultWriter, steps: Collection[str]) -> Iterator[None]:
    """For a block that writes results. The old ones go first, since it may be killed."""
    folder = writer.folder
    replaced = [
        name
        for name in _earlier(folder)
        if name in writer.reserved
        or _is_report(name)
        or (name.partition("/")[0] in steps and name.endswith((".amuse", ".m3u")))
    ]
    folder.mark_outdated(replaced)
    try:
        yield
    except BaseException:
        folder.remove(writer.reserved.intersection(folder.results()))
        raise
    # The report is made anew only if its content has changed.
    folder.rename((name + OUTDATED, name) for name in replaced if _is_report(name))
    left = (name.removesuffix(OUTDATED) for name in folder.left_over(writer.reserved))
    folder.remove(
        name + OUTDATED
        for name in left
        if name == RECORD or _is_report(name) or (folder.path / name).exists()
    )


@contextmanager
def outdated_on_error(
    output: Path, task: Any, overrides: Iterable[str], log: EventLog
) -> Iterator[None]:
    """If the block refuses a task or fails, mark the earlier results that it does not read."""
    folder = OutputFolder(output.absolute())
    before = _status(folder)
    try:
        yield
    except CancelledError:
        raise
    except Exception:
        with suppress(AmuseError, OSError):
            # Once the run has a record, only what it would not have written is still to be marked.
            started = _status(folder) != before
            if not (started and _has_ended(folder)):
                read = _folders_read(folder, task, overrides)
                names = [name for name in _earlier(folder) if name.partition("/")[0] not in read]
                folder.mark_outdated(names)
                if (folder.path / (RECORD + OUTDATED)).exists():
                    log.info(f"The last results in {output} now end in {OUTDATED}.")
        raise


def _is_report(name: str) -> bool:
    return name == REPORT or name.startswith("report/")


def _status(folder: OutputFolder) -> int | None:
    record = folder.path / RECORD
    return record.stat().st_mtime_ns if os.path.exists(record) else None


def _has_ended(folder: OutputFolder) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return not json.loads((folder.path / RECORD).read_bytes())["error"]
    return False


def _earlier(folder: OutputFolder) -> list[str]:
    """The record and the report of a failure are true, and must not displace those of a success."""
    ended = _has_ended(folder)
    steps = (name for name in folder.results() if "/" in name or name in (RECORD, REPORT))
    return [name for name in steps if ended or not (name == RECORD or _is_report(name))]


def _folders_read(folder: OutputFolder, task: Any, overrides: Iterable[str]) -> set[str]:
    """The steps' folders from which a task names a file, such as the model of another task."""
    paths = [Path(override.partition("=")[2]) for override in overrides]
    if isinstance(task, Mapping):
        paths += map(Path, _texts(task))
    else:
        try:
            document = read_document(Path(task))
        except AmuseError:
            # What it reads is unknown, so only the results of this very file are marked.
            with suppress(ValueError, LookupError, TypeError):
                last = json.loads((folder.path / RECORD).read_bytes())["task_file"]
                if Path(last).name == Path(task).name and os.path.exists(task):
                    return set()
            raise
        paths += [document.folder / text for text in _texts(document.value)]
    inside = os.path.join(os.path.realpath(folder.path), "")
    found = (os.path.realpath(path) for path in paths if os.path.isfile(path))
    return {Path(file.removeprefix(inside)).parts[0] for file in found if file.startswith(inside)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif isinstance(value, str | os.PathLike):
        yield os.fspath(value)
