"""Numbers and memberships as targets, and how a column's type is told."""

import numpy as np
import pytest
import soundfile
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import amuse_py
from amuse_py import InvalidInputError
from tests.support import RATE, overall, read_rows, reference, tone

TRAIN = {"type": "training", "target": "rating"}
VALIDATE = {"type": "validation", "measures": "absolute_error"}


def ratings(count=200):
    """From about 1 to 9; the first column tells them up to a noise of 0.2."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-4, 4, (count, 3))
    return x, (5 + x[:, 0] + rng.normal(0, 0.2, count)).round(2)


def column(results, name):
    return results["validation/predictions"][name].to_pylist()


def stored_targets(results):
    return results.record["steps"][-1]["targets"][0]


def test_predictions_are_those_of_scikit_learn(run, data):
    (x, y), folds = ratings(), np.arange(200) % 4
    training = TRAIN | {"regressor": {"name": "ridge", "penalty": 50}, "prepare": "unscaled"}
    results = run(data(x, rating=y, fold=folds), training, VALIDATE | {"method": {"folds": "fold"}})
    expected = cross_val_predict(Ridge(50), x, y, cv=PredefinedSplit(folds))
    assert column(results, "predicted") == pytest.approx(expected, abs=1e-5)
    assert column(results, "truth") == y.tolist()
    (score,) = overall(results, "absolute_error")
    assert score["value"] == pytest.approx(np.abs(expected - y).mean(), abs=1e-5)
    assert (results.output / "report.html").exists()


@pytest.mark.parametrize("regressor", ["recommended", "ridge", "random_forest", "knn"])
def test_several_numbers_with_gaps_are_learnt_and_saved(run, data, regressor):
    x, y = ratings()
    year = np.where(np.arange(200) % 5, (1990 + 5 * x[:, 1]).round().astype(str), "")
    training = TRAIN | {"target": ["rating", "year", "zero"], "regressor": regressor}
    results = run(data(x, rating=y, year=year, zero=(y - 5).round()), training, VALIDATE)
    names, truth, predicted = (
        np.array(column(results, n)) for n in ("class", "truth", "predicted")
    )
    assert [np.sum(names == name) for name in training["target"]] == [200, 160, 200]
    assert min(r2_score(truth[names == n], predicted[names == n]) for n in set(names)) > 0.85
    model = amuse_py.load_model(results.output / "training/model.amuse")
    assert model.classes == training["target"]
    values = model.predict_vectors([[2, -2, 0]])["predicted"].to_pylist()
    assert values == pytest.approx([7, 1980, 2], abs=1, rel=0.002)


@pytest.mark.parametrize(
    "classifier", ["recommended", "random_forest", "logistic_regression", "naive_bayes"]
)
def test_memberships_are_fitted_as_degrees(run, data, classifier):
    x, y = ratings()
    shares = (y / 25).round(3)  # None reaches a half, so as classes they would all be a no.
    training = TRAIN | {"classifier": classifier, "target_type": "membership"}
    results = run(data(x, rating=shares), training, VALIDATE)
    assert r2_score(shares, column(results, "score_1")) > 0.85
    assert set(column(results, "predicted")) == {"0"}


def test_the_scores_of_a_tree_of_classes_become_degrees(run, data):
    x, y = ratings()
    results = run(data(x, rating=(y / 10).round(3)), TRAIN | {"classifier": "c45"}, VALIDATE)
    assert r2_score(y / 10, column(results, "score_1")) > 0.6  # One step can explain 0.75.


@pytest.mark.parametrize(
    ("cells", "keys", "expected"),
    [
        (["1.5", "2", "7,25", "-3"], {}, "number"),
        (["0", "0.25", "1", "1"], {}, "number"),
        (["0", "0.25", "1", "1"], {"target_type": "membership"}, "membership"),
        (["0", "0.25", "1", "1"], {"classifier": "naive_bayes"}, "membership"),
        (["0", "0.25", "1", "1"], {"target_type": "class"}, "class"),
        (["3", "7", "3", "7"], {}, "class"),
        (["1", "2", "3a", "other"], {}, "class"),
        (["1", "2", "3", "4"], {"target_type": "class"}, "class"),
        (["1", "2", "3", "4"], {"target_type": "number"}, "number"),
        (["1", "2", "3", "4"], {"regressor": "ridge"}, "number"),
        (["1", "2", "3", "4"], {"class_weights": "balanced"}, "class"),
        (["1", "2", "3", "4"], {"target": "genre_id"}, "class"),
    ],
)
def test_the_type_follows_from_the_cells_and_the_keys(run, data, cells, keys, expected):
    dataset = data(np.arange(40) / 7, **{keys.get("target", "rating"): cells * 10})
    assert [t["type"] for t in stored_targets(run(dataset, TRAIN | keys, VALIDATE))] == [expected]


@pytest.mark.parametrize(
    ("cells", "keys", "message"),
    [
        ([1, 2, 3, 4, 5] * 4, {}, r'5 whole numbers from 1 to 5.*"target_type": "number"'),
        ([1, 2, 3, 4, 5] * 4, {"classifier": "knn"}, "could be classes or quantities"),
        ([*np.arange(19) / 2, "4.5x"], {}, "21: '4.5x' in the column 'rating' is no number"),
        ([1, 2, 3, 4, "unrated"] * 4, {}, "4 whole numbers from 1 to 4"),
        ([1.5, 2, 3.5, "tbd"] * 5, {}, "'tbd' in the column 'rating' is no number"),
        ([*np.arange(19) / 2, "inf"], {}, "'inf' in the column 'rating' is no number"),
        (np.arange(20) / 2, {"target_type": "membership"}, "'1.5' .* no membership from 0 to 1"),
        (np.arange(20) / 2, {"classifier": "c45"}, 'c45 predicts classes.*Name a "regressor"'),
        (np.arange(20) / 2, {"class_weights": "balanced"}, "class_weights: it is for classes"),
        (np.arange(20) / 2, {"target": ["rating", "word"]}, "a training step of its own"),
        (["a", "b"] * 10, {"regressor": "ridge"}, "regressor: it predicts numbers"),
    ],
)
def test_what_is_unclear_or_wrong_is_refused(run, data, cells, keys, message):
    with pytest.raises(InvalidInputError, match=message):
        run(data(np.arange(20) / 7, rating=cells, word=["a", "b"] * 10), TRAIN | keys)


def test_numbers_that_arff_declares_nominal_are_classes(run, tmp_path):
    header = ["@relation r", "@attribute x numeric", "@attribute rating {1,2,3}", "@data"]
    (tmp_path / "x.arff").write_text(
        "\n".join(header + [f"{n / 7},{n // 10 + 1}" for n in range(30)])
    )
    results = run({"type": "dataset", "vectors": tmp_path / "x.arff"}, TRAIN, VALIDATE)
    assert stored_targets(results)[0]["classes"] == ["1", "2", "3"]


def test_mean_ratings_are_no_classes_even_if_a_classifier_is_named(cli):
    task = reference("cases", "ratings-as-target", "task.json")
    done = cli("exec", task, "--output", "out", "--cache", "cache", "--jobs", 1)
    assert "'valence_mean' holds quantities, not classes" in done.stderr
    rows = read_rows("out/validation/predictions.csv")
    assert r2_score(*([float(row[name]) for row in rows] for name in ("truth", "predicted"))) > 0.9


def test_selections_and_searches_work_on_numbers(run, data):
    x, y = ratings(90)
    penalties = {"name": "search", "parameters": {"regressor.penalty": [1e4, 1, 100]}}
    results = run(
        data(np.c_[x, np.random.default_rng(1).normal(size=(90, 30))], rating=y),
        TRAIN | {"regressor": "ridge", "prepare": ["remove_outliers", "cfs"]},
        {"type": "optimization", "method": penalties},
    )
    (best,) = (row for row in results["optimization/candidates"].to_pylist() if row["chosen"])
    assert (best["set_regressor.penalty"], best["squared_error"] < 0.08) == ("1", True)


def test_ratings_over_time_give_a_curve(run, tmp_path):
    def song(name, ratings):
        """A second for each rating, which is as loud as its rating is high."""
        samples = np.hstack([tone(440, amplitude=rating / 10).samples[0] for rating in ratings])
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE)
        return [f"{name}.wav,{n},{n + 1},{rating}" for n, rating in enumerate(ratings)]

    rows = [row for n in range(4) for row in song(n, np.roll([1, 2.5, 4, 5.5], n) + n / 8)]
    (tmp_path / "old.csv").write_text("\n".join(["path,start,end,rating", *rows]))
    song("new", [1.5, 5, 3])
    (tmp_path / "new.csv").write_text("path\nnew.wav")
    results = run(
        {"id": "new", "type": "dataset", "table": tmp_path / "new.csv"},
        {"type": "dataset", "table": tmp_path / "old.csv"},
        {"type": "extraction", "features": "rms"},
        {"type": "processing", "window": {"seconds": 1}, "statistics": "median"},
        TRAIN | {"regressor": "ridge"},
        {"type": "classification", "input": "new", "windows": True},
    )
    curve = pytest.approx([1.5, 5, 3], abs=0.1)
    assert results["classification/windows"]["predicted"].to_pylist() == curve
    lines = (results.output / "classification/timelines/new.txt").read_text("utf-8").splitlines()
    assert [float(line.split("\t")[2]) for line in lines] == curve
    (whole,) = results["classification/predictions"]["predicted"].to_pylist()
    assert whole == pytest.approx(9.5 / 3, abs=0.1)


@pytest.mark.parametrize(
    ("training", "search", "message"),
    [
        ({"regressor": "ridge", "classifier": "knn"}, {}, "give either this or"),
        (
            {"regressor": "ridge"},
            {"method": {"name": "search", "parameters": {"classifier": ["knn", "random_forest"]}}},
            "'classifier' changes nothing",
        ),
        ({}, {"objectives": "accuracy"}, "objectives: accuracy judges classes"),
    ],
)
def test_keys_for_classes_are_not_passed_over(run, data, training, search, message):
    x, y = ratings(30)
    with pytest.raises(InvalidInputError, match=message):
        run(data(x, rating=y), TRAIN | training, {"type": "optimization", **search})


@pytest.mark.parametrize("regressor", ["recommended", "ridge"])
def test_ratings_stay_within_their_scale_and_nine_in_ten_within_their_interval(regressor):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2300, 5))
    stars = (3 + 2 * x[:, 0] + rng.normal(0, 0.7, len(x))).round().clip(1, 5)
    table = amuse_py.fit(x[:300], stars[:300], regressor=regressor).predict_vectors(
        x[300:], best_guess=True
    )
    low, predicted, high = (table[name].to_numpy() for name in ("low", "predicted", "high"))
    assert (low.min(), predicted.min(), predicted.max(), high.max()) == (1, 1, 5, 5)
    assert np.mean((low <= stars[300:]) & (stars[300:] <= high)) == pytest.approx(0.9, abs=0.04)


def test_too_few_ratings_give_the_whole_scale_as_their_interval():
    x = np.arange(6.0)[:, None]
    assert amuse_py.fit(x, x[:, 0] + 0.5).predict(x).interval.tolist() == [[0.5, 5.5]] * 6


def test_a_share_is_predicted_as_a_number(run, data):
    x, y = ratings()
    results = run(data(x, rating=(y / 25).round(3)), TRAIN, VALIDATE)
    assert r2_score(y / 25, column(results, "predicted")) > 0.85


def test_the_run_says_which_number_was_not_learnt(run, data):
    x, y = ratings()
    noise = np.random.default_rng(1).normal(size=len(y))
    results = run(data(x, rating=y, noise=noise), TRAIN | {"target": ["rating", "noise"]})
    (finding,) = results.record["steps"][-1]["findings"]
    assert finding["text"].startswith("For 'noise', the model does not clearly beat chance")
