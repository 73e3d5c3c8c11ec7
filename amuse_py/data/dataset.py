"""Datasets: tracks with the cells that describe them, from a table, a folder or a source."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self
from unicodedata import normalize

import numpy as np
from pydantic import Field

from amuse_py.audio.files import SUFFIXES
from amuse_py.audio.loading import Excerpt
from amuse_py.data import amuse
from amuse_py.data.table import Table, escaped, normalised_name, number, read_table
from amuse_py.plugin import (
    Audio,
    Floats,
    InvalidInputError,
    Listing,
    Parameters,
    Source,
    abridge,
    suggest,
)
from amuse_py.plugin.paths import locate

OUTPUT_MARK = ".amuse"
"""A folder that holds this one holds results, which a scan must not take for a class."""
TRIFLES = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])|[.\0]+$")
"""A hyphen inside a word, or a full stop after it, does not make another class."""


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
    """The recording that it comes from: its own file, or the table's `source_path`."""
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
    features: tuple[str, ...] | None = None
    """The columns of ready vectors; None for audio."""
    notes: tuple[str, ...] = ()
    whole: "Dataset | None" = None
    """What this is a part of."""

    def __len__(self) -> int:
        return len(self.tracks)

    def take(self, rows: Sequence[int]) -> Self:
        tracks = [self.tracks[row] for row in rows]
        return replace(
            self, tracks=tracks, metadata=self.metadata.take(rows), whole=self.whole or self
        )

    def where(self, wanted: Mapping[str, Sequence[str]]) -> Self:
        """The tracks whose cell in every named column is one of the given values."""
        keep = np.ones(len(self), bool)
        for column, values in wanted.items():
            cells = self.metadata[column]
            present = {cell: normalised_name(cell) for cell in set(cells)}
            for value in values:
                if normalised_name(value) not in present.values():
                    raise InvalidInputError(
                        f"no row of {self.metadata.source} has '{value}' in the column '{column}'. "
                        + suggest(value, present)
                    )
            allowed = set(map(normalised_name, values))
            keep &= [present[cell] in allowed for cell in cells]
        if not keep.any():
            raise InvalidInputError(f"no row of {self.metadata.source} meets all the conditions")
        return self.take(np.flatnonzero(keep).tolist())

    def labelled_by(self, patterns: Sequence[str]) -> Self:
        """With a column `label` that names the highest of these columns, if any is above 0."""
        names = [name for given in patterns for name in self.metadata.matching(given) or [given]]
        memberships = [np.nan_to_num(self.metadata.numbers(name)) for name in names]
        highest = np.argmax([np.zeros(len(self)), *memberships], axis=0)
        labels = [names[index - 1] if index else "" for index in highest.tolist()]
        columns = {**self.metadata.columns, self.metadata.find("label") or "label": labels}
        return replace(self, metadata=replace(self.metadata, columns=columns))

    def labels(self, column: str) -> list[str]:
        """A column that holds classes. Two spellings of what looks like one class are an error."""
        cells = self.metadata[column]
        spellings: dict[str, list[str]] = defaultdict(list)
        for cell in dict.fromkeys(cells):
            spellings[normalised_name(TRIFLES.sub("", cell))].append(cell)
        problems = []
        for same in (same for same in spellings.values() if len(same) > 1):
            places = (f"'{cell}' (row {self.metadata.lines[cells.index(cell)]})" for cell in same)
            problems.append(
                f"{self.metadata.source}, column '{column}': {' and '.join(places)} differ only by "
                "case, spacing or punctuation. Spell them alike, or clearly apart."
            )
        if problems:
            raise InvalidInputError(*problems)
        return cells


