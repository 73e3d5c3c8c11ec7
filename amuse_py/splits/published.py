"""Published splits: a column that says which tracks train, validate and test.

Scores are only comparable with others' if the test set is exactly the published one, so it is never
changed, even where it shares an artist with training. Only a recording that stands in two parts is
left out of the earlier one.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.table import normalised_name
from amuse_py.plugin import Ints, InvalidInputError, Registry, ValidationMethod, abridge
from amuse_py.splits.groups import Groups

COLUMN = "split"


class SplitPart(IntEnum):
    UNKNOWN = 0
    TRAIN = 1
    VALIDATION = 2
    TEST = 3
    LEFT_OUT = 4


SPELLINGS = {
    **dict.fromkeys(("train", "training", "trn"), SplitPart.TRAIN),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev"), SplitPart.VALIDATION),
    **dict.fromkeys(("test", "testing", "tst", "eval", "evaluation"), SplitPart.TEST),
}


@lru_cache(maxsize=64)
def parts_of(dataset: Dataset, column: str) -> Ints:
    """Each track's `SplitPart`. Without the column all are unknown."""
    cells = dataset.metadata.get(column)
    known = {cell: SPELLINGS.get(normalised_name(cell), SplitPart.UNKNOWN) for cell in set(cells)}
    return np.array([known[cell] for cell in cells], np.intp)


def has_parts(dataset: Dataset, column: str, held_out: SplitPart) -> bool:
    return {SplitPart.TRAIN, held_out} <= set(parts_of(dataset, column).tolist())


def default_method(
    dataset: Dataset, held_out: SplitPart, registry: Registry, column: str | None = COLUMN
) -> ValidationMethod:
    """The dataset's own split if it has such a part, and otherwise cross-validation."""
    if column and has_parts(dataset, column, held_out):
        return registry.make(ValidationMethod, {"name": "holdout", "split": column})
    return registry.make(ValidationMethod, "cross_validation")


def unused_split(method: ValidationMethod, dataset: Dataset) -> str | None:
    """A warning if the dataset has a column `split` that the method does not follow."""
    values = sorted(set(dataset.metadata.get(COLUMN)) - {""})
    if len(values) < 2 or method.published() or COLUMN in method.columns():
        return None
    if has_parts(dataset, COLUMN, SplitPart.TEST):
        return (
            f"its method sets the column '{COLUMN}' aside, so the scores cannot be compared with "
            "those of that split"
        )
    held_out = max(values, key=lambda value: SPELLINGS.get(normalised_name(value), 0))
    return (
        f"the column '{COLUMN}' is not used, as it has {abridge(values)} and not both train and "
        f'test. To score one part, rename it: "recode": {{"{COLUMN}": {{"test": ["{held_out}"]}}}}'
    )


def check_method(method: ValidationMethod, dataset: Dataset, held_out: SplitPart) -> None:
    """Refuse a dataset that lacks the method's columns, or the parts of its split."""
    dataset.metadata.require(*method.columns())
    if not (column := method.published()):
        return
    cells, parts = dataset.metadata[column], parts_of(dataset, column)
    if SplitPart.UNKNOWN in parts:
        row = int(np.argmax(parts == SplitPart.UNKNOWN))
        raise InvalidInputError(
            f"{dataset.metadata.place(row)}: '{cells[row]}' in the column '{column}' is not "
            'train, validation or test. To leave such tracks out, use "where"; for numbered '
            f'folds, use {{"name": "cross_validation", "folds": "{column}"}}.'
        )
    if not has_parts(dataset, column, held_out):
        raise InvalidInputError(
            f"the column '{column}' needs labelled tracks for train and {held_out.name.lower()}, "
            f"but it has only {abridge(dict.fromkeys(cells))}"
        )


@lru_cache(maxsize=64)
def scored_part(dataset: Dataset, column: str) -> Dataset:
    """The tracks that are not known to train or validate."""
    keep = np.flatnonzero(np.isin(parts_of(dataset, column), (SplitPart.TEST, SplitPart.UNKNOWN)))
    return dataset.take(keep.tolist()) if 0 < len(keep) < len(dataset) else dataset


def assigned(groups: Groups, datasets: Iterable[Dataset], column: str) -> Ints:
    """The part of each track number. Other datasets' tracks follow their recording or group."""
    listed = np.zeros(len(groups.group), np.intp)
    for dataset in datasets:
        listed[groups.scheduler.numbers(dataset)] = parts_of(dataset, column)
    of_recording, of_group = np.zeros((2, len(listed)), np.intp)
    np.maximum.at(of_recording, groups.recording, listed)
    np.maximum.at(of_group, groups.group, listed)
    parts = of_recording[groups.recording]
    parts[(listed > 0) & (listed < parts)] = SplitPart.LEFT_OUT
    return np.where(parts > 0, parts, of_group[groups.group])


def divide_groups(groups: Groups, datasets: Iterable[Dataset], column: str) -> list[str]:
    """Make each part of a group a group of its own, and say what the split has on two sides."""
    parts, warnings = assigned(groups, datasets, column), []
    tracks, tested = groups.scheduler.tracks, np.flatnonzero(parts == SplitPart.TEST)
    trained = np.flatnonzero(parts == SplitPart.TRAIN)
    left_out = [tracks[number].name for number in np.flatnonzero(parts == SplitPart.LEFT_OUT)]
    if not len(trained):
        raise InvalidInputError(
            "every training track of the split comes from a recording that is also held out, "
            f"such as {left_out[0]}"
        )
    if left_out:
        warnings.append(
            f"{len(left_out):,} tracks of the split are left out of training, as their recordings "
            f"are also held out: {abridge(left_out, 3)}"
        )
    if len(shared := tested[groups.mask(trained)[groups.group[tested]]]):
        warnings.append(
            f"{len(shared):,} of the split's {len(tested):,} test tracks, such as "
            f"{tracks[shared[0]].name}, share a group with training. The scores are those of the "
            'published split; for unseen groups, use "method": "cross_validation"'
        )
    _, first, which = np.unique(groups.group * len(SplitPart) + parts, True, True)
    groups.group = first[which]
    return warnings
