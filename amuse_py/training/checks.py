"""Refuses a model that cannot be fitted, and picks the tracks that it can learn or be scored on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.models.target_inference import marks_only_members, refuse_stray_marks
from amuse_py.models.targets import Target, memberships_of
from amuse_py.plugin import Classifier, InvalidInputError, LocatedError, abridge, error_at
from amuse_py.training.model_spec import ModelSpec

CLASS_KEYS = ("one_vs_rest", "list_separator", "balance", "class_weights")


def check_model(spec: ModelSpec) -> None:
    """Raise what can be known of a model before it is fitted."""
    options, name = spec.options, spec.options.classifier.name
    estimator = spec.estimator
    with error_at("prepare"):
        estimator.foresee(spec.columns)
    class_keys = [key for key in CLASS_KEYS if getattr(options, key)]
    if class_keys and not spec.targets[0].classes:
        cause = f"it is for classes, but '{spec.targets[0].column}' holds numbers"
        raise LocatedError((class_keys[0],), cause)
    if options.joint and any(target.positive_only for target in spec.targets):
        raise LocatedError(("joint",), "a category of positive examples alone needs its own fit")
    if options.classifier.takes_unlabelled and options.unlabelled is None:
        cause = (
            f"{name} learns from unlabelled tracks. "
            'Add "unlabelled" with the id of a dataset, or "test".'
        )
        raise LocatedError(("classifier",), cause)
    if options.joint and options.balance:
        cause = 'it draws tracks for one category at a time. With "joint", use "class_weights".'
        raise LocatedError(("balance",), cause)
    if options.joint and estimator.classifier and not options.classifier.takes_joint:
        classifiers = spec.registry.of_kind(Classifier.kind)
        able = (plugin.name for plugin in classifiers if getattr(plugin, "takes_joint", False))
        raise LocatedError(
            ("joint",), f"{name} learns one category at a time. Use {abridge(able)}."
        )


def readable_by(plan: DatasetPlan, spec: ModelSpec) -> DatasetPlan:
    """The tracks, unless the model or a candidate of its searches cannot read them."""
    if len({candidate.plan for candidate in spec.all_candidates}) > 1:
        plan.audio("a model that searches among ways of processing")
    plan.check_readable(spec.plan.recipe, spec.columns)
    return plan


def scorable(plan: DatasetPlan, spec: ModelSpec) -> DatasetPlan:
    """The labelled tracks of a test set. Refuse classes that the model does not know."""
    return labelled_for(readable_by(plan, spec), spec.targets)


def labelled_for(plan: DatasetPlan, targets: Sequence[Target]) -> DatasetPlan:
    if not any(target.positive_only for target in targets):
        plan = labelled(plan, list(dict.fromkeys(target.column for target in targets)))
    for target in targets:
        memberships_of(plan.dataset, target)
    return plan


def labelled(plan: DatasetPlan, columns: Sequence[str]) -> DatasetPlan:
    """The plan without the tracks that have no label in any of these columns.

    Where a column marks only members, the other tracks are what they are told apart from.
    """
    return replace(plan, dataset=_labelled(plan.dataset, tuple(columns)))


@lru_cache(maxsize=256)
def _labelled(dataset: Dataset, columns: tuple[str, ...]) -> Dataset:
    if any(marks_only_members(dataset, column) for column in columns):
        return dataset
    for column in columns:
        refuse_stray_marks(dataset, column)
    coded = map(dataset.metadata.coded, columns)
    filled = [np.array(list(map(bool, cells)), bool)[codes] for cells, codes in coded]
    rows = np.flatnonzero(np.any(filled, axis=0)).tolist()
    if not rows:
        source = dataset.metadata.source
        raise InvalidInputError(f"no track of {source} has a label in {abridge(columns)}")
    return dataset if len(rows) == len(dataset) else dataset.take(rows)
