"""Refuses, before any work, a model that cannot be fitted and tracks that it cannot read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from amuse_py.data.dataset import Dataset
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.models.targets import memberships_of
from amuse_py.plugin import Classifier, InvalidInputError, LocatedError, abridge, error_at
from amuse_py.training.model_spec import ModelSpec


def check_model(spec: ModelSpec) -> None:
    """Raise what can be known of a model before it is fitted."""
    options, name = spec.options, spec.options.classifier.name
    with error_at("prepare"):
        spec.estimator.foresee(spec.columns)
    if options.classifier.takes_unlabelled and options.unlabelled is None:
        cause = (
            f"{name} learns from unlabelled tracks. "
            'Add "unlabelled" with the id of a dataset, or "test".'
        )
        raise LocatedError(("classifier",), cause)
    if options.joint and options.balance:
        cause = 'it draws tracks for one category at a time. With "joint", use "class_weights".'
        raise LocatedError(("balance",), cause)
    if options.joint and not options.classifier.takes_joint:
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
    plan = labelled(readable_by(plan, spec), spec.target_columns)
    for target in spec.targets:
        memberships_of(plan.dataset, target)
    return plan


def labelled(plan: DatasetPlan, columns: Sequence[str]) -> DatasetPlan:
    """Without the tracks that have no label in any of these columns."""
    return replace(plan, dataset=_labelled(plan.dataset, tuple(columns)))


@lru_cache(maxsize=256)
def _labelled(dataset: Dataset, columns: tuple[str, ...]) -> Dataset:
    cells = zip(*(dataset.metadata[column] for column in columns), strict=True)
    rows = [row for row, labels in enumerate(cells) if any(labels)]
    if not rows:
        source = dataset.metadata.source
        raise InvalidInputError(f"no track of {source} has a label in {abridge(columns)}")
    return dataset if len(rows) == len(dataset) else dataset.take(rows)
