"""Datasets: tracks with the cells that describe them, from a table, a folder or a source."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple, Self
from unicodedata import normalize

import numpy as np
from pydantic import Field

from amuse_py.audio.files import SUFFIXES
from amuse_py.audio.loading import Excerpt
from amuse_py.data.formats.cells import NUMERAL, columns_of
from amuse_py.data.formats.cue_sheets import is_cue_sheet, read_albums
from amuse_py.data.layout.conditions import Condition
from amuse_py.data.layout.options import PLAIN, Layout, Tables, read_tables
from amuse_py.data.paths import BINS, from_url, is_system_folder, rerooted
from amuse_py.data.table import (
    NoTracksError,
    Table,
    cased_name,
    escaped,
    normalised_name,
    seconds,
    stacked,
)
from amuse_py.plugin import (
    Audio,
    Floats,
    InvalidInputError,
    Listing,
    Parameters,
    Source,
    abridge,
)
from amuse_py.plugin.paths import locate

OUTPUT_MARK = ".amuse"
"""This folder marks an output folder, which a scan must not take for a class."""
TRIFLES = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])|[.\0]+$")
"""A hyphen inside a word, or a full stop after it, does not make another class."""
ERROR_VALUE = re.compile(r"#(N/[AD]|NV|NB|[A-ZÜ¡¿][A-Z/0]+[!?])")
NO_SEGMENTS = 'If `start` and `end` are no times within the file, give "segments": false.'


class Generated(NamedTuple):
    """How a source generates a track."""

    source: Source
    recipe: Mapping[str, Any]


@dataclass(frozen=True, eq=False, slots=True)
class Track:
    """A file, a segment of one, generated audio, or rows of ready vectors."""

    name: str
    """What results show as its `path`."""
    files: tuple[str, ...] = ()
    start: float = 0.0
    end: float = math.inf
    generated: Generated | None = None
    origin: str = ""
    """The recording that the track comes from: its own file, or the table's `source_path`."""
    vectors: Floats | None = None
    spans: Floats | None = None
    """The start and end in seconds of each row of `vectors`; NaN where unknown."""

    @property
    def is_segment(self) -> bool:
        return self.start > 0 or self.end < math.inf


class LoadOptions(Parameters):
    """What is done to audio as it is read."""

    sample_rate: int | None = Field(None, ge=1000, le=384_000)
    """Resample every track to this rate in Hz. By default each keeps its own."""
    mono: bool = False
    """Mix every track down to one channel."""
    excerpt: Excerpt | None = None
    """Such as `{"seconds": 30}`: only the middle of each track is read. A model does the same."""

    def apply(self, audio: Audio) -> Audio:
        """Mix and resample. The excerpt is taken earlier, while reading."""
        return (audio.mono() if self.mono else audio).resampled(self.sample_rate or audio.rate)


UNCHANGED = LoadOptions()


