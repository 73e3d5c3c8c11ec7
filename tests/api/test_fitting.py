import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import amuse_py
from amuse_py import InvalidInputError
from tests.support import write_vectors

X = np.random.default_rng(0).normal(size=(60, 3)).round(3) + np.arange(60)[:, None] % 2
LABELS = np.array(["a", "b"] * 30, object)


def test_it_gives_what_a_training_step_gives(run, tmp_path):
    groups = np.arange(60) // 3
    vectors = write_vectors(tmp_path / "x.csv", X, label=LABELS, artist=groups)
    results = run(
        {"id": "data", "type": "dataset", "vectors": vectors, "group": "artist"},
        {"type": "training"},
        {"type": "classification", "input": "data"},
    )
    expected = results["classification/predictions"]["confidence"].to_pylist()
    found = amuse_py.fit(X, LABELS, groups=groups).predict(X).confidence
    assert found == pytest.approx(expected, abs=1e-4)


def test_held_out_scores_expose_a_wrong_label_and_skip_rows_without_one():
    labels = LABELS.copy()
    labels[:4] = "b", None, np.nan, ""
    model = amuse_py.fit(X + 4 * (np.arange(60)[:, None] % 2), labels)
    assert model.classes == ("a", "b")
    assert model.held_out.predicted.tolist() == [0, -1, -1, -1, *[0, 1] * 28]
    assert np.isnan(model.held_out.confidence).sum() == 3


