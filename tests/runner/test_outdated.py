"""A run that fails or is refused leaves nothing that looks current, and loses nothing."""

import json

import pytest

from amuse_py import AmuseError, InvalidInputError
from tests.support import write_task

MODEL = {"type": "extraction", "features": "rms"}, {"type": "training", "classifier": "knn"}
VALIDATION = {"type": "validation", "method": {"folds": 2}}
RESULTS = ["training/model.amuse", "validation/scores.csv", "report.html", "run.json"]


@pytest.fixture
def steps(table):
    return {"type": "dataset", "table": table, "write": "wav"}, *MODEL, VALIDATION


def contents(folder, ending=""):
    return [(folder / (name + ending)).read_bytes() for name in RESULTS]


def test_failures_and_refusals_set_the_results_aside_until_a_success(run, steps, table):
    out = run(*steps).output
    before, audio = contents(out), {f: f.read_bytes() for f in table.parent.rglob("*.wav")}
    for file in audio:
        file.write_text(f"{file} is not audio")
    for _ in range(2):
        with pytest.raises(AmuseError, match="no track is left"):
            run(*steps)
        assert json.loads((out / "run.json").read_bytes())["status"] == "failed"
        assert [*out.glob("*/*.csv"), *out.glob("*/*.amuse")] == []
        with pytest.raises(InvalidInputError):
            run(*steps, {"type": "nonsense"})
        assert contents(out, ".outdated") == before
    for file, content in audio.items():
        file.write_bytes(content)
    assert contents(run(*steps).output)[:2] == before[:2]
    assert list(out.rglob("*.outdated")) == []


@pytest.mark.parametrize("text", ['{"steps": [{"type": "nonsense"}]}', '{"steps": ['])
def test_a_refused_task_keeps_only_the_files_of_single_tracks(cli, steps, tmp_path, text):
    frames = MODEL[0] | {"write": "csv"}
    task = write_task(tmp_path / "task.json", steps[0], frames, *steps[2:])
    assert cli("exec", task, "--jobs", 1).exit_code == 0
    before = contents(out := tmp_path / "results/task")
    task.write_text(text)
    assert (cli("check", task).exit_code, contents(out)) == (2, before)
    assert (cli("exec", "missing/task.json").exit_code, contents(out)) == (2, before)
    refused = cli("exec", task)
    assert (refused.exit_code, "now end in .outdated" in refused.stderr) == (2, True)
    assert contents(out, ".outdated") == before
    left = {f.relative_to(out).parts for f in out.rglob("*.*") if f.suffix != ".outdated"}
    left = [parts for parts in left if parts[0] not in (".amuse", "log.jsonl")]
    assert sorted(parts[0] for parts in left) == ["dataset"] * 12 + ["extraction"] * 12


def test_a_model_that_the_refused_task_reads_stays(run, steps):
    model = run(*steps).output / "training/model.amuse"
    with pytest.raises(InvalidInputError):
        run(steps[0], {"type": "classification", "model": model, "nonsense": 1})
    assert run(steps[0], {"type": "classification", "model": model}).ok


def test_the_results_are_aside_before_any_work_in_case_of_a_kill(run, steps, tmp_path):
    out, seen = run(*steps).output, []
    run(*steps, seed=1, progress=lambda _: seen.extend(n for n in RESULTS if (out / n).exists()))
    assert seen == []
    assert all(contents(out))
