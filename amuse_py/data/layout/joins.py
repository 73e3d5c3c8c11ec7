"""Adds the columns of further tables to a dataset's, matched on columns that both have."""

import os
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from amuse_py.data.formats.cells import ArrowCells
from amuse_py.data.table import Table, cased_name, is_numeric, normalised_name, number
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
        right, keys = _wide(right, keys, tag, value, list(on.values()))
        others = [name for name in right.columns if name not in on.values()]
    rows = _matched(left, right, on, _first_rows(right, keys, others, on))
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
    """The ids `2`, `2.0` and `000002` are one, since spreadsheets turn one into another."""

    def key(cell: str) -> str:
        return plain.lstrip("0") or "0" if (plain := cased_name(cell)).isdecimal() else cell

    return list(zip(*(map(key, table[name]) for name in columns), strict=True))


def _first_rows(
    table: Table, keys: Sequence[Hashable], columns: Sequence[str], on: Mapping[str, str]
) -> dict[Hashable, int]:
    found: dict[Hashable, int] = {}
    for row, key in enumerate(keys):
        first = found.setdefault(key, row)
        if first != row and any(table.columns[n][first] != table.columns[n][row] for n in columns):
            raise InvalidInputError(
                f"{table.place(row)}: it has the same '{abridge(on.values())}' as row "
                f'{table.lines[first]}. Name the column that tells tracks apart with "on". If '
                'there is a row for each track and tag, name those columns with "tag" and "value".'
            )
    return found


def _matched(left: Table, right: Table, on: Mapping[str, str], found: dict[Hashable, int]) -> Ints:
    """Each left row's right one, or -1. Two spellings of a path match if they mean one file."""
    found.pop(("",) * len(on), None)
    rows = np.array([found.get(key, -1) for key in _keys(left, list(on))], np.intp)
    if (rows < 0).any() and list(map(normalised_name, on)) == ["path"]:
        (there,) = on.values()
        by_file = {file: row for row, file in enumerate(_files(right, there))}
        rows = np.where(rows < 0, [by_file.get(file, -1) for file in _files(left, "path")], rows)
    return rows


def _files(table: Table, column: str) -> list[str]:
    folder = table.folder
    return [os.path.realpath(locate(cell.replace("\0", ""), folder)) for cell in table[column]]


def _degree(cell: str) -> float:
    return number({"true": "1", "yes": "1", "false": "0", "no": "0"}.get(cell.lower(), cell))


def _taken(cells: Sequence[str], rows: Ints) -> Sequence[str]:
    import pyarrow as pa

    if isinstance(cells, ArrowCells):
        return ArrowCells(cells.array.take(pa.array(rows, mask=rows < 0)), cells.guarded)
    return np.array([*cells, ""], object)[rows].tolist()


def _wide(
    table: Table, keys: Sequence[Hashable], tag: str, value: str | None, on: Sequence[str]
) -> tuple[Table, list[Hashable]]:
    """A missing pair is unknown. Without values the table lists what holds, so the rest is 0."""
    import pyarrow as pa

    index = {key: row for row, key in enumerate(dict.fromkeys(keys))}
    tracks, (names, tags) = np.array([index[key] for key in keys]), table.coded(tag)
    values = table.numbers(value, _degree) if value else np.ones(len(table))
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
    return wide.with_notes(note) if repeated and value else wide, list(index)
