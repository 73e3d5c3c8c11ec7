"""Datasets from the files that Java AMUSE writes for each track: frames, or processed windows."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from amuse_py.data import amuse
from amuse_py.data.arff import Arff, read_arff
from amuse_py.data.dataset import Dataset, Track, from_table
from amuse_py.data.paths import PathIndex
from amuse_py.data.table import Table, normalised_name
from amuse_py.plugin import Floats, InvalidInputError, abridge, suggest

Key = tuple[str, ...]
"""The parts of a track's path below the music folder, without the extension."""
TrackFiles = Mapping[Key, Mapping[str, Path]]
"""Each track's files, by what ends their names: a feature id or a processing string."""

ROOTS = ("Features", "Processed_Features")
STEP = r"\d+(?:\[[^\]]*\])?"
SUFFIX = re.compile(rf"(?:{STEP}(?:-{STEP})*)?__{STEP}__.+|(?P<feature>\d+(?:_\d+)?)")
COUNTER = "windownumber"


class FeatureRows(NamedTuple):
    names: list[str]
    values: Floats
    spans: Floats
    """Start and end in seconds; NaN where unknown."""
    counts: Floats | None = None
    """Each frame's number, from 1; None for rows that are no frames."""
    step: float = np.inf
    """The seconds from one frame to the next."""


def holds_one_track(path: Path) -> bool:
    """Whether this is one of AMUSE's feature files or processed files."""
    if path.suffix.lower() != ".arff":
        return False
    arff = read_arff(path, rows=False)
    names = set(map(normalised_name, arff.names))
    return not names & {"path", "id"} and (_is_processed(arff) or "window_size" in arff.remarks)


def _is_processed(arff: Arff) -> bool:
    return list(map(normalised_name, arff.names[-3:])) == list(
        map(normalised_name, amuse.TIME_COLUMNS)
    )


def from_amuse_files(path: Path, suffixes: Sequence[str], labels: Path | None) -> Dataset:
    """The dataset in a file or a folder. With `labels`, that table says which tracks there are."""
    track_files = _scan(path)
    suffixes, notes = _chosen(path, track_files, suffixes)
    track_files = {key: files for key, files in track_files.items() if files.keys() & set(suffixes)}
    listed = from_table(labels) if labels else _by_folder(path, track_files)
    keys = _matched(listed, track_files, path) if labels else list(track_files)
    tracks, lacking = [], []
    first: tuple[Path, list[str]] | None = None
    for row, (track, key) in enumerate(zip(listed.tracks, keys, strict=True)):
        files = {
            suffix: file for suffix in suffixes if (file := track_files.get(key, {}).get(suffix))
        }
        if absent := [suffix for suffix in suffixes if suffix not in files]:
            # It is then counted among the failures, like a track whose audio is gone.
            expected = Path(path, *key, f"{key[-1]}_{absent[0]}.arff")
            tracks.append(replace(track, files=(str(expected),)))
            lacking.append(expected.name)
            continue
        rows, file = _joined([_read(*pair) for pair in files.items()]), files[suffixes[0]]
        first = first or (file, rows.names)
        if rows.names != first[1]:
            raise InvalidInputError(
                f"{file} has other columns than {first[0]}: they were made from other features"
            )
        tracks.append(_filled(track, rows, listed.metadata.place(row)))
    if first is None:
        raise InvalidInputError(
            f"no track of {listed.metadata.source} has its files in {path}. The first lacks "
            f"{tracks[0].files[0]}."
        )
    if lacking:
        notes.append(f"{path} has no files for {len(lacking):,} tracks: {abridge(lacking, 3)}")
    if unlisted := ["/".join(key) for key in sorted(track_files.keys() - set(keys))]:
        notes.append(f"{labels} does not list {len(unlisted):,} tracks: {abridge(unlisted, 3)}")
    return Dataset(tracks, listed.metadata.with_notes(*notes), features=tuple(first[1]))


