"""Fits a calibrated model to a matrix, for use from Python."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from amuse_py.api.plugins import installed
from amuse_py.models.targets import TargetType
from amuse_py.training.array_fit import ArrayModel, fit_arrays


def fit(
    x: ArrayLike,
    labels: Iterable[Any],
    *,
    groups: ArrayLike | None = None,
    target_type: TargetType | None = None,
    seed: int = 0,
    **keys: Any,
) -> ArrayModel:
    """A calibrated model of the labelled rows of a matrix, with its held-out predictions for them.

    A label that is None, NaN or empty leaves its row out. `keys` are those of a `training` step:
    `classifier`, `regressor`, `prepare`, `class_weights` and `decision`.
    """
    cells = ["" if _is_missing(label) else str(label) for label in labels]
    return fit_arrays(x, cells, groups, target_type, installed(), seed, **keys)


def _is_missing(label: Any) -> bool:
    return label is None or (isinstance(label, float | np.floating) and math.isnan(label))
