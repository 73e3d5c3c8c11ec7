from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier

from amuse_py.plugin import AmuseError, StateError
from amuse_py_learning import SklearnClassifier
from tests.plugins.learning.cases import blobs, predictions, reloaded, rng, saved


class Lda(SklearnClassifier):
    name = "lda"
    shrinkage: float = 0.3

    def estimator(self):
        return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=self.shrinkage)


class Ridge(SklearnClassifier):
    name = "ridge"

    def estimator(self):
        return RidgeClassifier()


class ExtraTrees(SklearnClassifier):
    name = "extra_trees"
    trusted = ("sklearn.tree._tree.Tree",)

    def estimator(self):
        return ExtraTreesClassifier(3)


class Undeclared(ExtraTrees):
    trusted = ()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("plugin", [Lda(), Ridge()])
def test_a_saved_estimator_predicts_as_the_original(plugin, classes):
    rows, x = blobs(classes=classes, apart=0.5), blobs(seed=1).x
    state = reloaded(plugin.fit(rows, rng()))
    plugin.check(state, 6, classes)
    expected = plugin.estimator().fit(rows.x, rows.labels).predict(x)
    assert (plugin.predict(state, x).argmax(axis=1) == expected).all()


def test_the_seed_decides_the_saved_bytes():
    first, again, other = (saved(ExtraTrees().fit(blobs(), rng(seed))) for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("plugin", [Lda(), Ridge()])
def test_weights_count_whether_or_not_the_estimator_takes_them(plugin):
    rows = blobs(classes=2, apart=0)
    heavy = replace(rows, weights=np.where(rows.labels == 1, 9.0, 1))
    assert predictions(plugin, heavy, rows.x).mean() > 0.95


def test_only_declared_types_are_saved_or_opened():
    with pytest.raises(AmuseError, match=r"trusted = \('sklearn.tree._tree.Tree',\)"):
        Undeclared().fit(blobs(), rng())
    with pytest.raises(StateError, match=r"sklearn\.tree\._tree\.Tree"):
        Undeclared().check(ExtraTrees().fit(blobs(), rng()), 6, 3)


def test_another_version_is_refused_with_the_mend():
    state = Lda().fit(blobs(), rng()) | {"scikit-learn": "1.2.2"}
    with pytest.raises(StateError, match=r"Install scikit-learn==1\.2\.2, or train"):
        Lda().check(state, 6, 3)


def test_a_wrong_estimator_is_refused():
    state = Lda().fit(blobs(), rng())
    with pytest.raises(StateError, match="it is a LinearDiscriminantAnalysis"):
        Ridge().check(state, 6, 3)
    with pytest.raises(StateError, match="features"):
        Lda().check(state, 7, 3)
    with pytest.raises(StateError, match="cannot be used"):
        Lda().check(state | {"skops": state["skops"][:-40]}, 6, 3)
