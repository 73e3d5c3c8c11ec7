"""Groups tracks by artist where a task names no group, since models recognise artists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.formats.cells import coded, normalised_name
from amuse_py.models.targets import Target, memberships_of
from amuse_py.plugin import Ints

COLUMNS = ("artist_id", "artist", "artist_name")
NOBODY = frozenset({"", "unknown", "unknownartist", "<unknown>", "various", "variousartists", "va"})
MIN_ARTISTS = 5
"""As many as a cross-validation has folds by default."""


@lru_cache(maxsize=256)
def grouped_by_artist(dataset: Dataset, targets: tuple[Target, ...]) -> Dataset:
    """The dataset with its artists as groups if it has none, and with a note that says so."""
    table = dataset.metadata
    column = next(filter(None, map(table.find, COLUMNS)), "artist")
    if dataset.group is not None or any(target.column == column for target in targets):
        return dataset
    tags = ["" if normalised_name(tag) in NOBODY else tag for tag in table.get(column)]
    folders = _artist_folders(dataset, "label" if "label" in table else targets[0].column)
    artists = [tag or folder for tag, folder in zip(tags, folders, strict=True)]
    names, codes = coded(list(map(normalised_name, artists)))
    if not any(count > 1 and name for name, count in zip(names, np.bincount(codes), strict=True)):
        return dataset
    # A track of an unknown artist is a group of its own.
    groups = np.where(np.array(artists, object) == "", -1 - np.arange(len(codes)), codes)
    counts = sorted(_groups_per_class(dataset, targets, groups))
    by = " or ".join([f"'{column}'"] * any(tags) + ["artist folder"] * (artists != tags))
    if len(np.unique(groups)) < MIN_ARTISTS or counts[(len(counts) - 1) // 2] < 2:
        note = (
            f"tracks are not grouped by {by}, as the classes have too few artists. The model may "
            "learn to tell the artists apart, and no score can show that"
        )
        return dataset.with_metadata(table.with_notes(note))
    note = (
        f"tracks are grouped by {by} ({len(set(names) - {''}):,} artists), so that no artist is on "
        'both sides of a drawn split. "group" names another column, or is false for none'
    )
    table = table.with_columns({column: artists}).with_notes(note)
    return replace(dataset, metadata=table, group=column, group_is_inferred=True)


def _artist_folders(dataset: Dataset, column: str) -> Iterator[str]:
    """In `rock/Abba/SOS.mp3`, the folder below the one that has the label's name."""
    for track, label in zip(dataset.tracks, dataset.metadata[column], strict=True):
        folders = track.name.replace("\\", "/").split("/")[:-1]
        yield folders[folders.index(label) + 1] if label and label in folders[:-1] else ""


def _groups_per_class(dataset: Dataset, targets: Sequence[Target], groups: Ints) -> Iterator[int]:
    for target in targets:
        strata = target.strata(memberships_of(dataset, target))
        classes = [1] if target.is_yes_or_no and target.category else np.unique(strata[strata >= 0])
        yield from (len(np.unique(groups[strata == index])) for index in classes)
