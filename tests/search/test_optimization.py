import json
import zipfile
from typing import ClassVar

import numpy as np
import pytest
import soundfile

from amuse_py.parallel.local import LocalPool
from amuse_py.plugin import AmuseError, Candidate, Classifier, InvalidInputError, Optimizer
from amuse_py.search import scheduler
from tests.support import RATE, noise, overall, read_rows, tone, write_vectors

BAYES = {"type": "training", "classifier": "naive_bayes"}
THREE = {"folds": 3}


@pytest.fixture
def vectors(tmp_path):
    def vectors(rows=90, width=20, shift=2.0):
        labels, x = np.arange(rows) % 2, np.random.default_rng(0).normal(size=(rows, width))
        x[:, :2] += shift * labels[:, None]
        return {"type": "dataset", "vectors": write_vectors(tmp_path / "x.csv", x, label=labels)}

    return vectors


def selection(evaluations=64, **keys):
    return {
        "type": "optimization",
        "validation": THREE,
        "budget": {"evaluations": evaluations},
    } | keys


def search(parameters, **keys):
    method = {"name": "search", "parameters": parameters}
    return {"type": "optimization", "validation": THREE, "method": method, **keys}


def chosen(results, step="optimization"):
    (row,) = (row for row in results[f"{step}/candidates"].to_pylist() if row["chosen"])
    return row


def test_selection_finds_the_planted_columns_and_its_model_uses_them(run, vectors, tmp_path):
    data = vectors()
    results = run(data, BAYES, selection(tolerance=0.03))
    front = read_rows(tmp_path / "out/optimization/front.csv")
    assert list(front[0]) == ["balanced_error", "features", "chosen", "columns"]
    points = np.array([(row["balanced_error"], row["features"]) for row in front], float)
    assert (np.diff(points, axis=0) * [1, -1] > 0).all()
    assert json.loads(chosen(results)["columns"]) == ["x0", "x1"]
    assert len(results["optimization/candidates"]) == 64

    saved = {"type": "classification", "model": tmp_path / "out/optimization/model.amuse"}
    fixed = BAYES | {"prepare": {"name": "select", "keep": ["x0", "x1"]}}
    both = run(
        data, saved, fixed | {"input": "dataset"}, {"type": "classification", "input": "dataset"}
    )
    first, second = (both[f"classification{n}/predictions"] for n in ("", "_2"))
    assert first.drop_columns("model_hash") == second.drop_columns("model_hash")


def test_on_noise_the_front_flatters_but_nested_scores_stay_at_chance(run, vectors):
    results = run(vectors(60, 200, 0), BAYES, selection(), {"type": "validation", "method": THREE})
    assert chosen(results)["balanced_error"] < 0.25
    assert overall(results, "balanced_error")[0]["value"] > 0.38
    assert len(set(results["validation/choices"]["columns"].to_pylist())) == 3


@pytest.mark.parametrize("keys", [{}, {"prepare": "remove_outliers", "decision": "uncalibrated"}])
def test_a_candidates_score_is_that_of_a_validation(run, vectors, keys):
    training = {"type": "training", "class_weights": "balanced", **keys}
    knn = {"name": "knn", "neighbours": {"each": [1, 9]}}
    results = run(
        vectors(91, shift=1),
        training | {"classifier": knn},
        {"type": "validation", "method": THREE, "measures": "roc_auc"},
        training | {"input": "dataset", "classifier": "knn"},
        search({"classifier.neighbours": [1, 9]}, objectives="roc_auc"),
    )
    tried = results["optimization/candidates"].to_pylist()
    expected = {row["neighbours"]: row["value"] for row in overall(results, "roc_auc")}
    assert {row["set_classifier.neighbours"]: row["roc_auc"] for row in tried} == expected
    assert chosen(results)["roc_auc"] == max(expected.values()) > min(expected.values())


