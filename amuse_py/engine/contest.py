"""Scores a few candidates of a search on its inner folds, in a worker."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amuse_py.engine.answers import OVERALL, Answers, Sheet, by_class
from amuse_py.engine.learner import Prediction
from amuse_py.engine.lesson import Lesson, Mapped
from amuse_py.engine.store import Store
from amuse_py.plugin import AmuseError, Measure, Rows, State

Kept = tuple[int, ...] | None
Sheets = dict[tuple[int, str], list[Answers]]
"""A candidate's answers in each fold, by test and category."""


class InnerFit(NamedTuple):
    """One fit of one inner fold, as a worker sees it."""

    lesson: Lesson
    train: Mapped
    unlabelled: Mapped | None
    tests: Sequence[tuple[Mapped, Sheet]]


class Contest(NamedTuple):
    """Candidates of one setting."""

    key: str
    fits: Sequence[InnerFit]
    objectives: Sequence[tuple[Measure, int]]
    """Each measure, with the index of the test that it is taken on."""
    entrants: Sequence[Kept]


def hold(store: Store, contests: Iterable[Contest]) -> list[State]:
    """Store and give each contest's `values` (entrants, objectives), `errors` and `seconds`."""
    results = []
    for contest in contests:
        started = time.perf_counter()
        results.append(_held(contest) | {"seconds": time.perf_counter() - started})
        store.put("predictions", contest.key, results[-1])
    return results


def _held(contest: Contest) -> State:
    parts: list[Sheets] = [defaultdict(list) for _ in contest.entrants]
    errors = [""] * len(contest.entrants)
    for fit in contest.fits:
        with fit.lesson.blamed():
            ready = _Prepared(fit)
            for entrant, kept in enumerate(contest.entrants):
                try:
                    for test, answers in ready.answers(kept):
                        parts[entrant][test, answers.question.category].append(answers)
                except AmuseError as error:  # A refusal rules out this candidate only.
                    errors[entrant] = f"{fit.lesson.title}: {error}"
    values = np.full((len(parts), len(contest.objectives)), np.nan)
    for row, given, error_text in zip(values, parts, errors, strict=True):
        if not error_text:
            row[:] = list(_values(contest.objectives, given))
    return {"values": values, "errors": errors}


def _values(objectives: Sequence[tuple[Measure, int]], parts: Sheets) -> Iterator[float]:
    """As in a validation, a measure is taken once over the answers of all the folds."""
    pooled = defaultdict(list)
    for (test, _), folds in parts.items():
        pooled[test].append(Answers.joined(folds))
    for measure, test in objectives:
        questions = [answers.question for answers in pooled[test]]
        outcomes = [answers.outcome() for answers in pooled[test]]
        yield float(by_class(measure, questions, outcomes)[OVERALL][0])


def foreseen(lesson: Lesson, rows: Rows) -> tuple[list[State], Rows]:
    """The states of the transforms that come before a selection, and the rows after them."""
    count, _ = lesson.learner.foresee(lesson.columns)
    return lesson.learner.prepared(rows, lesson.generator(), count)


class _Prepared:
    """A fit as far as its candidates have it in common."""

    def __init__(self, fit: InnerFit) -> None:
        self.fit, learner = fit, fit.lesson.learner
        states, self.rows = foreseen(fit.lesson, fit.lesson.rows(fit.train, fit.unlabelled))
        self.tests = [learner.applied(states, test.read()) for test, _ in fit.tests]
        self.learner = learner.after(len(states))
        self.rng = fit.lesson.generator()
        self.start = self.rng.bit_generator.state

    def answers(self, kept: Kept) -> Iterator[tuple[int, Answers]]:
        rows, tests, learner = self.rows, self.tests, self.learner
        if kept is not None:
            take = np.array(kept)
            unlabelled = None if rows.unlabelled is None else rows.unlabelled.take(take, axis=1)
            columns = tuple(rows.columns[index] for index in kept)
            x = rows.x.take(take, axis=1)
            rows = replace(rows, x=x, columns=columns, unlabelled=unlabelled)
            tests = [x.take(take, axis=1) for x in tests]
        # Every candidate gets the same random numbers, so that luck does not tell them apart.
        self.rng.bit_generator.state = self.start
        state = learner.fit(rows, self.rng)
        used = learner.used(state, rows.columns)
        for test, (x, (mapped, sheet)) in enumerate(zip(tests, self.fit.tests, strict=True)):
            scores = learner.scores(state, x, self.fit.lesson.sizes)
            predictions = [Prediction(*learner.decide(s, mapped.counts), used) for s in scores]
            for answers in sheet.answers(predictions):
                yield test, answers
