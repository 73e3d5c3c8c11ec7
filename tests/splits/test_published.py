import json
import shutil

import numpy as np
import pytest

from amuse_py.plugin import AmuseError
from tests.support import overall, read_rows, write_vectors

PUBLISHED = {"name": "holdout", "split": "split"}
TRAIN = {"type": "training", "classifier": "naive_bayes", "decision": "uncalibrated"}


def dataset(tmp_path, words=("train", "validation", "test"), **columns):
    """The first feature tells the label in training and test. The second does so in validation."""
    rng, part = np.random.default_rng(0), np.repeat([0, 1, 2], [60, 20, 40])
    labels = np.arange(120) % 2
    x = rng.normal(size=(120, 3)) / 10
    x[:, 0] += np.where(part == 1, 1 - labels, labels)
    x[:, 1] += np.where(part == 2, 1 - labels, labels) / 3
    cells = {"path": [f"{n}.wav" for n in range(120)], "label": np.array(["a", "b"])[labels]}
    cells |= {"split": np.array(words)[part], **columns}
    return {"type": "dataset", "vectors": write_vectors(tmp_path / "v.csv", x, **cells)}


def scored(results):
    return [row["path"] for row in results["validation/predictions"].to_pylist()]


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (PUBLISHED, ("Training", "valid", "TEST")),
        ("holdout", ("train", "dev", "eval")),
        (None, ("train", "val", "testing")),
    ],
)
def test_a_split_column_is_used(run, tmp_path, method, words):
    results = run(dataset(tmp_path, words), TRAIN, {"type": "validation", "method": method})
    assert scored(results) == [f"{n}.wav" for n in range(80, 120)]
    assert overall(results)[0]["value"] == 1


def test_another_method_says_that_it_sets_the_split_aside(run, tmp_path):
    results = run(dataset(tmp_path), TRAIN, {"type": "validation", "method": "cross_validation"})
    assert len(scored(results)) == 120
    assert "sets the column 'split' aside" in str(results.record)


def test_a_split_without_a_test_part_is_named_with_a_remedy(run, tmp_path):
    music = dataset(tmp_path, ("train", "train", "val"))
    [warning] = [
        w for w in run(music, TRAIN, {"type": "validation"}).record["warnings"] if "'split'" in w
    ]
    assert "is not used, as it has train, val" in warning
    remedy = json.loads("{" + warning[warning.index('"recode"') :] + "}")
    assert len(scored(run(music | remedy, TRAIN, {"type": "validation"}))) == 40


def test_a_search_tunes_on_the_validation_part_alone(run, tmp_path):
    keep = [[{"name": "select", "keep": name}] for name in ("x0", "x1")]
    search = {"type": "optimization", "method": {"name": "search", "parameters": {"prepare": keep}}}
    results = run(dataset(tmp_path), TRAIN, search, {"type": "validation", "method": PUBLISHED})
    (choice,) = results["validation/choices"].to_pylist()
    assert "x1" in choice["set_prepare"]
    assert overall(results)[0]["value"] < 0.1
    errors = results["optimization/candidates"]["balanced_error"].to_pylist()
    assert sorted(errors) == [pytest.approx(0, abs=0.3), 1]


def test_a_shared_artist_leaves_the_split_as_published(run, tmp_path):
    step = dataset(tmp_path, artist=np.arange(120) % 7) | {"group": "artist"}
    results = run(step, TRAIN, {"type": "validation"})
    assert (len(scored(results)), overall(results)[0]["value"]) == (40, 1)
    assert "40 test tracks, such as 80.wav, share a group" in str(results.record)


def test_a_recording_on_both_sides_is_scored_but_not_learned(run, table):
    """Its label is wrong, so only a model that has seen it can be right."""
    rows = [f"{r['path']},{r['label']},train" for r in read_rows(table) if r["path"] != "low/0.wav"]
    shutil.copy(table.parent / "low/0.wav", table.parent / "copy.wav")
    rows += ["low/0.wav,high,test", "copy.wav,high,train"]
    (table.parent / "split.csv").write_text("\n".join(["path,label,split", *rows]))
    results = run(
        {"type": "dataset", "table": table.parent / "split.csv"},
        {"type": "extraction", "features": "spectral_centroid"},
        TRAIN | {"classifier": {"name": "knn", "neighbours": 1}},
        {"type": "validation", "measures": "accuracy"},
    )
    assert (scored(results), overall(results)[0]["value"]) == (["low/0.wav"], 0)
    assert "left out of training, as their recordings are also held out: copy" in str(
        results.record
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("train", "other", "test"), "row 62: 'other' in the column 'split' is not train"),
        (("train", "val", "val"), "needs labelled tracks for train and test"),
    ],
)
def test_a_split_that_cannot_be_read_is_refused(run, tmp_path, words, message):
    with pytest.raises(AmuseError, match=message):
        run(dataset(tmp_path, words), TRAIN, {"type": "validation", "method": PUBLISHED})


def test_a_search_keeps_to_a_split_whose_parts_share_their_artists(run, tmp_path):
    keep = [[{"name": "select", "keep": name}] for name in ("x0", "x1")]
    search = {"type": "optimization", "method": {"name": "search", "parameters": {"prepare": keep}}}
    alone = run(dataset(tmp_path), TRAIN, search)["optimization/candidates"]
    artists = [f"artist {n % 7}" for n in range(120)]
    assert run(dataset(tmp_path, artist=artists), TRAIN, search)["optimization/candidates"] == alone


@pytest.mark.parametrize("disjoint", [True, False])
def test_given_folds_keep_artists_whole_inside_or_say_that_they_part_them(run, tmp_path, disjoint):
    artists = np.arange(120) // 8
    folds = (artists if disjoint else np.arange(120)) % 3
    step = dataset(tmp_path, artist=[f"artist {n}" for n in artists], fold=folds)
    rest = TRAIN | {"decision": "balanced"}, {"type": "validation", "method": {"folds": "fold"}}
    results = run(step, *rest)
    assert ("not grouped by artist" in str(results.record["warnings"])) != disjoint
    named = run(step | {"group": disjoint and "artist"}, *rest)
    assert results["validation/predictions"] == named["validation/predictions"]
