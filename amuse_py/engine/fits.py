"""The per-fit work of a run: each model is fitted once and scores all its test sets."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amuse_py.data.atomic import DiskError
from amuse_py.engine.dispatch import Died, dispatch
from amuse_py.engine.executor import Executor
from amuse_py.engine.journal import Journal
from amuse_py.engine.keys import digest, generator, key_of
from amuse_py.engine.learner import Learner, Prediction
from amuse_py.engine.shelf import first_rows, spread
from amuse_py.engine.store import Store
from amuse_py.engine.track_job import cause
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import AmuseError, Column, Floats, Ints, Rows, State


@dataclass(frozen=True, eq=False)
class Selection:
    """Some items of a set of vectors."""

    vectors: Vectors
    items: Ints

    @cached_property
    def key(self) -> str:
        return self.vectors.key(self.items)

    @property
    def counts(self) -> Ints:
        return self.vectors.counts[self.items]

    @property
    def track(self) -> Ints:
        """Each item's row in the dataset."""
        return self.vectors.track[self.items]


class Lesson(NamedTuple):
    """All that a fit needs besides the vectors. Arrays have an entry for each training item."""

    title: str
    learner: Learner
    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    memberships: Floats
    tracks: Ints
    groups: Ints
    seed: int


@dataclass(eq=False)
class Fit:
    key: str
    lesson: Lesson
    train: Selection
    unlabelled: Selection | None
    tests: dict[str, Selection] = field(default_factory=dict)
    state_wanted: bool = False

    def test(self, selection: Selection) -> str:
        """Ask for predictions, which `FitWork.predictions` will hold under the returned key."""
        key = digest(self.key, selection.key)
        self.tests[key] = selection
        return key


class Mapped(NamedTuple):
    """A selection as a worker sees it."""

    file: Path
    starts: Ints
    counts: Ints

    def read(self) -> Floats:
        return np.load(self.file, mmap_mode="r")[spread(self.starts, self.counts)]


class FitUnit(NamedTuple):
    key: str
    lesson: Lesson
    train: Mapped
    unlabelled: Mapped | None
    tests: dict[str, Mapped]


class FitWork:
    def __init__(self, store: Store, executor: Executor, journal: Journal) -> None:
        self.store, self.executor, self.journal = store, executor, journal
        self.fits: dict[str, Fit] = {}
        self.predictions: dict[str, Prediction] = {}
        self.computed = self.cached = 0
        self._lent: dict[Vectors, Path] = {}

    def want(self, lesson: Lesson, train: Selection, unlabelled: Selection | None) -> Fit:
        key = key_of(*lesson[1:], train.key, unlabelled and unlabelled.key)
        return self.fits.setdefault(key, Fit(key, lesson, train, unlabelled))

    def state(self, fit: Fit) -> State:
        """What a fit learned, if `state_wanted` was set before the run."""
        return self.store.need("fits", fit.key)

    def pending(self) -> list[Fit]:
        """The fits of which the store lacks anything."""
        for fit in self.fits.values():
            for key in fit.tests.keys() - self.predictions.keys():
                if found := self.store.get("predictions", key):
                    self.predictions[key] = Prediction(**found)
        return [
            fit
            for fit in self.fits.values()
            if not all(key in self.predictions for key in fit.tests)
            or (fit.state_wanted and self.store.get("fits", fit.key) is None)
        ]

    def run(self) -> None:
        pending = self.pending()
        try:
            units = [self._unit(fit) for fit in pending]
            job = lambda batch: partial(_run, self.store, batch)  # noqa: E731
            for batch, fitted in dispatch(self.executor, units, job, self.journal, "fits"):
                if isinstance(fitted, Died):
                    raise AmuseError(
                        f"{batch[0].lesson.title} crashed its worker or ran out of memory"
                    )
                self.computed += fitted
        finally:
            while self._lent:
                self._lent.popitem()[1].unlink(missing_ok=True)
        self.cached = len(self.fits) - self.computed
        for unit in units:
            for key in unit.tests:
                self.predictions[key] = Prediction(**self.store.need("predictions", key))

    def _unit(self, fit: Fit) -> FitUnit:
        tests = {
            key: self._mapped(test)
            for key, test in fit.tests.items()
            if key not in self.predictions
        }
        unlabelled = self._mapped(fit.unlabelled) if fit.unlabelled else None
        return FitUnit(fit.key, fit.lesson, self._mapped(fit.train), unlabelled, tests)

    def _mapped(self, selection: Selection) -> Mapped:
        vectors = selection.vectors
        if vectors not in self._lent:
            self._lent[vectors] = self.store.lend(vectors.matrix())
        return Mapped(
            self._lent[vectors], first_rows(vectors.counts)[selection.items], selection.counts
        )


def _run(store: Store, units: Iterable[FitUnit]) -> int:
    """Fit and predict in a worker; the number of models that had to be fitted."""
    fitted = 0
    for unit in units:
        learner, classes = unit.lesson.learner, len(unit.lesson.classes)
        try:
            if (state := store.get("fits", unit.key)) is None:
                state = learner.fit(
                    _rows(unit), generator(unit.lesson.seed, unit.lesson.memberships)
                )
                store.put("fits", unit.key, state)
                fitted += 1
            for key, test in unit.tests.items():
                prediction = learner.decide(
                    learner.scores(state, test.read(), classes), test.counts
                )
                store.put("predictions", key, prediction._asdict())
        except DiskError:
            raise
        except Exception as error:
            raise AmuseError(f"{unit.lesson.title}: {cause(error)}") from error
    return fitted


def _rows(unit: FitUnit) -> Rows:
    lesson, counts = unit.lesson, unit.train.counts
    return Rows(
        x=unit.train.read().astype(np.float64),
        y=lesson.memberships.repeat(counts, axis=0),
        classes=lesson.classes,
        columns=lesson.columns,
        weights=np.ones(counts.sum()),
        tracks=lesson.tracks.repeat(counts),
        groups=lesson.groups.repeat(counts),
        unlabelled=unit.unlabelled.read().astype(np.float64) if unit.unlabelled else None,
    )
