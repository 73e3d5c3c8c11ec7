"""The contract of separators, which split audio into stems."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from amuse_py.plugin.audio import Audio
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError
from amuse_py.plugin.state import State, StateError


class Separator(Plugin):
    """Splits audio into stems."""

    kind = "separator"

    remainders: ClassVar[Mapping[str, str]] = {"harmonic": "drums"}
    """Sources that are whatever another leaves, so that scoring needs only that one's reference."""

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


class StemReader(Separator):
    """A separator whose stems exist as files. It names them, and the framework reads them."""

    @abstractmethod
    def file(self, track: Path, source: str) -> str:
        """The absolute path of a stem of the whole of this file."""

    def check_stem(self, stem: Audio, track: Audio) -> None:
        """Raise `AmuseError` if a stem is evidently not this track's. Both have one shape."""

    def sources(self, state: State | None) -> Sequence[str]:
        """It lists no source, since it takes any for which there are files."""
        return ()

    def separate(
        self, audio: Audio, sources: Sequence[str], state: State | None, rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        raise AmuseError(
            f"{self.name} reads the stems of files, so it has none for samples in memory, "
            "or for audio that is generated or changed"
        )