def _scan(path: Path) -> TrackFiles:
    track_files: dict[Key, dict[str, Path]] = defaultdict(dict)
    base = Path(os.path.abspath(path if path.is_dir() else path.parent))
    below = (Path(at, name) for at, _, names in os.walk(base) for name in names)
    for file in sorted(below) if path.is_dir() else [base / path.name]:
        if file.suffix.lower() != ".arff" or file.name.startswith("._"):
            continue
        if split := _split(file) or (path.is_file() and (file.stem, "")):
            track, suffix = split
            parts = file.parent.parts
            roots = [index + 1 for index, part in enumerate(parts) if part in ROOTS]
            folders = parts[roots[-1] if roots else len(base.parts) :]
            key = folders if folders[-1:] == (track,) else (*folders, track)
            known = track_files[tuple(normalize("NFC", part) for part in key)]
            if (other := known.setdefault(suffix, file)) != file:
                raise InvalidInputError(
                    f"{other} and {file} describe the same track. Name a folder that holds one."
                )
    if not track_files:
        raise InvalidInputError(
            f"{path} holds no feature files of Java AMUSE, such as song/song_28.arff"
        )
    return track_files


def _split(file: Path) -> tuple[str, str] | None:
    """The track and the suffix in a file's name."""
    name, folder = file.stem, file.parent.name
    if name.startswith(f"{folder}_") and SUFFIX.fullmatch(name, len(folder) + 1):
        return folder, name[len(folder) + 1 :]
    # Away from its folder, `song_0_1` may be feature 0 of `song`, but `song_0` is likelier.
    for cut in (underscore.start() for underscore in re.finditer("_", name)):
        if (end := SUFFIX.fullmatch(name, cut + 1)) and "_" not in (end["feature"] or ""):
            return name[:cut], end[0]
    return None


def _chosen(
    path: Path, track_files: TrackFiles, wanted: Sequence[str]
) -> tuple[list[str], list[str]]:
    """One processing string, or features with numbers for each frame; and what was left out."""
    examples = {suffix: file for files in track_files.values() for suffix, file in files.items()}
    for suffix in wanted:
        if suffix not in examples:
            raise InvalidInputError(
                f"no file in {path} ends in '_{suffix}.arff'. {suggest(suffix, examples)}"
            )
    chosen = list(dict.fromkeys(wanted)) or sorted(examples, key=lambda s: (len(s), s))
    heads = {suffix: read_arff(examples[suffix], rows=False) for suffix in chosen}
    if len(chosen) > 1 and any(map(_is_processed, heads.values())):
        raise InvalidInputError(
            f'{path} holds results that do not go together. Choose with "suffix" one processing '
            f"string, or feature ids: {abridge(chosen, 20)}"
        )
    events = [suffix for suffix, head in heads.items() if _holds_events(head)]
    if events and (wanted or events == chosen):
        raise InvalidInputError(f"{examples[events[0]]} holds events, which are no features")
    notes = [f"{path}: left out the events and chords with the ids {abridge(events)}"]
    return [suffix for suffix in chosen if suffix not in events], notes if events else []


def _holds_events(head: Arff) -> bool:
    return bool(re.fullmatch(r"Time|.* times|.* intervals", head.names[0])) and (
        normalised_name(head.names[-1]) != COUNTER and not _is_processed(head)
    )


def _by_folder(path: Path, track_files: TrackFiles) -> Dataset:
    """The tracks, each with the sub-folder that it lies in as its `label`."""
    names = ["/".join(key) for key in track_files]
    shared = len(os.path.commonprefix([key[:-1] for key in track_files]))
    labels = [next(iter(key[shared:-1] or key[-2:-1]), "") for key in track_files]
    table = Table(str(path), {"path": names, "label": labels}, range(1, len(names) + 1))
    return Dataset([Track(name, origin=name) for name in names], table)


