"""The true stems of a dataset's tracks."""

import os
from collections.abc import Mapping, Sequence

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.table import normalised_name
from amuse_py.plugin import InvalidInputError, abridge
from amuse_py.plugin.paths import locate

References = Mapping[str, Track]
"""A track's true stems, by source."""


def references_of(
    dataset: Dataset, sources: Sequence[str], remainders: Mapping[str, str]
) -> list[References]:
    """Each track's references, from columns named after the sources or rows with a `stem`."""
    names = list(dict.fromkeys([*sources, *filter(None, map(remainders.get, sources))]))
    pairs = zip(_in_rows(dataset, names), _in_columns(dataset, names), strict=True)
    references: list[References] = [in_rows | in_columns for in_rows, in_columns in pairs]
    if any(
        track in stems.values() for track, stems in zip(dataset.tracks, references, strict=True)
    ):
        raise InvalidInputError(
            "the dataset holds the references too. "
            'Keep the mixtures with "where", as in {"stem": "mixture"}.'
        )
    present = {name for stems in references for name in stems}
    present |= {rest for rest, other in remainders.items() if other in present}
    if lacking := [source for source in sources if source not in present]:
        raise InvalidInputError(
            f"{dataset.metadata.source} has no reference for {abridge(lacking)}. Add a column of "
            "that name with each reference's path, or rows with that name in a 'stem' column."
        )
    return references


def _in_columns(dataset: Dataset, names: Sequence[str]) -> list[dict[str, Track]]:
    folder = dataset.metadata.folder
    references: list[dict[str, Track]] = [{} for _ in dataset.tracks]
    for name in names:
        for track, cell, stems in zip(
            dataset.tracks, dataset.metadata.get(name), references, strict=True
        ):
            if cell:
                stems[name] = Track(cell, (locate(cell, folder),), track.start, track.end)
    return references


def _in_rows(dataset: Dataset, names: Sequence[str]) -> list[dict[str, Track]]:
    whole = dataset.whole or dataset
    if "stem" not in whole.metadata:
        return [{} for _ in dataset.tracks]
    # A segment's references are those that begin with it.
    songs = zip(whole.tracks, _songs(whole), strict=True)
    places = {track: (song, track.start) for track, song in songs}
    stems = {
        (places[track], normalised_name(stem)): track
        for track, stem in zip(whole.tracks, whole.metadata["stem"], strict=True)
    }
    return [
        {
            name: stem
            for name in names
            if (stem := stems.get((places[track], normalised_name(name))))
        }
        for track in dataset.tracks
    ]


def _songs(dataset: Dataset) -> list[str]:
    """What ties the rows of one song: a `track` or `source_path` column, or else the folder."""
    for column in ("track", "source_path"):
        if column in dataset.metadata:
            return dataset.metadata[column]
    return [os.path.dirname(track.files[0]) if track.files else "" for track in dataset.tracks]
