"""Repeats the run in an output folder, and finds what differs."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from amuse_py.api.tasks import planned
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.data.export import ArrowTable
from amuse_py.jobs.output_folder import OutputFolder
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor
from amuse_py.plugin import InvalidInputError, abridge
from amuse_py.results.reader import Results, open_results
from amuse_py.runner.options import Options
from amuse_py.runner.outdated import earlier_results
from amuse_py.runner.provenance import HASHES, PLUGINS, TASK
from amuse_py.taskfile.document import Document, read_document
from amuse_py.taskfile.editing import map_texts

TOLERANCE = 1e-4
"""Processors round differently, so numbers this close, in value or in ratio, are the same."""
Hashes = Mapping[str, Sequence[str]]


class Verification(NamedTuple):
    differences: list[str]
    """What differs among the inputs, the plugins and the results."""
    notes: list[str]
    """What differs in the installed software, which matters only if a result differs too."""
    tracks: int
    tables: int


def verify(
    output: Path,
    overrides: Sequence[str],
    plugins: Sequence[Path],
    executor: Executor,
    cache: Path | None = None,
) -> Verification:
    """Repeat a run in a temporary folder, with an empty cache unless one is given."""
    stored = open_results(output)
    if stored.record.get("error") or stored.record.get("shard"):
        raise InvalidInputError(f"the last run in {output} did not finish, so it has no results")
    before = _read_hashes(output)
    with tempfile.TemporaryDirectory(prefix="amuse-py-", ignore_cleanup_errors=True) as scratch:
        options = Options(Path(scratch, "output"), cache or Path(scratch, "cache"))
        log = EventLog()
        try:
            with planned(_task(stored), options, overrides, plugins, executor, log) as execution:
                execution.execute()
        except InvalidInputError as error:
            raise InvalidInputError(*error.args, _advice(output, plugins)) from None
        repeated, now = open_results(options.output), _read_hashes(options.output)
        differences = [
            difference
            for kind, hashes in before["inputs"].items()
            for difference in _input_differences(kind, hashes, now["inputs"].get(kind, {}))
        ]
        folder = OutputFolder(output.absolute())
        if edited := folder.edited(earlier_results(folder)):
            differences.append(f"edited after the run: {abridge(edited)}")
        differences += _result_differences(stored, repeated)
    versions = stored.record["versions"], repeated.record["versions"]
    notes = [
        f"{name} was {version}, and is now {versions[1].get(name, 'not installed')}"
        for name, version in versions[0].items()
        if versions[1].get(name) != version
    ]
    if before["code"] != now["code"] and not notes:
        notes.append("the code of amuse-py has changed")
    return Verification(differences, notes, repeated.record["tracks"]["done"], len(stored.tables))


def _read_hashes(output: Path) -> dict[str, Any]:
    try:
        hashes = json.loads((output / HASHES).read_bytes())
        return {"code": hashes["code"], "inputs": dict(hashes["inputs"])}
    except (OSError, ValueError, LookupError, TypeError):
        raise InvalidInputError(
            f"{output / HASHES} is missing or damaged. Earlier releases of amuse-py wrote none; "
            "run the task again to get one."
        ) from None


def _task(stored: Results) -> Document:
    """The copy of the task, with its paths relative to the folder of the original."""
    document = read_document(stored.output / TASK)
    texts = [os.path.basename(stored.record["task_file"])]

    def located(text: str) -> str:
        texts.append(text)
        # A table that was given as a DataFrame moves with the output folder.
        if match := re.search(rf"{re.escape(OUTPUT_MARK)}[/\\]tables[/\\]([\w.-]+)$", text):
            return str(stored.output.absolute() / OUTPUT_MARK / "tables" / match[1])
        return text

    document.value = map_texts(document.value, located)
    # The output folder may have moved alone, or together with the task and its files.
    folders = [(stored.output / folder).resolve() for folder in stored.record["task_folders"]]
    document.folder = max(folders, key=lambda f: sum(os.path.exists(f / text) for text in texts))
    return document


def _advice(output: Path, plugins: Sequence[Path]) -> str:
    copies = sorted((output / PLUGINS).glob("*.py"))
    if copies and not plugins:
        return (
            f"the run loaded plugin files, which are copied to {abridge(copies)}. They are "
            "programs, so read them before you name them with --plugin."
        )
    return "the run cannot be repeated. If its files have moved, say where with --set ID.KEY=PATH."


def _input_differences(kind: str, before: Hashes, now: Hashes) -> Iterator[str]:
    """The inputs that are changed, missing or new. One that was only renamed is the same."""
    old, new = ({h for hashes in side.values() for h in hashes} for side in (before, now))
    by_state = {
        "changed": [name for name in before if name in now and before[name] != now[name]],
        "missing": [name for name in before if name not in now and set(before[name]) - new],
        "new": [name for name in now if name not in before and set(now[name]) - old],
    }
    for state, names in by_state.items():
        if names:
            yield f"{state} {kind if len(names) == 1 else f'{kind}s'}: {abridge(names)}"


def _result_differences(stored: Results, repeated: Results) -> Iterator[str]:
    if tables := sorted(set(stored.tables) ^ set(repeated.tables)):
        yield f"written by only one of the two runs: {abridge(tables)}"
    for name in (name for name in stored.tables if name in repeated.tables):
        try:
            differences = list(_table_differences(stored[name], repeated[name]))
        except InvalidInputError as error:
            differences = [str(error)]
        if differences:
            yield f"{name}: {'; '.join(differences)}"


def _table_differences(stored: ArrowTable, repeated: ArrowTable) -> Iterator[str]:
    """The first cell that differs, the number of the others, and any difference in shape."""
    # A model's file records where its tracks lay, so its hash changes when they move.
    names = [n for n in stored.column_names if n in repeated.column_names and n != "model_hash"]
    rows = min(len(stored), len(repeated))
    differs = [_differing(stored[name][:rows], repeated[name][:rows]) for name in names]
    if np.any(differs):
        row, column = np.argwhere(np.transpose(differs))[0].tolist()
        old, new = (table.slice(row, 1).to_pylist()[0] for table in (stored, repeated))
        labels = [old[name] for name in names[:column] if old[name] and isinstance(old[name], str)]
        place = f"row {row + 2} ({', '.join(labels[:4])})" if labels else f"row {row + 2}"
        name = names[column]
        yield f"in {place}, {name} is {old[name]!r}, but the repeat gives {new[name]!r}"
        if np.sum(differs) > 1:
            yield f"{np.sum(differs):,} cells differ"
    if len(stored) != len(repeated):
        yield f"it has {len(stored):,} rows, and the repeat has {len(repeated):,}"
    if columns := set(stored.column_names) ^ set(repeated.column_names):
        yield f"only one of the two has the columns {abridge(sorted(columns))}"


def _differing(stored: Any, repeated: Any) -> Any:
    """For each cell of two columns, whether it differs. Paths may all have moved together."""
    if stored.equals(repeated):
        return np.zeros(len(stored), bool)
    if all(pa.types.is_floating(c.type) or pa.types.is_integer(c.type) for c in (stored, repeated)):
        tolerance = TOLERANCE if pa.types.is_floating(stored.type) else 0
        return ~np.isclose(stored.to_numpy(), repeated.to_numpy(), tolerance, tolerance, True)
    old, new = ([str(c).replace("\\", "/") for c in s.to_pylist()] for s in (stored, repeated))
    return np.not_equal(old, new) & np.not_equal(_below_their_folder(old), _below_their_folder(new))


def _below_their_folder(cells: list[str]) -> list[str]:
    """The cells without the folder that all paths among them begin with."""
    folder = os.path.commonprefix([cell for cell in cells if "/" in cell]).rpartition("/")[0]
    return [cell.removeprefix(f"{folder}/") for cell in cells]
