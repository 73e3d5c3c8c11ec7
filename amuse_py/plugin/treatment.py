"""Contracts for what makes or changes audio: sources, degradations and separators."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from amuse_py.plugin.audio import Audio, Floats
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError
from amuse_py.plugin.state import State, StateError

Drawn = dict[str, Any]
"""The random choices of one application: a few JSON values, recorded with the result."""


class Host(Protocol):
    """What the framework lends to plugins."""

    def read_audio(self, path: Path) -> Audio:
        """A file's audio. The latest few files are remembered."""

    def read_dataset(self, table: Path) -> Sequence[tuple[Path, Mapping[str, str]]]:
        """Each audio file of a dataset table, with the cells of its row as text."""


class Degradation(Plugin):
    """Changes audio at its own rate and channels: any length from one sample, silence included."""

    kind = "degradation"

    def draw(self, rng: np.random.Generator) -> Drawn:
        """Make every random choice, a seed for noise included."""
        return {}

    @abstractmethod
    def apply(self, audio: Audio, drawn: Drawn, host: Host) -> Audio:
        """The degraded audio, the same for the same arguments. It may exceed full scale."""

    def move(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        """Where moments of the input, in seconds, lie in the output."""
        return times


class Separator(Plugin):
    """Splits audio into stems."""

    kind = "separator"

    @abstractmethod
    def sources(self, state: State | None) -> Sequence[str]:
        """The stems that it can give. `state` is what `learn` returned, if it was called."""

    @abstractmethod
    def separate(
        self, audio: Audio, sources: Sequence[str], state: State | None, rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        """Each of `sources`, with the input's rate, channels and length; silent if absent."""

    def learn(self, examples: Iterable[tuple[str, Audio]], rng: np.random.Generator) -> State:
        """Learn to give each label of `examples` as a source. Most separators cannot."""
        raise AmuseError(f"{self.name} cannot learn from examples")

    def check(self, state: State) -> None:
        """Raise `StateError` unless learned state read from a file is safe to separate with."""
        raise StateError(f"{self.name} has no learned state")


@dataclass(frozen=True)
class Item:
    """A track that a source offers."""

    name: str
    """What results show as its `path`; unique within the source."""
    files: tuple[Path, ...]
    """The audio files that it is made of."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """Its labels and other columns."""
    recipe: Mapping[str, Any] | None = None
    """JSON values from which `Source.render` makes it; None if it simply is its one file."""


@dataclass(frozen=True)
class Listing:
    items: Sequence[Item]
    notes: Sequence[str] = ()
    """What the user should know about how the items were chosen."""


class Source(Plugin):
    """Lists the tracks of a dataset, and makes the audio of generated ones."""

    kind = "source"

    @abstractmethod
    def items(self, host: Host, rng: np.random.Generator) -> Listing: ...

    def render(self, recipe: Mapping[str, Any], parts: Sequence[Audio]) -> Audio:
        """An item's audio, which must depend only on its recipe and its decoded files."""
        raise AmuseError(f"{self.name} gave an item a recipe but cannot render it")
