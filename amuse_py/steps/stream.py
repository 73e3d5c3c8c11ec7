"""What flows from step to step: tracks, and all that is to be done to them."""

from dataclasses import dataclass
from functools import cached_property

from amuse_py.data.dataset import Dataset
from amuse_py.engine.recipe import Recipe
from amuse_py.engine.sound import Separation, Version
from amuse_py.plugin import Column, Feature
from amuse_py.taskfile.models import ExtractionKeys


@dataclass(frozen=True, eq=False)
class Stream:
    """A description only; the engine does the work."""

    dataset: Dataset
    versions: tuple[Version, ...]
    separation: Separation | None = None
    examples: Dataset | None = None
    """What the separator learns from."""
    extraction: ExtractionKeys | None = None
    recipe: Recipe | None = None

    @property
    def is_ready(self) -> bool:
        """Whether the vectors come from a table."""
        return self.dataset.features is not None

    @property
    def columns(self) -> tuple[Column, ...]:
        if self.recipe:
            return self.recipe.columns
        names = self.dataset.features or ()
        # Written vectors of several stems have a stem before every name: `drums.mfcc_1`.
        if all("." in name for name in names):
            return tuple(Column(name, name.partition(".")[0]) for name in names)
        return tuple(map(Column, names))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The extraction's single features, each on its grid."""
        named = self.extraction.features if self.extraction else ()
        return tuple(
            dict.fromkeys(f for item in named for f in item.on_grid(self.extraction).expanded())
        )
