"""An output folder holds what it takes to repeat its run, and `verify` says what differs."""

import json
import shutil
from importlib.metadata import version

import pandas as pd
import pytest
import soundfile

import amuse_py
from amuse_py import InvalidInputError
from amuse_py.api.verify import verify
from amuse_py.cache.digests import hash_file
from amuse_py.parallel.executor import InProcess
from tests.support import RATE, command, noise, read_rows, write_task

STEPS = (
    {"type": "extraction", "features": "spectral_centroid"},
    {"type": "training", "classifier": "naive_bayes"},
    {"type": "validation", "method": {"folds": 2}},
)
PLUGIN = '''
from amuse_py.plugin import TrackFeature
from verified_helper import SCALE

class Peak(TrackFeature):
    """The highest sample."""

    name = "peak"

    def extract(self, signal):
        return SCALE * signal.audio.samples.max()
'''


@pytest.fixture
def project(table, tmp_path, monkeypatch):
    """A folder with the audio, a task that names it, and the task's results."""
    (folder := tmp_path / "project").mkdir()
    table.parent.rename(folder / "music")
    write_task(folder / "task.json", {"type": "dataset", "table": "music/labels.csv"}, *STEPS)
    monkeypatch.chdir(folder)
    amuse_py.run("task.json", executor=InProcess(), quiet=True)
    monkeypatch.chdir(tmp_path)
    return folder


def differences(output, *overrides):
    return verify(output, overrides, (), InProcess()).differences


def everything(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def test_the_folder_holds_the_task_the_versions_and_the_hashes(project):
    folder = project / "results/task/provenance"
    given, copied = (json.loads((place / "task.json").read_bytes()) for place in (project, folder))
    assert copied == given
    lines = (folder / "requirements.txt").read_text("utf-8").splitlines()
    assert {f"numpy=={version('numpy')}", f"scikit_learn=={version('scikit-learn')}"} < set(lines)
    assert not any(line.startswith("amuse") for line in lines)
    inputs = json.loads((folder / "hashes.json").read_bytes())["inputs"]
    assert inputs["track"]["low/3.wav"] == [hash_file(project / "music/low/3.wav")]
    assert inputs["file"] == {"labels.csv": [hash_file(project / "music/labels.csv")]}


def test_a_copy_passes_with_the_audio_moved(project, tmp_path):
    copy = shutil.copytree(project / "results/task", tmp_path / "copy")
    before = everything(copy)
    assert differences(copy) == []
    (project / "music").rename(tmp_path / "moved")
    with pytest.raises(InvalidInputError, match="say where with --set"):
        differences(copy)
    assert differences(copy, "dataset.table=moved/labels.csv") == []
    assert everything(copy) == before


def test_a_copied_project_is_repeated_on_its_own_audio(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    soundfile.write(copy / "music/low/3.wav", noise(0.5).samples[0], RATE)
    found = differences(copy / "results/task")
    assert found[0] == "changed track: low/3.wav"
    assert any(line.startswith("validation/scores: in row 2 (") for line in found)


def test_a_changed_label_and_a_lost_track_are_named(project):
    labels = project / "music/labels.csv"
    labels.write_text(labels.read_text("utf-8").replace("low/1.wav,low", "low/1.wav,high"))
    (project / "music/high/0.wav").unlink()
    found = differences(project / "results/task")
    assert found[:3] == [
        "missing track: high/0.wav",
        "changed file: labels.csv",
        "changed column: label",
    ]


@pytest.mark.parametrize("hidden_files", [True, False])
def test_a_changed_score_is_named(project, hidden_files):
    scores = project / "results/task/validation/scores.csv"
    measure, value = (read_rows(scores)[0][key] for key in ("measure", "value"))
    scores.write_text(scores.read_text("utf-8").replace(f",{value},", ",0.25,", 1))
    if not hidden_files:
        shutil.rmtree(project / "results/task/.amuse")
    *edited, score = differences(project / "results/task")
    assert edited == (["edited after the run: validation/scores.csv"] if hidden_files else [])
    assert score == (
        f"validation/scores: in row 2 ({measure}), value is 0.25, but the repeat gives "
        f"{float(value)}"
    )


def test_paths_from_the_command_line_and_dataframes_are_found_again(table, tmp_path, monkeypatch):
    (tmp_path / "tasks").mkdir()
    task = write_task(tmp_path / "tasks/task.json", {"type": "dataset", "folder": "x"}, *STEPS)
    monkeypatch.chdir(tmp_path)
    options = {"executor": InProcess(), "quiet": True}
    amuse_py.run(task, set=["dataset.table=music/*.csv"], output="first", **options)
    frame = pd.read_csv(table).assign(path=lambda rows: "music/" + rows.path)
    amuse_py.run({"steps": [{"type": "dataset", "table": frame}, *STEPS]}, output="old", **options)
    (tmp_path / "old").rename(tmp_path / "second")
    monkeypatch.chdir(table.parent)
    assert differences(tmp_path / "first") == differences(tmp_path / "second") == []


def test_a_copied_plugin_runs_only_when_it_is_named(table, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (tmp_path / "code").mkdir()
    (tmp_path / "code/verified.py").write_text(PLUGIN)
    (helper := tmp_path / "code/verified_helper.py").write_text("SCALE = 1\n")
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": "peak"}
    write_task(tmp_path / "task.json", *steps)

    def amuse(*words):
        return command(*words, "--jobs", 1, cwd=tmp_path)

    assert amuse("exec", "task.json", "-o", "out", "--plugin", "code/verified.py").returncode == 0
    before = everything(tmp_path / "out")
    refused = amuse("verify", "out")
    assert (refused.returncode, "name them with --plugin" in refused.stderr) == (2, True)
    same = amuse("verify", "out", "--plugin", "out/provenance/plugins/verified.py")
    assert (same.returncode, "The repeat agrees" in same.stdout) == (0, True)
    helper.write_text("SCALE = 20\n")
    changed = amuse("verify", "out", "--plugin", "code/verified.py")
    assert changed.returncode == 4
    assert "changed plugin: verified_helper.py" in changed.stdout
    assert "extraction/vectors: in row 2 (high/0.wav), peak is" in changed.stdout
    assert everything(tmp_path / "out") == before


def test_a_folder_without_hashes_is_refused(project):
    shutil.rmtree(project / "results/task/provenance")
    with pytest.raises(InvalidInputError, match="Earlier releases"):
        differences(project / "results/task")


def test_texts_that_differ_before_a_slash_are_different(table, tmp_path):
    steps = {"type": "dataset", "table": table}, STEPS[0], {"type": "similarity", "neighbours": 1}
    task = write_task(tmp_path / "task.json", *steps)
    options = {"output": tmp_path / "out", "cache": tmp_path / "cache", "quiet": True}
    amuse_py.run(task, executor=InProcess(), **options)
    shutil.rmtree(tmp_path / "out/.amuse")
    neighbours = tmp_path / "out/similarity/neighbours.csv"
    neighbours.write_text(neighbours.read_text("utf-8").replace(",1,high/", ",1,low/", 1))
    (found,) = differences(tmp_path / "out")
    assert "neighbour is 'low/" in found
