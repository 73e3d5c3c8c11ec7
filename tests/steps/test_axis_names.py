"""An axis is a column of the results, and no other column may take its place."""

import pytest

from amuse_py.plugin import InvalidInputError
from tests.support import read_rows

BAYES = {"type": "training", "classifier": "naive_bayes"}
SEARCH = {"type": "optimization", "validation": {"folds": 2}, "budget": {"evaluations": 3}}
VALIDATION = {"type": "validation", "method": {"folds": 3}}


def extraction(axis):
    return {"type": "extraction", "features": {"each": ["rms", "spectral_centroid"], "as": axis}}


def test_an_axis_of_features_survives_the_objective_of_that_name(run, table, tmp_path):
    music = {"type": "dataset", "table": table}
    results = run(music, extraction("features"), BAYES, SEARCH, VALIDATION)
    for name in ("optimization/front", "optimization/candidates", "validation/choices"):
        assert set(results[name]["features"].to_pylist()) == {"rms", "spectral_centroid"}
        assert set(results[name]["inner_features"].to_pylist()) <= {1, 2}
    assert "The Pareto front" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("axis", "steps"),
    [
        ("rms_mean", []),
        ("distance", [BAYES, {"type": "classification", "input": "dataset"}]),
        ("chosen", [BAYES, SEARCH]),
        ("step", [BAYES, SEARCH, VALIDATION]),
        ("categories", [BAYES, VALIDATION, {"type": "comparison", "axis": "categories"}]),
    ],
)
def test_an_axis_named_like_a_column_of_a_step_is_refused(run, table, axis, steps):
    with pytest.raises(InvalidInputError, match=f"column '{axis}'.*\"as\""):
        run({"type": "dataset", "table": table}, extraction(axis), *steps)


def test_such_a_name_is_free_where_no_table_has_it(run, table, tmp_path):
    run({"type": "dataset", "table": table}, extraction("columns"), BAYES, VALIDATION)
    assert read_rows(tmp_path / "out/validation/scores.csv")[0]["columns"] == "rms"


def test_a_category_of_a_catalogue_leaves_its_name_to_an_axis(run, table):
    catalogue = {"type": "classification", "input": "dataset", "model": ["training"]}
    results = run({"type": "dataset", "table": table}, extraction("label"), BAYES, catalogue)
    written = results["classification/catalogue"]
    assert set(written["label"].to_pylist()) == {"rms", "spectral_centroid"}
    assert "training_label" in written.column_names


def test_a_baseline_may_be_a_truth_value(run, table):
    results = run(
        {"type": "dataset", "table": table, "mono": {"each": [True, False]}},
        {"type": "extraction", "features": "rms"},
        BAYES,
        VALIDATION,
        {"type": "comparison", "axis": "mono", "baseline": False},
    )
    assert set(results["comparison/comparison"]["mono"].to_pylist()) == {"true"}
