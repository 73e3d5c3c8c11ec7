"""The tags of audio files, as columns of a dataset."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from amuse_py.audio import AudioError, open_container
from amuse_py.audio.files import FileView, open_bytes
from amuse_py.data.dataset import Dataset
from amuse_py.data.formats.cells import EncodedColumn, LazyCells, cleaned, coded
from amuse_py.data.formats.text import NOT_WESTERN, decoded
from amuse_py.data.table import escaped
from amuse_py.plugin import Ints, InvalidInputError

Tags = Mapping[str, str]
TagReader = Callable[[Sequence[str]], Sequence[Tags]]
"""Gives the tags of each of these files."""
Fields = dict[str, Any]
"""The values of each field of a tag, by its name in lower case."""

SPELLINGS = {
    "artist": ("artist", "albumartist", "album_artist", "album artist", "author"),
    "album": ("album",),
    "title": ("title",),
    "genre": ("genre",),
    "year": ("year", "date"),
}
"""Each column, and the fields that fill it. The first that a file has counts."""
MULTIVALUED = frozenset({"artist", "genre"})
APE_ITEM = re.compile(rb"(....)(....)([ -~]+)\0", re.DOTALL)
APE_FOOTER, APE_REACH = 32, 8192
"""The footer's size, and how far from the end of a file it may lie before other tags."""


def read_tags(file: str) -> dict[str, str]:
    """The tags of one file by column, with `;` between several values. A broken file has none."""
    try:
        with open_bytes(file) as view:
            fields, ape = _tinytag_fields(view), _ape_fields(view)
            # ID3v2 comes before APEv2, and APEv2 before ID3v1, which cuts its values short.
            fields = ape | fields if view.peek(0, 3) == b"ID3" else fields | ape
        if not fields:
            fields = _ffmpeg_fields(file)
    except AudioError:
        return {}
    tags = {}
    for column, names in SPELLINGS.items():
        if values := next(filter(None, (_values(fields.get(name, ())) for name in names)), None):
            tags[column] = _joined(values) if column in MULTIVALUED else values[0]
    if (year := tags.pop("year", "")[:4]).isdecimal():
        tags["year"] = year
    return tags


def _values(texts: Sequence[str]) -> list[str]:
    values = cleaned(escaped(part) for text in texts for part in text.split("\0"))
    # A WAV file may hold a value twice, once in a code page that tinytag cannot decode.
    return [value for value in values if value and "\ufffd" not in value] or list(
        filter(None, values)
    )


def _joined(values: Sequence[str]) -> str:
    parts = list(dict.fromkeys(filter(None, cleaned(";".join(values).split(";")))))
    # Picard writes the credit "Ana & Bo" as well as each of its artists.
    is_credit = len(parts) > 2 and all(part in parts[0] for part in parts)
    return ";".join(parts[1:] if is_credit else parts)


def _tinytag_fields(view: FileView) -> Fields:
    from tinytag import TinyTag, TinyTagException

    try:
        file: Any = view.part()
        fields = TinyTag.get(file_obj=file, duration=False).as_dict()
    except TinyTagException:
        return {}
    return {name: values for name, values in fields.items() if isinstance(values, list)}


def _ape_fields(view: FileView) -> Fields:
    """An APEv2 tag, which tinytag does not read, and FFmpeg not in MP3 files."""
    base = max(0, view.size - APE_REACH)
    if (at := view.peek(base, APE_REACH).rfind(b"APETAGEX")) < 0:
        return {}
    size = max(0, int.from_bytes(view.peek(base + at + 12, 4), "little") - APE_FOOTER)
    data, position, fields = view.peek(base + at - size, size), 0, {}
    while item := APE_ITEM.match(data, position):
        position = item.end() + int.from_bytes(item[1], "little")
        if not item[2][0] & 6:  # These flags mark pictures and links.
            value = data[item.end() : position].decode(errors="replace")
            fields[item[3].decode().lower()] = [value]
    return fields


def _ffmpeg_fields(file: str) -> Fields:
    """The tags of Matroska, CAF and the other formats that tinytag does not know."""
    with open_container(file) as container:
        holders = (*container.streams.audio[:1], container)
        return {key.lower(): [value] for one in holders for key, value in one.metadata.items()}


def _in_code_page(value: str, code_page: str | None) -> str:
    """A tag decoded anew, as old taggers wrote other encodings where ID3 prescribes Latin-1."""
    if not value.isascii() and (code_page or NOT_WESTERN.search(value)):
        with suppress(UnicodeEncodeError, InvalidInputError):
            return decoded(value.encode("latin-1"), "", code_page)
    return value


@dataclass(eq=False)
class TagCells(LazyCells):
    files: Sequence[str]
    listed: Sequence[str]
    """What a playlist or cue sheet says of each track, which comes before the file's tag."""
    column: str
    read: TagReader
    code_page: str | None

    def make_coded(self) -> EncodedColumn:
        files = [file for file, cell in zip(self.files, self.listed, strict=True) if not cell]
        tags, codes = coded([of_file.get(self.column, "") for of_file in self.read(files)])
        cells = iter(EncodedColumn([_in_code_page(t, self.code_page) for t in tags], codes).texts())
        return coded([cell or next(cells) for cell in self.listed])

    def take(self, rows: Ints) -> "TagCells":
        chosen = rows.tolist()
        files, listed = ([cells[row] for row in chosen] for cells in (self.files, self.listed))
        return replace(self, files=files, listed=listed)

    def __len__(self) -> int:
        return len(self.files)


def with_tags(dataset: Dataset, read: TagReader, code_page: str | None = None) -> Dataset:
    """The dataset with a column for each tag. No file is opened until a column is used."""
    files, table = [track.files[0] for track in dataset.tracks], dataset.metadata
    tags = {name: TagCells(files, table.get(name), name, read, code_page) for name in SPELLINGS}
    table = table.without(*tags).with_columns(tags)
    return dataset.with_metadata(replace(table, multivalued=MULTIVALUED))
