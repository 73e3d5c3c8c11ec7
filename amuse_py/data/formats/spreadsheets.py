"""The visible sheets of a workbook."""

import io
from collections.abc import Iterable, Iterator
from datetime import time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from amuse_py.data.formats.cells import Records, normalised_name, text_of
from amuse_py.plugin import InvalidInputError

MINUTE, DAY = 60, 86_400
MAX_ROWS, MAX_CELLS = 1_048_576, 50_000_000


def read_xlsx(path: Path) -> Iterator[Records]:
    """The sheets of an `.xlsx` file, by openpyxl, which alone shows formats and formulas."""
    import openpyxl

    data = io.BytesIO(path.read_bytes())
    sheets = openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets
    for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
        rows = list(_rows(path, sheet))
        # A program that writes a formula stores no value, where a spreadsheet stores at least "".
        blanks = {
            cell.coordinate
            for cell in chain.from_iterable(rows)
            if cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")
        }
        if blanks:
            formulas = openpyxl.load_workbook(data, read_only=True)[sheet.title]
            for cell in chain.from_iterable(_rows(path, formulas)):
                if cell.data_type == "f" and cell.coordinate in blanks:
                    raise InvalidInputError(
                        f"{path}, cell {cell.coordinate}: its formula was never computed. "
                        "Open the file in a spreadsheet and save it."
                    )
        yield enumerate(([_shown(cell) for cell in row] for row in rows), 1)


def _rows(path: Path, sheet: Any) -> Iterator[Any]:
    """openpyxl fills every gap with blanks, however far away a damaged file puts the next cell."""
    sheet.reset_dimensions()
    cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > MAX_ROWS or (cells := cells + len(row)) > MAX_CELLS:
            raise InvalidInputError(
                f"{path} spans more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Save it as CSV."
            )
        yield row


def _shown(cell: Any) -> str:
    """A cell as it was typed: a spreadsheet stores `1:30` as 90 minutes, and `25:30` as a day."""
    if (seconds := _seconds(cell.value)) is None:
        return text_of(cell.value)
    typed_in_two_parts = "s" not in cell.number_format.lower() or seconds >= DAY
    return _clock(seconds, with_seconds=bool(seconds % MINUTE) or not typed_in_two_parts)


def read_workbook(path: Path) -> Iterator[Records]:
    """`.xls`, `.xlsb` and `.ods`. Their reader does not show the formats of cells."""
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for name in (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        yield _without_formats(
            [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]
        )


def first_table(sheets: Iterable[Records]) -> Records:
    """The first sheet that is no mere cover: it has `path`, or two rows of several cells."""
    first: Records = []
    for records in map(list, sheets):
        rows = [list(filter(None, row)) for _, row in records]
        if sum(len(row) > 1 for row in rows) > 1 or any(
            "path" in map(normalised_name, r) for r in rows[:9]
        ):
            return records
        first = first or records
    return first


def _without_formats(rows: list[list[Any]]) -> Records:
    # Times with seconds show how long the tracks are. Far beyond them, 1:30:00 may mean 1:30.
    times = (_seconds(value) or 0 for row in rows for value in row)
    plausible = 4 * max((seconds for seconds in times if seconds % MINUTE), default=0)

    def shown(value: Any) -> str:
        if (seconds := _seconds(value)) is None:
            return text_of(value)
        if seconds <= plausible:
            return _clock(seconds, with_seconds=True)
        return f"{_clock(seconds, with_seconds=False)} (hours or minutes?)"

    return enumerate(([shown(value) for value in row] for row in rows), 1)


def _seconds(value: Any) -> float | None:
    if isinstance(value, time):
        return round(
            value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6, 3
        )
    return round(value.total_seconds(), 3) if isinstance(value, timedelta) else None


def _clock(seconds: float, *, with_seconds: bool) -> str:
    minutes, rest = divmod(seconds, MINUTE)
    text = "{:.0f}:{:02.0f}".format(*divmod(minutes, 60))
    return f"{text}:{rest:06.3f}".rstrip("0").rstrip(".") if with_seconds else text
