"""Finds the headings of a table among its first rows."""

import os
from collections.abc import Callable, Sequence
from itertools import accumulate, zip_longest

from amuse_py.audio.files import SUFFIXES
from amuse_py.data.formats.cells import NUMERAL, cleaned, normalised_name

Header = int | tuple[str, ...] | None
"""The number of header rows, or the names of the columns where there is none; None to find out."""

MAX_LEVELS = 4


def headings_of(
    rows: Sequence[Sequence[str]], header: Header, runs_on: Callable[[str], bool]
) -> tuple[list[str], int, str]:
    """The headings, the index of the first row below them, and a hint for messages about them.

    `runs_on` says whether the column with some heading may run on over further cells.
    """
    rows = [cleaned(row) for row in rows]
    if isinstance(header, tuple):
        first = next((n for n, row in enumerate(rows) if not row[0].startswith("#")), 0)
        named = list(map(normalised_name, rows[first])) == list(map(normalised_name, header))
        return list(header), first + named, ""
    filled = [sum(map(bool, row)) for row in rows]
    # A title is less than half as full as a usual row. Rows whose tags run on are not usual.
    usual = min(max(filled), 2 * sorted(filled)[len(filled) // 2] - 1)
    first = next(n for n, count in enumerate(filled) if 2 * count > max(usual, min(2, max(filled))))
    # Below several header rows, pandas writes one that holds only the name of the first column.
    names_index = [count == 1 and bool(row[0]) for count, row in zip(filled, rows, strict=True)]
    if header is None:
        top = list(filter(None, rows[first]))
        below = range(first + 2, min(first + MAX_LEVELS + 1, len(rows)))
        if len(set(top)) < len(top) or not rows[first][0]:
            header = next(
                (n - first for n in below if names_index[n] and not rows[n - 1][0].isdecimal()),
                None,
            )
    if header in (None, 1):
        if header or _holds_data(rows[first]):  # Cells that run on made the header look short.
            above = (n for n in range(first) if filled[n] > 1 and not _holds_data(rows[n]))
            first = max(above, key=filled.__getitem__, default=first)
        first = next((n for n, row in enumerate(rows) if _is_header(row, runs_on)), first)
        hint = ' If the header is missing, name the columns with "header".'
        return list(rows[first]), first + 1, hint if _holds_data(rows[first]) else ""
    end = first + (header or 1)
    levels = rows[first:end]
    headings, hint = _joined(levels), f" Its {header} header rows are joined by '_'."
    if names_index[end : end + 1] == [True] and len({bool(row[0]) for row in levels}) == 1:
        return [rows[end][0], *headings[1:]], end + 1, hint
    return headings, end, hint


def _is_header(row: Sequence[str], runs_on: Callable[[str], bool]) -> bool:
    """Whether a row names a column that we look for, however short it is."""
    names = list(filter(None, row))
    known = "path" in map(normalised_name, names) or (len(names) > 1 and runs_on(names[-1]))
    return known and not _holds_data(names)


def _holds_data(row: Sequence[str]) -> bool:
    return any(NUMERAL.fullmatch(c) or os.path.splitext(c)[1].lower() in SUFFIXES for c in row)


def _joined(levels: Sequence[Sequence[str]]) -> list[str]:
    """`track` above `genre` is `track_genre`. A merged cell above goes on to the right."""
    *upper, lowest = zip(*zip_longest(*levels, fillvalue=""), strict=True)
    spread: list[list[str]] = [
        list(accumulate(row, lambda left, cell: cell or left)) for row in upper
    ]
    return [
        "_".join(filter(None, [*(row[n] for row in (spread if last else upper)), last]))
        for n, last in enumerate(lowest)
    ]
