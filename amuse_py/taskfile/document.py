"""A task file as plain values, which remember where in the file they stand."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amuse_py.data.table import escaped
from amuse_py.plugin import InvalidInputError
from amuse_py.plugin.errors import Location, Problem
from amuse_py.taskfile import xml

MAX_TASK_BYTES = 4 << 20
MAX_DEPTH = 40
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{},\n]|[^\s\[\]{},:"]+')


@dataclass
class Document:
    value: Any
    name: str = "the task"
    folder: Path = Path()
    lines: dict[Location, int] = field(default_factory=dict)
    overrides: dict[Location, str] = field(default_factory=dict)
    """The `--set` options, by the place that each changed."""

    def problem(self, location: Location, cause: str) -> Problem:
        """An error whose message begins with its place: `task.json:7: steps[2].features[0]`."""
        keys = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location)
        where, line = self.name, None
        for prefix in (location[:length] for length in range(len(location) + 1)):
            if prefix in self.overrides:
                where, line = f"--set {self.overrides[prefix]}", None
                break
            if prefix in self.lines:
                where, line = f"{self.name}:{self.lines[prefix]}", self.lines[prefix]
        where += f": {keys.removeprefix('.')}" if location else ""
        return Problem(
            f"{where}: {cause}", cause, self.name if self.lines else None, line, location
        )


def read_document(path: Path) -> Document:
    """The task in a JSON or XML file, whatever its extension."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TASK_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read ({error.strerror})") from error
    if len(data) > MAX_TASK_BYTES:
        raise InvalidInputError(f"{path} is larger than the limit of {MAX_TASK_BYTES >> 20} MiB")
    if data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        value, lines = xml.read(data, str(path), MAX_DEPTH)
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


def _read_json(data: bytes, name: str) -> tuple[Any, dict[Location, int]]:
    try:
        text = data.decode(json.detect_encoding(data))
        value = json.loads(text)
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        cause = "the text is not UTF-8. Save it as UTF-8."
        raise InvalidInputError(f"{name}:{line}: {cause}") from None
    except json.JSONDecodeError as error:
        cause = f"not valid JSON. {_json_advice(error)}"
        message = f"{name}:{error.lineno}:{error.colno}: {cause}"
        raise InvalidInputError(Problem(message, cause, name, error.lineno)) from None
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


def _json_lines(text: str, name: str) -> dict[Location, int]:
    """The line of each value in valid JSON. `json` would let a repeated key win silently."""
    lines: dict[Location, int] = {}
    location: list[Any] = []  # None stands for a key that is still to come.
    line = 1
    for token in TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            location.pop()
        elif token == ",":
            location[-1] = location[-1] + 1 if isinstance(location[-1], int) else None
        elif location and location[-1] is None:
            location[-1] = json.loads(token)
            if (first := lines.get(tuple(location))) is not None:
                raise InvalidInputError(
                    f"{name}:{line}: the key {token} is already given on line {first}. Remove one."
                )
            lines[tuple(location)] = line
        else:
            lines.setdefault(tuple(location), line)
            if token in ("[", "{"):
                location.append(0 if token == "[" else None)
                if len(location) > MAX_DEPTH:
                    raise _too_deep(f"{name}:{line}")
    return lines


def _too_deep(where: str) -> InvalidInputError:
    return InvalidInputError(f"{where}: values are nested deeper than the limit of {MAX_DEPTH}")
