"""The keys that say how a table is laid out, and the order in which they are applied."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias, cast

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo

from amuse_py.data import amuse
from amuse_py.data.formats.cells import normalised_name
from amuse_py.data.formats.headers import Header
from amuse_py.data.formats.text import known_code_page
from amuse_py.data.layout.conditions import Cell, rows_with
from amuse_py.data.layout.joins import joined
from amuse_py.data.layout.templates import fields_of, filled, located, nearest_files, parsed
from amuse_py.data.paths import from_url
from amuse_py.data.table import Table, stacked
from amuse_py.data.table_files import read_table
from amuse_py.plugin import InputPath, InvalidInputError, Many, Parameters, abridge, error_at
from amuse_py.plugin.base import Scope, input_path
from amuse_py.plugin.paths import CommandLineText

Tables: TypeAlias = Path | tuple[Path, ...] | dict[str, Path]
"""A file, several with the same columns, or one for each split."""


def _tables(value: Any, info: ValidationInfo) -> Tables:
    if value and isinstance(value, dict):
        splits = {str(name): _files(pattern, info) for name, pattern in value.items()}
        if len(most := max(splits.values(), key=len)) > 1:
            raise ValueError(f"each key takes one file, not {abridge(most, 3)}")
        return {name: files[0] for name, files in splits.items()}
    listed = value if value and isinstance(value, list | tuple) else [value]
    first, *more = (file for pattern in listed for file in _files(pattern, info))
    return (first, *more) if more else first


def _files(name: Any, info: ValidationInfo) -> list[Path]:
    """The file of that name, or those that fit it as a pattern."""
    if not (isinstance(name, str) and "*" in name):
        return [input_path(name, info)]
    here = isinstance(name, CommandLineText) or not info.context
    folder = (Path() if here else cast(Scope, info.context).folder).absolute()
    if not (files := nearest_files(name, str(folder))):
        raise ValueError(f"no file in {folder} fits {name}")
    return [input_path(file, info) for file in files]


def _header(value: Any) -> Header:
    if str(value).isdecimal() and 0 < int(value) <= 20:
        return int(value)
    names = value if isinstance(value, list | tuple) else [value]
    if not (any(names) and all(isinstance(name, str) for name in names)):
        raise ValueError("give the names of the columns, or from 1 to 20 header rows")
    return tuple(names)


def _pairs(value: Any) -> Any:
    names = value if isinstance(value, list | tuple) else [value]
    return value if isinstance(value, dict) else {str(name): name for name in names}


GivenTables = Annotated[
    Tables, PlainValidator(_tables, json_schema_input_type=Many[InputPath] | dict[str, InputPath])
]
GivenHeader = Annotated[Header, PlainValidator(_header, json_schema_input_type=int | Many[str])]
Pairs = Annotated[
    dict[str, str], BeforeValidator(_pairs, json_schema_input_type=Many[str] | dict[str, str])
]


def files_of(tables: Tables) -> list[Path]:
    if isinstance(tables, Path):
        return [tables]
    return list(tables.values() if isinstance(tables, dict) else tables)


def read_tables(
    tables: Tables,
    header: Header = None,
    lists: Mapping[str, str] | None = None,
    code_page: str | None = None,
) -> list[Table]:
    """Each file's table. The keys of an object of tables become the column `split`."""
    read = [
        amuse.translated(read_table(path, header, lists, code_page)) for path in files_of(tables)
    ]
    if not isinstance(tables, dict):
        return read
    splits = zip(tables, read, strict=True)
    return [table.with_columns({"split": [split] * len(table)}) for split, table in splits]


class Join(Parameters):
    """A further table, whose columns the tracks get."""

    table: GivenTables
    """The file, or several, or an object of files whose keys become the column `split`."""
    on: Pairs = Field(default_factory=dict)
    """The column to match on, or `{"ours": "theirs"}`. Default: the first that both have."""
    header: GivenHeader | None = None
    """The names of its columns or the number of its header rows, as for the dataset."""
    tag: str | None = None
    """In a table with a row for each track and tag: the column whose values become columns."""
    value: str | None = None
    """The column that fills the tags; a missing pair is unknown. Default: 1, and 0 if missing."""

    def keys(self, left: Table, right: Table) -> dict[str, str]:
        shared = sorted((n for n in right.columns if n in left), key=lambda n: n.lower() != "path")
        return self.on or {name: name for name in shared[:1]}

    def apply(self, left: Table, right: Table) -> Table:
        if not (on := self.keys(left, right)):
            raise InvalidInputError(
                f"{left.source} and {right.source} share no column. Name one of each with "
                f'"on": {{"ours": "theirs"}}. Theirs are {abridge(right.columns, 10)}.'
            )
        return joined(left, right, on, self.tag, self.value)


