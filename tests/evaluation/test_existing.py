import shutil

import mir_eval
import numpy as np
import pytest
import soundfile
from sklearn import metrics

from amuse_py.plugin import AmuseError
from tests.support import overall, write_vectors

SIZE = 90
NAMES = np.array(["jazz", "pop", "rock"])
PATHS = [f"audio/{number}.mp3" for number in range(SIZE)]
TRUTH = NAMES[np.arange(SIZE) % 3]
TRAIN = {"type": "training", "classifier": "naive_bayes"}


def vectors(tmp_path, seed=0, column="label"):
    x = np.random.default_rng(seed).normal(size=(SIZE, 3)) + 2 * (TRUTH[:, None] == NAMES)
    file = write_vectors(
        tmp_path / f"{seed}.csv", x, path=[f"{seed}/{path}" for path in PATHS], **{column: TRUTH}
    )
    return {"type": "dataset", "vectors": file}


def saved(tmp_path, name, **columns):
    return str(write_vectors(tmp_path / name, np.zeros((1, 0)), **columns))


def scoring(run, tmp_path, labels, predictions, **keys):
    """No audio file exists, as none is needed."""
    return run(
        {"type": "dataset", "table": saved(tmp_path, "labels.csv", **labels)},
        {"type": "validation", "predictions": saved(tmp_path, "given.csv", **predictions), **keys},
    )


def value(results, measure="accuracy"):
    return overall(results, measure)[0]["value"]


def test_a_saved_model_scores_as_it_does_in_its_own_task(run, tmp_path):
    new = vectors(tmp_path, 1) | {"id": "new"}
    by_step = run(vectors(tmp_path), TRAIN, new, {"type": "validation", "model": "training"})
    expected = by_step["validation/scores"].to_pylist()
    model = shutil.copy(by_step.output / "training/model.amuse", tmp_path)
    assert (
        run(new, {"type": "validation", "model": model})["validation/scores"].to_pylist()
        == expected
    )

    renamed, step = vectors(tmp_path, 1, "genre"), {"type": "validation", "model": model}
    assert run(renamed, step | {"target": "genre"})["validation/scores"].to_pylist() == expected
    with pytest.raises(AmuseError, match="the model predicts label"):
        run(renamed, step)


def test_a_saved_model_is_not_scored_on_its_training_tracks(run, table, tmp_path):
    dataset = {"type": "dataset", "table": table}
    old = dataset | {"where": {"fold": [1, 2]}}
    trained = run(old, {"type": "extraction", "features": "rms"}, TRAIN)
    model = shutil.copy(trained.output / "training/model.amuse", tmp_path)
    results = run(dataset, {"type": "validation", "model": model})
    scored = results["validation/predictions"]["path"].to_pylist()
    assert scored == ["high/4.wav", "high/5.wav", "low/4.wav", "low/5.wav"]
    with pytest.raises(AmuseError, match="trained on all these tracks"):
        run(old, {"type": "validation", "model": model})


@pytest.mark.parametrize(("column", "keys"), [("artist", {}), ("album", {"group": "album"})])
def test_a_saved_model_is_not_scored_on_its_training_groups(run, tmp_path, column, keys):
    def dataset(seed, names, **columns):
        x = np.random.default_rng(seed).normal(size=(SIZE, 3))
        columns |= {"label": TRUTH, column: np.resize(names, SIZE)}
        return {"type": "dataset", "vectors": write_vectors(tmp_path / f"{seed}.csv", x, **columns)}

    def scored(test):
        results = run(test, {"type": "validation", "model": model})
        return len(results["validation/predictions"]), " ".join(results.record["warnings"])

    trained = run(dataset(0, [*"abcdefghi", ""]) | keys, TRAIN)
    model = shutil.copy(trained.output / "training/model.amuse", tmp_path)
    mixed = ["A", "b", "new", "other", ""]
    count, record = scored(dataset(1, mixed))
    assert count == 54
    assert "36 of 90 tracks share a group with the model's training (a, b)" in record
    count, record = scored(dataset(1, mixed) | {"group": False})
    assert count == SIZE
    assert "share a group" not in record
    count, record = scored(dataset(2, ["a", "b"]))
    assert count == SIZE
    assert "no others are left" in record
    count, record = scored(dataset(3, mixed, split=np.resize(["train", "test"], SIZE)))
    assert count == SIZE // 2
    assert "belong to a published split" in record


