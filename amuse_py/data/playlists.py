"""M3U playlists: as datasets, as categories, and as results."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO
from unicodedata import normalize
from urllib.parse import unquote

from amuse_py.audio import SUFFIXES as AUDIO_SUFFIXES
from amuse_py.data.dataset import Dataset, from_files, rerooted
from amuse_py.data.formats.text import read_text
from amuse_py.data.layout.options import Tables, files_of
from amuse_py.data.table import NoTracksError
from amuse_py.plugin import InvalidInputError, abridge
from amuse_py.plugin.paths import locate

SUFFIXES = (".m3u", ".m3u8")
FILE_URL = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/(?=[A-Za-z]:))?", re.IGNORECASE)
URL = re.compile(r"[A-Za-z][\w+.-]+:(//|\w+:)")

Roots = Mapping[str, Path]


def write_m3u(file: IO[bytes], tracks: Iterable[str]) -> None:
    """These audio files in UTF-8, each once, by paths that hold from anywhere."""
    paths = dict.fromkeys(map(os.path.abspath, tracks))
    # A line break in a name would begin an entry of its own, which could be any URL.
    entries = (path if path.splitlines() == [path] else Path(path).as_uri() for path in paths)
    file.write("\n".join(["#EXTM3U", *entries, ""]).encode(errors="surrogateescape"))


def read_m3u(path: Path, roots: Roots | None = None) -> tuple[list[str], list[str]]:
    """The absolute paths that a playlist names, and its other entries, such as streams."""
    files, others, folder = [], [], str(path.absolute().parent)
    for line in re.split(r"[\r\n]+", read_text(path).replace("\0", "")):
        if not (entry := line.strip().strip('"')) or entry.startswith("#"):
            continue
        if url := FILE_URL.match(entry):
            entry = unquote(entry[url.end() :])
        elif "%" in entry and not os.path.exists(locate(entry, folder)):
            entry = unquote(entry)  # VLC escapes relative paths too.
        if (
            URL.match(entry)
            or os.path.splitext(entry)[1].lower() not in AUDIO_SUFFIXES
            or "\0" in entry
        ):
            others.append(line.strip())
        else:
            files.append(os.path.normpath(locate(rerooted(entry, roots) or entry, folder)))
    return files, others


def are_playlists(given: Tables) -> bool:
    return all(file.suffix.lower() in SUFFIXES for file in files_of(given))


def named_playlists(given: Tables) -> dict[str, Path]:
    """Playlists by the names of their categories. A folder stands for those in it."""
    if isinstance(given, dict):
        return given
    found: dict[str, Path] = {}
    for path in files_of(given):
        inside = (f for f in sorted(path.glob("[!.]*")) if f.suffix.lower() in SUFFIXES)
        for file in inside if path.is_dir() else [path]:
            if found.setdefault(normalize("NFC", file.stem), file) != file:
                raise InvalidInputError(
                    f"two playlists are called '{file.stem}'. Name them in an object: "
                    '{"calm": "a/list.m3u"}.'
                )
    if not found:
        raise InvalidInputError(f"{given} holds no playlist")
    return found


def from_playlists(playlists: Mapping[str, Path], roots: Roots, column: str) -> Dataset:
    """The tracks of playlists, each once. `column` names the playlist of those that have one."""
    owners: dict[str, str] = {}
    notes = []
    for name, path in playlists.items():
        files, others = read_m3u(path, roots)
        owners |= {file: name if owners.get(file, name) == name else "" for file in files}
        if others:
            notes.append(
                f"{path}: left out {len(others):,} entries that are no audio files: "
                + abridge(others, 3)
            )
    source = next(iter(playlists.values())).absolute()
    if not owners:
        raise NoTracksError(f"{abridge(playlists.values())} lists no audio files")
    inside = os.path.join(source.parent, "")
    dataset = from_files([file.removeprefix(inside) for file in owners], source.parent)
    table = dataset.metadata.with_columns({column: list(owners.values())})
    source = source.parent if len(playlists) > 1 else source
    return dataset.with_metadata(replace(table, source=str(source)).with_notes(*notes))


def with_playlists(dataset: Dataset, playlists: Mapping[str, Path], roots: Roots) -> Dataset:
    """With a column for each playlist: 1 for its tracks. Of the others nothing is known."""
    if not all(track.origin for track in dataset.tracks):
        raise InvalidInputError("a playlist names files, but these tracks have none")
    table = dataset.metadata
    # Ready vectors know their audio only by name.
    own = [t.files[0] if t.files else locate(t.origin, table.folder) for t in dataset.tracks]
    files = list(map(os.path.realpath, own))
    names = [track.name for track in dataset.tracks]
    known, by_name = set(files), dict(zip(map(_parts, names), files, strict=True))
    for name, path in playlists.items():
        if name in table:
            raise InvalidInputError(
                f"{table.source} has a column '{name}' already. Name the playlist otherwise, in an "
                f'object: {{"my_{name}": "{path.name}"}}.'
            )
        entries = read_m3u(path, roots)[0]
        found = {entry: _member(entry, known, by_name) for entry in entries}
        if strangers := [entry for entry, file in found.items() if not file]:
            note = f"{len(strangers):,} tracks of {path} are not in {table.source}: "
            note += abridge(strangers, 3)
            if len(strangers) == len(found):
                raise InvalidInputError(f'all {note}. If they have moved, use "reroot".')
            table = table.with_notes(note)
        members = set(found.values())
        table = table.with_columns({name: ["1" if file in members else "" for file in files]})
    return dataset.with_metadata(table)


def _parts(path: str) -> Sequence[str]:
    return tuple(normalize("NFC", path).casefold().replace("\\", "/").split("/"))


def _member(entry: str, files: set[str], by_name: Mapping[Sequence[str], str]) -> str | None:
    """The track that an entry means. One from another machine ends with the track's name."""
    if (file := os.path.realpath(entry)) in files:
        return file
    parts = () if os.path.exists(entry) else _parts(entry)
    return next(filter(None, (by_name.get(parts[cut:]) for cut in range(len(parts)))), None)
