"""The page, its exported task, `classify` and Python give the same answers."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py_workbench import exports
from amuse_py_workbench.browsing import CategoryView
from amuse_py_workbench.editing import LabelEdit
from amuse_py_workbench.labels import Column
from tests.plugins.workbench.conftest import Session
from tests.support import RATE, noise, tone

KINDS = {"choice": ("high", "low"), "yes_no": ("yes", "no"), "rating": ("5", "2")}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Eight artists with four plucked notes each, three of them labelled, and two odd files."""
    (music := tmp_path_factory.mktemp("equal") / "music").mkdir()
    for artist, number in np.ndindex(8, 4):
        hz = 200 * 1.2**artist * (1 + number / 30)
        samples = sum(tone(hz * partial, 1).samples[0] / partial for partial in (1, 2, 3))
        with soundfile.SoundFile(music / f"{artist}{number}.flac", "w", RATE, 1) as file:
            file.artist = f"artist {'abcdefgh'[artist]}"
            file.write(samples * np.exp(-4 * np.arange(len(samples)) / RATE) / 2)
    soundfile.write(music / "noise.flac", noise(1, 0.2).samples[0], RATE)
    (music / "broken.mp3").write_text("no audio")
    session = Session(music, music.parent / "labels.csv", ["mfcc"])
    for type, answers in KINDS.items():
        session.edits.add_category(Column(type, type, answers if type == "choice" else ()))
        session.rescan()
        changes = [
            LabelEdit(
                id=session.tracks[f"{artist}{n}.flac"]["id"], value=answers[artist < 4], was=""
            )
            for artist, n in np.ndindex(8, 3)
        ]
        session.edits.label(session.ids[type], changes)
        session.label("03.flac", type, answers[1], span=(0, 0.9))
    return session


def verdicts(rows, type):
    """The answer for each file that could be read, with its confidence."""
    found = {}
    for row in rows:
        if (name := row["path"].replace("\\", "/").split("/")[-1]) != "broken.mp3":
            number = row["predicted" if type == "rating" else "confidence"]
            answer = bool(row["predicted"]) if type == "rating" else row["predicted"] or ""
            found[name] = answer, float(number) if number else None
    return found


@pytest.mark.parametrize("type", KINDS)
def test_all_ways_to_an_answer_agree(session, run, cli, tmp_path, type):
    table, music = session.workbench.file.path, session.workbench.source.path
    view = CategoryView(session.workbench, session.ids[type], wait=True)
    rows = list(csv.DictReader(io.StringIO(exports.predictions(view).decode())))
    page = verdicts(rows, type)
    assert (len(page), bool(page["noise.flac"][0])) == (33, False)
    assert [row["flags"] for row in rows if "noise" in row["path"]] != [""]
    assert sum(bool(answer) for answer, _ in page.values()) >= 24

    task = json.loads(exports.task_file(view, table))
    results = run(*task["steps"], max_failures=task["max_failures"])
    assert results.ok
    (tmp_path / "model.amuse").write_bytes(exports.model_file(view))
    printed = cli("classify", "model.amuse", music, "-j", "1").stdout
    vectors = amuse_py.vectorize(table, "mfcc", cache=None)
    keys = {key: task["steps"][2][key] for key in task["steps"][2].keys() - {"type", "target"}}
    in_python = amuse_py.fit(vectors, type, **keys)
    tolerance = 0.0051 if type == "rating" else 1e-4
    expected = {name: pytest.approx(pair, abs=tolerance) for name, pair in page.items()}
    for other in (
        results["classification/predictions"].to_pylist(),
        csv.DictReader(printed.splitlines()),
        in_python.predict(music, on_error="flag").to_pylist(),
    ):
        assert verdicts(other, type) == expected

    # The artists matter here: without their groups the answers are others.
    ungrouped = replace(vectors, dataset=replace(vectors.dataset, group=""))
    model = amuse_py.fit(ungrouped, type, **keys)
    assert verdicts(model.predict(music, on_error="flag").to_pylist(), type) != expected

    if type != "rating":
        assert type == "choice" or min(sure for answer, sure in page.values() if answer) >= 0.5
        for answer in KINDS[type]:
            listed = [view.describe(track) for track in view.members(answer, 0)]
            said = {track["labels"].get(view.category) or track["predicted"] for track in listed}
            assert said == {answer}
