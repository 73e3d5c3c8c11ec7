"""Results open again from their folder, as the run gave them."""

import json
import shutil

import numpy as np
import pytest

import amuse_py
from amuse_py.report.page import report_files
from tests.support import ROOT, write_vectors

CLASSES = ["007", "=1+1", "two\nlines"]


@pytest.fixture
def steps(tmp_path):
    x = np.random.default_rng(0).normal(size=(30, 3)) + np.arange(30)[:, None] % 3
    vectors = write_vectors(tmp_path / "v.csv", x, label=CLASSES * 10)
    knn = {"name": "knn", "neighbours": {"each": [1, 3]}}
    return [
        {"type": "dataset", "vectors": vectors},
        {"type": "training", "classifier": {"each": {"1": "naive_bayes", "knn": knn}}},
        {"type": "validation", "method": {"folds": 2}},
        {"type": "comparison", "axis": "neighbours"},
    ]


@pytest.mark.parametrize("format", ["csv", "parquet", "npz", "arff"])
def test_every_table_comes_back_with_its_types(run, steps, format):
    results = run(*steps[:2], *(step | {"write": format} for step in steps[2:]))
    opened = amuse_py.open_results(results.output)
    assert opened.record == json.loads(json.dumps(results.record))
    assert list(opened.tables) == list(results.tables)
    for name, table in results.tables.items():
        assert opened[name].to_pylist() == table.to_pylist(), name
    assert set(opened["validation/predictions"]["truth"].to_pylist()) == set(CLASSES)


def test_the_report_needs_nothing_but_the_folder(run, table, tmp_path):
    results = run(
        {"type": "dataset", "table": table},
        {"type": "degradation", "apply": {"each": ["none", "pink_noise"]}},
        {"type": "extraction", "features": "rms"},
        {"type": "training", "classifier": "naive_bayes"},
        {"type": "validation", "method": {"folds": 2}},
    )
    moved = shutil.move(results.output, tmp_path / "moved" / results.output.name)
    shutil.rmtree(table.parent)
    shutil.rmtree(tmp_path / "cache")
    files = report_files(amuse_py.open_results(moved))
    assert b"<audio" in files["report.html"]
    assert files == {name: (moved / name).read_bytes() for name in files}


def test_results_of_the_first_release_open():
    results = amuse_py.open_results(ROOT / "tests" / "fixtures" / "results_0_1")
    assert results.ok
    first = results["validation/scores"].to_pylist()[0]
    assert (first["neighbours"], first["measure"], first["class"]) == ("1", "accuracy", "")
    predictions = [
        r for r in results["validation/predictions"].to_pylist() if r["neighbours"] == "1"
    ]
    assert {row["truth"] for row in predictions} == {"007", "1"}
    assert first["value"] == np.mean([row["truth"] == row["predicted"] for row in predictions])
    assert first["n"] == len(predictions)
    assert results["comparison/comparison"]["p_value"].type == "double"


def test_a_stored_ranking_that_began_with_the_worst_opens_with_the_best(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "results_0_1", tmp_path / "old")
    rows = [
        "neighbours,9,1,0.3,2,0.01,1,1",
        "neighbours,3,1,-0.1,0.6,0.5,2,2",
        "other,a,2,0,1,1,1,1",
    ]
    file = folder / "comparison" / "rankings.csv"
    file.write_text("\n".join([file.read_text("utf-8").splitlines()[0], *rows]), "utf-8")
    rankings = amuse_py.open_results(folder)["comparison/rankings"].to_pylist()
    ranks = [(row["label"], row["rank"], row["rank_by_p"]) for row in rankings]
    assert ranks == [("3", 1, 1), ("9", 2, 2), ("a", 1, 1)]


def test_results_show_as_tables_in_a_notebook():
    results = amuse_py.open_results(ROOT / "tests" / "fixtures" / "results_0_1")
    assert len(repr(results)) + len(repr(results.tables)) < 600
    html = results._repr_html_()
    assert "<th>measure</th>" in html
    assert f"<td>{results['validation/scores']['value'][0].as_py():.3f}</td>" in html


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be read"), ("[]", "damaged")])
def test_another_folder_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "run.json").write_text(content)
    with pytest.raises(amuse_py.InvalidInputError, match=cause):
        amuse_py.open_results(tmp_path)
