"""Datasets of ready vectors: a table whose numeric columns are the features."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.table import MISSING, Table, folded, number, read_table
from amuse_py.plugin import InvalidInputError, abridge

LABELS = "labels.csv"
TIMES = ("start", "end")
BOOKKEEPING = frozenset({"path", "source_path", "id", "row", "copy", *TIMES})


def from_vectors(path: Path, used: Collection[str]) -> Dataset:
    """Ready vectors. The columns in `used`, and those of a `labels.csv` beside it, are no features.

    Rows with one `path` and equal labels are the windows of one track.
    """
    table = read_table(path)
    labels = _labels_beside(path, table)
    excluded = BOOKKEEPING | set(
        map(folded, [*labels, *(name for pattern in used for name in table.matching(pattern))])
    )
    features = [
        name
        for name, cells in table.columns.items()
        if folded(name) not in excluded and _numeric(cells)
    ]
    if not features:
        raise InvalidInputError(f"{path} has no numeric column that could be a feature")
    matrix = np.column_stack([table.numbers(name) for name in features])
    others = {name: cells for name, cells in table.columns.items() if name not in set(features)}
    described = {
        name: cells for name, cells in (labels | others).items() if folded(name) not in TIMES
    }

    members: dict[object, list[int]] = defaultdict(list)
    paths = table.get("path")
    for row, cells in enumerate(zip(paths, *described.values(), strict=True)):
        members[cells if paths[row] else row].append(row)
    cells_of = Table(table.source, described, table.lines).take(
        [rows[0] for rows in members.values()]
    )
    sources = cells_of.get("source_path")
    tracks = [
        Track(paths[rows[0]] or str(rows[0]), origin=source or paths[rows[0]], vectors=matrix[rows])
        for rows, source in zip(members.values(), sources, strict=True)
    ]
    unused = [name for name in others if folded(name) not in excluded]
    notes = (f"{path}: these columns hold text and are no features: {abridge(unused)}",)
    return Dataset(tracks, cells_of, features=tuple(features), notes=notes if unused else ())


def _numeric(cells: Sequence[str]) -> bool:
    """Whether most cells are numbers. The rest are then errors, not a reason to drop it."""
    given = [cell for cell in cells if cell and cell.casefold() not in MISSING]
    sample = given[:: len(given) // 100 + 1]
    numbers = 0
    for cell in sample:
        with suppress(ValueError):
            number(cell)
            numbers += 1
    return 2 * numbers > len(sample)


def _labels_beside(path: Path, table: Table) -> dict[str, list[str]]:
    """The columns of `labels.csv`, joined to the table's rows on the columns that both have."""
    beside = path.with_name(LABELS)
    if "path" not in table or beside == path or not beside.is_file():
        return {}
    labels = read_table(beside)
    if "path" not in labels:
        return {}
    shared = [name for name in labels.columns if name in table]
    found: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(zip(*(labels[name] for name in shared), strict=True)):
        first = found.setdefault(key, row)
        if first != row and any(cells[first] != cells[row] for cells in labels.columns.values()):
            raise InvalidInputError(
                f"{labels.place(row)}: it contradicts row {labels.lines[first]} about "
                f"{labels['path'][row]}"
            )
    rows = [found.get(key) for key in zip(*(table[name] for name in shared), strict=True)]
    return {
        table.find(name) or name: ["" if row is None else cells[row] for row in rows]
        for name, cells in labels.columns.items()
    }