def from_table(path: Path, reroot: Mapping[str, Path] | None = None) -> Dataset:
    """A table with a `path` column, and optionally `start` and `end` in seconds."""
    table, notes = amuse.translated(read_table(path))
    names, sources = table["path"], table.get("source_path")
    if reroot and not any(rerooted(name, reroot) for name in names):
        raise InvalidInputError(
            f'no path in {path} begins with {abridge(reroot)}, which "reroot" names. '
            f"The first is {names[0]}"
        )
    starts, ends = (
        table.numbers(column, _seconds) if column in table else np.full(len(table), np.nan)
        for column in ("start", "end")
    )
    starts, ends = np.nan_to_num(starts, nan=0), np.where(np.isnan(ends), np.inf, ends)
    problems = [
        f"{table.place(row)}: the path is empty" for row, name in enumerate(names) if not name
    ]
    problems += [
        f"{table.place(row)}: a segment cannot run from {starts[row]:g} s to {ends[row]:g} s"
        for row in np.flatnonzero((starts < 0) | (ends <= starts)).tolist()
    ]
    if problems:
        raise InvalidInputError(*problems)
    folder = str(path.absolute().parent)
    tracks = []
    rows = zip(names, sources, starts.tolist(), ends.tolist(), strict=True)
    for name, source, start, end in rows:
        file = locate(rerooted(name, reroot) or name, folder)
        origin = locate(rerooted(source, reroot) or source, folder) if source else file
        origin = os.path.normpath(origin)
        tracks.append(Track(name, (file,), start, end, origin=origin))
    return Dataset(tracks, table, notes=(*notes, *_repeats(tracks, table)))


def _repeats(tracks: Sequence[Track], table: Table) -> Iterator[str]:
    first: dict[object, int] = {}
    repeated = [
        f"row {line} repeats row {earlier}"
        for track, line in zip(tracks, table.lines, strict=True)
        if (earlier := first.setdefault((track.files, track.start, track.end), line)) != line
    ]
    if repeated:
        yield f"{table.source} lists audio twice, and each row counts: {abridge(repeated, 3)}"


def rerooted(name: str, roots: Mapping[str, Path] | None) -> str | None:
    """Where a path lies now, if it begins with one of the old folders. The longest counts."""
    for old, new in sorted((roots or {}).items(), key=lambda pair: -len(pair[0])):
        prefix = normalize("NFC", old).replace("\\", "/").rstrip("/") + "/" if old else ""
        if name.replace("\\", "/").startswith(prefix):
            return os.path.join(new.absolute(), name[len(prefix) :].lstrip("/\\"))
    return None


def _seconds(cell: str) -> float:
    """`90`, `1:30` or `0:01:30`."""
    return sum(number(part) * 60**power for power, part in enumerate(reversed(cell.split(":"))))


def from_folder(folder: Path) -> Dataset:
    """The audio files below a folder. The sub-folder that each lies in is its `label`."""
    others: list[str] = []
    files = list(scan(folder, others))
    if not files:
        raise InvalidInputError(f"{folder} holds no audio files")
    names = [Path(file).relative_to(folder).as_posix() for file in files]
    labels = [name.partition("/")[0] if "/" in name else "" for name in names]
    notes = (f"{folder}: left out {len(others)} files that are not audio: {abridge(others, 3)}",)
    dataset = from_files(names, folder)
    dataset.metadata.columns["label"] = [escaped(normalize("NFC", label)) for label in labels]
    return replace(dataset, notes=notes if others else ())


def from_files(names: Sequence[str], folder: Path = Path()) -> Dataset:
    files = [str(folder.absolute() / name) for name in names]
    tracks = [
        Track(name, (file,), origin=os.path.normpath(file))
        for name, file in zip(names, files, strict=True)
    ]
    return Dataset(tracks, Table(str(folder), {"path": list(names)}, range(1, len(names) + 1)))


def scan(folder: Path, others: list[str]) -> Iterator[str]:
    """The audio files below a folder in sorted order. The names of the rest go to `others`."""

    def refuse(error: OSError) -> None:
        raise InvalidInputError(f"{error.filename} cannot be read ({error.strerror})")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        above = {os.path.realpath(step) for step in (Path(parent), *Path(parent).parents)}
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(os.path.join(parent, name)) not in above
            and not os.path.exists(os.path.join(parent, name, OUTPUT_MARK))
        )
        for name in sorted(files):
            if name.startswith("._") or os.path.splitext(name)[1].lower() not in SUFFIXES:
                others.append(name)
            else:
                yield os.path.join(parent, name)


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
    return Dataset(tracks, table, notes=tuple(listing.notes))
