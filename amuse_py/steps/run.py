"""The shared state of one run, through which steps ask for work and write files."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial

from amuse_py.data.export import WRITERS, Results
from amuse_py.engine.executor import Executor
from amuse_py.engine.facts import Facts
from amuse_py.engine.fits import FitWork
from amuse_py.engine.journal import Journal
from amuse_py.engine.output import Output
from amuse_py.engine.recipe import Recipe
from amuse_py.engine.searches import SearchWork
from amuse_py.engine.store import Store
from amuse_py.engine.teaching import Teaching
from amuse_py.engine.tracks import TrackWork
from amuse_py.engine.vectors import AudioVectors, ReadyVectors, Vectors
from amuse_py.plugin import Column
from amuse_py.steps.stream import Stream


@dataclass
class Run:
    store: Store
    output: Output
    executor: Executor
    journal: Journal
    axes: Sequence[str] = ()
    """The names of the task's axes; they lead every table."""
    reserved: set[str] = field(default_factory=set)
    """The files that the run is going to write."""
    tables: dict[str, Results] = field(default_factory=dict)
    """Every table written, by its name without the extension: `validation/scores`."""

    def __post_init__(self) -> None:
        self.tracks = TrackWork(self.store, self.executor, self.journal)
        self.teaching = Teaching(self.tracks)
        self.fits = FitWork(self.store, self.executor, self.journal)
        self.searches = SearchWork(self.fits)
        self.facts = Facts(self.tracks)
        self._vectors: dict[Hashable, Vectors] = {}

    def vectors(self, stream: Stream, recipe: Recipe | None, columns: Sequence[Column]) -> Vectors:
        """A stream's tracks as vectors: by the recipe, or as these columns of a ready table.

        The first call, which must come before the per-track work, asks for them.
        """
        make: Callable[[], Vectors] = partial(ReadyVectors, self.tracks, stream.dataset, columns)
        key: Hashable = stream.dataset, tuple(columns)
        if recipe and not stream.is_ready:
            make = partial(AudioVectors, self.tracks, stream.dataset, stream.versions, recipe)
            key = stream.dataset, recipe.key, *(version.key for version in stream.versions)
        if key not in self._vectors:
            self._vectors[key] = make()
        return self._vectors[key]

    def write_table(self, name: str, table: Results) -> None:
        """Write a reserved file in the format that its extension names."""
        stem, _, format = name.rpartition(".")
        leading = [axis for axis in self.axes if axis in table.column_names]
        table = table.select(leading + [c for c in table.column_names if c not in leading])
        self.tables[stem] = table
        with self.output.open(name) as file:
            WRITERS[format](file, table)
