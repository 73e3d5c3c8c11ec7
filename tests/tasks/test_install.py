"""What a user installs is whole: the demo runs from it in an empty folder."""

import os
import subprocess
import sys
import zipfile

from tests.support import ROOT, read_rows


def test_the_wheel_alone_runs_the_demo(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "empty").mkdir()

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        line = [sys.executable, *arguments]
        done = subprocess.run(line, cwd=tmp_path / "empty", env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    packages = ["amuse_py", *(path.name for path in (ROOT / "plugins").glob("amuse_py_*"))]
    places = python("-c", "; ".join(f"import {p}; print({p}.__file__)" for p in packages))
    assert all(place.startswith(str(tmp_path / "site")) for place in places.splitlines())
    python("-m", "amuse_py", "init")
    smaller = '--set=degraded.apply.each=["none", "vinyl"]'
    python("-m", "amuse_py", "exec", "task.json", "-j1", smaller)
    assert read_rows(tmp_path / "empty/results/task/comparison/comparison.csv")
    assert (tmp_path / "empty/results/task/report.html").exists()


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "amuse_py", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "numba", "sklearn", "librosa", "essentia"}
