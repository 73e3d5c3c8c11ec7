"""The first visible sheet of a workbook."""

from collections.abc import Iterator
from datetime import time, timedelta
from pathlib import Path
from typing import IO, Any

from amuse_py.data.formats.cells import Records, text_of
from amuse_py.plugin import InvalidInputError

MINUTE, DAY = 60, 86_400


def read_xlsx(path: Path) -> Records:
    """Only openpyxl shows a cell's format, its error and its formula."""
    with path.open("rb") as file:
        rows = list(_rows(file, data_only=True))
        # A program that writes a formula stores no value, where a spreadsheet stores at least "".
        blanks = {
            cell.coordinate
            for row in rows
            for cell in row
            if cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")
        }
        for cell in (c for row in (_rows(file, data_only=False) if blanks else ()) for c in row):
            if cell.data_type == "f" and cell.coordinate in blanks:
                raise InvalidInputError(
                    f"{path}, cell {cell.coordinate}: its formula was never computed. "
                    "Open the file in a spreadsheet and save it."
                )
        return list(enumerate(([_shown(cell) for cell in row] for row in rows), 1))


def _rows(file: IO[bytes], *, data_only: bool) -> Iterator[Any]:
    import openpyxl

    sheets = openpyxl.load_workbook(file, read_only=True, data_only=data_only).worksheets
    sheet = min(sheets, key=lambda sheet: sheet.sheet_state != "visible")
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _shown(cell: Any) -> str:
    """A spreadsheet stores a typed `1:30` as 90 minutes, and `25:30` as more than a day."""
    if (seconds := _seconds(cell.value)) is None:
        return text_of(cell.value)
    typed_in_two_parts = "s" not in cell.number_format.lower() or seconds >= DAY
    return _clock(seconds, with_seconds=bool(seconds % MINUTE) or not typed_in_two_parts)


def read_workbook(path: Path) -> Records:
    """`.xls`, `.xlsb` and `.ods`. Their reader gives a blank for an error, and no formats."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    first = min(book.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    sheet = book.get_sheet_by_name(first.name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False)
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
