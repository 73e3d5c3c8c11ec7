"""Writes a task file for each of AMUSE's."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from amuse_py.authoring.templates import create
from amuse_py.java_import.rows import (
    NoCounterpartError,
    Remarks,
    Row,
    Workspace,
    read_rows,
    rows_in,
    task_type,
)
from amuse_py.java_import.steps import Translator
from amuse_py.plugin import InvalidInputError, Registry
from amuse_py.taskfile.document import Document, as_text
from amuse_py.taskfile.task import read_task


class Imported(NamedTuple):
    source: Path
    target: Path | None
    """The written task; None if no row could be carried over."""
    remarks: Remarks


def import_tasks(
    path: Path,
    registry: Registry,
    output: Path = Path(),
    roots: Mapping[str, Path] | None = None,
    categories: Path | None = None,
) -> list[Imported]:
    """A task file, or each in a folder, as `<name>.json` in `output`. Nothing is overwritten."""
    folder = path if path.is_dir() else path.parent
    sources = [f for f in sorted(path.glob("*.arff")) if task_type(f)] if path.is_dir() else [path]
    if not sources:
        raise InvalidInputError(f"{path} holds no task file of Java AMUSE")
    workspace = Workspace(folder.resolve(), roots or {}, categories)
    neighbours, results, texts = list(rows_in(folder)), [], {}
    for source in sources:
        task, remarks = _task(source, workspace, neighbours, registry, output)
        target = output / f"{source.stem}.json" if task["steps"] else None
        results.append(Imported(source, target, remarks))
        if target:
            texts[target] = as_text(task, ".json")
    create(texts)
    return results


def _task(
    source: Path, workspace: Workspace, neighbours: Sequence[Row], registry: Registry, output: Path
) -> tuple[dict[str, Any], Remarks]:
    def relative(file: Path) -> str:
        file, base = Path(os.path.abspath(file)), os.path.abspath(output)
        return (file.relative_to(base) if file.is_relative_to(base) else file).as_posix()

    rows, steps, remarks = read_rows(source), [], Remarks()
    for number, row in enumerate(rows, 1):
        row_remarks, suffix = Remarks(), f"_{number}" if len(rows) > 1 else ""
        try:
            made = Translator(registry, workspace, neighbours, row_remarks, suffix).steps(row)
        except NoCounterpartError as error:
            made, row_remarks = [], Remarks([f"this task is left out: {error}"])
        except ValueError as error:
            raise InvalidInputError(f"{row.place}: {error}") from None
        if made:
            made = json.loads(json.dumps(made, default=relative))
            row_remarks.gaps += _faults(made, registry, output)
            # The last step holds the results, so its folder carries the row's number.
            if suffix:
                made[-1] = {"id": made[-1]["type"] + suffix, **made[-1]}
            steps += made
        remarks.gaps += [f"{row.place}: {gap}" for gap in dict.fromkeys(row_remarks.gaps)]
        remarks.notes += row_remarks.notes
    remarks.notes = list(dict.fromkeys(remarks.notes))
    words = [f"From {source.name} of Java AMUSE.", *(f"{gap}." for gap in remarks.gaps)]
    return {"description": " ".join(words), "steps": steps}, remarks


def _faults(steps: list[Any], registry: Registry, folder: Path) -> list[str]:
    """Values that AMUSE took and we do not. A file that is missing has been named already."""
    task = read_task(Document({"steps": steps}, folder=folder), registry)
    return [
        f"mend {'.'.join(key for key in place[2:] if isinstance(key, str))}: {cause.rstrip('.')}"
        for place, cause in task.problems
        if place[-1] not in ("table", "vectors")
    ]
