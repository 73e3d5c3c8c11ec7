"""Inputs that people really give, and that once gave a wrong number or a traceback."""

import json
import os
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from amuse_py.authoring.templates import convert
from amuse_py.data.vectors import from_vectors
from amuse_py.parallel.dask.config import read_cluster_file
from amuse_py.plugin import InvalidInputError, Item, Listing, Source
from tests.support import overall, tone, write_task, write_vectors

RMS = {"type": "extraction", "features": "rms"}
BAYES = {"type": "training", "classifier": "naive_bayes"}
VALIDATION = {"type": "validation", "method": {"folds": 3}}
NOISE = np.random.default_rng(0).normal(size=(30, 2))
LABELS = ["a", "b"] * 15


@pytest.fixture
def vectors(tmp_path):
    def vectors(**columns):
        return {"type": "dataset", "vectors": write_vectors(tmp_path / "x.csv", NOISE, **columns)}

    return vectors


@pytest.mark.parametrize("name", ["Unnamed: 0", "__index_level_0__", "...1"])
def test_the_row_numbers_of_a_data_frame_are_no_feature(vectors, name):
    assert from_vectors(vectors(**{name: range(30)})["vectors"], []).features == ("x0", "x1")


def test_ids_with_underscores_are_no_numbers(vectors):
    path = vectors(song=[f"{n // 10}_{n}" for n in range(30)])["vectors"]
    assert from_vectors(path, []).features == ("x0", "x1")


def test_a_feature_that_counts_up_like_an_id_is_named(run, vectors):
    results = run(vectors(label=LABELS, track_id=range(2, 92, 3)), BAYES)
    (note,) = results.record["notes"]
    assert "track_id" in note
    assert "x0" not in note


@pytest.mark.parametrize("cells", [[0.2, 0.9], [0, 1], ["no", "yes"], [3, 5]])
def test_a_missing_value_among_numbers_or_truth_values_is_no_class(run, vectors, cells):
    with pytest.raises(InvalidInputError, match=r"row 4: 'NA'.*empty"):
        run(vectors(label=[*cells, "NA"] * 10), BAYES)


def test_among_words_na_is_a_class(run, vectors):
    results = run(vectors(label=["EU", "NA"] * 15), BAYES, VALIDATION)
    assert "NA" in results["validation/scores"]["class"].to_pylist()


def test_nan_in_a_parquet_file_is_an_empty_cell(run, tmp_path):
    columns = {"x": NOISE[:, 0], "label": np.tile([0, 1, np.nan], 10)}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "x.parquet")
    results = run({"type": "dataset", "vectors": tmp_path / "x.parquet"}, BAYES, VALIDATION)
    assert overall(results)[0]["n"] == 20


def test_the_fold_column_of_a_search_is_no_feature(run, vectors):
    search = {"type": "optimization", "validation": {"folds": "part"}, "budget": {"evaluations": 3}}
    results = run(vectors(label=LABELS, part=[1, 2, 3] * 10), BAYES, search)
    assert max(results["optimization/candidates"]["features"].to_pylist()) <= 2


def test_a_class_cannot_start_a_formula_in_the_header(run, vectors, tmp_path):
    run(vectors(label=["a;=1+1", "b"] * 15), BAYES, VALIDATION)
    assert '"score_a;=1+1"' in (tmp_path / "out/validation/predictions.csv").read_text("utf-8")


def test_a_step_may_have_a_number_for_its_id(run, vectors):
    classification = {"type": "classification", "input": "dataset", "model": 1}
    assert run(vectors(label=LABELS), BAYES | {"id": 1}, classification).ok


def test_a_validation_that_is_named_twice_is_compared_once(run, vectors):
    training = {"type": "training", "classifier": {"each": ["naive_bayes", "knn"]}}
    comparison = {"type": "comparison", "input": ["validation"] * 2, "axis": "classifier"}
    results = run(vectors(label=LABELS), training, VALIDATION, comparison)
    assert results["comparison/comparison"]["n"].to_pylist() == [30] * 3


