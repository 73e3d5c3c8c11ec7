"""What every type of step has in common."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

from amuse_py.engine.output import file_name, unique_names
from amuse_py.plugin import AmuseError, InvalidInputError, abridge, suggest
from amuse_py.plugin.paths import existing
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.taskfile.axes import MOST_COMBINATIONS, TOO_MANY, Labels, PlacedError, join
from amuse_py.taskfile.models import StepKeys
from amuse_py.taskfile.task import Choice, StepText, Task

K = TypeVar("K", bound=StepKeys)
V = TypeVar("V")


class Instance(NamedTuple, Generic[K, V]):
    """A step for one combination of its own axes and those of its inputs."""

    labels: Labels
    keys: K
    value: V


class Reference(NamedTuple):
    """A key that names an earlier step. `None` for the id means the step before."""

    key: str
    id: str | None
    takes: tuple[str, ...]
    """The types of step that will do."""


TRACKS = ("dataset", "degradation")
MODELS = ("training", "optimization")


@contextmanager
def blaming(*place: str | int) -> Iterator[None]:
    """Put an error at this key of the step."""
    try:
        yield
    except AmuseError as error:
        raise PlacedError(place, *error.args) from error


def refuse_repeats(key: str, names: Iterable[str]) -> None:
    """Results go by these names, so two of one name would be taken for one."""
    for name, count in Counter(names).items():
        if count > 1:
            raise PlacedError((key,), f"{name} is listed twice. Remove one.")


def audio_only(stream: Stream) -> Stream:
    if stream.is_ready:
        raise PlacedError(("input",), "this step needs audio, but its input is ready vectors")
    return stream


@dataclass
class Step(Generic[K, V]):
    """A run calls `want_tracks`, `check`, `want_fits` and `write`, in that order."""

    takes: ClassVar[tuple[str, ...]] = ()

    text: StepText
    task: Task
    earlier: Sequence["Step[Any, Any]"]

    def __post_init__(self) -> None:
        self.instances: list[Instance[K, V]] = []
        self.consumed = False

    @property
    def id(self) -> str:
        return self.text.id

    def references(self, keys: K) -> Iterable[Reference]:
        return [Reference("input", keys.input, self.takes)]

    def make(self, keys: K, inputs: Mapping[str, Any]) -> V:
        """What the step passes on, given the value of each step that it refers to."""
        raise NotImplementedError

    def faults(self, keys: K, value: V) -> None:
        """Raise any problem that need not keep later steps from showing theirs."""

    def branch(self, value: V) -> Iterable[tuple[Labels, V]]:
        """The value itself, or several on an axis that the step adds."""
        return [({}, value)]

    def axes(self) -> set[str]:
        """The axes that lead its tables."""
        return {axis for instance in self.instances for axis in instance.labels}

    def headings(self) -> set[str]:
        """Columns of its tables that are not among `RESULT_COLUMNS`, which no axis ever has."""
        return set()

    def want_tracks(self, run: Run) -> None:
        """Ask for per-track results and reserve the names of files."""

    def check(self, run: Run) -> None:
        """Refuse what shows only once the tracks' content is known."""

    def want_fits(self, run: Run) -> None:
        """Ask for models, now that the vectors exist."""

    def write(self, run: Run) -> None:
        """Write the results."""

    def build(self) -> None:
        """Make every instance, and add every problem to the task's."""
        for choice in self.text.choices:
            with self.reporting(choice):
                for labels, inputs in self.inputs(choice):
                    with self.reporting(choice):
                        self._add(labels, cast(K, choice.keys), inputs)
            if len(self.instances) > MOST_COMBINATIONS:
                self.task.problems.append((self.text.place, TOO_MANY))
                self.instances.clear()
                return
        for axis in sorted(self.axes() & self.headings()):
            cause = f"'{self.id}' writes a column '{axis}'. Name this axis otherwise with \"as\"."
            self.task.problems.append((self.task.axes.known[axis].place, cause))
        self.instances.sort(key=self._position)

    def _add(self, labels: Labels, keys: K, inputs: Mapping[str, Any]) -> None:
        for more, value in self.branch(self.make(keys, inputs)):
            every = {**labels, **more}
            ordered = {axis: every[axis] for axis in self.task.axes.known if axis in every}
            self.instances.append(Instance(ordered, keys, value))
            self.faults(keys, value)

    def _position(self, instance: Instance[K, V]) -> list[int]:
        """Axes come in the order of the task, and the first one varies slowest."""
        return [
            axis.labels.index(instance.labels[name]) if name in instance.labels else -1
            for name, axis in self.task.axes.known.items()
        ]

    def inputs(self, choice: Choice) -> list[tuple[Labels, dict[str, Any]]]:
        """Every combination of the instances of the steps that a choice refers to."""
        combinations: list[tuple[Labels, dict[str, Any]]] = [(choice.variant.labels, {})]
        for reference in self.references(cast(K, choice.keys)):
            values = []
            with self.reporting(choice):
                values = [(i.labels, i.value) for i in self.resolve(reference).instances]
            combinations = [
                (labels, {**inputs, reference.key: value})
                for labels, inputs, value in join(combinations, values)
            ]
        return combinations

    def resolve(self, reference: Reference) -> "Step[Any, Any]":
        key, id, takes = reference
        step = self.earlier[-1] if id is None and self.earlier else self.find(id)
        fitting = [step.id for step in self.earlier if step.text.type in takes]
        choices = f": {abridge(fitting)}." if fitting else ", and add one before this."
        needs = f"Name a {' or '.join(takes)} step{choices}"
        if step is None and id is None:
            raise PlacedError((), "this step has no input. Put a dataset step before it.")
        if step is None:
            hint = suggest(str(id), fitting) if fitting else needs
            raise PlacedError((key,), f"no earlier step is called '{id}'. {hint}")
        if step.text.type and step.text.type not in takes:
            which = f"'{id}' is" if id else f"it defaults to the step before, '{step.id}', which is"
            raise PlacedError((key,), f"{which} a {step.text.type} step. {needs}")
        step.consumed = True
        return step

    def find(self, id: str | None) -> "Step[Any, Any] | None":
        return next((step for step in self.earlier if step.id == id), None)

    def file(self, name: str, type: str) -> Path:
        """The file meant by a name that is not the id of a step of this type."""
        try:
            return existing(name, self.task.folder)
        except ValueError as error:
            ids = [step.id for step in self.earlier if step.text.type == type]
            hint = f" {suggest(name, ids)}" if ids else ""
            raise AmuseError(f"no earlier step is called '{name}', and {error}{hint}") from None

    @contextmanager
    def reporting(self, choice: Choice) -> Iterator[None]:
        try:
            with blaming():
                yield
        except PlacedError as error:
            place = choice.variant.place(self.text.place, error.place)
            self.task.problems += [(place, cause) for cause in error.causes]

    @contextmanager
    def located(self) -> Iterator[None]:
        """Put an error that shows only after planning at this step."""
        try:
            yield
        except AmuseError as error:
            place = self.task.document.locate(self.text.place)
            raise InvalidInputError(*(f"{place}: {cause}" for cause in error.args)) from error

    def format(self, keys: Any, default: str) -> str | None:
        """The format to write in: the one asked for, or the default if nothing reads the step."""
        return keys.write or (None if self.consumed else default)

    @property
    def extension(self) -> str:
        """That of the table whose format `write` names."""
        keys: Any = self.instances[0].keys
        return keys.write or "csv"

    def folders(self) -> list[str]:
        """A folder for each instance, ending in a slash; empty without axes."""
        names = [file_name(",".join(instance.labels.values())) for instance in self.instances]
        return [
            f"{name}/" if i.labels else ""
            for name, i in zip(unique_names(names), self.instances, strict=True)
        ]