def _matched(listed: Dataset, track_files: TrackFiles, path: Path) -> list[Key]:
    """For each track, the key that ends its path, or that its relative path ends."""
    index = PathIndex((name, name) for name in map("/".join, track_files))
    keys: list[Key] = []
    claimed: dict[Key, str] = {}
    for row, track in enumerate(listed.tracks):
        stem = os.path.splitext(track.name)[0]
        key, *rivals = (tuple(re.split(r"[\\/]", name)) for name in index.find(stem) or [stem])
        other = "/".join(rivals[0]) if rivals else claimed.setdefault(key, track.name)
        if key in track_files and other != track.name:
            raise InvalidInputError(
                f"{listed.metadata.place(row)}: {track.name} cannot be told apart from {other} by "
                f"the names of the files in {path}"
            )
        keys.append(key)
    return keys


def _read(suffix: str, file: Path) -> FeatureRows:
    arff = read_arff(file)
    if not arff.rows:
        raise InvalidInputError(f"{file} has no rows below @DATA")
    processed, framed = _is_processed(arff), normalised_name(arff.names[-1]) == COUNTER
    names = arff.names[: -3 if processed else -1 if framed else None]
    if not names:
        raise InvalidInputError(f"{file} has no column of feature values")
    values = np.column_stack([arff.numbers(index, finite=True) for index in range(len(names))])
    if processed:
        cells = {arff.names[index]: arff.texts(index) for index in (-3, -2, -1)}
        times = Table(arff.source, cells, arff.lines)
        # What AMUSE calls samples here are frames, of a length that the file does not give.
        known = np.array([[normalised_name(unit) != "samples"] for unit in times["Unit"]])
        return FeatureRows(names, values, np.where(known, amuse.spans(times), np.nan))
    # Several ids share one name, such as the two kinds of MFCC.
    names = [f"{suffix}_{name}" for name in names] if suffix else names
    if not framed:
        if len(values) > 1:
            raise InvalidInputError(f"{file} has {len(values):,} rows but no WindowNumber")
        return FeatureRows(names, values, np.array([[0, np.nan]]))
    counts = arff.numbers(-1, finite=True)
    if not (np.diff(counts, prepend=0) > 0).all():
        raise InvalidInputError(f"{file}: WindowNumber does not rise from row to row")
    rate = _size(arff, "sample_rate", amuse.RATE)
    window = _size(arff, "window_size", 0)
    step = _size(arff, "step_size", window) / rate
    starts = (counts - 1) * step
    spans = np.column_stack([starts, starts + window / rate]).clip(0)
    return FeatureRows(names, values, spans, counts, step)


def _size(arff: Arff, key: str, default: float) -> float:
    stated = arff.remarks.get(key, str(default))
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0*)?", stated):
        raise InvalidInputError(f"{arff.source} needs a line such as %{key}=512 in its header")
    return float(stated)


def _joined(features: Sequence[FeatureRows]) -> FeatureRows:
    """The features on the finest grid. As in AMUSE, a long frame repeats, and then is NaN."""
    grid = min(features, key=lambda rows: (rows.step, -len(rows.values)))
    blocks = []
    for rows in features:
        if rows.counts is None or grid.counts is None:
            blocks.append(np.broadcast_to(rows.values, (len(grid.values), len(rows.names))))
            continue
        last = np.ceil((rows.counts * rows.step / grid.step).round(6))
        padded = np.vstack([rows.values, np.full(len(rows.names), np.nan)])
        blocks.append(padded[np.searchsorted(last, grid.counts)])
    return FeatureRows(
        [name for rows in features for name in rows.names], np.hstack(blocks), grid.spans
    )


def _filled(track: Track, rows: FeatureRows, place: str) -> Track:
    """The track with its rows; for a segment, those whose middle lies in it."""
    middles = rows.spans.mean(axis=1)
    kept = (track.start <= middles) & (middles < track.end) | (not track.is_segment)
    if not kept.any():
        raise InvalidInputError(
            f"{place}: no frame or window of {track.name} is known to lie in this segment"
        )
    return replace(track, files=(), vectors=rows.values[kept], spans=rows.spans[kept])
