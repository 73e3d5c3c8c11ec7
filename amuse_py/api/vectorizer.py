"""A scikit-learn transformer from paths to vectors."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from amuse_py.api.arrays import Spec, Specs, recipe_of
from amuse_py.api.plugins import PathLike
from amuse_py.api.vectors import check_failures, dataset_vectors
from amuse_py.data.dataset import from_files
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Floats, InvalidInputError
from amuse_py.runner.options import Options


class Vectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each path of an audio file into one vector. It learns nothing.

    The parameters are the keys of the `extraction`, `processing` and `separation` steps;
    `separator` is that step's `method`. Vectors are kept in `cache`, which tasks share, so a
    search computes each only once. With `cache=None` nothing is kept.
    """

    def __init__(
        self,
        features: Specs = "recommended",
        *,
        sample_rate: int | None = None,
        frame: int | None = None,
        hop: int | None = None,
        apply: Specs | None = None,
        statistics: Specs | None = None,
        sources: str | Sequence[str] | None = None,
        separator: Spec | None = None,
        cache: PathLike | None = str(Options.cache),
        jobs: int | None = None,
    ) -> None:
        self.features = features
        self.sample_rate = sample_rate
        self.frame = frame
        self.hop = hop
        self.apply = apply
        self.statistics = statistics
        self.sources = sources
        self.separator = separator
        self.cache = cache
        self.jobs = jobs

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Check the parameters. There is nothing to learn."""
        self._recipe()
        return self

    def transform(self, X: Any) -> Floats:  # noqa: N803
        """Shape (paths, columns), from a sequence of paths or a table with one column of them."""
        dataset, recipe = from_files(_paths(X)), self._recipe()
        (vectors,) = dataset_vectors(dataset, [recipe], self.cache, self.jobs, sound_check=False)
        check_failures(vectors)
        return vectors.values

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array([column.name for column in self._recipe().columns], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags

    def _recipe(self) -> Recipe:
        keys = self.get_params(deep=False)
        return recipe_of({key: keys[key] for key in keys.keys() - {"cache", "jobs"}})


def _paths(table: Any) -> list[str]:
    cells = np.asarray(table, object)
    paths = cells[:, 0] if cells.shape[1:] == (1,) else cells
    listed = paths.ndim == 1 and len(paths) > 0
    if not (listed and all(isinstance(path, str | os.PathLike) for path in paths)):
        raise InvalidInputError("a Vectorizer takes a sequence of one or more paths of audio files")
    return list(map(os.fspath, paths))
