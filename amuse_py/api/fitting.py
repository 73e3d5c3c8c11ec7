"""Fits a model to vectors and their labels, for use from Python."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from amuse_py.api.matrices import as_matrix, column_names, plain_values
from amuse_py.api.models import Model
from amuse_py.api.plugins import PluginSource, installed, load_registry
from amuse_py.api.vectors import run_tracks, schedulers
from amuse_py.data.dataset import Dataset
from amuse_py.jobs.dataset_plan import AudioPlan, audio_recipe
from amuse_py.jobs.dataset_vectors import DatasetVectors
from amuse_py.models import model
from amuse_py.models.batch import Batch
from amuse_py.models.target_inference import infer_targets
from amuse_py.models.targets import Target, TargetType
from amuse_py.parallel.executor import InProcess
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.plugin import Column, Ints, InvalidInputError, LocatedError, Registry, suggest
from amuse_py.splits.groups import Groups
from amuse_py.training.array_fit import LABEL, fit_batch, label_dataset, unnamed_columns
from amuse_py.training.artists import grouped_by_artist
from amuse_py.training.estimators import type_of_shares
from amuse_py.training.final_model import training_summary, with_output_probe, with_provenance
from amuse_py.training.options import ESTIMATOR_KEYS, TrainingOptions


def fit(
    x: Any,
    labels: Iterable[Any] | str,
    *,
    groups: Iterable[Any] | None = None,
    target_type: TargetType | None = None,
    seed: int = 0,
    plugins: Iterable[PluginSource] = (),
    **keys: Any,
) -> Model:
    """A calibrated model of the labelled rows, with its held-out answers for them.

    `x` is a matrix, a table, or what `vectorize` gives. With the last, `labels` may name a column
    of the dataset, tracks are grouped as a task groups them, and the model reads audio. A label
    that is missing or empty leaves its row out. `keys` are those of a `training` step.
    """
    if unknown := [key for key in keys if key not in ESTIMATOR_KEYS]:
        hint = suggest(unknown[0], ESTIMATOR_KEYS)
        raise InvalidInputError(f"'{unknown[0]}' is none of the keys. {hint}")
    registry = load_registry(plugins) if plugins else installed()
    stated = {key: value for key, value in keys.items() if value is not None}
    options = registry.parameters(TrainingOptions, target_type=target_type, **stated)
    if isinstance(x, DatasetVectors):
        batch, columns = x.batch, audio_recipe(x.recipe).columns
    else:
        batch = Batch.of_matrix(as_matrix(x))
        columns = tuple(map(Column, column_names(x) or unnamed_columns(batch.x.shape[1])))
    dataset, target, class_values = _labelled(x, len(batch.counts), labels, options, registry)
    numbers = None if groups is None else _group_numbers(groups, len(batch.counts))

    def fitted(groups: Ints) -> model.Model:
        try:
            made = fit_batch(batch, columns, dataset, target, groups, options, registry, seed)
        except LocatedError as error:
            raise InvalidInputError(*(f"{error.location[0]}: {c}" for c in error.causes)) from None
        assert made.held_out is not None
        held_out = replace(made.held_out, classes=class_values or target.classes)
        made = replace(made, class_values=class_values, held_out=held_out)
        return with_output_probe(made, batch.x)

    known = np.flatnonzero(target.known(target.memberships(dataset)))
    if not isinstance(x, DatasetVectors):
        numbers = np.arange(len(batch.x)) if numbers is None else numbers
        summary = training_summary(dataset, [target], known, numbers, [batch.x], seed)
        return Model(replace(fitted(numbers), training=summary))

    recipe, labelled = audio_recipe(x.recipe), dataset.take(known.tolist())
    if numbers is None:
        labelled = grouped_by_artist(labelled, (target,))
    with schedulers(x.cache, InProcess()) as work:
        work.tracks.numbers(labelled)
        work.tracks.request_duplicates(labelled, [target])
        run_tracks(work.tracks)
        if numbers is None:
            numbers = np.zeros(len(dataset), np.intp)
            numbers[known] = Groups(work.tracks, [labelled]).of(labelled)
        plan = AudioPlan(labelled, (CopySpec(recipe.loading),), recipe)
        rows = np.flatnonzero([not x.batch.absences[row] for row in known.tolist()])
        return Model(with_provenance(fitted(numbers), work, plan, rows, numbers[known], seed))


def _labelled(
    x: Any, count: int, labels: Iterable[Any] | str, options: TrainingOptions, registry: Registry
) -> tuple[Dataset, Target, Sequence[Any]]:
    """A dataset that holds the labels, their target, and its classes if they are not text."""
    if isinstance(labels, str):
        if not isinstance(x, DatasetVectors):
            raise InvalidInputError("only the vectors of `vectorize` have columns of labels")
        dataset, column, values = x.dataset, labels, []
    else:
        values = plain_values(labels)
        if len(values) != count:
            raise InvalidInputError(f"there are {count:,} rows, but {len(values):,} labels")
        cells, column = list(map(_cell, values)), LABEL
        # As in scikit-learn, the labels `C` and `c` are two classes.
        dataset = label_dataset(cells, case_sensitive=True)
        if isinstance(x, DatasetVectors):
            table = x.dataset.metadata.with_columns({LABEL: cells})
            dataset = replace(x.dataset, metadata=table, case_sensitive=True)
    kinds = set(map(type, values)) - {type(None)}
    whole_numbers = _type_of_whole_numbers(values, kinds, options)
    types = options.target_type, whole_numbers
    shares = type_of_shares(options, registry)
    (target,) = infer_targets(dataset, [column], False, None, *types, shares=shares)
    if not (kinds and kinds <= {bool, int, float}) or target.is_graded:
        return dataset, target, ()
    by_cell = {"0": 0, "1": 1} | {_cell(value): value for value in values}
    kind = float if float in kinds else int if int in kinds else bool
    classes = sorted(target.classes, key=by_cell.__getitem__)
    target = Target.of(**dict(target) | {"classes": classes})
    return dataset, target, tuple(kind(by_cell[name]) for name in classes)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _type_of_whole_numbers(
    values: Sequence[Any], kinds: set[type], options: TrainingOptions
) -> TargetType | None:
    """The type of whole labels. Integers are classes, as in scikit-learn; floats may be either."""
    if "regressor" in options.model_fields_set:
        return "number"
    if float not in kinds or "classifier" in options.model_fields_set:
        return "class" if kinds else None
    distinct = {value for value in values if isinstance(value, float)}
    if not options.target_type and len(distinct) > 2 and all(map(float.is_integer, distinct)):
        raise InvalidInputError(
            f"the labels are whole numbers from {min(distinct):g} to {max(distinct):g}, which "
            'could be classes or quantities. Give target_type="class" or target_type="number".'
        )
    return None


def _group_numbers(groups: Iterable[Any], count: int) -> Ints:
    """A number for each row's group. A row whose group is missing is a group of its own."""
    values = plain_values(groups)
    if len(values) != count:
        raise InvalidInputError(f"there are {count:,} rows, but {len(values):,} groups")
    firsts: dict[Any, int] = {}
    return np.array(
        [
            row if value is None else firsts.setdefault(value, row)
            for row, value in enumerate(values)
        ]
    )
