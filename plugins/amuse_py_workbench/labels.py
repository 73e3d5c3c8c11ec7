"""The labels: a CSV table with a column for each category, and a JSON file that describes those."""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from amuse_py.cache.file_hashes import stat_signature
from amuse_py.data.atomic import DiskError, replacing
from amuse_py.data.dataset import Track, from_table
from amuse_py.data.export import table_of, write_csv
from amuse_py.data.table import normalised_name, number
from amuse_py.models.targets import MEMBER_MARKS, TRUTH_WORDS, TargetType
from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py_workbench.library import HASHES, Library, id_of, path_of

RESERVED = ("path", "start", "end", "title", "artist", *HASHES, "kept")
"""The columns that are no categories. `kept` names the labels that have passed a review."""
STARS = ("1", "2", "3", "4", "5")


class ConflictError(AmuseError):
    """What a page wants to change has been changed elsewhere since the page saw it."""


class Category(BaseModel, frozen=True, str_strip_whitespace=True):
    type: Literal["choice", "yes_no", "rating"] = "choice"
    classes: tuple[str, ...] = ()
    """The answers that the page offers."""

    @property
    def target_type(self) -> TargetType:
        return "number" if self.type == "rating" else "class"

    def spelling(self, cell: str) -> str:
        """A label as this category writes it, however a spreadsheet's user typed it."""
        name = normalised_name(cell)
        if self.type == "yes_no" and (name in TRUTH_WORDS or name in MEMBER_MARKS):
            return "yes" if name in MEMBER_MARKS else "no"
        return next((own for own in self.classes if normalised_name(own) == name), cell)

    def offering(self, cells: Sequence[str]) -> "Category":
        """With the answers that its type implies, or with every class among the cells."""
        classes = {"yes_no": ("yes", "no"), "rating": self.classes or STARS}.get(self.type)
        spellings: dict[str, str] = {}
        for cell in () if classes else (*self.classes, *sorted(set(cells) - {""})):
            spellings.setdefault(normalised_name(cell), cell)
        return Category(type=self.type, classes=classes or tuple(spellings.values()))


def category_for(cells: Sequence[str]) -> Category:
    """The category that a column of labels seems to be."""
    names = {normalised_name(cell) for cell in set(cells)} - {""}
    if names and names <= {*TRUTH_WORDS, *MEMBER_MARKS}:
        return Category(type="yes_no").offering(cells)
    with suppress(ValueError):
        if not all((values := np.array(list(map(number, names)))) % 1 == 0):
            steps = np.linspace(np.nanmin(values), np.nanmax(values), 5)
            return Category(type="rating", classes=tuple(f"{step:.3g}" for step in steps))
    return Category(type="rating" if names and names <= set(STARS) else "choice").offering(cells)


class LabelledTrack(NamedTuple):
    """A labelled track or region. `track.name` is its path as the table has it."""

    track: Track
    cells: dict[str, str]


@dataclass(eq=False)
class Labels:
    """Nothing changes one that `LabelFile.read` has given out, so threads can share it."""

    categories: dict[str, Category]
    rows: dict[str, LabelledTrack]
    """By the id of the track or region."""

    def of(self, category: str) -> dict[str, str]:
        return {id: cell for id, row in self.rows.items() if (cell := row.cells.get(category))}

    def get(self, id: str, category: str) -> str:
        return self.rows[id].cells.get(category, "") if id in self.rows else ""

    def set(self, track: Track, cells: dict[str, str]) -> None:
        old = self.rows.get(
            id := id_of(track), LabelledTrack(replace(track, name=track.files[0]), {})
        )
        self.rows[id] = LabelledTrack(old.track, cells := old.cells | cells)
        if not any(map(cells.get, self.categories)):
            del self.rows[id]

    def follow(self, library: Library) -> None:
        """Move labels after their files, and note the hashes and tags that have become known."""
        at: dict[str, list[int]] = defaultdict(list)
        for hashes in library.hashes.values():
            for row, hashed in enumerate(hashes):
                at[hashed].append(row)
        moves: dict[str, list[Track]] = {}
        for id, (track, cells) in self.rows.items():
            here = library.row_of.get(id, library.rows_of_file.get(path_of(track), [None])[0])
            same = [row for name in HASHES if cells.get(name) for row in at.get(cells[name], ())]
            if same and (here is None or (here in library.signatures and here not in same)):
                found = [library.tracks[row].files for row in same]
                found.sort(key=lambda own: Path(own[0]).name != Path(track.name).name)
                moves[id] = [replace(track, name=own[0], files=own) for own in found]
            # While files are still unknown, other audio at its path may mean that it has moved.
            elif here is not None and (here in same or len(library.signatures) == len(library)):
                known = {name: cell for name, cell in facts(library, here).items() if cell}
                self.rows[id] = LabelledTrack(track, cells | known)
        rows = {id: row for id, row in self.rows.items() if id not in moves}
        for id, options in moves.items():
            track = next((own for own in options if id_of(own) not in rows), self.rows[id].track)
            rows[id_of(track)] = LabelledTrack(track, self.rows[id].cells)
        if len(rows) == len(self.rows):
            self.rows = rows


