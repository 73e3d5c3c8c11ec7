"""Groups tracks by artist where a task names no group, since models recognise artists."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.models.targets import Target, memberships_of
from amuse_py.plugin import Ints, Mask, abridge, split_artists
from amuse_py.splits.groups import (
    ARTIST_COLUMNS,
    ARTIST_ID,
    ARTIST_NAMES,
    INFERRED,
    GroupKeys,
    group_keys,
    linked,
)

MIN_ARTISTS = 5
"""The fewest artists that are grouped: as many as a cross-validation has folds by default."""
MIN_DOMINANT = 5
"""The fewest tracks with which a group counts as holding most of a class."""

Classes = Sequence[tuple[str, Mask]]
"""Each class as messages name it, and its tracks."""


@lru_cache(maxsize=256)
def grouped_by_artist(dataset: Dataset, targets: tuple[Target, ...]) -> Dataset:
    """The dataset with its artists as groups if it has none, and with notes that say so."""
    table, classes = dataset.metadata, list(_classes(dataset, targets))
    if dataset.group:
        groups = linked(group_keys(table, dataset.group))
        if clause := _dominant(groups, classes, table.get(dataset.group))[1]:
            note = (
                f"{clause}, so the fold that tests them has little left to learn from. If such a "
                "name stands for an unknown one, leave its cells empty"
            )
            return dataset.with_metadata(table.with_notes(note))
    if dataset.group is not None:
        return dataset
    has_artists = any(table.get(ARTIST_ID)) or any(artist_names(dataset, targets))
    if not has_artists or predicts_artists(dataset, targets):
        return dataset
    keys, notes = _artist_keys(dataset, targets, classes)
    groups = linked(keys)
    if np.bincount(groups).max() < 2:
        return dataset.with_metadata(table.with_notes(*notes)) if notes else dataset
    sources = [f"'{table.find(name)}'" for name in ARTIST_COLUMNS if any(table.get(name))]
    if any(key and not tag for key, tag in zip(keys, group_keys(table, INFERRED), strict=True)):
        sources.append("artist folder")
    by = " or ".join(sources)
    counts = sorted(len(np.unique(groups[tracks])) for _, tracks in classes)
    if len(np.unique(groups)) < MIN_ARTISTS or counts[(len(counts) - 1) // 2] < 2:
        notes.append(
            f"tracks are not grouped by {by}, as the classes have too few artists. The model may "
            "learn to tell the artists apart, and no score can show that"
        )
        return dataset.with_metadata(table.with_notes(*notes))
    artists = len({group for group, key in zip(groups.tolist(), keys, strict=True) if key})
    notes.append(
        f"tracks are grouped by {by} ({artists:,} artists), so that no artist is on both sides of "
        'a drawn split. "group" names another column, or is false for none'
    )
    table = table.with_columns({INFERRED: list(map(";".join, keys))}).with_notes(*notes)
    return replace(dataset, metadata=table, group=INFERRED, group_is_inferred=True)


def predicts_artists(dataset: Dataset, targets: Sequence[Target]) -> bool:
    """Whether a target is the artist. Such a model must be tested on the artists that it knows."""
    columns = set(map(dataset.metadata.find, ARTIST_COLUMNS))
    if any(target.column in columns for target in targets):
        return True
    # The label may also be a folder with the artist's name.
    artists = group_keys(dataset.metadata, INFERRED)
    labels = map(split_artists, dataset.metadata.get(targets[0].column))
    named = sum(
        any(key in keys and not key.isdecimal() for key in label)
        for keys, label in zip(artists, labels, strict=True)
    )
    return 2 * named > len(dataset)


def artist_names(dataset: Dataset, targets: Sequence[Target]) -> list[str]:
    """Each track's artist as its table, its tags or else its folder write it."""
    sources = [*map(dataset.metadata.get, ARTIST_NAMES), _artist_folders(dataset, targets)]
    return [next(filter(None, cells), "") for cells in zip(*sources, strict=True)]


