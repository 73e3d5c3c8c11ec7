"""The contract for ready models that tag audio with no training."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from amuse_py.plugin.kinds.features import FrameFeature


class Tagger(FrameFeature):
    """A feature whose columns are the scores of tags, from 0 to 1, and NaN where it has no answer.

    A package offers it to `classify` and `load_model` through the hook `amuse_models`.
    """

    may_be_missing = True
    seconds: ClassVar[float]
    """The length of the windows that it tags."""

    @abstractmethod
    def categories(self) -> Mapping[str, Sequence[str]]:
        """The tags of each category, such as genre or mood, in the order of the columns."""

    def columns(self) -> Sequence[str]:
        return [tag for tags in self.categories().values() for tag in tags]
