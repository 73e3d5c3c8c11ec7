"""What a saved model keeps of its training tracks, so that it is not scored on them later."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from amuse_py.audio.fingerprints import Fingerprint, compact, matching_pairs
from amuse_py.cache.digests import digest
from amuse_py.data.dataset import Dataset
from amuse_py.data.table import normalised_name
from amuse_py.jobs.duplicates import cached_fingerprints
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.models.model import Model
from amuse_py.models.targets import Target
from amuse_py.plugin import Ints, Mask, split_artists
from amuse_py.splits.groups import (
    ARTIST_COLUMNS,
    ARTIST_ID,
    INFERRED,
    GroupKeys,
    group_keys,
    is_distinctive,
)
from amuse_py.training.artists import artist_names, predicts_artists, trusted_artists


def training_marks(
    scheduler: TrackScheduler, dataset: Dataset, targets: Sequence[Target], rows: Ints
) -> Ints:
    """Hashes of the content and of the groups of these training tracks."""
    keys: set[str] = set()
    if dataset.group and not dataset.group_is_inferred:
        keys.update(*group_keys(dataset.metadata.take(rows.tolist()), dataset.group))
    by_artist = dataset.group is None or normalised_name(dataset.group) in ARTIST_COLUMNS
    if (by_artist or dataset.group_is_inferred) and not predicts_artists(dataset, targets):
        keys.update(trusted_artists(dataset, targets, rows))
    groups = np.array(list(map(_group_mark, keys)), np.int64)
    return np.setdiff1d(np.r_[_content_marks(scheduler, dataset)[rows].ravel(), groups], [0])


def training_fingerprints(
    scheduler: TrackScheduler, dataset: Dataset, rows: Ints
) -> list[Fingerprint]:
    """Compact fingerprints of these training tracks, if the run has searched them for copies."""
    prints = dict(cached_fingerprints(scheduler.caches.values()))
    numbers = (number for number in scheduler.numbers(dataset)[rows].tolist() if number in prints)
    return [compact(prints[number]) for number in numbers if prints[number]["length"][0]]


def trained_on(scheduler: TrackScheduler, model: Model, dataset: Dataset) -> Mask:
    """Which tracks are training tracks of the model, or copies of such tracks."""
    trained = np.asarray(np.isin(_content_marks(scheduler, dataset), model.seen).any(axis=1))
    prints = dict(cached_fingerprints(scheduler.caches.values()))
    numbers = scheduler.numbers(dataset)
    rows = [row for row in np.flatnonzero(~trained).tolist() if numbers[row] in prints]
    if rows and model.fingerprints:
        searched = [*(prints[number] for number in numbers[rows].tolist()), *model.fingerprints]
        for first, second in matching_pairs(searched):
            if first < len(rows) <= second:
                trained[rows[first]] = True
    return trained


def shared_groups(model: Model, dataset: Dataset, trained: Mask) -> tuple[list[str], Mask]:
    """Each track's group that the model was trained on, or a blank, and the doubtful tracks.

    A name means the same in any table, but an id only does if the table gives it to a `trained`
    track too. Tracks with any other id of the model's training are doubtful.
    """
    by_column = _keys_by_column(model, dataset)
    marks = set(model.seen.tolist())
    shared, doubtful = [""] * len(dataset), np.zeros(len(dataset), bool)
    for column, keys in by_column.items():
        known = {key for key in set(chain(*keys)) if _group_mark(key) in marks}
        certain = known.intersection(chain(*(keys[row] for row in np.flatnonzero(trained))))
        if not normalised_name(column).endswith("id"):
            certain |= {key for key in known if not key.isdecimal()}
        for row, track_keys in enumerate(keys):
            shared[row] = min(certain.intersection(track_keys), default=shared[row])
            doubtful[row] |= not known.isdisjoint(track_keys)
    return shared, doubtful & (np.array(shared) == "")


def _keys_by_column(model: Model, dataset: Dataset) -> dict[str, GroupKeys]:
    """The keys of the columns that may hold the model's training groups."""
    if dataset.group == "":
        return {}
    by_column = {}
    if not predicts_artists(dataset, model.targets):
        by_column[ARTIST_ID] = group_keys(dataset.metadata, ARTIST_ID)
        by_column["artist"] = list(map(split_artists, artist_names(dataset, model.targets)))
    column = dataset.group or model.training.get("group") or INFERRED
    if column != INFERRED and normalised_name(column) not in ARTIST_COLUMNS:
        by_column[column] = group_keys(dataset.metadata, column)
    return by_column


def _group_mark(key: str) -> int:
    return int(digest("group", key)[:15], 16)


def _content_marks(scheduler: TrackScheduler, dataset: Dataset) -> Ints:
    """60 bits of the hashes of each track's file or row, and of its samples; shape (tracks, 2).

    The second outlasts a change of tags. A mark is 0 where its hash says nothing.
    """

    def hashes(number: int) -> tuple[str, str]:
        track, samples = scheduler.tracks[number], scheduler.audio_hashes.get(number, "0")
        if track.files and not track.generated:
            return scheduler.hashes.of_file.get(track.files[0], "0"), samples
        return scheduler.keys[number] if track.generated or is_distinctive(track) else "0", samples

    numbers = scheduler.numbers(dataset).tolist()
    return np.array([[int(text[:15], 16) for text in hashes(n)] for n in numbers], np.int64)