ARTISTS = [f"Artist {number}" for number in range(10)]
STRANGERS = [f"Stranger {number}" for number in range(10)]


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ({"artist": ARTISTS}, {"artist": ["Guest feat. artist 3", "Other"]}, 45),
        ({"artist_id": range(10)}, {"artist_id": range(5, 15)}, SIZE),
        (
            {"artist_id": range(10), "artist": ARTISTS},
            {"artist_id": range(10), "artist": [ARTISTS[7], *STRANGERS[1:]]},
            81,
        ),
        (
            {"artist": [*np.c_[ARTISTS, STRANGERS, ["?"] * 10].flat] * 2 + ["?"] * 3 + ARTISTS * 3},
            {"artist": "?x"},
            SIZE,
        ),
        ({"artist": NAMES, "artist_id": range(3)}, {"artist": [*NAMES, *NAMES[:2], "x"]}, SIZE),
    ],
    ids=["guest", "reused ids", "names beside ids", "placeholder", "the label is the artist"],
)
def test_a_saved_model_leaves_out_only_the_artists_that_it_knows(run, tmp_path, old, new, count):
    def dataset(seed, columns):
        x = np.random.default_rng(seed).normal(size=(SIZE, 3))
        columns = {name: np.resize(list(cells), SIZE) for name, cells in columns.items()}
        file = write_vectors(tmp_path / f"{seed}.csv", x, label=TRUTH, **columns)
        return {"type": "dataset", "vectors": file, "ignore": list(columns)}

    model = shutil.copy(run(dataset(0, old), TRAIN).output / "training/model.amuse", tmp_path)
    results = run(dataset(1, new), {"type": "validation", "model": model})
    assert len(results["validation/predictions"]) == count


def test_an_id_is_a_training_group_if_its_table_lists_a_training_track(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(SIZE, 3))
    columns = {
        "label": TRUTH,
        "artist_id": np.arange(SIZE) // 10,
        "age": ["old"] * 55 + ["new"] * 35,
    }
    music = {"type": "dataset", "vectors": write_vectors(tmp_path / "all.csv", x, **columns)}
    trained = run(music | {"where": {"age": "old"}}, TRAIN)
    step = {
        "type": "validation",
        "model": shutil.copy(trained.output / "training/model.amuse", tmp_path),
    }
    assert len(run(music, step)["validation/predictions"]) == 30
    results = run(music | {"where": {"age": "new"}}, step)
    assert "5 of 35 tracks have the id of a group" in str(results.record["warnings"])


@pytest.mark.parametrize("form", ["audio/{}.mp3", "D:\\data\\audio\\{}.mp3", "{}.mp3", "{}"])
def test_another_tools_predictions_are_matched_by_path(run, tmp_path, form):
    rng = np.random.default_rng(0)
    order = rng.permutation(SIZE)[:80]
    predicted = np.where(rng.random(SIZE) < 0.7, TRUTH, rng.choice([*NAMES, "polka"], SIZE))[order]
    given = {"path": [form.format(n) for n in order], "predicted": np.char.upper(predicted)}
    results = scoring(run, tmp_path, {"path": PATHS, "label": TRUTH}, given)
    assert value(results) == pytest.approx(metrics.accuracy_score(TRUTH[order], predicted))
    f1 = metrics.f1_score(TRUTH[order], predicted, average="macro")
    assert value(results, "f1") == pytest.approx(f1)
    assert "no prediction for 10 of 90 tracks" in str(results.record)


def test_scores_of_tags_and_numbers_come_in_a_column_each(run, tmp_path):
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(2, size=(SIZE, 2)), rng.random((SIZE, 2))
    tags = [";".join(np.array(["sad", "slow", "any"])[[*row, True]]) for row in truth > 0]
    given = {"path": PATHS, "sad": scores[:, 0], "slow": scores[:, 1], "any": np.ones(SIZE)}
    keys = {"target": "tags", "list_separator": ";", "measures": "roc_auc"}
    results = scoring(run, tmp_path, {"path": PATHS, "tags": tags}, given, **keys)
    assert value(results, "roc_auc") == pytest.approx(metrics.roc_auc_score(truth, scores))

    ratings, guesses = 5 + rng.normal(size=(2, SIZE))
    labels, given = {"path": PATHS, "joy": ratings}, {"path": PATHS, "joy": guesses}
    results = scoring(run, tmp_path, labels, given, target="joy")
    assert value(results, "r2") == pytest.approx(metrics.r2_score(ratings, guesses))


