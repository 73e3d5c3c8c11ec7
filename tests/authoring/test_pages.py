"""The Python examples of the manual run as they stand, each page from top to bottom."""

import re
import runpy
import shutil
from functools import partial

import pytest
import soundfile

import amuse_py
from amuse_py.api import tasks
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import AmuseError
from amuse_py.plugin.checks import CONTRACTS
from tests.support import RATE, ROOT, plucked


def page(name):
    return (ROOT / "docs" / "guides" / name).read_text("utf-8")


def examples(name):
    return re.findall(r"^```python\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)


@pytest.fixture
def execute(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tasks, "run", partial(tasks.run, executor=InProcess(), time_limit=None))

    def execute(name):
        (tmp_path / "page.py").write_text("\n".join(examples(name)), "utf-8")
        return runpy.run_path("page.py")

    return execute


def test_python_use(execute, capsys):
    execute("python.md")
    printed = capsys.readouterr().out
    assert "'measure': 'accuracy'" in printed
    assert "(1, 27) ['mfcc_1_mean', 'mfcc_2_mean']" in printed
    assert re.search(r"^high 0\.\d+ $", printed, re.MULTILINE)
    assert "'vectorizer__features': " in printed


def test_the_plugin_guide(execute, cli, run, table, tmp_path):
    execute("plugins.md")
    assert "floor = 1e-06" in cli("describe", "crest", "--plugin", "page.py").stdout
    results = run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "id": "x", "features": ["crest", "spectral_centroid"]},
        {"type": "training", "classifier": "ridge"},
        {"type": "validation", "method": {"folds": 2}},
        {"type": "oddest", "input": "x", "count": 3},
        {"type": "processing", "input": "x"},
        plugins=[tmp_path / "page.py"],
    )
    assert results["validation/scores"]["value"][0].as_py() == 1
    distances = results["oddest/oddest"]["distance"].to_pylist()
    assert len(distances) == 3
    assert distances == sorted(distances, reverse=True)
    vector = results["processing/vectors"].to_pylist()[0]
    assert vector["crest_mean"] > 1


def test_the_guide_s_codebook_learns_from_examples(execute, run, table, tmp_path):
    execute("plugins.md")
    for name, hz in (("near", 200), ("far", 700)):
        (tmp_path / name).mkdir()
        for seed in range(8):
            clip = plucked(hz * 2 ** (seed / 12), 0.5, seed).samples[0]
            soundfile.write(tmp_path / name / f"{seed}.wav", clip, RATE)
    plugins = [tmp_path / "page.py"]

    def learn(examples, *later):
        extraction = {"type": "extraction", "features": "codebook", "examples": examples}
        return run({"type": "dataset", "table": table}, extraction, *later, plugins=plugins)

    def vectors(examples):
        results = learn(examples)
        computed = results.record["work_by_kind"]["tracks"]["computed"]
        return results["extraction/vectors"].to_pylist(), computed

    first, _ = vectors("near")
    assert vectors("far")[0] != first
    assert vectors("near") == (first, 0)

    scoring = (
        {"type": "training", "classifier": "knn"},
        {"type": "validation", "method": {"folds": 2}},
    )
    with pytest.raises(AmuseError, match="learns from 6 files that are also scored"):
        learn(str(table.parent / "low"), *scoring)
    with pytest.raises(AmuseError, match="codebook learns from examples"):
        learn(None)

    results = learn("near", scoring[0], {"type": "classification", "input": "dataset"})
    shutil.rmtree(tmp_path / "near")
    model = amuse_py.load_model(results.output / "training/model.amuse", plugins=plugins)
    in_task = results["classification/predictions"]
    again = model.predict([table.parent / path for path in in_task["path"].to_pylist()], jobs=1)
    assert again["score_low"].to_pylist() == in_task["score_low"].to_pylist()


def test_the_guide_names_every_kind():
    names = {base.kind for base in CONTRACTS}
    assert names <= set(re.findall(r"`(\w+)`", page("plugins.md")))