def test_segments_are_compared_with_all_their_written_copies(run, table, tmp_path):
    rows = [
        f"{label}/{n}.wav,{start},{start + 0.2},{label if start or n < 4 else other}"
        for label, other in (("high", "low"), ("low", "high"))
        for n in range(6)
        for start in (0, 0.25)
    ]
    table.write_text("\n".join(["path,start,end,label", *rows]))
    music = {"id": "music", "type": "dataset", "table": table}
    run(music | {"write": "wav"}, output=tmp_path / "copies")
    results = run(
        {"id": "copies", "type": "dataset", "table": tmp_path / "copies/music/index.csv"},
        music,
        {"type": "extraction", "features": "spectral_centroid"},
        BAYES,
        VALIDATION | {"test": {"each": ["music", "copies"], "as": "tracks"}},
        {"type": "comparison", "axis": "tracks", "measure": "accuracy"},
    )
    row = results["comparison/comparison"].to_pylist()[0]
    assert row["baseline"] == row["value"] == overall(results)[0]["value"]


def test_a_run_does_not_write_over_its_own_input(run, table, tmp_path):
    worn = {"type": "degradation", "apply": "pink_noise"}
    run({"type": "dataset", "table": table}, worn)
    before = (tmp_path / "out/degradation/high/0.wav").read_bytes()
    with pytest.raises(InvalidInputError, match=r"reads.*high/0\.wav.*--output"):
        run({"type": "dataset", "table": tmp_path / "out/degradation/index.csv"}, worn)
    assert (tmp_path / "out/degradation/high/0.wav").read_bytes() == before


def test_a_folder_whose_name_is_not_utf8_is_a_class(run, table):
    (table.parent / "low").rename(table.parent / os.fsdecode(b"caf\xe9"))
    results = run({"type": "dataset", "folder": table.parent}, RMS, BAYES, VALIDATION)
    assert r"caf\udce9" in results["validation/scores"]["class"].to_pylist()


def test_a_path_that_is_not_utf8_labels_an_axis_and_is_converted(run, vectors, tmp_path):
    path = vectors(label=LABELS)["vectors"].rename(tmp_path / os.fsdecode(b"caf\xe9.csv"))
    steps = {"type": "dataset", "vectors": {"each": [str(path)]}}, BAYES, VALIDATION
    convert(write_task(tmp_path / "a.json", *steps), tmp_path / "b.json")
    assert json.loads((tmp_path / "b.json").read_text("utf-8"))["steps"][0] == steps[0]
    assert overall(run(*steps))[0]["vectors"].endswith(r"caf\udce9.csv")


def test_a_path_through_a_file_does_not_exist(run, table):
    table.chmod(0o755)
    with pytest.raises(InvalidInputError, match="does not exist"):
        run({"type": "dataset", "table": table / "labels.csv"})


class Soft(Source):
    name = "soft"
    level: ClassVar[float] = 0.1

    def items(self, host, rng):
        return Listing([Item("tone", (), recipe={"hz": 440})])

    def render(self, recipe, parts):
        return tone(recipe["hz"], amplitude=self.level)


class Loud(Soft):
    name = "loud"
    level = 0.8


def test_two_sources_with_the_same_recipe_keep_their_own_results(run):
    music = {"type": "dataset", "source": {"each": ["soft", "loud"]}}
    soft, loud = run(music, RMS, plugins=[Soft, Loud])["extraction/vectors"]["rms_mean"].to_pylist()
    assert loud == pytest.approx(8 * soft, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jobs": 0, "executor": None}, "jobs is 0"),
        ({"shard": (0, 2)}, "shard is 0/2"),
        ({"time_limit": -1}, "time limit is -1"),
        ({"seed": range(3)}, "cannot hold a range"),
    ],
)
def test_a_bad_argument_in_python_is_named(run, vectors, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        run(vectors(), **options)


def test_a_task_in_python_may_hold_numpy_values(run, vectors):
    knn = {"name": "knn", "neighbours": {"each": np.array([1, 3])}}
    results = run(vectors(label=LABELS), BAYES | {"classifier": knn}, VALIDATION, seed=np.int64(1))
    assert [row["neighbours"] for row in overall(results)] == ["1", "3"]


def test_memory_without_a_unit_is_not_taken_for_a_bad_id(tmp_path):
    (tmp_path / "cluster.json").write_text('{"type": "slurm", "cores": 1, "memory": "32"}')
    with pytest.raises(InvalidInputError, match="a size such as 32GB"):
        read_cluster_file(tmp_path / "cluster.json")


def test_written_vectors_keep_their_labels_beside_a_column_named_like_a_feature(
    run, table, tmp_path
):
    table.write_text(table.read_text("utf-8").replace("fold", "rms_mean"))
    run({"type": "dataset", "table": table}, RMS)
    dataset = from_vectors(tmp_path / "out/extraction/vectors.csv", [])
    assert dataset.features == ("rms_mean", "rms_std")
    assert dataset.metadata["label"] == ["high"] * 6 + ["low"] * 6
