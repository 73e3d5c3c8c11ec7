"""The errors that a user sees as a message, never as a traceback."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Self

from pydantic_core import ErrorDetails

Location = tuple[str | int, ...]
"""The keys and indices that lead to a value of a task, such as `("steps", 2, "features")`."""


class Problem(str):
    """The message of one error, with its place in the task as data, where it has one."""

    cause: str
    """The message without the place."""
    file: str | None
    line: int | None
    location: Location

    def __new__(
        cls,
        message: str,
        cause: str | None = None,
        file: str | None = None,
        line: int | None = None,
        location: Location = (),
    ) -> Self:
        problem = super().__new__(cls, message)
        problem.cause, problem.file, problem.line = cause or str(message), file, line
        problem.location = location
        return problem


class AmuseError(Exception):
    """The root error. Its text names the file, the place and the cause."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))

    @property
    def problems(self) -> list[Problem]:
        return [text if isinstance(text, Problem) else Problem(text) for text in self.args]


class CancelledError(AmuseError):
    """The caller cancelled a run. Its finished work is kept."""


class InvalidInputError(AmuseError):
    """A task or one of its inputs cannot be used. It holds every problem found."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*dict.fromkeys(problems))


class LocatedError(Exception):
    """A problem at a key of a step. The framework adds the file and the line."""

    def __init__(self, location: Location, *causes: str) -> None:
        self.location, self.causes = location, causes


@contextmanager
def error_at(*location: str | int) -> Iterator[None]:
    """Report any `AmuseError` in the block at this key of the step."""
    try:
        yield
    except AmuseError as error:
        raise LocatedError(location, *error.args) from error


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else lists some of them."""
    names = {name.casefold(): name for name in valid if name}
    if nearest := get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Choose from: {abridge(sorted(names.values()), 20)}."


def abridge(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more if texts else "none"


def one_line(error: Exception) -> str:
    """An exception in a line. Our own errors need no type."""
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    return str(error) if isinstance(error, AmuseError) else f"{type(error).__name__}: {error}"


def explain(problem: ErrorDetails) -> str:
    """pydantic's message in the terms of a task file."""
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        return "this key is required. Add it."
    if problem["type"] in ("value_error", "unknown_key"):
        return message
    if problem["type"] == "too_short":
        return "the list is too short. Give at least one item."
    if problem["type"] == "string_pattern_mismatch" and problem["loc"] == ("id",):
        message = "Input should consist of letters, digits, _, - and ."
    if problem["type"] == "model_type":
        message = 'Input should be an object: {"key": value}'
    shown = json.dumps(problem["input"], default=str, ensure_ascii=False)
    shown = shown if len(shown) <= 60 else f"{shown[:57]}..."
    return f"it is {shown}, but {re.sub(r'^(Input|String|Value) ', 'it ', message)}."
