"""Playlists and players' libraries: as datasets, as categories, and as results."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO
from unicodedata import normalize
from urllib.parse import unquote

from amuse_py.audio import SUFFIXES as AUDIO_SUFFIXES
from amuse_py.data.dataset import Dataset, from_files
from amuse_py.data.formats.cells import columns_of
from amuse_py.data.formats.cue_sheets import read_cue_sheet
from amuse_py.data.formats.players import SUFFIXES, PlayerList, Record, read_list
from amuse_py.data.layout.options import Tables, files_of
from amuse_py.data.paths import PathIndex, Roots, from_url, rerooted
from amuse_py.data.table import NoTracksError, escaped
from amuse_py.plugin import InvalidInputError, abridge, suggest
from amuse_py.plugin.paths import locate

URL = re.compile(r"[A-Za-z][\w+.-]+:(//|\w+:)")
DIRECTIVE = re.compile(r"#(EXT|PLAYLIST)|# ")
NOT_UTF_8 = re.compile("[\udc80-\udcff]")
CODE_PAGES = (*(f"cp{n}" for n in (1252, 1250, 1251, *range(1253, 1259), 874)), "gbk", "cp932")
CODE_PAGES += ("cp949", "cp950", "mac_roman")
"""An entry that is not UTF-8 is read in the first of these in which it names a track."""

Finder = Callable[[str, str], str | None]
"""Gives the track's file that an entry means, from the entry and the path that it points to."""


def write_m3u(file: IO[bytes], tracks: Iterable[str]) -> None:
    """Write an M3U8 playlist with each file once, by its absolute path."""
    paths = dict.fromkeys(map(os.path.abspath, tracks))
    # A line break in a name would begin an entry of its own, which could be any URL.
    entries = (path if path.splitlines() == [path] else Path(path).as_uri() for path in paths)
    file.write("\n".join(["#EXTM3U", *entries, ""]).encode(errors="surrogateescape"))


def are_playlists(tables: Tables) -> bool:
    return all(file.suffix.lower() in (*SUFFIXES, ".xml") for file in files_of(tables))


@dataclass(frozen=True)
class PlaylistFile:
    """The tracks that one file lists, and the playlists that they form."""

    path: Path
    tracks: list[Record]
    playlists: dict[str, list[Record]]
    roots: Roots
    code_page: str | None
    is_library: bool

    def files(self, find: Finder) -> tuple[dict[str, str], dict[str, str], list[str]]:
        """The file of each entry that `find` knows, the path of each other one, and notes."""
        known, unknown, others, garbled = {}, {}, [], []
        folder = str(self.path.absolute().parent)
        for entry in dict.fromkeys(track["path"] for track in self.tracks):
            paths = {
                name: os.path.normpath(locate(rerooted(name, self.roots) or name, folder))
                for name in self._readings(entry)
                if os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES
                and not (URL.match(name) or DIRECTIVE.match(name) or "\0" in name)
            }
            # A line that begins with # is a comment, unless a folder's name begins so too.
            is_comment = entry.startswith("#") and not any(map(os.path.isfile, paths.values()))
            if is_comment:
                continue
            if file := next(filter(None, map(find, paths, paths.values())), None):
                known[entry] = file
            elif not paths:
                others.append(escaped(entry) or "(no file)")
            elif NOT_UTF_8.search(path := next(iter(paths.values()))):
                garbled.append(escaped(entry))
            else:
                unknown[entry] = path
        causes = {"are no audio files": others, 'are not UTF-8. Name their "encoding"': garbled}
        notes = [
            f"{self.path}: left out {len(entries):,} entries that {cause}: {abridge(entries, 3)}"
            for cause, entries in causes.items()
            if entries
        ]
        return known, unknown, notes

    def _readings(self, entry: str) -> Iterator[str]:
        """What an entry may mean, the likeliest first. VLC escapes relative paths too."""
        name = from_url(entry)
        for text in [name, unquote(name)] if name == entry and "%" in name else [name]:
            if not NOT_UTF_8.search(text):
                yield text
                continue
            data = text.encode(errors="surrogateescape")
            for code_page in [self.code_page] if self.code_page else ["utf-8", *CODE_PAGES]:
                yield data.decode(code_page, "surrogateescape")


