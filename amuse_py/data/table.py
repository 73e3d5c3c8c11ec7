"""Reads tables as people and programs save them. Every cell can be had as text."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import cast
from unicodedata import normalize

import numpy as np

from amuse_py.data.arff import parse_arff
from amuse_py.data.formats import columnar, spreadsheets
from amuse_py.data.formats.cells import NUMERAL, Coded, LazyCells, Records, cleaned, coded
from amuse_py.data.formats.cells import cased_name as cased_name
from amuse_py.data.formats.cells import normalised_name as normalised_name
from amuse_py.data.formats.delimited import SAMPLE, Delimited
from amuse_py.data.formats.headers import Header, headings_of
from amuse_py.data.formats.text import read_text
from amuse_py.plugin import Floats, InvalidInputError, suggest

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"([-+]?\d{1,3}([ ,.'])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)")
SPACED = re.compile(r"[-+]?\d{1,3}( \d{3})+")
ARFF = re.compile(r"(?:\s|%.*)*+@relation\s", re.IGNORECASE)
FOOTERS = frozenset({"total", "totals", "grandtotal", "sum", "average", "```"})
RUN_ON = "\t"
"""The list separator with which a last column may run on over further cells."""
TYPED = {
    ".parquet": columnar.read_parquet,
    ".npz": columnar.read_npz,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), columnar.read_json),
}
SHEETS = {
    **dict.fromkeys((".xlsx", ".xlsm"), spreadsheets.read_xlsx),
    **dict.fromkeys((".xls", ".xlsb", ".ods"), spreadsheets.read_workbook),
}


class NoTracksError(InvalidInputError):
    """A table or dataset is empty, which a task may allow."""


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """What messages call it."""
    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]
    textual: frozenset[str] = frozenset()
    """The columns that are known to be no features, even if they hold digits."""
    notes: tuple[str, ...] = ()
    """What the user should know of how it was put together."""
    sources: Sequence[str] = ()
    """The file of each row, where several are stacked."""
    header_hint: str = ""
    """What may explain that a column is not found."""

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
        """What its paths are relative to."""
        source = Path(self.sources[0] if self.sources else self.source).absolute()
        return str(source if os.path.isdir(source) else source.parent)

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
            hint = ' Name the column, or give a template, with "path".' * (name == "path")
            raise InvalidInputError(
                f"{self.source} has no column '{name}'. {suggest(name, self.columns)}"
                f"{self.header_hint}{hint}"
            )
        return self.columns[heading]

    def coded(self, name: str) -> Coded:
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
        """With these columns, each in the place of any that has its name."""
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


def _refuse_underscores(text: str) -> None:
    """Python would read the id `12_3` as 123."""
    if "_" in text:
        raise ValueError("no number has an underscore")


def escaped(text: str) -> str:
    """Text in which the bytes of a file name that are not UTF-8 have become escapes."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether most cells are numbers. The rest are then errors, not a reason to drop it."""
    if isinstance(cells, LazyCells) and (values := cells.numbers()) is not None:
        return not np.isnan(values).all()
    given = [cell for cell in cells if cell and cell.casefold() not in MISSING]
    sample = given[:: len(given) // 100 + 1]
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
    )


