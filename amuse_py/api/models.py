"""Model files and ready models, for use from Python."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from amuse_py.api.arrays import as_audio, screened_audio
from amuse_py.api.classify import check_failures, check_request, classify_files, tracks_of
from amuse_py.api.plugins import PathLike, PluginSource, load_registry
from amuse_py.audio.files import AudioSource
from amuse_py.data.export import ArrowTable
from amuse_py.jobs.dataset_plan import audio_recipe
from amuse_py.models import model
from amuse_py.models.novelty import Screened
from amuse_py.models.ready import find_model, recipe_of_model
from amuse_py.plugin import InvalidInputError, Tagger, abridge
from amuse_py.results.prediction_tables import predictor_of


class Model:
    """A trained model. Its predictions are `pyarrow.Table`s with the columns of predictions.csv."""

    def __init__(self, trained: model.Model | Tagger) -> None:
        self._trained = trained

    def __repr__(self) -> str:
        trained = self._trained
        plugin = trained if isinstance(trained, Tagger) else trained.estimator.predictor
        return f"<Model: {plugin.name} for {abridge(self.classes)}>"

    @property
    def columns(self) -> Sequence[str]:
        """The names of the values in the vectors that it reads."""
        if isinstance(self._trained, Tagger):
            return self._trained.columns()
        return [column.name for column in self._trained.columns]

    @property
    def classes(self) -> Sequence[str]:
        """What it chooses among; or its categories or numbers, if it predicts those."""
        if isinstance(self._trained, Tagger):
            return list(self._trained.categories())
        first, *_ = targets = self._trained.targets
        chooses = first.classes and not first.category
        return first.classes if chooses else [target.name for target in targets]

    def predict(
        self,
        paths: AudioSource | Iterable[AudioSource],
        *,
        windows: bool = False,
        min_confidence: float = 0,
        on_error: Literal["raise", "flag"] = "raise",
        cache: PathLike | None = None,
        jobs: int | None = None,
    ) -> ArrowTable:
        """A row for each audio file, or for each of its windows. A folder stands for its audio.

        A file may also be given as its bytes, or opened with `"rb"`. `predicted` is empty for
        silence, for sound unlike the training tracks and where the confidence is below
        `min_confidence`; `flags` says which. With `on_error="flag"`, a file that cannot be read
        gets such a row too. Vectors are kept in the folder `cache`, which tasks may share.
        """
        if on_error not in ("raise", "flag"):
            raise InvalidInputError(f"on_error is {on_error!r}, but should be 'raise' or 'flag'")
        single = isinstance(paths, str | os.PathLike | bytes | bytearray | memoryview)
        sources: list[Any] = [paths] if single or hasattr(paths, "read") else list(paths)  # type: ignore[arg-type]
        with tracks_of(sources) as dataset:
            predictions = classify_files(
                self._trained,
                dataset,
                jobs=jobs,
                cache=None if cache is None else Path(cache),
                min_confidence=min_confidence,
                windows=windows,
                failed_rows=on_error == "flag",
            )
        if on_error == "raise":
            check_failures(predictions.vectors)
        return predictions.of_windows() if windows else predictions.of_tracks()

    def predict_samples(
        self, samples: ArrayLike, rate: float, *, windows: bool = False, min_confidence: float = 0
    ) -> ArrowTable:
        """A row for the audio in an array, or for each of its windows."""
        check_request(self._trained, min_confidence, windows)
        recipe = audio_recipe(recipe_of_model(self._trained))
        screen = partial(screened_audio, recipe, as_audio(samples, rate))
        predictor = predictor_of(self._trained, screen, min_confidence)
        return predictor.of_windows(lambda items: {}) if windows else predictor.of_items({})

    def predict_vectors(self, values: ArrayLike, *, min_confidence: float = 0) -> ArrowTable:
        """A row for each row of a matrix whose columns are `columns`. NaN means missing."""
        x = np.atleast_2d(np.asarray(values, np.float64))
        width, infinite = len(self.columns), np.isinf(x).any()
        if infinite or x.shape[1:] != (width,):
            given = "an infinite one" if infinite else f"the shape {x.shape}"
            raise InvalidInputError(
                f"the model reads rows of {width} finite values, but was given {given}"
            )
        check_request(self._trained, min_confidence, windows=False)
        blank = [""] * len(x)
        rows = Screened(
            x, np.empty((0, 2)), np.ones(len(x), np.intp), blank, blank, [], np.zeros(len(x), bool)
        )
        predictor = predictor_of(self._trained, lambda detector: rows, min_confidence)
        return predictor.of_items({"row": np.arange(len(x))})


def load_model(path: PathLike, *, plugins: Iterable[PluginSource] = ()) -> Model:
    """Open a `model.amuse` file, or a ready model by its name.

    `plugins` are those that it needs and that are not installed.
    """
    return Model(find_model(Path(path), load_registry(plugins)))
