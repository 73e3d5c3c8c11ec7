"""The labels on disk: their history, and the CSV table that tasks read and people edit."""

import io
import json
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError
from xxhash import xxh3_128_hexdigest

from amuse_py import label_key, load_dataset, write_table
from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py_labelling.source import CollectionSource
from amuse_py_workbench.history import History
from amuse_py_workbench.labels import REVISION, ROW_COLUMNS, Column, Labels, Row
from amuse_py_workbench.merging import SavedTable, merge

SETTLE_SECONDS = 0.05
"""A table that has not changed for so long is taken to be completely saved."""


def table_path(source: CollectionSource, chosen: Path | None) -> Path:
    """Where the labels are. By default that depends on the collection, not the current folder."""
    name = f"{source.name}-{xxh3_128_hexdigest(json.dumps([str(source.path)]).encode())[:8]}"
    file = (chosen or platformdirs.user_data_path("amuse-py") / name / "labels.csv").resolve()
    if file.suffix.lower() != ".csv":
        raise InvalidInputError(f"labels are kept in a CSV file, but {file} is none")
    if chosen and source.contains(file):
        raise InvalidInputError(f"{file} lies among the audio, where nothing is written")
    return file


class LabelFile:
    def __init__(self, path: Path) -> None:
        self.path, self.history = path, History(path.with_suffix(".history.jsonl"))
        self.problem = ""
        """Why the table lags behind the history, if it does."""
        self._thread_lock = threading.RLock()
        self._file_lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._content, self._written = b"", ""
        """The bytes of the table that the history has taken in, and the revision that they hold."""

    @contextmanager
    def opened(self) -> Iterator[History]:
        """The history, locked and with any outside save. Afterwards the table is brought in step.

        A table that cannot be read or written is left alone, and labelling goes on without it.
        """
        try:
            with self._thread_lock, self._file_lock:
                known = self.history.last
                self.history.read()
                if known and known not in self.history.revisions:
                    # The history was removed or replaced, so the table may know more than it.
                    self._content = b""
                try:
                    self._take_in_table()
                    self.problem = ""
                except InvalidInputError as error:
                    if not self.history.revisions:
                        raise
                    self.problem = (
                        "Your labels are safe, but their table cannot be read. Mend it, or move "
                        f"it away to have it written again. {error}"
                    )
                yield self.history
                if not self.problem and self._written != self.history.last:
                    self._write_table()
        except OSError as error:
            raise AmuseError(f"{error.filename or self.path}: {error.strerror}") from error

    def _read_bytes(self) -> bytes:
        with suppress(FileNotFoundError):
            return self.path.read_bytes()
        return b""

    def _take_in_table(self) -> None:
        try:
            while (content := self._read_bytes()) != self._content:
                time.sleep(SETTLE_SECONDS)
                table = _parse(self.path) if content.strip() else None
                if self._read_bytes() == content:
                    if table and not self.history.revisions:
                        self._keep_original(content)
                    # A table without rows names no revision, and is like one that is missing.
                    if table and (table.rows or not self.history.revisions):
                        self.history.add(*merge(self.history, table))
                    is_current = table and table.revisions == {self.history.last}
                    self._content, self._written = content, self.history.last if is_current else ""
        except PermissionError as error:
            raise InvalidInputError(f"{error.filename} is locked by another program.") from None

    def _keep_original(self, content: bytes) -> None:
        """Keep the user's file, with what a table does not hold: its title rows and its format."""
        with suppress(FileExistsError), self.path.with_suffix(".original.csv").open("xb") as file:
            file.write(content)

    def _write_table(self) -> None:
        content, temporary = io.BytesIO(), self.path.with_name(f".{self.path.name}.tmp")
        rows = list(self.history.labels.table_rows())
        revision = {REVISION: [self.history.last] * len(rows)}
        write_table(content, table_columns(self.history.labels, rows) | revision)
        try:
            with temporary.open("wb") as file:
                file.write(content.getvalue())
                file.flush()
                os.fsync(file.fileno())
            # A save that came meanwhile is merged first, when the labels are next opened.
            if self._read_bytes() == self._content:
                os.replace(temporary, self.path)
                self._content, self._written = content.getvalue(), self.history.last
        except OSError as error:
            self.problem = (
                f"Your labels are safe, but {self.path} cannot be updated ({error.strerror}). "
                "If a spreadsheet has it open, it is updated once you close it there."
            )


def table_columns(labels: Labels, ids: list[str]) -> dict[str, list[str]]:
    """These rows as the table has them."""
    rows = [labels.rows[id] for id in ids]
    columns = {"path": [row.path for row in rows]}
    if any(row.is_segment for row in rows):
        columns["start"] = [str(row.start) if row.is_segment else "" for row in rows]
        columns["end"] = [str(row.end) if row.end < math.inf else "" for row in rows]
    for id, column in sorted(labels.columns.items(), key=lambda item: item[1].type == "tag"):
        cells = labels.cells(id)
        columns[column.name] = [cells.get(row, "") for row in ids]
    columns["file_hash"] = [row.file_hash for row in rows]
    columns["audio_hash"] = [row.audio_hash for row in rows]
    return columns


def _parse(path: Path) -> SavedTable:
    dataset = load_dataset({"table": path, "allow_empty": True})
    table = dataset.metadata
    columns = {name: table[name] for name in table.columns if label_key(name) not in ROW_COLUMNS}
    kept = [""] * len(table)
    if "kept" in columns and "file_hash" in table and REVISION not in table:
        kept = columns.pop("kept")
    hashes = zip(table.get("file_hash"), table.get("audio_hash"), strict=True)
    rows = [
        Row(track.name, os.path.normpath(track.files[0]), track.start, track.end, *pair)
        for track, pair in zip(dataset.tracks, hashes, strict=True)
    ]
    # Rows that repeat one stretch of one file become one.
    first_of: dict[object, int] = {}
    for index, row in enumerate(rows):
        first = first_of.setdefault((row.file, row.span), index)
        for name, cells in columns.items() if first != index else ():
            if cells[first] and cells[index] and label_key(cells[first]) != label_key(cells[index]):
                raise InvalidInputError(
                    f"{table.place(index)}: an earlier row has another '{name}' for {row.path}"
                )
            cells[first] = cells[first] or cells[index]
    firsts = list(first_of.values())
    return SavedTable(
        [rows[index] for index in firsts],
        {name: [cells[index] for index in firsts] for name, cells in columns.items()},
        set(table.get(REVISION)) - {""},
        _described(path),
        [kept[index] for index in firsts],
    )


def _described(path: Path) -> dict[str, Column]:
    """The categories that version 0.1 described in a file beside the table."""
    if not (file := path.with_suffix(".categories.json")).exists():
        return {}
    try:
        found = TypeAdapter(dict[str, dict[str, object]]).validate_json(file.read_bytes())
        column = TypeAdapter(Column)
        return {name: column.validate_python({"name": name, **found[name]}) for name in found}
    except ValidationError:
        raise InvalidInputError(f"{file} is damaged. Without it, the table still opens.") from None
