"""Java AMUSE's ground truth and ready input, as the tables that we read."""

from dataclasses import replace

import numpy as np

from amuse_py.data.formats.cells import text_of
from amuse_py.data.table import Table, normalised_name
from amuse_py.plugin import Floats, InvalidInputError

RATE = 22050
"""AMUSE counts samples at this rate, whatever the audio's own."""
PER_SECOND = {"milliseconds": 1000, "samples": RATE}
TIME_COLUMNS = ("Unit", "Start", "End")
TO_THE_END = -1


def translated(table: Table) -> Table:
    """The table in our terms. Other tables pass unchanged."""
    if not all(name in table for name in TIME_COLUMNS):
        return table
    units = set(map(normalised_name, table["Unit"]))
    if not units & PER_SECOND.keys():
        return table
    start, end = spans(table).T
    columns = {"start": _cells(start), "end": _cells(end), **_categories(table)}
    table = replace(table, columns={**table.without(*TIME_COLUMNS).columns, **columns})
    note = f"{table.source}: times in samples are read at {RATE:,} Hz, as Java AMUSE assumes"
    counted = "samples" in units and (start.any() or not np.isnan(end).all())
    return table.with_notes(note) if counted else table


def spans(table: Table) -> Floats:
    """The start and end of each row in seconds. The end of the track is NaN."""
    units = table["Unit"]
    for row, unit in enumerate(units):
        if normalised_name(unit) not in PER_SECOND:
            raise InvalidInputError(
                f"{table.place(row)}: the unit is '{unit}', not {' or '.join(PER_SECOND)}"
            )
    start, end = table.numbers("Start"), table.numbers("End")
    times = np.column_stack([np.nan_to_num(start), np.where(end == TO_THE_END, np.nan, end)])
    return times / np.array([[PER_SECOND[normalised_name(unit)]] for unit in units])


def _cells(seconds: Floats) -> list[str]:
    return list(map(text_of, seconds.tolist()))


def _categories(table: Table) -> dict[str, list[str]]:
    """The old form names the category in each row; the new one has a column for each."""
    if not ("Category" in table and "Relationship" in table):
        return {}
    rows = list(zip(table["Category"], table["Relationship"], strict=True))
    return {
        name: [membership if category == name else "" for category, membership in rows]
        for name in dict.fromkeys(table["Category"])
        if name and name not in table
    }


def as_ready_input(table: Table) -> Table:
    """AMUSE's ready input has features, then `Id` for the track, then numeric labels."""
    if "path" in table or not (id := table.find("Id")):
        return table
    names = list(table.columns)
    before, after = names[: names.index(id)], names[names.index(id) + 1 :]
    labels = after if before and table.textual.isdisjoint(before) else []
    # Each file numbers its own tracks, so equal ids in two files are not one recording.
    sources = [cell and f"{table.source}#{cell}" for cell in table[id]]
    columns = {**table.columns, "path": table[id], "source_path": sources}
    return replace(table, columns=columns, textual=table.textual | set(labels))
