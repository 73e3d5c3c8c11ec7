"""Tasks on collections as their owners have them."""

import csv
import json
import shutil

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import InvalidInputError
from tests.data.test_tags import write_tagged
from tests.support import overall, read_rows, reference, write_collection, write_task, write_vectors

CENTROID = {"type": "extraction", "features": "spectral_centroid"}
KNN = {"type": "training", "classifier": {"name": "knn", "neighbours": 1}}


def playlist(path):
    lines = path.read_text("utf-8").splitlines()[1:]
    return [line.replace("\\", "/").split("/music/")[1] for line in lines]


def test_each_predicted_class_becomes_a_playlist(run, table, tmp_path):
    music = {"type": "dataset", "folder": table.parent}
    run(music, CENTROID, KNN, music, {"type": "classification", "write": "m3u"})
    for label in ("high", "low"):
        tracks = playlist(tmp_path / f"out/classification/predictions-{label}.m3u8")
        assert sorted(tracks) == [f"{label}/{n}.wav" for n in range(6)]
    assert len(read_rows(tmp_path / "out/classification/predictions.csv")) == 12


def test_a_playlist_teaches_a_category_and_comes_back_longer(run, table, tmp_path):
    (tmp_path / "deep.m3u").write_text("".join(f"music/low/{n}.wav\n" for n in range(4)))
    run(
        {
            "id": "music",
            "type": "dataset",
            "folder": table.parent,
            "playlists": tmp_path / "deep.m3u",
        },
        CENTROID,
        {"type": "training", "target": "deep"},
        {"type": "classification", "input": "music", "write": "m3u"},
    )
    tracks = playlist(tmp_path / "out/classification/predictions.m3u8")
    assert sorted(tracks) == [f"low/{n}.wav" for n in range(6)]


def test_an_empty_inbox_is_allowed_on_request(run, table, tmp_path):
    (tmp_path / "inbox").mkdir()
    steps = {"type": "dataset", "table": table}, CENTROID, KNN
    inbox = {"type": "dataset", "folder": tmp_path / "inbox"}
    with pytest.raises(InvalidInputError, match=r'holds no audio files.*"allow_empty": true'):
        run(*steps, inbox, {"type": "classification"})
    run(*steps, {"type": "dataset", "table": table}, {"type": "classification"})
    model = {
        "type": "classification",
        "model": shutil.copy(tmp_path / "out/training/model.amuse", tmp_path),
    }
    for task in (
        [*steps, inbox | {"allow_empty": True}, {"type": "classification"}],
        [inbox | {"allow_empty": True}, model],
    ):
        assert run(*task).ok
        lines = (tmp_path / "out/classification/predictions.csv").read_text("utf-8").splitlines()
        assert [line.split(",")[:2] for line in lines] == [["path", "predicted"]]


@pytest.mark.parametrize("header", [None, "path", "path,label"])
def test_an_empty_week_has_the_columns_of_any_other(run, table, tmp_path, header):
    (inbox := tmp_path / "inbox").mkdir()
    new = {"table": inbox / "new.csv"} if header else {"folder": inbox}
    steps = {"type": "dataset", "table": table}, CENTROID, KNN
    steps += {"type": "dataset", "allow_empty": True, **new}, {"type": "classification"}
    (inbox / "new.csv").write_text(f"{header}\n")
    empty = read_header(run(*steps))
    shutil.copy(table.parent / "low/0.wav", inbox)
    (inbox / "new.csv").write_text(f"{header}\n0.wav\n")
    assert read_header(run(*steps)) == empty


def read_header(results):
    return next(
        csv.reader((results.output / "classification/predictions.csv").read_text("utf-8").split())
    )


def test_a_file_that_fails_gets_a_flagged_row_on_request(run, table, tmp_path):
    inbox = shutil.copytree(table.parent / "low", tmp_path / "inbox/low").parent
    (inbox / "high").mkdir()
    (inbox / "high/broken.wav").write_text("no audio")
    windows = {"type": "processing", "window": {"seconds": 0.5}}
    steps = {"type": "dataset", "table": table}, CENTROID, windows, KNN
    steps += ({"type": "dataset", "folder": inbox},)
    step = {"type": "classification", "windows": True}
    plain = run(*steps, step)["classification/predictions"].to_pylist()
    timelines = tmp_path / "out/classification/timelines"
    texts = {file: file.read_text("utf-8") for file in timelines.rglob("*.txt")}
    results = run(*steps, step | {"on_error": "flag"})
    first, *rest = results["classification/predictions"].to_pylist()
    assert (first["path"], first["truth"]) == ("high/broken.wav", "high")
    assert not first["predicted"]
    assert first["flags"].startswith("failed: ")
    assert rest == plain
    assert len(texts) == len(plain) == 6
    assert texts == {file: file.read_text("utf-8") for file in texts}


