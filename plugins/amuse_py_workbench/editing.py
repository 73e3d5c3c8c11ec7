"""What the page can change. Each public method answers `POST api/<its name>` with JSON.

A request names what was on the screen, and is refused if that has changed since.
"""

import math
from collections import Counter
from typing import Annotated, Any

from pydantic import BaseModel, Field

from amuse_py import check_classes, label_key
from amuse_py.plugin import InvalidInputError
from amuse_py_workbench.browsing import OPEN_END, CategoryView
from amuse_py_workbench.history import Change, apply
from amuse_py_workbench.labels import Column, ConflictError, Labels, new_id
from amuse_py_workbench.workbench import RESERVED, Edit, Workbench

Json = dict[str, Any]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
LONGEST_NAME = 100


class LabelEdit(BaseModel):
    """A new label for a track, or for a `span` of it. An empty one removes the label."""

    id: str
    span: tuple[Seconds, Seconds] | None = None
    value: str
    was: str
    """The label that the page showed."""


class Playlist(BaseModel):
    """A file that the user has chosen, as the end of its name and its bytes."""

    suffix: Annotated[str, Field(pattern=r"^(\.\w+)?$")]
    content: list[int]


class Choice(BaseModel):
    """Which of the two values in a conflict the user wants."""

    category: str
    row: str
    page: str
    table: str
    value: str


