"""Cue sheets, which say where each track of an album begins in its audio file."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from amuse_py.audio import SUFFIXES
from amuse_py.data.formats.cells import cleaned, normalised_name, text_of
from amuse_py.data.formats.players import Record
from amuse_py.data.formats.text import read_text
from amuse_py.plugin import InvalidInputError
from amuse_py.plugin.paths import locate

COMMAND = re.compile(r'\s*(?:REM\s+(?=GENRE|DATE))?(\w+)\s+(?:"(.*)"|(.*))', re.IGNORECASE)
INDEX = re.compile(r"0?1\s+(\d{1,5}):(\d\d?):(\d\d?)")
FRAMES_PER_SECOND = 75
TAGS = {"PERFORMER": "artist", "TITLE": "title", "GENRE": "genre", "DATE": "year"}


def is_cue_sheet(name: str) -> bool:
    return name.lower().endswith(".cue")


def read_cue_sheet(path: Path, code_page: str | None = None) -> list[Record]:
    """Each audio track with its tags, `start` and `end`. Its `path` is relative to the sheet."""
    album: Record = {}
    tracks: list[Record] = []
    current, file, is_audio = album, "", False
    for number, line in enumerate(read_text(path, code_page).splitlines(), 1):
        if not (match := COMMAND.match(line)):
            continue
        command, (value,) = match[1].upper(), cleaned([match[2] or match[3] or ""])
        if command == "FILE":  # Its last word is the type, such as WAVE.
            file = _audio_file(path, value if match[2] else re.sub(r"\s\w+$", "", value))
        elif command == "TRACK":
            current, is_audio = {"line": str(number)}, value.upper().endswith("AUDIO")
            if is_audio:
                tracks.append(current)
        elif command in TAGS and value:
            current[TAGS[command]] = value[:4] if command == "DATE" else value
        elif command == "INDEX" and is_audio and (index := INDEX.fullmatch(value)):
            minutes, seconds, frames = map(int, index.groups())
            start = round(60 * minutes + seconds + frames / FRAMES_PER_SECOND, 6)
            current.update(path=file, start=text_of(start), end="")
    if not tracks:
        raise InvalidInputError(f"{path} is no cue sheet: it has no line TRACK 01 AUDIO")
    for track in tracks:
        if not track.get("path"):
            raise InvalidInputError(
                f"{path}, line {track['line']}: the track needs a FILE and an INDEX 01 mm:ss:ff"
            )
    for track, following in pairwise(tracks):
        if following["path"] == track["path"]:
            track["end"] = following["start"]
            if float(track["end"]) <= float(track["start"]):
                raise InvalidInputError(
                    f"{path}, line {following['line']}: the track does not begin after the last one"
                )
    album["album"] = album.pop("title", "")
    return [{k: v for k, v in (album | track).items() if k != "line"} for track in tracks]


def _audio_file(sheet: Path, name: str) -> str:
    """The file that a sheet means. It often names a WAV file that has since been compressed."""
    folder, name = str(sheet.absolute().parent), name.replace("\0", "")
    if os.path.isfile(file := locate(name, folder)):
        return os.path.relpath(file, folder) if file.startswith(folder) else file
    audio = [f for f in sorted(os.listdir(folder)) if os.path.splitext(f)[1].lower() in SUFFIXES]
    for stem in (PureWindowsPath(name).stem, sheet.stem):
        for other in audio:
            if normalised_name(stem) in map(normalised_name, (other, Path(other).stem)):
                return other
    return name


def read_albums(
    sheets: Iterable[str], files: Container[str], code_page: str | None
) -> tuple[dict[str, list[Record]], list[str]]:
    """The songs in each of the files that a cue sheet divides, and a note on each useless sheet."""
    albums: dict[str, list[Record]] = {}
    notes = []
    for sheet in sheets:
        songs = defaultdict(list)
        try:
            for song in read_cue_sheet(Path(sheet), code_page):
                file = os.path.normpath(Path(sheet).absolute().parent / song["path"])
                if file not in files:
                    raise InvalidInputError(f"{sheet} names {song['path']}, which is not there")
                songs[file].append(song)
        except InvalidInputError as error:
            notes.append(f"a cue sheet is not used: {error}")
        else:  # The sheet of an album with a file for each song only adds the gaps.
            albums |= {file: listed for file, listed in songs.items() if len(listed) > 1}
    if len(notes) > 3:
        notes[3:] = [f"{len(notes) - 3:,} more cue sheets are not used"]
    return albums, notes
