"""Transforms that keep some columns and drop the rest."""

from abc import abstractmethod
from fnmatch import fnmatchcase

import numpy as np
from pydantic import Field

from amuse_py.plugin import (
    AmuseError,
    Column,
    Floats,
    Ints,
    InvalidInputError,
    Many,
    Rows,
    State,
    StateError,
    expect_indices,
    suggest,
)
from amuse_py_learning.learner import weighty
from amuse_py_learning.stems import ByStem, narrowed


class Selection(ByStem):
    """Kept columns stay in their order."""

    @abstractmethod
    def choose(self, rows: Rows, rng: np.random.Generator) -> Ints:
        """The columns to keep. Every row has weight."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        parts, passing = self.divide(rows.columns)
        rows = weighty(rows)
        chosen = [part[self.choose(narrowed(rows, part), rng)] for part in parts]
        kept = np.sort(np.concatenate([passing, *chosen]))
        if not len(kept):
            raise AmuseError(f"{self.name}: no column is left.")
        return {"kept": kept}

    def apply(self, state: State, x: Floats) -> Floats:
        return x.take(state["kept"].astype(np.intp), axis=1)

    def check(self, state: State, width: int) -> None:
        kept = expect_indices(state, "kept", None, below=width)
        if not len(kept) or (kept[1:] <= kept[:-1]).any():
            raise StateError("'kept' is not a rising list of columns")

    def columns(self, state: State, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(columns[index] for index in state["kept"])


class Select(Selection):
    """Keeps the columns on a fixed list.

    An entry is a name or a pattern with `*`, `?` and `[...]`, such as `mfcc_*_mean`. Without a
    stem in front it applies to every stem. An entry that matches no column is an error.
    """

    name = "select"
    takes_missing = True

    keep: Many[str] = Field(("*",), min_length=1)
    """The columns to keep."""
    drop: Many[str] = ()
    """The columns to leave out, even if `keep` matches them."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        parts, _ = self.divide(rows.columns)
        columns = tuple(rows.columns[index] for part in parts for index in part)
        names = [name for column in columns for name in _names(column)]
        unknown = [entry for entry in self.keep + self.drop if not _matches(entry, columns)]
        if unknown and columns:
            raise InvalidInputError(
                *(
                    f"select: no column matches '{entry}'. {suggest(entry, names)}"
                    for entry in unknown
                )
            )
        return super().fit(rows, rng)

    def choose(self, rows: Rows, rng: np.random.Generator) -> Ints:
        keep, drop = (
            {index for entry in entries for index in _matches(entry, rows.columns)}
            for entries in (self.keep, self.drop)
        )
        return np.array(sorted(keep - drop), np.int64)


def _names(column: Column) -> tuple[str, str]:
    """A column's name without its stem and with it."""
    bare = column.name.removeprefix(f"{column.stem}.")
    return bare, f"{column.stem}.{bare}"


def _matches(entry: str, columns: tuple[Column, ...]) -> list[int]:
    names = [_names(column) for column in columns]
    # A table's own column may be called `energy[2]`, which as a pattern means `energy2`.
    return [index for index, both in enumerate(names) if entry in both] or [
        index
        for index, (bare, full) in enumerate(names)
        if fnmatchcase(bare, entry) or ("." in entry and fnmatchcase(full, entry))
    ]