class Spy(Classifier):
    """Reads each row's artist from the first column."""

    name, scaling = "spy", None
    met: ClassVar[list] = []

    def fit(self, rows, rng):
        return {"artists": np.unique(rows.x[:, 0])}

    def fit_held_out(self, rows, rng):
        return self.fit(rows, rng), np.full(rows.y.shape, np.nan)

    def predict(self, state, x):
        if not (x % 1).any():  # The probe of a saved model is made of blends of rows.
            self.met.append((set(state["artists"]), set(x[:, 0])))
        return np.full((len(x), 2), 0.5)

    def check(self, state, width, classes):
        pass


class Peek(Optimizer):
    name = "peek"
    shown: ClassVar[list] = []

    def propose(self, space, rng):
        self.shown.append(set(space.rows(0)[0].x[:, 0]))
        yield [Candidate()]


def test_a_search_never_meets_its_folds_test_tracks_and_parts_no_group(run, tmp_path):
    artists = np.arange(48) // 4
    x = np.column_stack([artists, np.arange(48)])
    table = write_vectors(tmp_path / "x.csv", x, label=artists % 2, artist=artists)
    run(
        {"type": "dataset", "vectors": table, "group": "artist", "features": "x*"},
        {"type": "training", "classifier": "spy"},
        {"type": "optimization", "method": "peek", "validation": {"folds": 2}},
        {"type": "validation", "method": THREE},
        plugins=[Spy, Peek],
    )
    assert not any(taught & scored for taught, scored in Spy.met)
    outer = [taught for taught, _ in Spy.met[-3:]]
    searched = {frozenset(taught | scored) for taught, scored in Spy.met[:-3]}
    assert searched == {frozenset(side) for side in (*outer, range(12))}
    assert Peek.shown == [set(range(12)), *outer]


def test_a_stopped_search_resumes_and_workers_change_nothing(run, vectors, tmp_path, monkeypatch):
    steps, hold, calls = (vectors(), BAYES, selection(96)), scheduler.score_candidates, []

    def interrupted(store, batchs):
        if len(calls) >= 5:
            raise KeyboardInterrupt
        calls.extend(batchs)
        return hold(store, batchs)

    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "score_candidates", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run(*steps)
    resumed = run(*steps)
    done = sum(len(batch.candidates) for batch in calls)
    assert resumed.record["work_by_kind"]["candidates"] == {"computed": 96 - done, "cached": done}
    assert run(*steps).record["work"]["computed"] == 0
    parallel = run(*steps, executor=LocalPool(2), cache=tmp_path / "other")
    assert parallel["optimization/candidates"] == resumed["optimization/candidates"]
    assert run(*steps, seed=1)["optimization/candidates"] != resumed["optimization/candidates"]


def test_a_budget_in_seconds_stops_after_the_work_that_spends_it(run, vectors):
    results = run(vectors(), BAYES, selection(budget={"seconds": 1e-9}))
    assert len(results["optimization/candidates"]) == 8


def test_optimizations_follow_each_other_on_every_label_of_an_axis(run, vectors):
    pool = {"name": "select", "keep": "x1*"}
    results = run(
        vectors(),
        {"type": "training", "classifier": {"each": ["knn", "naive_bayes"]}, "prepare": pool},
        selection(16),
        search({"class_weights": [None, "balanced"]}, id="tuned", objectives="features"),
        {"type": "validation", "method": "holdout"},
    )
    picks = [row for row in results["optimization/candidates"].to_pylist() if row["chosen"]]
    assert all(name.startswith("x1") for row in picks for name in json.loads(row["columns"]))
    kept = [(row["classifier"], row["features"]) for row in picks]
    assert [(r["classifier"], r["features"]) for r in results["tuned/front"].to_pylist()] == kept
    assert results["validation/choices"]["step"].to_pylist() == ["optimization", "tuned"] * 2


def test_robustness_prefers_the_column_that_survives(run, table):
    results = run(
        {"id": "music", "type": "dataset", "table": table, "group": "artist"},
        {"id": "hiss", "type": "degradation", "apply": {"name": "white_noise", "snr": 12}},
        {
            "type": "extraction",
            "input": "music",
            "features": ["spectral_centroid", "zero_crossing_rate"],
        },
        {"type": "processing", "statistics": "mean"},
        {"type": "training", "classifier": {"name": "knn", "neighbours": 1}},
        selection(objectives=[{"test": "hiss"}, "balanced_error", "features"]),
        {"type": "validation", "method": THREE, "test": "hiss"},
    )
    tried = {row["columns"]: row for row in results["optimization/candidates"].to_pylist()}
    fragile = tried['["spectral_centroid_mean"]']
    assert (fragile["balanced_error"], fragile["hiss_balanced_error"]) == (0, 0.5)
    assert chosen(results)["columns"] == '["zero_crossing_rate_mean"]'
    assert overall(results)[0]["value"] == 1


