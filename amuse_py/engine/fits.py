"""The per-fit work of a run: each model is fitted once and scores all its test sets."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from amuse_py.engine.dispatch import Died, dispatch
from amuse_py.engine.executor import Executor
from amuse_py.engine.journal import Journal
from amuse_py.engine.keys import digest
from amuse_py.engine.learner import Prediction
from amuse_py.engine.lesson import Course, Lesson, Loans, Mapped, Selection
from amuse_py.engine.store import Store
from amuse_py.plugin import AmuseError, State


@dataclass(eq=False)
class Fit:
    key: str
    course: Course
    tests: dict[str, Selection] = field(default_factory=dict)
    state_wanted: bool = False

    def test(self, selection: Selection) -> str:
        """Ask for predictions, which `FitWork.predictions` will hold under the returned key."""
        key = digest(self.key, selection.key)
        self.tests[key] = selection
        return key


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
        self.predictions: dict[str, list[Prediction]] = {}
        """One for each question of the fit."""
        self.computed = self.cached = 0

    def want(self, course: Course) -> Fit:
        key = course.key()
        return self.fits.setdefault(key, Fit(key, course))

    def state(self, fit: Fit) -> State:
        """What a fit learned, if `state_wanted` was set before the run."""
        return self.store.need("fits", fit.key)

    def pending(self) -> list[Fit]:
        """The fits of which the store lacks anything."""
        for fit in self.fits.values():
            for key in fit.tests.keys() - self.predictions.keys():
                if found := self.store.get("predictions", key):
                    self._take(key, found)
        return [
            fit
            for fit in self.fits.values()
            if not all(key in self.predictions for key in fit.tests)
            or (fit.state_wanted and self.store.get("fits", fit.key) is None)
        ]

    def run(self) -> None:
        with closing(Loans(self.store)) as loans:
            units = [self._unit(fit, loans) for fit in self.pending()]
            work = partial(_run, self.store)
            for batch, fitted in dispatch(self.executor, units, work, self.journal, "fits"):
                if isinstance(fitted, Died):
                    raise crashed(batch[0].lesson)
                self.computed += fitted
        self.cached = len(self.fits) - self.computed
        for unit in units:
            for key in unit.tests:
                self._take(key, self.store.need("predictions", key))

    def _take(self, key: str, stored: State) -> None:
        self.predictions[key] = [Prediction(*fields) for fields in stored["questions"]]

    def _unit(self, fit: Fit, loans: Loans) -> FitUnit:
        tests = {
            key: loans.mapped(test)
            for key, test in fit.tests.items()
            if key not in self.predictions
        }
        return FitUnit(fit.key, *fit.course.lent(loans), tests)


def crashed(lesson: Lesson) -> AmuseError:
    return AmuseError(f"{lesson.title} crashed its worker or ran out of memory")


def _run(store: Store, units: Iterable[FitUnit]) -> int:
    """Fit and predict in a worker; the number of models that had to be fitted."""
    fitted = 0
    for key, lesson, train, unlabelled, tests in units:
        learner = lesson.learner
        with lesson.blamed():
            if (state := store.get("fits", key)) is None:
                state = learner.fit(lesson.rows(train, unlabelled), lesson.generator())
                store.put("fits", key, state)
                fitted += 1
            used = learner.used(state, lesson.columns)
            for name, test in tests.items():
                scores = learner.scores(state, test.read(), lesson.sizes)
                answers = [Prediction(*learner.decide(s, test.counts), used) for s in scores]
                store.put("predictions", name, {"questions": answers})
    return fitted
