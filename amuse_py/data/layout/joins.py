"""Adds the columns of further tables to a dataset's, matched on columns that both have."""

import os
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from amuse_py.data.degrees import degree
from amuse_py.data.formats.cells import ArrowCells
from amuse_py.data.paths import ABSOLUTE, PathIndex, from_url
from amuse_py.data.table import Table, cased_name, is_numeric, normalised_name
from amuse_py.plugin import Ints, InvalidInputError, abridge
from amuse_py.plugin.paths import locate


def joined(
    left: Table, right: Table, on: Mapping[str, str], tag: str | None, value: str | None
) -> Table:
    """`left` with the other columns of `right`. `on` gives the names there of the keys here.

    A long table has a row for each track and `tag`, and becomes a column for each tag.
    """
    keys = _keys(right, list(on.values()))
    others = [name for name in right.columns if name not in map(right.find, on.values())]
    if not tag and len(set(keys)) < len(keys) and len(others) == 2:
        words, numbers = sorted(others, key=lambda name: is_numeric(right.columns[name]))
        if is_numeric(right.columns[numbers]) and not is_numeric(right.columns[words]):
            tag, value = words, numbers
    if tag:
        right = _wide(right, keys, tag, value, list(on.values()))
        others = [name for name in right.columns if name not in on.values()]
    rows = matching_rows(left, right, on)
    if not (rows >= 0).any():
        here, there = next(iter(on.items()))
        raise InvalidInputError(
            f"no row of {right.source} matches one of {left.source}: its '{there}' is such as "
            f"'{right[there][0]}', but the tracks' '{here}' is such as '{left[here][0]}'. "
            'Name the columns with "on", or make one with "parse".'
        )
    kept = {f"source_{name}": left.columns[old] for name in others if (old := left.find(name))}
    table = left.with_columns(kept | {name: _taken(right.columns[name], rows) for name in others})
    table = table.with_notes(*right.notes)
    if lacking := [left[next(iter(on))][row] for row in np.flatnonzero(rows < 0).tolist()]:
        note = f"{right.source} has no row for {len(lacking):,} tracks: {abridge(lacking, 3)}"
        return table.with_notes(note)
    return table


def _keys(table: Table, columns: Sequence[str]) -> list[Hashable]:
    """Each row's key. The ids `2`, `2.0` and `000002` are one, as spreadsheets confuse them."""

    def key(cell: str) -> str:
        return plain.lstrip("0") or "0" if (plain := cased_name(cell)).isdecimal() else cell

    return list(zip(*(map(key, table[name]) for name in columns), strict=True))


def matching_rows(left: Table, right: Table, on: Mapping[str, str]) -> Ints:
    """Each left row's match, or -1. Right rows with one key must agree in all other cells."""
    others = right.without(*on.values()).columns.values()
    row_of_key: dict[Hashable, int] = {}
    for row, key in enumerate(_keys(right, list(on.values()))):
        first = row_of_key.setdefault(key, row)
        if first != row and any(cells[first] != cells[row] for cells in others):
            raise InvalidInputError(
                f"{right.place(row)}: it has the same '{abridge(on.values())}' as row "
                f'{right.lines[first]}. Name the column that tells tracks apart with "on". If '
                'there is a row for each track and tag, name those columns with "tag" and "value".'
            )
    row_of_key.pop(("",) * len(on), None)
    rows = np.array([row_of_key.get(key, -1) for key in _keys(left, list(on))], np.intp)
    if (rows < 0).any() and list(map(normalised_name, on)) == ["path"]:
        rows = np.where(rows < 0, _rows_by_file(left, right, *on.values()), rows)
    return rows


def _rows_by_file(left: Table, right: Table, column: str) -> list[int]:
    """Each left row's right one with the same file, or with a foreign path that ends alike."""
    names, files = left["path"], _files(left, "path")
    index = PathIndex(zip(names, files, strict=True))
    by_file, by_ending = {}, defaultdict(list)
    for row, (cell, file) in enumerate(zip(right[column], _files(right, column), strict=True)):
        by_file[file] = row
        is_foreign = ABSOLUTE.match(from_url(cell)) and not os.path.exists(file)
        if is_foreign and len(matches := index.find(cell)) == 1:
            by_ending[matches[0]].append(row)
    unique = {name: rows[0] for name, rows in by_ending.items() if len(rows) == 1}
    return [
        by_file.get(file, unique.get(name, -1)) for name, file in zip(names, files, strict=True)
    ]


def _files(table: Table, column: str) -> list[str]:
    folder, names = table.folder, (from_url(cell).replace("\0", "") for cell in table[column])
    return [os.path.realpath(locate(name, folder)) for name in names]


def _taken(cells: Sequence[str], rows: Ints) -> Sequence[str]:
    import pyarrow as pa

    if isinstance(cells, ArrowCells):
        return ArrowCells(cells.array.take(pa.array(rows, mask=rows < 0)), cells.guarded)
    return np.array([*cells, ""], object)[rows].tolist()


def _wide(
    table: Table, keys: Sequence[Hashable], tag: str, value: str | None, on: Sequence[str]
) -> Table:
    """A long table with a column for each tag. A missing pair is blank, or 0 without `value`."""
    import pyarrow as pa

    index = {key: row for row, key in enumerate(dict.fromkeys(keys))}
    tracks, (names, tags) = np.array([index[key] for key in keys]), table.coded(tag)
    values = table.numbers(value, degree) if value else np.ones(len(table))
    first = table.take(np.unique(tracks, return_index=True)[1].tolist())
    columns: dict[str, Sequence[str]] = {name: first[name] for name in on}
    repeated = 0
    for name, code in sorted((name, code) for code, name in enumerate(names) if name):
        rows = (tags == code) & ~np.isnan(values)
        counts = np.bincount(tracks[rows], minlength=len(index))
        means = np.bincount(tracks[rows], values[rows], len(index)) / np.maximum(counts, 1)
        columns[name] = ArrowCells(pa.array(means, mask=(counts == 0) & bool(value)))
        repeated += int((counts > 1).sum())
    wide = Table(table.source, columns, first.lines, notes=table.notes)
    note = f"{table.source} rates {repeated:,} pairs of track and tag repeatedly; means count"
    return wide.with_notes(note) if repeated and value else wide
