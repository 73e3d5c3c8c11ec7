"""When the report is written, and what it leaves alone."""

import subprocess
import sys

import pytest

from amuse_py import AmuseError, InvalidInputError
from amuse_py.report import page
from tests.report.pages import clusters, page_of
from tests.support import write_task

TRAIN = {"type": "training", "classifier": "naive_bayes"}
VALIDATE = {"type": "validation"}


def stamps(folder):
    return {file: file.stat().st_ino for file in folder.glob("report*/**/*.*")} | {
        "page": (folder / "report.html").stat().st_mtime_ns
    }


def test_a_rerun_does_no_work_and_imports_nothing_for_it(tmp_path, table):
    task = write_task(
        tmp_path / "task.json",
        {"type": "dataset", "table": table},
        {"type": "degradation", "apply": "quiet_20"},
        {"type": "extraction", "features": "rms"},
        TRAIN,
        VALIDATE,
    )
    program = f"""
import sys, amuse_py
from amuse_py.parallel.executor import InProcess
amuse_py.run({str(task)!r}, executor=InProcess(), quiet=True)
print(*(name in sys.modules for name in ("jinja2", "amuse_py.report.page", "soundfile")))
"""
    line = [sys.executable, "-c", program]
    assert subprocess.check_output(line, cwd=tmp_path).split() == [b"True"] * 3
    before = stamps(tmp_path / "results" / "task")
    assert subprocess.check_output(line, cwd=tmp_path).split() == [b"False"] * 3
    assert stamps(tmp_path / "results" / "task") == before


def test_changed_data_and_a_lost_file_renew_the_report(tmp_path, run):
    first = page_of(run(clusters(tmp_path), TRAIN, VALIDATE))
    steps = clusters(tmp_path, ("a", "b", "polka")), TRAIN, VALIDATE
    assert "polka" not in first
    assert "polka" in page_of(run(*steps))
    figure = tmp_path / "out" / "report" / "figures" / "validation-classes.svg"
    content = figure.read_bytes()
    figure.unlink()
    run(*steps)
    assert figure.read_bytes() == content


def test_old_figures_go_unless_they_were_edited(tmp_path, run):
    run(clusters(tmp_path), TRAIN, VALIDATE)
    figures = tmp_path / "out" / "report" / "figures"
    (figures / "validation-classes.svg").write_text("edited")
    (figures / "mine.svg").write_text("mine")
    run(clusters(tmp_path), TRAIN)
    names = {"training-features.svg", "validation-classes.edited.svg", "mine.svg"}
    assert {file.name for file in figures.iterdir()} == names


@pytest.mark.parametrize(
    ("name", "error"),
    [("report.html", InvalidInputError), ("report/figures/training-features.svg", AmuseError)],
)
def test_a_foreign_file_is_kept(tmp_path, run, name, error):
    file = tmp_path / "out" / name
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    with pytest.raises(error, match="will not overwrite"):
        run(clusters(tmp_path), TRAIN)
    assert file.read_text("utf-8") == "mine"


def test_a_run_that_stops_leaves_no_older_answer(tmp_path, run, table):
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": "rms"}, TRAIN
    results = run(*steps, VALIDATE)
    assert "accuracy" in page_of(results)
    for file in table.parent.glob("*/*.wav"):
        file.write_text(f"{file} is not audio")
    with pytest.raises(AmuseError, match="no track is left"):
        run(*steps, VALIDATE)
    assert "accuracy" not in page_of(results)
    assert "no track is left" in page_of(results)
    assert "not audio in a known format" in page_of(results)


def test_a_shard_writes_no_report(run, table):
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": "rms"}
    assert not (run(*steps, shard=(1, 2)).output / "report.html").exists()


def test_what_passes_the_budget_is_only_saved(tmp_path, run, monkeypatch):
    monkeypatch.setattr(page, "BUDGET", 100)
    text = page_of(run(clusters(tmp_path), TRAIN, VALIDATE))
    assert "<svg" not in text
    assert 'href="./report/figures/validation-confusion.svg"' in text
    assert (tmp_path / "out" / "report" / "figures" / "validation-confusion.svg").exists()
