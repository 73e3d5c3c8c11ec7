"""Datasets of ready vectors: a table whose numeric columns are the features."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from amuse_py.data import amuse
from amuse_py.data.amuse_files import from_amuse_files, holds_one_track
from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.formats.cells import EncodedColumn, coded
from amuse_py.data.layout.joins import matching_rows
from amuse_py.data.layout.options import PLAIN, Layout, read_tables
from amuse_py.data.table import Table, is_numeric, normalised_name
from amuse_py.plugin import Floats, InvalidInputError, abridge

LABELS = "labels.csv"
TIMES = ("start", "end")
BOOKKEEPING = frozenset({"path", "source_path", "id", "row", "copy", *TIMES})
FRAME_COUNTERS = ("frameTime", "frameIndex")
"""The columns in which openSMILE numbers the frames of each `name`."""
ROW_NUMBERS = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
"""What pandas and R call row numbers, which give the class away in a table sorted by class."""
ID = re.compile(
    r"(?i:(.*[\W_])?(id|idx|fold|split)|id[\W_].*|index|(track|song|clip|artist|class)id)|.*[a-z](Id|ID)"
)
MIN_IDS = 20


def from_vectors(
    path: Path,
    used: Collection[str],
    label_table: Path | None = None,
    suffixes: Sequence[str] = (),
    layout: Layout = PLAIN,
    lists: Mapping[str, str] | None = None,
    wanted: Sequence[str] = (),
) -> Dataset:
    """Ready vectors. Ids, the columns in `used` and those of a `labels.csv` are no features.

    Rows with one `path` and equal labels are the windows of one track. `wanted` names the features.
    """
    if path.is_dir() or holds_one_track(path):
        dataset = from_amuse_files(path, suffixes, label_table)
        return dataset.with_metadata(layout.arranged(dataset.metadata))
    (table,) = read_tables(path, layout.header, lists, layout.encoding)
    if path.suffix.lower() == ".arff":
        table = amuse.as_ready_input(table)
    table, original = _named_frames(table), set(table.columns)
    table = layout.arranged(
        table, lambda known: known.with_columns({"path": layout.names(known)}), lists
    )
    labels = _labels_beside(path, table, label_table, layout.encoding)
    named = [name for pattern in [*used, *FRAME_COUNTERS] for name in table.matching(pattern)]
    counters = filter(ROW_NUMBERS.fullmatch, table.columns)
    added = table.columns.keys() - original
    excluded = BOOKKEEPING | set(map(normalised_name, [*labels, *named, *counters, *added]))
    chosen = [name for pattern in wanted for name in table.matching(pattern) or [pattern]]
    table.require(*chosen)
    columns = {
        name: table.numbers(name)
        for name, cells in table.columns.items()
        if normalised_name(name) not in excluded
        and (name in chosen if chosen else name not in table.textual and is_numeric(cells))
    }
    classes = [
        *(table.coded(name) for name in named if name not in FRAME_COUNTERS),
        *map(coded, labels.values()),
    ]
    ids = [] if chosen else _ids(columns, classes)
    if not (features := [name for name in columns if name not in ids]):
        problem = f"{path} has no numeric column that could be a feature."
        if ids:
            problem += f' These look like ids: {abridge(ids)}. Name the features with "features".'
        raise InvalidInputError(problem)
    matrix = np.column_stack([columns.pop(name) for name in features])
    numeric = set(features)
    others = {name: cells for name, cells in table.columns.items() if name not in numeric}
    described = {
        name: cells
        for name, cells in (labels | others).items()
        if normalised_name(name) not in TIMES and name not in map(table.find, FRAME_COUNTERS)
    }

    members: dict[object, list[int]] = defaultdict(list)
    paths = table.get("path")
    repeats = any(paths) and len(set(paths)) < len(paths)
    telling = (cells for name, cells in described.items() if repeats and name not in ids)
    for row, cells in enumerate(zip(paths, *telling, strict=True)):
        members[cells if paths[row] else row].append(row)
    first_rows = [rows[0] for rows in members.values()]
    cells_of = replace(table, columns=described).take(first_rows)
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
    unused = [name for name in others if normalised_name(name) not in excluded and name not in ids]
    if unused and not chosen:
        notes.append(
            f"{path}: these columns hold text or labels and are no features: {abridge(unused)}"
        )
    if any(paths) and len(set(paths)) < len(members):
        notes.append(
            f"{path}: rows with one path but other copies, axes or labels count as tracks of "
            'their own, in one fold. To choose among them, use "where".'
        )
    if ids:
        notes.append(
            f"{path}: these columns look like ids, which can give the class away, and are no "
            f'features: {abridge(ids)}. To use them, name the features with "features".'
        )
    return Dataset(tracks, cells_of.with_notes(*notes), features=tuple(features))


def _ids(columns: Mapping[str, Floats], classes: Sequence[EncodedColumn]) -> list[str]:
    """Whole numbers that are named like ids, count up, or only number the classes."""
    whole = {
        name: x
        for name, x in columns.items()
        if not (x[:9] % 1 > 0).any() and not (x % 1 > 0).any()
    }
    numberings = {codes.tobytes() for values, codes in classes if len(values) > 1}

    def gives_away(values: Floats) -> bool:
        rises = (np.diff(values) > 0).all()
        return bool(
            rises or (len(columns) > 1 and coded(values.tolist()).codes.tobytes() in numberings)
        )

    return [n for n, x in whole.items() if ID.fullmatch(n) or (len(x) >= MIN_IDS and gives_away(x))]


def _named_frames(table: Table) -> Table:
    """Rows with a `name` and a frame counter are the frames of the tracks of those names."""
    counter = next(filter(table.find, FRAME_COUNTERS), None)
    if "path" in table or "name" not in table or not counter:
        return table
    names = [name.removeprefix("'").removesuffix("'") for name in table["name"]]
    # Unless it is told otherwise, openSMILE gives all takes one name.
    distinct = len(set(zip(names, table[counter], strict=True))) == len(table)
    return table.with_columns({"path": names, "name": names}) if distinct else table


def _spans(table: Table) -> Floats | None:
    """Each row's start and end, if the table gives them as numbers."""
    with suppress(InvalidInputError):
        return np.column_stack([table.numbers(name) for name in TIMES])
    return None


def _labels_beside(
    path: Path, table: Table, named: Path | None, code_page: str | None
) -> dict[str, list[str]]:
    """The columns of `labels.csv`, joined to the table's rows on the columns that both have."""
    beside = named or path.with_name(LABELS)
    if not named and ("path" not in table or beside == path or not beside.is_file()):
        return {}
    (labels,) = read_tables(beside, code_page=code_page)
    if named and not ("path" in table and "path" in labels):
        raise InvalidInputError(f"{path} and {named} both need a column 'path' to be joined")
    if "path" not in labels:
        return {}
    if not any(labels.get("end")):  # Whole tracks, whatever the windows.
        labels = labels.without(*TIMES)
    shared = {name: name for name in labels.columns if name in table}
    rows = matching_rows(table, labels, shared).tolist()
    return {
        table.find(name) or name: [cells[row] if row >= 0 else "" for row in rows]
        for name, cells in labels.columns.items()
    }
