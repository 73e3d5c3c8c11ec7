"""Builds result tables and writes them in the formats that `write` offers."""

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from amuse_py.data import arff
from amuse_py.data.table import escaped
from amuse_py.plugin import Ints

ArrowTable: TypeAlias = pa.Table
Row = dict[str, Any]

FORMULA = r"^'*[=+\-@]"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


# Where the list separator is a semicolon or a tab, a spreadsheet splits cells there too.
SEPARATORS = '[",;\t\r\n]'


class Categorical(NamedTuple):
    """A text column as indices into its values, which keeps millions of rows small."""

    values: Any
    indices: Ints


def texts(values: Iterable[str]) -> Any:
    """Text for `Categorical`."""
    return pa.array(list(map(escaped, values)), pa.string())


def table_of(cells: Mapping[str, Any]) -> ArrowTable:
    """A table from columns. A single text or number fills its column; NaN becomes empty."""
    sizes = (
        len(cell.indices if isinstance(cell, Categorical) else cell)
        for cell in cells.values()
        if not isinstance(cell, str | int | float)
    )
    size = next(sizes, 1)
    return pa.table({name: _column(cell, size) for name, cell in cells.items()})


def _column(cell: Any, size: int) -> Any:
    match cell:
        case pa.Array():
            return cell
        case Categorical(values, indices):
            values = values if isinstance(values, pa.Array) else texts(values)
            return pa.DictionaryArray.from_arrays(np.asarray(indices, np.int32), values)
        case str():
            return _column(Categorical([cell], np.zeros(size, np.int32)), size)
        case int() | float():
            return _column(np.full(size, cell), size)
        case [str(), *_] | []:
            return _column(Categorical(cell, np.arange(size)), size)
    return pa.array(np.ascontiguousarray(cell), from_pandas=True)


def concat(blocks: Iterable[ArrowTable]) -> ArrowTable:
    """The blocks below each other. What a block lacks stays empty.

    A column that holds classes in one block and numbers in another becomes text.
    """
    tables = list(blocks) or [pa.table({})]
    text = {f.name: f.type for t in tables for f in t.schema if pa.types.is_dictionary(f.type)}
    for number, table in enumerate(tables):
        for index, field in enumerate(table.schema):
            if field.name in text and pa.types.is_floating(field.type):
                cells = table[index].cast(pa.string()).fill_null("").dictionary_encode()
                tables[number] = tables[number].set_column(index, field.name, cells)
    return pa.concat_tables(tables, promote_options="permissive")


def from_rows(rows: Sequence[Mapping[str, Any]]) -> ArrowTable:
    """A small table from one dict a row."""
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = (row.get(name) for row in rows)
        plain = [escaped(cell) if isinstance(cell, str) else cell for cell in cells]
        columns[name] = pa.array(plain, from_pandas=True)
    return pa.table(columns)


def write_csv(file: IO[bytes], table: ArrowTable) -> None:
    """UTF-8 CSV in which text that a spreadsheet would run as a formula begins with a quote."""
    headings = _guarded(texts(table.column_names)).to_pylist()
    file.write((",".join(map(_quoted, headings)) + "\n").encode())
    for batch in table.to_batches():
        columns = [_guarded(column) for column in batch.columns]
        quoting = "needed" if any(map(_needs_quotes, columns)) else "none"
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        pyarrow.csv.write_csv(pa.record_batch(columns, batch.schema.names), file, options)


def _guarded(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, _guarded(column.dictionary))
    if not pa.types.is_string(column.type):
        return column
    risky = pc.match_substring_regex(column, FORMULA)
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)


def _quoted(heading: str) -> str:
    needed = re.search(SEPARATORS, heading)
    return '"{}"'.format(heading.replace('"', '""')) if needed else heading


def _needs_quotes(column: Any) -> bool:
    values = column.dictionary if pa.types.is_dictionary(column.type) else column
    if not pa.types.is_string(values.type):
        return False
    return bool(pc.any(pc.match_substring_regex(values, SEPARATORS)).as_py())


def write_json_lines(file: IO[bytes], table: ArrowTable) -> None:
    """An object for each row, in ASCII, with null for an empty cell."""
    for batch in table.to_batches(max_chunksize=1 << 12):
        columns = [_plain(column) for column in batch.columns]
        rows = (
            dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)
        )
        file.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())


def _plain(column: Any) -> list[Any]:
    """Single precision goes through text, which gives 0.1 and not 0.10000000149."""
    if pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    return [None if cell == "" else cell for cell in column.to_pylist()]


def write_parquet(file: IO[bytes], table: ArrowTable) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(table, file, compression="zstd", store_schema=False)


def write_npz(file: IO[bytes], table: ArrowTable) -> None:
    """One array for each column, under the column's name."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if _is_numeric(column):
                array = column.to_numpy()
            else:
                array = np.array([cell or "" for cell in column.to_pylist()], str)
            # np.savez would stamp each member with the time.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def write_arff(file: IO[bytes], table: ArrowTable) -> None:
    """Text is nominal, since most of Weka's classifiers refuse a file with a string attribute."""
    attributes, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        numeric, values = _is_numeric(column), []
        if not numeric:
            text = column.cast(pa.string())
            values = sorted(filter(None, text.unique().to_pylist()))
            column = texts(map(arff.quoted, values)).take(pc.index_in(text, texts(values)))
        attributes.append(arff.Attribute(name, numeric, tuple(values)))
        columns.append(column)
    file.write(arff.header("amuse-py", attributes).encode())
    for batch in pa.table(columns, table.column_names).to_batches(max_chunksize=1 << 12):
        rows = pc.binary_join_element_wise(*map(_arff_cells, batch.columns), ",")
        file.write("".join(f"{row}\n" for row in rows.to_pylist()).encode())


def _is_numeric(column: Any) -> bool:
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def _arff_cells(column: Any) -> Any:
    cells = column.cast(pa.string())
    if pa.types.is_floating(column.type) and pc.any(pc.is_inf(column)).as_py():
        cells = pc.replace_substring(cells, "inf", "Infinity")
    if pa.types.is_floating(column.type):
        cells = pc.if_else(pc.is_nan(column), "?", cells)
    return cells.fill_null("?")


WRITERS: dict[str, Callable[[IO[bytes], ArrowTable], None]] = {
    "arff": write_arff,
    "csv": write_csv,
    "parquet": write_parquet,
    "npz": write_npz,
}
