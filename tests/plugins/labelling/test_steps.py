import numpy as np
import pytest
import soundfile
from scipy.spatial.distance import cdist
from scipy.stats import zscore

from amuse_py import InvalidInputError
from amuse_py.plugin import AmuseError
from tests.support import RATE, write_vectors

FEATURES = {"type": "extraction", "features": "mfcc"}


def clusters(sizes, seed=0, spread=0.3):
    rng = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=(len(sizes), 16))[classes] + rng.normal(0, spread, (len(classes), 16))
    return x * np.geomspace(0.01, 100, 16), classes


@pytest.fixture
def rows_of(run, tmp_path):
    """The rows that a step gives for vectors whose paths are `t0`, `t1` and so on."""

    def rows_of(step, table, x, **columns):
        paths = [f"t{row}" for row in range(len(x))]
        file = write_vectors(tmp_path / "vectors.csv", x, path=paths, **columns)
        results = run({"type": "dataset", "vectors": file}, step)
        return results[f"{step['type']}/{table}"].to_pylist()

    return rows_of


def numbers(rows, column="path"):
    return np.array([int(row[column][1:]) for row in rows])


def test_neighbours_are_those_of_scipys_cosine_on_z_scores(rows_of):
    x, _ = clusters([10, 10, 10])
    rows = rows_of({"type": "similarity", "neighbours": 3}, "neighbours", x)
    distances = cdist(zscore(x), zscore(x), "cosine") + 9 * np.eye(30)
    assert list(rows[0]) == ["path", "rank", "neighbour", "similarity"]
    assert [row["rank"] for row in rows] == [1, 2, 3] * 30
    assert (numbers(rows, "neighbour") == distances.argsort()[:, :3].ravel()).all()
    expected = 1 - np.sort(distances)[:, :3].ravel()
    assert [row["similarity"] for row in rows] == pytest.approx(expected, abs=1e-5)


def test_other_artists_only_even_if_that_leaves_too_few(rows_of):
    x, _ = clusters([5])
    step = {"type": "similarity", "different": "artist", "query": ["t0", "t3"]}
    rows = rows_of(step, "neighbours", x, artist=["Abba", "ABBA", "Cher", "", ""])
    found = {(row["path"], row["neighbour"]) for row in rows}
    assert {b for a, b in found if a == "t0"} == {"t2", "t3", "t4"}
    assert {b for a, b in found if a == "t3"} == {"t0", "t1", "t2", "t4"}


def test_the_neighbours_by_one_artist_can_be_limited(rows_of):
    x, _ = clusters([6, 6])
    step = {"type": "similarity", "per_artist": 2, "query": "t0"}
    rows = rows_of(step, "neighbours", x, artist=["Ana", "Ana; Bo"] * 3 + ["Cy"] * 3 + [""] * 3)
    by_ana_cy_and_nobody = np.digitize(numbers(rows, "neighbour"), [6, 9])
    assert np.bincount(by_ana_cy_and_nobody).tolist() == [2, 2, 3]


def test_a_query_may_be_a_file_or_a_dataset(run, table, tmp_path):
    song = (table.parent / "low/0.wav").rename(tmp_path / "song.wav")
    inside, folder = table.parent / "high/2.wav", {"type": "dataset", "folder": table.parent}
    step = {"type": "similarity", "neighbours": 5}
    results = run(folder, FEATURES, {**step, "query": [song, inside]})
    found = results["similarity/neighbours"]["neighbour"].to_pylist()
    assert set(found[:5]) == {f"low/{n}.wav" for n in range(1, 6)}
    assert set(found[5:]) == {f"high/{n}.wav" for n in (0, 1, 3, 4, 5)}

    (tmp_path / "two.m3u").write_text(f"song.wav\n{inside}\n", "utf-8")
    results = run(folder, FEATURES, {**step, "query": tmp_path / "two.m3u"})
    assert results["similarity/neighbours"]["neighbour"].to_pylist() == found

    (tmp_path / "new.csv").write_text("path\nsong.wav\n")
    new = {"type": "dataset", "id": "new", "table": tmp_path / "new.csv"}
    results = run(new, folder, FEATURES, {**step, "query": "new"})
    assert results["similarity/neighbours"]["neighbour"].to_pylist() == found[:5]
    with pytest.raises(InvalidInputError, match=r"query: .*sogn.wav does not exist"):
        run(folder, FEATURES, {**step, "query": tmp_path / "sogn.wav"})


