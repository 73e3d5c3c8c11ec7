"""Each template of a published data set runs in a look-alike of its download."""

import json
import shutil

import pytest

import amuse_py
from amuse_py.parallel.executor import InProcess
from tests.support import ROOT, overall, reference
from tests.tasks import look_alikes


@pytest.fixture
def execute(cli, tmp_path):
    def execute(name):
        assert "files as downloaded" in cli("init", name).stderr
        task = json.loads((tmp_path / "task.json").read_text("utf-8"))
        # The default features would take most of the time, and they are not what is tested.
        task["steps"].insert(-2, {"type": "extraction", "features": "mfcc"})
        results = amuse_py.run(task, executor=InProcess(), time_limit=None, quiet=True)
        assert results.ok
        return results, task["steps"][-1]["measures"][0]

    return execute


def test_init_names_the_files_that_a_template_reads(cli):
    said = cli("init", "openmic").stderr
    for name in ("split01_train.csv", "split01_test.csv", "aggregated-labels.csv", "}.ogg"):
        assert name in said


@pytest.mark.parametrize("name", sorted(p.stem for p in (ROOT / "tasks" / "datasets").iterdir()))
def test_template(execute, tmp_path, name):
    scored = getattr(look_alikes, name)(tmp_path)
    results, measure = execute(name)
    assert len(set(results["validation/predictions"]["path"].to_pylist())) == scored
    assert overall(results, measure)[0]["value"] > 0.8


def test_the_real_rows_of_mtg_jamendo(execute, tmp_path):
    tags, tested = set(), set()
    for table in reference("layouts").glob("*.tsv"):
        shutil.copy(table, tmp_path)
        for seed, line in enumerate(table.read_text("utf-8").splitlines()[1:]):
            cells = line.split("\t")
            look_alikes.sound(tmp_path / cells[3], int(cells[0][-5:]) % 5000 + seed, 0)
            tags.update(cells[5:])
            tested.update(cells[3:4] * table.stem.endswith("test"))
    predictions = execute("mtg_jamendo")[0]["validation/predictions"]
    assert set(predictions["path"].to_pylist()) == tested
    assert set(predictions["class"].to_pylist()) <= tags


def test_urbansound8k_is_scored_by_the_mean_over_its_folds(execute, tmp_path):
    look_alikes.urbansound8k(tmp_path)
    table = tmp_path / "metadata/UrbanSound8K.csv"
    table.write_text(table.read_text("utf-8").replace("siren", "dog_bark", 1), "utf-8")
    results, measure = execute("urbansound8k")
    folds = results["validation/folds"].to_pylist()
    values = [row["value"] for row in folds if row["measure"] == "accuracy" and not row["class"]]
    assert overall(results, measure)[0]["value"] == pytest.approx(sum(values) / len(values))
    assert overall(results, measure)[0]["value"] != overall(results, "accuracy")[0]["value"]
