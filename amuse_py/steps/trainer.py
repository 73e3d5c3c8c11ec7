"""A model that is yet to be fitted, on whichever tracks a later step chooses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.engine.answers import Sheet
from amuse_py.engine.groups import Groups
from amuse_py.engine.learner import Learner
from amuse_py.engine.lesson import Course, Lesson, Selection
from amuse_py.engine.question import Question, fitted_together
from amuse_py.engine.sound import Version
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import (
    AmuseError,
    Column,
    Floats,
    InvalidInputError,
    Mask,
    Measure,
    Registry,
    Setting,
    Transform,
    abridge,
)
from amuse_py.steps.balance import balanced
from amuse_py.steps.run import Run
from amuse_py.steps.settings import Adjuster
from amuse_py.steps.stream import Stream
from amuse_py.taskfile.models import OptimizationKeys, TrainingKeys


@lru_cache(maxsize=256)
def memberships(dataset: Dataset, question: Question) -> Floats:
    return question.memberships(dataset)


def labelled(stream: Stream, columns: Sequence[str]) -> Stream:
    """The stream without the tracks that have no label in any of these columns."""
    return replace(stream, dataset=_labelled(stream.dataset, tuple(columns)))


@lru_cache(maxsize=256)
def _labelled(dataset: Dataset, columns: tuple[str, ...]) -> Dataset:
    cells = zip(*(dataset.cells[column] for column in columns), strict=True)
    rows = [row for row, labels in enumerate(cells) if any(labels)]
    if not rows:
        raise InvalidInputError(
            f"no track of {dataset.cells.source} has a label in {abridge(columns)}"
        )
    return dataset if len(rows) == len(dataset) else dataset.take(rows)


def needs(measures: Sequence[Measure]) -> set[str]:
    return {name for measure in measures for name in measure.needs}


def sheet(
    run: Run, questions: Sequence[Question], test: Selection, fold: int, facts: Collection[str]
) -> Sheet:
    truth = [memberships(test.vectors.dataset, question)[test.track] for question in questions]
    copies = test.vectors.copy[test.owners]
    return Sheet(questions, truth, test.track, copies, fold, run.facts.of(facts, test, fold))


class Objective(NamedTuple):
    label: str
    measure: Measure
    test: Stream


class Quest(NamedTuple):
    """An optimization that is to be run on whichever tracks a model is given."""

    keys: OptimizationKeys
    settings: Sequence[Setting]
    objectives: Sequence[Objective]


@dataclass(frozen=True, eq=False)
class Trainer:
    """One with `quests` has to be settled before it can be fitted; see `tuning`."""

    stream: Stream
    questions: Sequence[Question]
    keys: TrainingKeys
    registry: Registry
    unlabelled: Stream | None = None
    transductive: bool = False
    """Whether the tracks to be predicted serve as the unlabelled ones."""
    kept: tuple[str, ...] = ()
    """The columns that a search has selected."""
    quests: tuple[Quest, ...] = ()

    @cached_property
    def learner(self) -> Learner:
        keys, fuzzy = self.keys, any(question.fuzzy for question in self.questions)
        learner = Learner(
            prepare=keys.prepare,
            classifier=keys.classifier,
            combine=keys.combine or ("mean" if fuzzy else "vote"),
            class_weights=keys.class_weights,
            joint=keys.joint,
        ).completed(self.registry)
        if not self.kept:
            return learner
        count, _ = learner.foresee(self.columns)
        select = self.registry.make(Transform, {"name": "select", "keep": self.kept})
        prepare = (*learner.prepare[:count], select, *learner.prepare[count:])
        return learner.model_copy(update={"prepare": prepare})

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.stream.columns

    @property
    def seed(self) -> int:
        return self.keys.seed

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(question.column for question in self.questions))

    @property
    def together(self) -> list[tuple[Question, ...]]:
        """The questions of each fit."""
        return fitted_together(self.questions, self.keys.joint)

    @property
    def clean(self) -> Stream:
        """The training tracks, undegraded."""
        return Stream(self.stream.dataset, (Version(self.stream.dataset.loading),))

    @property
    def datasets(self) -> list[Dataset]:
        tests = (objective.test for quest in self.quests for objective in quest.objectives)
        return [stream.dataset for stream in (self.stream, self.unlabelled, *tests) if stream]

    @cached_property
    def options(self) -> list["Trainer"]:
        """This model under each setting of its first quest."""
        adjuster = Adjuster(self.keys, self.stream, self.registry)
        return [
            replace(self, keys=keys, stream=stream, quests=self.quests[1:])
            for keys, stream in map(adjuster.adjusted, self.quests[0].settings)
        ]

    @cached_property
    def forms(self) -> list["Trainer"]:
        """This model and every one that its quests may try, selections aside."""
        options = self.options if self.quests else ()
        return [self, *(form for option in options for form in option.forms)]

    def vectors(self, run: Run, stream: Stream | None = None) -> Vectors:
        """The training tracks, or any others, as this model reads them."""
        return run.vectors(stream or self.stream, self.stream.recipe, self.columns)

    def want_tracks(self, run: Run) -> None:
        """Ask for whatever it learns from."""
        for stream in filter(None, (self.stream, self.unlabelled)):
            self.want_test(run, stream)
        for quest in self.quests:
            for _, measure, test in quest.objectives:
                self.want_test(run, test, measure.needs)

    def want_test(self, run: Run, stream: Stream, facts: Collection[str] = ()) -> None:
        """Ask for these tracks in every way that it may come to read them."""
        for form in {form.stream: form for form in self.forms}.values():
            vectors = form.vectors(run, stream)
            if form.stream.recipe and not stream.is_ready:
                run.facts.want(facts, vectors, stream.versions, form.stream.recipe)

    def course(
        self,
        run: Run,
        questions: Sequence[Question],
        groups: Groups,
        allowed: Mask | None = None,
        test: Selection | None = None,
    ) -> Course:
        """A fit on the tracks whose groups are `allowed`; by default on all."""
        dataset, vectors = self.stream.dataset, self.vectors(run)
        members = np.hstack([memberships(dataset, question) for question in questions])
        group = groups.of(dataset)
        usable = members.any(axis=1) & np.isin(np.arange(len(dataset)), vectors.track)
        if allowed is not None:
            usable &= allowed[group]
        subject = abridge((question.subject for question in questions), 3)
        if not usable.any():
            raise AmuseError(f"no track is left to train '{subject}' on")
        if balance := self.keys.balance:
            asked = balance.tracks
            usable, enough = balanced(dataset, questions[0], members, usable, asked, self.seed)
            if not enough:
                run.journal.warn(
                    f"balance: '{subject}' has too few tracks for {asked}, "
                    f"so a training set has {usable.sum()}"
                )
        train = Selection(vectors, np.flatnonzero(usable[vectors.track]))
        title = f"{self.keys.classifier.name} for '{subject}'"
        names = [
            f"{q.category}={name}" if questions[1:] else name
            for q in questions
            for name in q.classes
        ]
        if absent := [names[index] for index in np.flatnonzero(~members[usable].any(axis=0))]:
            run.journal.warn(f"{title}: a training set has no track of the class {abridge(absent)}")
        lesson = Lesson(
            title=title,
            learner=self.learner,
            columns=vectors.columns,
            classes=tuple(question.classes for question in questions),
            memberships=members[train.track],
            tracks=np.unique(train.track, return_inverse=True)[1],
            groups=np.unique(group[train.track], return_inverse=True)[1],
            seed=self.seed,
        )
        pool = test if self.transductive else self._unlabelled(run, groups, allowed)
        return Course(lesson, train, pool)

    def held_out(
        self, run: Run, questions: Sequence[Question], stream: Stream, tracks: Mask
    ) -> Selection:
        """The items of those tracks of a stream that have a label."""
        vectors = self.vectors(run, stream)
        known = np.any([memberships(stream.dataset, q).any(axis=1) for q in questions], axis=0)
        return Selection(vectors, np.flatnonzero((tracks & known)[vectors.track]))

    def _unlabelled(self, run: Run, groups: Groups, allowed: Mask | None) -> Selection | None:
        """Even without its label, a track of a held-out group must not be learned from."""
        if not self.unlabelled:
            return None
        vectors = self.vectors(run, self.unlabelled)
        group = groups.of(self.unlabelled.dataset)[vectors.track]
        items = np.arange(len(group)) if allowed is None else np.flatnonzero(allowed[group])
        return Selection(vectors, items)
