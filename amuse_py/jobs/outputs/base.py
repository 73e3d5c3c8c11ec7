"""The base class of per-track outputs, such as vectors or written audio."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.plugin import Floats


class ColumnGroup(NamedTuple):
    """Columns that are computed and stored on their own."""

    key: str
    width: int
    plugin: Any = None


class TrackArgument(NamedTuple):
    """What an output needs to know of one track beyond its audio."""

    key: str
    value: Any


@dataclass
class TrackResult:
    """An output of one track. A column group that failed has an error instead of a block."""

    spans: Floats
    info: dict[str, Any]
    blocks: dict[str, Floats] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


class TrackOutput(ABC):
    """One kind of result, such as the vectors of a degraded stem under one processing."""

    key: str
    audio_spec: AudioSpec
    counted = True
    """Whether the output counts as a run's work. It does not if no task asks for it."""

    @abstractmethod
    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: Any
    ) -> TrackResult: ...

    def audio_specs(self) -> Sequence[AudioSpec]:
        """All the audio that `make` asks for."""
        return [self.audio_spec]

    def is_valid(self, info: dict[str, Any]) -> bool:
        """Whether a cached result is still good, for results that lie outside the store."""
        return True
