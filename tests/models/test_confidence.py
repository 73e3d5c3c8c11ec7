"""Confidence is the chance of being right, and rare classes are found."""

import csv
import io

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import norm

import amuse_py
from amuse_py import InvalidInputError
from amuse_py.models.calibration import Calibration, log_prior
from amuse_py.plugin import Classifier, read_state
from tests.support import ROOT, overall, read_rows

TRAIN = {"type": "training"}
CLASSIFY = {"type": "classification", "input": "new"}
CLASSIFIERS = ["recommended", "knn", "naive_bayes", "random_forest", "linear_svm", "rbf_svm"]


def clouds(sizes, apart, width=4, seed=0):
    """Normal clouds, each `apart` from the origin along an axis of its own."""
    labels = np.arange(len(sizes)).repeat(sizes)
    x = np.random.default_rng(seed).normal(size=(len(labels), width))
    return x + apart * np.eye(width)[labels], labels


def fit(x, labels, **keys):
    return amuse_py.fit(x, labels, target_type="class", **keys)


def calibration_error(confidence, right):
    bins = (confidence * 10).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def column(results, name, table="classification/predictions"):
    return np.array(results[table][name].to_pylist())


def test_a_known_temperature_is_found():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (6000, 5))
    y = rng.multinomial(1, softmax(logits, axis=1)).astype(float)
    found = Calibration.fit(softmax(logits / 4, axis=1), y, 1, log_prior(y.sum(axis=0)), True)
    assert found.slopes == pytest.approx([4], rel=0.05)
    assert not any(found.offsets)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_classifier_is_calibrated(classifier):
    model = fit(*clouds([150] * 4, 1.5), classifier=classifier)
    x, truth = clouds([1000] * 4, 1.5, seed=1)
    found = model.predict(x)
    confidence, answered = found.confidence[~found.withheld], ~found.withheld
    assert answered.mean() > 0.97
    assert calibration_error(confidence, (found.predicted == truth)[answered]) < 0.06
    assert np.array_equal(confidence, found.scores[answered].max(axis=1))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_rare_class_is_found_and_its_confidence_stays_honest(classifier):
    model = fit(*clouds([600, 30], 2), classifier=classifier)
    x, truth = clouds([4000, 200], 2, seed=1)
    found = model.predict(x)
    predicted, confidence = found.predicted, found.scores[:, 1]
    error = (np.mean(predicted[truth == 0]) + 1 - np.mean(predicted[truth == 1])) / 2
    assert error < norm.cdf(-np.sqrt(2)) + 0.08  # The least possible, and a margin.
    assert confidence[predicted == 1].mean() == pytest.approx(truth[predicted == 1].mean(), abs=0.1)


@pytest.mark.parametrize("classifier", ["recommended", "logistic_regression"])
def test_a_class_with_one_track_does_not_take_the_tracks_of_the_others(classifier):
    x, labels = clouds([40, 25, 15, 1], 2.5, width=60)
    new, truth = clouds([500] * 3, 2.5, width=60, seed=1)
    plain, stray = (
        fit(x[:end], labels[:end], classifier=classifier).predict(new).predicted for end in (80, 81)
    )
    assert np.mean(stray == 3) < 0.01
    assert np.mean(stray == truth) > np.mean(plain == truth) - 0.03


def test_the_decisions_cut_where_theory_puts_them():
    """Unit normals at 0 and 2 with the odds 9 to 1 are equally likely at 1 + ln(9) / 2."""
    labels = np.repeat([0, 1], [4500, 500])
    x, grid = np.random.default_rng(0).normal(2 * labels)[:, None], np.linspace(0, 4, 401)
    for decision, cut in ("balanced", 1), ("most_probable", 1 + np.log(9) / 2):
        found = fit(x, labels, classifier="linear_svm", decision=decision).predict(grid[:, None])
        assert grid[found.predicted.argmax()] == pytest.approx(cut, abs=0.15)
        assert found.scores[:, 1] == pytest.approx(expit(2 * grid - 2 - np.log(9)), abs=0.06)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_class_weights_give_each_class_the_same_say(classifier):
    keys = {"classifier": classifier, "class_weights": "balanced", "decision": "most_probable"}
    x, truth = clouds([1000, 1000], 1.5, seed=1)
    found = fit(*clouds([600, 60], 1.5), **keys).predict(x)
    predicted, scores = found.predicted, found.scores
    assert predicted.mean() == pytest.approx(0.5, abs=0.12)
    assert np.array_equal(predicted, scores.argmax(axis=1))
    assert np.mean(predicted == truth) > 0.75


