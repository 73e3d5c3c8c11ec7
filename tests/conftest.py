import sys

import pytest
from typer.testing import CliRunner

import amuse_py
from amuse_py.cli import app
from amuse_py.data.host import Files
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import Registry
from tests.support import write_collection

NOT_ON_WINDOWS = {
    "parallel/test_dask.py": "it uses process groups and signals",
    "parallel/test_faults.py": "it uses process groups, signals and resource limits",
    "parallel/test_queues.py": "it needs Slurm and shell scripts",
    "test_an_environment_without_pip_uses_the_users_programs": "its programs are #! scripts",
    "test_uv_is_tried_after_a_broken_pip": "its programs are #! scripts",
    "test_two_runs_share_a_store": "it uses process groups",
    "test_a_line_break_in_a_name_adds_no_entry": "no name holds a line break there",
    "test_a_name_that_is_not_utf8_opens": "names are not bytes there",
    "test_a_folder_whose_name_is_not_utf8_is_a_class": "names are not bytes there",
    "test_a_path_that_is_not_utf8_labels_an_axis_and_is_converted": "names are not bytes there",
    "test_only_the_collection_is_served_and_only_to_its_own_page": "it makes a symbolic link",
}
"""Files and tests that are about POSIX."""
if sys.platform == "win32":
    collect_ignore = [name for name in NOT_ON_WINDOWS if name.endswith(".py")]


def pytest_runtest_setup(item):
    if sys.platform == "win32" and (reason := NOT_ON_WINDOWS.get(item.originalname)):
        pytest.skip(f"{item.originalname}: {reason}")


@pytest.fixture(scope="session")
def registry():
    return Registry.installed()


@pytest.fixture(scope="session")
def host():
    return Files()


@pytest.fixture
def table(tmp_path):
    """The label table of twelve short tones."""
    return write_collection(tmp_path / "music")


@pytest.fixture
def run(tmp_path):
    """Run steps in this process, with the output in `out` and the cache in `cache`."""

    def run(*steps, seed=0, max_failures=0, **options):
        task = {"seed": seed, "max_failures": max_failures, "steps": steps}
        folders = {"output": tmp_path / "out", "cache": tmp_path / "cache"}
        usual = {**folders, "executor": InProcess(), "time_limit": None, "quiet": True}
        return amuse_py.run(task, **usual | options)

    return run


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in this process, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
