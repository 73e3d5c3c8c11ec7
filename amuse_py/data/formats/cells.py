"""The text of cells, and columns whose text is made only when it is asked for."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from amuse_py.plugin import Floats, Ints

Records = Iterable[tuple[int, Sequence[str]]]
"""The rows of a file, each with its line number."""

GUARDED = re.compile(r"'+[=+\-@]")
"""A cell that we wrote with a leading quote, so that no spreadsheet runs it as a formula."""
NUMERAL = re.compile(r"[-+−(]?\d[\d\s.,']*[%)]?")
"""What is meant as a number, whether or not it can be read."""
INVISIBLE = "\u00ad\u200b\u200c\u200e\u200f\u202a\u202c\u2060\ufeff"
"""What comes along unseen when text is pasted from a web page."""


def normalised_name(text: str) -> str:
    """What is left of a name without its case, spacing and Unicode form; `12.0` is `12`."""
    return cased_name(normalize("NFKC", text).casefold())


def cased_name(text: str) -> str:
    """A name without its spacing and Unicode form, so that `Am` stays apart from `AM`."""
    plain = "".join(normalize("NFKC", text).split())
    return plain[:-2] if plain.endswith(".0") and plain[:-2].lstrip("-").isdecimal() else plain


def snake_case(heading: str) -> str:
    """`Album Artist` and `AlbumArtist` both become `album_artist`."""
    return re.sub(r" |(?<=[a-z])(?=[A-Z])", "_", heading).lower()


def cleaned(cells: Iterable[str]) -> list[str]:
    return [
        cell if cell.isascii() else normalize("NFC", cell).strip(INVISIBLE).strip()
        for cell in map(str.strip, cells)
    ]


def unguarded(cells: Iterable[str]) -> list[str]:
    return [cell[1:] if GUARDED.match(cell) else cell for cell in cells]


def text_of(value: Any, separator: str = ";") -> str:
    """A stored value as a CSV file would hold it."""
    match value:
        case None:
            return ""
        case float():
            return "" if math.isnan(value) else repr(value).removesuffix(".0")
        case bytes():
            return value.decode(errors="backslashreplace")
        case list():
            return separator.join(text_of(item, separator) for item in value)
    return str(value)


def columns_of(records: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    """A column for each key of the records, which is blank where a record lacks the key."""
    names = dict.fromkeys(name for record in records for name in record)
    return {name: cleaned(record.get(name, "") for record in records) for name in names}


class EncodedColumn(NamedTuple):
    """A column as its distinct cells, in the order in which they occur, and each row's index."""

    values: list[str]
    codes: Ints

    def texts(self) -> list[str]:
        return np.array(self.values, object)[self.codes].tolist()


def coded(cells: Sequence[str]) -> EncodedColumn:
    index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return EncodedColumn(
        list(index), np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))
    )


class LazyCells(Sequence[str]):
    """A column that reads like a list of text. Most of a wide table's columns are never used."""

    @abstractmethod
    def make_coded(self) -> EncodedColumn: ...

    @abstractmethod
    def take(self, rows: Ints) -> "LazyCells": ...

    def numbers(self) -> Floats | None:
        """The column as float64, if that needs no look at single cells."""
        return None

    @cached_property
    def coded(self) -> EncodedColumn:
        return self.make_coded()

    @cached_property
    def texts(self) -> list[str]:
        return self.coded.texts()

    def __getitem__(self, index: Any) -> Any:
        return self.texts[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)


@dataclass(eq=False)
class ArrowCells(LazyCells):
    """A flat Arrow array of text or numbers."""

    array: Any
    guarded: bool = False

    def make_coded(self) -> EncodedColumn:
        encoded = self.array.dictionary_encode(null_encoding="encode")
        texts = list(map(text_of, encoded.dictionary.to_pylist()))
        values, merged = coded(cleaned(unguarded(texts) if self.guarded else texts))
        return EncodedColumn(values, merged[encoded.indices.to_numpy()])

    def take(self, rows: Ints) -> "ArrowCells":
        return ArrowCells(self.array.take(rows), self.guarded)

    def numbers(self) -> Floats | None:
        import pyarrow as pa
        import pyarrow.compute as pc

        array = self.array
        if pa.types.is_string(array.type):
            array = pc.if_else(pc.equal(array, ""), None, array)
        elif not (pa.types.is_floating(array.type) or pa.types.is_integer(array.type)):
            return None
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.float64(), safe=False).to_numpy(False, writable=True)
        return None

    def __len__(self) -> int:
        return len(self.array)