def test_classify_counts_what_it_skips(run, cli, table):
    run({"type": "dataset", "table": table}, CENTROID, KNN)
    result = cli("classify", "out/training/model.amuse", "music", "--jobs", 1)
    assert "left out what is not named as audio: labels.csv" in result.stderr


def test_classify_gives_the_playlist_of_a_class(run, cli, table):
    run({"type": "dataset", "table": table}, CENTROID, KNN)
    words = "classify", "out/training/model.amuse", "music/low/0.wav", "music/high/0.wav", "--m3u"
    assert cli(*words, "high").stdout == f"#EXTM3U\n{table.parent / 'high/0.wav'}\n"
    assert "Did you mean 'high'" in cli(*words, "hihg").stderr


def test_a_validation_writes_its_predictions_as_playlists(run, table, tmp_path):
    run({"type": "dataset", "table": table}, CENTROID, KNN, {"type": "validation", "write": "m3u"})
    tracks = playlist(tmp_path / "out/validation/predictions-low.m3u8")
    assert sorted(tracks) == [f"low/{n}.wav" for n in range(6)]


def test_a_segment_past_the_end_names_the_key_that_helps(run, table):
    table.write_text("path,start,end\nlow/0.wav,0,0.4\nlow/1.wav,58,60\n")
    results = run({"type": "dataset", "table": table}, CENTROID, max_failures=1)
    assert '"segments": false' in results.record["failures"][0]["reason"]


def test_a_folder_may_be_called_by_a_number(cli, table, tmp_path):
    table.parent.rename(tmp_path / "11025")
    write_task(tmp_path / "task.json", {"id": "music", "type": "dataset", "folder": "."})
    result = cli("check", "task.json", "--set", "music.folder=11025", "--no-estimate")
    assert "12 tracks" in result.stdout


@pytest.fixture
def artists(tmp_path):
    """Eight artists whose sound says nothing of their genre. Each has three like tracks."""

    def artists(place):
        for artist, track in np.ndindex(8, 3):
            name = place.format(genre="ab"[artist % 2], artist=artist, track=track)
            tags = {} if "/{artist}/" in place else {"artist": f"Artist {artist}"}
            write_tagged(tmp_path / "music" / name, 300 + 400 * artist + 5 * track, **tags)
        return {"type": "dataset", "folder": tmp_path / "music"}

    return artists


@pytest.mark.parametrize(
    ("place", "by"),
    [
        ("{genre}/{artist}/{track}.wav", "artist folder"),
        ("{genre}/{artist}{track}.wav", "'artist'"),
    ],
)
def test_tracks_are_grouped_by_artist_unless_the_task_says_otherwise(run, artists, place, by):
    music = artists(place)
    grouped = run(music, CENTROID, KNN, {"type": "validation"})
    assert overall(grouped)[0]["value"] < 0.5
    assert f"tracks are grouped by {by} (8 artists)" in " ".join(grouped.record["notes"])
    ungrouped = run(music | {"group": False}, CENTROID, KNN, {"type": "validation"})
    assert overall(ungrouped)[0]["value"] == 1


def test_the_artist_as_target_is_no_group(run, artists):
    music = artists("{genre}/{artist}{track}.wav")
    results = run(music, CENTROID, KNN | {"target": "artist"}, {"type": "validation"})
    assert overall(results)[0]["value"] == 1


def test_an_inferred_group_does_not_overrule_given_folds(run, artists):
    music = artists("{genre}/{artist}/{track}.wav") | {"parse": {"path": "*/*/{take}.wav"}}
    method = {"name": "cross_validation", "folds": "take"}
    assert (
        overall(run(music, CENTROID, KNN, {"type": "validation", "method": method}))[0]["n"] == 24
    )


