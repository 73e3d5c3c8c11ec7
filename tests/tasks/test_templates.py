"""Every template runs on the bundled audio, or on no more than what `init` asks for."""

import re
import shutil

import numpy as np
import pytest

import amuse_py
from amuse_py.cli.summary import summary
from amuse_py.parallel.executor import InProcess
from amuse_py.taskfile.document import read_document
from amuse_py_pretrained.features import Pretrained
from tests.support import ROOT, overall, prefetched, read_rows, reference

TEMPLATES = sorted((ROOT / "tasks").glob("*.*"))
CHORDS = ["chords.source.count=40"]
SMALLER = {
    "benchmark.json": ["seed=0", 'extraction.features.each=["mfcc", "common"]'],
    "multilabel.json": CHORDS,
    "robustness_instruments.json": CHORDS,
    "robustness_pooled.json": CHORDS,
    "separation_genres.json": ["validation.method.repeats=1"],
}


@pytest.fixture(scope="session")
def execute(miniature):
    def execute(task, output, *options):
        usual = {"executor": InProcess(), "time_limit": None, "quiet": True}
        cache = miniature.parents[1] / "cache"
        return amuse_py.run(task, output=output, cache=cache, set=options, **usual)

    return execute


def provide(place, meaning, miniature):
    """A folder of audio, a model, or a table with only the columns that its explanation names."""
    if not place.suffix:
        shutil.copytree(miniature / "genres" / "audio", place)
        return
    if place.suffix == ".amuse":
        amuse_py.fit(amuse_py.vectorize(place.parent / "inbox", "mfcc"), "label").save(place)
        return
    folder = miniature / place.stem
    rows = read_rows(folder / "labels.csv")
    columns = [name for name in rows[0] if name in re.findall(r"\w+", meaning)]
    lines = ([str(folder / r[c]) if c == "path" else r[c] for c in columns] for r in rows)
    place.write_text("\n".join(map(",".join, [columns, *lines])))


@pytest.mark.parametrize(
    "template", [t for t in TEMPLATES if "embedding" not in t.name], ids=lambda path: path.name
)
def test_template(cli, execute, miniature, tmp_path, template):
    if re.search('"pretrained"|"musicnn"', template.read_text("utf-8")):
        prefetched(Pretrained())
    said = cli("init", template.name).stderr
    for name, meaning in re.findall(r"^  (\S+): (.*)", said, re.MULTILINE):
        provide(tmp_path / name, meaning, miniature)
    results = execute(
        tmp_path / f"task{template.suffix}", tmp_path / "out", *SMALLER.get(template.name, ())
    )
    assert results.record["tracks"]["done"] > 0
    assert results.record["failures"] == []
    assert results.tables
    assert all(len(table) or "duplicates" in name for name, table in results.tables.items())


@pytest.mark.parametrize(("name", "file"), [("genre.xml", "a.json"), ("genre", "a.xml")])
def test_a_template_in_the_other_format_names_nothing_of_ours(cli, tmp_path, name, file):
    cli("init", name, "-o", file)
    dataset = read_document(tmp_path / file).value["steps"][0]
    assert dataset == {"id": "music", "type": "dataset", "table": "genres.csv"}


def test_the_demo_tells_its_story_in_a_few_lines(execute, tmp_path):
    results = execute(ROOT / "tasks" / "demo.json", tmp_path)
    assert results.record["warnings"] == results.record["notes"] == []
    text = summary(results)
    assert len(text.splitlines()) < 23
    assert re.search(r"quiet_20 +no clear difference", text)
    assert re.search(r"smartphone +worse", text)
    assert "amuse-py init folder" in text


def test_genres_of_real_music_in_json_and_xml(tmp_path):
    table = reference("genres", "labels.csv")
    folders = {"cache": tmp_path / "cache", "output": tmp_path / "out", "quiet": True}
    json, xml = (
        amuse_py.run(ROOT / "tasks" / name, set=[f"music.table={table}"], **folders)
        for name in ("genre.json", "genre.xml")
    )
    (accuracy,) = overall(json)
    assert accuracy["n"] == 400
    assert accuracy["value"] >= 0.62
    assert xml["validation/scores"] == json["validation/scores"]
    assert xml.record["work"]["computed"] == 0


def test_shuffled_labels_score_at_chance_despite_overlapping_windows(run, tmp_path):
    table = reference("genres", "labels.csv")
    rows = read_rows(table)[::2]
    labels = np.random.default_rng(0).permutation([row["genre"] for row in rows])
    lines = (f"{table.parent / row['path']},{x}" for row, x in zip(rows, labels, strict=True))
    (tmp_path / "shuffled.csv").write_text("\n".join(["path,label", *lines]))
    results = run(
        {"type": "dataset", "table": tmp_path / "shuffled.csv"},
        {"type": "extraction", "features": "mfcc"},
        {"type": "processing", "window": {"seconds": 4, "hop_seconds": 2}},
        {"type": "training", "classifier": {"name": "knn", "neighbours": 1}},
        {"type": "validation"},
    )
    assert overall(results)[0]["value"] == pytest.approx(0.25, abs=0.09)
