"""Settles a model: runs its searches on the tracks that it may learn from, and on no others."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amuse_py.data.export import Row
from amuse_py.engine.groups import Groups
from amuse_py.engine.lesson import Selection
from amuse_py.engine.model import Model
from amuse_py.engine.search import Exam, Found, Search, choice, front
from amuse_py.plugin import AmuseError, Mask, abridge
from amuse_py.steps.folds import Divider, Fold
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Quest, Trainer, needs, sheet


class Front:
    """What a search found: `best` and `chosen` are indices into its candidates."""

    def __init__(self, trainer: Trainer, search: Search, found: Found) -> None:
        self.options, self.quest, self.found = trainer.options, trainer.quests[0], found
        self.columns = search.columns
        losses = search.losses(found.values)
        self.best = front(losses)
        if not len(self.best):
            undefined = (
                f"{objective.label} is undefined"
                for objective, values in zip(self.quest.objectives, found.values.T, strict=True)
                if np.isnan(values).any()
            )
            reason = abridge(dict.fromkeys(found.errors or undefined), 2)
            raise AmuseError(f"{self.quest.keys.id}: no candidate has a score: {reason}")
        costs = np.array([objective.measure.is_cost for objective in self.quest.objectives])
        self.chosen = int(self.best[choice(losses[self.best], costs, self.quest.keys.tolerance)])

    def scores(self, index: int) -> Row:
        labels = (objective.label for objective in self.quest.objectives)
        return dict(zip(labels, self.found.values[index].tolist(), strict=True))

    def description(self, index: int) -> Row:
        """A cell for each key that the candidate sets, and `columns` for those that it keeps."""
        setting = self.quest.settings[self.found.candidates[index].setting]
        # The prefix keeps `classifier` apart from an axis of that name.
        cells = {
            f"set_{path}": value if isinstance(value, str) else json.dumps(value)
            for path, value in setting.items()
        }
        return cells | ({"columns": json.dumps(kept)} if (kept := self._kept(index)) else {})

    def winner(self) -> Trainer:
        option = self.options[self.found.candidates[self.chosen].setting]
        return replace(option, kept=self._kept(self.chosen) or option.kept)

    def _kept(self, index: int) -> tuple[str, ...]:
        setting, kept = self.found.candidates[index]
        return tuple(self.columns[setting][column].name for column in kept or ())


class Settled(NamedTuple):
    trainer: Trainer
    fronts: tuple[Front, ...]
    """One for each quest that it had."""


def settle(run: Run, groups: Groups, sides: Sequence[tuple[Trainer, Mask | None]]) -> list[Settled]:
    """Each model after its searches on the groups that it is allowed, or on all."""
    settled = [Settled(trainer, ()) for trainer, _ in sides]
    while waiting := [index for index, (trainer, _) in enumerate(settled) if trainer.quests]:
        searches = [_search(run, groups, settled[i].trainer, sides[i][1]) for i in waiting]
        for index, search, found in zip(waiting, searches, run.searches.run(searches), strict=True):
            result = Front(settled[index].trainer, search, found)
            for error in found.errors[:1]:
                run.journal.warn(f"{result.quest.keys.id}: some candidates were ruled out: {error}")
            settled[index] = Settled(result.winner(), (*settled[index].fronts, result))
    return settled


def all_groups(run: Run, trainers: Sequence[Trainer]) -> Groups:
    datasets = [dataset for trainer in trainers for dataset in trainer.datasets]
    return Groups(run.tracks, datasets, run.tracks.sounds)


def inner_folds(
    divider: Divider, trainer: Trainer, quest: Quest, allowed: Mask | None
) -> list[Fold]:
    try:
        return divider.divide([trainer], quest.keys.validation, quest.keys.seed, allowed)
    except AmuseError as error:
        raise AmuseError(
            f"'{quest.keys.id}' cannot divide its training tracks by its \"validation\": {error}"
        ) from error


def _search(run: Run, groups: Groups, trainer: Trainer, allowed: Mask | None) -> Search:
    keys, _, objectives = quest = trainer.quests[0]
    folds = inner_folds(Divider(groups), trainer, quest, allowed)
    asked = [(test, measure.level == "window") for _, measure, test in objectives]
    tests = list(dict.fromkeys(asked))
    facts = needs([objective.measure for objective in objectives])

    def exams(option: Trainer) -> Iterator[Exam]:
        for number, fold in enumerate(folds):
            for questions in option.together:
                # A transductive model learns from the first test only.
                items = [
                    option.held_out(run, questions, s, fold.held_out[groups.of(s.dataset)])
                    for s, _ in tests
                ]
                course = option.course(run, questions, groups, fold.allowed, items[0])
                units = (replace(i, by_window=w) for i, (_, w) in zip(items, tests, strict=True))
                yield Exam(course, [(u, sheet(run, questions, u, number, facts)) for u in units])

    return Search(
        keys.method,
        keys.budget,
        keys.seed,
        [(o.measure, tests.index(test)) for o, test in zip(objectives, asked, strict=True)],
        [list(exams(option)) for option in trainer.options],
        [[o.course(run, q, groups, allowed) for q in o.together] for o in trainer.options],
    )


class Fitting:
    """Asks for a model of all its tracks. A transductive one also needs those that it predicts."""

    def __init__(self, run: Run, trainer: Trainer, predicted: Stream | None = None) -> None:
        groups = all_groups(run, [trainer])
        self.run, self.trainer = run, settle(run, groups, [(trainer, None)])[0].trainer
        vectors = self.trainer.vectors(run, predicted)
        test = Selection(vectors, np.arange(len(vectors.counts)))
        self.fits = [
            run.fits.want(self.trainer.course(run, questions, groups, test=test))
            for questions in trainer.together
        ]
        for fit in self.fits:
            fit.state_wanted = True

    def model(self) -> Model:
        """Once the fits have run."""
        trainer, states = self.trainer, [self.run.fits.state(fit) for fit in self.fits]
        recipe = trainer.stream.recipe
        return Model(recipe, trainer.columns, trainer.learner, trainer.questions, states)
