from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, StandardScaler

from amuse_py.plugin import Column, Rows
from amuse_py_learning.discretise import Discretise
from amuse_py_learning.entropy import mdl_cuts
from amuse_py_learning.pca import Pca
from amuse_py_learning.scaling import Impute, MinMax, ZScore
from tests.plugins.learning.cases import COMPLETE_SETS, blobs, rng, transformed, weka, with_stems


def column(*values):
    return Rows.of(np.array(values)[:, None], np.arange(len(values)) % 2)


def test_scalers_agree_with_scikit_learn():
    rows, x = replace(blobs(), weights=rng().random(120)), blobs(seed=1).x
    standard = StandardScaler().fit(rows.x, sample_weight=rows.weights)
    assert transformed(ZScore(), rows, x) == pytest.approx(standard.transform(x))
    assert transformed(MinMax(), rows, x) == pytest.approx(MinMaxScaler().fit(rows.x).transform(x))


@pytest.mark.parametrize("scaler", [ZScore(), MinMax()])
def test_constant_and_nearly_constant_columns_stay_small(scaler):
    later = np.array([[5.0]])
    assert transformed(scaler, column(*[0.1] * 999), later) == 0
    assert transformed(scaler, column(0.3, 0.1 + 0.2), later) == 0
    assert transformed(scaler, column(0, 1e-9, 0, 0), later) == 10


def test_a_large_offset_and_training_outliers_are_kept():
    assert transformed(ZScore(), column(1e9, 1e9 + 1)).tolist() == [[-1], [1]]
    assert transformed(ZScore(), column(*[0] * 400, 1)).max() == pytest.approx(20)


def test_impute_fills_in_the_weighted_training_mean():
    x = [[1, np.nan, 5], [4, np.nan, 5], [np.nan, np.nan, 5]]
    rows = Rows.of(x, [0, 1, 0], weights=np.array([2.0, 1, 1]))
    assert transformed(Impute(), rows).tolist() == [[1, 0, 5], [4, 0, 5], [2, 0, 5]]


@pytest.mark.parametrize("name", COMPLETE_SETS)
def test_pca_and_mdl_cuts_are_wekas(name):
    train, _, golden = weka(name)
    assert transformed(Pca(), train).shape[1] == golden["pca"]["n_components"]
    for cuts, expected in zip(mdl_cuts(train), golden["mdl_cut_points"], strict=True):
        assert cuts == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("shape", [(120, 6), (12, 40)])
def test_pca_agrees_with_scikit_learn(shape):
    rows = blobs(*shape)
    expected = PCA(4).fit_transform(StandardScaler().fit_transform(rows.x))
    assert transformed(Pca(components=4), rows) == pytest.approx(expected)


def test_pca_makes_no_component_without_variance():
    assert transformed(Pca(components=30), blobs(6, 40)).shape == (6, 5)
    assert transformed(Pca(variance=1), blobs(6, 40)).shape == (6, 5)


def test_components_are_named_by_stem():
    rows = with_stems(blobs(width=4), "original", "drums")

    def columns(**parameters):
        pca = Pca(components=1, **parameters)
        return pca.columns(pca.fit(rows, rng()), rows.columns)

    drums = Column("drums.pc_1", "drums")
    assert columns() == (Column("pc_1", "joined"),)
    assert columns(per_stem=True) == (Column("original.pc_1"), drums)
    assert columns(stems="drums") == (*rows.columns[:2], drums)


def test_equal_widths_agree_with_scikit_learn():
    rows, x = blobs(), 2 * blobs(seed=1).x
    oracle = KBinsDiscretizer(5, encode="ordinal", strategy="uniform").fit(rows.x)
    assert (transformed(Discretise(bins=5), rows, x) == oracle.transform(x)).all()


def test_quantile_bins_are_equally_full_as_far_as_ties_allow():
    quarters = Discretise(method="quantiles", bins=4)
    assert transformed(quarters, column(*2.0 ** np.arange(8))).T.tolist() == [
        [0, 0, 1, 1, 2, 2, 3, 3]
    ]
    assert transformed(quarters, column(1, *[7] * 9)).T.tolist() == [[0, *[1] * 9]]
