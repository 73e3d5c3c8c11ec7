"""The C4.5 decision tree. Trees can be deep, so nothing here is recursive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from pydantic import Field

from amuse_py.plugin import Column, Floats, Ints, Rows, State
from amuse_py_learning.splitting import EPSILON, Splitter
from amuse_py_learning.trees import LEAF, Tree, TreeClassifier, pack


class C45(TreeClassifier):
    """The C4.5 decision tree (Quinlan 1993), which gives the trees of Weka's J48.

    Tests are chosen by gain ratio, and the tree is pruned by a pessimistic estimate of its error.
    A row with a missing value goes down both branches. The scores are the class shares of a leaf.
    J48 cannot part values closer than 1e-5, so a column whose whole range is under 1e-3 is treated
    as if it were scaled to a range of 1.
    """

    name = "c45"
    takes_missing = True

    confidence: float = Field(0.25, ge=1e-6, le=0.5)
    """Smaller values prune more (J48's -C)."""
    min_leaf: float = Field(2.0, ge=1)
    """The least weight of rows on each side of a test (-M)."""
    prune: bool = True
    """Whether to prune. If false, only subtrees that mend no training error are removed (-U)."""
    subtree_raising: bool = True
    """Whether pruning may replace a node by its heavier branch (false is -S)."""

    def _as_classes(self, rows: Rows) -> Rows:
        """Pruning would take partial memberships for errors, so a row gets its strongest class."""
        if np.ptp(labels := rows.labels):
            return replace(rows, y=np.eye(len(rows.classes))[labels])
        return super()._as_classes(rows)

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        builder = _TreeBuilder(rows, self)
        root = builder.grow()
        if self.prune:
            builder.prune(root)
        return pack([builder.flatten(root)])

    def rules(self, state: State, columns: Sequence[Column], classes: Sequence[str]) -> list[str]:
        """A rule for each leaf, with the share that its class has among the leaf's rows."""
        seen, rules = np.flatnonzero(state["seen"]), []
        waiting: list[tuple[int, dict[str, float]]] = [(0, {})] if len(seen) > 1 else []
        while waiting:
            node, tests = waiting.pop()
            if (column := state["column"][node]) != LEAF:
                # A later test of a column on the same side is stricter, and replaces the earlier.
                for side, sign in (1, ">"), (0, "<="):
                    test = {f"{columns[column].name} {sign}": state["threshold"][node]}
                    waiting.append((state["left"][node] + side, tests | test))
                continue
            first, last = state["bounds"][node : node + 2]
            best = first + state["values"][first:last].argmax()
            answer = f"{classes[seen[state['outputs'][best]]]} ({state['values'][best]:.0%})"
            conditions = " and ".join(f"{test} {value:.6g}" for test, value in tests.items())
            rules.append(f"{answer} if {conditions}" if tests else f"always {answer}")
        return rules


class _Sample(NamedTuple):
    """The rows that reach a node, and how much of each."""

    rows: Ints
    weights: Floats


@dataclass(eq=False, slots=True)
class _Node:
    column: int = LEAF
    threshold: float = 0.0
    children: tuple["_Node", ...] = ()
    errors: float = 0.0
    """The errors of the leaves below it: counted while growing, estimated while pruning."""


class _TreeBuilder:
    def __init__(self, rows: Rows, settings: C45) -> None:
        self.settings = settings
        self.splitter = Splitter(rows, settings.min_leaf)
        self.labels, self.classes = rows.labels, len(rows.classes)
        self.everything = _Sample(np.arange(len(rows.x)), rows.weights)
        self.z = NormalDist().inv_cdf(1 - settings.confidence)

    def grow(self) -> _Node:
        """The full tree, less the subtrees that mend no training error."""
        root, inner = _Node(), []
        waiting = [(root, self.everything, self.splitter.order)]
        while waiting:
            node, sample, order = waiting.pop()
            counts = self.counts(sample)
            node.errors = counts.sum() - counts.max()
            if node.errors < EPSILON or counts.sum() < 2 * self.settings.min_leaf - EPSILON:
                continue
            order = self.splitter.restrict(order, sample.rows)
            if test := self.splitter.best(order, *sample):
                node.column, node.threshold = test
                node.children = _Node(), _Node()
                inner.append(node)
                branches = [(*branch, order) for branch in self.branches(node, sample)]
                # The smaller branch goes first, so that few sorted copies wait at once.
                waiting += sorted(branches, key=lambda branch: -len(branch[1].rows))
        for node in reversed(inner):
            as_leaf, node.errors = node.errors, sum(child.errors for child in node.children)
            if node.errors >= as_leaf - 1e-3:
                node.children = ()
        return root

    def prune(self, root: _Node) -> None:
        """From the leaves up, keep each subtree, or make it a leaf, or raise its heavier branch."""
        waiting = [(root, self.everything, False)]
        while waiting:
            node, sample, children_pruned = waiting.pop()
            if not node.children:
                node.errors = self.estimate(sample)
                continue
            left, right = self.branches(node, sample)
            if not children_pruned:
                waiting += [(node, sample, True), (*left, False), (*right, False)]
                continue
            heavier, _ = left if left[1].weights.sum() > right[1].weights.sum() + EPSILON else right
            kept, as_leaf = sum(child.errors for child in node.children), self.estimate(sample)
            may_raise = self.settings.subtree_raising
            raised = self.estimate_below(heavier, sample) if may_raise else math.inf
            if as_leaf < min(kept, raised) + 0.1 + EPSILON:
                node.children, node.errors = (), as_leaf
            elif raised < kept + 0.1 + EPSILON:
                node.column, node.threshold = heavier.column, heavier.threshold
                node.children = heavier.children
                waiting.append((node, sample, False))
            else:
                node.errors = kept

    def flatten(self, root: _Node) -> Tree:
        queue = [(root, self.everything, self.counts(self.everything))]
        nodes, leaves = [], []
        for node, sample, parent in queue:
            counts = self.counts(sample)
            counts = counts if counts.sum() > EPSILON else parent
            if node.children:
                share = _left_share(self.splitter.values[node.column][sample.rows], node, sample)
                nodes.append((node.column, node.threshold, len(queue), share, 0))
                queue += [(*branch, counts) for branch in self.branches(node, sample)]
            else:
                held = np.flatnonzero(counts)
                nodes.append((LEAF, 0.0, 0, 0.0, len(held)))
                leaves.append((held, counts[held] / counts.sum()))
        per_node = map(np.array, zip(*nodes, strict=True))
        return Tree._make([*per_node, *map(np.concatenate, zip(*leaves, strict=True))])

    def counts(self, sample: _Sample) -> Floats:
        return np.bincount(self.labels[sample.rows], sample.weights, self.classes).astype(float)

    def branches(self, node: _Node, sample: _Sample) -> list[tuple[_Node, _Sample]]:
        """Each child with its rows. A row without the value is shared like the other rows."""
        values = self.splitter.values[node.column][sample.rows]
        missing, sides = np.isnan(values), (values <= node.threshold, values > node.threshold)
        if missing.any():
            share = _left_share(values, node, sample)
            left = sample.weights * np.where(missing, share, sides[0])
            parts = [(weights > 0, weights) for weights in (left, sample.weights - left)]
        else:
            parts = [(side, sample.weights) for side in sides]
        return [
            (child, _Sample(sample.rows[side], weights[side]))
            for child, (side, weights) in zip(node.children, parts, strict=True)
        ]

    def estimate_below(self, node: _Node, sample: _Sample) -> float:
        """The estimated errors of the leaves below `node` if `sample` went through it."""
        errors, waiting = 0.0, [(node, sample)]
        while waiting:
            node, sample = waiting.pop()
            if node.children:
                waiting += self.branches(node, sample)
            else:
                errors += self.estimate(sample)
        return errors

    def estimate(self, sample: _Sample) -> float:
        """The upper confidence limit of the errors of one leaf for `sample`."""
        counts = self.counts(sample).tolist()
        total = sum(counts)
        return self.limit(total, total - max(counts)) if total > EPSILON else 0.0

    def limit(self, total: float, errors: float) -> float:
        if errors < 1:
            flawless = total * (1 - self.settings.confidence ** (1 / total))
            return flawless + errors * (max(self.limit(total, 1), 1) - flawless)
        if errors + 0.5 >= total:
            return total
        rate, square = (errors + 0.5) / total, self.z**2 / total
        margin = math.sqrt(square * (rate - rate**2 + square / 4))
        return total * (rate + square / 2 + margin) / (1 + square)


def _left_share(values: Floats, node: _Node, sample: _Sample) -> float:
    left = sample.weights[values <= node.threshold].sum()
    known = left + sample.weights[values > node.threshold].sum()
    return float(left / known) if known > EPSILON else 0.5
