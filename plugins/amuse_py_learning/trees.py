"""Decision trees as arrays: the one stored form of every tree learner, and its evaluation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Ints, State, StateError, expect_floats, expect_indices, kernel
from amuse_py_learning.arrays import blockwise, native, normalised
from amuse_py_learning.checks import expect_amounts, expect_bounds
from amuse_py_learning.learner import Learner

LEAF = -1


class Tree(NamedTuple):
    """Nodes are numbered from the root, 0, and children come after their parent."""

    column: Ints
    """The column that each node tests, or `LEAF`."""
    threshold: Floats
    """Values up to this go left."""
    left: Ints
    """The left child. The right child is the next node."""
    left_share: Floats
    """How much of a row goes left if its value is missing. The rest goes right."""
    entries: Ints
    """How many of `outputs` and `values` belong to each node."""
    outputs: Ints
    """The classes to which the leaves add."""
    values: Floats
    """What they add."""


class Voters(Learner):
    """A classifier whose state is trees with class shares in their leaves."""

    scaling = None

    def score(self, state: State, x: Floats) -> Floats:
        return normalised(evaluate(state, x, int(state["seen"].sum())))

    def verify(self, state: State, width: int, classes: int) -> None:
        check(state, width, classes)
        expect_amounts(state, "values", None)


def pack(trees: Sequence[Tree]) -> State:
    """The state of trees whose leaves are summed."""
    whole = Tree(*map(np.concatenate, zip(*trees, strict=True)))
    sizes = [len(tree.column) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left = np.where(whole.column == LEAF, 0, whole.left + np.repeat(roots, sizes))
    return {
        "roots": roots.astype(np.int32),
        "column": whole.column.astype(np.int32),
        "threshold": whole.threshold,
        "left": left.astype(np.int32),
        "left_share": whole.left_share,
        "bounds": np.append(0, whole.entries.cumsum()).astype(np.int32),
        "outputs": whole.outputs.astype(np.int32),
        "values": whole.values,
    }


def evaluate(state: State, x: Floats, classes: int) -> Floats:
    """For each row, the sum of the leaves that it reaches."""
    indices = [native(state[key], np.int32) for key in _INDICES]
    numbers = [native(state[key], np.float64) for key in _NUMBERS]
    return blockwise(
        lambda block: _descend(native(block, np.float64), classes, *indices, *numbers), x, classes
    )


_INDICES = "roots", "column", "left", "bounds", "outputs"
_NUMBERS = "threshold", "left_share", "values"


def check(state: State, width: int, classes: int) -> None:
    """Raise `StateError` unless `evaluate` stays within the arrays and visits no node twice."""
    column = expect_indices(state, "column", None, below=width, least=LEAF)
    nodes = len(column)
    roots = expect_indices(state, "roots", None, below=nodes).astype(np.int64)
    inner = np.flatnonzero(column != LEAF)
    left = expect_indices(state, "left", nodes, below=nodes)[inner].astype(np.int64)
    reached = np.sort(np.concatenate([roots, left, left + 1]))
    if not nodes or (left <= inner).any() or not np.array_equal(reached, np.arange(nodes)):
        raise StateError("its nodes do not form trees")
    expect_floats(state, "threshold", nodes)
    if (expect_amounts(state, "left_share", nodes) > 1).any():
        raise StateError("'left_share' holds a value above 1")
    entries = len(expect_indices(state, "outputs", None, below=classes))
    expect_floats(state, "values", entries)
    expect_bounds(state, "bounds", nodes, entries)


@kernel(fastmath=False)
def _descend(
    x: Floats,
    classes: int,
    roots: Ints,
    column: Ints,
    left: Ints,
    bounds: Ints,
    outputs: Ints,
    threshold: Floats,
    left_share: Floats,
    values: Floats,
) -> Floats:
    sums = np.zeros((len(x), classes))
    # The right branches that a row with missing values has yet to follow.
    later, later_share = np.empty(len(column), np.int64), np.empty(len(column))
    # A tile of rows stays in the cache while all trees pass over it.
    for first in range(0, len(x), 128):
        for root in roots:
            for row in range(first, min(first + 128, len(x))):
                node, share, waiting = np.int64(root), 1.0, 0
                while True:
                    while column[node] != LEAF:
                        value = x[row, column[node]]
                        if np.isnan(value):
                            later[waiting] = left[node] + 1
                            later_share[waiting] = share * (1 - left_share[node])
                            share *= left_share[node]
                            waiting += 1
                        node = left[node] + (value > threshold[node])
                    for entry in range(bounds[node], bounds[node + 1]):
                        sums[row, outputs[entry]] += share * values[entry]
                    if not waiting:
                        break
                    waiting -= 1
                    node, share = later[waiting], later_share[waiting]
    return sums
