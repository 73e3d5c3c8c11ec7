import numpy as np
import pytest
from scipy import stats

from tests.support import write_vectors

CLASSIFIERS = {"each": ["naive_bayes", {"name": "knn", "neighbours": 1}]}
COMPARISON = {"type": "comparison", "axis": "classifier"}


@pytest.fixture
def dataset(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(280) % 7
    x = rng.normal(size=(280, 7)) + 2 * np.eye(7)[labels]
    vectors = write_vectors(tmp_path / "v.csv", x, label=[f"c{label}" for label in labels])
    return {"id": "data", "type": "dataset", "vectors": vectors}


def compared(run, dataset, training=None, validation=None, **comparison):
    results = run(
        dataset,
        {"type": "training", "classifier": CLASSIFIERS, **(training or {})},
        {"type": "validation", **(validation or {})},
        COMPARISON | comparison,
    )
    return results, results["comparison/comparison"].to_pylist()


def test_mcnemar_across_tracks_is_the_binomial_test(run, dataset):
    results, (whole, *_) = compared(run, dataset, measure="accuracy")
    predictions = results["validation/predictions"].to_pylist()
    base, ours = np.reshape([row["predicted"] == row["truth"] for row in predictions], (2, -1))
    expected = stats.binomtest(int((base & ~ours).sum()), int((base != ours).sum())).pvalue
    assert (whole["classifier"], whole["test"], whole["n"]) == ("knn", "mcnemar", 280)
    assert whole["p_value"] == pytest.approx(expected)
    assert whole["difference"] == pytest.approx(ours.mean() - base.mean())
    assert whole["ratio"] == pytest.approx(ours.mean() / base.mean())


def test_categories_give_mean_sd_and_a_one_sided_wilcoxon(run, dataset):
    _, (whole, *categories) = compared(run, dataset, {"one_vs_rest": True})
    differences, ratios = np.array([(row["difference"], row["ratio"]) for row in categories]).T
    exact = stats.PermutationMethod()
    expected = stats.wilcoxon(differences.round(9), alternative="greater", method=exact).pvalue
    assert (whole["test"], whole["categories"]) == ("wilcoxon", 7)
    assert whole["p_value"] == pytest.approx(expected)
    assert whole["mean_ratio"] == pytest.approx(ratios.mean())
    assert whole["sd_ratio"] == pytest.approx(ratios.std(ddof=1))


def test_the_corrected_t_test_uses_every_fold_and_repeat(run, dataset):
    validation = {"method": {"folds": 4, "repeats": 3}}
    results, (whole, *_) = compared(
        run, dataset, None, validation, measure="accuracy", test="corrected_t"
    )
    folds = results["validation/folds"].to_pylist()
    values = [row["value"] for row in folds if (row["measure"], row["class"]) == ("accuracy", "")]
    differences = np.subtract(*np.reshape(values, (2, 12)))
    t = differences.mean() / np.sqrt(differences.var(ddof=1) * (1 / 12 + 1 / 3))
    assert whole["p_value"] == pytest.approx(2 * stats.t.sf(abs(t), 11))


def test_several_validations_pool_their_categories(run, dataset):
    training = {"type": "training", "input": "data", "one_vs_rest": True}
    training["classifier"] = CLASSIFIERS | {"as": "classifier"}
    results = run(
        dataset,
        training,
        {"id": "first", "type": "validation"},
        training | {"prepare": "pca"},
        {"id": "second", "type": "validation"},
        COMPARISON | {"input": ["first", "second"]},
    )
    whole, *categories = results["comparison/comparison"].to_pylist()
    assert whole["categories"] == len({row["class"] for row in categories}) == 14


def test_a_zero_baseline_and_a_constant_model_are_flagged(run, table):
    results = run(
        {"id": "music", "type": "dataset", "table": table},
        {"id": "worn", "type": "degradation"}
        | {"apply": {"as": "classifier", "each": ["none", {"name": "noise", "snr": -40}]}},
        {"type": "extraction", "input": "music", "features": "spectral_centroid"},
        {"type": "training", "classifier": "knn"},
        {"type": "validation", "test": "worn"},
        COMPARISON,
    )
    whole = results["comparison/comparison"].to_pylist()[0]
    assert (whole["baseline"], whole["value"], whole["ratio"]) == (0, 0.5, None)
    assert "zero baseline" in whole["flags"]
    assert "constant model" in whole["flags"]


def test_a_multiclass_model_beside_categories_is_averaged_alike(run, dataset):
    training = {"classifier": "naive_bayes", "one_vs_rest": {"each": [False, True]}}
    _, (whole, *categories) = compared(run, dataset, training, axis="one_vs_rest")
    assert whole["baseline"] == pytest.approx(np.mean([row["baseline"] for row in categories]))


@pytest.mark.parametrize("measure", ["balanced_error", "accuracy"])
def test_the_most_harmed_label_ranks_first(run, dataset, measure):
    forest = {"name": "random_forest", "trees": 1, "depth": 1}
    classifiers = {"each": {"base": "naive_bayes", "same": "logistic_regression", "stump": forest}}
    results, _ = compared(run, dataset, {"classifier": classifiers}, measure=measure)
    ranks = {row["label"]: row["rank"] for row in results["comparison/rankings"].to_pylist()}
    assert ranks == {"stump": 1, "same": 2}
