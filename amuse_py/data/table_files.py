"""Reads tables from files as people and programs save them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain, islice, zip_longest
from pathlib import Path

from amuse_py.data.arff import parse_arff
from amuse_py.data.formats import columnar, players, spreadsheets
from amuse_py.data.formats.cells import NUMERAL, Records, cleaned, columns_of
from amuse_py.data.formats.cue_sheets import read_cue_sheet
from amuse_py.data.formats.delimited import SAMPLE, Delimited
from amuse_py.data.formats.headers import Header, headings_of
from amuse_py.data.formats.text import read_text
from amuse_py.data.table import NoTracksError, Table, normalised_name
from amuse_py.plugin import InvalidInputError

ARFF = re.compile(r"(?:\s|%.*)*+@relation\s", re.IGNORECASE)
MARKUP = re.compile(r"\s*<(?:\?|!doctype )?(xml|html)", re.IGNORECASE)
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


def read_table(
    path: Path,
    header: Header = None,
    lists: Mapping[str, str] | None = None,
    code_page: str | None = None,
) -> Table:
    """The table in a CSV, TSV, spreadsheet, Parquet, NPZ, JSON or ARFF file, or a player's list.

    `lists` gives the separator of the columns that hold lists, by their names or patterns.
    """

    def separator(column: str) -> str:
        name, patterns = normalised_name(column), (lists or {}).items()
        return next((sep for key, sep in patterns if fnmatchcase(name, normalised_name(key))), ";")

    source, suffix = str(path), path.suffix.lower()
    if path.is_dir():
        raise InvalidInputError(f'{path} is a folder and no table. For audio in it, use "folder".')
    with errors_of_table(path):
        if suffix in TYPED:
            table = _of_columns(source, list(TYPED[suffix](path, separator)))
            base = columnar.parquet_folder(path) if suffix == ".parquet" else ""
            return replace(table, base=base)
        if suffix in SHEETS:
            records = spreadsheets.first_table(SHEETS[suffix](path))
            return _of_records(source, records, header, separator)
        if suffix == ".cue":
            return _of_columns(source, list(columns_of(read_cue_sheet(path, code_page)).items()))
        if suffix in (".xml", ".xspf", ".wpl", *players.OTHER_SUFFIXES):
            tracks = players.read_list(path, code_page).tracks
            return _of_columns(source, list(columns_of(tracks).items()))
        notes: list[str] = []
        text = read_text(path, code_page, notes)
        if suffix == ".arff" or ARFF.match(text):
            return _of_arff(source, text).with_notes(*notes)
        if markup := MARKUP.match(text):
            raise players.unsupported(path, markup[1].upper())
        file = Delimited(source, text, len(header) if isinstance(header, tuple) else None)
        table = _of_records(source, file.records(), header, separator, file.columns)
        return table.with_notes(*notes)


@contextmanager
def errors_of_table(path: Path) -> Iterator[None]:
    """Name the file in any error of a library. The errors of Rust are not even an `Exception`."""
    try:
        yield
    except (InvalidInputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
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
        problem = f"{source} has no rows below a header.{hint}"
        raise InvalidInputError(problem) if hint else NoTracksError(problem, headings)
    runs_on, line = is_list(headings[_last_named(headings)]), first[below][0]
    if not runs_on and (columns := at_once(line, len(headings))):
        lines: Sequence[int] = range(line, line + len(columns[0]))
    else:
        lines, columns = _by_rows(source, chain(first[below:], filled), headings, runs_on)
    return without_footer(replace(_table(source, headings, columns, lines), header_hint=hint))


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


def without_footer(table: Table) -> Table:
    """The table without a last row that holds `Total` and numbers."""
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
