"""A recipe: everything that turns audio into the vectors that a model reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amuse_py.cache.digests import digest
from amuse_py.cache.keys import key_of
from amuse_py.data.dataset import LoadOptions
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec, Separation
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.silence import Silent
from amuse_py.plugin import (
    ORIGINAL,
    AmuseError,
    Column,
    Feature,
)


def distinct_columns(
    features: Sequence[Feature], columns: Sequence[Sequence[str]]
) -> list[list[str]]:
    """Each feature's columns. Where two share one, their differing parameters are added."""
    uses = Counter(name for names in columns for name in names)
    distinct = []
    for feature, names in zip(features, columns, strict=True):
        differing = []
        if any(uses[name] > 1 for name in names):
            pairs = zip(features, columns, strict=True)
            rivals = [rival.spec() for rival, theirs in pairs if set(theirs) & set(names)]
            differing = [
                f"{key}={value}"
                for key, value in feature.spec().items()
                if any(rival.get(key) != value for rival in rivals)
            ]
        distinct.append([f"{name}[{' '.join(differing)}]" if differing else name for name in names])
    check_distinct(name for names in distinct for name in names)
    return distinct


def check_distinct(columns: Iterable[str]) -> None:
    for name, count in Counter(columns).items():
        if count > 1:
            raise AmuseError(f"the column {name} would occur twice. Remove the repeated item.")


@dataclass(frozen=True, eq=False)
class Recipe:
    loading: LoadOptions
    separation: Separation | None
    features: tuple[Feature, ...]
    processing: Processing
    sound_checks: tuple[Feature, ...] = ()
    """Sound checks change no vector, and only decide where a model gives no answer."""

    @property
    def stems(self) -> tuple[str, ...]:
        return self.separation.sources if self.separation else (ORIGINAL,)

    def parts(self) -> list[Any]:
        """Every plugin and value among its parameters."""
        method = [self.separation.method] if self.separation else []
        plugins = *method, *self.features, self.processing, *self.sound_checks
        return [part for plugin in plugins for part in plugin.parts()]

    def audio_specs(self, copy_spec: CopySpec) -> list[AudioSpec]:
        copy_spec = copy_spec.within(self.loading.excerpt)
        return [AudioSpec(copy_spec, self.loading, self.separation, stem) for stem in self.stems]

    @cached_property
    def undegraded(self) -> list[AudioSpec]:
        return self.audio_specs(CopySpec(self.loading))

    @cached_property
    def profiling(self) -> "Recipe":
        """The recipe of each row's sound profile: whether it is silent, and the checks' scores."""
        features = Silent(kept=self.processing.keep_silence), *self.sound_checks
        return Recipe(self.loading, None, features, self.processing)

    @cached_property
    def feature_columns(self) -> list[list[str]]:
        return distinct_columns(self.features, [self.processing.columns(f) for f in self.features])

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(f"{stem}.{name}" if len(self.stems) > 1 else name, stem)
            for stem in self.stems
            for names in self.feature_columns
            for name in names
        )

    @cached_property
    def column_features(self) -> list[str]:
        """The feature that each column comes from, after its stem if there are several."""
        names = distinct_columns(self.features, [[feature.name] for feature in self.features])
        return [
            f"{stem}.{name}" if len(self.stems) > 1 else name
            for stem in self.stems
            for (name,), columns in zip(names, self.feature_columns, strict=True)
            for _ in columns
        ]

    @cached_property
    def feature_keys(self) -> list[str]:
        return [key_of(feature) for feature in self.features]

    @cached_property
    def processing_key(self) -> str:
        return key_of(self.processing)

    @cached_property
    def key(self) -> str:
        separation = self.separation and self.separation.key
        return digest(self.loading, separation, self.stems, self.feature_keys, self.processing_key)