def test_the_chosen_processing_becomes_the_models_recipe(run, tmp_path):
    # The classes have the same mean level, and differ in how it varies.
    for number in range(12):
        label = ("steady", "pulsing")[number % 2]
        gain = 1 + 0.8 * (number % 2) * np.sin(np.arange(RATE) * 4 * np.pi / RATE)
        level = 0.2 + number // 2 / 20
        samples = (
            tone(440, amplitude=level).samples[0] * gain + noise(sd=0.001, seed=number).samples[0]
        )
        (tmp_path / "music" / label).mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "music" / label / f"{number}.wav", samples, RATE)
    results = run(
        {"type": "dataset", "folder": tmp_path / "music"},
        {"type": "extraction", "features": "rms"},
        {"type": "processing", "statistics": "mean", "window": {"seconds": 1}},
        BAYES,
        search({"statistics": ["mean", "std"], "window.seconds": [0.5]}),
        {"type": "validation", "method": THREE},
        {"type": "classification", "input": "dataset", "windows": True},
    )
    assert set(results["validation/choices"]["set_statistics"].to_pylist()) == {"std"}
    assert overall(results)[0]["value"] == 1
    assert len(results["classification/windows"]) == 24
    with zipfile.ZipFile(tmp_path / "out/optimization/model.amuse") as file:
        model = json.loads(file.read("state.json"))["model"]
    assert model["columns"] == [["rms_std", "original"]]
    assert model["recipe"]["processing"]["window"]["seconds"] == 0.5


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (search({"clasifier.x": [1]}), "no key that a search can change.*'classifier'"),
        (search({"classifier": ["knn"], "classifier.neighbors": [1]}), "'neighbours'"),
        (search({"classifier": [{"name": "knn", "neighbours": 0}]}), "it is 0"),
        (search({"window.seconds": [1]}), "needs audio"),
        (search({"prepare.0.count": [1]}), "no index into a list of 0"),
        (search({"prepare": [{"name": "select", "keep": "y"}]}), "no column matches 'y'"),
        (search({"classifier": ["self_training"]}), "unlabelled"),
        (selection(objectives=["f1", "f1"]), "f1 is listed twice"),
        (selection(objectives=["f2"]), "no measure is called 'f2'"),
        (selection(objectives=[{"test": "worn"}]), r"objectives\[0\].test: no earlier step"),
        (selection(validation={"folds": 100}), "100 folds need as many groups"),
        (selection(validation={"folds": 80}), "cannot divide its training tracks"),
    ],
)
def test_mistakes_are_refused_before_any_work(run, vectors, tmp_path, step, message):
    with pytest.raises(InvalidInputError, match=message):
        run(vectors(), BAYES, step, {"type": "validation"})
    assert not (tmp_path / "out").exists()


def test_an_objective_that_is_never_defined_is_named(run, vectors):
    with pytest.raises(AmuseError, match="no candidate has a score: frame_share is undefined"):
        run(vectors(), BAYES, selection(8, objectives=["f1", "frame_share"]))


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (["zscore", {"name": "select", "keep": "x_1"}], "no column matches 'x_1'.*'x1'"),
        ([{"name": "select", "drop": "x1"}, {"name": "select", "keep": "x1"}], "no column matches"),
        ({"name": "cfs", "stems": "drums"}, "no column is of the stem 'drums'"),
        ("synat_subset", "no synat column"),
    ],
)
def test_unknown_columns_are_refused_before_any_work(run, vectors, tmp_path, prepare, message):
    with pytest.raises(InvalidInputError, match=f"prepare: .*{message}"):
        run(vectors(), BAYES | {"prepare": prepare})
    assert not (tmp_path / "out").exists()
