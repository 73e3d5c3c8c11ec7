"""The contracts for ready models, which answer with no training."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from amuse_py.plugin.audio import Floats
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.kinds.features import Feature, FrameFeature


class ReadyModel(Plugin):
    """Features, and a fixed function from their values to answers.

    A package offers it to `classify` and `load_model` through the hook `amuse_models`. The cache
    holds its features as it does those of any task, so that each serves the other.
    """

    seconds: ClassVar[float]
    """The length of a timeline's windows."""
    gives_tags: ClassVar[bool] = False
    """Whether several classes of a category may hold at once, or none. Tables list the best."""
    sound_checks: ClassVar[Sequence[str | Feature]] = ()
    """As in an extraction step: `non_music` withholds the answers for noise and speech."""

    @abstractmethod
    def categories(self) -> Mapping[str, Sequence[str]]:
        """The classes of each category, such as genre or mood. A number has none."""

    @abstractmethod
    def features(self, timeline: bool) -> Sequence[Feature]:
        """The features that it reads of a whole track, or of each window of a timeline."""

    @abstractmethod
    def scores(self, values: Sequence[Floats]) -> Sequence[Floats]:
        """From rows of each feature's values, rows of each category's scores from 0 to 1.

        A number has two columns: the number and its confidence. NaN stands for no answer.
        """


class Tagger(FrameFeature, ReadyModel):
    """A ready model that is one feature, whose columns are the scores of its categories' tags."""

    may_be_missing = True
    gives_tags = True

    def columns(self) -> Sequence[str]:
        return [tag for tags in self.categories().values() for tag in tags]

    def features(self, timeline: bool) -> Sequence[Feature]:
        return [self]

    def scores(self, values: Sequence[Floats]) -> Sequence[Floats]:
        ends = np.cumsum([len(tags) for tags in self.categories().values()])
        return np.split(values[0], ends[:-1], axis=1)
