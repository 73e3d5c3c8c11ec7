"""Fits a model to vectors that are in memory, as a training step would, without a task."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from amuse_py.cache.digests import seeded_rng
from amuse_py.data.dataset import Dataset
from amuse_py.data.export import Categorical
from amuse_py.data.table import Table
from amuse_py.jobs.fit_job import numbered_groups
from amuse_py.jobs.screening import class_members
from amuse_py.models.answers import Answers, has_text, silent_class
from amuse_py.models.batch import Batch
from amuse_py.models.decisions import Prediction
from amuse_py.models.model import Model
from amuse_py.models.novelty import NoveltyDetector
from amuse_py.models.target_inference import infer_targets
from amuse_py.models.targets import Target, TargetType
from amuse_py.plugin import Column, Floats, Ints, InvalidInputError, Registry, Rows
from amuse_py.training.balance import balanced
from amuse_py.training.estimators import estimator_for
from amuse_py.training.options import TrainingOptions

LABEL = "label"


def label_dataset(cells: Sequence[str], case_sensitive: bool | None) -> Dataset:
    """A dataset of nothing but labels, for the rows of a matrix."""
    table = Table("the labels", {LABEL: list(cells)}, range(len(cells)))
    return Dataset((), table, case_sensitive=case_sensitive)


def unnamed_columns(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def fit_arrays(
    x: Floats,
    cells: Sequence[str],
    groups: Any,
    target_type: TargetType | None,
    registry: Registry,
    case_sensitive: bool | None = None,
) -> Model:
    """The default model of a matrix. `cells` has each row's label as text, empty for none."""
    dataset, options = label_dataset(cells, case_sensitive), registry.parameters(TrainingOptions)
    (target,) = infer_targets(dataset, [LABEL], False, None, target_type)
    columns = tuple(map(Column, unnamed_columns(x.shape[1])))
    groups = np.arange(len(x)) if groups is None else groups
    return fit_batch(Batch.of_matrix(x), columns, dataset, target, groups, options, registry, 0)


def fit_batch(
    batch: Batch,
    columns: tuple[Column, ...],
    dataset: Dataset,
    target: Target,
    groups: Ints,
    options: TrainingOptions,
    registry: Registry,
    seed: int,
) -> Model:
    """A model of the items that have a vector and a label, with their held-out answers."""
    truth = target.memberships(dataset)
    usable = target.known(truth) & ~has_text(batch.absences)
    if not usable.any():
        raise InvalidInputError("no row has a label")
    if options.balance:
        usable, _ = balanced(dataset, target, truth, usable, options.balance.tracks, seed)
    items = np.flatnonzero(usable)
    training, memberships = batch if usable.all() else batch.take(items), truth[items]
    counts = training.counts
    rows = Rows(
        x=training.x.astype(np.float64),
        y=memberships.repeat(counts, axis=0),
        classes=target.outputs,
        columns=columns,
        weights=np.ones(len(training.x)),
        tracks=np.arange(len(items)).repeat(counts),
        groups=numbered_groups(groups[items]).repeat(counts),
        numeric=not target.classes,
    )
    targets, estimator = [target], estimator_for(options, [target], registry)
    state, outputs = estimator.fit_held_out(rows, seeded_rng(seed, memberships), targets, counts)
    (held_out,) = estimator.decide(state, targets, outputs, counts)
    classes = [np.flatnonzero(mask.repeat(counts)) for mask in class_members(memberships, targets)]
    model = Model(None, columns, estimator, targets, [targets], [state])
    return replace(
        model,
        novelty=NoveltyDetector.fit(training, classes, groups[items], items),
        silent_classes=[silent_class(target, memberships, training.silent)],
        truth=truth,
        held_out=_for_all_items(target, held_out, items, len(truth)),
    )


def _for_all_items(target: Target, held_out: Prediction, items: Ints, count: int) -> Answers:
    """Held-out answers for all items. One that was not used or not held out has none."""
    predicted, confidence = np.full(count, -1), np.full(count, np.nan)
    scores = np.full((count, len(target.outputs)), np.nan)
    predicted[items] = np.where(np.isnan(held_out.scores[:, 0]), -1, held_out.predicted)
    scores[items], confidence[items] = held_out.scores, held_out.confidence
    no_flags = Categorical([""], np.zeros(count, np.intp))
    return Answers(target, target.classes, predicted, scores, confidence, predicted < 0, no_flags)
