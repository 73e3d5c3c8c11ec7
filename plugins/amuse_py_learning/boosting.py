"""Gradient-boosted trees: fitted by scikit-learn, stored and evaluated as our own trees."""

from typing import Any

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Rows, State, expect_floats
from amuse_py_learning import trees
from amuse_py_learning.arrays import softmax
from amuse_py_learning.supervised import SupervisedClassifier
from amuse_py_learning.trees import LEAF, Tree


class GradientBoosting(SupervisedClassifier):
    """Gradient-boosted trees on binned columns, by scikit-learn's `HistGradientBoostingClassifier`.

    Each test learns which way missing values go. The scores are probabilities.
    """

    name = "gradient_boosting"
    scaling = None
    takes_missing = True

    rounds: int = Field(100, ge=1, le=10_000)
    """Each round adds a tree for each class, or a single tree if there are two classes."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    """The factor on each tree's contribution."""
    leaves: int = Field(15, ge=2, le=1024)
    """The most leaves of a tree."""
    min_leaf: int | None = Field(None, ge=1, le=1_000_000)
    """The fewest rows in a leaf. The default is a tenth of the rows, but at most 20."""
    column_share: float = Field(0.3, gt=0, le=1)
    """The share of the columns, drawn at random, that a node may test."""

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        from sklearn.ensemble import HistGradientBoostingClassifier

        booster = HistGradientBoostingClassifier(
            max_iter=self.rounds,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=self.min_leaf or min(20, max(1, len(rows.x) // 10)),
            max_features=self.column_share,
            l2_regularization=1.0,
            max_bins=63 if rows.x.shape[1] > 50 else 255,
            early_stopping=False,  # Early stopping's split would part groups.
            random_state=int(rng.integers(2**31)),
        )
        blank = np.isnan(rows.x).all(axis=0)  # Such a column cannot be binned.
        x = np.where(blank, 0.0, rows.x) if blank.any() else rows.x
        weights = None if (rows.weights == 1).all() else rows.weights
        return stored(booster.fit(x, rows.labels, sample_weight=weights))

    def _predict(self, state: State, x: Floats) -> Floats:
        return softmax(trees.evaluate(state, x, len(state["bias"])) + state["bias"])

    def _check(self, state: State, width: int, classes: int) -> None:
        trees.check(state, width, classes)
        expect_floats(state, "bias", classes)


def stored(booster: Any) -> State:
    """The state for a fitted booster, which offers no public way to its trees."""
    # With two classes only the second has trees, and the first stays at 0.
    first = len(booster.classes_) - booster.n_trees_per_iteration_
    grown = [
        _tree(predictor.nodes, output)
        for predictors in booster._predictors
        for output, predictor in enumerate(predictors, first)
    ]
    return trees.pack(grown) | {"bias": np.append(np.zeros(first), booster._baseline_prediction)}


def _tree(nodes: Any, output: int) -> Tree:
    # Their parents come before their children too, so listing siblings by parent keeps that order.
    inner = nodes["is_leaf"] == 0
    order = np.append(0, np.column_stack([nodes["left"], nodes["right"]])[inner])
    nodes, leaves = nodes[order], ~inner[order]
    return Tree(
        column=np.where(leaves, LEAF, nodes["feature_idx"].astype(np.int64)),
        threshold=np.nan_to_num(nodes["num_threshold"]),
        left=order.argsort()[nodes["left"]],
        left_share=nodes["missing_go_to_left"].astype(np.float64),
        entries=leaves.astype(np.int64),
        outputs=np.full(leaves.sum(), output),
        values=nodes["value"][leaves],
    )
