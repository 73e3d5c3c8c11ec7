"""Divides tracks into folds by a validation method, for outer and inner validations alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amuse_py.cache.digests import seeded_rng
from amuse_py.data.dataset import Dataset
from amuse_py.models.targets import Target, memberships_of
from amuse_py.plugin import Ints, InvalidInputError, Mask, Pool, ValidationMethod, abridge
from amuse_py.splits.groups import Groups
from amuse_py.splits.leaks import check_groups_apart
from amuse_py.splits.published import SplitPart, assigned

Labelled = Sequence[tuple[Dataset, Target]]


class Fold(NamedTuple):
    """One split. Its masks are over groups, so whatever derives from a track is on its side."""

    name: str
    repeat: int
    train: Mask
    test: Mask
    validation: Mask | None = None
    """The part of a published split that only searches may see."""

    @property
    def searched(self) -> Mask:
        """The groups that the searches of this fold's model may see."""
        return self.train if self.validation is None else self.train | self.validation


def make_folds(
    groups: Groups,
    labelled: Labelled,
    method: ValidationMethod,
    seed: int,
    within: Mask | None = None,
) -> list[Fold]:
    """Folds of the tracks of all these datasets, or of those whose groups are `within` a mask."""
    within = np.ones(len(groups.group), bool) if within is None else within
    if column := method.published():
        parts = assigned(groups, {dataset for dataset, _ in labelled}, column)
        test, tuning = (
            groups.mask(np.flatnonzero(parts == p)) for p in (SplitPart.TEST, SplitPart.VALIDATION)
        )
        train = ~groups.mask(np.flatnonzero(parts > SplitPart.TRAIN))
        return [Fold("test", 1, train & within, test & within, tuning & within & ~test)]
    members, pool = _pool(groups, labelled, within)
    folds = []
    for split in method.splits(pool, seeded_rng(seed)):
        learned, scored = members[split.train], members[split.test]
        check_groups_apart(groups, learned, scored, f"the two sides of fold '{split.fold}'")
        allowed = within & ~groups.mask(members[~split.train]) | groups.mask(learned)
        folds.append(Fold(split.fold, split.repeat, allowed, groups.mask(scored)))
    return folds


def without_copies(groups: Groups, train: Dataset, folds: Sequence[Fold]) -> list[Fold]:
    """The user's folds without the training groups that hold a copy of one of their test tracks."""
    scheduler, training = groups.scheduler, groups.scheduler.numbers(train)
    first = np.arange(len(groups.group))
    first[list(scheduler.duplicates)] = list(scheduler.duplicates.values())
    kept, names = [], []
    for fold in folds:
        used = training[fold.train[groups.group[training]]]
        copies = used[np.isin(first[used], first[fold.test[groups.group]])]
        names += [scheduler.tracks[number].name for number in copies.tolist()]
        kept.append(fold._replace(train=fold.train & ~groups.mask(copies)))
        if len(copies) and not kept[-1].train[groups.group[training]].any():
            raise InvalidInputError(
                f"no track is left to train on in fold '{fold.name}', since each group holds a "
                f"copy of a test track, such as {names[-1]}"
            )
    if names:
        scheduler.log.warn(
            "tracks that are copies of test tracks are left out of training, with their groups: "
            f"{abridge(dict.fromkeys(names), 3)}"
        )
    return kept


def _pool(groups: Groups, labelled: Labelled, within: Mask) -> tuple[Ints, Pool]:
    """The tracks of all the datasets, with the classes of all their targets."""
    numbers = {dataset: groups.scheduler.numbers(dataset) for dataset, _ in labelled}
    members = np.unique(np.concatenate(list(numbers.values())))
    rows = {dataset: np.searchsorted(members, numbers[dataset]) for dataset in numbers}
    inside = within[groups.group[members]]
    labels = []
    for dataset, target in dict.fromkeys(labelled):
        classes = np.full(len(members), -1)
        classes[rows[dataset]] = target.strata(memberships_of(dataset, target))
        # The rest of one class are the other classes, which have columns of their own.
        first = 1 if target.member else 0
        labels += [classes == index for index in range(first, len(target.classes) or 4)]

    def column(name: str) -> list[str]:
        cells = np.full(len(members), "", object)
        for dataset, dataset_rows in rows.items():
            cells[dataset_rows] = values = dataset.labels(name)
            if "" in values:
                place = dataset.metadata.place(values.index(""))
                raise InvalidInputError(f"{place}: the column '{name}' is empty")
        return cells[inside].tolist()

    distinct = list({label.tobytes(): label for label in labels}.values())
    numbered = np.unique(groups.group[members[inside]], return_inverse=True)[1]
    return members[inside], Pool(np.array(distinct).compress(inside, axis=1).T, numbered, column)
