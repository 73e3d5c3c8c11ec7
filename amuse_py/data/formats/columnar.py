"""Tables whose values have types: Parquet, NPZ and JSON records."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.data.formats.cells import ArrowCells, cleaned, text_of
from amuse_py.data.formats.text import read_text
from amuse_py.plugin import InvalidInputError

DECODER = json.JSONDecoder()
VISIBLE = re.compile(r"\S")
FOLDER_KEY = b"amuse_py.folder"
"""In a Parquet file's metadata: what its paths are relative to, if not to the file."""

Columns = Iterator[tuple[str, Sequence[str]]]
Separators = Callable[[str], str]
"""What stands between the items of a list in the column of this name."""


def read_parquet(path: Path, separator: Separators) -> Columns:
    import pyarrow as pa
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(path).read()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type):
            yield name, ArrowCells(column.combine_chunks().cast(pa.float64()))
        elif pa.types.is_integer(column.type) or pa.types.is_string(column.type):
            yield name, ArrowCells(column.combine_chunks())
        else:
            yield from _columns(name, column.to_pylist(), separator)


def parquet_folder(path: Path) -> str:
    import pyarrow.parquet

    return os.fsdecode((pyarrow.parquet.read_schema(path).metadata or {}).get(FOLDER_KEY, b""))


def read_npz(path: Path, separator: Separators) -> Columns:
    with np.load(path, allow_pickle=False) as arrays:
        for name in arrays.files:
            array = arrays[name]
            if array.dtype.kind in "iuf" and array.ndim in (1, 2):
                yield from _numeric(name, array)
            elif array.ndim:
                yield from _columns(name, array.tolist(), separator)


def read_json(path: Path, separator: Separators) -> Columns:
    """A list of records, an object of records by name, an object of columns, or a record a line."""
    text, values, end = read_text(path), [], 0
    try:
        while start := VISIBLE.search(text, end):
            value, end = DECODER.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"{path}, line {error.lineno}: it is not JSON ({error.msg})"
        ) from None
    whole = len(values) == 1 and (path.suffix.lower() == ".json" or isinstance(values[0], list))
    records = _records(values[0]) if whole else values
    if not (records and all(isinstance(record, dict) for record in records)):
        raise InvalidInputError(f'{path} holds no records, such as [{{"path": "a.wav"}}]')
    return _columns("", records, separator)


def _records(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    items = list(value.values())
    lists = [item for item in items if isinstance(item, list)]
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):
        return lists[0]
    if lists == items and not any("." in name or name.isdecimal() for name in value):
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    records = [item if isinstance(item, dict) else {"label": item} for item in items]
    key = "key" if any("name" in record for record in records) else "name"
    return [{key: name, **record} for name, record in zip(value, records, strict=True)]


def _columns(name: str, values: list[Any], separator: Separators) -> Columns:
    """An object gives a column for each key, and so does a vector for each of its numbers."""
    present = [value for value in values if value is not None]
    if present and all(isinstance(value, dict) for value in present):
        for key in dict.fromkeys(key for value in present for key in value):
            inner = [value.get(key) if value else None for value in values]
            yield from _columns(f"{name}_{key}" if name else key, inner, separator)
    elif _are_vectors(present):
        blank = [np.nan] * len(present[0])
        yield from _numeric(name, np.array([value or blank for value in values], float))
    else:
        between = separator(name)
        yield name, cleaned(text_of(value, between) for value in values)


def _are_vectors(values: list[Any]) -> bool:
    """Whether the values are equally long lists of fractions. Whole numbers may be classes."""
    lists = all(isinstance(value, list) for value in values)
    return lists and len(set(map(len, values))) == 1 and float in map(type, chain(*values))


def _numeric(name: str, array: Any) -> Columns:
    import pyarrow as pa

    array = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
    if array.ndim == 1:
        yield name, ArrowCells(pa.array(array))
    else:
        for number, column in enumerate(np.ascontiguousarray(array.T), 1):
            yield f"{name}_{number}", ArrowCells(pa.array(column))
