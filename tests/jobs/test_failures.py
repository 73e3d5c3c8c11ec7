"""A bad file fails alone, and the counts and the exit status say so."""

import json

import numpy as np
import pytest
import soundfile

from tests.support import RATE, command, overall, read_rows, write_task

STEPS = (
    {"type": "extraction", "features": "common"},
    {"type": "training", "target": "label", "classifier": "naive_bayes"},
    {"type": "validation", "method": {"folds": 2}},
)


@pytest.fixture
def messy(table):
    """Twelve good tracks, three bad ones and one without a label."""
    (table.parent / "empty.mp3").touch()
    (table.parent / "page.mp3").write_text("<html><body>Not found</body></html>")
    rows = "empty.mp3,high\npage.mp3,low\ngone.wav,low\nhigh/0.wav,\n"
    table.write_text(table.read_text("utf-8") + rows)
    return {"type": "dataset", "table": table}


def test_bad_files_fail_alone_with_their_causes(messy, tmp_path):
    task = write_task(tmp_path / "task.json", messy, *STEPS)
    finished = command("exec", task, "--jobs", 1, cwd=tmp_path)
    assert (finished.returncode, finished.stdout) == (3, "")
    assert "Traceback" not in finished.stderr
    record = json.loads((tmp_path / "results/task/run.json").read_text("utf-8"))
    assert record["tracks"] == {"requested": 16, "done": 12, "failed": 3, "excluded": 1}
    causes = {failure["path"]: failure["reason"] for failure in record["failures"]}
    assert "empty" in causes["empty.mp3"]
    assert "not audio" in causes["page.mp3"]
    assert "does not exist" in causes["gone.wav"]
    assert {row["n"] for row in read_rows(tmp_path / "results/task/validation/scores.csv")} == {
        "12"
    }


@pytest.mark.parametrize(("allowed", "ok"), [(2, False), (3, True), (0.19, False), (0.2, True)])
def test_max_failures_is_a_count_or_a_share(run, messy, allowed, ok):
    assert run(messy, *STEPS, max_failures=allowed).ok == ok


def test_a_mended_file_is_tried_again(run, messy, table):
    run(messy, *STEPS)
    soundfile.write(table.parent / "empty.mp3", np.sin(np.arange(RATE) / 2) / 2, RATE)
    assert overall(run(messy, *STEPS))[0]["n"] == 13


def test_odd_tracks_give_vectors_and_are_flagged(run, table):
    soundfile.write(table.parent / "silent.wav", np.zeros(RATE), RATE)
    soundfile.write(
        table.parent / "phase.wav", np.sin(np.arange(RATE))[:, None] * [0.5, -0.5], RATE
    )
    soundfile.write(table.parent / "tiny.wav", [0.5], RATE)
    (table.parent / "cut.wav").write_bytes((table.parent / "high/0.wav").read_bytes()[:9000])
    results = run({"type": "dataset", "folder": table.parent}, STEPS[0])
    vectors = results["extraction/vectors"].drop(["path"])
    assert np.isfinite(np.array(vectors.columns)).all()
    flags = {track["path"]: track["flags"][0] for track in results.record["flags"]}
    assert flags["silent.wav"] == "silent"
    assert "cancel" in flags["phase.wav"]
    assert flags["cut.wav"].startswith("truncated")