def test_another_tools_timeline_is_scored_by_frame_and_by_event(run, tmp_path):
    def timeline(bounds, column):
        kinds = ["music", "speech"] * 3
        return {"path": ["a.mp3"] * 6, "start": bounds[:-1], "end": bounds[1:], column: kinds}

    true, given = [0, 5, 9, 14, 20, 26, 30], [0, 5.3, 9.1, 16, 19.6, 26, 30]
    measures = [{"name": "accuracy", "level": "frame"}, "event_f1", "event_deviation", "accuracy"]
    tables = timeline(true, "label"), timeline(given, "predicted")
    results = scoring(run, tmp_path, *tables, measures=measures)
    assert value(results, "frame_accuracy") == pytest.approx(1 - 2.8 / 30)
    entries = [[np.array(side[first:-1:2], float) for side in (true, given)] for first in (1, 2)]
    f1 = np.mean([mir_eval.onset.f_measure(*pair, window=0.5)[0] for pair in entries])
    assert value(results, "event_f1") == pytest.approx(f1)
    assert value(results, "event_deviation") == pytest.approx((0.15 + 0.25) / 2)
    assert value(results) == 1


@pytest.mark.parametrize(
    ("given", "keys", "message"),
    [
        ({"path": ["x.mp3"], "predicted": ["pop"]}, {}, "no track of .*given.csv is in"),
        ({"path": PATHS, "predicted": [1] * SIZE}, {}, "has 1, but the classes are jazz"),
        ({"path": PATHS, "guess": TRUTH}, {}, "Give it a column 'predicted'"),
        ({"path": PATHS[:1] * 2, "predicted": NAMES[:2]}, {}, "row 3: this track has a prediction"),
        ({"path": PATHS, "predicted": TRUTH}, {"measures": "roc_auc"}, "needs a column score_"),
        ({"path": PATHS, "predicted": TRUTH}, {"measures": "event_f1"}, 'needs "start" and "end"'),
    ],
)
def test_predictions_that_cannot_be_scored_are_refused(run, tmp_path, given, keys, message):
    with pytest.raises(AmuseError, match=message):
        scoring(run, tmp_path, {"path": PATHS, "label": TRUTH}, given, **keys)


@pytest.mark.parametrize("one_vs_rest", [False, True])
def test_an_earlier_run_compares_as_an_axis_would(run, tmp_path, one_vs_rest):
    dataset, training = vectors(tmp_path) | {"id": "data"}, TRAIN | {"one_vs_rest": one_vs_rest}
    worse, validation = {"name": "select", "keep": "x0"}, {"type": "validation"}
    comparison = {"type": "comparison", "measure": "roc_auc"}

    def numbers(*steps):
        rows = run(dataset, *steps)["comparison/comparison"].to_pylist()
        return np.array([(row["baseline"], row["value"], row["p_value"]) for row in rows])

    both = training | {"prepare": {"each": {"worse": worse, "all": []}}}
    expected = numbers(both, validation, comparison | {"axis": "prepare"})
    assert expected[0, 2] < 0.05
    old = training | {"prepare": worse}, validation | {"id": "old"}
    folder = shutil.copytree(run(dataset, *old).output, tmp_path / "before")
    new = training | {"input": "data", "prepare": []}, validation | {"id": "new"}
    for baseline in (folder, folder / "old/predictions.csv"):
        found = numbers(*new, comparison | {"baseline": str(baseline)})
        np.testing.assert_allclose(found, expected, rtol=0.02, atol=1e-4)
    np.testing.assert_allclose(numbers(*old, *new, comparison | {"baseline": "old"}), expected)


