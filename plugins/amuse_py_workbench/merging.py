"""Merges a table that was saved elsewhere with the labels, against what had been opened there."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from amuse_py import label_key
from amuse_py_workbench.history import History, Revision, apply, changes_between
from amuse_py_workbench.labels import TAG_COLUMNS, Column, Labels, Row, category_for, new_id


class SavedTable(NamedTuple):
    """The contents of the CSV file. Rows are known by their position, and columns by heading."""

    rows: list[Row]
    cells: dict[str, list[str]]
    revisions: set[str]
    described: Mapping[str, Column]
    """The kinds and answers of categories, as version 0.1 stored them beside the table."""
    kept: list[str]
    """The marks of reviewed labels, which version 0.1 stored in a column."""


class Versions(NamedTuple):
    """The four states that a merge compares."""

    saved: Labels
    previous: Labels
    """The table as the spreadsheet last saved it, or else as it opened it."""
    opened: Labels
    current: Labels


def merge(history: History, table: SavedTable) -> tuple[Revision, Labels]:
    """The labels with the table's edits. An edit that may overrule another becomes a conflict.

    Every row of the table names the revision that it was written from. A spreadsheet that stays
    open names the same revision in each save, so its edits are those since its previous save.
    """
    revision, known = Revision(is_save=True), table.revisions & history.revisions.keys()
    opened = previous = history.labels
    opened_id = known.pop() if len(known) == 1 else ""
    if opened_id:
        opened = previous = _as_table(history.labels_at(opened_id))
        if last_save := history.last_save(opened_id):
            previous = apply(opened.copy(), last_save.saved)
    saved = _identified(table, previous, history.labels)
    if opened_id and changes_between(previous, saved):
        revision.opened, revision.saved = opened_id, changes_between(opened, saved)

    labels, versions = history.labels.copy(), Versions(saved, previous, opened, history.labels)
    _merge_rows(labels, saved, previous)
    doubtful = None if opened_id else _ever_changed(history)
    counts: Counter[str] = Counter()
    for id in previous.columns | saved.columns:
        counts += _merge_column(labels, id, versions, doubtful)
    if history.revisions:
        summary = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        revision.action = f"the table's save (labels: {summary or 'none changed'})"
    return revision, labels


def _merge_rows(labels: Labels, saved: Labels, previous: Labels) -> None:
    for id, row in saved.rows.items():
        if id not in labels.rows:
            labels.rows[id] = row
        elif id in previous.rows and row.file != previous.rows[id].file:
            labels.rows[id] = labels.rows[id]._replace(path=row.path, file=row.file)
    for id in previous.listed.keys() - saved.rows.keys():
        labels.listed.pop(id, None)
    labels.listed.update({id: True for id in saved.listed if id not in previous.rows})


def _merge_column(
    labels: Labels, id: str, versions: Versions, doubtful: set[tuple[str, str]] | None
) -> Counter[str]:
    """Take in a column's edits, and count them. `doubtful` is None if the opened table is known."""
    saved, previous, _, current = versions
    column = current.columns.get(id) or previous.columns.get(id) or saved.columns[id]
    is_new = id not in current.columns and id not in previous.columns
    cells = [version.cells(id) for version in versions]
    spellings = column.spellings(["", *(cell for part in cells for cell in part.values())])
    counts: Counter[str] = Counter()
    for row in saved.cells(id) | previous.cells(id):
        theirs, before, at_first, ours = (spellings[part.get(row, "")] for part in cells)
        if theirs == before:
            continue
        if doubtful is None:
            # A return to the first value may as well come from another, older copy.
            is_clear = ours == before and theirs != at_first and not _may_be_slip(versions, id, row)
        else:
            # Whatever was opened, a cell that has never changed had the value that it has now.
            is_clear = bool(theirs) and doubtful.isdisjoint([(f"cells {id}", row), ("rows", row)])
        if not column.is_category:
            if theirs or (is_clear and row in saved.rows):
                labels.set(id, row, theirs)
                column = column._replace(type="text")
        elif is_clear or theirs == ours:
            labels.set(id, row, saved.cells(id)[row] if is_new else theirs)
            counts["changed" if theirs else "removed"] += theirs != ours
        else:
            labels.conflicts(id)[row] = theirs
            counts["in conflict"] += 1
    labels.kept(id).update(saved.kept(id) if is_new else {})

    # A column that either side has removed stays for as long as it holds anything.
    is_wanted = is_new or (id in current.columns and (id in saved.columns or doubtful is not None))
    if is_wanted or labels.cells(id) or labels.conflicts(id):
        while labels.find(column.name) not in (None, id):
            column = column._replace(name=f"{column.name}_")
        labels.columns[id] = column.offering(labels.cells(id).values())
    else:
        labels.columns.pop(id, None)
    return counts


