import io
import mimetypes
import shutil
import threading
import time
from contextlib import suppress
from http.client import HTTPException
from itertools import count

import numpy as np
import pytest
import soundfile
from starlette.testclient import TestClient

from amuse_py_workbench.server import application
from tests.plugins.workbench.conftest import Command, Session, until
from tests.support import RATE, tone, write_task


def test_only_the_collection_is_served_and_only_to_its_own_page(start, music, tmp_path):
    (tmp_path / "secret.txt").write_text("not for the page")
    (music / "link.mp3").symlink_to(tmp_path / "secret.txt")
    server = start()
    audio, host = f"audio/{server.ids['low/0.wav']}", f"127.0.0.1:{server.port}"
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
        {"Origin": f"http://{host}.other.test"},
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
    assert server("_lost", 404)["error"]
    assert "changes" in server("label", 400, category="x")["error"]


def test_a_kill_at_any_moment_loses_no_confirmed_label(start):
    server = start(kind=Command)
    server.make()
    confirmed, numbers = set(), count()

    def keep_labelling(server):
        with suppress(OSError, HTTPException):
            for number in numbers:
                server.label("low/0.wav", "low", span=[number, number + 1])
                confirmed.add(number)

    for delay in (0.011, 0.123):
        before = len(confirmed)
        threads = [threading.Thread(target=keep_labelling, args=[server]) for _ in range(3)]
        for thread in threads:
            thread.start()
        until(lambda: len(confirmed) > before)  # noqa: B023
        time.sleep(delay)
        server.stop()
        for thread in threads:
            thread.join()
        server = start(kind=Command)
        regions = server.ask("regions", id=server.ids["low/0.wav"])
        assert confirmed <= {region["span"][0] for region in regions}


def test_edits_made_elsewhere_are_kept(start, music):
    server = start()
    server.make()
    server.label("low/0.wav", "low")
    server.label("low/1.wav", "low")
    # As a German spreadsheet saves it, with a new row and a new column.
    rows = ["path;pitch;liked", f"{music}/low/0.wav;High ;", f"{music}/low/1.wav;low;X"]
    server.labels.write_text("\r\n".join([*rows, "../music/high/3.wav;mid;n"]), "utf-8-sig")
    (conflict,) = until(lambda: server("state")["conflicts"] and server.ask("review")["conflicts"])
    server("settle", choices=[conflict | {"value": conflict["table"]}])
    assert "'high' elsewhere" in server.label("low/0.wav", "", was="low", status=409)["error"]
    server.label("high/0.wav", "high")
    expected = {"low/0.wav": "high", "low/1.wav": "low", "high/3.wav": "mid", "high/0.wav": "high"}
    assert server.saved() == expected
    assert server.saved("liked") == {"low/1.wav": "X", "high/3.wav": "n"}
    assert [(each["type"], each["classes"]) for each in server("state")["categories"].values()] == [
        ("choice", ["high", "low", "mid"]),
        ("yes_no", ["yes", "no"]),
    ]

    was = server("state")["categories"][server.category]
    changed = {"id": server.category, "was": was, "renamed": {"low": "deep"}}
    category = {"name": "=height", "classes": ["high", "deep"]}
    assert "'mid'" in server("change_category", 400, **changed, category=category)["error"]
    server("change_category", **changed, category=category | {"classes": ["high", "deep", "mid"]})
    assert server.saved("'=height") == expected | {"low/1.wav": "deep"}
    server.label("high/1.wav", "low", status=409)
    server("remove_category", 409, id=server.category, was=was)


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
    tracks = {track["path"]: track for track in server.ask("tracks")["tracks"]}
    assert {path: "".join(t["labels"].values()) for path, t in tracks.items() if t["labels"]} == {
        "moved/é.wav": "low",
        "moved/2.flac": "low",
        "high/1.wav": "low",
        "low/1.wav": "high",
    }
    (region,) = server.ask("regions", id=tracks["moved/é.wav"]["id"])
    assert (region["span"], region["label"]) == ([0.1, 0.4], "high")
    until(lambda: server.ask("review")["duplicates"])
    review = server.ask("review")
    assert [lost["path"] for lost in review["lost"]] == [str(music / "low/3.wav")]
    assert {"copy.wav", "high/5.wav"} in [
        {t["path"] for t in same} for same in review["duplicates"]
    ]


def test_downloads_leave_the_audio_as_it_is(start, music):
    (music / "broken.mp3").write_text("no audio")
    before = {file: file.read_bytes() for file in music.rglob("*") if file.is_file()}
    server = start()
    server.make(column="label")
    query = f"?category={server.category}&value=high&least=0.6"
    for name in ("task.json", "model.amuse", "predictions.csv", "playlist.m3u8"):
        status, body = server.request(f"export/{name}{query}")
        assert status == 200, body
    assert sorted(body.decode().split()[1:]) == [str(music / f"high/{n}.wav") for n in range(6)]
    assert {file: file.read_bytes() for file in music.rglob("*") if file.is_file()} == before


def test_scripts_load_whatever_media_types_the_system_has(music, tmp_path):
    mimetypes.add_type("text/plain", ".js")
    app = application(Session(music, tmp_path / "labels.csv").workbench, "token", tmp_path)
    reply = TestClient(app, "http://localhost").get("/token/main.js")
    assert reply.headers["content-type"].startswith("text/javascript")


def test_a_tasks_segments_come_with_their_labels(start, tmp_path):
    samples = np.hstack([tone(hz).samples[0] for hz in (200, 220, 2000, 2200)])
    soundfile.write(tmp_path / "long.aiff", samples, RATE)
    rows = [f"long.aiff,{n},{n + 1},{label}" for n, label in enumerate(["a", "a", "b", ""])]
    (tmp_path / "table.csv").write_text("\n".join(["path,start,end,kind", *rows]))
    steps = {"type": "dataset", "table": "table.csv"}, {"type": "training", "target": "kind"}
    server = start(write_task(tmp_path / "task.json", *steps))
    assert server.ask("state")["counts"] == {"a": 2, "b": 1}
    suggested = server.ask("next")
    heard, rate = soundfile.read(io.BytesIO(server.request(f"audio/{suggested['id']}")[1]))
    assert (rate, heard) == (RATE, pytest.approx(tone(2200).samples[0], abs=1e-3))
    assert server.ask("similar", id=suggested["id"])["tracks"][0]["labels"] == {
        server.category: "b"
    }


def test_offers_of_a_wanted_class_also_gather_counter_examples(start):
    server = start()
    server.make(type="yes_no", classes=())
    server.label("high/0.wav", "yes")
    offers = [server.ask("next", wanted="yes")["path"] for _ in range(4)]
    assert [path.split("/")[0] for path in offers] == ["high", "high", "high", "low"]
