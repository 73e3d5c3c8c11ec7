"""Scores are right, and nothing leaks from test to training."""

import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
import soundfile
from sklearn import metrics
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from amuse_py import InvalidInputError
from amuse_py.evaluation.result import SHARED_TRAINING
from amuse_py.plugin import Classifier
from tests.support import RATE, overall, read_rows, write_collection, write_vectors

RMS = {"type": "extraction", "features": ["rms", "spectral_centroid"]}
KNN = {"type": "training", "target": "label", "classifier": {"name": "knn", "neighbours": 1}}
BY_COLUMN = {"type": "validation", "method": {"folds": "fold"}}


@pytest.fixture
def blobs(tmp_path):
    """Three overlapping classes of unequal size, on columns of very different scale."""
    rng = np.random.default_rng(0)
    labels = np.repeat(["a", "b", "c"], [60, 40, 20])
    x = (rng.normal(size=(120, 3)) + 1.5 * (labels[:, None] == ["a", "b", "c"])) * [1, 100, 0.01]
    folds = np.arange(120) % 4
    path = write_vectors(tmp_path / "blobs.csv", x, label=labels, fold=folds)
    return {"type": "dataset", "vectors": path, "ignore": "fold"}, x, labels, folds


@pytest.fixture
def spy():
    """A classifier that keeps the rows of each fit."""
    seen = []

    class Spy(Classifier):
        name, scaling, takes_missing = "spy", None, True

        def fit(self, rows, rng):
            seen.append(rows)
            return {"classes": len(rows.classes)}

        def fit_held_out(self, rows, rng):
            return self.fit(rows, rng), np.full(rows.y.shape, np.nan)

        def predict(self, state, x):
            return np.full((len(x), state["classes"]), 1 / state["classes"])

        def check(self, state, width, classes):
            pass

    class Learner(Spy):
        name, takes_unlabelled = "learner", True

    return [Spy, Learner], seen


def test_scores_are_those_of_a_scikit_learn_pipeline(run, blobs):
    dataset, x, labels, folds = blobs
    results = run(dataset, KNN, BY_COLUMN)
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    expected = cross_val_predict(pipeline, x, labels, cv=PredefinedSplit(folds))
    predictions = read_rows(results.output / "validation/predictions.csv")
    assert [row["predicted"] for row in predictions] == expected.tolist()
    assert [int(row["row"]) for row in predictions] == list(range(120))
    for measure, value in {
        "accuracy": metrics.accuracy_score(labels, expected),
        "balanced_error": 1 - metrics.balanced_accuracy_score(labels, expected),
        "precision": metrics.precision_score(labels, expected, average="macro"),
        "f1": metrics.f1_score(labels, expected, average="macro"),
    }.items():
        (row,) = overall(results, measure)
        assert (row["value"], row["n"]) == (pytest.approx(value), 120)
        assert row["low"] < value < row["high"]
    counts = results["validation/confusion"]["count"].to_pylist()
    assert counts == metrics.confusion_matrix(labels, expected).ravel().tolist()


def test_the_interval_is_as_wide_as_the_binomial_one(run, blobs):
    (row,) = overall(run(blobs[0], KNN, BY_COLUMN))
    inflation = 1 + SHARED_TRAINING * 3 / 4  # The four folds' models share their training tracks.
    width = 2 * 1.96 * np.sqrt(inflation * row["value"] * (1 - row["value"]) / 120)
    assert row["high"] - row["low"] == pytest.approx(width, rel=0.1)


def test_one_against_the_rest_gives_categories_and_their_mean(run, blobs):
    results = run(blobs[0], KNN | {"one_vs_rest": True}, BY_COLUMN)
    rows = results["validation/scores"].to_pylist()
    errors = {row["class"]: row["value"] for row in rows if row["measure"] == "balanced_error"}
    assert list(errors) == ["", "a", "b", "c"]
    assert errors.pop("") == pytest.approx(np.mean(list(errors.values())))


def test_every_combination_has_the_same_stratified_folds(run, blobs):
    training = KNN | {"classifier": {"each": ["knn", "naive_bayes"]}}
    rows = run(blobs[0], training, {"type": "validation"})["validation/predictions"].to_pylist()
    assert [row["fold"] for row in rows[:120]] == [row["fold"] for row in rows[120:]]
    assert set(Counter((row["fold"], row["truth"]) for row in rows[:120]).values()) == {12, 8, 4}


def test_repeats_draw_new_folds_and_count_each_track_once(run, blobs):
    results = run(blobs[0], KNN, {"type": "validation", "method": {"folds": 3, "repeats": 2}})
    folds = results["validation/predictions"]["fold"].to_pylist()
    assert len(folds) == 240
    assert folds[:120] != folds[120:]
    assert overall(results)[0]["n"] == 120


