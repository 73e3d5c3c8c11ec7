"""The contract of sources, which list or generate tracks, and the file readers that plugins get."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from amuse_py.plugin.audio import Audio
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError


class Host(Protocol):
    """The framework's file readers, for plugins that need audio or tables."""

    def read_audio(self, path: Path) -> Audio:
        """A file's audio. The latest few files are remembered."""

    def read_dataset(self, table: Path) -> Sequence[tuple[Path, Mapping[str, str]]]:
        """Each audio file of a dataset table, with the cells of its row as text."""


@dataclass(frozen=True)
class Item:
    """A track that a source offers."""

    name: str
    """What results show as its `path`; unique within the source."""
    files: tuple[Path, ...]
    """The audio files that it is made of."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """The item's labels and other columns."""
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