def read_playlists(tables: Tables, roots: Roots, code_page: str | None) -> list[PlaylistFile]:
    """A file's playlist is named after its key or the file, and a library's as in the player."""
    keyed = list(tables.items()) if isinstance(tables, dict) else [("", f) for f in _files(tables)]
    files: list[PlaylistFile] = []
    taken: set[str] = set()
    for key, path in keyed:
        if path.suffix.lower() == ".cue":
            tracks, playlists = PlayerList(read_cue_sheet(path, code_page), {})
        else:
            tracks, playlists = read_list(path, code_page)
        is_library = bool(playlists) and not key
        if key and len(playlists) > 1:
            if key not in playlists:
                raise InvalidInputError(
                    f"{path} has no playlist '{key}'. {suggest(key, playlists)}"
                )
            tracks = playlists[key]
        elif key and playlists:
            (tracks,) = playlists.values()
        if not is_library:
            playlists = {key or normalize("NFC", path.stem): tracks}
        if repeated := taken & playlists.keys():
            raise InvalidInputError(
                f"two playlists are called '{min(repeated)}'. Name them in an object: "
                '{"calm": "a/list.m3u"}.'
            )
        taken |= playlists.keys()
        files.append(PlaylistFile(path, tracks, playlists, roots, code_page, is_library))
    return files


def _files(tables: Tables) -> list[Path]:
    """A folder stands for the playlists in it, also for those in a format that is refused."""
    playlists = []
    for path in files_of(tables):
        inside = sorted(path.glob("[!.]*"))
        lists = [file for file in inside if file.suffix.lower() in (*SUFFIXES, ".pls", ".asx")]
        playlists += lists if path.is_dir() else [path]
    if not playlists:
        raise InvalidInputError(f"{tables} holds no playlist")
    return list(dict.fromkeys(playlists))


def from_playlists(lists: list[PlaylistFile], column: str) -> Dataset:
    """The listed tracks, each once. `column` names the playlist of those that are in only one."""
    records: dict[str, Record] = {}
    owners: dict[str, set[str]] = defaultdict(set)
    notes = []
    for listed in lists:
        existing, missing, left_out = listed.files(
            lambda _, path: path if os.path.isfile(path) else None
        )
        files = existing | missing
        notes += left_out
        for track in listed.tracks:
            if track["path"] in files:
                records.setdefault(files[track["path"]], track)
        for name, tracks in listed.playlists.items():
            for track in tracks:
                owners[files.get(track["path"], "")].add(name)
    if not records:
        problem = f"{abridge(listed.path for listed in lists)} lists no audio files"
        raise NoTracksError(". ".join([problem, *notes[:1]]))
    source = lists[0].path.absolute()
    inside = os.path.join(source.parent, "")
    names = [file.removeprefix(inside).replace(os.sep, "/") for file in records]
    dataset = from_files(names, source.parent)
    columns = columns_of(list(records.values())) | {"path": names}
    columns[column] = [min(owners[file]) if len(owners[file]) == 1 else "" for file in records]
    table = dataset.metadata.with_columns(columns).without("start", "end").with_notes(*notes)
    return dataset.with_metadata(replace(table, source=str(source.parent if lists[1:] else source)))


def with_playlists(dataset: Dataset, lists: list[PlaylistFile]) -> Dataset:
    """The dataset with a column for each playlist: 1 for its tracks, and blank for the others."""
    if not all(track.origin for track in dataset.tracks):
        raise InvalidInputError("a playlist names files, but these tracks have none")
    table, folder = dataset.metadata, dataset.metadata.folder
    # Ready vectors know their audio only by name.
    paths = (t.files[0] if t.files else locate(t.origin, folder) for t in dataset.tracks)
    files = list(map(os.path.realpath, paths))
    known, index = set(files), PathIndex(zip((t.name for t in dataset.tracks), files, strict=True))

    def find(name: str, path: str) -> str | None:
        """An entry from another computer ends with its track's name."""
        if (file := os.path.realpath(path)) in known:
            return file
        matches = [] if os.path.exists(path) else index.find(name)
        return index.files[matches[0]] if len(matches) == 1 else None

    for listed in lists:
        matched, unmatched, notes = listed.files(find)
        if unmatched:
            note = f"{len(unmatched):,} tracks of {listed.path} are not in {table.source}: "
            notes.append(note + abridge(unmatched.values(), 3))
            if not matched:
                raise InvalidInputError(f'all {notes[-1]}. If they have moved, use "reroot".')
        elif not matched:
            notes.insert(0, f"{listed.path} lists no audio files")
            if notes[1:] and not lists[1:]:
                raise InvalidInputError(". ".join(notes))
        for name, tracks in listed.playlists.items():
            if name in table and not listed.is_library:
                raise InvalidInputError(
                    f"{table.source} has a column '{name}' already. Name the playlist otherwise, "
                    f'in an object: {{"my_{name}": "{listed.path.name}"}}.'
                )
            while name in table:
                name += " playlist"
            members = {matched.get(track["path"]) for track in tracks}
            table = table.with_columns({name: ["1" if file in members else "" for file in files]})
        table = table.with_notes(*(note for note in notes if note not in table.notes))
    return dataset.with_metadata(table)