def read_table(path: Path, header: Header = None, lists: Mapping[str, str] | None = None) -> Table:
    """The table in a CSV, TSV, spreadsheet, Parquet, NPZ, JSON or ARFF file.

    `lists` gives the separator of the columns that hold lists, by their names or patterns.
    """

    def separator(column: str) -> str:
        name, given = normalised_name(column), (lists or {}).items()
        return next((own for key, own in given if fnmatchcase(name, normalised_name(key))), ";")

    source, suffix = str(path), path.suffix.lower()
    if path.is_dir():
        raise InvalidInputError(f'{path} is a folder and no table. For audio in it, use "folder".')
    try:
        if suffix in TYPED:
            return _of_columns(source, list(TYPED[suffix](path, separator)))
        if suffix in SHEETS:
            return _of_records(
                source, spreadsheets.first_table(SHEETS[suffix](path)), header, separator
            )
        text = read_text(path)
        if suffix == ".arff" or ARFF.match(text):
            return _of_arff(source, text)
        file = Delimited(source, text, len(header) if isinstance(header, tuple) else None)
        return _of_records(source, file.records(), header, separator, file.columns)
    except (InvalidInputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Each library has errors of its own; Rust's are no Exception.
        raise InvalidInputError(f"{path} cannot be read as a table: {error}") from error


def _of_columns(source: str, columns: Sequence[tuple[str, Sequence[str]]]) -> Table:
    lengths = {len(cells) for _, cells in columns}
    if len(lengths) != 1 or lengths == {0}:
        raise InvalidInputError(f"{source} has no rows, or columns of different lengths")
    headings = cleaned(name for name, _ in columns)
    return _table(source, headings, [cells for _, cells in columns], range(2, lengths.pop() + 2))


def _of_records(
    source: str,
    records: Records,
    header: Header,
    separator: Callable[[str], str],
    at_once: Callable[[int, int], Sequence[Sequence[str]] | None] = lambda line, width: None,
) -> Table:
    def is_list(heading: str) -> bool:
        return separator(heading) == RUN_ON

    filled = (record for record in records if any(map(str.strip, record[1])))
    if not (first := list(islice(filled, SAMPLE))):
        raise NoTracksError(f"{source} is empty")
    headings, below, hint = headings_of([row for _, row in first], header, is_list)
    if not first[below:]:
        error = InvalidInputError if hint else NoTracksError
        raise error(f"{source} has no rows below a header.{hint}")
    runs_on, line = is_list(headings[_last_named(headings)]), first[below][0]
    if not runs_on and (columns := at_once(line, len(headings))):
        lines: Sequence[int] = range(line, line + len(columns[0]))
    else:
        lines, columns = _by_rows(source, chain(first[below:], filled), headings, runs_on)
    return _without_footer(replace(_table(source, headings, columns, lines), header_hint=hint))


def _by_rows(
    source: str, records: Records, headings: Sequence[str], runs_on: bool
) -> tuple[list[int], list[list[str]]]:
    """The line of each record, and the columns."""
    last, lines, rows = _last_named(headings), [], []
    for line, row in records:
        if runs_on:
            row = [*row[:last], RUN_ON.join(filter(None, cleaned(row[last:])))]
        elif len(row) > len(headings) and any(map(str.strip, row[len(headings) :])):
            raise InvalidInputError(
                f"{source}, row {line}: it has {len(row)} cells, but the header has "
                f"{len(headings)}. Put quotes around a cell that contains the delimiter. If tags "
                'run on from the last column, give "list_separator": "\\t".'
            )
        lines.append(line)
        rows.append(row)
    return lines, [cleaned(cells[1:]) for cells in zip_longest(headings, *rows, fillvalue="")]


def _last_named(headings: Sequence[str]) -> int:
    return max(index for index, heading in enumerate(headings) if heading)


def _without_footer(table: Table) -> Table:
    """A last row that holds `Total` and numbers is no track."""
    first, *others = table.columns.values()
    last = first[-1] if len(table) > 1 else ""
    if normalised_name(last).rstrip(":") not in FOOTERS or last in first[:-1]:
        return table
    if not all(NUMERAL.fullmatch(cells[-1] or "0") for cells in others):
        return table
    return table.take(range(len(table) - 1)).with_notes(f"{table.place(-1)}: left out '{last}'")


def _of_arff(source: str, text: str) -> Table:
    arff = parse_arff(source, text)
    if not arff.rows:
        raise InvalidInputError(f"{source} has no rows below @DATA")
    columns = {name: cleaned(arff.texts(index)) for index, name in enumerate(arff.names)}
    textual = (name for name, a in zip(columns, arff.attributes, strict=True) if not a.numeric)
    return Table(source, columns, arff.lines, frozenset(textual))


def _table(
    source: str, headings: Sequence[str], columns: Sequence[Sequence[str]], lines: Sequence[int]
) -> Table:
    for name, count in Counter(filter(None, headings)).items():
        if count > 1:
            raise InvalidInputError(
                f"{source}: the column '{name}' occurs {count} times. If the table has several "
                'header rows or none, give their number or the names of the columns as "header".'
            )
    # A column without a heading is a row counter or litter, and never a label or a feature.
    named = {name: cells for name, cells in zip(headings, columns, strict=False) if name}
    return Table(source, named, lines)