def test_windows_of_a_track_stay_together(run, tmp_path):
    """Each track's windows are alike and its label is random, so any leak would score 100 %."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 5)).repeat(4, axis=0) + rng.normal(0, 0.01, (800, 5))
    columns = {"path": np.arange(200).repeat(4), "label": rng.choice(["a", "b"], 200).repeat(4)}
    dataset = {"type": "dataset", "vectors": write_vectors(tmp_path / "v.csv", x, **columns)}
    (row,) = overall(run(dataset, KNN, {"type": "validation"}))
    assert (row["n"], row["value"]) == (200, pytest.approx(0.5, abs=0.11))


def test_selection_on_noise_scores_at_chance(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 400))
    vectors = write_vectors(tmp_path / "v.csv", x, label=["a", "b"] * 100)
    prepare = {"each": ["cfs", "relieff", "information_gain"]}
    training = KNN | {"classifier": "naive_bayes", "prepare": prepare}
    results = run({"type": "dataset", "vectors": vectors}, training, {"type": "validation"})
    assert [row["value"] for row in overall(results)] == pytest.approx([0.5] * 3, abs=0.12)


def test_copies_are_trained_and_scored_in_the_fold_of_their_source(run, table, spy):
    plugins, seen = spy
    results = run(
        {"id": "music", "type": "dataset", "table": table, "group": "artist"},
        {"id": "worn", "type": "degradation", "apply": "white_noise", "copies": 2},
        RMS,
        KNN | {"classifier": {"each": ["spy"]}},
        BY_COLUMN | {"test": "worn"},
        plugins=plugins,
    )
    assert [(len(rows.x), len(set(rows.tracks)), len(set(rows.groups))) for rows in seen] == [
        (16, 8, 4)
    ] * 3
    folds = {row["path"]: row["fold"] for row in read_rows(table)}
    predictions = results["validation/predictions"].to_pylist()
    assert len(predictions) == 24
    assert all(row["fold"] == folds[row["path"]] for row in predictions)


def test_identical_audio_in_another_container_is_one_group(run, table):
    for label in ("high", "low"):
        for number in range(6):
            samples, _ = soundfile.read(table.parent / label / f"{number}.wav", dtype="int16")
            soundfile.write(table.parent / label / f"{number}.flac", samples, RATE)
    results = run({"type": "dataset", "folder": table.parent}, RMS, KNN, {"type": "validation"})
    folds = defaultdict(set)
    for row in results["validation/predictions"].to_pylist():
        folds[row["path"].partition(".")[0]].add(row["fold"])
    assert [len(each) for each in folds.values()] == [1] * 12


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("new.wav,high,high_0,2", "both in the group 'high_0'"),
        ("twin.wav,high,other,2", "identical audio"),
        ("high/0.wav,high,other,2", "same recording"),
    ],
)
def test_a_fold_column_that_parts_a_group_is_refused(run, table, row, cause):
    shutil.copy(table.parent / "high/0.wav", table.parent / "twin.wav")
    soundfile.write(table.parent / "new.wav", np.ones(99) / 2, RATE)
    table.write_text(table.read_text("utf-8") + row)
    with pytest.raises(InvalidInputError, match=cause):
        run({"type": "dataset", "table": table, "group": "artist"}, RMS, KNN, BY_COLUMN)


def test_holdout_scores_the_test_set_and_refuses_an_overlap(run, table):
    def holdout(training_folds):
        music = {"type": "dataset", "table": table, "group": "artist"}
        return run(
            music | {"id": "unseen", "where": {"fold": 3}},
            music | {"where": {"fold": training_folds}},
            RMS,
            KNN,
            {"type": "validation", "method": "holdout", "test": "unseen"},
        )

    (row,) = overall(holdout([1, 2]))
    assert (row["value"], row["n"]) == (1, 4)
    with pytest.raises(InvalidInputError, match="are the same track"):
        holdout([1, 3])


def test_cross_validation_refuses_a_foreign_test_set(run, table, tmp_path):
    other = {"id": "other", "type": "dataset", "table": write_collection(tmp_path / "b", 2, 0.3)}
    with pytest.raises(InvalidInputError, match="must derive from the training tracks"):
        run(other, {"type": "dataset", "table": table}, RMS, KNN, BY_COLUMN | {"test": "other"})


def test_mixtures_that_share_samples_cannot_be_cross_validated(run):
    chords = {"type": "dataset", "source": {"name": "mixtures", "count": 60}}
    with pytest.raises(InvalidInputError, match=r"share \d+ samples"):
        run(chords, RMS, KNN | {"target": "piano"}, {"type": "validation", "method": {"folds": 5}})


def test_balance_takes_equally_many_and_spreads_the_rest(run, blobs, spy):
    (dataset, x, labels, folds), (plugins, seen) = blobs, spy
    training = {"classifier": {"each": ["spy"]}, "one_vs_rest": True, "balance": {"tracks": 20}}
    run(dataset, KNN | training, BY_COLUMN, plugins=plugins)
    assert len(seen) == 12
    for rows in seen:
        chosen = np.isin(x[:, 0], rows.x[:, 0])
        assert rows.y.sum(axis=0).tolist() == [10, 10]
        assert sorted(Counter(labels[chosen]).values()) == [5, 5, 10]
        assert len(set(folds[chosen])) <= 3


def test_unlabelled_tracks_of_the_test_fold_are_withheld(run, table, spy):
    plugins, seen = spy
    training = {"classifier": {"each": ["learner"]}, "unlabelled": "dataset"}
    run({"type": "dataset", "table": table}, RMS, KNN | training, BY_COLUMN, plugins=plugins)
    assert len(seen) == 3
    for rows in seen:
        np.testing.assert_array_equal(rows.unlabelled, rows.x)


def test_transductive_scores_are_labelled_and_have_the_plain_ones_beside_them(run, blobs):
    classifier = {"name": "self_training", "classifier": "naive_bayes"}
    results = run(blobs[0], KNN | {"classifier": classifier, "unlabelled": "test"}, BY_COLUMN)
    for name in ("scores", "folds", "confusion", "predictions"):
        labels = set(results[f"validation/{name}"]["learning"].to_pylist())
        assert labels == {"plain", "transductive"}
    plain = run(blobs[0], KNN | {"classifier": "naive_bayes"}, BY_COLUMN)
    assert overall(results)[0]["value"] == overall(plain)[0]["value"]


@pytest.mark.parametrize(("combine", "expected"), [("vote", "a"), ("mean", "b")])
def test_windows_vote_or_average(run, tmp_path, combine, expected):
    """Two windows lean slightly to a, and one strongly to b."""
    train = write_vectors(tmp_path / "a.csv", np.array([[-2, 0, 0, 2.0]]).T, label=list("aabb"))
    test = write_vectors(tmp_path / "b.csv", np.array([[-0.05, -0.05, 3]]).T, path=["x"] * 3)
    results = run(
        {"type": "dataset", "vectors": train},
        KNN | {"classifier": "naive_bayes", "combine": combine},
        {"type": "dataset", "vectors": test},
        {"type": "classification"},
    )
    assert results["classification/predictions"]["predicted"].to_pylist() == [expected]


def test_identical_rows_do_not_leak(run, tmp_path):
    rng = np.random.default_rng(0)
    x, labels = np.tile(rng.normal(size=(60, 5)), (3, 1)), list(rng.choice(["a", "b"], 60)) * 3
    first, copy = (write_vectors(tmp_path / name, x, label=labels) for name in ("a.csv", "b.csv"))
    data = {"type": "dataset", "vectors": first}
    assert overall(run(data, KNN, {"type": "validation"}))[0]["value"] < 0.7
    holdout = {"type": "validation", "method": "holdout", "test": "copy"}
    with pytest.raises(InvalidInputError, match="180 of 180 test rows are identical"):
        run(data | {"id": "copy", "vectors": copy}, data, KNN, holdout)


def test_written_vectors_are_known_to_come_from_their_audio(run, table, tmp_path):
    music = {"id": "music", "type": "dataset", "table": table}
    written = run(music, {"type": "degradation", "apply": "vinyl"}, RMS).output
    ready = {"id": "worn", "type": "dataset", "vectors": written / "extraction/vectors.csv"}
    holdout = {"type": "validation", "method": "holdout", "test": "worn"}
    with pytest.raises(InvalidInputError, match="same recording"):
        run(ready, music, RMS, KNN, holdout, output=tmp_path / "again")


def test_each_data_set_of_an_axis_scores_as_it_does_alone(run, tmp_path):
    rng, rows = np.random.default_rng(0), np.arange(60)
    columns = {
        "artists": {"genre": rows % 3, "artist": rows // 6},
        "published": {"genre": rows % 2, "split": np.where(rows < 40, "train", "test")},
        "rated": {"genre": rng.random(60), "artist": [f"a{row % 7}" for row in rows]},
    }
    keys = {
        "vectors": {
            name: write_vectors(tmp_path / f"{name}.csv", rng.normal(size=(60, 3)), **cells)
            for name, cells in columns.items()
        },
        "group": {"artists": "artist", "published": None, "rated": False},
        "target_type": {"artists": "class", "published": "class", "rated": "membership"},
    }

    def scores(choose):
        dataset = {"type": "dataset"} | {key: choose(keys[key]) for key in ("vectors", "group")}
        training = {"type": "training", "target": "genre", "classifier": "knn"}
        training["target_type"] = choose(keys["target_type"])
        return run(dataset, training, {"type": "validation"})["validation/scores"].to_pylist()

    together = scores(lambda options: {"each": options, "as": "data"})
    for name in columns:
        alone = [{"data": name, **row} for row in scores(lambda options, n=name: options[n])]
        assert [row for row in together if row["data"] == name] == alone


def test_a_category_without_tracks_does_not_lift_the_mean(run, table):
    table.write_text(table.read_text("utf-8") + "gone.wav,ghost,x,1\n")
    results = run({"type": "dataset", "table": table}, RMS, KNN | {"one_vs_rest": True}, BY_COLUMN)
    rows = results["validation/scores"].to_pylist()
    assert {row["value"] for row in rows if row["class"] == "ghost"} == {None}
