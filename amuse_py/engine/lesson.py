"""What a fit is given: its rows as the run names them, and as a worker reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amuse_py.data.atomic import DiskError
from amuse_py.engine.keys import digest, generator, key_of
from amuse_py.engine.learner import Learner
from amuse_py.engine.shelf import first_rows, spread
from amuse_py.engine.store import Store
from amuse_py.engine.track_job import cause
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import AmuseError, Column, Floats, Ints, Rows


@dataclass(frozen=True, eq=False)
class Selection:
    """Some items of a set of vectors. Its units are those items, or else their windows."""

    vectors: Vectors
    items: Ints
    by_window: bool = False

    @cached_property
    def key(self) -> str:
        return digest(self.vectors.key(self.items), self.by_window)

    @cached_property
    def owners(self) -> Ints:
        """Each unit's item."""
        return self.items.repeat(self.vectors.counts[self.items]) if self.by_window else self.items

    @property
    def track(self) -> Ints:
        """Each unit's row in the dataset."""
        return self.vectors.track[self.owners]

    def rows(self) -> tuple[Ints, Ints]:
        """Each unit's first row in the matrix, and its number of rows."""
        if self.by_window:
            return self.vectors.rows(self.items), np.ones(len(self.owners), np.intp)
        return first_rows(self.vectors.counts)[self.items], self.vectors.counts[self.items]


class Mapped(NamedTuple):
    """A selection as a worker sees it."""

    file: Path
    starts: Ints
    counts: Ints

    def read(self) -> Floats:
        rows = np.load(self.file, mmap_mode="r")[spread(self.starts, self.counts)]
        return np.asarray(rows)


class Loans:
    """Scratch files from which workers map the vectors. `close` removes them."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.files: dict[Vectors, Path] = {}

    def mapped(self, selection: Selection) -> Mapped:
        vectors = selection.vectors
        if vectors not in self.files:
            self.files[vectors] = self.store.lend(vectors.matrix())
        return Mapped(self.files[vectors], *selection.rows())

    def close(self) -> None:
        while self.files:
            self.files.popitem()[1].unlink(missing_ok=True)


class Lesson(NamedTuple):
    """All that a fit needs besides the vectors. Arrays have an entry for each training item."""

    title: str
    learner: Learner
    columns: tuple[Column, ...]
    classes: tuple[tuple[str, ...], ...]
    """Those of each question that the fit answers."""
    memberships: Floats
    """The questions' classes side by side."""
    tracks: Ints
    groups: Ints
    seed: int

    @property
    def sizes(self) -> list[int]:
        return [len(classes) for classes in self.classes]

    def generator(self) -> np.random.Generator:
        return generator(self.seed, self.memberships)

    def rows(self, train: Mapped, unlabelled: Mapped | None) -> Rows:
        return Rows(
            x=train.read().astype(np.float64),
            y=self.memberships.repeat(train.counts, axis=0) / len(self.classes),
            classes=sum(self.classes, ()),
            columns=self.columns,
            weights=np.ones(train.counts.sum()),
            tracks=self.tracks.repeat(train.counts),
            groups=self.groups.repeat(train.counts),
            unlabelled=unlabelled.read().astype(np.float64) if unlabelled else None,
            joint=len(self.classes) > 1,
        )

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this fit in any error."""
        try:
            yield
        except DiskError:
            raise
        except Exception as error:
            raise AmuseError(f"{self.title}: {cause(error)}") from error


class Course(NamedTuple):
    """A lesson with the vectors that it is about."""

    lesson: Lesson
    train: Selection
    unlabelled: Selection | None

    def key(self) -> str:
        return key_of(*self.lesson[1:], self.train.key, self.unlabelled and self.unlabelled.key)

    def lent(self, loans: Loans) -> tuple[Lesson, Mapped, Mapped | None]:
        unlabelled = loans.mapped(self.unlabelled) if self.unlabelled else None
        return self.lesson, loans.mapped(self.train), unlabelled
