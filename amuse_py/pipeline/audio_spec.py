"""Says which audio of a track is meant: how it is loaded, degraded and separated."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from amuse_py.audio.loading import Excerpt
from amuse_py.cache.digests import digest
from amuse_py.cache.keys import key_of
from amuse_py.data.dataset import LoadOptions, Track
from amuse_py.plugin import ORIGINAL, Degradation, Separator, StemReader
from amuse_py.plugin.state import Fitted


class DegradationChain(NamedTuple):
    """The degradations that one step applies, and which of its random copies this is."""

    degradations: tuple[Degradation, ...]
    copy: int
    seed: int


@dataclass(frozen=True, eq=False)
class CopySpec:
    """One copy of a track: as its dataset loads it, then degraded by each chain."""

    loading: LoadOptions
    chains: tuple[DegradationChain, ...] = ()

    @cached_property
    def key(self) -> str:
        return key_of(self.loading, self.chains)

    def within(self, excerpt: Excerpt | None) -> "CopySpec":
        """This copy of no more than an excerpt, as a model that learnt from those wants it."""
        loaded = self.loading.excerpt
        if excerpt is None or (loaded and loaded.seconds <= excerpt.seconds):
            return self
        return replace(self, loading=self.loading.model_copy(update={"excerpt": excerpt}))

    @cached_property
    def seed_keys(self) -> tuple[str, ...]:
        """What seeds each chain's draws. Earlier chains count, so no noise is drawn twice."""
        return tuple(digest(self.chains[: depth + 1]) for depth in range(len(self.chains)))


@dataclass(frozen=True, eq=False)
class Separation:
    method: Separator
    sources: tuple[str, ...]
    seed: int
    fitted: Fitted | None = None

    @cached_property
    def key(self) -> str:
        """The key leaves out the sources, so that one factorisation serves any choice."""
        return key_of(self.method, self.seed, self.fitted and self.fitted.key)


@dataclass(frozen=True, eq=False)
class AudioSpec:
    """A copy of a track, loaded as a recipe wants it, and perhaps one stem of that."""

    copy_spec: CopySpec
    loading: LoadOptions = field(default_factory=LoadOptions)
    separation: Separation | None = None
    stem: str = ORIGINAL

    @cached_property
    def mixture_key(self) -> str:
        loading = None if self.loading in (LoadOptions(), self.copy_spec.loading) else self.loading
        return digest(self.copy_spec.key, loading)

    @cached_property
    def key(self) -> str:
        if self.separation is None or self.stem == ORIGINAL:
            return self.mixture_key
        return digest(self.mixture_key, self.separation.key, self.stem)

    @cached_property
    def mixture(self) -> "AudioSpec":
        return replace(self, separation=None, stem=ORIGINAL)

    @cached_property
    def reader(self) -> StemReader | None:
        """The separator, if this audio is a stem that it reads from a file."""
        method = self.separation and self.separation.method
        is_read = self.stem != ORIGINAL and not self.copy_spec.chains
        return method if is_read and isinstance(method, StemReader) else None

    def stem_file(self, track: Track) -> str | None:
        """The file that holds this stem of a track, unless the stem is computed."""
        if self.reader and track.files and not track.generated:
            return self.reader.file(Path(track.files[0]), self.stem)
        return None
