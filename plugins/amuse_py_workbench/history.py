"""Every change to the labels, as a file with one line of JSON for each. Lines are only added."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from amuse_py.plugin import InvalidInputError
from amuse_py_workbench.labels import Column, Labels, Row, new_id


class Change(NamedTuple):
    """One entry in one of `Labels.parts`. None stands for its absence."""

    part: str
    key: str
    before: Any
    after: Any

    def inverse(self) -> "Change":
        return self._replace(before=self.after, after=self.before)


@dataclass
class Revision:
    action: str = ""
    """What the user did, as the page words it. Without one there is nothing to undo."""
    undoes: str = ""
    is_save: bool = False
    """Whether the table was saved elsewhere."""
    opened: str = ""
    """The revision that a spreadsheet had opened, if that is known."""
    saved: list[Change] = field(default_factory=list)
    """How the saved table differed from the opened one."""
    changes: list[Change] = field(default_factory=list)
    id: str = field(default_factory=new_id)
    time: str = field(default_factory=lambda: f"{datetime.now():%Y-%m-%d %H:%M:%S}")


def changes_between(old: Labels, new: Labels) -> list[Change]:
    changes = []
    for name in sorted({*old.parts, *new.parts}):
        before, after = old.parts.get(name, {}), new.parts.get(name, {})
        if before != after:
            keys = (key for key in before | after if before.get(key) != after.get(key))
            changes += [Change(name, key, before.get(key), after.get(key)) for key in keys]
    return changes


def apply(labels: Labels, changes: Iterable[Change]) -> Labels:
    for part, key, _, after in changes:
        if after is None:
            labels.parts[part].pop(key, None)
        else:
            labels.parts[part][key] = after
    return labels


class History:
    """The revisions in order, and the labels after the last. The caller holds the file's lock."""

    def __init__(self, path: Path) -> None:
        self.path, self.labels = path, Labels()
        self.revisions: dict[str, Revision] = {}
        self.undoable: list[Revision] = []
        self._length = 0

    @property
    def last(self) -> str:
        return next(reversed(self.revisions), "")

    def read(self) -> None:
        """Take in the lines that are new, as another workbench may have added some."""
        length = self.path.stat().st_size if self.path.exists() else 0
        if length < self._length:
            self.labels, self.revisions, self.undoable, self._length = Labels(), {}, [], 0
        if length == self._length:
            return
        with self.path.open("rb") as file:
            file.seek(self._length)
            # A line without its end was cut off by a crash, and was never confirmed.
            *lines, _ = file.read().split(b"\n")
        revisions = [self._parse(line, number) for number, line in enumerate(lines)]
        changes = (change for revision in revisions for change in revision.changes)
        self.labels = apply(self.labels.copy(), changes)
        for revision, line in zip(revisions, lines, strict=True):
            self._note(revision, len(line) + 1)

    def add(self, revision: Revision, labels: Labels) -> None:
        """Make these the current labels. They are on disk when this returns."""
        revision.changes = changes_between(self.labels, labels)
        if all(change.part == "rows" for change in revision.changes):
            revision.action = ""
        if not (revision.changes or revision.opened or revision.undoes):
            return
        line = json.dumps({key: value for key, value in vars(revision).items() if value}) + "\n"
        with self.path.open("ab") as file:
            file.truncate(self._length)
            file.write(line.encode())
            file.flush()
            os.fsync(file.fileno())
        self.labels = labels
        self._note(revision, len(line))

    def labels_at(self, id: str) -> Labels:
        labels = self.labels.copy()
        for revision in reversed(self.revisions.values()):
            if revision.id == id:
                break
            apply(labels, map(Change.inverse, revision.changes))
        return labels

    def last_save(self, opened: str) -> Revision | None:
        """The last save from a table that was opened at this revision, of those not undone."""
        undone = {revision.undoes for revision in self.revisions.values()}
        saves = (
            revision for revision in reversed(self.revisions.values()) if revision.opened == opened
        )
        return next((save for save in saves if save.id not in undone), None)

    def _note(self, revision: Revision, length: int) -> None:
        self.revisions[revision.id] = revision
        self._length += length
        if revision.undoes:
            self.undoable = self.undoable[:-1]
        elif revision.action:
            self.undoable.append(revision)

    def _parse(self, line: bytes, number: int) -> Revision:
        try:
            revision = Revision(**json.loads(line))
            revision.changes = [_typed(*change) for change in revision.changes]
            revision.saved = [_typed(*change) for change in revision.saved]
        except (ValueError, TypeError):
            raise InvalidInputError(
                f"{self.path}, line {len(self.revisions) + number + 1} is damaged. Move this file "
                "away, and a new history begins with the labels in the table."
            ) from None
        return revision


def _typed(part: str, key: str, *values: Any) -> Change:
    """A change from JSON, which has turned its rows and columns into lists."""

    def typed(value: Any) -> Any:
        if value and part == "columns":
            return Column(value[0], value[1], tuple(value[2]))
        return Row(*value) if value and part == "rows" else value

    return Change(part, key, *map(typed, values))
