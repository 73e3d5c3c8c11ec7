"""Each classifier against scikit-learn, Weka or a known answer."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression as SklearnLogistic
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

from amuse_py.plugin import AmuseError, Rows
from amuse_py_learning import duals
from amuse_py_learning.bayes import NaiveBayes
from amuse_py_learning.boosting import GradientBoosting, stored
from amuse_py_learning.forest import RandomForest
from amuse_py_learning.linear import LinearSvm, LogisticRegression
from amuse_py_learning.mlp import Mlp
from amuse_py_learning.neighbours import FuzzyKnn, Knn
from amuse_py_learning.scaling import MinMax
from amuse_py_learning.svm import RbfSvm, Smo
from amuse_py_learning.voting import Voting
from tests.plugins.learning.cases import (
    COMPLETE_SETS,
    accuracy,
    blobs,
    predictions,
    rng,
    transformed,
    weka,
)


def overlapping(classes, count=240):
    rows = blobs(count, classes=classes, apart=0.6)
    weighted = replace(rows, weights=rng().uniform(0.2, 3, count))
    return weighted, blobs(200, classes=classes, apart=0.6, seed=1).x


def scores(classifier, rows, x):
    return classifier.predict(classifier.fit(rows, rng()), np.asarray(x, float))


def fitted(estimator, rows):
    return estimator.fit(rows.x, rows.labels, sample_weight=rows.weights)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("classifier", "oracle"),
    [
        (NaiveBayes(), GaussianNB()),
        (LogisticRegression(cost=0.5), SklearnLogistic(C=0.5, tol=1e-9)),
    ],
)
def test_probabilities_are_scikit_learns(classifier, oracle, classes):
    rows, x = overlapping(classes)
    expected = fitted(oracle, rows).predict_proba(x)
    assert scores(classifier, rows, x) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_linear_svm_has_the_margins_of_linear_svc(classes):
    rows, x = overlapping(classes)
    oracle = fitted(LinearSVC(C=0.5, intercept_scaling=100, tol=1e-9), rows)
    state = LinearSvm(cost=0.5).fit(rows, rng())
    assert state["weights"] == pytest.approx(oracle.coef_.T, abs=1e-3)
    assert (predictions(LinearSvm(cost=0.5), rows, x) == oracle.predict(x)).all()


@pytest.mark.parametrize(
    "classifier", [LinearSvm(cost=1), LogisticRegression(cost=1), NaiveBayes()]
)
def test_huge_and_shifted_columns_do_no_harm(classifier):
    rows, x = overlapping(3)
    scale = 10.0 ** np.arange(0, 12, 2)
    moved = predictions(classifier, replace(rows, x=rows.x * scale + 1e8), x * scale + 1e8)
    assert np.mean(moved == predictions(classifier, rows, x)) > 0.98


def test_a_class_that_is_constant_in_a_column_does_not_veto():
    x = rng().normal(size=(40, 2)) + np.repeat([[0, 0], [9, 0]], 20, axis=0)
    x[:20, 1] = 0
    assert predictions(NaiveBayes(), Rows.of(x, np.arange(40) // 20), np.array([[0, 0.1]])) == 0


@pytest.mark.parametrize("working_set", [1024, 32])
def test_rbf_svm_has_the_margins_of_libsvm(monkeypatch, working_set):
    monkeypatch.setattr(duals, "WORKING_SET", working_set)
    rows, x = overlapping(2, 400)
    found = np.log(scores(RbfSvm(gamma=0.2), rows, x)) @ [-0.5, 0.5]
    assert found == pytest.approx(fitted(SVC(C=3, gamma=0.2), rows).decision_function(x), abs=0.01)


def test_rbf_svm_couples_the_pairwise_margins_of_libsvm():
    rows, x = overlapping(5)
    oracle = fitted(SVC(C=3, gamma=0.2, decision_function_shape="ovo"), rows)
    margins = np.zeros((len(x), 5, 5))
    margins[:, *np.triu_indices(5, 1)] = oracle.decision_function(x)
    odds = 1 / np.exp(-2 * (margins - margins.transpose(0, 2, 1))).sum(axis=2)
    found = scores(RbfSvm(gamma=0.2), rows, x)
    assert found == pytest.approx(odds / odds.sum(axis=1, keepdims=True), abs=0.005)
    assert np.mean(found.argmax(axis=1) == oracle.predict(x)) > 0.9


@pytest.mark.parametrize("name", COMPLETE_SETS)
def test_smo_predicts_as_weka(name):
    train, test, golden = weka(name)
    scaled = replace(train, x=transformed(MinMax(), train))
    found = predictions(Smo(), scaled, transformed(MinMax(), train, test.x))
    assert np.mean(found == golden["smo"]["test_predictions"]) >= 0.99


@pytest.mark.parametrize("machine", [Smo(), RbfSvm(gamma=1)])
@pytest.mark.parametrize("size", [1e19, 1e40])
def test_columns_that_would_overflow_a_machine_are_refused(machine, size):
    rows = blobs(20, classes=2)
    with pytest.raises(AmuseError, match="too large"):
        machine.fit(replace(rows, x=rows.x * size), rng())


@pytest.mark.parametrize(
    ("kind", "key"), [(RandomForest, "columns_per_split"), (GradientBoosting, "min_leaf")]
)
def test_counts_beyond_native_integers_are_refused(kind, key):
    with pytest.raises(ValidationError, match="less than or equal"):
        kind(**{key: 10**30})


def test_an_unfinished_machine_is_an_error_not_a_model():
    rows = blobs(60, classes=2, apart=0.1)
    with pytest.raises(AmuseError, match="does not converge"):
        Smo().fit(replace(rows, x=rows.x * 10.0 ** np.arange(6)), rng())


@pytest.mark.parametrize(("votes", "weights"), [("equal", "uniform"), ("by_distance", "distance")])
def test_knn_agrees_with_scikit_learn(votes, weights):
    rows = blobs(600, apart=0.6)
    x = np.vstack([blobs(seed=1).x, rows.x[:5]])
    expected = KNeighborsClassifier(7, weights=weights).fit(rows.x, rows.labels).predict_proba(x)
    assert scores(Knn(neighbours=7, votes=votes), rows, x) == pytest.approx(expected)


def test_fuzzy_knn_on_a_worked_example():
    memberships = np.array([[1, 0], [0.6, 0.4], [0.2, 0.8], [0, 1]])
    rows = replace(Rows.of([[0], [3], [5], [20]], [0, 0, 1, 1]), y=memberships)
    # From 1 the distances are 1, 2 and 4, so the votes count 16 : 4 : 1.
    # a gets 16 + 2.4 + 0.2 = 18.6 of 21. A row at distance 0 decides alone.
    expected = np.array([[18.6 / 21, 2.4 / 21], [0.6, 0.4]])
    assert scores(FuzzyKnn(neighbours=3), rows, [[1], [3]]) == pytest.approx(expected)
    # With fuzziness 3 they count 4 : 2 : 1, and a gets 4 + 1.2 + 0.2 = 5.4 of 7.
    assert scores(FuzzyKnn(neighbours=3, fuzziness=3), rows, [[1]])[0, 0] == pytest.approx(5.4 / 7)


@pytest.mark.parametrize("name", ["ionosphere", "segment"])
def test_the_forest_is_as_accurate_as_scikit_learns(name):
    train, test, _ = weka(name)
    oracle = RandomForestClassifier(50, random_state=0).fit(train.x, train.labels)
    assert np.mean(predictions(RandomForest(), train, test.x) == oracle.predict(test.x)) > 0.96
    assert accuracy(RandomForest(), train, test) > oracle.score(test.x, test.labels) - 0.02


def test_the_forest_resolves_detail_finer_than_its_cuts():
    steps = np.arange(3000)
    rows = Rows.of(np.exp(steps / 10)[:, None], steps // 10 % 2)
    assert accuracy(RandomForest(trees=15), rows, rows[5::10]) == 1


def test_the_forest_keeps_to_its_depth():
    state = RandomForest(trees=4, depth=1).fit(blobs(), rng())
    assert len(state["column"]) == 4 * 3


@pytest.mark.parametrize("classes", [2, 3])
def test_stored_boosted_trees_score_as_their_source(classes):
    rows, x = overlapping(classes)
    rows.x[::7, 0] = rows.x[rows.labels == 1, 1] = x[::3, :2] = np.nan
    booster = fitted(HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=5), rows)
    assert GradientBoosting()._predict(stored(booster), x) == pytest.approx(
        booster.predict_proba(x)
    )


def test_mlp_learns_what_no_line_parts():
    x = rng().normal(size=(800, 2))
    rows = Rows.of(x, x[:, 0] * x[:, 1] > 0)
    assert accuracy(Mlp(hidden=[32, 16]), rows[:500], rows[500:]) > 0.93


def test_mlp_learns_memberships():
    memberships = np.array([[0.7, 0.3], [0.2, 0.8]])
    rows = replace(Rows.of([[-1], [1]], [0, 1]), y=memberships)
    assert scores(Mlp(hidden=32), rows, rows.x) == pytest.approx(memberships, abs=0.03)


def test_voting_combines_its_voters():
    rows, x = overlapping(2)
    voters = [Knn(), NaiveBayes(), LinearSvm()]
    voting = Voting(classifiers=voters, weights=[2, 1, 1])
    state = voting.fit(rows, rng())
    powered = [
        scores(v, rows, x).clip(1e-4) ** s["power"]
        for v, s in zip(voters, state["voters"], strict=True)
    ]
    each = np.stack([values / values.sum(axis=1, keepdims=True) for values in powered])
    assert voting.predict(state, x) == pytest.approx(
        (2 * each[0] + each[1] + each[2]) / 4, abs=1e-3
    )
    majority = scores(Voting(classifiers=voters, combine="majority"), rows, x)
    assert majority[:, 1] == pytest.approx(each.argmax(axis=2).mean(axis=0), abs=1e-6)


def test_voting_tames_an_overconfident_voter():
    noise = rng().normal(size=(120, 5)).repeat(20, axis=1)
    rows = Rows.of(noise[:80], np.arange(80) % 2)
    assert scores(NaiveBayes(), rows, noise[80:]).max(axis=1).mean() > 0.85
    assert scores(Voting(classifiers=[NaiveBayes()]), rows, noise[80:]).max(axis=1).mean() < 0.65
