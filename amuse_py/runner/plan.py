"""Joins each step of a task to its inputs, and plans a variant for each combination of axes."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from amuse_py.plugin import (
    AxisValues,
    Branches,
    Input,
    LocatedError,
    PlannedStep,
    Planning,
    Step,
    abridge,
    error_at,
    suggest,
)
from amuse_py.plugin.kinds.steps import PlannedVariant
from amuse_py.taskfile.axes import MAX_COMBINATIONS, TOO_MANY, join
from amuse_py.taskfile.task import ParsedStep, StepVariant, Task, step_types

Planned: TypeAlias = PlannedStep[Any, Any]


def plan_steps(task: Task, cache: Path) -> list[Planned]:
    """Read the task's tables and plan its steps. Every problem of the task is raised at once."""
    planner = _Planner(task, cache)
    for parsed in task.steps:
        planner.add(parsed)
    task.refuse_if_invalid()
    return [replace(step, is_last=step.id not in planner.read) for _, step in planner.steps]


class _Planner:
    def __init__(self, task: Task, cache: Path) -> None:
        self.task, self.cache = task, cache
        self.steps: list[tuple[ParsedStep, Planned]] = []
        self.read: set[str] = set()
        """The ids of the steps that a later one reads."""
        variants = [variant.params for step in task.steps for variant in step.variants]
        self.columns = [name for params in variants for name in params.columns()]
        self.lists = dict(pair for params in variants for pair in params.list_columns().items())
        self.memory: dict[Hashable, Any] = {}

    def add(self, parsed: ParsedStep) -> None:
        """An invalid step has no variants, but later steps can still name it."""
        task, known = self.task, self.task.axes.known
        earlier = {step.id: step.plugin.makes if step.plugin else None for step, _ in self.steps}
        labels = {name: axis.labels for name, axis in known.items()}
        shared = self.columns, self.memory, self.lists, self.cache
        planning = Planning(task.registry, task.folder, earlier, labels, *shared)
        variants: list[PlannedVariant[Any, Any]] = []
        used: set[str] = set()
        for variant in parsed.variants:
            with self._collect_errors(parsed, variant):
                for axes, inputs in self._inputs(parsed, variant, planning, used):
                    with self._collect_errors(parsed, variant):
                        variants += self._variants(parsed, variant.params, axes, inputs, planning)
            if len(variants) > MAX_COMBINATIONS:
                task.problems.append((parsed.location, TOO_MANY))
                variants.clear()
                break
        variants.sort(key=self._position)
        used.update(*(variant.axes for variant in variants))
        own_axes = dict.fromkeys(
            axis for variant in parsed.variants for axis in variant.expanded.axes
        )
        leading = [axis for axis in known if axis in used]
        step = PlannedStep(
            parsed.id, variants, leading, list(own_axes), seed_axes=task.axes.of_seeds
        )
        for axis in sorted(
            used.intersection(parsed.plugin.headings(step) if parsed.plugin else ())
        ):
            cause = f"'{step.id}' writes a column '{axis}'. Name this axis otherwise with \"as\"."
            task.problems.append((known[axis].location, cause))
        self.steps.append((parsed, step))

    def _variants(
        self,
        parsed: ParsedStep,
        params: Step[Any],
        axes: AxisValues,
        inputs: Mapping[str, Any],
        planning: Planning,
    ) -> Iterator[PlannedVariant[Any, Any]]:
        value = params.plan(inputs, planning)
        branches = [(axes, value)]
        if isinstance(value, Branches):
            self.task.axes.add(value.axis, tuple(value.values), parsed.location)
            branches = [
                ({**axes, value.axis: label}, branch)
                for label, branch in value.values.items()
                if branch is not None
            ]
        for labels, branch in branches:
            ordered = {axis: labels[axis] for axis in self.task.axes.known if axis in labels}
            yield PlannedVariant(ordered, params, branch)
            params.check(branch)

    def _position(self, variant: PlannedVariant[Any, Any]) -> list[int]:
        """Axes come in the order of the task, and the first one varies slowest."""
        return [
            axis.labels.index(variant.axes[name]) if name in variant.axes else -1
            for name, axis in self.task.axes.known.items()
        ]

    def _inputs(
        self, parsed: ParsedStep, variant: StepVariant, planning: Planning, used: set[str]
    ) -> list[tuple[AxisValues, dict[str, Any]]]:
        """Every combination of the inputs' variants. A whole input adds its axes to `used`."""
        combinations: list[tuple[AxisValues, dict[str, Any]]] = [(variant.expanded.axes, {})]
        wholes: dict[str, list[Planned]] = defaultdict(list)
        for input in variant.params.inputs(planning):
            key, values = ".".join(map(str, input.location)), []
            with self._collect_errors(parsed, variant):
                step = self._resolve(parsed, input)
                values = [(planned.axes, planned.value) for planned in step.variants]
                if input.whole and values:
                    wholes[key].append(step)
                    used.update(step.axes)
                    values = [({}, wholes[key])]
            pairs = join(combinations, values)
            combinations = [(axes, {**inputs, key: value}) for axes, inputs, value in pairs]
        return combinations

    def _resolve(self, parsed: ParsedStep, input: Input) -> Planned:
        id, takes, registry = input.id, input.takes, self.task.registry
        if input.location == ("input",):  # A namesake would have taken other inputs.
            takes = tuple(
                made for namesake in step_types(registry, parsed.type) for made in namesake.takes
            )
        named = (pair for pair in self.steps if pair[0].id == id)
        earlier = self.steps[-1] if id is None and self.steps else next(named, None)
        fitting = [step.id for step, _ in self.steps if step.plugin and step.plugin.makes in takes]
        # A type that starts something comes before one that only passes it on.
        types = sorted(step_types(registry), key=lambda step: step.makes in step.takes)
        makers = (step for made in takes for step in types if step.makes == made)
        choices = f": {abridge(fitting)}." if fitting else ", and add one before this."
        needs = f"Name a {' or '.join(dict.fromkeys(step.name for step in makers))} step{choices}"
        if earlier is None and id is None:
            raise LocatedError((), "this step has no input. Put a dataset step before it.")
        if earlier is None:
            hint = suggest(str(id), fitting) if fitting else needs
            raise LocatedError(input.location, f"no earlier step is called '{id}'. {hint}")
        source, step = earlier
        if source.plugin and source.plugin.makes not in takes:
            which = f"'{id}' is" if id else f"it defaults to the step before, '{step.id}', which is"
            kind = f"a {source.type} step"
            if len(step_types(registry, source.type)) > 1:
                kind += f" of {source.plugin.takes[0]}"
            raise LocatedError(input.location, f"{which} {kind}. {needs}")
        self.read.add(step.id)
        return step

    @contextmanager
    def _collect_errors(self, parsed: ParsedStep, variant: StepVariant) -> Iterator[None]:
        try:
            with error_at():
                yield
        except LocatedError as error:
            location = variant.expanded.locate(parsed.location, error.location)
            self.task.problems += [(location, cause) for cause in error.causes]
