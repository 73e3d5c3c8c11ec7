from dataclasses import replace

import numpy as np
import pytest
from sklearn import ensemble, linear_model, neighbors
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score

from amuse_py.plugin import Rows
from amuse_py_learning.forest import RandomForestRegressor
from amuse_py_learning.neighbours import KnnRegressor, nearest_rows
from amuse_py_learning.recommended import RecommendedRegressor
from amuse_py_learning.ridge import Ridge
from tests.plugins.learning.cases import reloaded, rng

pytestmark = pytest.mark.filterwarnings("error")

REGRESSORS = [RecommendedRegressor(), Ridge(), RandomForestRegressor(trees=20), KnnRegressor()]
each_regressor = pytest.mark.parametrize("regressor", REGRESSORS, ids=lambda plugin: plugin.name)


def friedman(seed, count=300):
    return Rows.of_numbers(*make_friedman1(count, noise=1, random_state=seed))


def predictions(regressor, rows, x):
    state = reloaded(regressor.fit(rows, rng()))
    regressor.check(state, x.shape[1], rows.y.shape[1])
    return regressor.predict(state, x)


@pytest.mark.parametrize("count", [8, 300])
def test_ridge_equals_that_of_scikit_learn(count):
    rows = replace(friedman(0, count), weights=rng().uniform(0.1, 3, count))
    oracle, new = linear_model.Ridge(0.7).fit(rows.x, rows.y, rows.weights), friedman(1).x
    assert predictions(Ridge(penalty=0.7), rows, new).ravel() == pytest.approx(oracle.predict(new))


def test_ridge_chooses_a_penalty_for_each_target_on_whole_groups():
    groups = np.arange(200) // 5
    x = rng().normal(size=(40, 20))[groups]
    rows = Rows.of_numbers(
        x, np.c_[x.sum(axis=1), rng(1).normal(size=(40, 9))[groups]], groups=groups
    )
    new = rng(2).normal(size=(100, 20))
    exact, *noise = predictions(Ridge(), rows, new).T
    assert exact == pytest.approx(new.sum(axis=1), abs=0.05)
    assert np.median(np.std(noise, axis=1)) < 0.2


@pytest.mark.parametrize(("votes", "weights"), [("equal", "uniform"), ("by_distance", "distance")])
def test_knn_equals_that_of_scikit_learn(votes, weights):
    rows, new = friedman(0), friedman(1).x
    oracle = neighbors.KNeighborsRegressor(weights=weights).fit(rows.x, rows.y)
    assert predictions(KnnRegressor(votes=votes), rows, new) == pytest.approx(oracle.predict(new))


def test_neighbours_that_single_precision_cannot_tell_apart_are_found():
    known = np.vstack([np.zeros(3), 1000 + rng().normal(0, 0.1, (300, 3))])
    x = 1000 + rng(1).normal(0, 0.1, (50, 3))
    nearest = np.linalg.norm(x[:, None] - known, axis=2).argsort(axis=1)[:, :3]
    assert np.array_equal(np.sort(nearest_rows(known, x, 3)), np.sort(nearest))


def test_the_forest_is_as_good_as_that_of_scikit_learn():
    rows, new = friedman(0), friedman(1)
    oracle = ensemble.RandomForestRegressor(max_features=1 / 3, random_state=0)
    theirs = oracle.fit(rows.x, rows.y[:, 0]).score(new.x, new.y)
    assert r2_score(new.y, predictions(RandomForestRegressor(), rows, new.x)) > theirs - 0.03


def test_the_default_learns_a_curve_and_shrinks_noise_to_its_mean():
    rows, new = friedman(0), friedman(1)
    rows = Rows.of_numbers(rows.x, np.c_[rows.y, rng().normal(5, 1, 300)])
    curve, noise = predictions(RecommendedRegressor(), rows, new.x).T
    assert r2_score(new.y, curve) > 0.75
    assert np.sqrt(np.mean((noise - 5) ** 2)) < 0.2


@each_regressor
def test_the_units_of_the_target_do_not_matter(regressor):
    rows, new = friedman(0, 100), friedman(1, 20).x
    scaled = predictions(regressor, replace(rows, y=2000 + rows.y / 64), new)
    assert (scaled - 2000) * 64 == pytest.approx(predictions(regressor, rows, new), rel=0.1)


@each_regressor
def test_awkward_rows_give_finite_numbers(regressor):
    rows = friedman(0, 30)
    for awkward in (
        rows[:1],
        rows[:2],
        replace(rows, x=np.ones_like(rows.x)),
        replace(rows, groups=np.zeros(30, int)),
        replace(rows, weights=1.0 * (np.arange(30) % 3 > 0)),
    ):
        assert np.isfinite(predictions(regressor, awkward, rows.x)).all()
    constant = replace(rows, y=np.full((30, 1), 7.5))
    assert predictions(regressor, constant, rows.x) == pytest.approx(7.5)
