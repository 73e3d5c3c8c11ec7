import numpy as np
import pytest

from amuse_py.plugin import AmuseError, InvalidInputError
from tests.support import overall, write_vectors

NEW = {"id": "new", "type": "dataset"}
CLASSIFY = {"type": "classification", "input": "new"}


@pytest.fixture
def data(tmp_path):
    def data(x, name="x", **columns):
        x = np.array(x, float).reshape(len(x), -1)
        return {"type": "dataset", "vectors": write_vectors(tmp_path / f"{name}.csv", x, **columns)}

    return data


def by_class(results, measure):
    rows = results["validation/scores"].to_pylist()
    return {row["class"] or "": row for row in rows if row["measure"] == measure}


def tags(rows=120):
    """Three independent categories, each plain in a column of its own."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=(rows, 3))
    return truth, 6 * truth + rng.normal(size=truth.shape)


@pytest.mark.parametrize("joint", [False, True])
def test_fuzzy_memberships_as_worked_out_on_paper(run, data, joint):
    """Two neighbours weigh 1 / distance², so x = 1 gives (0.9 + 0.4 / 4) / (1 + 1 / 4) = 0.8."""
    knn = {"name": "fuzzy_knn", "neighbours": 2}
    results = run(
        data([1, 3.5, 10], "new", calm=[0.8, 0.4, 0.1], sad=[0, 1, 1]) | NEW,
        data([0, 3, 4, 10], calm=[0.9, 0.4, 0.2, 0.0], sad=[0.1, 0.6, 1.0, 0.7]),
        {"type": "training", "target": ["calm", "sad"], "classifier": knn, "joint": joint},
        {"type": "validation", "method": "holdout", "test": "new"}
        | {"measures": ["absolute_error", "squared_error"]},
    )
    table = results["validation/predictions"]
    assert table["score_1"].to_pylist() == pytest.approx([0.8, 0.3, 0, 0.2, 0.8, 0.7])
    assert table["membership"].to_pylist() == [0.8, 0.4, 0.1, 0, 1, 1]
    absolute = {name: row["value"] for name, row in by_class(results, "absolute_error").items()}
    assert absolute == pytest.approx({"": 0.15, "calm": 0.2 / 3, "sad": 0.7 / 3})
    assert by_class(results, "squared_error")["sad"]["value"] == pytest.approx(0.17 / 3)


def test_a_fuzzy_tracks_membership_is_the_mean_of_its_windows(run, data):
    windows = data([0, 1, 1], "new", path=["a"] * 3, start=[0, 1, 2], end=[1, 2, 3])
    results = run(
        windows | NEW,
        data([0, 1], calm=[0.3, 0.6]),
        {"type": "training", "target": "calm", "classifier": "fuzzy_knn"},
        CLASSIFY,
    )
    assert results["classification/predictions"]["score_1"].to_pylist() == pytest.approx([0.5])


def test_a_list_in_a_cell_means_the_same_as_columns(run, data):
    truth, x = tags()
    truth, x = truth[truth.any(axis=1)], x[truth.any(axis=1)]
    cells = ["; ".join(np.array(["a", "b", "c"])[row == 1]) for row in truth]
    table = data(
        x / 3 + np.sin(x * 99),
        tags=cells,
        fold=np.arange(len(x)) % 3,
        is_a=truth[:, 0],
        is_b=truth[:, 1],
        is_c=truth[:, 2],
    )
    training = {
        "type": "training",
        "classifier": "naive_bayes",
        "prepare": {"name": "select", "keep": "x*"},
    }
    listed, columns = (
        by_class(
            run(table, training | keys, {"type": "validation", "method": {"folds": "fold"}}), "f1"
        )
        for keys in ({"target": "tags", "list_separator": ";"}, {"target": "is_*"})
    )
    assert list(listed) == ["", "a", "b", "c"]
    assert [row["value"] for row in listed.values()] == [row["value"] for row in columns.values()]
    assert 0.7 < listed[""]["value"] < 1


def test_one_joint_fit_learns_every_category_despite_blanks(run, data, tmp_path):
    truth, x = tags()
    shape = np.where(truth[:, 1] & truth[:, 2], "both", np.where(truth[:, 1], "b", "other"))
    table = data(x, a=["", "", *truth[2:, 0]], shape=shape)
    results = run(
        table,
        {"type": "training", "target": ["a", "shape"], "joint": True}
        | {"classifier": {"name": "mlp", "hidden": 16}},
        {"type": "validation", "method": {"folds": 2}},
        {"type": "classification", "input": "dataset"},
    )
    assert results.record["work_by_kind"]["fits"]["computed"] == 3
    scores = by_class(results, "accuracy")
    assert (scores["a"]["n"], scores["shape"]["n"]) == (118, 120)
    assert min(row["value"] for row in scores.values()) > 0.95
    saved = {"type": "classification", "model": tmp_path / "out/training/model.amuse"}
    again = run(table | {"ignore": "a"}, saved)["classification/predictions"]
    assert again.to_pylist() == results["classification/predictions"].to_pylist()


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"classifier": "c45"}, InvalidInputError, "one category at a time. Use fuzzy_knn, mlp"),
        ({"balance": {}}, InvalidInputError, "class_weights"),
        ({"prepare": "cfs"}, AmuseError, 'remove "joint"'),
    ],
)
def test_what_cannot_be_joint_is_refused(run, data, keys, error, message):
    truth, x = tags(20)
    training = {"type": "training", "target": ["a", "b"], "joint": True, "classifier": "fuzzy_knn"}
    with pytest.raises(error, match=message):
        run(data(x, a=truth[:, 0], b=truth[:, 1]), training | keys)


@pytest.mark.parametrize("joint", [False, True])
def test_class_weights_even_out_the_prior(run, data, joint):
    weights = {"each": [None, "balanced"]}
    results = run(
        data([0], "new") | NEW,
        data([0] * 10, a=[1] + [0] * 9, b=[1] * 7 + [0] * 3),
        {"type": "training", "target": ["a", "b"], "class_weights": weights, "joint": joint}
        | {"classifier": {"name": "fuzzy_knn", "neighbours": 10}},
        CLASSIFY,
    )
    scores = results["classification/predictions"]["score_1"].to_pylist()
    assert scores == pytest.approx([0.1, 0.7, 0.5, 0.5], abs=0.05)


@pytest.mark.parametrize("method", ["lof", "distance", "density"])
def test_outliers_leave_the_training_rows_but_are_still_scored(run, data, method):
    labels = np.arange(100) % 2
    x = 10 * labels + np.random.default_rng(0).normal(size=100)
    labels[:2] = 1, 0
    prepare = {"each": [[], {"name": "remove_outliers", "method": method}]}
    results = run(
        data(x[:2], "new") | NEW,
        data(x, label=labels),
        {"type": "training", "classifier": {"name": "knn", "neighbours": 1}, "prepare": prepare},
        {"type": "validation"},
        CLASSIFY,
    )
    assert results["classification/predictions"]["predicted"].to_pylist() == ["1", "0", "0", "1"]
    assert [overall(results)[1][key] for key in ("value", "n")] == [0.98, 100]


@pytest.mark.parametrize("classifier", ["fuzzy_knn", "gradient_boosting", "mlp", "voting"])
def test_a_saved_multi_label_model_predicts_new_rows(run, data, tmp_path, classifier):
    truth, x = tags()
    run(
        data(x[:90], a=truth[:90, 0], b=truth[:90, 1]),
        {"type": "training", "target": ["a", "b"], "classifier": classifier},
    )
    model = tmp_path / "out/training/model.amuse"
    results = run(data(x[90:], "new") | NEW, CLASSIFY | {"model": model})
    predicted = np.array(results["classification/predictions"]["predicted"].to_pylist(), int)
    assert np.mean(predicted == truth[90:, :2].T.ravel()) > 0.95


@pytest.mark.parametrize("words", [("-1", "1"), ("nein", "ja"), ("no", "Yes"), ("F", "T")])
def test_tags_score_the_same_in_any_words(run, data, words):
    truth, x = tags()
    x += 4 * np.random.default_rng(1).normal(size=x.shape)
    training = {"type": "training", "target": ["a", "b"], "classifier": "naive_bayes"}

    def precision(words):
        cells = np.array(words)[truth]
        music = data(x, a=cells[:, 0], b=cells[:, 1])
        scores = by_class(run(music, training, {"type": "validation"}), "precision")
        return {name: row["value"] for name, row in scores.items()}

    assert precision(words) == precision(("no", "yes"))


def test_a_tag_in_unknown_words_is_pointed_out(run, data):
    truth, x = tags()
    cells = np.array(["ei", "kyllä"])[truth]
    training = {"type": "training", "target": ["a", "b"], "classifier": "naive_bayes"}
    results = run(data(x, a=cells[:, 0], b=cells[:, 1]), training, {"type": "validation"})
    assert "no class of 'a' (ei, kyllä) is read as yes" in " ".join(results.record["notes"])


def test_doubts_among_the_marks_of_members_lose_no_track(run, data):
    marks = ["x"] * 30 + [""] * 86
    steps = {"type": "training", "classifier": "naive_bayes"}, {"type": "validation"}
    results = run(data(tags()[1], label=[*marks, "?", "?", "?", "n/a"]), *steps)
    assert overall(results)[0]["n"] == 120
    with pytest.raises(InvalidInputError, match=r"row 118: .* but this cell has 'maybe'"):
        run(data(tags()[1], label=[*marks, "maybe", "?", "", ""]), *steps)