def test_without_labels_suggestions_reach_every_cluster(rows_of):
    x, classes = clusters([60, 40, 20, 8, 8, 8])
    rows = rows_of({"type": "suggestion", "count": 6}, "suggestions", x, label=[""] * len(x))
    assert sorted(classes[numbers(rows)]) == list(range(6))
    assert [row["rank"] for row in rows] == [1, 2, 3, 4, 5, 6]


def test_with_many_labels_suggestions_lie_between_the_classes(rows_of):
    rng = np.random.default_rng(0)
    position = rng.uniform(-1, 1, 300)
    x = np.outer(position, np.ones(6)) + rng.normal(0, 0.3, (300, 6))
    labels = np.where(np.arange(300) < 80, np.where(position > 0, "a", "b"), "")
    chosen = numbers(rows_of({"type": "suggestion"}, "suggestions", x, label=labels))
    assert chosen.min() >= 80
    assert np.abs(position[chosen]).mean() < 0.2


def test_a_wanted_label_gets_its_likeliest_members(rows_of):
    x, classes = clusters([12, 40, 40])
    labels = ["jazz"] * 2 + [""] * 90
    rows = rows_of({"type": "suggestion", "wanted": "Jazz"}, "suggestions", x, label=labels)
    assert sorted(numbers(rows)) == np.flatnonzero(classes == 0)[2:].tolist()
    with pytest.raises(AmuseError, match="Did you mean 'jazz'"):
        rows_of({"type": "suggestion", "wanted": "jaz"}, "suggestions", x, label=labels)


def test_only_unlabelled_tracks_are_suggested(rows_of):
    x, step = np.ones((4, 3)), {"type": "suggestion"}
    assert sorted(numbers(rows_of(step, "suggestions", x, label=["a", "", "b", ""]))) == [1, 3]
    assert rows_of(step, "suggestions", x, label=list("abab")) == []


def test_planted_wrong_labels_and_numbers_are_the_most_suspect(rows_of):
    x, classes = clusters([20, 20, 20])
    labels = np.array(["a", "b", "c"])[classes]
    labels[[3, 25, 59]] = "b", "c", ""
    rows = rows_of({"type": "label_issues"}, "label_issues", x, label=labels)
    assert len(rows) == 59
    worst = {(row["path"], row["label"], row["predicted"]) for row in rows[:2]}
    assert worst == {("t3", "b", "a"), ("t25", "c", "b")}

    ratings = 2 * classes + 1
    ratings[7] = 5
    step = {"type": "label_issues", "target_type": "number"}
    first = rows_of(step, "label_issues", x, label=ratings)[0]
    assert (first["path"], first["predicted"]) == ("t7", pytest.approx(1, abs=0.5))


def test_silent_tracks_are_neither_neighbours_nor_suggested(run, table):
    music = {"type": "dataset", "folder": table.parent}, FEATURES | {"id": "mfcc"}
    steps = {"type": "similarity"}, {"type": "suggestion", "input": "mfcc", "count": 20}
    steps[1]["target"] = None
    names = "similarity/neighbours", "suggestion/suggestions"
    before = list(map(run(*music, *steps).__getitem__, names))
    soundfile.write(silent := table.parent / "high/0 silent.wav", np.zeros(RATE), RATE)
    assert list(map(run(*music, *steps).__getitem__, names)) == before
    with pytest.raises(AmuseError, match=r"is silent: .*0 silent\.wav"):
        run(*music, {"type": "similarity", "query": silent})
