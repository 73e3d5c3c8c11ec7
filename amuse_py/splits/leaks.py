"""Refuses the ways in which training could see something of the test tracks."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from amuse_py.cache.file_hashes import FileHashes
from amuse_py.data.dataset import Dataset, Track
from amuse_py.plugin import Ints, InvalidInputError, Mask
from amuse_py.splits.groups import Groups, is_distinctive

Sides = Iterable[tuple[Mask, Mask]]
"""The groups of each fold's training set and of its test set."""


class SharedGroupError(InvalidInputError):
    """A group has tracks on both sides of a split."""


def check_groups_apart(groups: Groups, train: Ints, test: Ints, sides: str) -> None:
    """Refuse a group with tracks on both sides. Tracks go by their numbers."""
    group, tracks = groups.group, groups.scheduler.tracks
    if len(leaked := test[groups.mask(train)[group[test]]]):
        second = int(leaked[0])
        related = train[group[train] == group[second]].tolist()
        first = second if second in related else groups.closest(second, related)
        raise SharedGroupError(
            f"{sides} must not share a track or a group, but {tracks[first].name} and "
            f"{tracks[second].name} {groups.why(first, second)}. "
            f"That holds for {len(leaked):,} test tracks; keep each group on one side."
        )


def check_repeated_rows(groups: Groups, train: Dataset, test: Dataset, sides: Sides) -> None:
    """Refuse test rows that mostly repeat training rows, since ready vectors have no audio."""
    if train.features is None or test.features is None:
        return
    scheduler = groups.scheduler
    keys, scored, repeated = np.array(scheduler.keys), 0, 0
    distinctive = np.array(list(map(is_distinctive, test.tracks)))
    for training, testing in sides:
        learned = keys[scheduler.numbers(train)[training[groups.of(train)]]]
        held = testing[groups.of(test)]
        scored += held.sum()
        repeated += np.isin(keys[scheduler.numbers(test)[held & distinctive]], learned).sum()
    cause = f"{repeated:,} of {scored:,} test rows are identical to a training row"
    if 2 * repeated > scored:
        raise InvalidInputError(f"{cause}. Remove the repeats from one side.")
    if repeated:
        scheduler.log.warn(f"{cause}, which flatters the scores")


def check_shared_samples(groups: Groups, train: Dataset, test: Dataset, sides: Sides) -> None:
    """Refuse generated mixtures on the two sides that are made of the same recordings."""
    if not (train.tracks[0].generated or test.tracks[0].generated):
        return
    for training, testing in sides:
        learned = compress(train.tracks, training[groups.of(train)])
        scored = compress(test.tracks, testing[groups.of(test)])
        if shared := _shared_files(groups.scheduler.hashes, learned, scored):
            raise InvalidInputError(
                f"mixtures in training and in test share {len(shared):,} samples, "
                f"such as {shared[0]}. "
                'Divide them by their "split" column: "folds": "split", or "where" with "holdout".'
            )


def check_unseen_examples(hashes: FileHashes, examples: Iterable[Dataset], test: Dataset) -> None:
    learned = [track for dataset in examples for track in dataset.tracks]
    if learned and (shared := _shared_files(hashes, learned, test.tracks)):
        raise InvalidInputError(
            f"a separator or feature learns from {len(shared):,} files that are also scored, "
            f"such as {shared[0]}. Take them out of the examples."
        )


def _shared_files(
    hashes: FileHashes, learned: Iterable[Track], scored: Iterable[Track]
) -> list[str]:
    """The files of the scored tracks whose content is also among those learned from."""

    def by_content(tracks: Iterable[Track]) -> dict[str, str]:
        return {hashes.of_file.get(file, file): file for t in tracks for file in t.files}

    known = by_content(learned)
    return [file for content, file in by_content(scored).items() if content in known]
