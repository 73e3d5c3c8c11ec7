"""The syntax of ARFF, as Weka defines it and as Java AMUSE bends it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amuse_py.data.formats.text import read_text
from amuse_py.plugin import Floats, InvalidInputError, abridge, suggest

# A quote closes a value only before a separator, since AMUSE leaves apostrophes unescaped.
QUOTED = r"""'(?:\\.|[^\\])*?'|"(?:\\.|[^\\])*?\""""
VALUE = rf"""\s*+({QUOTED}|(?!['"])[^,%]*)\s*+(?:(,)|%.*|$)"""
BY_COMMAS = re.compile(VALUE)
BY_BLANKS = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^\s%]+)(?:(\s++)(?=[^%])|\s*+(?:%.*|$))""")
BY_INDEX = re.compile(rf"\s*+([0-9]{{1,9}})\s{VALUE}")
BRACES = re.compile(r"\{(.*?)\}\s*+(?:%.*)?")
ATTRIBUTE = re.compile(rf"""({QUOTED}|(?!['"])[^\s{{]+)(?=[\s{{])\s*+(.+)""")
SPECIAL = re.compile(r"""['"%?]""")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"', "%": "%"}
ESCAPED = str.maketrans({plain: f"\\{letter}" for letter, plain in ESCAPES.items()})
TYPES = ("numeric", "real", "integer", "string", "date")


class Attribute(NamedTuple):
    name: str
    numeric: bool
    values: tuple[str, ...] = ()
    """The values that a nominal attribute may have."""


@dataclass
class Arff:
    """A file's cells as text. A missing one is empty."""

    source: str
    relation: str = ""
    remarks: dict[str, str] = field(default_factory=dict)
    """The header's comments of the form `%key=value`."""
    attributes: list[Attribute] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return numbered([attribute.name for attribute in self.attributes])

    def numbers(self, column: int, *, finite: bool = False) -> Floats:
        """A column as float64, NaN where it is missing."""
        values = np.empty(len(self.rows))
        for index, row in enumerate(self.rows):
            try:
                values[index] = float(
                    "nan" if row[column] in ("", "?") else row[column].replace("_", "?")
                )
            except ValueError:
                raise self._refusal(index, column, "is not a number") from None
        if finite and np.isinf(values).any():
            raise self._refusal(int(np.isinf(values).argmax()), column, "is not finite")
        return values

    def texts(self, column: int) -> list[str]:
        """A column in which equal values are spelt alike: `1.0` is `1`, and `NaN` is missing."""
        _, numeric, declared = self.attributes[column]
        if numeric:
            texts = map(repr, (self.numbers(column) + 0).tolist())
            return ["" if text == "nan" else text.removesuffix(".0") for text in texts]
        # AMUSE's annotation editor puts quotes around the mark of a missing value too.
        cells = [row[column] for row in self.rows]
        if "?" not in declared or self.relation.startswith("Annotation"):
            cells = ["" if cell == "?" else cell for cell in cells]
        known = {"", *map(str.casefold, declared)}
        for index, cell in enumerate(cells if declared else ()):
            if cell.casefold() not in known:
                raise self._refusal(index, column, f"is not declared. {suggest(cell, declared)}")
        return cells

    def _refusal(self, row: int, column: int, cause: str) -> InvalidInputError:
        place = f"{self.source}, line {self.lines[row]}, column '{self.names[column]}'"
        return InvalidInputError(f"{place}: '{self.rows[row][column][:60]}' {cause}")


def numbered(names: Sequence[str]) -> list[str]:
    """Distinct names: those that repeat become `name_1`, `name_2`, ..."""
    total, seen = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        candidate = name
        while total[name] > 1 and candidate in total:
            seen[name] += 1
            candidate = f"{name}_{seen[name]}"
        distinct.append(candidate)
    return distinct


def read_arff(path: Path, *, rows: bool = True) -> Arff:
    """A whole file, or without `rows` only its header."""
    return parse_arff(str(path), read_text(path), rows=rows)


def parse_arff(source: str, text: str, *, rows: bool = True) -> Arff:
    arff, in_data = Arff(source), False
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, content in enumerate(map(str.strip, lines), 1):
        try:
            if content and not in_data:
                in_data = _declare(arff, content)
            elif in_data and not rows:
                break
            elif content and content[0] != "%":
                arff.rows.append(_row(content, arff.attributes))
                arff.lines.append(number)
        except ValueError as error:
            raise InvalidInputError(f"{source}, line {number}: {error}") from None
    if not in_data:
        raise InvalidInputError(f"{source} has no @DATA line, so it is not a whole ARFF file")
    return arff


def _declare(arff: Arff, line: str) -> bool:
    """Take in a line of the header, and say whether it is the last."""
    if line[0] == "%":
        key, _, value = line[1:].partition("=")
        arff.remarks[key.strip()] = value.strip()
        return False
    keyword, *rest = line.split(maxsplit=1)
    match keyword.lower(), rest:
        case "@relation", _:
            arff.relation = _unquoted("".join(rest).partition("%")[0])
        case "@attribute", _:
            arff.attributes.append(_attribute("".join(rest)))
        case "@data", _ if not arff.attributes:
            raise ValueError("no @ATTRIBUTE comes before @DATA")
        case "@data", [more] if more[0] != "%":
            raise ValueError("the rows begin on the line after @DATA")
        case "@data", _:
            return True
        case _:
            raise ValueError(f"expected @RELATION, @ATTRIBUTE or @DATA, not '{keyword[:40]}'")
    return False


def _attribute(declaration: str) -> Attribute:
    if not (match := ATTRIBUTE.fullmatch(declaration)) or not (name := _unquoted(match[1])):
        raise ValueError("an @ATTRIBUTE needs a name and a type")
    if match[2][0] == "{":
        return Attribute(name, False, tuple(filter(None, _values(_inside(match[2]), BY_COMMAS))))
    type = re.split(r"[\s%\[]", match[2])[0].lower()
    if type not in TYPES:
        raise ValueError(
            f"'{name}' has the type '{type[:40]}', which is none of {abridge(TYPES)} and "
            "{a, b, ...}. A name with blanks needs quotes."
        )
    return Attribute(name, type not in ("string", "date"))


def _row(line: str, attributes: Sequence[Attribute]) -> list[str]:
    if line[-1] == "}" and re.search(r",\s*+\{[^{},]*+\}$", line):
        raise ValueError("the row has a weight in braces, which cannot be used. Remove it.")
    if line[0] == "{":
        return _sparse(_inside(line), attributes)
    if "," not in line and len(attributes) > 1:
        cells = _values(line, BY_BLANKS)
    elif SPECIAL.search(line):
        cells = _values(line, BY_COMMAS)
    else:
        cells = list(map(str.strip, line.split(",")))
    if cells[len(attributes) :] == [""]:
        cells.pop()
    if len(cells) != len(attributes):
        raise ValueError(
            f"the row has {len(cells)} values, but there are {len(attributes)} attributes. "
            "Put quotes around a value that contains a comma or %, and write ? for a missing one."
        )
    return cells


def _sparse(entries: str, attributes: Sequence[Attribute]) -> list[str]:
    """What a sparse row leaves out is 0, or the first nominal value."""
    cells = ["0" if numeric else next(iter(values), "") for _, numeric, values in attributes]
    previous = -1
    for entry in _matches(entries, BY_INDEX) if entries.strip() else ():
        if not previous < (previous := int(entry[1])) < len(cells):
            raise ValueError(f"the indices of a sparse row must rise from 0 to {len(cells) - 1}")
        cells[previous] = _unquoted(entry[2])
    return cells


def _inside(text: str) -> str:
    # A value may hold a brace, so the very last one is tried first.
    if text[-1] == "}":
        return text[1:-1]
    if match := BRACES.fullmatch(text):
        return match[1]
    raise ValueError("a brace is opened and not closed")


def _values(text: str, pattern: re.Pattern[str]) -> list[str]:
    return [_unquoted(match[1]) for match in _matches(text, pattern)]


def _matches(text: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """Values up to the end of the text. A pattern's last group is the separator."""
    position = 0
    while match := pattern.match(text, position):
        yield match
        if not match[pattern.groups]:
            return
        position = match.end()
    rest = text[position:].strip()
    if pattern is BY_INDEX:
        raise ValueError(f"expected an index and a value in a sparse row, at: {rest[:40]}")
    raise ValueError(f"a quote is not closed, or no comma follows it, at: {rest[:40]}")


def _unquoted(token: str) -> str:
    token = token.strip()
    if len(token) < 2 or token[0] not in "'\"":
        return "" if token == "?" else token
    text = token[1:-1]
    if "\\" not in text:
        return text
    # People type Windows paths without doubling the backslashes.
    if re.match(r"[A-Za-z]:\\[^\\]", text) or set(re.findall(r"\\(.)", text)) - ESCAPES.keys():
        return text.replace(f"\\{token[0]}", token[0])
    return re.sub(r"\\(.)", lambda match: ESCAPES[match[1]], text)


def quoted(text: str) -> str:
    """A name or a value as a file holds it."""
    return text if re.fullmatch(r"[\w.+/-]+", text, re.ASCII) else f"'{text.translate(ESCAPED)}'"


def header(relation: str, attributes: Iterable[Attribute]) -> str:
    """Everything up to the first row. An attribute without values is numeric."""
    lines = (
        f"@ATTRIBUTE {quoted(name)} "
        + (f"{{{','.join(map(quoted, values))}}}" if values else "NUMERIC")
        for name, _, values in attributes
    )
    return "\n".join([f"@RELATION {quoted(relation)}", "", *lines, "", "@DATA", ""])
