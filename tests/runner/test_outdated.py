"""No run loses a file, and none leaves an earlier result that looks current."""

import json
import os
import shutil
import time

import pytest

from amuse_py import AmuseError, InvalidInputError
from amuse_py.cache.digests import hash_file
from tests.support import read_rows, write_task

MODEL = {"type": "extraction", "features": "rms"}, {"type": "training", "classifier": "knn"}
VALIDATION = {"type": "validation", "method": {"folds": 2}}
RESULTS = ["training/model.amuse", "validation/scores.csv", "report.html", "run.json"]


@pytest.fixture
def steps(table):
    return {"type": "dataset", "table": table, "write": "wav"}, *MODEL, VALIDATION


def contents(folder, ending=""):
    return [(folder / (name + ending)).read_bytes() for name in RESULTS]


def test_failures_set_the_results_aside_until_a_success(run, steps, table):
    out = run(*steps).output
    before, audio = contents(out), {f: f.read_bytes() for f in table.parent.rglob("*.wav")}
    for file in audio:
        file.write_text(f"{file} is not audio")
    for _ in range(2):
        with pytest.raises(AmuseError, match="no track is left"):
            run(*steps)
        assert json.loads((out / "run.json").read_bytes())["status"] == "failed"
        assert [*out.glob("*/*.csv"), *out.glob("*/*.amuse")] == []
        assert contents(out, ".outdated") == before
    for file, content in audio.items():
        file.write_bytes(content)
    assert contents(run(*steps).output)[:2] == before[:2]
    assert list(out.rglob("*.outdated")) == []


def everything(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def visible(folder, pattern="*"):
    names = (file.relative_to(folder).as_posix() for file in folder.rglob(pattern))
    return sorted(name for name in names if (folder / name).is_file() and name[0] != ".")


def test_a_refused_task_changes_no_file(cli, steps, tmp_path):
    task = write_task(tmp_path / "task.json", *steps)
    assert cli("exec", task, "--jobs", 1).exit_code == 0
    before = everything(out := tmp_path / "results/task")
    for typo in "trainig.classifier=knn", "training.classifier=kn", "training.target=mood":
        assert cli("exec", task, "--set", typo).exit_code == 2
    task.write_text('{"steps": [')
    assert cli("exec", task).exit_code == 2
    assert everything(out) == before


def test_another_task_leaves_no_result_of_the_first_in_place(run, steps, table):
    out = run(*steps).output
    scores = (out / "validation/scores.csv").read_bytes()
    notes = run({"id": "music", "type": "dataset", "table": table}, *MODEL).record["notes"]
    assert (out / "validation/scores.csv.outdated").read_bytes() == scores
    assert visible(out, "*.wav") == visible(out / "validation", "*.csv") == []
    assert "an earlier task left files" in notes[-1]
    run(*steps)
    assert visible(out, "*.outdated") == ["music/duplicates.csv.outdated"]


def test_the_audio_of_a_track_that_now_fails_is_outdated(run, steps, table):
    run(steps[0])
    (table.parent / "low/0.wav").write_text("not audio")
    out = run(steps[0], max_failures=1).output
    assert visible(out, "*.outdated") == ["dataset/low/0.wav.outdated"]


def test_a_model_that_the_task_reads_stays(run, steps):
    model = run(*steps).output / "training/model.amuse"
    assert run(steps[0], {"type": "classification", "model": model}).ok
    assert model.exists()


@pytest.mark.parametrize("name", ["validation/scores.csv", "dataset/low/0.wav", "report.html"])
def test_an_edited_result_is_kept_under_another_name(run, steps, name):
    file = run(*steps).output / name
    written = file.read_bytes()
    for mark in "edited", "edited_2":
        file.write_text(mark)
        kept = file.with_suffix(f".{mark}{file.suffix}")
        assert kept.name in run(*steps).record["warnings"][0]
        assert kept.read_text("utf-8") == mark
    assert run(*steps).record["warnings"] == []
    assert file.with_suffix(f".edited{file.suffix}").read_text("utf-8") == "edited"
    assert name == "report.html" or file.read_bytes() == written


def test_an_edit_that_is_saved_during_the_run_is_kept(run, steps):
    scores = run(*steps).output / "validation/scores.csv"

    def save(progress):
        if progress.stage == "fits":
            scores.write_text("answers")

    run(*steps, seed=1, progress=save)
    assert scores.with_suffix(".edited.csv").read_text("utf-8") == "answers"


def test_an_edited_outdated_file_is_not_removed(run, steps, table):
    out = run(*steps).output
    run(steps[0], *MODEL)
    (out / "validation/scores.csv.outdated").write_text("answers")
    run(*steps)
    run(*steps)
    assert (out / "validation/scores.edited.csv").read_text("utf-8") == "answers"


def test_a_result_that_the_task_joins_is_not_replaced(run, steps):
    predictions = run(*steps).output / "validation/predictions.csv"
    with pytest.raises(InvalidInputError, match="that it would also write"):
        run(steps[0] | {"join": predictions}, *steps[1:])


def as_earlier_release(out):
    """Those listed the names of their files, and the hashes of the report alone."""
    names = visible(out)
    shutil.rmtree(out / ".amuse")
    (out / ".amuse").mkdir()
    (out / ".amuse/0123.json").write_text(json.dumps(names))
    report = {name: hash_file(out / name) for name in names if name.startswith("report")}
    (out / ".amuse/report").write_text(json.dumps({"key": "0", "files": report}))


@pytest.mark.parametrize("copied", [False, True])
def test_a_folder_of_an_earlier_release_keeps_its_edits(run, steps, copied):
    out = run(*steps).output
    as_earlier_release(out)
    (out / "validation/folds.csv").write_text("answers")
    later = time.time() + 60
    for name in visible(out) if copied else ():
        os.utime(out / name, (later, later))
    run(*steps)
    assert (out / "validation/folds.edited.csv").read_text("utf-8") == "answers"
    assert read_rows(out / "validation/folds.csv")
    assert visible(out, "*.outdated") == []
    if not copied:
        assert visible(out, "*.edited.*") == ["validation/folds.edited.csv"]


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks a file that is open")
def test_a_result_that_is_open_in_another_program_stops_the_run_at_once(run, steps):
    out = run(*steps).output
    before = contents(out)
    with (out / "validation/scores.csv").open(), pytest.raises(AmuseError, match="open in Excel"):
        run(*steps, seed=1)
    assert contents(out) == before


def test_the_results_are_aside_before_any_work_in_case_of_a_kill(run, steps, tmp_path):
    out, seen = run(*steps).output, []
    run(*steps, seed=1, progress=lambda _: seen.extend(n for n in RESULTS if (out / n).exists()))
    assert seen == []
    assert all(contents(out))


def test_a_listing_cannot_name_a_file_outside_the_folder(run, steps, tmp_path):
    (out := tmp_path / "out/.amuse").mkdir(parents=True)
    (mine := tmp_path / "mine.txt").write_text("mine")
    (out / "0123.json").write_text(json.dumps(["../mine.txt", str(mine)]))
    run(steps[0])
    assert mine.read_text("utf-8") == "mine"