@pytest.mark.parametrize(
    "keys", [{}, {"classifier": "knn"}, {"prepare": {"name": "relieff", "count": 5}}], ids=str
)
def test_neither_groups_nor_a_selection_make_noise_look_sure(keys):
    rng, groups = np.random.default_rng(0), np.arange(240) // 3
    x = rng.normal(size=(80, 300))[groups] + rng.normal(0, 0.1, (240, 300))
    model = fit(x, groups % 2, groups=groups, **keys)
    assert model.predict(rng.normal(size=(300, 300))).confidence.mean() < 0.6


def test_a_plugin_with_only_fit_and_predict_gets_a_confidence(run, data):
    class Cocksure(Classifier):
        name, scaling = "cocksure", None

        def fit(self, rows, rng):
            return {}

        def predict(self, state, x):
            return np.eye(2)[1 * (x[:, 1] > x[:, 0])]

        def check(self, state, width, classes):
            pass

    x, labels = clouds([500, 500], 1)
    steps = data(x, "new", label=labels), TRAIN | {"classifier": "cocksure"}, CLASSIFY
    (confidence,) = set(column(run(*steps, plugins=[Cocksure]), "confidence")) - {None}
    assert confidence == pytest.approx(norm.cdf(np.sqrt(0.5)), abs=0.04)


@pytest.mark.parametrize("combine", ["vote", "mean"])
def test_a_track_is_surer_than_its_windows(run, data, combine):
    def windows(name, seed):
        x, labels = clouds([1200, 400], 0.7, seed=seed)
        return data(x, name, path=[f"{name}{row // 8}" for row in range(1600)], label=labels)

    training = TRAIN | {"classifier": "logistic_regression", "combine": combine}
    results = run(windows("new", 1), windows("old", 0), training, CLASSIFY)
    right = column(results, "predicted") == column(results, "truth")
    assert column(results, "confidence").mean() == pytest.approx(right.mean(), abs=0.06)
    assert right[column(results, "truth") == "1"].mean() > 0.75


def test_a_validation_shows_reliability_and_coverage(run, data):
    x, labels = clouds([100] * 3, 1.5)
    results = run(data(x, label=np.array(list("abc"))[labels]), TRAIN, {"type": "validation"})
    table = "validation/predictions"
    confidence = column(results, "confidence", table)
    right = column(results, "predicted", table) == column(results, "truth", table)
    bins = results["validation/reliability"].to_pylist()
    assert sum(row["n"] for row in bins) == 300
    assert bins[-1]["accuracy"] == pytest.approx(right[confidence >= 0.9].mean())
    levels = {row["min_confidence"]: row for row in results["validation/coverage"].to_pylist()}
    assert (levels[0]["coverage"], levels[0]["accuracy"]) == (1, overall(results)[0]["value"])
    assert levels[0.8]["coverage"] == pytest.approx(np.mean(confidence >= 0.8))
    assert levels[0.8]["accuracy"] > levels[0]["accuracy"] + 0.1


def test_min_confidence_withholds_the_class_and_nothing_else(run, data):
    x, labels = clouds([50, 50], 1)
    new = data(clouds([50, 50], 1, seed=1)[0], "new")
    results = run(new, data(x, label=labels), TRAIN, CLASSIFY | {"min_confidence": 0.7})
    rows = read_rows(results.output / "classification/predictions.csv")
    assert {(row["predicted"] == "", float(row["confidence"]) < 0.7) for row in rows} == {
        (True, True),
        (False, False),
    }
    model = amuse_py.load_model(results.output / "training/model.amuse")
    assert set(model.predict_vectors(x, min_confidence=1)["predicted"].to_pylist()) <= {"", None}


def test_the_command_takes_a_min_confidence(run, cli, table):
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": "mfcc"}, TRAIN
    words = "classify", run(*steps).output / "training/model.amuse", table.parent / "low"
    for least, expected in (0.6, {"low"}), (1, {""}):
        rows = csv.DictReader(io.StringIO(cli(*words, "--min-confidence", least).stdout))
        assert {row["predicted"] for row in rows} == expected
    assert "from 0 to 1, but 80" in cli(*words, "--min-confidence", 80).stderr
    old = ROOT / "tests/fixtures/format1_forest.amuse"
    assert "no confidence" in cli("classify", old, table.parent, "--min-confidence", 0.5).stderr


def test_an_uncalibrated_model_has_the_classifiers_own_scores(run, data):
    steps = data([0, 1, 2, 3], "new", label=list("aaab")), TRAIN | {"decision": "uncalibrated"}
    steps[1]["classifier"] = {"name": "knn", "neighbours": 4}
    (row, *_) = run(*steps, CLASSIFY)["classification/predictions"].to_pylist()
    assert (row["score_a"], row["confidence"]) == (0.75, None)
    with pytest.raises(InvalidInputError, match="min_confidence: the model gives no confidence"):
        run(*steps, CLASSIFY | {"min_confidence": 0.5})


