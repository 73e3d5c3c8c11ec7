"""A model as Python programs use it, whether it is fitted, loaded from a file or ready made."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from amuse_py.api.arrays import (
    Spec,
    WindowVectors,
    as_audio,
    batch_of_audio,
    recipe_of,
    vectors_of_audio,
)
from amuse_py.api.audio_sources import dataset_of_sources
from amuse_py.api.matrices import matrix_with_columns
from amuse_py.api.plugins import PathLike, PluginSource, load_registry
from amuse_py.api.vectors import check_failures, dataset_vectors
from amuse_py.data.atomic import replacing
from amuse_py.data.export import ArrowTable
from amuse_py.jobs.dataset_plan import audio_recipe
from amuse_py.jobs.dataset_vectors import DatasetVectors
from amuse_py.models import model
from amuse_py.models.answers import Answers
from amuse_py.models.batch import Batch
from amuse_py.models.ready import ReadyEstimator, find_model, timeline_model
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Floats, InvalidInputError, abridge
from amuse_py.results.classification.catalogue import Catalogue, check_distinct
from amuse_py.results.classification.tables import Items, PredictionTables


class Model:
    """A trained model. Its tables are `pyarrow.Table`s with the columns of predictions.csv."""

    def __init__(self, trained: model.Model) -> None:
        self._trained = trained

    def __repr__(self) -> str:
        return f"<Model: {self._trained.estimator.name} for {abridge(map(str, self._names))}>"

    @property
    def columns(self) -> Sequence[str]:
        """The names of the values in the vectors that it reads."""
        return [column.name for column in self._trained.columns]

    @property
    def features(self) -> Sequence[str]:
        """The feature that each of `columns` comes from. A column of ready vectors is its own."""
        return self._trained.recipe.column_features if self._trained.recipe else self.columns

    @property
    def background(self) -> Floats:
        """A rounded sample of its training vectors. An older model has their mean, or no row."""
        return self._trained.novelty.neighbourhood.rows()

    @property
    def classes(self) -> Sequence[Any]:
        """The classes that it chooses among, or its categories; empty for a single number."""
        first = self._trained.targets[0]
        return [t.name for t in self._trained.targets] if first.category else self._trained.classes

    @property
    def _names(self) -> Sequence[Any]:
        return self.classes or [self._trained.targets[0].name]

    @property
    def held_out(self) -> Answers:
        """After `fit`: the answer for each labelled row from a fit without the row's group."""
        if self._trained.held_out is None:
            raise AttributeError("only a model that `fit` returned has held-out answers")
        return self._trained.held_out

    @property
    def truth(self) -> Floats:
        """After `fit`: each row's label, in the form of `held_out.scores`."""
        return self._trained.truth

    def save(self, path: PathLike) -> None:
        """Write a file that `load_model`, `classify` and tasks open."""
        if isinstance(self._trained.estimator, ReadyEstimator):
            raise InvalidInputError("a ready model has no file. Load it by its name.")
        target = Path(path).absolute()
        with replacing(target, target.parent) as file:
            self._trained.write(file)

    def predict(
        self,
        paths: Any,
        *,
        windows: bool = False,
        min_confidence: float = 0,
        best_guess: bool = False,
        on_error: Literal["raise", "flag"] = "raise",
        cache: PathLike | None = None,
        jobs: int | None = None,
    ) -> Any:
        """A table with a row for each audio file, or each window. A folder stands for its audio.

        A file may also be given as its bytes, or opened with `"rb"`. `predicted` is empty for
        silence, for sound unlike the training tracks and where the confidence is below
        `min_confidence`; `flags` says which, and `best_guess` fills it all the same. With
        `on_error="flag"`, a file that cannot be read gets such a row too. Vectors are kept in the
        folder `cache`, which tasks may share.

        Given what `predict_vectors` takes, it returns the same answers as arrays.
        """
        if _are_vectors(paths):
            if windows or self._trained.targets[1:]:
                raise InvalidInputError("for windows or several categories, use predict_vectors")
            return self._trained.answers(self._batch(paths), min_confidence, best_guess)[0]
        trained = timeline_model(self._trained) if windows else self._trained
        trained.check_confidence(min_confidence)
        (vectors,) = _vectors_of(paths, [trained], on_error, cache, jobs)
        items = Items.of_tracks(vectors.dataset)
        tables = PredictionTables(trained, vectors.batch, items, min_confidence, best_guess)
        return tables.of_windows() if windows else tables.of_tracks()

    def predict_samples(
        self,
        samples: ArrayLike,
        rate: float,
        *,
        windows: bool = False,
        min_confidence: float = 0,
        best_guess: bool = False,
    ) -> ArrowTable:
        """A row for the audio in an array, or for each of its windows."""
        trained = timeline_model(self._trained) if windows else self._trained
        batch = batch_of_audio(audio_recipe(trained.recipe), as_audio(samples, rate))
        tables = PredictionTables(trained, batch, None, min_confidence, best_guess)
        return tables.of_windows() if windows else tables.of_tracks()

    def predict_vectors(
        self,
        values: Any,
        *,
        windows: bool = False,
        min_confidence: float = 0,
        best_guess: bool = False,
    ) -> ArrowTable:
        """A row for each row of a matrix or table, or for each track that `vectorize` gave.

        A table's columns are taken by name, and a matrix has `columns`. NaN means missing.
        """
        batch = self._batch(values)
        if not isinstance(values, DatasetVectors):
            if windows:
                raise InvalidInputError("the rows of a matrix have no windows")
            tables = PredictionTables(self._trained, batch, None, min_confidence, best_guess)
            return tables.of_tracks({"row": np.arange(len(batch.x))})
        items = Items.of_tracks(values.dataset)
        tables = PredictionTables(self._trained, batch, items, min_confidence, best_guess)
        return tables.of_windows() if windows else tables.of_tracks()

    def analyse(self, samples: ArrayLike, rate: float) -> tuple[WindowVectors, list[Answers]]:
        """The vectors that it reads of the audio in an array, and each category's answer."""
        batch = batch_of_audio(audio_recipe(self._trained.recipe), as_audio(samples, rate))
        return WindowVectors(batch.x, self.columns, batch.spans), self._trained.answers(batch)

    def extract(self, samples: ArrayLike, rate: float, window: Spec) -> WindowVectors:
        """The model's vectors for other windows, which are given as in a `processing` step."""
        recipe = audio_recipe(self._trained.recipe)
        keys: dict[str, Any] = {"window": window, "track_features": "window"}
        other = recipe_of(keys).processing
        keys |= {"window": other.window, "needed": other.needed | recipe.processing.needed}
        recipe = replace(recipe, processing=recipe.processing.model_copy(update=keys))
        return vectors_of_audio(recipe, as_audio(samples, rate))

    def scores(self, values: Floats) -> list[Floats]:
        """For each category, the unrounded scores of each row of a matrix, however unfamiliar."""
        outputs = self._trained.outputs(matrix_with_columns(values, self.columns))
        predictions = self._trained.decide(outputs, np.ones(len(values), np.intp))
        return [prediction.scores for prediction in predictions]

    def _batch(self, values: Any) -> Batch:
        if not isinstance(values, DatasetVectors):
            is_row = not hasattr(values, "columns") and np.ndim(values) == 1
            return Batch.of_matrix(
                matrix_with_columns([values] if is_row else values, self.columns)
            )
        ours, theirs = self._trained.recipe, audio_recipe(values.recipe)
        if ours is None and list(values.columns) == self.columns:
            return replace(values.batch, profiles=None)
        if ours is None:
            raise InvalidInputError("these vectors have other columns than the model reads")
        expected, actual = _vector_keys(ours), _vector_keys(theirs)
        if keys := [key for key in expected if expected[key] != actual[key]]:
            raise InvalidInputError(
                f"these vectors differ from those of the model's training in {abridge(keys)}"
            )
        return values.batch


