"""Applies a search's setting, such as `{"window.seconds": 4}`, to the options of a model."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from amuse_py.jobs.dataset_plan import DatasetPlan, audio_recipe
from amuse_py.pipeline.options import ProcessingOptions
from amuse_py.plugin import InvalidInputError, Registry, Setting, suggest
from amuse_py.taskfile.editing import replaced
from amuse_py.training.options import ESTIMATOR_KEYS, TrainingOptions

M = TypeVar("M", TrainingOptions, ProcessingOptions)

PROCESSING_KEYS = tuple(ProcessingOptions.model_fields)


def with_overrides(
    options: TrainingOptions, plan: DatasetPlan, settings: Iterable[Setting], registry: Registry
) -> Iterator[tuple[TrainingOptions, DatasetPlan]]:
    """The options and the tracks under each setting. Those with one processing share a plan."""
    plans = {"{}": plan}
    for setting in settings:
        for path in setting:
            if (top := _top(path)) not in ESTIMATOR_KEYS + PROCESSING_KEYS:
                hint = suggest(top, ESTIMATOR_KEYS + PROCESSING_KEYS)
                raise InvalidInputError(f"'{path}' is no key that a search can change. {hint}")
            if top == "classifier" and "regressor" in options.model_fields_set:
                raise InvalidInputError(
                    f"'{path}' changes nothing, as the model has a \"regressor\""
                )
        training, processing = (
            {path: value for path, value in setting.items() if _top(path) in tops}
            for tops in (ESTIMATOR_KEYS, PROCESSING_KEYS)
        )
        if (key := json.dumps(processing)) not in plans:
            plans[key] = _reprocessed(plan, processing, registry)
        yield _changed(TrainingOptions, options, training, registry), plans[key]


def _reprocessed(plan: DatasetPlan, changes: Setting, registry: Registry) -> DatasetPlan:
    processing = audio_recipe(plan.audio(f"'{min(changes)}'").recipe).processing
    keys: dict[str, Any] = {key: getattr(processing, key) for key in PROCESSING_KEYS}
    options = ProcessingOptions.model_construct(**keys)
    return plan.vectorized(registry, _changed(ProcessingOptions, options, changes, registry))


def _changed(model: type[M], options: M, changes: Setting, registry: Registry) -> M:
    if not changes:
        return options
    spec = options.spec()
    values = {_top(path): spec[_top(path)] for path in changes}
    for path in sorted(changes):  # A whole value comes before its parts.
        try:
            values = replaced(values, path.split("."), changes[path])
        except IndexError as error:
            raise InvalidInputError(f"in '{path}', {error}") from None
    try:
        valid = registry.parameters(model, **values)
    except InvalidInputError as error:
        setting = json.dumps(changes)
        raise InvalidInputError(*(f"with {setting}, {cause}" for cause in error.args)) from None
    return options.model_copy(update={key: getattr(valid, key) for key in values})


def _top(path: str) -> str:
    return path.partition(".")[0]