def _as_join(value: Any) -> Any:
    return value if isinstance(value, dict | Join) else {"table": value}


GivenJoin = Annotated[Join, BeforeValidator(_as_join, json_schema_input_type=InputPath | Join)]


class _Change(NamedTuple):
    key: str
    is_ready: Callable[[Table], bool]
    apply: Callable[[Table], Table]


class Layout(Parameters):
    """How a table names its tracks, and which further columns they get."""

    header: GivenHeader | None = None
    """The names of the columns of a table that has none, or the number of its header rows."""
    encoding: Annotated[str, AfterValidator(known_code_page)] | None = None
    """The code page of text files and tags that are not Unicode, such as `windows-1251`."""
    path: str | None = None
    """The column that names the file, or a template over columns: `"audio/*/{id:06}.mp3"`."""
    parse: dict[str, str] = Field(default_factory=dict)
    """New columns from the parts of another: `{"path": "{label}/{artist}/{title}"}`."""
    join: Many[GivenJoin] = ()
    """Further tables, matched on a column."""
    recode: dict[str, dict[str, Many[Cell]]] = Field(default_factory=dict)
    """New values for old ones in a column: `{"genre": {"rock": ["punk", "metal"]}}`."""
    segments: bool = True
    """False if the columns `start` and `end` are no times in the file, or to ignore cue sheets."""

    def key_columns(self) -> list[str]:
        """The columns that these keys read."""
        path = [] if self.path is None else fields_of(self.path) or [self.path]
        return [*path, *self.parse, *self.recode, *(name for j in self.join for name in j.on)]

    def names(self, table: Table) -> list[str]:
        """What `path` says for each row. Text that is neither column nor template is one file."""
        path = self.path or "path"
        if fields_of(path) or (path not in table and "." in path):
            return filled(path, table)
        return list(map(from_url, table[path]))

    def with_paths(
        self, table: Table, task_folder: str, lists: Mapping[str, str] | None
    ) -> tuple[Table, str]:
        """The `arranged` table with its column `path`, and the folder that this is relative to."""
        folder = table.folder

        def add_paths(known: Table) -> Table:
            nonlocal folder
            folders = [folder, task_folder] if str(self.path) in known else [task_folder, folder]
            names, folder = located(self.names(known), list(dict.fromkeys(folders)))
            return known.with_columns({"path": names})

        return self.arranged(table, add_paths, lists), folder

    def arranged(
        self,
        table: Table,
        add_paths: Callable[[Table], Table] | None = None,
        lists: Mapping[str, str] | None = None,
    ) -> Table:
        """The table after these keys. Each is applied once the columns that it reads are there."""
        changes = [
            _Change("parse", partial(_has, [name]), partial(parsed, column=name, template=template))
            for name, template in self.parse.items()
        ]
        with error_at("join"):
            changes += [_joining(join, lists, self.encoding) for join in self.join]
        if self.path and add_paths:
            needs = fields_of(self.path) or ([] if "." in self.path else [self.path])
            changes.append(_Change("path", partial(_has, needs), add_paths))
        changes += [
            _Change("recode", partial(_has, [name]), partial(_recoded, name, values))
            for name, values in self.recode.items()
        ]
        while changes:  # If none is ready, the first one says what it lacks.
            changes.remove(change := next((c for c in changes if c.is_ready(table)), changes[0]))
            with error_at(change.key):
                table = change.apply(table)
        if self.segments:
            return table
        times = [name for name in ("start", "end") if name in table]
        return table.with_columns({f"source_{name}": table[name] for name in times}).without(*times)


PLAIN = Layout()


def _has(names: Sequence[str], table: Table) -> bool:
    return all(name in table for name in names)


def _joining(join: Join, lists: Mapping[str, str] | None, code_page: str | None) -> _Change:
    right = stacked(read_tables(join.table, join.header, lists, code_page))
    return _Change(
        "join",
        lambda left: _has(list(join.keys(left, right)) or [""], left),
        partial(join.apply, right=right),
    )


def _recoded(column: str, values: Mapping[str, Sequence[str]], table: Table) -> Table:
    cells = np.array(table[column], object)
    present = set(map(normalised_name, set(cells)))
    for new, old in values.items():
        # A part of a data set may lack some of the values, but to lack all is a slip.
        occurring = [value for value in old if normalised_name(value) in present]
        cells[rows_with(table, column, occurring or old, normalised_name)] = new
    return table.with_columns({column: cells.tolist()})
