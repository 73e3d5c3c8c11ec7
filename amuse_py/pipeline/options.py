"""The keys of separation, extraction and processing, as steps and Python functions share them."""

from collections.abc import Callable, Iterable
from typing import Literal

from pydantic import Field

from amuse_py.data.dataset import UNCHANGED, LoadOptions
from amuse_py.pipeline.audio_spec import Separation
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import (
    ORIGINAL,
    Feature,
    FeatureOrSet,
    LocatedError,
    Many,
    Parameters,
    Processor,
    Registry,
    Separator,
    Statistic,
    StemReader,
    Window,
    named,
    suggest,
)


class SeparationOptions(Parameters):
    method: Separator = named("learned_mask")
    """The separator."""
    sources: Many[str] = Field(("drums", "harmonic"), min_length=1)
    """The stems to pass on; `original` is the unseparated track."""

    def separation(self, seed: int, learned: Iterable[str] = ()) -> Separation:
        """Refuse a source that the method neither knows nor has `learned` from examples."""
        offered = [ORIGINAL, *self.method.sources(None), *learned]
        for index, source in enumerate(self.sources):
            if source not in offered and not isinstance(self.method, StemReader):
                cause = f"{self.method.name} cannot separate '{source}'. {suggest(source, offered)}"
                raise LocatedError(("sources", index), cause)
        return Separation(self.method, tuple(dict.fromkeys(self.sources)), seed)


class ExtractionOptions(Parameters):
    features: Many[FeatureOrSet] = named("recommended", min_length=1)
    """Features and sets of features."""
    sample_rate: int = Field(22050, ge=1000, le=384_000)
    """The rate in Hz for features that do not fix their own."""
    frame: int = Field(2048, ge=16, le=1 << 22)
    """The frame length in samples, likewise."""
    hop: int = Field(512, ge=1, le=1 << 22)
    """The step between frames in samples, likewise."""
    sound_checks: Many[Feature] = named("non_music")
    """Per-track features that score kinds of sound from 0 to 1. A model gives no answer where a
    score passes 0.5, unless a training class had such sound. `[]` leaves only the distance."""

    def expanded(self) -> tuple[Feature, ...]:
        """The single features, each with its rate, frame and hop."""
        features = (f for item in self.features for f in item.on_grid(self).expanded())
        return tuple(dict.fromkeys(features))


class ProcessingOptions(Parameters):
    apply: Many[Processor] = ()
    """Processors that select or change frames, in order."""
    window: Window | None = None
    """The windows, such as `{"seconds": 4, "hop_seconds": 2}`. Default: the whole track."""
    statistics: Many[Statistic] = named(["mean", "std"], min_length=1)
    """How the frames of a window are summarised."""
    track_features: Literal["window", "track"] = "window"
    """What a per-track value, such as the tempo, describes: each `window`, or the whole `track`."""
    keep_silence: bool = False
    """Let features hear the silence before, after and inside a track. By default it is cut out."""

    def processing(self, make_feature: Callable[[str, str], Feature]) -> Processing:
        """`make_feature` gets a plugin's name and that of a feature which it consults."""
        plugins = [*self.apply, *([self.window] if self.window else [])]
        needed = {name: make_feature(p.name, name) for p in plugins for name in p.needs()}
        keys = {key: getattr(self, key) for key in ProcessingOptions.model_fields}
        return Processing(**keys, needed=needed)


def make_recipe(
    registry: Registry,
    loading: LoadOptions = UNCHANGED,
    separation: Separation | None = None,
    extraction: ExtractionOptions | None = None,
    processing: ProcessingOptions | None = None,
) -> Recipe:
    """The recipe of these options; None stands for the defaults."""
    grid = extraction or registry.parameters(ExtractionOptions)
    options = processing or registry.parameters(ProcessingOptions)
    processed = options.processing(lambda _, name: registry.make(Feature, name).on_grid(grid))
    recipe = Recipe(loading, separation, grid.expanded(), processed, grid.sound_checks)
    _ = recipe.columns  # A clash of names shows now, before any work.
    return recipe
