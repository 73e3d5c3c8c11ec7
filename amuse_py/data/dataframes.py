"""Stores a DataFrame or Arrow table that a task holds, so that it is read like any other table."""

import io
import os
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from amuse_py.data.atomic import replacing
from amuse_py.data.formats.cells import text_of
from amuse_py.data.formats.columnar import FOLDER_KEY


def is_dataframe(value: Any) -> bool:
    """Whether a value is a table of pandas, Polars, Arrow or the like."""
    return hasattr(value, "columns") and hasattr(value, "__arrow_c_stream__")


def store_dataframe(frame: Any, folder: Path) -> Path:
    """Write a table into a folder as a Parquet file that is named after its content.

    The file remembers the current folder, which the paths in the table are relative to.
    """
    import pyarrow.parquet

    table = _from_pandas(frame) if hasattr(frame, "iloc") else pa.table(frame)
    content = io.BytesIO()
    metadata = {FOLDER_KEY: os.getcwdb()}
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), content)
    path = folder / f"{type(frame).__name__}-{xxhash.xxh64_hexdigest(content.getbuffer())}.parquet"
    with replacing(path, folder) as file:
        file.write(content.getbuffer())
    return path


def _from_pandas(frame: Any) -> pa.Table:
    """The columns and a named index. Arrow's own conversion refuses paths and mixed types."""
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names, columns = [], []
    for name, series in frame.items():
        parts = name if isinstance(name, tuple) else [name]
        names.append("_".join(filter(None, map(str, parts))))
        try:
            columns.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            cells = series.astype(object).where(series.notna(), None)
            columns.append(pa.array(map(text_of, cells), pa.string()))
    return pa.table(columns, names)