class PageEdits:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench

    def label(
        self, category: str, changes: Annotated[list[LabelEdit], Field(min_length=1)]
    ) -> None:
        for change in changes:
            self._analyse(change.id)
        with self._workbench.edit() as edit:
            labels = edit.labels
            column = labels.category(category)
            # A task refuses a column with two spellings of one answer.
            labels.cells(category).update(labels.answers(category))
            for change in changes:
                row = self._row(edit, category, change)
                if change.value not in ("", change.was, *column.classes):
                    raise ConflictError(f"'{change.value}' is no longer an answer.")
                labels.set(category, row, change.value)
            title = edit.placement.library.title(edit.placement.library.index(changes[0].id))
            edit.revision.action = f"{changes[-1].value or 'no label'} for {title}"

    def keep(self, category: str, change: LabelEdit) -> None:
        """Note that a suspected label is right, so that it is not listed again."""
        with self._workbench.edit() as edit:
            edit.labels.category(category)
            edit.labels.kept(category)[self._row(edit, category, change)] = change.was
            edit.revision.action = f"keeping '{change.was}'"

    def add_category(
        self, category: Column, column: str = "", playlist: Playlist | None = None
    ) -> Json:
        """Make a category, perhaps from a `column` of the tracks or a `playlist`."""
        with self._workbench.edit() as edit:
            library, name = edit.placement.library, _checked_name(edit.labels, category.name)
            if playlist:
                cells = library.members_of(bytes(playlist.content), playlist.suffix)
                id = edit.add_category(name, cells)
            elif column:
                id = edit.add_category(name, library.dataset.metadata[column])
            else:
                edit.labels.columns[id := new_id()] = _checked_answers(category._replace(name=name))
            edit.revision.action = f"making '{name}'"
        return {"category": id, "labels": len(edit.labels.cells(id))}

    def change_category(
        self, id: str, was: Column, category: Column, renamed: dict[str, str], merge: bool = False
    ) -> Json:
        """Rename a category and its answers. Answers are only merged after a question."""
        with self._workbench.edit() as edit:
            labels = _as_shown(edit.labels, id, was)
            name = _checked_name(labels, category.name, id)
            column = _checked_answers(was._replace(name=name, classes=category.classes))
            answers = labels.answers(id)
            spellings = column.spellings(renamed.get(old, old) for old in answers.values())
            counts = Counter(answers.values())
            becomes = {old: spellings[renamed.get(old, old)] for old in counts}
            for old, new in becomes.items():
                if column.type == "choice" and new not in column.classes:
                    raise InvalidInputError(f"tracks are labelled '{old}', so it has to stay.")
                merged = [f"'{each}' ({counts[each]})" for each in counts if becomes[each] == new]
                if len(merged) > 1 and not merge:
                    return {"question": f"Merge the labels {' and '.join(merged)} into '{new}'?"}
            labels.columns[id] = column
            for values in (labels.kept(id), labels.conflicts(id)):
                values.update({row: renamed.get(old, old) for row, old in values.items() if old})
            for row, old in answers.items():
                labels.set(id, row, becomes[old])
            edit.revision.action = f"the changes to '{name}'"
        return {"category": id}

    def remove_category(self, id: str, was: Column) -> None:
        with self._workbench.edit() as edit:
            labels = _as_shown(edit.labels, id, was)
            del labels.columns[id]
            for values in (labels.cells(id), labels.kept(id), labels.conflicts(id)):
                values.clear()
            edit.revision.action = f"removing '{was.name}'"

    def settle(self, choices: list[Choice]) -> None:
        with self._workbench.edit() as edit:
            labels = edit.labels
            for choice in choices:
                column, id = labels.category(choice.category), choice.category
                page = labels.cells(id).get(choice.row, "")
                table = labels.conflicts(id).pop(choice.row, None)
                if (page, table) != (choice.page, choice.table):
                    raise ConflictError("this conflict has changed meanwhile. Look at it again.")
                labels.set(id, choice.row, choice.value)
                labels.columns[id] = column.offering([choice.value])
            edit.revision.action = "the choice between the page and the table"

    def reassign(self, tracks: dict[str, str | None]) -> None:
        """Give the labels of lost rows to these tracks, or forget them where there is none."""
        with self._workbench.edit() as edit:
            labels, placement = edit.labels, edit.placement
            for lost, id in tracks.items():
                if lost not in placement.lost:
                    raise ConflictError("this recording has been found meanwhile.")
                row, heir = labels.rows[lost], ""
                if id:
                    track = self._workbench.unchanged_track(placement.library, id)
                    heir = placement.row_for(labels, track, (row.start, row.end))
                _hand_over(labels, lost, heir)
            edit.revision.action = "the change to labels whose recording is gone"

    def undo(self, revision: str) -> Json:
        """Take back the last action, and say which category and track it concerned."""
        workbench = self._workbench
        with workbench.edit() as edit:
            undoable = workbench.file.history.undoable
            if not undoable or undoable[-1].id != revision:
                raise ConflictError("something else has been changed since. Nothing was undone.")
            # Rows follow their files, which an undo does not move back.
            changes = [change for change in undoable[-1].changes if change.part != "rows"]
            apply(edit.labels, map(Change.inverse, changes))
            edit.revision.undoes = revision
        placement = workbench.placement
        touched = {name for change in changes for name in (change.part.split()[-1], change.key)}
        categories = touched & placement.labels.categories.keys()
        tracks = {placement.track_of[row] for row in touched & placement.track_of.keys()}
        return {
            "category": categories.pop() if len(categories) == 1 else None,
            "track": CategoryView(workbench).describe(tracks.pop()) if len(tracks) == 1 else None,
        }

    def _analyse(self, id: str) -> None:
        """A label needs the hashes of its recording, so its track cannot wait for its turn."""
        library = self._workbench.library
        if not library.analysis.is_done[track := library.index(id)]:
            library.analyse([track])

    def _row(self, edit: Edit, category: str, change: LabelEdit) -> str:
        """The row that a change means, if it still has the label that the page showed."""
        library, span = edit.placement.library, change.span
        track = self._workbench.unchanged_track(library, change.id)
        if span:
            if span[1] <= span[0]:
                raise InvalidInputError("a region has to end after it starts.")
            start, end = (round(library.spans[track][0] + time, 3) for time in span)
            span = start, end if span[1] < OPEN_END else math.inf
        row = edit.placement.row_for(edit.labels, track, span)
        if (now := edit.placement.labels.answers(category).get(row, "")) != change.was:
            became = f"set to '{now}'" if now else "removed"
            raise ConflictError(f"this label was {became} elsewhere, and stays so.")
        return row


def _hand_over(labels: Labels, lost: str, heir: str) -> None:
    labels.listed.pop(lost, None)
    for id, column in labels.columns.items():
        values = labels.cells(id).pop(lost, ""), labels.conflicts(id).pop(lost, "")
        for value in filter(None, values if heir else ()):
            if labels.cells(id).setdefault(heir, value) != value and column.is_category:
                labels.conflicts(id)[heir] = value


def _as_shown(labels: Labels, id: str, shown: Column) -> Labels:
    if labels.category(id) != shown:
        raise ConflictError("this category has been changed elsewhere. Cancel, and look again.")
    return labels


def _checked_name(labels: Labels, name: str, id: str | None = None) -> str:
    if not 0 < len(name := name.strip()) <= LONGEST_NAME:
        raise InvalidInputError(f"give the category a name of up to {LONGEST_NAME} letters.")
    if label_key(name) in RESERVED or labels.find(name) not in (None, id):
        raise InvalidInputError(f"the label table already has a column '{name}'.")
    return name


def _checked_answers(category: Column) -> Column:
    category = category._replace(classes=tuple(map(str.strip, category.classes))).offering()
    if len(category.classes) < 2:
        raise InvalidInputError("give at least two different answers.")
    check_classes(category.classes)
    return category
