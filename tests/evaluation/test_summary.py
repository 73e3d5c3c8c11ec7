"""The summary of a comparison over data sets and seeds, and its gate."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats

from amuse_py.cli.summary import summary
from amuse_py.evaluation.summary import demsar, mean_estimate
from amuse_py.plugin import Estimate, InvalidInputError
from tests.benchmarks import summary as simulated
from tests.report.pages import answers, saved
from tests.support import overall, write_task, write_vectors

KNN = {"type": "training", "classifier": "knn"}
METHODS = {
    name: {"name": "select", "keep": columns}
    for name, columns in {"noise": "x2", "signal": "x0", "twin": "x1"}.items()
}
EACH_METHOD = KNN | {"prepare": {"each": METHODS, "as": "method"}}
COMPARISON = {"type": "comparison", "axis": "method"}


def dataset(folder, name, kind="class", size=80, **columns):
    """A table in which `x0` and its noisier twin `x1` hold the label, and `x2` is noise."""
    rng = np.random.default_rng(list(name.encode()))
    signal = 4.0 * (np.arange(size) % 2) if kind == "class" else 3 * rng.normal(size=size)
    x = rng.normal(size=(size, 3))
    x[:, 0] += signal
    x[:, 1] = x[:, 0] + 0.2 * x[:, 1]
    label = np.where(signal > 0, "a", "b") if kind == "class" else 2000 + signal
    return write_vectors(folder / f"{name}.csv", x, label=label, **columns)


def each(**options):
    return {"each": options, "as": "data"}


def test_unlike_data_sets_and_seeds_end_in_one_table(run, tmp_path):
    vectors = each(
        folds=dataset(tmp_path, "folds"),
        published=dataset(tmp_path, "published", split=["train"] * 30 + ["test"] * 50),
        years=dataset(tmp_path, "years", "number"),
    )
    results = run(
        {"type": "dataset", "vectors": vectors},
        EACH_METHOD,
        {"type": "validation"},
        COMPARISON | {"measure": each(folds="accuracy", published="f1", years=None)},
        seed={"each": [1, 2]},
    )
    table = results["comparison/summary"]
    assert table.column_names[:7] == ["data", "method", "measure", "value", "low", "high", "rank"]
    rows = table.to_pylist()
    scores = np.reshape([row["value"] for row in rows[:9]], (3, 3))
    assert [row["measure"] for row in rows[::3]] == ["accuracy", "f1", "r2", "mean_rank"]
    for row in rows[:9]:
        seeds = overall(results, row["measure"])
        seeds = [
            s["value"] for s in seeds if (s["data"], s["method"]) == (row["data"], row["method"])
        ]
        assert len(seeds) == 2
        assert row["value"] == pytest.approx(np.mean(seeds))
        assert (row["standing"] == "clearly worse") == (row["method"] == "noise")
    assert [row["rank"] for row in rows[:9]] == list(stats.rankdata(-scores, "min", axis=1).ravel())
    assert [row["data"] for row in rows[9:]] == [None] * 3
    assert [row["value"] for row in rows[9:]] == list(stats.rankdata(-scores, axis=1).mean(axis=0))
    assert "seed" not in results["comparison/comparison"].column_names

    assert "by mean rank over 3 data sets" in answers(results)[0]
    assert "3 data sets are too few" in answers(results)[0]
    assert re.search(r"signal +r2 +better", summary(results))
    assert len(saved(results, "comparison-summary")) == 3
    assert "for data = published, by the column 'split', 30 tracks" in str(results.record["notes"])
    assert len(list(results.output.glob("report/figures/*"))) < 12


def test_six_data_sets_are_tested_and_separate_validations_count_as_data_sets(run, tmp_path):
    steps, names = [], list("abcdef")
    for name in names:
        vectors = dataset(tmp_path, name, "number" if name == "f" else "class", 30)
        steps += {"type": "dataset", "vectors": vectors}, EACH_METHOD
        steps.append({"id": name, "type": "validation", "method": {"folds": 2}})
    results = run(*steps, COMPARISON | {"input": names})
    rows = results["comparison/summary"].to_pylist()
    losses = np.reshape([row["value"] for row in rows[:18]], (6, 3)) * np.c_[[1] * 5 + [-1]]
    (test,) = results["comparison/across"].to_pylist()
    assert test["p_value"] == pytest.approx(stats.friedmanchisquare(*losses.T).pvalue)
    assert rows[18]["standing"] == "clearly worse"
    assert "clearly beats noise (Friedman test" in answers(results)[0]


def test_the_tests_across_data_sets_give_known_figures():
    """Four methods on 14 data sets have a critical difference of 2.569 √(20 / 84)."""
    found = demsar(np.random.default_rng(0).normal(size=(14, 4)), alike=True)
    assert found["critical_difference"] == pytest.approx(1.25, abs=0.005)
    always = np.c_[np.arange(6.0), 1.5 * np.arange(6.0) + 1]
    assert demsar(always, alike=True)["p_value"] == demsar(always, alike=False)["p_value"] == 1 / 32
    assert np.isnan(demsar(always[:5], alike=True)["p_value"])


def test_seeds_widen_an_interval_and_never_narrow_it():
    assert mean_estimate([Estimate(0.5, 0.4, 0.6)] * 10) == pytest.approx((0.5, 0.4, 0.6))
    _, low, high = mean_estimate([Estimate(0.45, 0.35, 0.55), Estimate(0.55, 0.45, 0.65)])
    assert (low, high) == pytest.approx((0.36, 0.64), abs=0.001)


def test_seeds_that_change_nothing_leave_the_p_value_as_it_is(run, tmp_path):
    vectors = dataset(tmp_path, "published", split=["train"] * 60 + ["test"] * 20)
    training = EACH_METHOD | {"decision": "uncalibrated"}
    steps = {"type": "dataset", "vectors": vectors}, training, {"type": "validation"}, COMPARISON
    one, several = (
        run(*steps, seed=seed)["comparison/comparison"]["p_value"].to_pylist()
        for seed in (0, {"each": [0, 1, 2]})
    )
    assert several == pytest.approx(one)


@pytest.mark.parametrize("seeds", [1, 4])
def test_equal_methods_are_seldom_told_apart_and_unequal_ones_are(seeds):
    assert simulated.share(simulated.NULLS["2 methods, five folds"], seeds, 40) <= 0.075
    assert simulated.share(*simulated.DIFFERENCES.values(), seeds, 10) >= 0.7


def test_a_method_with_an_axis_of_its_own_still_meets_the_others(run, tmp_path):
    inner = {"name": "select", "keep": {"each": ["x0", "x1"]}}
    methods = {"each": {"noise": METHODS["noise"], "ours": inner}, "as": "method"}
    steps = KNN | {"prepare": methods}, {"type": "validation"}, COMPARISON
    rows = run({"type": "dataset", "vectors": dataset(tmp_path, "a")}, *steps)["comparison/summary"]
    assert [(row["keep"], row["method"], row["rank"]) for row in rows.to_pylist()] == [
        (keep, *ranked) for keep in ("x0", "x1") for ranked in (("noise", 2), ("ours", 1))
    ]


@pytest.mark.parametrize(
    ("old", "new", "require", "status"),
    [
        ("signal", "noise", "not_worse", 4),
        ("signal", "twin", "not_worse", 0),
        ("signal", "twin", "better", 4),
        ("noise", "signal", "better", 0),
    ],
)
def test_a_gate_sets_the_exit_status(cli, run, tmp_path, old, new, require, status):
    music = {"type": "dataset", "vectors": dataset(tmp_path, "a")}
    run(music, KNN | {"prepare": METHODS[old]}, {"type": "validation"}, seed={"each": [0, 1]})
    gate = {"type": "comparison", "baseline": "out", "require": require}
    steps = music, KNN | {"prepare": METHODS[new]}, {"type": "validation"}, gate
    done = cli("exec", write_task(tmp_path / "new.json", *steps), "--jobs", 1)
    assert done.exit_code == status
    assert ("fails" in done.stderr) == bool(status)
    assert (tmp_path / "results" / "new" / "comparison" / "summary.csv").exists()


def test_a_gate_compares_each_data_set_with_that_of_an_earlier_run(run, tmp_path):
    tables = {"genres": dataset(tmp_path, "genres"), "years": dataset(tmp_path, "years", "number")}

    def gate(tables, method, *comparison, output):
        music, training = {"type": "dataset", "vectors": each(**tables)}, KNN | {"prepare": method}
        return run(music, training, {"type": "validation"}, *comparison, output=tmp_path / output)

    old = gate(tables, METHODS["signal"], output="old").output
    comparison = {"type": "comparison", "baseline": old, "require": "not_worse"}
    same = gate(tables, METHODS["signal"], comparison, output="new")
    assert same.ok
    differences = same["comparison/comparison"]["difference"].to_pylist()
    assert differences == pytest.approx([0] * 4, abs=1e-4)
    assert not gate(tables, METHODS["noise"], comparison, output="new").ok
    with pytest.raises(InvalidInputError, match="cannot be checked for data = more"):
        gate(tables | {"more": tables["years"]}, METHODS["signal"], comparison, output="new")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
def test_every_latex_table_compiles_and_fits(run, tmp_path):
    names = [f"data set & {number}" for number in range(8)]
    paths = [f"a_long_folder/of_some_artist/track_{number}.wav" for number in range(100)]
    tables = {name: dataset(tmp_path, name, "number", 100, path=paths) for name in names}
    methods = EACH_METHOD | {"classifier": {"name": "knn", "neighbours": {"each": [3, 5]}}}
    validation = {"type": "validation", "method": "holdout"}
    results = run({"type": "dataset", "vectors": each(**tables)}, methods, validation, COMPARISON)
    files = sorted((results.output / "report" / "tables").glob("*.tex"))
    assert "longtable" in (results.output / "report/tables/validation-scores.tex").read_text(
        "utf-8"
    )
    body = "\n\n".join(file.read_text("utf-8") for file in files)
    start = r"\documentclass{article}\usepackage{array,booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "utf-8")
    line = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log


def test_a_gate_stops_a_method_that_is_a_little_worse_on_every_data_set(run, tmp_path):
    tables = {name: dataset(tmp_path, name, size=10) for name in "abcdefg"}
    methods = {"each": {name: METHODS[name] for name in ("signal", "noise")}, "as": "method"}
    results = run(
        {"type": "dataset", "vectors": each(**tables)},
        {"type": "training", "classifier": "naive_bayes", "prepare": methods},
        {"type": "validation", "method": {"folds": 2}},
        COMPARISON | {"require": "not_worse"},
    )
    assert min(row["p_holm"] for row in results["comparison/comparison"].to_pylist()) > 0.05
    assert not results.ok
    assert "noise across the data sets" in answers(results)[0]
    assert "no clear difference in any of 7" in summary(results)
    assert "* is the best" not in summary(results)  # The table has only mean ranks.


def test_the_terminal_says_what_a_table_is_for(run, tmp_path):
    neighbours = {"name": "knn", "neighbours": {"each": [1, 3], "as": "k"}}
    results = run(
        {"type": "dataset", "vectors": dataset(tmp_path, "a", size=20)},
        EACH_METHOD | {"classifier": neighbours},
        {"type": "validation", "method": {"folds": 2}},
        COMPARISON | {"measure": {"each": ["accuracy", "f1"], "as": "by"}},
    )
    assert re.search(r"For by = f1:\n +method +k = 1 +k = 3 +mean rank", summary(results))
