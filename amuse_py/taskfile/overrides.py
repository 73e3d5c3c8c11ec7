"""`--set ID.KEY=VALUE`: changes to a task from the command line."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from amuse_py.plugin import InvalidInputError, suggest
from amuse_py.plugin.paths import CommandLineText
from amuse_py.taskfile.document import Document
from amuse_py.taskfile.editing import map_texts, replaced

TOP_LEVEL = ("seed", "max_failures", "description")


def override(
    document: Document, ids: Sequence[str], option: str, exclusive: Callable[[Any], set[str]]
) -> None:
    """Apply one option, whose value is JSON or text. `exclusive` gives a type's exclusive keys."""
    target, equals, text = option.partition("=")
    # An id may contain dots, so take the longest one that fits.
    step = max((id for id in ids if target.startswith(f"{id}.")), key=len, default=None)
    if not equals or (step is None and target not in TOP_LEVEL):
        hint = f" {suggest(target.partition('.')[0], ids)}" if equals else ""
        raise InvalidInputError(f"--set {option}: write ID.KEY=VALUE with the id of a step.{hint}")
    keys = [target]
    if step is not None:
        index, step_keys = ids.index(step), target.removeprefix(f"{step}.").split(".")
        keys = ["steps", str(index), *step_keys]
        step_value = document.value["steps"][index]
        if step_keys[0] in (rivals := exclusive(step_value.get("type"))):
            for other in rivals - {step_keys[0]}:
                step_value.pop(other, None)
    try:
        document.value = replaced(document.value, keys, map_texts(_value(text), CommandLineText))
    except (IndexError, ValueError) as error:
        raise InvalidInputError(f"--set {option}: {error}") from None
    document.overrides[tuple(int(key) if key.isdecimal() else key for key in keys)] = option


def _value(text: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.startswith(("[", "{")):
            raise ValueError(f"the value is not valid JSON ({error})") from None
        return text
    # A folder may be called 11025. Where a number is meant, its digits serve as well.
    return text if type(value) in (int, float) and os.path.exists(text) else value
