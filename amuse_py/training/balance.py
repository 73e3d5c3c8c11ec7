"""Draws a training set with equally many tracks of each class."""

from collections import defaultdict
from itertools import zip_longest

import numpy as np

from amuse_py.cache.digests import seeded_rng
from amuse_py.data.dataset import Dataset
from amuse_py.models.targets import Target, hard_labels
from amuse_py.plugin import Floats, Mask


def balanced(
    dataset: Dataset,
    target: Target,
    memberships: Floats,
    usable: Mask,
    tracks: int | None,
    seed: int,
) -> tuple[Mask, bool]:
    """A mask of up to `tracks` usable tracks, and whether the smallest class had that many.

    "The rest" of one class is drawn evenly from its own classes.
    """
    classes = hard_labels(memberships)
    present, sizes = np.unique(classes[usable], return_counts=True)
    wanted = max(1, tracks // len(present)) if tracks else int(sizes.min())
    per_class = min(wanted, int(sizes.min()))
    # Only these fields seed the draw, so that a task draws the same tracks in every version.
    fields = "category", "column", "classes", "member", "separator"
    identity = (
        None,
        {field: getattr(target, field) for field in fields} | {"fuzzy": target.is_graded},
    )
    shuffled = seeded_rng(seed, identity).permutation(len(usable))
    cells = dataset.metadata[target.column]
    chosen = np.zeros(len(usable), bool)
    for index in present.tolist():
        strata: dict[str, list[int]] = defaultdict(list)
        for row in shuffled[(usable & (classes == index))[shuffled]].tolist():
            strata[cells[row] if target.member else ""].append(row)
        in_turn = [row for turn in zip_longest(*strata.values()) for row in turn if row is not None]
        chosen[in_turn[:per_class]] = True
    return chosen, per_class == wanted
