import numpy as np
import pytest
from scipy import stats

from amuse_py.evaluation.measures import OF_NUMBERS
from amuse_py.plugin import AmuseError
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
    results, (whole, *_) = compared(run, dataset, measure="accuracy", test="mcnemar")
    predictions = results["validation/predictions"].to_pylist()
    base, ours = np.reshape([row["predicted"] == row["truth"] for row in predictions], (2, -1))
    expected = stats.binomtest(int((base & ~ours).sum()), int((base != ours).sum())).pvalue
    assert (whole["classifier"], whole["test"], whole["n"]) == ("knn", "mcnemar", 280)
    assert whole["p_value"] == pytest.approx(expected)
    assert whole["difference"] == pytest.approx(ours.mean() - base.mean())
    assert whole["ratio"] == pytest.approx(ours.mean() / base.mean())


def test_categories_give_mean_sd_and_a_one_sided_wilcoxon(run, dataset):
    _, (whole, *categories) = compared(run, dataset, {"one_vs_rest": True}, test="wilcoxon")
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
    assert any("zero baseline or a constant model" in text for text in results.record["warnings"])


def test_a_multiclass_model_beside_categories_is_averaged_alike(run, dataset):
    training = {"classifier": "naive_bayes", "one_vs_rest": {"each": [False, True]}}
    _, (whole, *categories) = compared(run, dataset, training, axis="one_vs_rest")
    assert whole["baseline"] == pytest.approx(np.mean([row["baseline"] for row in categories]))


@pytest.mark.parametrize("measure", ["balanced_error", "accuracy"])
def test_the_least_harmed_label_ranks_first(run, dataset, measure):
    forest = {"name": "random_forest", "trees": 1, "depth": 1}
    classifiers = {"each": {"base": "naive_bayes", "same": "logistic_regression", "stump": forest}}
    results, _ = compared(run, dataset, {"classifier": classifiers}, measure=measure)
    ranks = {row["label"]: row["rank"] for row in results["comparison/rankings"].to_pylist()}
    assert ranks == {"same": 1, "stump": 2}


def test_the_mean_ratio_of_a_ranking_is_that_of_the_rows(run, dataset):
    training = {"one_vs_rest": True, "prepare": {"each": ["minmax", "pca"]}}
    results, rows = compared(run, dataset, training)
    (ranked,) = (r for r in results["comparison/rankings"].to_pylist() if r["label"] == "knn")
    assert ranked["mean_ratio"] == pytest.approx(
        np.mean([r["ratio"] for r in rows if not r["class"]])
    )


def test_rows_that_could_not_be_significant_say_so(run, dataset, tmp_path):
    """Seven categories give 1/128 at best, and seven comparisons multiply that by seven."""
    knn = {"name": "knn", "neighbours": {"each": list(range(1, 9))}}
    training = {"classifier": knn, "one_vs_rest": True}
    results, rows = compared(run, dataset, training, axis="neighbours", test="wilcoxon")
    for row in rows:
        assert ("could not be significant after Holm" in row["flags"]) == (not row["class"])
    assert (rows[0]["least_p"], rows[0]["least_p_holm"]) == (1 / 128, 7 / 128)
    assert "could be significant after Holm" in (results.output / "report.html").read_text("utf-8")

    x, artists = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) // 20
    few = write_vectors(tmp_path / "few.csv", x, label=np.arange(100) % 2, artist=artists)
    _, (whole, *_) = compared(run, {"type": "dataset", "vectors": few, "group": "artist"})
    assert (whole["least_p"], whole["flags"]) == (1 / 16, "could not be significant")


def test_numbers_are_compared_by_r2(run, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 6))
    vectors = write_vectors(tmp_path / "v.csv", x, label=x.sum(axis=1) + rng.normal(size=120))
    dataset = {"type": "dataset", "vectors": vectors}
    models = {"each": {"linear": "ridge", "nearest": {"name": "knn", "neighbours": 1}}}
    results = run(
        dataset,
        {"type": "training", "regressor": models},
        {"type": "validation"},
        {"type": "comparison", "axis": "regressor"},
    )
    (row,) = results["comparison/comparison"].to_pylist()
    assert (row["measure"], row["test"]) == ("r2", "permutation")
    assert row["difference"] < 0
    assert row["p_value"] < 0.01
    scores = results["validation/scores"].to_pylist()
    assert [row["measure"] for row in scores[:6]] == list(OF_NUMBERS)
    assert all(row["low"] < row["value"] < row["high"] for row in scores)
    with pytest.raises(AmuseError, match="accuracy judges classes, but 'label' holds numbers"):
        run(dataset, {"type": "training"}, {"type": "validation", "measures": "accuracy"})