def test_the_axes_of_two_runs_are_matched(run, tmp_path):
    steps = (
        vectors(tmp_path),
        TRAIN | {"classifier": {"each": ["knn", "c45"]}},
        {"type": "validation"},
    )
    folder = shutil.copytree(run(*steps).output, tmp_path / "before")
    table = run(*steps, {"type": "comparison", "baseline": str(folder)})["comparison/comparison"]
    rows = [row for row in table.to_pylist() if not row["class"]]
    found = [(row["classifier"], row["difference"], row["p_value"]) for row in rows]
    assert found == [("knn", 0, 1), ("c45", 0, 1)]


def test_predictions_keep_the_case_of_case_sensitive_labels(run, tmp_path):
    keys = np.array(["C", "c", "D"])[np.arange(SIZE) % 3]
    labels = saved(tmp_path, "labels.csv", path=PATHS, label=keys)
    given = saved(tmp_path, "given.csv", path=PATHS, predicted=np.char.upper(keys))
    results = run(
        {"type": "dataset", "table": labels, "case_sensitive": True},
        {"type": "validation", "predictions": given},
    )
    assert value(results) == pytest.approx(2 / 3)


@pytest.mark.parametrize("scored", ["predictions", "test set", "given folds"])
def test_intervals_resample_artists_although_no_group_is_named(run, tmp_path, scored):
    """Each artist's tracks are all right or all wrong, so they are no independent evidence."""
    artists = np.arange(SIZE) % 9
    answers = np.where(artists < 3, np.roll(TRUTH, 1), TRUTH)
    x = np.random.default_rng(0).normal(size=(SIZE, 3)) / 10 + (answers[:, None] == NAMES)
    cells = {"path": PATHS, "label": TRUTH, "fold": artists // 3}
    cells["artist"] = [f"artist {number}" for number in artists]
    given = saved(tmp_path, "given.csv", path=PATHS, predicted=answers)

    def width(**keys):
        own = {"type": "dataset", "vectors": write_vectors(tmp_path / "v.csv", x, **cells), **keys}
        holdout = {"type": "validation", "input": "training", "method": "holdout", "test": "new"}
        steps = {
            "predictions": [own, {"type": "validation", "predictions": given}],
            "test set": [vectors(tmp_path), TRAIN, own | {"id": "new"}, holdout],
            "given folds": [own, TRAIN, {"type": "validation", "method": {"folds": "fold"}}],
        }
        (row,) = overall(run(*steps[scored]))
        return row["high"] - row["low"]

    assert width() == width(group="artist") > 1.5 * width(group=False)


def test_a_saved_model_knows_a_training_track_whose_tags_have_changed(run, table, tmp_path):
    dataset = {"type": "dataset", "table": table}
    old = dataset | {"where": {"fold": [1, 2]}}
    trained = run(old, {"type": "extraction", "features": "rms"}, TRAIN)
    model = shutil.copy(trained.output / "training/model.amuse", tmp_path)
    samples, rate = soundfile.read(file := table.parent / "low/0.wav", dtype="int16")
    with soundfile.SoundFile(file, "w", rate, 1) as tagged:
        tagged.title = "Another title"
        tagged.write(samples)
    results = run(dataset, {"type": "validation", "model": model})
    assert "low/0.wav" not in results["validation/predictions"]["path"].to_pylist()


def test_the_rounding_of_an_earlier_runs_numbers_is_no_difference(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(SIZE, 3))
    file = write_vectors(tmp_path / "v.csv", x[:, 1:], path=PATHS, label=x.sum(axis=1))
    steps = {"type": "dataset", "vectors": file}, {"type": "training"}, {"type": "validation"}
    earlier = run(*steps, output=tmp_path / "earlier").output
    results = run(*steps, {"type": "comparison", "baseline": str(earlier)})
    assert results["comparison/comparison"]["p_value"].to_pylist() == [1]


def test_the_numbers_of_a_single_group_have_no_interval(run, tmp_path):
    paths = ["song.mp3"] * 20
    spans = {"path": paths, "start": np.arange(20), "end": np.arange(20) + 1}
    truth = np.arange(20) + 0.5
    results = scoring(run, tmp_path, spans | {"label": truth}, spans | {"predicted": 2 * truth})
    (row,) = overall(results, "spearman")
    assert (row["value"], row["low"]) == (pytest.approx(1), None)
