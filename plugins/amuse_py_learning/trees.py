"""Decision trees as arrays: the one stored form of every tree model, and its evaluation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Ints, State, StateError, expect_floats, expect_indices, kernel
from amuse_py_learning.arrays import blockwise, native, normalised
from amuse_py_learning.checks import expect_amounts, expect_bounds
from amuse_py_learning.supervised import SupervisedClassifier

LEAF = -1
TILE = 64
"""How many rows go through a tree together."""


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


class TreeClassifier(SupervisedClassifier):
    """A classifier whose state is trees with class shares in their leaves."""

    scaling = None

    def _predict(self, state: State, x: Floats) -> Floats:
        return normalised(evaluate(state, x, int(state["seen"].sum())))

    def _check(self, state: State, width: int, classes: int) -> None:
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
    column = native(state["column"], np.int32)
    # Unsigned indices avoid numba's check for negative ones.
    links = [native(state[key], np.uint32) for key in ("roots", "left", "bounds", "outputs")]
    numbers = [native(state[key], np.float64) for key in ("threshold", "left_share", "values")]

    def sums(block: Floats) -> Floats:
        return _descend(native(block, np.float64), classes, column, *links, *numbers)

    return blockwise(sums, x, classes)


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
    column: Ints,
    roots: Ints,
    left: Ints,
    bounds: Ints,
    outputs: Ints,
    threshold: Floats,
    left_share: Floats,
    values: Floats,
) -> Floats:
    sums = np.zeros((len(x), classes))
    at, moving = np.empty(TILE, np.uint32), np.empty(TILE, np.uint32)
    # The right branches that a row with missing values has yet to follow.
    later, later_share = np.empty(len(column), np.uint32), np.empty(len(column))
    for first in range(0, len(x), TILE):
        tile = x[first : first + TILE]
        for root in roots:
            # Rows descend in step and without branches, so that their waits for memory overlap.
            # Each stops at a leaf or a missing value.
            count = len(tile) * (column[root] != LEAF)
            for row in range(len(tile)):
                at[row], moving[row] = root, row
            while count:
                before, count = count, 0
                for place in range(before):
                    mover = moving[place]
                    node = at[mover]
                    value = tile[mover, np.uint32(column[node])]
                    child = np.uint32(left[node] + np.uint32(value > threshold[node]))
                    at[mover], moving[count] = node if np.isnan(value) else child, mover
                    count += (column[child] != LEAF) & ~np.isnan(value)
            for row in range(len(tile)):
                node, share, waiting = at[row], 1.0, 0
                while True:
                    while column[node] != LEAF:
                        value = tile[row, column[node]]
                        if np.isnan(value):
                            later[waiting] = left[node] + 1
                            later_share[waiting] = share * (1 - left_share[node])
                            share *= left_share[node]
                            waiting += 1
                        node = np.uint32(left[node] + np.uint32(value > threshold[node]))
                    for entry in range(bounds[node], bounds[node + 1]):
                        sums[first + row, outputs[entry]] += share * values[entry]
                    if not waiting:
                        break
                    waiting -= 1
                    node, share = later[waiting], later_share[waiting]
    return sums
