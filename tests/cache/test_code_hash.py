"""A cache key covers all the code that can change a value, and no other."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import amuse_py
from amuse_py.cache.code_hash import FIT_CODE, TRACK_CODE
from amuse_py.parallel.executor import InProcess

PACKAGE = Path(amuse_py.__file__).parent
HARMLESS = (
    "cache/code_hash.py",
    "cache/file_hashes.py",
    "cache/keys.py",
    "cache/store.py",
    "data/atomic.py",
    "jobs/output_folder.py",
    "plugin/deadline.py",
    "plugin/errors.py",
)
"""What runs in a worker but only names, times or moves values."""
KEYS = "from amuse_py.cache.keys import *; print(key_of(), fit_key_of())"


class Tracing(InProcess):
    """Records the framework's files whose functions run in each kind of job."""

    def __init__(self):
        self.files = {"tracks": set(), "fits": set()}

    def submit(self, job):
        per_track = "TrackWorker" in repr(job.func) or "_learn" in repr(job.func)
        files = self.files["tracks" if per_track else "fits"]
        sys.setprofile(lambda frame, event, argument: files.add(frame.f_code.co_filename))
        try:
            return super().submit(job)
        finally:
            sys.setprofile(None)

    def uncovered(self, kind, covered):
        files = (Path(file) for file in self.files[kind] if Path(file).is_relative_to(PACKAGE))
        ours = {file.relative_to(PACKAGE).as_posix() for file in files}
        assert len(ours) > 5
        return {file for file in ours if not file.startswith((*covered, *HARMLESS, "parallel/"))}


def test_all_code_that_runs_in_a_worker_is_in_the_key(run, table):
    search = {"name": "search", "parameters": {"classifier.neighbours": [1, 3]}}
    run(
        {"id": "music", "type": "dataset", "table": table, "sample_rate": 16000},
        {"type": "degradation", "apply": ["pink_noise", "mp3"], "write": "flac"},
        {"type": "separation", "method": "hpss"},
        {"type": "extraction", "features": ["mfcc", "tempo", "onsets"], "write": "arff"},
        {"type": "processing", "apply": "between_onsets", "window": {"seconds": 0.2}},
        {"type": "training", "classifier": "knn", "prepare": "pca"},
        {"type": "optimization", "method": search, "validation": {"folds": 2}},
        {"type": "validation", "method": {"folds": 2}, "measures": ["accuracy", "data_reduction"]},
        {
            "type": "dataset",
            "source": {"name": "mixtures", "count": 40},
        },
        executor=(tracing := Tracing()),
    )
    assert tracing.uncovered("tracks", TRACK_CODE) == set()
    assert tracing.uncovered("fits", TRACK_CODE + FIT_CODE) == set()


@pytest.fixture
def keys(tmp_path):
    """The keys of a per-track result and of a fit, as a copy of the package computes them."""
    shutil.copytree(PACKAGE, tmp_path / "amuse_py", ignore=shutil.ignore_patterns("__pycache__"))
    line = [sys.executable, "-c", KEYS]
    return lambda: subprocess.check_output(line, cwd=tmp_path, text=True).split()


def test_an_edit_changes_only_the_keys_that_it_can_affect(keys, tmp_path):
    def changed_by(*files):
        before = keys()
        for file in files:
            with (tmp_path / "amuse_py" / file).open("a") as source:
                source.write("# A comment.\n")
        return [old != new for old, new in zip(before, keys(), strict=True)]

    idle = "parallel/dask/cluster.py", "report/page.py", "steps/validation.py", "cache/store.py"
    assert changed_by(*idle) == [False, False]
    assert changed_by("models/estimator.py") == [False, True]
    assert changed_by("pipeline/processing.py") == [True, True]


def test_another_version_of_a_library_changes_the_keys(keys, tmp_path):
    before = keys()
    (tmp_path / "soxr-99.dist-info").mkdir()
    (tmp_path / "soxr-99.dist-info" / "METADATA").write_text("Name: soxr\nVersion: 99\n")
    assert not set(before) & set(keys())
