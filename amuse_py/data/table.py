"""A table of text cells under headings, and how its cells are read as numbers."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import cast
from unicodedata import normalize

import numpy as np

from amuse_py.data.formats.cells import NUMERAL as NUMERAL
from amuse_py.data.formats.cells import EncodedColumn, LazyCells, coded
from amuse_py.data.formats.cells import cased_name as cased_name
from amuse_py.data.formats.cells import normalised_name as normalised_name
from amuse_py.plugin import Floats, InvalidInputError, suggest

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"([-+]?\d{1,3}([ ,.'])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)")
SPACED = re.compile(r"[-+]?\d{1,3}( \d{3})+")


class NoTracksError(InvalidInputError):
    """A table or dataset is empty, which a task may allow."""

    def __init__(self, problem: str, headings: Sequence[str] = ()) -> None:
        super().__init__(problem)
        self.headings = headings


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """What messages call the table."""
    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]
    textual: frozenset[str] = frozenset()
    """The columns that are known to be no features, even if they hold digits."""
    notes: tuple[str, ...] = ()
    """What the user should know of how the table was put together."""
    sources: Sequence[str] = ()
    """The file of each row, where several are stacked."""
    header_hint: str = ""
    """What may explain that a column is not found."""
    multivalued: frozenset[str] = frozenset()
    """The columns whose cells may hold several values, with `;` between them."""
    base: str = ""
    """The folder that paths are relative to, if it is not the folder of the table's file."""

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The heading that `name` means, in whatever case and spacing."""
        if name in self.columns:
            return name
        return self._headings.get(normalised_name(name))

    @cached_property
    def _headings(self) -> dict[str, str]:
        return {normalised_name(heading): heading for heading in list(self.columns)[::-1]}

    @property
    def folder(self) -> str:
        """The folder that the paths in the table are relative to."""
        source = Path(self.sources[0] if self.sources else self.source).absolute()
        return self.base or str(source if os.path.isdir(source) else source.parent)

    def matching(self, pattern: str) -> list[str]:
        """The heading that `pattern` means, or else all that it matches with `*` and `?`."""
        if heading := self.find(pattern):
            return [heading]
        return [heading for heading in self.columns if fnmatchcase(heading, pattern)]

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def __getitem__(self, name: str) -> list[str]:
        cells = self._column(name)
        return cells.texts if isinstance(cells, LazyCells) else cast(list[str], cells)

    def _column(self, name: str) -> Sequence[str]:
        if (heading := self.find(name)) is None:
            hints = suggest(name, self.columns) + self.header_hint
            if name == "path":
                hints += ' Name the column, or give a template, with "path".'
            raise InvalidInputError(f"{self.source} has no column '{name}'. {hints}")
        return self.columns[heading]

    def coded(self, name: str) -> EncodedColumn:
        """A column's distinct cells and each row's index, which is quick for a wide table."""
        cells = self._column(name)
        return cells.coded if isinstance(cells, LazyCells) else coded(cells)

    def require(self, *names: str) -> None:
        """Refuse a table that lacks any of these columns."""
        for name in names:
            self._column(name)

    def get(self, name: str) -> list[str]:
        """A column, or blanks if there is none."""
        return self[name] if name in self else [""] * len(self)

    def take(self, rows: Sequence[int]) -> "Table":
        index = np.array(rows, np.intp)
        columns = {
            name: cells.take(index) if isinstance(cells, LazyCells) else [cells[r] for r in rows]
            for name, cells in self.columns.items()
        }
        sources = [self.sources[row] for row in rows] if self.sources else ()
        lines = [self.lines[row] for row in rows]
        return replace(self, columns=columns, lines=lines, sources=sources)

    def with_columns(self, columns: Mapping[str, Sequence[str]]) -> "Table":
        """The table with these columns, each in the place of any that has its name."""
        named = {self.find(name) or name: cells for name, cells in columns.items()}
        return replace(self, columns={**self.columns, **named})

    def without(self, *names: str) -> "Table":
        gone = set(map(self.find, names))
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in gone})

    def with_notes(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def place(self, row: int) -> str:
        return f"{self.sources[row] if self.sources else self.source}, row {self.lines[row]}"

    def numbers(self, name: str, parse: Callable[[str], float] | None = None) -> Floats:
        """A column as float64, NaN where a cell is missing."""
        cells = self._column(name)
        if not isinstance(cells, LazyCells) or (values := cells.numbers()) is None:
            values = self._parsed(name, parse or number)
        if np.isinf(values).any():
            raise self._not_a_number(int(np.isinf(values).argmax()), name)
        return values

    def _parsed(self, name: str, parse: Callable[[str], float]) -> Floats:
        cells = self[name]
        with suppress(ValueError):
            _refuse_underscores("".join(cells))
            return np.array(cells, np.float64)
        self._refuse_doubtful_marks(name)
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = parse(cell)
            except ValueError:
                raise self._not_a_number(row, name) from None
        return values

    def _refuse_doubtful_marks(self, name: str) -> None:
        """The mark in `1,234` is decimal only if the table shows so elsewhere."""
        cells = self[name]
        mixed = all(any(mark in cell for cell in cells) for mark in ".,")
        for row, cell in enumerate(cells):
            if THOUSANDS.fullmatch(cell) and (mixed or ("," in cell and not self._decimal_commas)):
                raise InvalidInputError(
                    f"{self.place(row)}, column '{name}': '{cell}' is ambiguous. Write numbers "
                    "with a decimal point and no separator of thousands."
                )

    @cached_property
    def _decimal_commas(self) -> bool:
        cells = (cell for name in self.columns for cell in self.coded(name).values if "," in cell)
        return any(NUMERAL.fullmatch(cell) and not THOUSANDS.fullmatch(cell) for cell in cells)

    def _not_a_number(self, row: int, name: str) -> InvalidInputError:
        cell = self[name][row]
        return InvalidInputError(f"{self.place(row)}, column '{name}': '{cell}' is not a number")


def number(cell: str) -> float:
    """A cell's value, with a decimal point or comma; NaN if it is missing."""
    if cell.casefold() in MISSING:
        return np.nan
    _refuse_underscores(cell)
    text = cell if cell.isascii() else normalize("NFKC", cell).replace("−", "-")
    if SPACED.fullmatch(text):
        text = text.replace(" ", "")
    if grouped := GROUPED.fullmatch(text):
        text = grouped[1].replace(grouped[2], "") + grouped[3]
    return float(text.replace(",", "."))


