"""Reads tables as people and programs save them. Every cell is text."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from amuse_py.data.arff import read_arff
from amuse_py.data.cells import LazyCells
from amuse_py.plugin import Floats, InvalidInputError, suggest

Records = Iterable[tuple[int, Sequence[str]]]
"""The rows of a file, each with its line number."""

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})
GUARDED = re.compile(r"'+[=+\-@]")
"""A cell that we wrote with a leading quote, so that no spreadsheet runs it as a formula."""
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"([-+]?\d{1,3}([ ,.'])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)")
NUMERAL = re.compile(r"[-+−(]?\d[\d\s.,']*[%)]?")
"""What is meant as a number, whether or not it can be read."""
INVISIBLE = "\u00ad\u200b\u200c\u200e\u200f\u202a\u202c\u2060\ufeff"
"""What comes along unseen when text is pasted from a web page."""
SAMPLE = 50
"""How many rows decide the delimiter and the header."""


def normalised_name(text: str) -> str:
    """What is left of a name without its case, spacing and Unicode form; `12.0` is `12`."""
    plain = "".join(normalize("NFKC", text).casefold().split())
    return plain[:-2] if plain.endswith(".0") and plain[:-2].isdecimal() else plain


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """What messages call it."""
    columns: dict[str, Sequence[str]]
    lines: Sequence[int]
    textual: frozenset[str] = frozenset()
    """The columns that are known to be no features, even if they hold digits."""

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The heading that `name` means, in whatever case and spacing."""
        if name in self.columns:
            return name
        return next(
            (
                heading
                for heading in self.columns
                if normalised_name(heading) == normalised_name(name)
            ),
            None,
        )

    def matching(self, pattern: str) -> list[str]:
        """The heading that `pattern` means, or else all that it matches with `*` and `?`."""
        if heading := self.find(pattern):
            return [heading]
        return [heading for heading in self.columns if fnmatchcase(heading, pattern)]

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def __getitem__(self, name: str) -> list[str]:
        if (heading := self.find(name)) is None:
            raise InvalidInputError(
                f"{self.source} has no column '{name}'. {suggest(name, self.columns)}"
            )
        cells = self.columns[heading]
        return cells if isinstance(cells, list) else list(cells)

    def require(self, *names: str) -> None:
        """Refuse a table that lacks any of these columns."""
        for name in names:
            _ = self[name]

    def get(self, name: str) -> list[str]:
        """A column, or blanks if there is none."""
        return self[name] if name in self else [""] * len(self)

    def take(self, rows: Sequence[int]) -> "Table":
        columns = {
            name: cells.take(rows) if isinstance(cells, LazyCells) else [cells[row] for row in rows]
            for name, cells in self.columns.items()
        }
        return Table(self.source, columns, [self.lines[row] for row in rows])

    def with_columns(self, columns: Mapping[str, Sequence[str]]) -> "Table":
        """With these columns, each in the place of any that has its name."""
        named = {self.find(name) or name: cells for name, cells in columns.items()}
        return replace(self, columns=self.columns | named)

    def place(self, row: int) -> str:
        return f"{self.source}, row {self.lines[row]}"

    def numbers(self, name: str, parse: Callable[[str], float] | None = None) -> Floats:
        """A column as float64, NaN where a cell is missing."""
        cells = self[name]
        try:
            _refuse_underscores("".join(cells))
            values = np.array(cells, np.float64)
        except ValueError:
            self._refuse_doubtful_marks(name)
            values = np.empty(len(cells))
            for row, cell in enumerate(cells):
                try:
                    values[row] = (parse or number)(cell)
                except ValueError:
                    raise self._not_a_number(row, name) from None
        if np.isinf(values).any():
            raise self._not_a_number(int(np.isinf(values).argmax()), name)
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
        cells = (cell for column in self.columns.values() for cell in column if "," in cell)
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


def read_table(path: Path) -> Table:
    """The table in a CSV, TSV, Excel, Parquet, NPZ or ARFF file."""
    if path.is_dir():
        raise InvalidInputError(f'{path} is a folder and no table. For audio in it, use "folder".')
    if path.suffix.lower() == ".arff":
        return _arff(path)
    try:
        records = READERS.get(path.suffix.lower(), _delimited)(path)
        return _table(str(path), [(line, row) for line, row in records if any(map(str.strip, row))])
    except InvalidInputError:
        raise
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InvalidInputError(
            f"{path}, row {line}: the text is not UTF-8. Save the table as 'CSV UTF-8' or .xlsx."
        ) from error
    except Exception as error:  # Each format's library has errors of its own.
        raise InvalidInputError(f"{path} cannot be read as a table: {error}") from error


