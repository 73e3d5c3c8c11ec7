"""Divides tracks into folds by a validation method, and refuses a fold that parts a group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amuse_py.engine.groups import Groups
from amuse_py.engine.keys import generator
from amuse_py.engine.question import strongest
from amuse_py.plugin import Ints, InvalidInputError, Mask, Pool, ValidationMethod
from amuse_py.steps.trainer import Trainer, memberships


class Fold(NamedTuple):
    """The masks are over groups, so whatever derives from a track is on its side."""

    name: str
    repeat: int
    allowed: Mask
    """What may be learned from."""
    held_out: Mask


class Divider:
    def __init__(self, groups: Groups) -> None:
        self.work, self.groups = groups.work, groups

    def divide(
        self,
        trainers: Sequence[Trainer],
        method: ValidationMethod,
        seed: int,
        allowed: Mask | None = None,
    ) -> list[Fold]:
        """Folds of the models' tracks, or of those whose groups are `allowed`."""
        allowed = np.ones(len(self.groups.group), bool) if allowed is None else allowed
        members, pool = self._pool(trainers, allowed)
        folds = []
        for split in method.splits(pool, generator(seed)):
            train, test = members[split.train], members[split.test]
            self._refuse_parted(train, test, f"the two sides of fold '{split.fold}'")
            taught = allowed & ~self._mask(members[~split.train]) | self._mask(train)
            folds.append(Fold(split.fold, split.repeat, taught, self._mask(test)))
        return folds

    def _pool(self, trainers: Sequence[Trainer], allowed: Mask) -> tuple[Ints, Pool]:
        """The tracks of all the combinations, with the classes of all their targets."""
        datasets = [trainer.stream.dataset for trainer in trainers]
        numbers = {dataset: self.work.numbers(dataset) for dataset in datasets}
        members = np.unique(np.concatenate(list(numbers.values())))
        rows = {dataset: np.searchsorted(members, own) for dataset, own in numbers.items()}
        inside = allowed[self.groups.group[members]]
        asked = dict.fromkeys((t.stream.dataset, q) for t in trainers for q in t.questions)
        labels = []
        for dataset, question in asked:
            classes = np.full(len(members), -1)
            classes[rows[dataset]] = strongest(memberships(dataset, question))
            # The rest of one class are the other classes, which have columns of their own.
            first = 1 if question.member else 0
            labels += [classes == index for index in range(first, len(question.classes))]

        def column(name: str) -> list[str]:
            cells = np.full(len(members), "", object)
            for dataset, own in rows.items():
                given = cells[own] = dataset.labels(name)
                if "" in given:
                    raise InvalidInputError(
                        f"{dataset.cells.place(given.index(''))}: the column '{name}' is empty"
                    )
            return cells[inside].tolist()

        distinct = list({label.tobytes(): label for label in labels}.values())
        groups = np.unique(self.groups.group[members[inside]], return_inverse=True)[1]
        return members[inside], Pool(np.column_stack(distinct)[inside], groups, column)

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
