"""Transforms that keep some columns and drop the rest."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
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
from amuse_py_learning.stems import ByStem, with_columns
from amuse_py_learning.supervised import drop_zero_weights


class ColumnFilter(ByStem):
    """Kept columns stay in their order."""

    def state(self, parts: Sequence[Ints]) -> State:
        if not len(kept := np.sort(np.concatenate(parts))):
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


class Selection(ColumnFilter):
    """Chooses columns by looking at the rows."""

    @abstractmethod
    def choose(self, rows: Rows, rng: np.random.Generator) -> Ints:
        """The columns to keep. Every row has weight."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        parts, passing = self.divide(rows.columns)
        rows = drop_zero_weights(rows)
        return self.state([passing, *(p[self.choose(with_columns(rows, p), rng)] for p in parts)])


class Select(ColumnFilter):
    """Keeps the columns on a fixed list.

    An entry is a name or a pattern with `*`, `?` and `[...]`, such as `mfcc_*_mean`. Without a
    stem in front it applies to every stem. An entry that matches no column is an error.
    """

    name = "select"
    uses_labels = False
    takes_missing = True

    keep: Many[str] = Field(("*",), min_length=1)
    """The columns to keep."""
    drop: Many[str] = ()
    """The columns to leave out, even if `keep` matches them."""

    def foresee(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return self.columns(self._listed(columns), columns)

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return self._listed(rows.columns)

    def _listed(self, columns: tuple[Column, ...]) -> State:
        parts, passing = self.divide(columns)
        candidates = {int(index): columns[index] for part in parts for index in part}
        matched = _matches(self.keep + self.drop, candidates)
        if candidates and (unknown := [entry for entry, indices in matched.items() if not indices]):
            names = [name for column in candidates.values() for name in _names(column)]
            problems = (f"select: no column matches '{e}'. {suggest(e, names)}" for e in unknown)
            raise InvalidInputError(*problems)
        keep = {index for entry in self.keep for index in matched[entry]}
        drop = {index for entry in self.drop for index in matched[entry]}
        return self.state([passing, np.array([*keep - drop], np.int64)])


def _names(column: Column) -> tuple[str, str]:
    """A column's name without its stem and with it."""
    bare = column.name.removeprefix(f"{column.stem}.")
    return bare, f"{column.stem}.{bare}"


def _matches(entries: Sequence[str], columns: Mapping[int, Column]) -> dict[str, list[int]]:
    names = {index: _names(column) for index, column in columns.items()}
    exact = defaultdict(list)
    for index, both in names.items():
        for name in both:
            exact[name].append(index)

    def as_pattern(entry: str) -> list[int]:
        return [
            index
            for index, (bare, full) in names.items()
            if fnmatchcase(bare, entry) or ("." in entry and fnmatchcase(full, entry))
        ]

    # A table's own column may be called `energy[2]`, which as a pattern means `energy2`.
    return {entry: exact[entry] or as_pattern(entry) for entry in entries}
