"""Every task, step and plugin that the manual shows runs, and every link leads somewhere."""

import json
import re
import shutil

import pytest
import soundfile

import amuse_py
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import FeatureOrSet
from tests.java_import import files
from tests.support import RATE, ROOT, noise, prefetched, read_rows

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
NETWORKS = {"embedding", "onnx"}
"""They need weights that tests/embeddings supplies, so here only their keys are checked."""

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
    for page in (page for page in PAGES if page.parent.name != "tutorials"):
        blocks = re.findall(
            r"^```(json|xml)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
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
        **dict.fromkeys(
            ["validation", "optimization", "explanation"], (MUSIC, WORN, extraction, MODEL)
        ),
    }
    return {"steps": [*before.get(example["type"], [MUSIC]), example]}


@pytest.fixture(scope="session")
def workplace(miniature, tmp_path_factory):
    folder = shutil.copytree(miniature / "genres", tmp_path_factory.mktemp("manual") / "here")
    shutil.copytree(miniature / "instruments" / "flute", folder / "samples" / "flute")
    write_tables(folder)
    shutil.copytree(folder / "audio", folder / "music")
    shutil.copytree(folder / "audio" / "rock", folder / "inbox")
    training = {"steps": [MUSIC | {"table": str(folder / "first.csv")}, MODEL]}
    run(training, folder / "trained", folder)
    shutil.copy(folder / "trained" / "model" / "model.amuse", folder)
    return folder


def write_tables(folder):
    """The tables, playlists and label files that the examples name."""
    rows = read_rows(folder / "labels.csv")
    for number, row in enumerate(rows):
        del row["split"]
        row |= {"valence": number % 4 + 1.5, "arousal": number % 3 + 0.5, "id": number}
        row |= {"predicted": "rock", "mood": ["calm", "wild", ""][number % 3]}
        row |= {"year": 1990 + number, "x": number % 4 + number / 100}
        (folder / row["path"]).with_suffix(".txt").write_text("0\t0.5\tverse\n0.5\t1\tchorus\n")

    def write(name, columns, rows=rows, header=True):
        lines = [",".join(str(row[column]) for column in columns.split(",")) for row in rows]
        (folder / name).write_text("\n".join([columns, *lines] if header else lines))

    write("labels.csv", "path,genre,label,artist_id,fold,valence,arousal")
    write("first.csv", "path,genre,artist_id", rows[:8])
    write("theirs.csv", "path,predicted")
    in_music = [row | {"path": row["path"].replace("audio/", "music/")} for row in rows]
    write("some_labels.csv", "path,mood", in_music)
    write("vectors.csv", "path,year,x")
    write("genres.csv", "id,genre")
    write("train.txt", "id", rows[:12], header=False)
    write("test.txt", "id", rows[12:], header=False)
    write("calm.m3u", "path", rows[::4], header=False)
    truth = []
    for number, row in enumerate(rows):
        track = row["path"].removeprefix("audio/").removesuffix(".wav")
        files.processed(folder / "Processed_Features", track, [number, number + 1])
        truth.append(
            (f"/home/old/music/{track}.wav", "milliseconds", 0, -1, number % 2, 1 - number % 2)
        )
    files.ground_truth(folder / "genres.arff", ["Jazz", "Rock"], truth)


def run(task, output, workplace):
    folders = {"output": output, "cache": workplace / "cache"}
    return amuse_py.run(task, **folders, executor=InProcess(), time_limit=None, quiet=True)


def objects(value):
    """Every JSON object in a value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from objects(part)


@pytest.mark.parametrize(("format", "text"), list(examples()))
def test_example(registry, workplace, tmp_path, monkeypatch, format, text):
    monkeypatch.setattr("amuse_py_separation.nmf.MIXTURES", 10)
    if "essentia." in text:
        pytest.importorskip("essentia")
    if '"pretrained"' in text:
        prefetched(registry.make(FeatureOrSet, "pretrained"))
    if format == "json":
        example = json.loads(text)
        if networks := [part for part in objects(example) if part.get("name") in NETWORKS]:
            features = {feature.name: feature for feature in registry.of_kind("feature")}
            for network in networks:
                assert set(network) <= {"name", *features[network["name"]].model_fields}
            return
        text = json.dumps(in_context(example, registry))
    if "{stem}" in text:
        for row in read_rows(workplace / "labels.csv"):
            track = workplace / row["path"]
            (folder := workplace / "separated" / track.stem).mkdir(parents=True, exist_ok=True)
            shutil.copy(track, folder / "vocals.wav")
    for name in re.findall(r'"([\w/]+\.wav)"', text):
        (workplace / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(workplace / name, noise(0.2).samples[0], RATE)
    task = workplace / f"task.{format}"
    task.write_text(re.sub(r'"count": \d+', '"count": 60', text))
    results = run(task, tmp_path, workplace)
    assert results.record["failures"] == []
    assert results.tables or any(tmp_path.rglob("*.amuse"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
