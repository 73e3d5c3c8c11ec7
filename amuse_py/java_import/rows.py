"""The rows of Java AMUSE's task files, and the files that they name."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from amuse_py.data.arff import read_arff
from amuse_py.data.paths import rerooted
from amuse_py.data.table import Table, normalised_name
from amuse_py.data.table_files import read_table
from amuse_py.plugin import InvalidInputError

TELLING_COLUMNS = {
    "MusicFileList": "extraction",
    "ReductionSteps": "processing",
    "GroundTruthSource": "training",
    "ValidationMethodId": "validation",
    "InputSource": "classification",
    "CategoryOptimizationId": "optimization",
}
CATEGORY_TABLE = "multipleTracksAnnotationTable.arff"
UNSET = ("", "-1")


class NoCounterpartError(Exception):
    """A whole row cannot be carried over."""


@dataclass
class Remarks:
    """What the user has to know about an import."""

    gaps: list[str] = field(default_factory=list)
    """What was left out or replaced."""
    notes: list[str] = field(default_factory=list)
    """What was carried over, but works differently."""


@dataclass(frozen=True)
class Row:
    """One of AMUSE's tasks."""

    type: str
    table: Table
    index: int

    @property
    def place(self) -> str:
        return f"{self.table.source}, line {self.table.lines[self.index]}"

    def __getitem__(self, column: str) -> str:
        return self.table[column][self.index]

    def get(self, *spellings: str) -> str:
        """A cell that may be absent or unset, under any name that AMUSE's versions gave it."""
        cell = next((self[column] for column in spellings if column in self.table), "")
        return "" if cell in UNSET else cell

    def indices(self, column: str) -> list[int]:
        return [int(index) for index in re.findall(r"-?\d+", self.get(column)) if index != "-1"]


def task_type(path: Path) -> str | None:
    names = set(map(normalised_name, read_arff(path, rows=False).names))
    return next(
        (type for column, type in TELLING_COLUMNS.items() if normalised_name(column) in names), None
    )


def read_rows(path: Path) -> list[Row]:
    if (type := task_type(path)) is None:
        raise InvalidInputError(
            f"{path} is no task file of Java AMUSE: it has none of the columns "
            f"{', '.join(TELLING_COLUMNS)}. Ground truth and file lists need no import; "
            'name one as a dataset\'s "table".'
        )
    table = read_table(path)
    return [Row(type, table, index) for index in range(len(table))]


def rows_in(folder: Path) -> Iterator[Row]:
    """The rows of every task file in a folder that can be read."""
    for path in sorted(folder.glob("*.arff")):
        with suppress(InvalidInputError):
            yield from read_rows(path)


@dataclass(frozen=True)
class Workspace:
    """Finds files by the paths that they had on their author's machine."""

    folder: Path
    """Where the task file lies."""
    roots: Mapping[str, Path]
    categories: Path | None

    def find(self, written: str) -> Path | None:
        """Find a file where the user says, as written, or by its path's end near the task."""
        if moved := rerooted(written, self.roots):
            return Path(moved) if os.path.isfile(moved) else None
        parts = _parts(written)
        near = (
            Path(base, *parts[cut:])
            for cut in range(len(parts))
            for base in (self.folder, self.folder.parent)
        )
        existing = filter(os.path.isfile, (self.folder / written, Path(written), *near))
        # AMUSE saves a task's lists in sub-folders, under the name of the task itself.
        return next((f for f in existing if f.suffix != ".arff" or not task_type(f)), None)

    def category(self, id: str) -> str | None:
        """The path of the ground truth that has this id in AMUSE's table of categories."""
        usual = (
            base / below / CATEGORY_TABLE
            for base in (self.folder, *self.folder.parents)
            for below in ("", "config")
        )
        if (file := self.categories or next(filter(os.path.isfile, usual), None)) is None:
            return None
        if not read_arff(file).rows:  # As AMUSE ships it.
            return None
        table = read_table(file)
        return dict(zip(table["Id"], table["Path"], strict=True)).get(id)

    def audio_roots(self, table: Path, names: Sequence[str]) -> dict[str, Path] | None:
        """The `reroot` under which a table's audio is found; None if there is none."""
        stated = self.roots.items()
        roots = {old: new for old, new in stated if any(rerooted(n, {old: new}) for n in names)}
        if roots:
            return roots
        for name in names[:: len(names) // 20 + 1]:
            if os.path.isfile(table.parent / name):
                return {}
            if existing := self.find(name):
                old, new = _parts(name), list(existing.absolute().parts)
                while old and old[-1] == new[-1]:
                    del old[-1], new[-1]
                return {"/" if old == [""] else "/".join(old): Path(*new)}
        return None


def _parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")
