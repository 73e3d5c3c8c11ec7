"""`pretrained` in tasks and model files."""

import json
import shutil
import zipfile

import pytest

import amuse_py
from amuse_py_pretrained import download
from tests.support import write_task


def steps(table, features="pretrained"):
    return (
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": features},
        {"type": "training"},
    )


def test_check_fetches_the_weights_or_says_how(index, wheel, cli, table, tmp_path):
    task = write_task(tmp_path / "task.json", *steps(table))
    for command in (["check", "--no-estimate"], ["exec"]):
        refused = cli(*command, task, "-j1")
        assert refused.exit_code == 2
        assert refused.stderr.count("pip download") == 1
    shutil.copy(wheel, index)
    assert cli("check", task, "--no-estimate").exit_code == 0
    assert download.cached_path().exists()


def test_the_default_features_fetch_nothing(index, cli, table, tmp_path):
    task = write_task(tmp_path / "task.json", *steps(table)[::2])
    assert cli("check", task, "--no-estimate").exit_code == 0
    assert not download.cached_path().parent.exists()


def test_a_model_and_the_cache_name_the_weights_by_hash(index, wheel, run, table, tmp_path):
    named = shutil.copy(wheel, tmp_path / "named.whl")
    run(*steps(table, {"name": "pretrained", "weights": named}))
    named.unlink()
    assert run(*steps(table)).record["work"]["computed"] == 0
    file = tmp_path / "out" / "training" / "model.amuse"
    with zipfile.ZipFile(file) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".json"))
        (feature,) = json.loads(archive.read(name))["model"]["recipe"]["features"]
    assert feature["weights"] == f"sha256:{download.SHA256}"

    track = table.parent / "low" / "0.wav"
    assert amuse_py.load_model(file).predict(track)["predicted"].to_pylist() == ["low"]
    download.cached_path().unlink()
    with pytest.raises(amuse_py.InvalidInputError, match="pip download"):
        amuse_py.load_model(file).predict(track)
