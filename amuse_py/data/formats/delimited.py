"""CSV and TSV files, whatever their delimiter."""

import csv
import io
import re
from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from amuse_py.data.formats.cells import GUARDED, ArrowCells, Records, normalised_name, unguarded
from amuse_py.plugin import InvalidInputError

SAMPLE = 50
"""How many rows decide the delimiter and the header."""
MAX_CELL = 1 << 26
LINE_BREAK = re.compile(r"[\r\n]")


class Delimited:
    def __init__(
        self, source: str, text: str, width: int | None = None, delimiter: str | None = None
    ) -> None:
        """`width` is the number of columns, where the task names them."""
        csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
        self.source = source
        self.data = (text.replace("\t", " ") if delimiter == " " else text).encode()
        self.guarded = "'" in text and bool(GUARDED.search(text))
        self.delimiter = delimiter or self._likeliest_delimiter(width)

    def _likeliest_delimiter(self, width: int | None) -> str:
        def regularity(delimiter: str) -> tuple[bool, int]:
            rows = self.sample(delimiter)
            widths = Counter(len(row) for row in rows if len(row) > 1)
            named = any("path" in map(normalised_name, row) for row in rows)
            return width in widths if width else named, max(widths.values(), default=0)

        delimiter = "\t" if width == 1 else max("\t;,", key=regularity)
        return " " if width and regularity(" ")[0] and not regularity(delimiter)[1] else delimiter

    def sample(self, delimiter: str) -> list[list[str]]:
        """The first rows that are not empty, as this delimiter parts them."""
        return list(islice(filter(None, self._reader(delimiter)), SAMPLE))

    def _reader(self, delimiter: str) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)

    def records(self) -> Records:
        rows, line = self._reader(self.delimiter), 1
        for row in rows:
            if rows.line_num > line and self._swallows_rows(row, line, rows.line_num):
                raise InvalidInputError(
                    f"{self.source}, row {line}: a quote is opened and not closed"
                )
            yield line, unguarded(row) if self.guarded else row
            line = rows.line_num + 1

    def _swallows_rows(self, row: list[str], first: int, last: int) -> bool:
        """Whether a stray quote has made further rows part of a cell, where they would vanish."""
        for index, cell in enumerate(row):
            if cell.count(self.delimiter) < len(row) - 1 or not LINE_BREAK.search(cell):
                continue
            marks = [part.count(self.delimiter) for part in cell.splitlines() if part]
            # Long prose has as many commas, but spaces follow them and its quotes are in order.
            as_rows = [len(row) - 1 - index, *[len(row) - 1] * (len(marks) - 2), index]
            if marks == as_rows and 2 * cell.count(f"{self.delimiter} ") < sum(marks):
                return True
            try:
                lines = map(bytes.decode, self._lines[first - 1 : last])
                list(
                    csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
                )
            except csv.Error:
                return True
        return False

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)

    def columns(self, first_line: int, width: int) -> list[ArrowCells] | None:
        """The columns from this line on, many times faster; None unless each line is a full row."""
        import pyarrow as pa
        import pyarrow.csv

        padded_quote = b' "' in self.data and re.search(rb'[\t;,\n] +"', self.data)
        if self.delimiter == " " or padded_quote:
            return None
        names = list(map(str, range(width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(self.data),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=1 << 21,
                    skip_rows=first_line - 1,
                    column_names=names,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        last_line = self.data.rstrip(b"\r\n").count(b"\n") + 1
        if table.num_rows != last_line - first_line + 1:
            return None
        columns = [ArrowCells(column.combine_chunks(), self.guarded) for column in table.columns]
        blank = np.ones(table.num_rows, bool)
        for values, codes in (column.coded for column in columns):
            if "" not in values or not (blank := blank & (codes == values.index(""))).any():
                return columns
        return None
