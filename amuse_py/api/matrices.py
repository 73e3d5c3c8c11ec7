"""Reads the matrices, DataFrames and labels that a caller in Python gives."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from amuse_py.plugin import Floats, InvalidInputError, abridge
from amuse_py.training.array_fit import unnamed_columns


def column_names(x: Any) -> list[str] | None:
    """The names of a table's columns; None for an array. A column called 3 is `x3`."""
    labels = x.column_names if isinstance(x, pa.Table) else getattr(x, "columns", None)
    if labels is None:
        return None
    names = [label if isinstance(label, str) else f"x{label}" for label in labels]
    if len(set(names)) < len(names):
        repeated = dict.fromkeys(name for name in names if names.count(name) > 1)
        raise InvalidInputError(f"the table has several columns called {abridge(repeated)}")
    return names


def as_matrix(x: Any) -> Floats:
    """A matrix or a table as floats, with NaN for whatever is missing."""
    try:
        matrix = x.to_numpy(na_value=np.nan, dtype=float) if hasattr(x, "iloc") else np.asarray(x)
        if matrix.dtype.kind not in "fiubO":
            raise ValueError(f"it has values of the type {matrix.dtype.name}")
        matrix = matrix if matrix.dtype.kind == "f" else matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"a matrix of numbers is needed, but: {error}") from None
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InvalidInputError(
            f"a matrix of numbers is needed, but it has the shape {matrix.shape}"
        )
    if np.isinf(matrix).any():
        raise InvalidInputError("the matrix holds an infinite value")
    return matrix


def matrix_with_columns(x: Any, columns: Sequence[str]) -> Floats:
    """A matrix of these columns. A table's are taken by name, unless either side has no names."""
    names = column_names(x)
    if names is not None and names != list(columns):
        places = {name: place for place, name in enumerate(names)}
        lacking = [name for name in columns if name not in places]
        if not lacking and hasattr(x, "iloc"):
            x = x.iloc[:, [places[name] for name in columns]]
        elif not lacking:
            x = x.select(list(columns))
        elif unnamed_columns(len(columns)) not in (names, list(columns)):
            raise InvalidInputError(
                f"the table lacks columns that the model reads: {abridge(lacking)}"
            )
    matrix = as_matrix(x)
    if matrix.shape[1] != len(columns):
        raise InvalidInputError(
            f"the model reads {len(columns):,} columns, not {matrix.shape[1]:,}"
        )
    return matrix


def plain_values(values: Iterable[Any]) -> list[Any]:
    """Labels or groups as Python's own types, with None for each that is missing or empty."""
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    if len(shape := getattr(values, "shape", [0])) != 1:
        raise InvalidInputError(f"labels and groups are one column, not of the shape {shape}")
    items = [value.item() if isinstance(value, np.generic) else value for value in values]
    if isinstance(values, str | Mapping) or any(isinstance(i, list | np.ndarray) for i in items):
        raise InvalidInputError("labels and groups are one column, with one value for each row")
    # Neither NaN nor pandas's NA and NaT are plainly equal to themselves.
    return [item if (item == item) is True and item != "" else None for item in items]
