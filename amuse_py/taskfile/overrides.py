"""`--set ID.KEY=VALUE`: changes to a task from the command line."""

import json
from collections.abc import Sequence
from typing import Any

from amuse_py.plugin import InvalidInputError, suggest
from amuse_py.plugin.paths import CommandLineText
from amuse_py.taskfile.document import Document, Place

TOP_LEVEL = ("seed", "max_failures", "description")
ORIGINS = ("table", "folder", "vectors", "source")


def override(document: Document, ids: Sequence[str], option: str) -> None:
    """Apply one option. Its value is JSON, or else text."""
    target, equals, text = option.partition("=")
    # An id may contain dots, so take the longest one that fits.
    step = max((id for id in ids if target.startswith(f"{id}.")), key=len, default=None)
    if not equals or (step is None and target not in TOP_LEVEL):
        hint = f" {suggest(target.partition('.')[0], ids)}" if equals else ""
        raise InvalidInputError(f"--set {option}: write ID.KEY=VALUE with the id of a step.{hint}")
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.startswith(("[", "{")):
            raise InvalidInputError(
                f"--set {option}: the value is not valid JSON ({error})"
            ) from None
        value = text
    place: Place = (target,)
    if step is not None:
        keys = target.removeprefix(f"{step}.").split(".")
        place = ("steps", ids.index(step), *(int(key) if key.isdecimal() else key for key in keys))
        if keys[0] in ORIGINS:  # Pointing a dataset elsewhere replaces where it came from.
            for other in set(ORIGINS) - {keys[0]}:
                document.value["steps"][place[1]].pop(other, None)
    document.value = _with(document.value, place, _from_here(value), option)
    document.overrides[place] = option


def _with(container: Any, place: Place, value: Any, option: str) -> Any:
    if not place:
        return value
    key, rest = place[0], place[1:]
    if isinstance(container, list):
        if not isinstance(key, int) or key >= len(container):
            raise InvalidInputError(
                f"--set {option}: '{key}' is no index into a list of {len(container)}"
            )
        return [*container[:key], _with(container[key], rest, value, option), *container[key + 1 :]]
    if not isinstance(container, dict):
        container = {"name": container} if isinstance(container, str) else {}
    return {**container, str(key): _with(container.get(str(key)), rest, value, option)}


def _from_here(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _from_here(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_from_here(item) for item in value]
    return CommandLineText(value) if isinstance(value, str) else value