def facts(library: Library, row: int) -> dict[str, str]:
    """The cells by which people and `Labels.follow` recognise a track."""
    columns = library.tags | library.hashes
    return {name: columns[name][row] for name in RESERVED if name in columns}


CATEGORIES = TypeAdapter(dict[str, Category])


class LabelFile:
    def __init__(self, path: Path) -> None:
        self.path, self._described = path, path.with_suffix(".categories.json")
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._known = ("unread", ""), Labels({}, {})

    def read(self) -> Labels:
        """The labels as they are on disk now. It is the same object until they change."""
        if (now := self._signatures()) != self._known[0]:
            with self._locked():
                if (now := self._signatures()) != self._known[0]:
                    self._keep_if_lost(self._known[1], saved := self._parsed())
                    self._known = now, saved
        return self._known[1]

    def _keep_if_lost(self, known: Labels, saved: Labels) -> None:
        """A spreadsheet saves its own old copy, which lacks the labels given since it opened."""
        if any(known.of(name).keys() - saved.of(name).keys() for name in known.categories):
            copy = self.path.with_suffix(f".before-{datetime.now():%Y%m%d-%H%M%S-%f}.csv")
            with replacing(copy, copy.parent, durable=True) as file:
                write_csv(file, table_of(_columns(known)))

    @contextmanager
    def edit(self) -> Iterator[Labels]:
        """A copy of the labels to change. It is on disk when the block has ended."""
        with self._locked():
            old, signatures = self.read(), self._known[0]
            yield (new := Labels(dict(old.categories), dict(old.rows)))
            if (new.rows, new.categories) == (old.rows, old.categories):
                return
            if old.categories.keys() - new.categories.keys():
                shutil.copyfile(self.path, self.path.with_suffix(".backup.csv"))
            with replacing(self.path, self.path.parent, durable=True) as file:
                write_csv(file, table_of(_columns(new)))
                if self._signatures() != signatures:
                    raise ConflictError(f"{self.path} was saved elsewhere just now. Try again.")
            if new.categories != old.categories:
                with replacing(self._described, self.path.parent, durable=True) as file:
                    file.write(CATEGORIES.dump_json(new.categories, indent=2))
            self._known = self._signatures(), new

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise DiskError(f"{error.filename} cannot be used: {error.strerror}") from error

    def _signatures(self) -> tuple[str, str]:
        table, described = (
            stat_signature(str(path)) if path.is_file() else ""
            for path in (self.path, self._described)
        )
        return table, described

    def _parsed(self) -> Labels:
        described: dict[str, Category] = {}
        try:
            with suppress(FileNotFoundError):
                described = CATEGORIES.validate_json(self._described.read_bytes())
        except ValidationError as error:
            raise InvalidInputError(f"{self._described}: {error.errors()[0]['msg']}") from None
        if not self.path.exists() or len(self.path.read_bytes().strip().splitlines()) < 2:
            return Labels(described, {})
        dataset = from_table(self.path)
        table, categories = dataset.metadata, {}
        columns = {name: table[name] for name in RESERVED[3:] if name in table}
        for name in (name for name in table.columns if normalised_name(name) not in RESERVED):
            cells = table[name]
            categories[name] = own = (described.get(name) or category_for(cells)).offering(cells)
            spellings = {cell: own.spelling(cell) for cell in set(cells)}
            columns[name] = [spellings[cell] for cell in cells]
        rows: dict[str, LabelledTrack] = {}
        for row, track in enumerate(dataset.tracks):
            known = rows.setdefault(id_of(track), LabelledTrack(track, {})).cells
            for name, cell in ((name, cells[row]) for name, cells in columns.items() if cells[row]):
                if known.setdefault(name, cell) != cell and name in categories:
                    raise InvalidInputError(
                        f"{table.place(row)}: an earlier row has another '{name}' for {track.name}"
                    )
        return Labels(categories, rows)


def _columns(labels: Labels) -> dict[str, list[str]]:
    tracks, rows = [row.track for row in labels.rows.values()], labels.rows.values()
    columns = {"path": [track.name for track in tracks]}
    if any(track.is_segment for track in tracks):
        columns["start"] = [str(track.start) if track.is_segment else "" for track in tracks]
        columns["end"] = [str(track.end) if track.end < math.inf else "" for track in tracks]
    names = (*labels.categories, *RESERVED[3:])
    return columns | {name: [row.cells.get(name, "") for row in rows] for name in names}