def _may_be_slip(versions: Versions, column: str, row: str) -> bool:
    """Whether an edited cell's whole column is missing, or its row has another path too.

    Rows get other paths when only some of the columns are sorted.
    """
    saved, previous = versions.saved, versions.previous
    if column not in saved.columns:
        return True
    if row in saved.rows and row in previous.rows:
        return saved.rows[row].file != previous.rows[row].file
    return False


def _ever_changed(history: History) -> set[tuple[str, str]]:
    """The cells that were edited and the rows that were moved since the first revision."""
    changes = (change for other in list(history.revisions.values())[1:] for change in other.changes)
    return {
        (part, key)
        for part, key, before, after in changes
        if part != "rows" or (before and before.file != after.file)
    }


def _as_table(labels: Labels) -> Labels:
    """The part of the labels that is written to the table."""
    rows = labels.table_rows()
    table = Labels({"rows": rows, "columns": labels.columns, "listed": labels.listed})
    for id in labels.columns:
        table.cells(id).update({row: cell for row, cell in labels.cells(id).items() if row in rows})
    return table


def _identified(table: SavedTable, previous: Labels, current: Labels) -> Labels:
    """The table with the ids that its rows and columns have in the labels, or else new ones."""
    saved = Labels()
    # Of two rows at one place the later is matched, which has to be the one with labels.
    in_table = previous.table_rows()
    known = dict(sorted(previous.rows.items(), key=lambda item: item[0] in in_table))
    saved.rows.update(_identified_rows(table.rows, known, current.table_rows()))
    for id, row in zip(saved.rows, table.rows, strict=True):
        if id in previous.listed or (id not in previous.rows and not row.hashes):
            saved.listed[id] = True
    for name, cells in table.cells.items():
        if (id := label_key(name)) in TAG_COLUMNS:
            column = Column(name, "text")
        else:
            id = previous.find(name) or current.find(name) or new_id()
            column = table.described.get(name) or category_for(name, cells)
        saved.columns[id] = previous.columns.get(id, column)
        for row_id, cell, marks in zip(saved.rows, cells, table.kept, strict=True):
            saved.set(id, row_id, cell)
            if f"[{name}: {cell}]" in marks:
                saved.kept(id)[row_id] = cell
    return saved


def _identified_rows(
    rows: list[Row], previous: Mapping[str, Row], current: Mapping[str, Row]
) -> dict[str, Row]:
    ids: dict[int, str] = {}
    _match(rows, previous, ids, ("path", "file"))
    # The user has corrected these paths. The hashes still say which recordings are meant.
    _match(rows, previous, ids, ("file_hash", "audio_hash"))
    # A new row means the recording that the table had at its path. If the row began as a copy of
    # another, it holds the wrong hashes.
    at_file = {row.file: row for row in previous.values()}
    known_hashes = set().union(*(row.hashes for row in previous.values()))
    rows = list(rows)
    for index, row in enumerate(rows):
        if index not in ids and row.hashes <= known_hashes:
            same = at_file.get(row.file, Row("", ""))
            rows[index] = row._replace(file_hash=same.file_hash, audio_hash=same.audio_hash)
    _match(rows, {id: row for id, row in current.items() if id not in previous}, ids, ("file",))
    return {ids.get(index) or new_id(): row for index, row in enumerate(rows)}


def _match(
    rows: list[Row], known: Mapping[str, Row], ids: dict[int, str], fields: Collection[str]
) -> None:
    """Give each row without an id that of a known row with the same span and one of the fields."""
    for field in fields:
        taken = set(ids.values())
        free = {(getattr(row, field), row.span): id for id, row in known.items() if id not in taken}
        for index, row in enumerate(rows):
            key = getattr(row, field), row.span
            if index not in ids and key[0] and key in free:
                hashes = known[free[key]].hashes
                if hashes & row.hashes or not (hashes and row.hashes):
                    ids[index] = free.pop(key)
