"""The contract of step types, which are what a task file lists."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    NoReturn,
    Protocol,
    TypeVar,
)

import numpy as np
from pydantic import Field

from amuse_py.plugin.audio import Audio, Floats, Ints
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError, Location, suggest
from amuse_py.plugin.findings import Finding
from amuse_py.plugin.kinds.evaluation import ValidationMethod
from amuse_py.plugin.kinds.features import Frames
from amuse_py.plugin.kinds.held_out import HeldOutTracks
from amuse_py.plugin.kinds.learning import Column
from amuse_py.plugin.paths import existing
from amuse_py.plugin.registry import Registry

Seed = Annotated[int, Field(ge=0, lt=1 << 63)]
AxisValues = Mapping[str, str]
"""A combination: its label on each axis."""
Columns = Mapping[str, Any]
"""A table as a list or an array for each column. A single text or number fills its column."""

S = TypeVar("S", bound="Step[Any]")
V = TypeVar("V")
R = TypeVar("R", bound="Run")


class DataType(StrEnum):
    """What one step passes to another."""

    DATASET = "a dataset"
    DEGRADED = "degraded tracks"
    STEMS = "stems"
    FRAMES = "frames"
    VECTORS = "vectors"
    MODEL = "a model"
    VALIDATION = "the scores of a model"
    TABLES = "only tables"


TRACKS = (DataType.DATASET, DataType.DEGRADED)
VECTORIZABLE = (*TRACKS, DataType.STEMS, DataType.FRAMES, DataType.VECTORS)
"""What becomes vectors, by the default extraction and processing where the task names none."""


class Phase(IntEnum):
    """What a step can wait for."""

    HASHES = 1
    """The files are hashed, and nothing is computed yet. `amuse-py check` stops after this."""
    TRACKS = 2
    """The requested work on each track is done."""
    FITS = 3
    """The requested models are fitted, and files may be written."""


class Input(NamedTuple):
    """A key of a step that names an earlier step."""

    location: Location
    id: str | None
    """The id of the step that is read; None means the step before."""
    takes: tuple[DataType, ...]
    whole: bool = False
    """Whether to get a list of whole `PlannedStep`s, instead of one variant's value at a time."""


class Branches(NamedTuple):
    """Several values from `Step.plan`, on an axis that the step itself adds."""

    axis: str
    values: Mapping[str, Any]
    """The value for each label of the axis; None where this variant has no such branch."""


class PlannedVariant(NamedTuple, Generic[S, V]):
    """A step for one combination of its own axes and those of its inputs."""

    axes: AxisValues
    params: S
    value: V


@dataclass(frozen=True, eq=False)
class PlannedStep(Generic[S, V]):
    """A step of a task with all its variants."""

    id: str
    variants: Sequence[PlannedVariant[S, V]]
    axes: Sequence[str]
    """The axes that lead its tables, in the task's order."""
    own_axes: Sequence[str]
    """The axes that come from an `each` in this step."""
    is_last: bool = True
    """Whether no later step reads it, so that its result is of use only as files."""
    seed_axes: Collection[str] = ()
    """The task's axes that change nothing but seeds, and so are repeats."""

    @property
    def values(self) -> list[V]:
        return [variant.value for variant in self.variants]


@dataclass(frozen=True)
class Planning:
    """What a step may know of its task while it is planned."""

    registry: Registry
    folder: Path
    earlier: Mapping[str, DataType | None]
    """What each earlier step makes, by its id; None if its type is unknown."""
    axes: Mapping[str, Sequence[str]]
    """The labels of each axis."""
    columns: Sequence[str]
    """The names and patterns of the dataset columns that any step reads."""
    memory: dict[Hashable, Any]
    list_columns: Mapping[str, str]
    """The `columns` that any step reads as lists, each with its separator."""
    cache: Path
    """The cache folder."""

    def once(self, key: Hashable, make: Callable[[], V]) -> V:
        """`make()`, shared by all variants and steps that ask with this key."""
        if key not in self.memory:
            self.memory[key] = make()
        return self.memory[key]

    def ids(self, makes: DataType) -> list[str]:
        return [id for id, made in self.earlier.items() if made == makes]

    def file(self, name: str, makes: DataType) -> Path:
        """The file meant by a name that could also have been the id of such a step."""
        try:
            return existing(name, self.folder)
        except ValueError as error:
            hint = f" {suggest(name, ids)}" if (ids := self.ids(makes)) else ""
            raise AmuseError(f"no earlier step is called '{name}', and {error}{hint}") from None


