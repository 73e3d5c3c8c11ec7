import io
import json
import shutil
import threading
import time
from contextlib import suppress
from http.client import HTTPException
from itertools import count

import numpy as np
import pytest
import soundfile

import amuse_py
from tests.plugins.workbench.conftest import until
from tests.support import RATE, read_rows, tone, write_task


def test_only_the_collection_is_served_and_only_to_its_own_page(start, music, tmp_path):
    (tmp_path / "secret.txt").write_text("not for the page")
    (music / "link.mp3").symlink_to(tmp_path / "secret.txt")
    server = start()
    audio, own = f"audio/{server.ids['low/0.wav']}", f"127.0.0.1:{server.port}"
    assert server.request(audio) == (200, (music / "low/0.wav").read_bytes())
    assert server.request(audio, Range="bytes=0-3") == (206, b"RIFF")
    # The near end of an SSH tunnel.
    assert server.request(audio, Host="localhost:9", Origin="http://localhost:9")[0] == 200

    for path in ("/", "/main.js", f"/{audio}", f"/wrong/{audio}", f"{server.root[:-2]}/{audio}"):
        assert server.request(path)[0] == 403
    for headers in (
        {"Host": "other.test"},
        {"Host": "localhost.other.test"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": f"http://{own}.other.test"},
        {"Origin": "null"},
    ):
        assert server.request(audio, **headers)[0] == 403
        assert server.request("api/state", "{}", **headers)[0] == 403
    secret = str(tmp_path / "secret.txt")
    for path in (f"audio/{secret}", "audio/..%2Fsecret.txt", "../server.py", f"../..{secret}"):
        assert server.request(path)[0] == 404
    status, body = server.request(f"audio/{server.ids['link.mp3']}")
    assert (status, b"not for the page" in body) == (400, False)
    assert [track["path"] for track in server("review", category="")["unreadable"]] == ["link.mp3"]
    assert server("_placed", 404)["error"]
    assert "changes" in server("label", 400, category="x")["error"]


def test_a_kill_at_any_moment_loses_no_confirmed_label(start):
    server = start()
    server.make()
    confirmed, numbers = set(), count()

    def keep_labelling(server):
        with suppress(OSError, HTTPException):
            for number in numbers:
                server.label("low/0.wav", "low", span=[number, number + 1])
                confirmed.add(number)

    for delay in (0.011, 0.057, 0.123):
        before = len(confirmed)
        threads = [threading.Thread(target=keep_labelling, args=[server]) for _ in range(3)]
        for thread in threads:
            thread.start()
        until(lambda: len(confirmed) > before)  # noqa: B023
        time.sleep(delay)
        server.kill()
        for thread in threads:
            thread.join()
        server = start()
        regions = server("regions", category="pitch", id=server.ids["low/0.wav"])
        assert confirmed <= {region["span"][0] for region in regions}


def test_edits_made_elsewhere_are_kept(start, music):
    server = start()
    server.make()
    server.label("low/0.wav", "low")
    server.label("low/1.wav", "low")
    # As a German spreadsheet saves it, with a new row and a new column.
    rows = ["path;pitch;liked", f"{music}/low/0.wav;High ;", f"{music}/low/1.wav;low;X"]
    server.labels.write_text("\r\n".join([*rows, "../music/high/3.wav;mid;n"]), "utf-8-sig")
    assert "'high' elsewhere" in server.label("low/0.wav", "", was="low", status=409)["error"]
    server.label("high/0.wav", "high")
    expected = {"low/0.wav": "high", "low/1.wav": "low", "high/3.wav": "mid", "high/0.wav": "high"}
    assert server.saved() == expected
    assert server.saved("liked") == {"low/1.wav": "yes", "high/3.wav": "no"}
    assert [(own["type"], own["classes"]) for own in server("state")["categories"]] == [
        ("choice", ["high", "low", "mid"]),
        ("yes_no", ["yes", "no"]),
    ]

    good = server.labels.read_text()
    server.labels.write_text(broken := good + "a,b,c,d,e,f,g,h,i,j\n")
    assert "row 6" in server.label("high/1.wav", "high", status=400)["error"]
    assert "row 6" in server("state")["problem"]
    assert server.labels.read_text() == broken
    server.labels.write_text(good)

    changed = {"name": "=height", "was": "pitch", "renamed": {"low": "deep"}}
    error = server("save_category", 400, **changed, category={"classes": ["high", "deep"]})
    assert "'mid'" in error["error"]
    server("save_category", **changed, category={"classes": ["high", "deep", "mid"]})
    assert server.saved("'=height") == expected | {"low/1.wav": "deep"}
    server.label("high/1.wav", "high", status=409)
    server("remove_category", category="=height")
    assert len(read_rows(server.labels)) == 2
    assert len(read_rows(server.labels.with_suffix(".backup.csv"))) == 4


def test_labels_follow_their_files_and_new_files_appear(start, music, tmp_path):
    server = start()
    server.make()
    for path in ("low/0.wav", "low/1.wav", "low/2.wav", "low/3.wav", "high/1.wav"):
        server.label(path, path.split("/")[0])
    server.label("low/0.wav", "high", span=[0.1, 0.4])
    (music / "moved").mkdir()
    (music / "low/0.wav").rename(music / "moved/é.wav")
    for old, new in (("low/1", "swap"), ("high/1", "low/1"), ("swap", "high/1")):
        (music / f"{old}.wav").rename(music / f"{new}.wav")
    soundfile.write(music / "moved/2.flac", *soundfile.read(music / "low/2.wav", dtype="int16"))
    (music / "low/2.wav").unlink()
    (music / "low/3.wav").rename(tmp_path / "3.wav")
    shutil.copy(music / "high/5.wav", music / "copy.wav")
    server("rescan")
    until(lambda: "moved/2.flac" in server.saved())
    tracks = {track["path"]: track for track in server("tracks", category="pitch")["tracks"]}
    assert {path: track["label"] for path, track in tracks.items() if track["label"]} == {
        "moved/é.wav": "low",
        "moved/2.flac": "low",
        "high/1.wav": "low",
        "low/1.wav": "high",
    }
    (region,) = server("regions", category="pitch", id=tracks["moved/é.wav"]["id"])
    assert (region["span"], region["label"]) == ([0.1, 0.4], "high")
    until(lambda: server("review", category="pitch")["duplicates"])
    review = server("review", category="pitch")
    assert review["lost"] == [str(music / "low/3.wav")]
    assert {"copy.wav", "high/5.wav"} in [{t["path"] for t in own} for own in review["duplicates"]]


@pytest.mark.parametrize(
    ("type", "high", "low"),
    [("choice", "high", "low"), ("rating", "5", "1"), ("yes_no", "yes", "no")],
)
def test_the_task_and_the_model_repeat_the_pages_predictions(
    start, music, tmp_path, run, type, high, low
):
    (music / "broken.mp3").write_text("no audio")
    before = {file: file.read_bytes() for file in music.rglob("*") if file.is_file()}
    server = start()
    server.make(type=type, classes=(high, low) * (type == "choice"))
    for number in range(3):
        server.label(f"high/{number}.wav", high)
        server.label(f"low/{number}.wav", low)
    server.label("low/5.wav", low, span=[0.1, 0.4])
    least = 4 if type == "rating" else 0.6
    for name in ("task.json", "model.amuse", "predictions.csv", "playlist.m3u"):
        status, body = server.request(f"export/{name}?category=pitch&value={high}&least={least}")
        assert status == 200, body
        (tmp_path / name).write_bytes(body)
    playlist = (tmp_path / "playlist.m3u").read_text().split()[1:]
    assert sorted(playlist) == [str(music / f"high/{number}.wav") for number in range(6)]

    shown = [row for row in read_rows(tmp_path / "predictions.csv") if row["predicted"]]
    task = json.loads((tmp_path / "task.json").read_text())
    results = run(*task["steps"], max_failures=task["max_failures"])
    from_model = amuse_py.load_model(tmp_path / "model.amuse").predict([r["path"] for r in shown])
    assert results.ok
    column = "predicted" if type == "rating" else f"score_{high}"
    for table in (results["classification/predictions"], from_model):
        expected = [float(row[column]) for row in shown]
        assert table[column].to_pylist() == pytest.approx(expected, abs=0.01)
    assert {file: file.read_bytes() for file in music.rglob("*") if file.is_file()} == before


def test_a_tasks_segments_come_with_their_labels(start, tmp_path):
    samples = np.hstack([tone(hz).samples[0] for hz in (200, 220, 2000, 2200)])
    soundfile.write(tmp_path / "long.aiff", samples, RATE)
    rows = [f"long.aiff,{n},{n + 1},{label}" for n, label in enumerate(["a", "a", "b", ""])]
    (tmp_path / "table.csv").write_text("\n".join(["path,start,end,kind", *rows]))
    steps = {"type": "dataset", "table": "table.csv"}, {"type": "training", "target": "kind"}
    server = start(write_task(tmp_path / "task.json", *steps))
    assert server("state", category="kind")["counts"] == {"a": 2, "b": 1}
    suggested = server("next", category="kind")
    heard, rate = soundfile.read(io.BytesIO(server.request(f"audio/{suggested['id']}")[1]))
    assert (rate, heard) == (RATE, pytest.approx(tone(2200).samples[0], abs=1e-3))
    assert server("similar", category="kind", id=suggested["id"])["tracks"][0]["label"] == "b"


def test_offers_of_a_wanted_class_also_gather_counter_examples(start):
    server = start()
    server.make(type="yes_no", classes=())
    server.label("high/0.wav", "yes")
    offers = [server("next", category="pitch", wanted="yes")["path"] for _ in range(4)]
    assert [path.split("/")[0] for path in offers] == ["high", "high", "high", "low"]
