"""The tutorial's package, and those that `new-plugin` writes."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module

import pytest

import amuse_py
from amuse_py.authoring.scaffold import kinds
from amuse_py.parallel.executor import InProcess
from amuse_py.testing import check_plugin
from tests.support import ROOT, command, read_rows


def installed(source, site):
    """Install a package into a folder, without the network; the environment that sees it."""
    options = ["--offline", "--no-cache", "--no-build-isolation", "--no-deps", "--target", site]
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    subprocess.run([*uv, *options, source], check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(site)}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """The features of the bundled notes, which every trial task uses."""
    return tmp_path_factory.mktemp("cache")


def test_the_example_installs_and_its_model_needs_no_pickle(tmp_path, cache):
    example = shutil.copytree(ROOT / "plugins" / "example", tmp_path / "example")
    options = {"cwd": tmp_path, "env": installed(example, tmp_path / "site")}
    done = command("exec", example / "task.json", "--jobs", 1, "--cache", cache, **options)
    assert done.returncode == 0, done.stderr
    accuracy = read_rows(tmp_path / "results/task/validation/scores.csv")[0]
    assert float(accuracy["value"]) > 0.6  # Among 18 instruments.

    model = tmp_path / "results/task/model/model.amuse"
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(model).namelist()} == {
        "json",
        "npy",
    }
    bank = ROOT / "plugins" / "amuse_py_datasets" / "bank"
    note = read_rows(bank / "notes.csv")[5]
    said = command("classify", model, bank / note["path"], **options).stdout
    assert said.splitlines()[1].split(",")[1] == note["instrument"]


def test_the_example_passes_its_tests(tmp_path):
    sys.path.append(str(example := shutil.copytree(ROOT / "plugins" / "example", tmp_path / "e")))
    tests = runpy.run_path(example / "tests" / "test_amuse_py_example.py")
    tests["test_a_click_has_a_flat_spectrum"]()
    for plugin in tests["amuse_plugins"]():
        tests["test_contract"](plugin)


def test_a_new_plugin_installs_is_listed_and_passes_its_tests(cli, tmp_path):
    assert cli("new-plugin", "my-crest").exit_code == 0
    environment = installed(tmp_path / "my-crest", tmp_path / "site")
    line = [sys.executable, "-m", "pytest", "my-crest"]
    plain = environment | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "1 passed" in subprocess.run(line, env=plain, capture_output=True, text=True).stdout
    assert "\n  my-crest  " in command("list", "feature", env=environment).stdout


def test_every_kind_has_a_skeleton(registry):
    assert kinds() == registry.kinds()


@pytest.mark.parametrize("kind", kinds())
def test_a_new_plugin_keeps_its_contract_and_its_task_runs(cli, tmp_path, cache, registry, kind):
    assert cli("new-plugin", "mine", "--kind", kind).exit_code == 0
    sys.path.append(str(tmp_path / "mine"))
    (plugin,) = import_module("amuse_py_mine").amuse_plugins()
    assert (plugin.name, plugin.kind) == ("mine", kind)
    check_plugin(plugin(), registry=registry)
    if (task := tmp_path / "mine" / "task.json").exists():
        usual = {"executor": InProcess(), "time_limit": None, "quiet": True}
        results = amuse_py.run(task, plugins=[plugin], cache=cache, **usual)
        assert (results.ok, '"mine"' in json.dumps(results.record["task"])) == (True, True)


@pytest.mark.parametrize("name", ["signal", "none", "Lab.v2"])
def test_a_name_may_be_one_that_python_or_the_skeleton_uses(cli, tmp_path, name):
    assert cli("new-plugin", name).exit_code == 0
    sys.path.append(str(tmp_path / name))
    (package,) = (tmp_path / name).glob("amuse_py_*")
    assert import_module(package.name).amuse_plugins()[0]().name == name


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["taken"], "already exists"),
        (["mfcc"], "already a feature"),
        (["features"], "amuse_py_features is installed"),
        (["../up"], "cannot name a plugin"),
        (["mine", "--kind", "clasifier"], "Did you mean 'classifier'"),
    ],
)
def test_a_refused_name_writes_nothing(cli, tmp_path, words, message):
    (tmp_path / "taken").mkdir()
    result = cli("new-plugin", *words)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert list(tmp_path.rglob("*")) == [tmp_path / "taken"]
