"""Our estimators in scikit-learn's tools, and scikit-learn's estimators in ours."""

import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import amuse_py
from amuse_py import AmuseClassifier, AmuseError, AmuseRegressor, InvalidInputError
from tests.support import overall, write_vectors

IRIS, DIABETES = load_iris(return_X_y=True), load_diabetes(return_X_y=True)


@parametrize_with_checks([AmuseClassifier(), AmuseRegressor()])
def test_check_estimator(estimator, check):
    check(estimator)


def test_they_work_in_pipelines_and_searches():
    assert cross_val_score(AmuseRegressor(), *DIABETES, cv=3).mean() > 0.4
    pipeline = make_pipeline(StandardScaler(), AmuseClassifier(SVC()))
    search = GridSearchCV(pipeline, {"amuseclassifier__classifier__gamma": [1e4, 0.2]}, cv=2)
    assert search.fit(*IRIS).best_params_ == {"amuseclassifier__classifier__gamma": 0.2}
    assert pickle.loads(pickle.dumps(search)).score(*IRIS) > 0.9


def test_the_classifier_gives_the_answers_of_fit():
    x, y = IRIS[0], np.array([30, 4, 100])[IRIS[1]]
    groups = np.arange(150) // 5
    expected = amuse_py.fit(x, y, groups=groups).predict(x)
    fitted = AmuseClassifier().fit(x, y, groups=groups)
    assert fitted.predict(x).tolist() == [expected.classes[best] for best in expected.predicted]
    assert fitted.predict_proba(x) == pytest.approx(expected.scores)


class Nearest(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([x[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, x):
        return self.classes_[np.square(x[:, None] - self.means_).sum(axis=2).argmin(axis=1)]


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        RandomForestClassifier(5),
        HistGradientBoostingClassifier(max_iter=3),
        make_pipeline(SelectKBest(k=2), KNeighborsClassifier()),
        Nearest(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_estimator_serves_as_a_classifier_and_is_saved(tmp_path, estimator):
    model = amuse_py.fit(*IRIS, classifier=estimator)
    model.save(tmp_path / "m.amuse")
    loaded = amuse_py.load_model(tmp_path / "m.amuse").predict(IRIS[0])
    assert np.mean(loaded.predicted == IRIS[1]) > 0.8
    assert loaded.scores == pytest.approx(model.predict(IRIS[0]).scores)


def test_an_estimator_serves_as_a_regressor():
    x, y = DIABETES
    found = amuse_py.fit(x, y, regressor=LinearRegression()).predict(x).scores[:, 0]
    assert found == pytest.approx(LinearRegression().fit(x, y).predict(x), rel=1e-4)
    with pytest.raises(InvalidInputError, match="SVC is no regressor"):
        amuse_py.fit(x, y, regressor=SVC())


def test_a_model_file_cannot_name_any_function(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(np.copy), LogisticRegression())
    amuse_py.fit(*IRIS, classifier=pipeline).save(tmp_path / "m.amuse")
    with pytest.raises(InvalidInputError, match=r"numpy\.copy"):
        amuse_py.load_model(tmp_path / "m.amuse")


def test_a_task_in_python_takes_estimators_but_a_task_file_does_not(run, tmp_path):
    data = {"type": "dataset", "vectors": write_vectors(tmp_path / "x.csv", IRIS[0], label=IRIS[1])}
    training = {"type": "training", "target_type": "class", "decision": "uncalibrated"}
    each = {"each": {"good": SVC(), "bad": SVC(gamma=1e4)}}
    results = run(data, training | {"classifier": each}, {"type": "validation"})
    good, bad = (row["value"] for row in overall(results))
    assert good > 0.9 > 0.5 > bad
    with pytest.raises(AmuseError, match="a task file cannot hold"):
        run(data, training | {"classifier": "sklearn"})


def test_a_classifier_is_never_taken_for_a_regressor():
    x, y = IRIS
    shares = amuse_py.fit(x, 0.1 + 0.4 * y, classifier=LogisticRegression()).predict(x).scores
    assert shares[y == 0, 1].max() < 0.5 < shares[y == 2, 1].min()
    with pytest.raises(InvalidInputError, match="sklearn predicts classes"):
        amuse_py.fit(x, y, classifier=SVC(), target_type="number")


def test_labels_that_a_table_cannot_tell_apart_are_refused():
    with pytest.raises(ValueError, match="cannot tell all of its classes apart"):
        AmuseClassifier().fit(IRIS[0], np.array(["hip hop", "hiphop", "rock"])[IRIS[1]])
