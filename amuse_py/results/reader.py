"""Opens the results in an output folder again: `run.json` and the tables with their types."""

import csv
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from amuse_py.data.arff import read_arff
from amuse_py.data.export import FORMULA, ArrowTable, Row
from amuse_py.models.migrations import migrated_record, migrated_table, type_in_version_0_1
from amuse_py.plugin import Answer, Estimate, InvalidInputError, abridge, suggest
from amuse_py.plugin.errors import one_line
from amuse_py.results.notebook import results_html

RECORD = "run.json"
REPORT = "report.html"
MAX_SHOWN_CELLS = 1_000_000
"""A notebook does not read a larger table only to show its first rows."""


@dataclass(frozen=True, repr=False)
class Results:
    """A run's results. `results["validation/scores"]` is that table, as a `pyarrow.Table`."""

    output: Path
    record: Mapping[str, Any]
    """The content of `run.json`."""
    tables: Mapping[str, ArrowTable]

    def __getitem__(self, name: str) -> ArrowTable:
        if name not in self.tables:
            raise KeyError(f"no table is called '{name}'. {suggest(name, self.tables)}")
        return self.tables[name]

    @property
    def ok(self) -> bool:
        """Whether the run ended within `max_failures`, and every `require` holds."""
        is_unmet = any("unmet" in step for step in self.record.get("steps", ()))
        return self.record["status"] == "done" and not is_unmet

    def __repr__(self) -> str:
        return f"<Results in {self.output}, {self.record['status']}: {abridge(self.tables, 8)}>"

    def _repr_html_(self) -> str:
        """What a notebook shows: the answers, and the first rows of each table."""
        steps = self.record.get("steps", ())
        answers = [(step["id"], answer) for step in steps for answer in answers_of(step)]
        sizes = {file.rpartition(".")[0]: about for file, about in self.record["tables"].items()}
        small = (
            name
            for name, about in sizes.items()
            if not about or about["rows"] * about["columns"] <= MAX_SHOWN_CELLS
        )
        return results_html(answers, self.tables, set(small))


def answers_of(step: Row) -> Iterator[Answer]:
    """The answers of a step in `run.json`."""
    for finding in step.get("findings", ()):
        if finding["kind"] == "answer":
            fields = {name: value for name, value in finding.items() if name != "kind"}
            fields["score"] = finding["score"] and Estimate(*finding["score"])
            yield Answer(**fields)


def describe_table(table: ArrowTable) -> dict[str, Any]:
    """What `run.json` says of a table. Most formats cannot tell the text `007` from a number."""
    types = {
        field.name: str(field.type.value_type if pa.types.is_dictionary(field.type) else field.type)
        for field in table.schema
    }
    usual = max(sorted(set(types.values())), key=list(types.values()).count, default="string")
    others = {name: kind for name, kind in types.items() if kind != usual}
    return {"rows": table.num_rows, "columns": table.num_columns, "type": usual, "types": others}


def results_of_run(
    folder: Path, record: Mapping[str, Any], written: Mapping[str, ArrowTable]
) -> Results:
    """The results of a run that still holds the tables that it has written, by their files."""
    tables = _Tables(folder, written, record.get("axes", ()))
    tables.read = {name: written[file] for name, file in tables.files.items()}
    return Results(folder, record, tables)


def open_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a run wrote to this folder. Each table is read when it is first used."""
    folder = Path(folder)
    try:
        record = json.loads((folder / RECORD).read_bytes())
        record = migrated_record(record, folder)
        return Results(folder, record, _Tables(folder, record["tables"], set(record["axes"])))
    except OSError as error:
        reason = f"its {RECORD} cannot be read ({error.strerror})"
    except (LookupError, TypeError, ValueError) as error:
        reason = f"its {RECORD} is damaged ({one_line(error)})"
    raise InvalidInputError(f"{folder} holds no results of amuse-py: {reason}")


class _Tables(Mapping[str, ArrowTable]):
    def __init__(self, folder: Path, described: Mapping[str, Any], axes: Collection[str]) -> None:
        self.folder, self.described, self.axes = folder, described, axes
        self.files = {file.rpartition(".")[0]: file for file in described}
        self.read: dict[str, ArrowTable] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"<tables {', '.join(self)}>"

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __getitem__(self, name: str) -> ArrowTable:
        if name not in self.read:
            path = self.folder / self.files[name]
            try:
                self.read[name] = self._typed(path, self.described[self.files[name]])
            except (OSError, ValueError, pa.ArrowException) as error:
                raise InvalidInputError(f"{path} cannot be read: {one_line(error)}") from error
        return self.read[name]

    def _typed(self, path: Path, described: Mapping[str, Any] | None) -> ArrowTable:
        if described and not described["columns"]:
            return pa.table({})
        table, columns = READERS[path.suffix[1:]](path), {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            if described:
                kind = described["types"].get(name, described["type"])
            else:
                kind = type_in_version_0_1(path.stem, name, self.axes)
            # A combination may lack an axis; any other empty text is just empty.
            columns[name] = _cast(column, kind, blank_is_null=name in self.axes or kind != "string")
        return migrated_table(path.stem, pa.table(columns))


def _cast(column: Any, kind: str | None, *, blank_is_null: bool) -> Any:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    elif pa.types.is_string(column.type):
        blank = pc.equal(column, "")
        column = pc.if_else(blank, None, column) if blank_is_null else column.fill_null("")
    if kind == "null":
        return pa.nulls(len(column))
    for candidate in ("int64", "double", "bool") if kind is None else ():
        with suppress(pa.ArrowException):
            return column.cast(candidate) if pa.types.is_string(column.type) else column
    return column.cast(kind or "string")


def _read_csv(path: Path) -> ArrowTable:
    """All as text, without the quotes that keep a spreadsheet from running it."""
    lines = pyarrow.csv.ParseOptions(newlines_in_values=True)
    with path.open(encoding="utf-8", newline="") as file:
        names = next(csv.reader(file), [])
    text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    reading = pyarrow.csv.ReadOptions(use_threads=False)
    table = pyarrow.csv.read_csv(path, reading, lines, text)
    return pa.table(list(map(_unguarded, table.columns)), _unguarded(pa.array(names)).to_pylist())


def _unguarded(column: Any) -> Any:
    if not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^'({FORMULA[1:]})", r"\1")


def _read_parquet(path: Path) -> ArrowTable:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(path).read()


def _read_npz(path: Path) -> ArrowTable:
    with np.load(path, allow_pickle=False) as arrays:
        return pa.table({name: arrays[name] for name in arrays.files})


def _read_arff(path: Path) -> ArrowTable:
    arff = read_arff(path)
    return pa.table(
        {name: pa.array(arff.texts(i), pa.string()) for i, name in enumerate(arff.names)}
    )


READERS = {"csv": _read_csv, "parquet": _read_parquet, "npz": _read_npz, "arff": _read_arff}
