"""The conditions of `where`, which choose the rows of a table."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from amuse_py.data.table import Table
from amuse_py.plugin import InvalidInputError, Many, Mask, Parameters, suggest

Cell = Annotated[
    str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
]
COMPARISONS = {"min": np.greater_equal, "max": np.less_equal, "above": np.greater, "below": np.less}


class Condition(Parameters):
    """What a cell must be. A blank cell meets no comparison."""

    model_config = Parameters.model_config | {"serialize_by_alias": True}

    one_of: Many[Cell] | None = Field(None, alias="is")
    """One of these values."""
    none_of: Many[Cell] | None = Field(None, alias="not")
    """None of these values. `""` is a blank cell."""
    min: float | None = None
    """At least this number."""
    max: float | None = None
    """At most this number."""
    above: float | None = None
    """More than this number."""
    below: float | None = None
    """Less than this number."""

    def rows(self, table: Table, column: str, key: Callable[[str], str]) -> Mask:
        """The rows that meet the condition. Values with the same `key` are equal."""
        separator = ";" if table.find(column) in table.multivalued else None
        keep = np.ones(len(table), bool)
        if self.one_of is not None:
            keep &= rows_with(table, column, self.one_of, key, separator)
        if self.none_of is not None:
            keep &= ~rows_with(table, column, self.none_of, key, separator)
        for name, compare in COMPARISONS.items():
            if (limit := getattr(self, name)) is not None:
                keep &= compare(table.numbers(column), limit)
        return keep


def rows_with(
    table: Table,
    column: str,
    values: Sequence[str],
    key: Callable[[str], str],
    separator: str | None = None,
) -> Mask:
    """The rows with one of these values. A value that no row has is taken for a slip."""
    cells, codes = table.coded(column)
    keys = [
        set(map(key, [cell, *cell.split(separator)] if separator else [cell])) for cell in cells
    ]
    present = set().union(*keys)
    if unknown := [value for value in values if value and key(value) not in present]:
        raise InvalidInputError(
            f"no row of {table.source} has '{unknown[0]}' in the column '{column}'. "
            + suggest(unknown[0], cells)
        )
    wanted = set(map(key, values))
    return np.array([not wanted.isdisjoint(of_cell) for of_cell in keys], bool)[codes]


def _as_condition(value: Any) -> Any:
    return value if isinstance(value, dict | Condition) else {"is": value}


Wanted = Annotated[
    Condition, BeforeValidator(_as_condition, json_schema_input_type=Many[Cell] | Condition)
]
"""A condition, for which a value or a list of values will do."""
