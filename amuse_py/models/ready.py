"""Finds a model by its file or by its name, and makes a model of a package's tagger."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from amuse_py.models.decisions import Prediction
from amuse_py.models.estimator import Estimator
from amuse_py.models.model import Model, read_model
from amuse_py.models.targets import Target, widths
from amuse_py.pipeline.options import ExtractionOptions, ProcessingOptions, make_recipe
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import (
    Column,
    Floats,
    Ints,
    InvalidInputError,
    Registry,
    State,
    Tagger,
    suggest,
)


class TagEstimator(Estimator):
    """The estimator of a tagger, whose vectors are already the scores of its tags."""

    tagger: Tagger

    @property
    def name(self) -> str:
        return self.tagger.name

    def is_calibrated(self, state: State) -> bool:
        """A tag's score stands for its confidence."""
        return True

    def outputs(self, state: State, x: Floats, targets: Sequence[Target]) -> list[Floats]:
        return np.split(x, np.cumsum(widths(targets)[:-1]), axis=1)

    def decide(
        self, state: State, targets: Sequence[Target], outputs: Sequence[Floats], counts: Ints
    ) -> list[Prediction]:
        """Each item's best tag of each category, by the mean over the windows that have scores."""
        predictions = []
        for scores in outputs:
            known = np.add.reduceat(~np.isnan(scores), offsets(counts), dtype=np.intp)
            sums = np.add.reduceat(np.nan_to_num(scores), offsets(counts), dtype=float)
            means = sums / np.where(known, known, np.nan)
            best = np.where(known.any(axis=1), np.nan_to_num(means, nan=-1).argmax(axis=1), -1)
            predictions.append(Prediction(best, means, means[np.arange(len(best)), best]))
        return predictions


def find_model(path: Path, registry: Registry) -> Model:
    """The model in a file, or else the ready model of that name."""
    ready = {} if path.is_file() else registry.models()
    if str(path) in ready:
        return ready_model(str(path), registry)
    if ready and path.name == str(path) and not path.suffix and not path.exists():
        raise InvalidInputError(
            f"{path} is no file and no ready model. {suggest(path.name, ready)}"
        )
    return read_model(path, registry)


def ready_model(name: str, registry: Registry) -> Model:
    found = registry.models()[name]
    if not isinstance(found, Tagger):
        return read_model(found, registry)
    window = {"seconds": found.seconds}
    recipe = make_recipe(
        registry,
        extraction=registry.parameters(ExtractionOptions, features=found),
        processing=registry.parameters(ProcessingOptions, window=window, statistics="mean"),
    )
    # A category may have a single tag, which no trained target can.
    targets = [
        Target.model_construct(category=category, column=category, classes=tuple(tags))
        for category, tags in found.categories().items()
    ]
    columns = tuple(map(Column, found.columns()))
    return Model(recipe, columns, TagEstimator(prepare=(), tagger=found), targets, [targets], [{}])