class FittedModel(Protocol):
    """The default classifier or regressor after a fit to one target.

    Its predictions have `predicted` (an index of `classes`), `scores` (the chance of each class,
    or a number as the only column) and `confidence`, with an entry for each row.
    """

    @property
    def classes(self) -> Sequence[str]:
        """Empty for a number."""

    @property
    def truth(self) -> Floats:
        """The labels in the form of `scores`."""

    @property
    def held_out(self) -> Any:
        """The prediction of each row by a fit without its group; NaN where there is none."""

    def predict(self, x: Floats) -> Any: ...


def _without_audio(index: int) -> NoReturn:
    raise AmuseError("this step needs audio, but its input is ready vectors")


@dataclass(frozen=True, eq=False)
class TrackVectors:
    """One vector for each track, unless it failed or is silent: the mean of windows and copies."""

    paths: Sequence[str]
    x: Floats
    """Shape (tracks, columns). NaN means missing."""
    columns: tuple[Column, ...]
    groups: Ints
    """Each track's group, numbered from 0 without gaps."""
    column: Callable[[str], Sequence[str]]
    """Each track's cell in a column of the dataset; empty where it is blank."""
    keys: Sequence[Hashable]
    """What each track is known by in any dataset, however its path is written."""
    fit: Callable[[Sequence[str], Ints, Any], FittedModel]
    """Fits `x` to a label for each track (empty for none), given the groups and a `target_type`."""
    queries: "TrackVectors | None" = None
    """The tracks that `with_queries` added to the planned input, with the same columns."""
    recordings: Sequence[Hashable] = ()
    """Copies of one recording have equal values, also among the queries."""
    audio: Callable[[int], Audio] = _without_audio
    """Decodes the track with this index, before any separation."""
    frames: Callable[[int], Mapping[str, Frames]] = _without_audio
    """Computes each feature's values over time for that audio."""


class Run(Protocol):
    """The services of a run that the steps of any package may rely on."""

    def request_vectors(self, tracks: Any) -> Callable[[], TrackVectors]:
        """Request an input's vectors. The function gives them from `Phase.TRACKS` on."""

    def request_held_out(
        self, model: Any, test: Any = None, method: ValidationMethod | None = None, seed: int = 0
    ) -> HeldOutTracks:
        """Request fits of a model among its inputs, on the folds of such a validation.

        `model` may also be a validation, whose own test tracks and folds are then the defaults.
        """

    def reserve(self, *files: str) -> None:
        """Name files in the output folder before the first `yield`, to write them later."""

    def write_columns(self, file: str, blocks: Iterable[Columns]) -> None:
        """Write a reserved table of these blocks of rows, in the format of its extension."""

    def write_playlists(self, stem: str, columns: Columns, tracks: Any) -> None:
        """Write a table that names an input's tracks in `path` as `<stem>.m3u8`.

        A table of predictions gives a ranked playlist for each class, and a table with a column
        `neighbour` one for each `path`. They need no `reserve`.
        """

    def report(self, step: str, *findings: Finding) -> None:
        """Show these findings of the step with this id, from `Phase.FITS` on.

        An `Answer` appears on the terminal and on the report's first screen, and the others in the
        step's section of the report. All are stored in `run.json`.
        """


