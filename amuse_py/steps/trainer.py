"""A model that is yet to be fitted, on whichever tracks a later step chooses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import zip_longest

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.engine.fits import Fit, Lesson, Selection
from amuse_py.engine.groups import Groups
from amuse_py.engine.keys import generator
from amuse_py.engine.learner import Learner
from amuse_py.engine.model import Model
from amuse_py.engine.question import Question, strongest
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import AmuseError, Column, Floats, InvalidInputError, Mask, abridge
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.taskfile.models import Balance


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


@dataclass(frozen=True, eq=False)
class Trainer:
    stream: Stream
    questions: Sequence[Question]
    learner: Learner
    balance: Balance | None
    seed: int
    unlabelled: Stream | None = None
    transductive: bool = False
    """Whether the tracks to be predicted serve as the unlabelled ones."""

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(question.column for question in self.questions))

    @property
    def datasets(self) -> list[Dataset]:
        return [stream.dataset for stream in (self.stream, self.unlabelled) if stream]

    def vectors(self, run: Run, stream: Stream | None = None) -> Vectors:
        """The training tracks, or any others, as this model reads them."""
        return run.vectors(stream or self.stream, self.stream.recipe, self._columns)

    @cached_property
    def _columns(self) -> tuple[Column, ...]:
        return self.stream.columns

    def want_tracks(self, run: Run) -> None:
        self.vectors(run)
        if self.unlabelled:
            self.vectors(run, self.unlabelled)

    def fit(
        self,
        run: Run,
        question: Question,
        groups: Groups,
        allowed: Mask | None = None,
        test: Selection | None = None,
    ) -> Fit:
        """Ask for a model of the tracks whose groups are `allowed`; by default of all."""
        dataset, vectors = self.stream.dataset, self.vectors(run)
        members, group = memberships(dataset, question), groups.of(dataset)
        usable = members.any(axis=1) & np.isin(np.arange(len(dataset)), vectors.track)
        if allowed is not None:
            usable &= allowed[group]
        if not usable.any():
            raise AmuseError(
                f"no track is left to train '{question.category or question.column}' on"
            )
        if self.balance:
            usable = self._balanced(run, question, usable)
        train = Selection(vectors, np.flatnonzero(usable[vectors.track]))
        title = f"{self.learner.classifier.name} for '{question.category or question.column}'"
        if absent := [
            name
            for name, total in zip(question.classes, members[usable].sum(axis=0), strict=True)
            if not total
        ]:
            run.journal.warn(f"{title}: a training set has no track of the class {abridge(absent)}")
        tracks, inner_groups = (
            np.unique(a, return_inverse=True)[1] for a in (train.track, group[train.track])
        )
        lesson = Lesson(
            title,
            self.learner,
            vectors.columns,
            question.classes,
            members[train.track],
            tracks,
            inner_groups,
            self.seed,
        )
        pool = test if self.transductive else self._unlabelled(run, groups, allowed)
        return run.fits.want(lesson, train, pool)

    def fit_all(self, run: Run, test: Selection | None = None) -> list[Fit]:
        """Ask for a model of each question on all the tracks, to be read by `model`."""
        groups = Groups(run.tracks, self.datasets, run.tracks.sounds)
        fits = [self.fit(run, question, groups, test=test) for question in self.questions]
        for fit in fits:
            fit.state_wanted = True
        return fits

    def model(self, run: Run, fits: Sequence[Fit]) -> Model:
        states = [run.fits.state(fit) for fit in fits]
        return Model(self.stream.recipe, self._columns, self.learner, self.questions, states)

    def _unlabelled(self, run: Run, groups: Groups, allowed: Mask | None) -> Selection | None:
        """Even without its label, a track of a held-out group must not be learned from."""
        if not self.unlabelled:
            return None
        vectors = self.vectors(run, self.unlabelled)
        group = groups.of(self.unlabelled.dataset)[vectors.track]
        return Selection(
            vectors, np.arange(len(group)) if allowed is None else np.flatnonzero(allowed[group])
        )

    def _balanced(self, run: Run, question: Question, usable: Mask) -> Mask:
        """Equally many tracks of each class. "The rest" is drawn evenly from its own classes."""
        dataset = self.stream.dataset
        classes = strongest(memberships(dataset, question))
        present = np.unique(classes[usable]).tolist()
        most = int(np.bincount(classes[usable])[present].min())
        asked = self.balance.tracks if self.balance else None
        each = min(most, max(1, asked // len(present))) if asked else most
        if asked and each < asked // len(present):
            run.journal.warn(
                f"balance: '{question.category or question.column}' has too few tracks for "
                f"{asked}, "
                f"so a training set has {each * len(present)}"
            )
        shuffled = generator(self.seed, question).permutation(len(dataset))
        cells = dataset.cells[question.column]
        chosen = np.zeros(len(dataset), bool)
        for index in present:
            strata: dict[str, list[int]] = {}
            for row in shuffled[(usable & (classes == index))[shuffled]].tolist():
                strata.setdefault(cells[row] if question.member else "", []).append(row)
            in_turn = [
                row for turn in zip_longest(*strata.values()) for row in turn if row is not None
            ]
            chosen[in_turn[:each]] = True
        return chosen