@pytest.mark.parametrize(
    "labels", [["a", "b", ""], ["1", "", ""], [0.2, 0.7, None], [2.5, 4, None]]
)
def test_one_or_two_labels_are_enough(labels):
    assert np.isfinite(amuse_py.fit(X[:3], labels).predict(X).scores).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: amuse_py.fit(X, LABELS[1:]), "60 rows, but 59 labels"),
        (lambda: amuse_py.fit(X, [[0, 1], [1, 0]] * 30), "one value for each row"),
        (lambda: amuse_py.fit(X[:6], LABELS[:6], groups="artist"), "one value for each row"),
        (lambda: amuse_py.fit(X[0], LABELS), "a matrix of numbers"),
        (lambda: amuse_py.fit(X, LABELS, clasifier="knn"), "'clasifier' is none of the keys"),
        (lambda: amuse_py.fit(X, LABELS).predict(X[:, :2]), "reads 3 columns, not 2"),
        (lambda: amuse_py.fit(X + np.inf, LABELS), "infinite"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call()


def test_a_fitted_model_is_saved_and_takes_columns_by_name(tmp_path):
    frame = pd.DataFrame(X * [1, 10, 100], columns=["a", "b", "c"])
    model = amuse_py.fit(frame, LABELS)
    model.save(tmp_path / "m.amuse")
    loaded, expected = amuse_py.load_model(tmp_path / "m.amuse"), model.predict(frame.to_numpy())
    assert loaded.columns == ["a", "b", "c"]
    reordered = frame[["c", "a", "b"]].assign(path="text")
    for table in (reordered, pa.table(reordered)):
        assert loaded.predict(table).scores == pytest.approx(expected.scores)
        assert loaded.predict_vectors(table)["predicted"].to_pylist() == expected.labels
    with pytest.raises(InvalidInputError, match="lacks columns that the model reads: b"):
        model.predict(frame.rename(columns={"b": "d"}))


def test_numbered_columns_are_names_too():
    frame = pd.DataFrame(X * [1, 10, 100])
    model = amuse_py.fit(frame, LABELS)
    assert model.predict(frame[[2, 1, 0]]).labels == model.predict(frame).labels


@pytest.mark.parametrize("classes", [(1, 2, 10), (False, True), (0, 1)])
def test_labels_keep_their_type(tmp_path, classes):
    codes = np.arange(60) % len(classes)
    x, labels = X / 10 + 3 * np.eye(3)[codes], np.array(classes)[codes]
    amuse_py.fit(x, labels).save(tmp_path / "m.amuse")
    model = amuse_py.load_model(tmp_path / "m.amuse")
    found = [model.predict(x).labels, model.predict_vectors(x)["predicted"].to_pylist()]
    assert repr(model.classes) == repr(classes)
    assert repr(found) == repr([labels.tolist()] * 2)


@pytest.mark.parametrize("dtype", ["string", "Int64", "boolean", "category"])
def test_what_pandas_calls_missing_is_missing(dtype):
    labels = pd.Series(np.arange(60) % 2).astype(dtype)
    labels[0] = pd.NA
    frame = pd.DataFrame(X).astype("Float64")
    frame.iloc[1, 1] = pd.NA
    model = amuse_py.fit(frame, labels, groups=pd.Series([pd.NA, *range(59)]))
    assert len(model.classes) == 2
    assert model.held_out.labels.count(None) == 1


def test_a_far_row_gets_no_answer_from_either_method():
    model, far = amuse_py.fit(X, LABELS), np.array([X[0], [50, -50, 50]])
    answers, table = model.predict(far), model.predict_vectors(far)
    assert (answers.labels[1], table["predicted"][1].as_py()) == (None, "")
    assert np.isnan(answers.confidence).tolist() == [False, True]
    assert answers.flags == table["flags"].to_pylist()
    assert "unlike the training" in answers.flags[1]


def test_whole_floats_are_ambiguous_in_the_words_of_python():
    with pytest.raises(InvalidInputError, match='target_type="class"'):
        amuse_py.fit(X, np.arange(60.0) % 3)


def test_every_repr_is_short():
    model = amuse_py.fit(X, LABELS)
    assert max(len(repr(each)) for each in (model, model.held_out, model.predict(X))) < 80


def test_a_selection_never_sees_the_labels_of_held_out_rows():
    """With them it would find ten columns of noise that seem to predict 80 % of the labels."""
    rng = np.random.default_rng(0)
    model = amuse_py.fit(
        rng.normal(size=(60, 2000)), LABELS, prepare={"name": "relieff", "count": 10}
    )
    assert np.mean(model.held_out.labels == LABELS) < 0.62
    assert np.nanmean(model.predict(rng.normal(size=(200, 2000))).confidence) < 0.6


def test_a_fit_is_not_reused_for_other_groups(run, tmp_path):
    """An artist's tracks are alike and share a random label, which only groups can reveal."""
    rng, artists = np.random.default_rng(0), np.arange(240) // 6
    x = rng.normal(size=(40, 50))[artists] + rng.normal(0, 0.1, (240, 50))
    vectors = write_vectors(tmp_path / "x.csv", x, label=LABELS[artists], artist=artists)

    def confidence(group):
        results = run(
            {"id": "data", "type": "dataset", "vectors": vectors, "group": group},
            {"type": "training"},
            {"type": "classification", "input": "data"},
        )
        return np.mean(results["classification/predictions"]["confidence"].to_pylist())

    expected = amuse_py.fit(x, LABELS[artists], groups=artists).predict(x).confidence.mean()
    assert confidence(False) > expected + 0.05
    assert confidence("artist") == pytest.approx(expected, abs=1e-3)


def test_balance_draws_equally_many_rows_of_each_class():
    model = amuse_py.fit(X[:41], [*LABELS[:20], *"a" * 21], balance={"tracks": 12})
    used = model.truth[model.held_out.predicted >= 0]
    assert used.sum(axis=0).tolist() == [6, 6]


def test_labels_that_differ_in_case_are_two_classes():
    keys = ["C", "c"] * 30
    model = amuse_py.fit(X + 4 * (np.arange(60)[:, None] % 2), keys)
    assert (model.classes, model.held_out.labels) == (("C", "c"), keys)


def test_label_issues_tell_classes_apart_as_their_dataset_does(run, tmp_path):
    keys = ["c", "c", *["C", "c"] * 29]
    vectors = write_vectors(tmp_path / "x.csv", X + 4 * (np.arange(60)[:, None] % 2), label=keys)
    dataset = {"type": "dataset", "vectors": vectors, "case_sensitive": True}
    first = run(dataset, {"type": "label_issues"})["label_issues/label_issues"].to_pylist()[0]
    assert (first["path"], first["label"], first["predicted"]) == ("0", "c", "C")
