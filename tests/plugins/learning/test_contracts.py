"""What every classifier and transform of this package must stand, beyond the contract kit."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from amuse_py.plugin import Classifier, Rows, StateError, Transform
from amuse_py_learning import PLUGINS
from amuse_py_learning.forest import RandomForest
from tests.plugins.learning.cases import accuracy, blobs, reloaded, rng, saved, with_stems

pytestmark = pytest.mark.filterwarnings("error")

QUICK = {"gradient_boosting": {"rounds": 5}, "mlp": {"hidden": 16}, "random_forest": {"trees": 20}}


def each(base, *more):
    # The plugin `sklearn` only wraps an estimator, and tests/api gives it one.
    plugins = (p for p in PLUGINS if issubclass(p, base) and p.name != "sklearn")
    specs = [{"name": p.name, **QUICK.get(p.name, {})} for p in plugins]

    @pytest.fixture(params=[*specs, *more], ids=lambda spec: spec["name"])
    def plugin(request, registry):
        return registry.make(base, request.param)

    return plugin


classifier = each(Classifier)
transform = each(Transform, *({"name": "discretise", "method": m} for m in ("quantiles", "mdl")))


def complete(rows):
    """With two stems and an unlabelled pool, for the classifiers that need them."""
    return replace(with_stems(rows, "original", "drums"), unlabelled=rows.x[::2] + 0.01)


def awkward():
    rows = blobs(30)
    yield "two rows", blobs(2, classes=2)
    yield "one row for each class", blobs(8, classes=8)
    yield "wide", blobs(6, 50)
    yield "constant", replace(rows, x=np.full((30, 6), 0.1))
    yield "whole numbers", replace(rows, x=rows.x.round())
    yield "one group", replace(rows, groups=np.zeros(30, int), tracks=np.zeros(30, int))
    yield "one class with weight", replace(rows, weights=1.0 * (rows.labels == 1))
    yield "uneven weights", replace(rows, weights=10 ** rng().uniform(-9, 3, 30))
    yield "strided", replace(rows, x=np.asfortranarray(rows.x))


def test_awkward_rows_give_proper_scores(classifier):
    for case, rows in awkward():
        state = reloaded(classifier.fit(complete(rows), rng()))
        classifier.check(state, len(rows.columns), len(rows.classes))
        scores = classifier.predict(state, np.vstack([rows.x, 1e30 * rows.x]))
        assert scores.min() >= 0, case
        assert scores.sum(axis=1) == pytest.approx(1), case


def test_a_class_without_rows_is_never_predicted(classifier):
    rows = blobs(classes=4, apart=3)
    scores = classifier.predict(classifier.fit(complete(rows[rows.labels != 1]), rng()), rows.x)
    assert not scores[:, 1].any()
    assert np.mean((scores.argmax(axis=1) == rows.labels)[rows.labels != 1]) > 0.9


def test_the_heavier_of_two_contradicting_rows_wins(classifier):
    rows = blobs(classes=2, apart=3)
    twice = Rows.of(np.repeat(rows.x, 2, axis=0), np.c_[1 - rows.labels, rows.labels].ravel())
    twice = replace(twice, weights=np.tile([0.1, 1.9], 120), groups=np.arange(240) // 2)
    assert accuracy(classifier, complete(twice), blobs(classes=2, apart=3, seed=1)) > 0.8


def test_missing_values_are_taken_where_that_is_claimed(registry):
    rows = blobs(apart=3)
    rows.x[rng().random(rows.x.shape) < 0.1] = rows.x[:, 0] = np.nan
    for name in ("c45", "gradient_boosting"):
        classifier = registry.make(Classifier, {"name": name, **QUICK.get(name, {})})
        assert classifier.takes_missing
        assert accuracy(classifier, rows, rows) > 0.9


@pytest.mark.parametrize(
    "left", [[0, 0, 0, 0, 0], [1, 1, 0, 0, 0], [1, 2, 0, 0, 0], [1, 4, 0, 0, 0]]
)
def test_cycles_shared_nodes_and_absent_children_are_refused(left):
    forest = RandomForest(trees=1)
    state = forest.fit(Rows.of(np.arange(60)[:, None] // 20, np.arange(60) // 20), rng())
    state |= {"column": np.array([0, 0, -1, -1, -1]), "left": np.array([1, 3, 0, 0, 0])}
    forest.check(state, 1, 3)
    with pytest.raises(StateError, match="do not form trees"):
        forest.check(state | {"left": np.array(left)}, 1, 3)


def test_a_transform_stands_awkward_rows(transform):
    for case, rows in awkward():
        rows.x.flags.writeable = False
        state = reloaded(transform.fit(rows, rng()))
        transform.check(state, len(rows.columns))
        result, columns = transform.apply(state, rows.x), transform.columns(state, rows.columns)
        assert result.shape == (len(rows.x), len(columns)), case
        assert columns, case
        assert np.isfinite(result).all(), case
        assert transform.apply(state, rows.x[1:2]) == pytest.approx(result[1:2]), case


def test_importing_is_light_and_predicting_needs_no_scikit_learn(registry, tmp_path):
    booster = registry.make(Classifier, {"name": "gradient_boosting", "rounds": 2})
    (tmp_path / "state").write_bytes(saved(booster.fit(blobs(), rng())))
    script = """
import sys, numpy, amuse_py.plugin, amuse_py_learning.boosting as boosting
assert not {"numba", "sklearn", "skops", "scipy.linalg"} & set(sys.modules)
boosting.GradientBoosting().predict(amuse_py.plugin.read_state("state"), numpy.ones((1, 6)))
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
