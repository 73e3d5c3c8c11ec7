"""Fits a model to a matrix and its labels, as a training step would, without a task or a cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from amuse_py.cache.digests import seeded_rng
from amuse_py.data.dataset import Dataset
from amuse_py.data.table import Table
from amuse_py.models.decisions import Prediction
from amuse_py.models.estimator import Estimator
from amuse_py.models.target_inference import infer_targets
from amuse_py.models.targets import Target, TargetType
from amuse_py.plugin import Column, Floats, Ints, InvalidInputError, Registry, Rows, State
from amuse_py.training.estimators import estimator_for
from amuse_py.training.options import TrainingOptions

KEYS = ("classifier", "regressor", "prepare", "class_weights", "decision")


@dataclass(frozen=True, eq=False)
class ArrayModel:
    """A fitted model of one target. A prediction's `predicted` indexes `classes`."""

    target: Target
    estimator: Estimator
    state: State
    width: int
    truth: Floats
    """Each row's label, as `Target.memberships` gives it."""
    held_out: Prediction
    """For each row, by a fit without its group: -1 and NaN where there is none."""

    @property
    def classes(self) -> Sequence[str]:
        return self.target.classes

    def predict(self, x: Any) -> Prediction:
        """`predicted`, `scores` and `confidence` for each row of a matrix."""
        x = _matrix(x)
        if x.shape[1] != self.width:
            raise InvalidInputError(f"the model reads {self.width} columns, not {x.shape[1]}")
        outputs = self.estimator.outputs(self.state, x, [self.target])
        return self.estimator.decide(self.state, [self.target], outputs, _ones(x))[0]


def fit_arrays(
    x: Any,
    cells: Sequence[str],
    groups: Any,
    target_type: TargetType | None,
    registry: Registry,
    seed: int = 0,
    **keys: Any,
) -> ArrayModel:
    """`cells` has each row's label as text, empty if it has none. `keys` are a training step's."""
    x, groups = _matrix(x), np.arange(len(cells)) if groups is None else np.asarray(groups)
    if not len(x) == len(cells) == len(groups):
        sizes = f"{len(x):,} rows, {len(cells):,} labels and {len(groups):,} groups"
        raise InvalidInputError(f"there must be a label and a group for each row, not {sizes}")
    if unknown := keys.keys() - set(KEYS):
        raise InvalidInputError(f"'{min(unknown)}' is none of the keys {', '.join(KEYS)}")
    options = registry.parameters(TrainingOptions, **keys)
    dataset = Dataset((), Table("the labels", {"label": list(cells)}, range(len(cells))))
    whole_numbers: TargetType | None = "number" if "regressor" in keys else None
    (target,) = targets = infer_targets(dataset, ["label"], False, None, target_type, whole_numbers)
    y = target.memberships(dataset)
    if not len(used := np.flatnonzero(target.known(y))):
        raise InvalidInputError("no row has a label")
    rows = Rows(
        x=x[used].astype(np.float64, copy=False),
        y=y[used],
        classes=target.outputs,
        columns=tuple(Column(f"x{index}") for index in range(x.shape[1])),
        weights=np.ones(len(used)),
        tracks=np.arange(len(used)),
        groups=np.unique(groups[used], return_inverse=True)[1],
        numeric=not target.classes,
    )
    if np.isinf(rows.x).any():
        raise InvalidInputError("the matrix holds an infinite value")
    estimator = estimator_for(options, targets, registry)
    state, outputs = estimator.fit_held_out(rows, seeded_rng(seed, rows.y), targets)
    (own,) = estimator.decide(state, targets, outputs, _ones(rows.x))
    held_out = Prediction(np.full(len(x), -1), np.full(y.shape, np.nan), np.full(len(x), np.nan))
    held_out.predicted[used] = np.where(np.isnan(own.scores[:, 0]), -1, own.predicted)
    held_out.scores[used], held_out.confidence[used] = own.scores, own.confidence
    return ArrayModel(target, estimator, state, x.shape[1], y, held_out)


def _matrix(x: Any) -> Floats:
    matrix = np.asarray(x)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.shape[1]:
        given = f"{matrix.dtype.name} values of the shape {matrix.shape}"
        raise InvalidInputError(f"a matrix of numbers is needed, but it has {given}")
    return matrix


def _ones(x: Floats) -> Ints:
    return np.ones(len(x), np.intp)