def _vector_keys(recipe: Recipe) -> dict[str, Any]:
    """The keys that decide what a vector means. A window or an excerpt only picks its audio."""
    return {
        "sample_rate": recipe.loading.sample_rate,
        "mono": recipe.loading.mono,
        "separator": recipe.separation and recipe.separation.method,
        "sources": recipe.stems,
        "features": recipe.features,
        "apply": recipe.processing.apply,
        "statistics": recipe.processing.statistics,
        "keep_silence": recipe.processing.keep_silence,
    }


def _are_vectors(values: Any) -> bool:
    """Whether `predict` was given a table or rows of numbers, and not audio files."""
    if hasattr(values, "columns"):
        return True
    if isinstance(values, np.ndarray):
        return values.ndim == 2
    first = values[0] if isinstance(values, list | tuple) and values else None
    return isinstance(first, list | tuple | np.ndarray)


def _vectors_of(
    paths: Any,
    models: Sequence[model.Model],
    on_error: str,
    cache: PathLike | None,
    jobs: int | None,
) -> list[DatasetVectors]:
    """What each model reads of the audio that `predict` or `catalogue` was given."""
    if on_error not in ("raise", "flag"):
        raise InvalidInputError(f"on_error is {on_error!r}, but should be 'raise' or 'flag'")
    recipes = [audio_recipe(trained.recipe) for trained in models]
    single = isinstance(paths, str | os.PathLike | bytes | bytearray | memoryview)
    with dataset_of_sources([paths] if single or hasattr(paths, "read") else list(paths)) as tracks:
        vectors = dataset_vectors(tracks, recipes, cache, jobs)
    if on_error == "raise":
        for of_model in vectors:
            check_failures(of_model)
    return vectors


def catalogue(
    models: Sequence[Model | PathLike],
    paths: Any,
    *,
    min_confidence: float = 0,
    best_guess: bool = False,
    on_error: Literal["raise", "flag"] = "raise",
    cache: PathLike | None = None,
    jobs: int | None = None,
) -> ArrowTable:
    """A row for each audio file, with `NAME` and `NAME_confidence` for each category of each model.

    A model is a `Model`, or what `load_model` takes. Each file is decoded once. The other
    arguments are those of `Model.predict`.
    """
    if isinstance(models, Model | str | os.PathLike):
        models = [models]
    names = [f"model{n}" if isinstance(m, Model) else str(m) for n, m in enumerate(models, 1)]
    check_distinct(names)
    model.check_min_confidence(min_confidence, calibrated=True)
    loaded = [(m if isinstance(m, Model) else load_model(m))._trained for m in models]
    vectors = _vectors_of(paths, loaded, on_error, cache, jobs)
    return Catalogue(names, loaded, vectors, min_confidence, best_guess).table(with_failed=True)


def load_model(path: PathLike, *, plugins: Iterable[PluginSource] = ()) -> Model:
    """Open a `model.amuse` file, or a ready model by its name.

    `plugins` are those that it needs and that are not installed.
    """
    return Model(find_model(Path(path), load_registry(plugins)))
