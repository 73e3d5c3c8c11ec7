"""Finds a model by its file or by its name, and makes a `Model` of a package's ready model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.models.decisions import Prediction
from amuse_py.models.estimator import Estimator
from amuse_py.models.model import Model, read_model
from amuse_py.models.targets import Target
from amuse_py.pipeline.options import ExtractionOptions, ProcessingOptions, make_recipe
from amuse_py.pipeline.ragged import offsets
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import (
    Floats,
    FrameFeature,
    Ints,
    InvalidInputError,
    ReadyModel,
    Registry,
    State,
    suggest,
)

MIN_TAG_SCORE = 0.1
"""A tag with a lower score is no answer. Of musicnn's genres just below it, 14 % are right."""
MIN_CHANCE = 0.01
"""Any other answer is withheld below this confidence, such as the key of noise."""


class ReadyEstimator(Estimator):
    """The estimator of a ready model, which has nothing to learn."""

    ready: ReadyModel
    feature_widths: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.ready.name

    def is_calibrated(self, state: State) -> bool:
        """A score stands for its confidence."""
        return True

    def outputs(self, state: State, x: Floats, targets: Sequence[Target]) -> list[Floats]:
        return list(self.ready.scores(np.split(x, np.cumsum(self.feature_widths[:-1]), axis=1)))

    def decide(
        self, state: State, targets: Sequence[Target], outputs: Sequence[Floats], counts: Ints
    ) -> list[Prediction]:
        """Each item's number or best class, by the mean over the windows that have scores."""
        predictions = []
        for target, scores in zip(targets, outputs, strict=True):
            known = np.add.reduceat(~np.isnan(scores), offsets(counts), dtype=np.intp)
            sums = np.add.reduceat(np.nan_to_num(scores), offsets(counts), dtype=float)
            means = sums / np.where(known, known, np.nan)
            if target.classes:
                best = np.nan_to_num(means, nan=-1).argmax(axis=1)
                confidence = means[np.arange(len(best)), best]
            else:
                best, confidence, means = np.zeros(len(means), np.intp), means[:, 1], means[:, :1]
            predicted = np.where(np.isnan(means).all(axis=1), -1, best)
            predictions.append(Prediction(predicted, means, np.nan_to_num(confidence)))
        return predictions


def timeline_model(model: Model) -> Model:
    """The model that answers for each window. A trained model must have windows of its own."""
    if model.timeline:
        return model.timeline
    check_windows(model.recipe)
    return model


def check_windows(recipe: Recipe | None) -> None:
    if recipe and not recipe.processing.window:
        raise InvalidInputError(
            "the model has no windows, since it was trained on whole tracks. Train it after the "
            'step {"type": "processing", "window": {"seconds": 5}}.'
        )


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
    if not isinstance(found, ReadyModel):
        return read_model(found, registry)
    timeline = _packaged(found, registry, timeline=True)
    return replace(_packaged(found, registry, timeline=False), timeline=timeline)


def _packaged(ready: ReadyModel, registry: Registry, timeline: bool) -> Model:
    features = ready.features(timeline)
    # A whole track keeps the default processing, under which other commands cache their vectors.
    keys: dict[str, Any] = {}
    if timeline or any(isinstance(feature, FrameFeature) for feature in features):
        keys = {"window": {"seconds": ready.seconds}, "statistics": "mean"}
    recipe = make_recipe(
        registry,
        extraction=registry.parameters(
            ExtractionOptions, features=features, sound_checks=ready.sound_checks
        ),
        processing=registry.parameters(ProcessingOptions, **keys),
    )
    categories, targets = ready.categories(), []
    for name, classes in categories.items():
        category = name if ready.gives_tags or len(categories) > 1 else ""
        if classes:  # A category may have a single tag, which no trained target can.
            target = Target.model_construct(category=category, column=name, classes=tuple(classes))
        else:
            target = Target.of(category=category, column=name, type="number", classes=())
        targets.append(target)
    widths = tuple(map(len, recipe.feature_columns))
    estimator = ReadyEstimator(prepare=(), ready=ready, feature_widths=widths)
    return Model(
        recipe,
        recipe.columns,
        estimator,
        targets,
        fits=[targets],
        states=[{}],
        gives_tags=ready.gives_tags,
        least_confidence=MIN_TAG_SCORE if ready.gives_tags else MIN_CHANCE,
    )