@pytest.fixture
def trained(run, tmp_path):
    """The categories or classes that a model of these columns predicts."""

    def trained(columns, dataset=(), **training):
        rows = len(next(iter(columns.values())))
        x = np.random.default_rng(0).normal(size=(rows, 2))
        music = {"type": "dataset", "vectors": write_vectors(tmp_path / "x.csv", x, **columns)}
        steps = music | dict(dataset), KNN | training, music | dict(dataset)
        table = run(*steps, {"type": "classification"})["classification/predictions"]
        assert table["predicted"].to_pylist() == table["truth"].to_pylist()
        return set(table["class" if "class" in table.column_names else "predicted"].to_pylist())

    return trained


@pytest.mark.parametrize("lists", [{}, {"list_separator": ";"}])
def test_labels_that_differ_by_case(trained, lists):
    columns = {"label": ["AM7", "Am7", "C"] * 6}
    lists = lists | {"decision": "uncalibrated"}
    with pytest.raises(InvalidInputError, match=r"'AM7' \(row 2\) and 'Am7'.*\"case_sensitive\""):
        trained(columns, **lists)
    assert trained(columns, {"case_sensitive": True}, **lists) == {"AM7", "Am7", "C"}
    if "list_separator" in lists:
        assert trained(columns, {"case_sensitive": False}, **lists) == {"Am7", "C"}


def test_only_the_commonest_tags_are_kept(trained):
    keys = {"commonest": 2, "decision": "uncalibrated"}
    lists = {"label": ["a;z", "z;m", "m", "z", "b;m"] * 4}
    assert trained(lists, list_separator=";", **keys) == {"m", "z"}
    columns = {"t_id": range(20), "t_a": [1, 0, 0, 0] * 5, "t_b": [1, 0] * 10, "t_c": "yyyn" * 5}
    assert trained(columns, target="t_*", **keys) == {"t_b", "t_c"}


CASES = [
    ("no-path-column/task", {"path": "filename"}, 4),
    ("no-path-column/task-mp3_path", {"path": "mp3_path"}, 4),
    ("no-path-column/task-ids", {"path": "{song_id}.wav"}, 4),
    ("jamendo-tags/task", {}, 8),
    ("fma-headers/task", {}, 6),
    ("label-track/task", {"header": ["start", "end", "label"], "path": "show.wav"}, 3),
    ("times-of-the-source/task", {"segments": False}, 3),
    ("major-and-minor-keys/task", {"case_sensitive": True}, 8),
    ("opensmile/task", {}, 40),
    ("opensmile/task-arff-named", {}, 20),
    ("unscanned-extensions/task", {}, 6),
]


@pytest.mark.parametrize(("case", "keys", "tracks"), CASES, ids=[case for case, _, _ in CASES])
def test_reference_cases(tmp_path, case, keys, tracks):
    results = amuse_py.run(
        reference("cases", f"{case}.json"),
        set=[f"dataset.{key}={json.dumps(value)}" for key, value in keys.items()],
        output=tmp_path / "out",
        cache=tmp_path / "cache",
        executor=InProcess(),
        time_limit=None,
        quiet=True,
    )
    assert (results.record["tracks"]["done"], results.record["failures"]) == (tracks, [])


def test_classify_gives_a_row_for_each_song_of_a_cue_sheet(cli, run, tmp_path):
    table = write_collection(tmp_path / "music", seconds=2)
    run({"type": "dataset", "table": table}, CENTROID, KNN)
    songs = [soundfile.read(table.parent / f"{label}/0.wav") for label in ("low", "high")]
    (tmp_path / "cd").mkdir()
    soundfile.write(tmp_path / "cd/disc.flac", np.r_[songs[0][0], songs[1][0]], songs[0][1])
    tracks = "".join(f"TRACK 0{n + 1} AUDIO\nINDEX 01 00:0{2 * n}:00\n" for n in range(2))
    (tmp_path / "cd/disc.cue").write_text(f'FILE "disc.flac" WAVE\n{tracks}', "utf-8")
    result = cli("classify", "out/training/model.amuse", "cd")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(float(row["start"]), row["predicted"]) for row in rows] == [(0, "low"), (2, "high")]
    in_python = amuse_py.load_model("out/training/model.amuse").predict("cd")
    assert in_python["predicted"].to_pylist() == ["low", "high"]