@dataclass(frozen=True, eq=False)
class Dataset:
    tracks: Sequence[Track]
    metadata: Table
    """A row for each track."""
    loading: LoadOptions = UNCHANGED
    group: str | None = None
    """The column of groups. None leaves it open, and an empty name means that there is none."""
    duplicates: bool | None = None
    """Whether to search for copies; None leaves it to the steps that read the tracks."""
    features: tuple[str, ...] | None = None
    """The columns of ready vectors; None for audio."""
    whole: "Dataset | None" = None
    """The dataset that this one is a part of."""
    case_sensitive: bool | None = None
    """Whether `C` and `c` are two classes. None refuses to guess."""
    group_is_inferred: bool = False
    """An inferred group shapes the splits that we draw, but does not overrule the user's own."""

    def __len__(self) -> int:
        return len(self.tracks)

    def take(self, rows: Sequence[int]) -> Self:
        tracks = [self.tracks[row] for row in rows]
        return replace(
            self, tracks=tracks, metadata=self.metadata.take(rows), whole=self.whole or self
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return self.metadata.notes

    @property
    def label_key(self) -> Callable[[str], str]:
        """Labels with the same key are one class."""
        return cased_name if self.case_sensitive else normalised_name

    def where(self, wanted: Mapping[str, Condition]) -> Self:
        """The tracks whose cell in every named column meets its condition."""
        met = [test.rows(self.metadata, name, self.label_key) for name, test in wanted.items()]
        if not (rows := np.flatnonzero(np.all(met, axis=0)).tolist()):
            raise InvalidInputError(f"no row of {self.metadata.source} meets all the conditions")
        return self.take(rows)

    def with_metadata(self, table: Table) -> Self:
        return self if table is self.metadata else replace(self, metadata=table)

    def labelled_by(self, patterns: Sequence[str]) -> Self:
        """The dataset with a `label` that names the highest of these columns, if any is above 0."""
        names = [name for text in patterns for name in self.metadata.matching(text) or [text]]
        memberships = [np.nan_to_num(self.metadata.numbers(name)) for name in names]
        highest = np.argmax([np.zeros(len(self)), *memberships], axis=0)
        labels = [names[index - 1] if index else "" for index in highest.tolist()]
        return self.with_metadata(self.metadata.with_columns({"label": labels}))

    def labels(self, column: str) -> list[str]:
        """A column that holds classes; see `distinct_labels`."""
        self.distinct_labels(column)
        return self.metadata[column]

    def distinct_labels(self, column: str, separator: str | None = None) -> list[str]:
        """A column's distinct cells. Two spellings of what looks like one class are an error."""
        cells, codes = self.metadata.coded(column)
        first: dict[str, int] = {}
        for code, cell in enumerate(cells):
            for label in cell.split(separator) if separator else [cell]:
                first.setdefault(label.strip(), code)

        def row(label: str) -> int:
            return int((codes == first[label]).argmax())

        problems = [
            f"{self.metadata.place(row(label))}: '{label}' in the column '{column}' is a "
            "spreadsheet's error, not a class. Leave the cell empty where the label is unknown."
            for label in filter(ERROR_VALUE.fullmatch, first)
        ]
        spellings: dict[str, list[str]] = defaultdict(list)
        labels = [] if self.case_sensitive else list(first)
        if self.case_sensitive is False:  # Only the punctuation is left to differ.
            labels = list({normalised_name(label): label for label in labels}.values())
        for label in filterfalse(NUMERAL.fullmatch, labels):  # 4 and 4.0 are one number.
            spellings[normalised_name(TRIFLES.sub("", label))].append(label)
        for same in (same for same in spellings.values() if len(same) > 1):
            places = (f"'{label}' (row {self.metadata.lines[row(label)]})" for label in same)
            problems.append(
                f"{self.metadata.source}, column '{column}': {' and '.join(places)} differ only by "
                'case, spacing or punctuation. Spell them alike, merge them with "recode", or give '
                '"case_sensitive": true to keep them apart, or false to ignore case and spacing.'
            )
        if problems:
            raise InvalidInputError(*problems)
        return cells


def from_table(
    tables: Tables,
    reroot: Mapping[str, Path] | None = None,
    layout: Layout = PLAIN,
    folder: Path = Path(),
    lists: Mapping[str, str] | None = None,
) -> Dataset:
    """Tables with a `path` column, and optionally `start` and `end` in seconds.

    `folder` is the task's, and `lists` is as for `read_table`.
    """
    tracks: list[Track] = []
    parts = []
    for table in read_tables(tables, layout.header, lists, layout.encoding):
        table, base = layout.with_paths(table, str(folder.absolute()), lists)
        tracks += _listed_tracks(table, base, reroot)
        parts.append(table)
    table = stacked(parts)
    if reroot and not any(rerooted(track.name, reroot) for track in tracks):
        raise InvalidInputError(
            f'no path in {table.source} begins with {abridge(reroot)}, which "reroot" names. '
            f"The first is {tracks[0].name}"
        )
    return Dataset(tracks, table.with_notes(*_repeats(tracks, table)))


def _listed_tracks(table: Table, folder: str, reroot: Mapping[str, Path] | None) -> Iterator[Track]:
    names, sources = (
        list(map(from_url, cells)) for cells in (table["path"], table.get("source_path"))
    )
    try:
        starts, ends = (
            table.numbers(column, seconds) if column in table else np.full(len(table), np.nan)
            for column in ("start", "end")
        )
    except InvalidInputError as error:
        advice = f"Give seconds, or m:ss in a cell that is formatted as text. {NO_SEGMENTS}"
        raise InvalidInputError(f"{str(error).rstrip('.')}. {advice}") from None
    starts, ends = np.nan_to_num(starts, nan=0), np.where(np.isnan(ends), np.inf, ends)
    problems = [
        f"{table.place(row)}: the path is empty" for row, name in enumerate(names) if not name
    ]
    problems += [
        f"{table.place(row)}: a segment cannot run from {starts[row]:g} s to {ends[row]:g} s. "
        + NO_SEGMENTS
        for row in np.flatnonzero((starts < 0) | (ends <= starts)).tolist()
    ]
    if problems:
        raise InvalidInputError(*problems)
    for name, source, start, end in zip(
        names, sources, starts.tolist(), ends.tolist(), strict=True
    ):
        file = locate(rerooted(name, reroot) or name, folder)
        origin = locate(rerooted(source, reroot) or source, folder) if source else file
        yield Track(name, (file,), start, end, origin=os.path.normpath(origin))


def _repeats(tracks: Sequence[Track], table: Table) -> Iterator[str]:
    first: dict[object, int] = {}
    repeated = [
        f"row {table.lines[row]} repeats row {table.lines[earlier]}"
        for row, track in enumerate(tracks)
        if (earlier := first.setdefault((track.files, track.start, track.end), row)) != row
    ]
    if repeated:
        yield f"{table.source} lists audio twice, and each row counts: {abridge(repeated, 3)}"


def from_folder(folder: Path, layout: Layout = PLAIN) -> Dataset:
    """The audio files below a folder. The sub-folder that each lies in is its `label`.

    An album with a cue sheet gives a track for each of its songs.
    """
    others: list[str] = []
    files = list(scan(folder, others))
    if not files:
        raise NoTracksError(f"{folder} holds no audio files")
    inside = os.path.join(folder, "")
    names = [file.removeprefix(inside).replace(os.sep, "/") for file in files]
    labels = [name.partition("/")[0] if "/" in name else "" for name in names]
    dataset = from_files(names, folder)
    table = dataset.metadata.with_columns({"label": [escaped(normalize("NFC", x)) for x in labels]})
    sheets = [name for name in others if is_cue_sheet(name) and layout.segments]
    if unused := sorted(set(others) - set(sheets)):
        table = table.with_notes(f"{folder}: {left_out(unused)}")
    return with_cue_sheets(dataset.with_metadata(table), sheets, layout.encoding)


def with_cue_sheets(
    dataset: Dataset, sheets: Sequence[str], code_page: str | None = None
) -> Dataset:
    """The dataset with each album that one of the cue sheets describes divided into its songs."""
    if not sheets:
        return dataset
    albums, notes = read_albums(sheets, {track.origin for track in dataset.tracks}, code_page)
    rows, tracks, songs = [], [], []
    for row, track in enumerate(dataset.tracks):
        for song in albums.get(track.origin, [{}]):
            start, end = float(song.get("start", 0)), float(song.get("end") or math.inf)
            rows.append(row)
            tracks.append(replace(track, start=start, end=end))
            songs.append({name: cell for name, cell in song.items() if name != "path"})
    return Dataset(
        tracks, dataset.metadata.take(rows).with_columns(columns_of(songs)).with_notes(*notes)
    )


def left_out(others: Sequence[str]) -> str:
    """A note on the files and recycle bins that `scan` has left out."""
    bins = [os.path.basename(name[:-1]) for name in others if name.endswith(os.sep)]
    files = [os.path.basename(name) for name in others if not name.endswith(os.sep)]
    parts = [f"the recycle bins {abridge(bins, 3)}"] if bins else []
    if files:
        parts.append(f"what is not named as audio: {abridge(files, 3)}")
    return f"left out {' and '.join(parts)}"


def from_files(names: Sequence[str], folder: Path = Path()) -> Dataset:
    base = str(folder.absolute())
    files = [os.path.join(base, name).replace("/", os.sep) for name in names]
    tracks = [
        Track(name, (file,), origin=os.path.normpath(file))
        for name, file in zip(names, files, strict=True)
    ]
    return Dataset(tracks, Table(str(folder), {"path": list(names)}, range(1, len(names) + 1)))


def scan(folder: Path, others: list[str]) -> Iterator[str]:
    """The audio files below a folder in sorted order. Other files and bins go to `others`."""

    def refuse(error: OSError) -> None:
        raise InvalidInputError(f"{error.filename} cannot be read ({error.strerror})")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        # Only a link can lead back to a folder above.
        links = any(os.path.islink(os.path.join(parent, name)) for name in folders)
        above = {os.path.realpath(step) for step in (Path(parent), *Path(parent).parents) if links}
        others += (os.path.join(parent, name, "") for name in filter(BINS.fullmatch, folders))
        folders[:] = sorted(
            name
            for name in folders
            if not is_system_folder(name)
            and not (links and os.path.realpath(os.path.join(parent, name)) in above)
            and not os.path.exists(os.path.join(parent, name, OUTPUT_MARK))
        )
        for name in sorted(files):
            if os.path.splitext(name)[1].lower() in SUFFIXES and not name.startswith("._"):
                yield os.path.join(parent, name)
            elif not name.startswith("."):
                others.append(os.path.join(parent, name))


def from_listing(source: Source, listing: Listing) -> Dataset:
    """The items that a source plugin offers."""
    items = listing.items
    if not items:
        raise InvalidInputError(f"{source.name} offers no tracks")
    tracks = []
    for item in items:
        files = tuple(str(file.absolute()) for file in item.files)
        generated = None if item.recipe is None else Generated(source, item.recipe)
        tracks.append(
            Track(item.name, files, generated=generated, origin="" if generated else files[0])
        )
    headings: Iterable[str] = dict.fromkeys(name for item in items for name in item.cells)
    columns = {name: [str(item.cells.get(name, "")) for item in items] for name in headings}
    columns["path"] = [item.name for item in items]
    table = Table(f"the source {source.name}", columns, range(1, len(items) + 1))
    return Dataset(tracks, table.with_notes(*listing.notes))
