"""Divides the tracks of a validation, the same way for every combination, and refuses any leak."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.engine.groups import Groups
from amuse_py.engine.keys import generator
from amuse_py.engine.question import strongest
from amuse_py.engine.tracks import TrackWork
from amuse_py.plugin import Ints, InvalidInputError, Mask, Measure, Pool, ValidationMethod, abridge
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer, memberships


@dataclass(frozen=True, eq=False)
class Trial:
    """One combination of a validation."""

    trainer: Trainer
    test: Stream
    method: ValidationMethod
    divides: bool
    measures: Sequence[Measure]
    seed: int


class Fold(NamedTuple):
    """The masks are over groups, so whatever derives from a track is on its side."""

    name: str
    repeat: int
    allowed: Mask
    """What may be learned from."""
    held_out: Mask


class Splitter:
    def __init__(self, work: TrackWork, trials: Sequence[Trial], sounds: Mapping[int, str]) -> None:
        self.work, self.trials = work, trials
        datasets = [d for trial in trials for d in (*trial.trainer.datasets, trial.test.dataset)]
        self.groups = Groups(work, datasets, sounds)
        self._shared: dict[tuple[ValidationMethod, int], list[Fold]] = {}
        self._checked: dict[tuple[object, ...], list[Fold]] = {}

    def folds(self, trial: Trial) -> list[Fold]:
        train, test = trial.trainer.stream.dataset, trial.test.dataset
        key = (train, test, trial.trainer.stream.examples, trial.method, trial.seed, trial.divides)
        if key not in self._checked:
            folds = self._divided(trial) if trial.divides else [self._given(train, test)]
            for fold in folds:
                self._refuse_shared_samples(train, test, fold)
            refuse_seen_examples(self.work, trial.trainer.stream.examples, test)
            self._checked[key] = folds
        return self._checked[key]

    def _given(self, train: Dataset, test: Dataset) -> Fold:
        self._refuse_parted(
            self.work.numbers(train), self.work.numbers(test), "the training and the test set"
        )
        held_out = self._mask(self.work.numbers(test))
        return Fold("test", 1, ~held_out, held_out)

    def _divided(self, trial: Trial) -> list[Fold]:
        numbers = self.work.numbers
        if strangers := self.groups.strangers(
            numbers(trial.test.dataset), numbers(trial.trainer.stream.dataset)
        ):
            raise InvalidInputError(
                f"under {trial.method.name} the test tracks must derive from the training tracks, "
                "but "
                f"these do not: {abridge(self.work.tracks[n].name for n in strangers)}. "
                'For a separate test set, use "method": "holdout".'
            )
        if (trial.method, trial.seed) not in self._shared:
            alike = [
                t
                for t in self.trials
                if t.divides and (t.method, t.seed) == (trial.method, trial.seed)
            ]
            members, pool = self._pool([t.trainer for t in alike])
            folds = self._shared[trial.method, trial.seed] = []
            for split in trial.method.splits(pool, generator(trial.seed)):
                train, test = members[split.train], members[split.test]
                self._refuse_parted(train, test, f"the two sides of fold '{split.fold}'")
                folds.append(
                    Fold(
                        split.fold,
                        split.repeat,
                        ~self._mask(members[~split.train]) | self._mask(train),
                        self._mask(test),
                    )
                )
        return self._shared[trial.method, trial.seed]

    def _pool(self, trainers: Sequence[Trainer]) -> tuple[Ints, Pool]:
        """The tracks of all the combinations, with the classes of all their targets."""
        datasets = list(dict.fromkeys(trainer.stream.dataset for trainer in trainers))
        members = np.unique(np.concatenate([self.work.numbers(dataset) for dataset in datasets]))
        rows = {
            dataset: np.searchsorted(members, self.work.numbers(dataset)) for dataset in datasets
        }
        labels = []
        for dataset, question in dict.fromkeys(
            (t.stream.dataset, q) for t in trainers for q in t.questions
        ):
            classes = np.full(len(members), -1)
            classes[rows[dataset]] = strongest(memberships(dataset, question))
            # The rest of one class are the other classes, which have columns of their own.
            labels += [
                classes == index for index in range(bool(question.member), len(question.classes))
            ]

        def column(name: str) -> list[str]:
            cells = np.full(len(members), "", object)
            for dataset in datasets:
                given = cells[rows[dataset]] = dataset.labels(name)
                if "" in given:
                    raise InvalidInputError(
                        f"{dataset.cells.place(given.index(''))}: the column '{name}' is empty"
                    )
            return cells.tolist()

        distinct = list({label.tobytes(): label for label in labels}.values())
        groups = np.unique(self.groups.group[members], return_inverse=True)[1]
        return members, Pool(np.column_stack(distinct), groups, column)

    def _mask(self, numbers: Ints) -> Mask:
        mask = np.zeros(len(self.groups.group), bool)
        mask[self.groups.group[numbers]] = True
        return mask

    def _refuse_parted(self, train: Ints, test: Ints, sides: str) -> None:
        group = self.groups.group
        if len(parted := test[self._mask(train)[group[test]]]):
            second = int(parted[0])
            mates = train[group[train] == group[second]].tolist()
            first = second if second in mates else self.groups.closest(second, mates)
            names = f"{self.work.tracks[first].name} and {self.work.tracks[second].name}"
            raise InvalidInputError(
                f"{sides} must not share a track or a group, but {names} "
                f"{self.groups.why(first, second)}. "
                f"That holds for {len(parted):,} test tracks; keep each group on one side."
            )

    def _refuse_shared_samples(self, train: Dataset, test: Dataset, fold: Fold) -> None:
        if not (train.tracks[0].made or test.tracks[0].made):
            return
        learned = _files(self.work, compress(train.tracks, fold.allowed[self.groups.of(train)]))
        scored = _files(self.work, compress(test.tracks, fold.held_out[self.groups.of(test)]))
        if shared := [file for content, file in scored.items() if content in learned]:
            raise InvalidInputError(
                f"mixtures in training and in test share {len(shared):,} samples, such as "
                f"{shared[0]}. "
                'Divide them by their "split" column: "folds": "split", or "where" with "holdout".'
            )


def refuse_seen_examples(work: TrackWork, examples: Dataset | None, test: Dataset) -> None:
    if examples:
        learned = _files(work, examples.tracks)
        if shared := [
            file for content, file in _files(work, test.tracks).items() if content in learned
        ]:
            raise InvalidInputError(
                f"the separator learns from {len(shared):,} files that are also scored, such as "
                f"{shared[0]}. Take them out of the examples."
            )


def _files(work: TrackWork, tracks: Iterable[Track]) -> dict[str, str]:
    """The files of tracks, by their content."""
    return {work.contents.hashes.get(file, file): file for track in tracks for file in track.files}
