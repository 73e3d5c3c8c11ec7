"""Descriptions of the ways in which a track can be heard: degraded, separated or as it is."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from amuse_py.data.dataset import Loading
from amuse_py.engine.keys import digest, key_of
from amuse_py.plugin import ORIGINAL, Degradation, Separator, State


class Stage(NamedTuple):
    """One copy made by a degradation step."""

    chain: tuple[Degradation, ...]
    copy: int
    seed: int


@dataclass(frozen=True, eq=False)
class Version:
    """A track as its dataset loads it, then degraded by each stage."""

    loading: Loading
    stages: tuple[Stage, ...] = ()

    @cached_property
    def key(self) -> str:
        return key_of(self.loading, self.stages)

    @cached_property
    def identities(self) -> tuple[str, ...]:
        """What each stage's draws derive from. Earlier stages count, so no noise is drawn twice."""
        return tuple(digest(self.stages[: depth + 1]) for depth in range(len(self.stages)))


@dataclass(eq=False)
class Learned:
    """What a separator learns from examples. `Teaching` fills in the key, and later the state."""

    key: str = ""
    state: State | None = None


@dataclass(frozen=True, eq=False)
class Separation:
    method: Separator
    sources: tuple[str, ...]
    seed: int
    learned: Learned | None = None

    @cached_property
    def key(self) -> str:
        """The same for any choice of sources, so that one factorisation serves them all."""
        return key_of(self.method, self.seed, self.learned and self.learned.key)


@dataclass(frozen=True, eq=False)
class Sound:
    """A version of a track, loaded as a recipe wants it, and perhaps one stem of that."""

    version: Version
    loading: Loading = field(default_factory=Loading)
    separation: Separation | None = None
    stem: str = ORIGINAL

    @cached_property
    def mixture_key(self) -> str:
        loading = None if self.loading in (Loading(), self.version.loading) else self.loading
        return digest(self.version.key, loading)

    @cached_property
    def key(self) -> str:
        if self.separation is None or self.stem == ORIGINAL:
            return self.mixture_key
        return digest(self.mixture_key, self.separation.key, self.stem)

    @cached_property
    def mixture(self) -> "Sound":
        return replace(self, separation=None, stem=ORIGINAL)
