"""Every task, step and plugin that the manual shows runs, and every link leads somewhere."""

import json
import re
import shutil

import pytest
import soundfile

import amuse_py
from amuse_py.parallel.dask.config import ClusterFile
from amuse_py.parallel.executor import InProcess
from amuse_py.steps.builtin import amuse_plugins
from tests.support import RATE, ROOT, noise

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OWN_TESTS = {"amuse.md", "embeddings.md", "plugins.md"}
"""Their examples need AMUSE's files, PyTorch or the example plugin, and run with those."""

MUSIC = {"id": "music", "type": "dataset", "table": "labels.csv", "group": "artist_id"}
MODEL = {"id": "model", "type": "training", "target": "genre", "classifier": "knn"}
WORN = {"id": "worn", "type": "degradation", "apply": "pink_noise"}
HOLDERS = {
    "classifier": ("training", "classifier"),
    "degradation": ("degradation", "apply"),
    "feature": ("extraction", "features"),
    "optimizer": ("optimization", "method"),
    "separator": ("separation", "method"),
    "transform": ("training", "prepare"),
}


def examples():
    for page in (page for page in PAGES if page.name not in OWN_TESTS):
        blocks = re.findall(
            r"^```(json|xml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
        )
        for number, (format, block) in enumerate(blocks, 1):
            # Objects that each begin a line are examples of their own.
            for text in re.split(r"(?<=\})\n(?=\{)", block):
                yield pytest.param(format, text, id=f"{page.stem}-{number}")


def in_context(example, registry):
    """A whole task around a step or a plugin."""
    if "steps" in example:
        return example
    if "type" not in example:
        plugins = (plugin for kind in HOLDERS for plugin in registry.of_kind(kind))
        plugin = next(plugin for plugin in plugins if plugin.name == example["name"])
        type, key = HOLDERS[plugin.kind]
        example = {"type": type, key: example}
    features = "synat" if "synat" in json.dumps(example) else "mfcc"
    extraction = {"type": "extraction", "input": "music", "features": features}
    before = {
        "dataset": [],
        "processing": [MUSIC, extraction],
        "training": [MUSIC, extraction],
        **dict.fromkeys(["validation", "optimization"], (MUSIC, WORN, extraction, MODEL)),
    }
    return {"steps": [*before.get(example["type"], [MUSIC]), example]}


@pytest.fixture(scope="session")
def workplace(miniature, tmp_path_factory):
    folder = shutil.copytree(miniature / "genres", tmp_path_factory.mktemp("manual") / "here")
    (folder / "music").symlink_to(folder / "audio")
    shutil.copytree(miniature / "instruments" / "flute", folder / "samples" / "flute")
    return folder


@pytest.mark.parametrize(("format", "text"), list(examples()))
def test_example(registry, workplace, tmp_path, monkeypatch, format, text):
    monkeypatch.setattr("amuse_py_separation.nmf.MIXTURES", 10)
    if "essentia." in text:
        pytest.importorskip("essentia")
    if format == "json":
        example = json.loads(text)
        if example.get("type") not in {None, *(step.name for step in amuse_plugins())}:
            assert ClusterFile.model_validate(example).type == example["type"]
            return
        text = json.dumps(in_context(example, registry))
    for name in re.findall(r'"([^"]+\.wav)"', text):
        (workplace / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(workplace / name, noise(0.2).samples[0], RATE)
    task = workplace / f"task.{format}"
    task.write_text(re.sub(r'"count": \d+', '"count": 60', text))
    folders = {"output": tmp_path, "cache": workplace / "cache"}
    results = amuse_py.run(task, **folders, executor=InProcess(), time_limit=None, quiet=True)
    assert results.record["failures"] == []
    assert results.tables or any(tmp_path.rglob("*.amuse"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_the_tests_that_the_hazards_name_exist():
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "hazards.md").read_text())
    assert named
    assert [name for name in named if f"def {name}(" not in source] == []
