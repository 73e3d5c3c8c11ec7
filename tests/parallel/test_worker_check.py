"""What a worker is asked before it gets work."""

import os
import shutil
from dataclasses import replace

import pytest

from amuse_py.parallel.executor import InProcess
from amuse_py.parallel.worker_check import WorkerMismatchError


@pytest.fixture
def worker_check(run, table):
    class Told(InProcess):
        def prepare(self, worker_check):
            self.worker_check = worker_check

    written = {"type": "degradation", "apply": "none", "write": "flac"}
    run({"type": "dataset", "table": table}, written, executor=(executor := Told()))
    return executor.worker_check


@pytest.mark.parametrize(
    ("folder", "complaint"),
    [("cache", "does not see .*cache"), ("out", "does not see .*out"), ("music", "cannot read")],
)
def test_a_folder_that_is_not_shared_is_named(worker_check, tmp_path, folder, complaint):
    with worker_check.probe() as probe:
        probe()
        shutil.rmtree(tmp_path / folder)
        (tmp_path / folder).mkdir()
        with pytest.raises(WorkerMismatchError, match=complaint):
            probe()


def test_other_audio_under_the_same_name_is_noticed(worker_check, tmp_path):
    with worker_check.probe() as probe:
        os.truncate(tmp_path / "music" / "high" / "0.wav", 100)
        with pytest.raises(WorkerMismatchError, match=r"sees another file as .*0\.wav"):
            probe()


def test_a_missing_or_edited_plugin_is_named(worker_check):
    code = worker_check.code
    code.enforce()
    with pytest.raises(WorkerMismatchError, match="cannot load absent"):
        replace(code, plugins={"absent": ("absent", "Feature")}).enforce()
    with pytest.raises(WorkerMismatchError, match="other code for amuse_py_features"):
        replace(code, fingerprints={**code.fingerprints, "amuse_py_features": ""}).enforce()