@pytest.mark.parametrize("classifier", ["recommended", "random_forest"])
def test_members_are_found_from_positive_examples_alone(run, data, classifier):
    x, truth = clouds([300, 100], 2, width=30)
    listed = np.arange(400) >= 375
    steps = data(x, "new", label=np.where(listed, "1", "")), TRAIN | {"classifier": classifier}
    results = run(*steps, CLASSIFY)
    found, unlisted = column(results, "predicted") == "1", (truth == 1) & ~listed
    assert found[unlisted].mean() > 0.5
    assert found[truth == 0].mean() < 0.15
    # Only a quarter of the members are listed, which must not pass for their chance of being one.
    assert column(results, "confidence")[found & unlisted].mean() > 0.5


@pytest.mark.parametrize("classifier", ["recommended", "knn"])
def test_tags_of_the_same_rows_share_one_fit(run, data, classifier):
    x = np.random.default_rng(0).normal(size=(300, 200))
    x[:, :4] *= 8
    tags = {f"t{n}": 1 * (x[:, n % 4] > 2 + n / 3) for n in range(20)}
    tags["gaps"] = np.where(np.arange(300) % 9, tags["t0"].astype(str), "")
    training = TRAIN | {"classifier": classifier, "prepare": "unscaled"}

    def trained(target):
        results = run(data(x, "new", **tags), training | {"target": target}, CLASSIFY)
        return results, results.output / "training/model.amuse"

    one = trained("t0")[1].stat().st_size
    results, model = trained("t*")
    assert model.stat().st_size < 1.3 * one
    truth = column(results, "truth") == "1"
    assert np.mean(column(results, "predicted")[truth] == "1") > 0.9
    results, model = trained(["t0", "gaps", "t1"])
    assert read_state(model)["model"]["fits"] == [[0, 2], [1]]
    assert list(dict.fromkeys(column(results, "class"))) == ["t0", "gaps", "t1"]


@pytest.mark.parametrize("classifier", ["recommended", "knn"])
def test_five_examples_promise_no_more_than_they_keep(classifier):
    new, truth = clouds([100, 100], 1.5, width=60, seed=99)
    confidence, right = [], []
    for seed in range(40):
        found = fit(*clouds([5, 5], 1.5, width=60, seed=seed), classifier=classifier).predict(new)
        confidence += found.scores.max(axis=1).tolist()
        right += (found.predicted == truth).tolist()
    assert np.mean(confidence) == pytest.approx(np.mean(right), abs=0.06)
    assert np.mean(np.array(confidence) > 0.95) < 0.02


def test_one_example_of_each_class_is_never_sure():
    found = fit(*clouds([1, 1], 5), classifier="knn").predict(clouds([20, 20], 5, seed=1)[0])
    assert found.confidence.max() <= 0.75


def answers_of(results, step):
    (found,) = (each for each in results.record["steps"] if each["id"] == step)
    return [finding for finding in found.get("findings", ()) if finding["kind"] == "answer"]


@pytest.mark.parametrize("marks", [("0", "1"), ("", "1")], ids=["a tag", "a playlist"])
def test_with_nothing_to_learn_the_base_rate_stays_and_the_run_says_so(run, data, marks):
    x, labels = clouds([285, 15], 0, width=30)
    results = run(data(x, "new", label=np.array(marks)[labels]), TRAIN, CLASSIFY)
    others = column(results, "score_1")[labels == 0]
    assert np.median(others) == pytest.approx(0.05, abs=0.015)
    assert others.max() < 0.2
    (warning,) = answers_of(results, "training")
    assert warning["warning"]
    assert "For 'label', the model does not clearly beat chance" in warning["text"]


def test_a_classification_counts_its_refusals_and_compares_itself_with_training(run, data):
    x, labels = clouds([100, 100], 1.5, width=30)
    same = clouds([20, 20], 1.5, width=30, seed=1)[0]

    def classified(new, **keys):
        results = run(data(new, "new"), data(x, label=labels), TRAIN, CLASSIFY | keys)
        assert not answers_of(results, "training")
        return results, *answers_of(results, "classification")

    results, answer = classified(np.r_[same[:-3], same[-3:] + 9], min_confidence=0.7)
    flags = column(results, "flags").tolist()
    unsure, far = flags.count("low confidence"), sum("far from" in flag for flag in flags)
    assert unsure > far >= 3
    assert answer["text"] == (
        f"{unsure + far} of 40 tracks got no answer: {unsure} low confidence, "
        f"{far} unlike the training tracks."
    )
    assert [row[0] for row in answer["table"][1:]] == ["confidence", "distance"]
    assert answer["table"][2][1].startswith(f"{np.median(column(results, 'distance')):.2f} (")
    assert not answer["warning"]
    page = (results.output / "report.html").read_text("utf-8")
    assert "(no answer)" in page
    assert "The distance beside that of held-out training tracks" in page
    assert "As a whole, these tracks are unlike" in classified(1.3 * same)[1]["remarks"][0]