def seconds(cell: str) -> float:
    """A time such as `90`, `1:30` or `0:01:30`."""
    if cell.startswith(("-", "−")) and ":" in cell:
        return -seconds(cell[1:])
    return sum(number(part) * 60**power for power, part in enumerate(reversed(cell.split(":"))))


def _refuse_underscores(text: str) -> None:
    """Refuse an id such as `12_3`, which Python would read as 123."""
    if "_" in text:
        raise ValueError("no number has an underscore")


def escaped(text: str) -> str:
    """Text in which the bytes of a file name that are not UTF-8 have become escapes."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether most cells are numbers. The rest are then errors, not a reason to drop it."""
    if isinstance(cells, LazyCells) and (values := cells.numbers()) is not None:
        return not np.isnan(values).all()
    filled = [cell for cell in cells if cell and cell.casefold() not in MISSING]
    sample = filled[:: len(filled) // 100 + 1]
    numbers = 0
    for cell in sample:
        with suppress(ValueError):
            numbers += bool(NUMERAL.fullmatch(cell)) or not np.isnan(number(cell))
    return 2 * numbers > len(sample)


def stacked(tables: Sequence[Table]) -> Table:
    """The tables below each other. A column that one lacks is blank there."""
    first, *others = tables
    if not others:
        return first
    names = {normalised_name(name): name for table in tables[::-1] for name in table.columns}
    ordered = dict.fromkeys(
        name if name in first.columns else names[normalised_name(name)]
        for table in tables
        for name in table.columns
    )
    return Table(
        " and ".join(table.source for table in tables),
        {name: list(chain.from_iterable(table.get(name) for table in tables)) for name in ordered},
        [line for table in tables for line in table.lines],
        frozenset().union(*(table.textual for table in tables)),
        tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        [table.source for table in tables for _ in table.lines],
        first.header_hint,
        base=first.base,
    )