def _table(source: str, records: list[tuple[int, Sequence[str]]]) -> Table:
    if not records:
        raise InvalidInputError(f"{source} is empty")
    first = _header_row([row for _, row in records[:SAMPLE]])
    headings = _clean(records[first][1])
    if not (body := records[first + 1 :]):
        raise InvalidInputError(f"{source} has no rows below a header")
    for line, row in body:
        if len(row) > len(headings) and any(map(str.strip, row[len(headings) :])):
            raise InvalidInputError(
                f"{source}, row {line}: it has {len(row)} cells, but the header has "
                f"{len(headings)}. Put quotes around a cell that contains the delimiter."
            )
    for name, count in Counter(filter(None, headings)).items():
        if count > 1:
            raise InvalidInputError(f"{source}: the column '{name}' occurs {count} times")
    # A column without a heading is a row counter or litter, and never a label or a feature.
    columns = {
        heading: _clean(row[index] if index < len(row) else "" for _, row in body)
        for index, heading in enumerate(headings)
        if heading
    }
    return Table(source, columns, [line for line, _ in body])


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that has `path`, or else the first that is too full to be a title."""
    for index, row in enumerate(rows):
        if "path" in map(normalised_name, row):
            return index
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    return next(index for index, count in enumerate(filled) if 2 * count > max(filled))


def _clean(cells: Iterable[str]) -> list[str]:
    return [
        cell if cell.isascii() else normalize("NFC", cell).strip(INVISIBLE).strip()
        for cell in map(str.strip, cells)
    ]


def _delimited(path: Path) -> Records:
    text = path.read_bytes().decode("utf-8-sig")

    def reader(delimiter: str) -> Any:
        lines = io.StringIO(text, newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)

    def regularity(delimiter: str) -> tuple[bool, int]:
        rows = list(islice(reader(delimiter), SAMPLE))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return any("path" in map(normalised_name, row) for row in rows), max(
            widths.values(), default=0
        )

    rows = reader(max("\t;,", key=regularity))
    line, guarded = 1, bool(GUARDED.search(text))
    for row in rows:
        # An unclosed quote swallows the following rows, which would vanish unannounced.
        spanning = [cell for cell in row if "\n" in cell] if rows.line_num > line else []
        if any(cell.count(rows.dialect.delimiter) >= len(row) - 1 for cell in spanning):
            raise InvalidInputError(f"{path}, row {line}: a quote is opened and not closed")
        yield line, [cell[1:] if GUARDED.match(cell) else cell for cell in row] if guarded else row
        line = rows.line_num + 1


def _arff(path: Path) -> Table:
    arff = read_arff(path)
    if not arff.rows:
        raise InvalidInputError(f"{path} has no rows below @DATA")
    columns = {name: _clean(arff.texts(index)) for index, name in enumerate(arff.names)}
    textual = (name for name, a in zip(columns, arff.attributes, strict=True) if not a.numeric)
    return Table(str(path), columns, arff.lines, frozenset(textual))


def _excel(path: Path) -> Records:
    import openpyxl

    with path.open("rb") as file:
        sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
        sheet.reset_dimensions()
        return list(enumerate((list(map(_text, row)) for row in sheet.values), 1))


def _parquet(path: Path) -> Records:
    import pyarrow.parquet

    return _by_column(pyarrow.parquet.ParquetFile(path).read().to_pydict())


def _npz(path: Path) -> Records:
    with np.load(path, allow_pickle=False) as arrays:
        return _by_column({name: arrays[name].tolist() for name in arrays.files})


def _by_column(columns: dict[str, list[Any]]) -> Records:
    rows = zip(*(map(_text, cells) for cells in columns.values()), strict=True)
    return enumerate([list(columns), *rows], 1)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    return "" if value is None else str(value)


READERS: dict[str, Callable[[Path], Records]] = {
    ".xlsx": _excel,
    ".xlsm": _excel,
    ".parquet": _parquet,
    ".npz": _npz,
}
