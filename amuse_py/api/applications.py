"""What an application such as the workbench needs to read and write files as tasks do."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import IO, Any

from amuse_py.audio.decoding import AudioFile
from amuse_py.data.dataset import ERROR_VALUE, TRIFLES
from amuse_py.data.degrees import MEMBER_MARKS, degree
from amuse_py.data.export import table_of, write_csv
from amuse_py.data.playlists import write_m3u
from amuse_py.data.table import MISSING, normalised_name
from amuse_py.plugin import Audio, InvalidInputError


def stream_audio(
    path: str | os.PathLike[str], start: float = 0, end: float = math.inf
) -> Iterator[Audio]:
    """A file's audio between two times in seconds, in blocks, so that memory stays small."""
    with closing(AudioFile(os.fspath(path))) as file:
        yield from file.blocks(start, end)


def write_table(file: IO[bytes], columns: Mapping[str, Any]) -> None:
    """Write columns as CSV in which a spreadsheet runs no text as a formula."""
    write_csv(file, table_of(columns))


def write_playlist(file: IO[bytes], paths: Iterable[str]) -> None:
    """Write an M3U8 playlist with each file once."""
    write_m3u(file, paths)


def label_key(label: str) -> str:
    """A text that is the same for all spellings of a label or a heading."""
    return normalised_name(label)


def read_number(cell: str) -> float:
    """A cell as a number, with 1 for yes and 0 for no; NaN if it is neither."""
    try:
        return degree(cell)
    except ValueError:
        return math.nan


def check_classes(classes: Sequence[str]) -> None:
    """Refuse names of classes that a task would misread in a table."""
    spellings: dict[str, str] = {}
    for name in classes:
        if name.casefold() in MISSING or ERROR_VALUE.fullmatch(name):
            raise InvalidInputError(f"in a table '{name}' means no label. Choose another word.")
        if (other := spellings.setdefault(label_key(TRIFLES.sub("", name)), name)) != name:
            raise InvalidInputError(f"'{other}' and '{name}' look like one word, spelt twice.")
    if len(classes) > 1 and spellings.keys() <= MEMBER_MARKS:
        raise InvalidInputError(f"in a table both '{classes[0]}' and '{classes[1]}' mean yes.")
