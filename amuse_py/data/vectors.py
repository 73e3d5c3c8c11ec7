"""Datasets of ready vectors: a table whose numeric columns are the features."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from amuse_py.data import amuse
from amuse_py.data.amuse_files import from_amuse_files, holds_one_track
from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.table import MISSING, NUMERAL, Table, normalised_name, number, read_table
from amuse_py.plugin import Floats, InvalidInputError, abridge

LABELS = "labels.csv"
TIMES = ("start", "end")
BOOKKEEPING = frozenset({"path", "source_path", "id", "row", "copy", *TIMES})
ROW_NUMBERS = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
"""What pandas and R call them. In a table that is sorted by class they give the class away."""
MIN_IDS = 20


def from_vectors(
    path: Path, used: Collection[str], label_table: Path | None = None, suffixes: Sequence[str] = ()
) -> Dataset:
    """Ready vectors. The columns in `used`, and those of a `labels.csv` beside it, are no features.

    Rows with one `path` and equal labels are the windows of one track.
    """
    if path.is_dir() or holds_one_track(path):
        return from_amuse_files(path, suffixes, label_table)
    table, _ = amuse.translated(read_table(path))
    if path.suffix.lower() == ".arff":
        table = amuse.as_ready_input(table)
    labels = _labels_beside(path, table, label_table)
    named = [name for pattern in used for name in table.matching(pattern)]
    counters = filter(ROW_NUMBERS.fullmatch, table.columns)
    excluded = BOOKKEEPING | set(map(normalised_name, [*labels, *named, *counters]))
    features = [
        name
        for name, cells in table.columns.items()
        if normalised_name(name) not in excluded and name not in table.textual and _numeric(cells)
    ]
    if not features:
        raise InvalidInputError(f"{path} has no numeric column that could be a feature")
    matrix = np.column_stack([table.numbers(name) for name in features])
    numeric = set(features)
    others = {name: cells for name, cells in table.columns.items() if name not in numeric}
    described = {
        name: cells
        for name, cells in (labels | others).items()
        if normalised_name(name) not in TIMES
    }

    members: dict[object, list[int]] = defaultdict(list)
    paths = table.get("path")
    for row, cells in enumerate(zip(paths, *described.values(), strict=True)):
        members[cells if paths[row] else row].append(row)
    first_rows = [rows[0] for rows in members.values()]
    cells_of = Table(table.source, described, table.lines).take(first_rows)
    sources = cells_of.get("source_path")
    spans = _spans(table)
    tracks = [
        Track(
            paths[rows[0]] or str(rows[0]),
            origin=source or paths[rows[0]],
            vectors=matrix[rows],
            spans=None if spans is None else spans[rows],
        )
        for rows, source in zip(members.values(), sources, strict=True)
    ]
    notes = []
    if unused := [name for name in others if normalised_name(name) not in excluded]:
        notes.append(
            f"{path}: these columns hold text or labels and are no features: {abridge(unused)}"
        )
    if any(paths) and len(set(paths)) < len(members):
        notes.append(
            f"{path}: rows with one path but other copies, axes or labels count as tracks of "
            'their own, in one fold. To choose among them, use "where".'
        )
    if ids := [name for name, row in zip(features, matrix.T, strict=True) if _counts_up(row)]:
        notes.append(
            f"{path}: these features count up like ids, which can give the class away: "
            f'{abridge(ids)}. To leave them out, use "ignore".'
        )
    return Dataset(tracks, cells_of, features=tuple(features), notes=tuple(notes))


def _counts_up(values: Floats) -> bool:
    rises = len(values) >= MIN_IDS and (np.diff(values) > 0).all()
    return bool(rises and (values == values.round()).all())


def _spans(table: Table) -> Floats | None:
    """Each row's start and end, if the table gives them as numbers."""
    with suppress(InvalidInputError):
        return np.column_stack([table.numbers(name) for name in TIMES])
    return None


def _numeric(cells: Sequence[str]) -> bool:
    """Whether most cells are numbers. The rest are then errors, not a reason to drop it."""
    given = [cell for cell in cells if cell and cell.casefold() not in MISSING]
    sample = given[:: len(given) // 100 + 1]
    numbers = 0
    for cell in sample:
        with suppress(ValueError):
            numbers += bool(NUMERAL.fullmatch(cell)) or not np.isnan(number(cell))
    return 2 * numbers > len(sample)


def _labels_beside(path: Path, table: Table, named: Path | None) -> dict[str, list[str]]:
    """The columns of `labels.csv`, joined to the table's rows on the columns that both have."""
    beside = named or path.with_name(LABELS)
    if not named and ("path" not in table or beside == path or not beside.is_file()):
        return {}
    labels, _ = amuse.translated(read_table(beside))
    if named and not ("path" in table and "path" in labels):
        raise InvalidInputError(f"{path} and {named} both need a column 'path' to be joined")
    if "path" not in labels:
        return {}
    if not any(labels.get("end")):  # Whole tracks, whatever the windows.
        whole = {
            name: cells
            for name, cells in labels.columns.items()
            if normalised_name(name) not in TIMES
        }
        labels = replace(labels, columns=whole)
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