class Step(Plugin, Generic[R]):
    """A type of step. Its `name` is the `type` in a task file, and its fields are the keys.

    Most new types subclass `VectorStep`. Two types may share a name if they take different inputs.
    """

    kind = "step"

    takes: ClassVar[tuple[DataType, ...]]
    """What `input` may be."""
    makes: ClassVar[DataType] = DataType.TABLES
    tables: ClassVar[Mapping[str, str]] = {}
    """What each of its tables holds, by name. The reference and the report show these words."""
    essential: ClassVar[tuple[str, ...]] = ()
    """The keys without which it cannot be planned. A mistake in any other hides no later one."""
    exclusive: ClassVar[tuple[str, ...]] = ()
    """Keys of which only one may be given, so that `--set` of one removes the others."""

    id: str = Field("step", pattern=r"^\w[\w.-]*$", max_length=100)
    """What other steps and `--set` call it, and its folder in the output. Default: its type."""
    description: str = ""
    """Words for the reader."""
    input: str | None = None
    """The id of the step that it continues from. Default: the step before."""
    seed: Seed = 0
    """Default: the task's."""

    def columns(self) -> Sequence[str]:
        """The dataset columns that it reads. In a table of ready vectors they are no features."""
        return ()

    def list_columns(self) -> Mapping[str, str]:
        """The `columns` whose cells are lists, each with the text that parts their items."""
        return {}

    def inputs(self, planning: Planning) -> Iterable[Input]:
        return [Input(("input",), self.input, self.takes)]

    @abstractmethod
    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> Any:
        """Describe what this variant makes, without computing it. `inputs` go by their keys."""

    def check(self, value: Any) -> None:
        """Raise a problem of the planned value that need not keep later steps from planning."""

    @classmethod
    def headings(cls, step: PlannedStep[Any, Any]) -> Collection[str]:
        """Columns of its tables whose names no axis may have, beyond the usual ones."""
        return ()

    @classmethod
    def details(cls, step: PlannedStep[Any, Any]) -> Iterable[str]:
        """A few words each on what it holds, for `check` and the report."""
        return ()

    @classmethod
    @abstractmethod
    def run(cls, step: PlannedStep[Any, Any], run: R) -> Iterator[Phase]:
        """Request work for all variants, yield each `Phase` to wait for it, and write the files.

        All steps request before any work starts, so a track is decoded once for all of them.
        """


class VectorStep(Step[Run]):
    """A step that makes tables from the vectors of its input's tracks."""

    takes = VECTORIZABLE

    write: Literal["m3u"] | None = None
    """Also write each table of tracks as playlists."""

    @abstractmethod
    def compute(self, tracks: TrackVectors, rng: np.random.Generator) -> Mapping[str, Columns]:
        """Each of `tables` by name. The framework adds the axes, and writes `<id>/<name>.csv`."""

    def findings(self, tables: Mapping[str, Columns], axes: AxisValues) -> Iterable[Finding]:
        """What to tell the reader about the tables of one combination, as in `Run.report`."""
        return ()

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> Any:
        inputs["input"].require_columns(*self.columns())
        return inputs["input"].vectorized(planning.registry)

    @classmethod
    def run(cls, step: PlannedStep[Any, Any], run: Run) -> Iterator[Phase]:
        loaders = [run.request_vectors(tracks) for tracks in step.values]
        files = {name: f"{step.id}/{name}.csv" for name in cls.tables}
        run.reserve(*files.values())
        yield Phase.FITS
        results = [
            (axes, params.compute(load(), np.random.default_rng(params.seed)))
            for (axes, params, _), load in zip(step.variants, loaders, strict=True)
        ]
        for name, file in files.items():
            run.write_columns(file, ({**axes, **tables[name]} for axes, tables in results))
        for (axes, params, tracks), (_, tables) in zip(step.variants, results, strict=True):
            run.report(step.id, *params.findings(tables, axes))
            for name in (name for name in files if params.write and "path" in tables[name]):
                run.write_playlists(f"{step.id}/{name}", {**axes, **tables[name]}, tracks)
