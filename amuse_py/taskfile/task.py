"""A task: every variant of every step, validated, and every problem found on the way."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from amuse_py.plugin import InvalidInputError, Registry, Scope, suggest
from amuse_py.plugin.paths import CommandLineText
from amuse_py.taskfile.axes import Axes, PlacedError, Variant
from amuse_py.taskfile.document import Document
from amuse_py.taskfile.models import STEP_KEYS, Settings, StemValidationKeys, StepKeys
from amuse_py.taskfile.overrides import override
from amuse_py.taskfile.places import Place

K = TypeVar("K", bound=StepKeys)

# A step whose fault lies elsewhere can still show whether its inputs and columns exist.
ESSENTIAL = frozenset(
    {"id", "input", "table", "folder", "vectors", "source", "reroot", "labels", "suffix", "target"}
    | {"label_from", "list_separator", "sources", "examples", "unlabelled", "test", "model", None}
)


@dataclass(frozen=True)
class Choice:
    """A step with one option chosen at every `each`."""

    keys: StepKeys
    variant: Variant


@dataclass(frozen=True)
class StepText:
    """A step as the file gives it. One that is beyond use has no choices."""

    id: str
    type: str
    place: Place
    choices: Sequence[Choice]


@dataclass
class Task:
    document: Document
    registry: Registry
    settings: Settings = field(default_factory=lambda: Settings(steps=[{}]))
    steps: list[StepText] = field(default_factory=list)
    axes: Axes = field(default_factory=Axes)
    problems: list[tuple[Place, str]] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.document.folder

    def refuse_if_invalid(self) -> None:
        """Raise every problem, in the order of the steps."""
        if self.problems:
            ordered = sorted(self.problems, key=lambda problem: _step_number(problem[0]))
            locate = self.document.locate
            raise InvalidInputError(*(f"{locate(place)}: {cause}" for place, cause in ordered))

    def resolved(self) -> dict[str, Any]:
        """The task with every default spelt out. A step with axes lists each of its variants."""

        def step(text: StepText) -> dict[str, Any]:
            head = {"id": text.id, "type": text.type}
            if not text.choices[0].variant.labels:
                return head | text.choices[0].keys.spec()
            variants = [{"axes": dict(c.variant.labels), **c.keys.spec()} for c in text.choices]
            return head | {"variants": variants}

        return {**self.settings.spec(), "steps": [step(text) for text in self.steps]}


def _step_number(place: Place) -> Place:
    """Empty for the top level, which so comes first."""
    return place[1:2] if place[:1] == ("steps",) else ()


def read_task(document: Document, registry: Registry, options: Iterable[str] = ()) -> Task:
    """Validate a document. The caller adds the problems of its inputs before it refuses it."""
    task = Task(document, registry)
    steps = document.value.get("steps") if isinstance(document.value, dict) else None
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise InvalidInputError(
            f'{document.name}: a task is {{"steps": [{{"type": "dataset", ...}}, ...]}}. '
            "Run 'amuse-py init' for an example."
        )
    ids = _ids(task, steps)
    for option in options:
        override(document, ids, option)

    top = {key: value for key, value in document.value.items() if key != "$schema"}
    # Every step takes a seed, so an axis of seeds is one that they all share.
    seed = {"as": "seed", **top.pop("seed")} if isinstance(top.get("seed"), dict) else None
    try:
        task.settings = Settings.model_validate(top)
    except ValidationError as error:
        task.problems += [(problem["loc"], explain(problem)) for problem in error.errors()]
    for index, (id, step) in enumerate(zip(ids, top["steps"], strict=True)):
        given = {"seed": seed or task.settings.seed, **step, "id": id}
        task.steps.append(_step(task, given, ("steps", index)))
    return task


def _ids(task: Task, steps: list[dict[str, Any]]) -> list[str]:
    """Each step's id. The second `validation` without one is `validation_2`."""
    ids = []
    taken = {str(step["id"]).casefold() for step in steps if "id" in step}
    seen: Counter[str] = Counter()
    for index, step in enumerate(steps):
        id = stem = str(step.get("id", step.get("type", "step")))
        number = 1
        while "id" not in step and (id.casefold() in taken or seen[id.casefold()]):
            number += 1
            id = f"{stem}_{number}"
        seen[id.casefold()] += 1
        if seen[id.casefold()] > 1:
            cause = f"an earlier step is already called '{id}'. Give this one another id."
            task.problems.append((("steps", index, "id"), cause))
        ids.append(id)
    return ids


def _step(task: Task, step: dict[str, Any], place: Place) -> StepText:
    models = {model.type: model for model in STEP_KEYS}
    type = step.pop("type", None)
    if not isinstance(type, str) or type not in models:
        cause = 'a step needs a "type".' if type is None else f"no type of step is called '{type}'."
        task.problems.append(((*place, "type"), f"{cause} {suggest(str(type), models)}"))
        return StepText(step["id"], "", place, ())
    try:
        variants = task.axes.expand(step, place)
    except PlacedError as error:
        task.problems += [(error.place or place, cause) for cause in error.causes]
        variants = []
    choices = []
    for variant in variants:
        of_stems = type == "validation" and _input_type(task, variant.value) == "separation"
        if keys := _keys(task, StemValidationKeys if of_stems else models[type], variant, place):
            choices.append(Choice(keys, variant))
    return StepText(step["id"], type, place, choices)


def _input_type(task: Task, step: dict[str, Any]) -> str | None:
    id = step.get("input")
    earlier = (text for text in reversed(task.steps) if id is None or str(id) == text.id)
    return next((text.type for text in earlier), None)


def _keys(task: Task, model: type[StepKeys], variant: Variant, place: Place) -> StepKeys | None:
    scope = Scope(task.registry, task.folder)
    try:
        keys = model.model_validate(variant.value, context=scope)
    except ValidationError as error:
        problems = _distinct(error)
    else:
        # pydantic turns text from `--set` into plain text, and so forgets its folder.
        files = {key: variant.value.get(key) for key in ("model", "examples")}
        from_here = {key: text for key, text in files.items() if isinstance(text, CommandLineText)}
        return keys.model_copy(update=from_here)
    task.problems += [(variant.place(place, p["loc"]), explain(p)) for p in problems]
    faulty = {problem["loc"][0] if problem["loc"] else None for problem in problems}
    sound = {key: value for key, value in variant.value.items() if key not in faulty}
    if "apply" in faulty:
        sound["apply"] = []
    misspelt = (get_close_matches(str(key), model.model_fields, 1) for key in faulty)
    if ESSENTIAL & faulty.union(*misspelt):
        return None
    try:
        return model.model_validate(sound, context=scope)
    except ValidationError:
        return None


def _distinct(error: ValidationError) -> list[ErrorDetails]:
    """pydantic also calls a list too short when its items were refused."""
    problems = error.errors()
    refused = {p["loc"][:depth] for p in problems for depth in range(len(p["loc"]))}
    return [p for p in problems if p["type"] != "too_short" or p["loc"] not in refused]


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
    given = json.dumps(problem["input"], default=str, ensure_ascii=False)
    given = given if len(given) <= 60 else f"{given[:57]}..."
    return f"it is {given}, but {re.sub(r'^(Input|String|Value) ', 'it ', message)}."


def defaults(model: type[K], registry: Registry, **given: Any) -> K:
    """The keys of a step that says nothing but `given`."""
    try:
        return model.model_validate({"id": model.type, **given}, context=Scope(registry))
    except ValidationError as error:
        places = ((".".join(map(str, p["loc"])), p) for p in error.errors())
        raise InvalidInputError(*(f"{place}: {explain(p)}" for place, p in places)) from None