def trusted_artists(dataset: Dataset, targets: Sequence[Target], rows: Ints) -> set[str]:
    """The ids and names of the artists of these tracks, without any that may be a placeholder."""
    keys = _artist_keys(dataset, targets, list(_classes(dataset, targets)))[0]
    dropped: set[str] = set()
    for name, track_keys in zip(artist_names(dataset, targets), keys, strict=True):
        if set(track_keys).isdisjoint(split_artists(name)):
            dropped.update(split_artists(name))
    return {key for row in rows.tolist() for key in keys[row]} - dropped


def _artist_keys(
    dataset: Dataset, targets: Sequence[Target], classes: Classes
) -> tuple[GroupKeys, list[str]]:
    """Each track's ids and names of artists, and a note if some tracks had to give theirs up.

    A group that holds most of a class is a placeholder such as `[unknown]`, or a chain of guest
    artists, and would leave its fold nothing of that class to learn from. Its tracks in that class
    fall back on ever weaker links until it no longer does.
    """
    table, names = dataset.metadata, artist_names(dataset, targets)
    ids, artists = group_keys(table, ARTIST_ID), list(map(split_artists, names))
    keys = [id_keys + name_keys for id_keys, name_keys in zip(ids, artists, strict=True)]
    shown = [name or cell for name, cell in zip(names, table.get(ARTIST_ID), strict=True)]
    dominant, clause = _dominant(linked(keys), classes, shown)
    if not clause:
        return keys, []
    fallbacks: list[GroupKeys] = [
        [track_keys[:1] for track_keys in keys],
        [name_keys[:1] for name_keys in artists],
        list(map(split_artists, _artist_folders(dataset, targets))),
        [()] * len(keys),
    ]
    for fallback in fallbacks:
        for row in np.flatnonzero(dominant).tolist():
            keys[row] = fallback[row]
        dominant = _dominant(linked(keys), classes, shown)[0]
    note = (
        f"{clause}. No fold could learn that class without them, so they are not kept together. "
        "If that is a real artist, the scores are too good"
    )
    return keys, [note]


def _dominant(groups: Ints, classes: Classes, names: Sequence[str]) -> tuple[Mask, str]:
    """The tracks with which a group holds most of a class, and a clause that names such groups."""
    dominant, clauses = np.zeros(len(groups), bool), {}
    for label, tracks in classes:
        sizes = np.bincount(groups[tracks], minlength=1)
        if sizes.max() >= MIN_DOMINANT and 2 * sizes.max() > sizes.sum():
            members = tracks & (groups == sizes.argmax())
            dominant |= members
            cells = Counter(names[row] for row in np.flatnonzero(members).tolist())
            name = cells.most_common(1)[0][0]
            others = " and those linked to it" if len(cells) > 1 else ""
            clauses[name] = f"'{name}'{others} has {sizes.max():,} of the {sizes.sum():,} {label}"
    return dominant, abridge(clauses.values(), 3) if clauses else ""


def _artist_folders(dataset: Dataset, targets: Sequence[Target]) -> Iterator[str]:
    """In `rock/Abba/SOS.mp3`, the folder below the one that has the label's name."""
    column = "label" if "label" in dataset.metadata else targets[0].column
    for track, label in zip(dataset.tracks, dataset.metadata.get(column), strict=True):
        folders = track.name.replace("\\", "/").split("/")[:-1]
        yield folders[folders.index(label) + 1] if label and label in folders[:-1] else ""


def _classes(dataset: Dataset, targets: Sequence[Target]) -> Iterator[tuple[str, Mask]]:
    """The classes of all targets. A number is one class, and a tag only that of its members."""
    for target in targets:
        strata = target.strata(memberships_of(dataset, target))
        if not target.classes:
            yield "tracks", strata >= 0
        elif target.is_yes_or_no and target.category:
            yield f"tracks of '{target.name}'", strata == 1
        else:
            for index in np.unique(strata[strata >= 0]).tolist():
                yield f"tracks of '{target.classes[index]}'", strata == index
