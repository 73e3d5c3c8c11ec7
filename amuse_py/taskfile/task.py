"""A task: every variant of every step, validated, and every problem found on the way."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from amuse_py.plugin import (
    AmuseError,
    InvalidInputError,
    LocatedError,
    Parameters,
    Registry,
    Scope,
    Step,
    suggest,
)
from amuse_py.plugin.errors import Location, explain
from amuse_py.plugin.kinds.steps import Seed
from amuse_py.plugin.paths import CommandLineText, existing, locate
from amuse_py.taskfile.axes import Axes, ExpandedValue
from amuse_py.taskfile.document import Document
from amuse_py.taskfile.overrides import override

StepType = type[Step[Any]]


class Settings(Parameters):
    """The top level of a task file."""

    version: Literal[1] = 1
    """The version of the task format."""
    description: str = ""
    """Words for the reader; the report shows them."""
    seed: Seed = 0
    """Every random choice derives from it."""
    max_failures: float = Field(0, ge=0)
    """How many tracks may fail before the exit status is 3: a count, or a share if below 1."""
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=1000)
    """What to do, in order."""


@dataclass(frozen=True)
class StepVariant:
    """A step with one option chosen at every `each`."""

    params: Step[Any]
    expanded: ExpandedValue


@dataclass(frozen=True)
class ParsedStep:
    """A step as the file gives it. One that is invalid has no variants."""

    id: str
    type: str
    location: Location
    plugin: StepType | None
    variants: Sequence[StepVariant]


@dataclass
class Task:
    document: Document
    registry: Registry
    settings: Settings = field(default_factory=lambda: Settings(steps=[{}]))
    steps: list[ParsedStep] = field(default_factory=list)
    axes: Axes = field(default_factory=Axes)
    problems: list[tuple[Location, str]] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.document.folder

    def paths(self) -> list[Path]:
        """The files and folders that the steps name.

        A key such as `model` holds text, since it may also name a step. Text is taken for a path if
        it names a file, or a folder by more than one word.
        """
        variants = (variant for step in self.steps for variant in step.variants)
        parts = [part for variant in variants for part in variant.params.parts()]
        paths = [part for part in parts if isinstance(part, Path)]
        for text in dict.fromkeys(part for part in parts if isinstance(part, str)):
            folder = Path() if isinstance(text, CommandLineText) else self.folder
            path = locate(text, str(folder.absolute()))
            if os.path.isfile(path) or (os.path.dirname(text) and os.path.isdir(path)):
                paths.append(existing(text, self.folder))
        return list(dict.fromkeys(paths))

    def refuse_if_invalid(self) -> None:
        """Raise every problem, in the order of the steps."""
        if self.problems:
            ordered = sorted(self.problems, key=lambda problem: _step_number(problem[0]))
            raise InvalidInputError(*(self.document.problem(*problem) for problem in ordered))

    def resolved(self) -> dict[str, Any]:
        """The task with every default spelt out. A step with axes lists each of its variants."""

        def step(parsed: ParsedStep) -> dict[str, Any]:
            head = {"id": parsed.id, "type": parsed.type}
            specs = [Parameters.spec(variant.params) for variant in parsed.variants]
            axes = [{"axes": dict(variant.expanded.axes)} for variant in parsed.variants]
            variants = [labels | spec for labels, spec in zip(axes, specs, strict=True)]
            return head | ({"variants": variants} if axes[0]["axes"] else specs[0])

        return {**self.settings.spec(), "steps": list(map(step, self.steps))}


def _step_number(location: Location) -> Location:
    """Empty for the top level, which so comes first."""
    return location[1:2] if location[:1] == ("steps",) else ()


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
        override(document, ids, option, partial(_exclusive, registry))

    top = {key: value for key, value in document.value.items() if key != "$schema"}
    # Every step takes a seed, so an axis of seeds is one that they all share.
    seed = {"as": "seed", **top.pop("seed")} if isinstance(top.get("seed"), dict) else None
    try:
        task.settings = Settings.model_validate(top)
    except ValidationError as error:
        task.problems += [(problem["loc"], explain(problem)) for problem in error.errors()]
    for index, (id, step) in enumerate(zip(ids, top["steps"], strict=True)):
        step_keys = {"seed": seed or task.settings.seed, **step, "id": id}
        task.steps.append(_step(task, step_keys, ("steps", index)))
    return task


def _exclusive(registry: Registry, name: Any) -> set[str]:
    return {key for step in step_types(registry, str(name)) for key in step.exclusive}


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


def step_types(registry: Registry, name: Any = None) -> list[StepType]:
    """Every type of step, or those of one name."""
    steps = (plugin for plugin in registry.of_kind(Step.kind) if issubclass(plugin, Step))
    return [step for step in steps if name in (None, step.name)]


def _step(task: Task, step: dict[str, Any], location: Location) -> ParsedStep:
    name = step.pop("type", None)
    if not (isinstance(name, str) and step_types(task.registry, name)):
        cause = 'a step needs a "type".' if name is None else f"no type of step is called '{name}'."
        hint = suggest(str(name), (known.name for known in step_types(task.registry)))
        task.problems.append(((*location, "type"), f"{cause} {hint} {task.registry.advice()}"))
        return ParsedStep(step["id"], "", location, None, ())
    try:
        expanded = task.axes.expand(step, location)
        types = {_step_type(task, name, option.value.get("input")) for option in expanded}
        if len(types) > 1:
            both = " and ".join(sorted(known.takes[0] for known in types))
            raise LocatedError((), f"one {name} cannot take both {both}")
    except LocatedError as error:
        task.problems += [(error.location or location, cause) for cause in error.causes]
        return ParsedStep(step["id"], name, location, step_types(task.registry, name)[0], ())
    plugin = types.pop()
    valid = ((_params(task, plugin, option, location), option) for option in expanded)
    variants = [StepVariant(params, option) for params, option in valid if params is not None]
    return ParsedStep(step["id"], name, location, plugin, variants)


def _step_type(task: Task, name: str, input: Any) -> StepType:
    """The step type of this name that takes what the input makes."""
    earlier = (step for step in reversed(task.steps) if input is None or str(input) == step.id)
    made = next((step.plugin and step.plugin.makes for step in earlier), None)
    namesakes = step_types(task.registry, name)
    fitting = [step for step in namesakes if made in step.takes] or namesakes[:1]
    if fitting[1:] or fitting[0].unavailable():
        try:
            task.registry.find(Step, name)
        except AmuseError as error:
            raise LocatedError((), *error.args) from None
    return fitting[0]


def _params(
    task: Task, plugin: StepType, expanded: ExpandedValue, location: Location
) -> Step[Any] | None:
    scope, stated = Scope(task.registry, task.folder), expanded.value
    try:
        params = plugin.model_validate(stated, context=scope)
    except ValidationError as error:
        problems = _distinct(error)
    else:
        # pydantic turns text from `--set` into plain text, which would forget its folder.
        texts = {key: text for key, text in stated.items() if isinstance(text, CommandLineText)}
        return params.model_copy(update={k: t for k, t in texts.items() if getattr(params, k) == t})
    task.problems += [(expanded.locate(location, p["loc"]), explain(p)) for p in problems]
    # A step whose fault lies elsewhere can still show whether its inputs and columns exist.
    faulty = {problem["loc"][0] if problem["loc"] else None for problem in problems}
    misspelt = (get_close_matches(str(key), plugin.model_fields, 1) for key in faulty)
    if {"id", "input", None, *plugin.essential} & faulty.union(*misspelt):
        return None
    required = (key for key, field in plugin.model_fields.items() if field.is_required())
    rest: dict[str, Any] = {key: [] for key in required if key in faulty}
    rest |= {key: value for key, value in stated.items() if key not in faulty}
    with suppress(ValidationError):
        return plugin.model_validate(rest, context=scope)
    return None


def _distinct(error: ValidationError) -> list[ErrorDetails]:
    """pydantic also calls a list too short when its items were refused."""
    problems = error.errors()
    refused = {p["loc"][:depth] for p in problems for depth in range(len(p["loc"]))}
    return [p for p in problems if p["type"] != "too_short" or p["loc"] not in refused]
