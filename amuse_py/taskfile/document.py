"""A task file as plain values, which remember where in the file they stand."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amuse_py.data.table import escaped
from amuse_py.plugin import InvalidInputError
from amuse_py.taskfile import xml
from amuse_py.taskfile.places import Place

LARGEST_TASK = 4 << 20
DEEPEST_TASK = 40
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{},\n]|[^\s\[\]{},:"]+')


@dataclass
class Document:
    value: Any
    name: str = "the task"
    folder: Path = Path()
    lines: dict[Place, int] = field(default_factory=dict)
    overrides: dict[Place, str] = field(default_factory=dict)
    """The `--set` options, by the place that each changed."""

    def locate(self, place: Place) -> str:
        """A place as messages give it: `task.json:7: steps[2].features[0]`."""
        keys = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place)
        where = self.name
        for prefix in (place[:length] for length in range(len(place) + 1)):
            if prefix in self.overrides:
                where = f"--set {self.overrides[prefix]}"
                break
            if prefix in self.lines:
                where = f"{self.name}:{self.lines[prefix]}"
        return f"{where}: {keys.removeprefix('.')}" if place else where


def read_document(path: Path) -> Document:
    """The task in a JSON or XML file, whatever its extension."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_TASK + 1)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read ({error.strerror})") from error
    if len(data) > LARGEST_TASK:
        raise InvalidInputError(f"{path} is larger than the limit of {LARGEST_TASK >> 20} MiB")
    if data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        value, lines = xml.read(data, str(path), DEEPEST_TASK)
    else:
        value, lines = _read_json(data, str(path))
    return Document(value, str(path), path.parent, lines)


def as_text(task: Any, suffix: str) -> str:
    """A task as the content of a `.json` or `.xml` file."""
    if suffix == ".xml":
        return xml.write(task)
    return escaped(_laid_out(task, "")) + "\n"


def _laid_out(value: Any, indent: str) -> str:
    """JSON in which whatever fits on a line takes one."""
    line = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict | list) or (indent and len(indent + line) <= 88):
        return line
    inner = indent + "  "
    if isinstance(value, list):
        items = [inner + _laid_out(item, inner) for item in value]
    else:
        items = [f"{inner}{_laid_out(key, '')}: {_laid_out(value[key], inner)}" for key in value]
    return f"{line[0]}\n" + ",\n".join(items) + f"\n{indent}{line[-1]}"


def _read_json(data: bytes, name: str) -> tuple[Any, dict[Place, int]]:
    try:
        text = data.decode(json.detect_encoding(data))
        value = json.loads(text)
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        cause = "the text is not UTF-8. Save it as UTF-8."
        raise InvalidInputError(f"{name}:{line}: {cause}") from None
    except json.JSONDecodeError as error:
        place = f"{name}:{error.lineno}:{error.colno}"
        raise InvalidInputError(f"{place}: not valid JSON. {_json_advice(error)}") from None
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        raise InvalidInputError(f"{name}: not valid JSON ({error})") from None
    return value, _json_lines(text, name)


def _json_advice(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos :].strip()
    if (before == "," and after[:1] in ("]", "}")) or "trailing comma" in error.msg:
        return "Remove the comma before the closing bracket."
    if after.startswith(("//", "/*", "#")):
        return 'JSON has no comments. Use a "description" key, or XML.'
    if after[:1] in ("'", "“", "”", "‘"):
        return 'Put text in straight double quotes (").'
    if "escape" in error.msg:
        return "Write a backslash twice, or use / in paths."
    if not after:
        return "The file ends too early; a closing bracket may be missing."
    if "','" in error.msg:
        return "A comma or a closing bracket is missing before this place."
    if after[0].isalpha():
        return "Put keys and text in double quotes; write true, false and null in lower case."
    return f"{error.msg}."


def _json_lines(text: str, name: str) -> dict[Place, int]:
    """The line of each value in valid JSON. `json` would let a repeated key win silently."""
    lines: dict[Place, int] = {}
    place: list[Any] = []  # None stands for a key that is still to come.
    line = 1
    for token in TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            place.pop()
        elif token == ",":
            place[-1] = place[-1] + 1 if isinstance(place[-1], int) else None
        elif place and place[-1] is None:
            place[-1] = json.loads(token)
            if (first := lines.get(tuple(place))) is not None:
                raise InvalidInputError(
                    f"{name}:{line}: the key {token} is already given on line {first}. Remove one."
                )
            lines[tuple(place)] = line
        else:
            lines.setdefault(tuple(place), line)
            if token in ("[", "{"):
                place.append(0 if token == "[" else None)
                if len(place) > DEEPEST_TASK:
                    raise _too_deep(f"{name}:{line}")
    return lines


def _too_deep(where: str) -> InvalidInputError:
    return InvalidInputError(f"{where}: values are nested deeper than the limit of {DEEPEST_TASK}")
