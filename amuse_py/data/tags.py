"""The tags of audio files, as columns of a dataset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

from amuse_py.audio import AudioError, open_container
from amuse_py.data.dataset import Dataset
from amuse_py.data.formats.cells import EncodedColumn, LazyCells, coded
from amuse_py.data.table import escaped
from amuse_py.plugin import Ints

Tags = Mapping[str, str]
TagReader = Callable[[Sequence[str]], Sequence[Tags]]
"""Gives the tags of each of these files."""

SPELLINGS = {
    "artist": ("artist", "album_artist", "albumartist", "album artist", "author"),
    "album": ("album",),
    "title": ("title",),
    "genre": ("genre",),
    "year": ("date", "year", "wm/year"),
}
"""Each column, and the tags that fill it. The first that a file has counts."""


def read_tags(file: str) -> dict[str, str]:
    """The tags that one file has, by column. A file that cannot be opened has none."""
    try:
        with open_container(file) as container:
            found: dict[str, str] = {}
            # Ogg keeps its tags in the stream. Elsewhere the container's are the song's.
            for holder in (*container.streams.audio[:1], container):
                found |= {key.lower(): value.strip() for key, value in holder.metadata.items()}
    except AudioError:
        return {}
    tags = {
        column: escaped(normalize("NFC", value))
        for column, keys in SPELLINGS.items()
        if (value := next(filter(None, map(found.get, keys)), ""))
    }
    if (year := tags.pop("year", "")[:4]).isdecimal():
        tags["year"] = year
    return tags


@dataclass(eq=False)
class TagCells(LazyCells):
    files: Sequence[str]
    column: str
    read: TagReader

    def make_coded(self) -> EncodedColumn:
        return coded([tags.get(self.column, "") for tags in self.read(self.files)])

    def take(self, rows: Ints) -> "TagCells":
        return replace(self, files=[self.files[row] for row in rows.tolist()])

    def __len__(self) -> int:
        return len(self.files)


def with_tags(dataset: Dataset, read: TagReader) -> Dataset:
    """With a column for each tag. No file is opened until one of them is used."""
    files = [track.files[0] for track in dataset.tracks]
    table = dataset.metadata
    tags = {column: TagCells(files, column, read) for column in SPELLINGS if column not in table}
    return replace(dataset, metadata=table.with_columns(tags))
