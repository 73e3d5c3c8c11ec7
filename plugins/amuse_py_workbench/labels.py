"""The labels as they are held in memory: rows, columns and cells, each under a lasting id."""

import math
import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from amuse_py import label_key, read_number
from amuse_py.plugin import AmuseError

TAG_COLUMNS = ("title", "artist")
REVISION = "workbench_revision"
ROW_COLUMNS = ("path", "start", "end", "file_hash", "audio_hash", REVISION)
STARS = ("1", "2", "3", "4", "5")


class ConflictError(AmuseError):
    """What a page wants to change has been changed elsewhere since the page saw it."""


class Row(NamedTuple):
    """A recording or a stretch of one. The hashes identify it, and the path only finds it."""

    path: str
    """The path as the table has it, which may be relative."""
    file: str
    start: float = 0
    end: float = math.inf
    file_hash: str = ""
    audio_hash: str = ""

    @property
    def span(self) -> tuple[float, float]:
        return round(self.start, 3), round(self.end, 3)

    @property
    def is_segment(self) -> bool:
        return self.start > 0 or self.end < math.inf

    @property
    def hashes(self) -> set[str]:
        return {self.file_hash, self.audio_hash} - {""}


class Column(NamedTuple):
    """A category, or a column of titles or artists: the user's own `text`, or the files' `tag`."""

    name: str
    type: Literal["choice", "yes_no", "rating", "text", "tag"] = "choice"
    classes: tuple[str, ...] = ()
    """The answers that the page offers. Of `yes_no`, the first means yes."""

    @property
    def is_category(self) -> bool:
        return self.type not in ("text", "tag")

    def spellings(self, cells: Iterable[str]) -> dict[str, str]:
        """The answer that each cell means, however it was typed."""
        key = read_number if self.type == "yes_no" else label_key
        answers: dict[object, str] = {key(answer): answer for answer in self.classes}
        return {cell: answers.get(key(cell), cell) for cell in set(cells)}

    def offering(self, cells: Iterable[str] = ()) -> "Column":
        """The column with the answers that its type implies, or with all that the cells hold."""
        if self.type != "choice":
            implied = {"yes_no": ("yes", "no"), "rating": STARS}.get(self.type, ())
            return self._replace(classes=self.classes or implied)
        answers: dict[str, str] = {}
        for cell in filter(None, (*self.classes, *sorted(set(cells)))):
            answers.setdefault(label_key(cell), cell)
        return self._replace(classes=tuple(answers.values()))


def category_for(name: str, cells: Iterable[str]) -> Column:
    """The category that a column of labels seems to be."""
    words = list({label_key(cell): cell for cell in sorted(set(cells)) if cell}.values())
    numbers = np.array(list(map(read_number, words)))
    if words and set(numbers) <= {0, 1}:
        # The user's own words stay, if there is just one for yes and one for no.
        is_pair = sorted(numbers) == [0, 1] and "x" not in map(label_key, words)
        classes = sorted(words, key=read_number, reverse=True) if is_pair else ()
        return Column(name, "yes_no", tuple(classes)).offering()
    if words and set(numbers) <= set(map(float, STARS)):
        return Column(name, "rating").offering()
    if 2 * np.isfinite(numbers).sum() > len(words) and np.nansum(numbers % 1):
        steps = np.linspace(np.nanmin(numbers), np.nanmax(numbers), 5)
        return Column(name, "rating", tuple(f"{step:.3g}" for step in steps))
    return Column(name).offering(words)


def new_id() -> str:
    """A random id. It begins with a letter, so that no spreadsheet takes it for a number."""
    return f"r{secrets.token_hex(6)}"


class Labels:
    """Everything that the history records, as named dictionaries that it can compare.

    Only a fresh `copy` is ever changed, so threads can share all others.
    """

    def __init__(self, parts: dict[str, dict[str, Any]] | None = None) -> None:
        self.parts: dict[str, dict[str, Any]] = defaultdict(dict)
        self.parts.update({name: dict(part) for name, part in (parts or {}).copy().items()})
        self.rows: dict[str, Row] = self.parts["rows"]
        self.columns: dict[str, Column] = self.parts["columns"]
        self.listed: dict[str, bool] = self.parts["listed"]
        """The rows that the user wrote into the table, where they stay without a label too."""

    def copy(self) -> "Labels":
        return Labels(self.parts)

    def cells(self, column: str) -> dict[str, str]:
        """The filled cells of a column by row, as they were typed."""
        return self.parts[f"cells {column}"]

    def conflicts(self, column: str) -> dict[str, str]:
        """The values from a saved table that contradict `cells`, until the user has chosen."""
        return self.parts[f"conflicts {column}"]

    def kept(self, column: str) -> dict[str, str]:
        """The labels that the user has confirmed in a review."""
        return self.parts[f"kept {column}"]

    @property
    def categories(self) -> dict[str, Column]:
        return {id: column for id, column in self.columns.items() if column.is_category}

    def category(self, id: str) -> Column:
        if id not in self.categories:
            raise ConflictError("this category has been removed elsewhere.")
        return self.columns[id]

    def find(self, name: str) -> str | None:
        """The id of the column with this heading."""
        key = label_key(name)
        return next(
            (id for id, other in self.columns.items() if label_key(other.name) == key), None
        )

    def answers(self, column: str) -> dict[str, str]:
        """The labels of a category by row, spelt as its answers are."""
        spellings = self.columns[column].spellings(self.cells(column).values())
        return {row: spellings[cell] for row, cell in self.cells(column).items()}

    def set(self, column: str, row: str, value: str) -> None:
        """Fill or empty a cell. The one that was filled last comes last in `cells`."""
        self.cells(column).pop(row, None)
        if value:
            self.cells(column)[row] = value
        if self.conflicts(column).get(row) == value:
            del self.conflicts(column)[row]

    def labelled_rows(self) -> frozenset[str]:
        parts = (part(id) for id in self.categories for part in (self.cells, self.conflicts))
        return frozenset().union(*parts)

    def table_rows(self) -> dict[str, Row]:
        """The rows of the table. The others stay known, so that an undo can fill them again."""
        labelled = self.labelled_rows()
        return {id: row for id, row in self.rows.items() if id in labelled or id in self.listed}
