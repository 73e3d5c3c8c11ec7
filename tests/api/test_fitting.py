import numpy as np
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
        (lambda: amuse_py.fit(X[0], LABELS), "a matrix of numbers"),
        (lambda: amuse_py.fit(X, LABELS, clasifier="knn"), "'clasifier' is none of the keys"),
        (lambda: amuse_py.fit(X, LABELS).predict(X[:, :2]), "reads 3 columns, not 2"),
        (lambda: amuse_py.fit(X + np.inf, LABELS), "infinite"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call()
