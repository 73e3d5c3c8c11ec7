from dataclasses import replace

import numpy as np
import pytest

from amuse_py.plugin import Rows
from amuse_py_learning.c45 import C45
from tests.plugins.learning.cases import COMPLETE_SETS, blobs, predictions, rng, weka

VARIANTS = {
    "default": {},
    "no_subtree_raising": {"subtree_raising": False},
    "unpruned": {"prune": False},
    "c0.1_m5": {"confidence": 0.1, "min_leaf": 5},
}


def assert_same_tree(state, node, weight, golden):
    if "counts" in golden:
        assert state["column"][node] == -1
        own = slice(*state["bounds"][node : node + 2])
        shares = np.bincount(state["outputs"][own], state["values"][own], len(golden["counts"]))
        assert weight * shares == pytest.approx(golden["counts"], abs=1e-6)
        return
    assert state["column"][node] == golden["attribute"]
    assert state["threshold"][node] == golden["threshold"]
    left, share = state["left"][node], state["left_share"][node]
    assert_same_tree(state, left, weight * share, golden["le"])
    assert_same_tree(state, left + 1, weight * (1 - share), golden["gt"])


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", [*COMPLETE_SETS, "diabetes_missing"])
def test_trees_and_predictions_are_wekas(name, variant):
    train, test, golden = weka(name)
    tree, expected = C45(**VARIANTS[variant]), golden["j48"][variant]
    state = tree.fit(train, rng())
    assert len(state["column"]) == expected["size"]
    assert_same_tree(state, 0, len(train.x), expected["tree"])
    assert tree.predict(state, test.x).argmax(axis=1).tolist() == expected["test_predictions"]


def test_a_tiny_column_is_split_like_a_large_one():
    rows, x = blobs(), blobs(seed=1).x
    tiny = replace(rows, x=rows.x * 1e-9)
    assert len(set(expected := predictions(C45(), rows, x))) == 3
    assert (predictions(C45(), tiny, x * 1e-9) == expected).all()


def test_a_missing_value_mixes_the_branches_by_their_weight():
    rows = Rows.of(np.arange(12)[:, None], 9 * ["a"] + 3 * ["b"])
    scores = C45().predict(C45().fit(rows, rng()), np.array([[np.nan], [0], [11]]))
    assert scores.tolist() == [[0.75, 0.25], [1, 0], [0, 1]]


def test_a_weight_counts_as_repeats():
    rows = blobs(200, apart=0.5)
    times = rng().integers(1, 4, 200)
    weighted = C45(min_leaf=1).fit(replace(rows, weights=times * 1.0), rng())
    repeated = C45(min_leaf=1).fit(rows[np.repeat(np.arange(200), times)], rng())
    assert len(weighted["column"]) > 20
    assert weighted["threshold"].tolist() == repeated["threshold"].tolist()
