"""Several models give one row for each track, in a task, in `classify` and in Python."""

import csv
import io

import librosa
import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.cli.summary import summary
from amuse_py.pipeline.render import TrackRenderer
from amuse_py_pretrained.key import KeyEstimate
from tests.support import RATE, noise, read_rows, tone

HEADINGS = ["path", "tempo", "tempo_confidence", "key", "key_confidence", "flags"]


def song(bpm, seconds=16):
    """Clicks over a cadence in F# minor."""
    chords = [(66, 69, 73), (59, 62, 66), (61, 65, 68), (66, 69, 73)]
    notes = [sum(tone(hz, 2, 0.05).samples[0] for hz in librosa.midi_to_hz(c)) for c in chords]
    times, length = np.arange(0, seconds, 60 / bpm), seconds * RATE
    clicks = librosa.clicks(times=times, sr=RATE, click_freq=3000, length=length)
    return 0.7 * clicks + np.resize(np.concatenate(notes), length)


@pytest.fixture
def inbox(tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    soundfile.write(folder / "a.wav", song(130), RATE)
    soundfile.write(folder / "b.wav", np.zeros(RATE), RATE)
    (folder / "c.wav").write_text("no audio")
    return folder


def printed(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_tempo_and_key_alone(cli, inbox):
    (tempo,), (key,) = (printed(cli("classify", name, "inbox/a.wav")) for name in ("tempo", "key"))
    assert list(tempo) == ["path", "predicted", "confidence", "flags", "model_hash"]
    assert (float(tempo["predicted"]), key["predicted"]) == (130, "F# minor")
    assert min(float(tempo["confidence"]), float(key["confidence"])) > 0.6
    (unsure,) = printed(cli("classify", "tempo", "inbox/a.wav", "--min-confidence", 1))
    assert (unsure["predicted"], unsure["flags"]) == ("", "low confidence")


def test_a_timeline_follows_the_tempo_and_leaves_the_tracks_answer_alone(run, tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    soundfile.write(folder / "a.wav", np.r_[song(100, 30), song(140, 15)], RATE)
    step = {"type": "classification", "model": "tempo", "windows": True}
    results = run({"type": "dataset", "folder": folder}, step)
    windows = results["classification/windows"]["predicted"].to_pylist()
    assert windows == pytest.approx([100, 100, 140], abs=0.11)
    assert results["classification/predictions"]["predicted"].to_pylist() == [100]


@pytest.mark.filterwarnings("ignore:.*silent")
def test_the_three_ways_agree_and_say_why_a_cell_is_empty(cli, run, inbox, tmp_path):
    result = cli("classify", "tempo", "inbox", "--with", "key", "--on-error", "flag")
    rows = printed(result)
    assert result.exit_code == 3
    assert list(rows[0]) == HEADINGS
    assert [(row["tempo"], row["key"]) for row in rows] == [("130", "F# minor"), *2 * [("", "")]]
    assert [row["flags"].partition(":")[0] for row in rows] == ["", "silent", "failed"]
    assert len(printed(cli("classify", "tempo", "inbox", "--with", "key"))) == 2

    step = {"type": "classification", "model": ["tempo", "key"], "on_error": "flag"}
    results = run({"type": "dataset", "folder": inbox}, step, max_failures=1)
    written = read_rows(tmp_path / "out" / "classification" / "catalogue.csv")
    assert written == [row | {"path": row["path"][-5:]} for row in rows]
    assert ["key", "key", "1", "0", "1", "1"] in map(str.split, summary(results).splitlines())
    assert "F# minor" in (tmp_path / "out" / "report.html").read_text("utf-8")

    table = amuse_py.catalogue(["tempo", amuse_py.load_model("key")], inbox, on_error="flag")
    assert table.drop_columns("path").equals(
        results["classification/catalogue"].select(HEADINGS[1:])
    )
    with pytest.raises(amuse_py.InvalidInputError, match=r"c\.wav"):
        amuse_py.catalogue(["tempo", "key"], inbox)


def test_a_trained_model_joins_in_and_each_file_is_decoded_once(cli, run, table, monkeypatch):
    dataset, extraction = {"type": "dataset", "table": table}, {"type": "extraction"}
    steps = dataset, extraction | {"features": "mfcc"}, {"id": "pitch", "type": "training"}
    results = run(*steps, {"type": "classification", "input": "dataset", "model": ["pitch", "key"]})
    catalogue = results["classification/catalogue"]
    assert catalogue["label"].to_pylist() == [row["label"] for row in read_rows(table)]

    renderers, real = [], TrackRenderer.__init__
    monkeypatch.setattr(TrackRenderer, "__init__", lambda *a: renderers.append(1) or real(*a))
    model = "out/pitch/model.amuse"
    line = "classify", model, "music/low/0.wav", "--with", "tempo", "key", f"./out/../{model}"
    (row,) = printed(cli(*line))
    assert list(row)[1:-1:2] == ["label", "tempo", "key", "pitch_label"]
    assert row["label"] == row["pitch_label"] == "low"
    assert len(renderers) == 1


def test_a_model_that_fails_leaves_the_others_their_answers(cli, inbox, monkeypatch):
    monkeypatch.setattr(KeyEstimate, "extract", lambda self, signal: 1 / 0)
    (row,) = printed(cli("classify", "key", "inbox/a.wav", "--with", "tempo"))
    assert (row["key"], row["tempo"]) == ("", "130")
    assert row["flags"].startswith("key: failed: ")


@pytest.mark.parametrize(
    ("samples", "flags"),
    [
        (song(130)[9:10], "low confidence"),
        (song(130)[:500], "low confidence"),
        (noise(20).samples[0], "low confidence"),
        (tone(440, 20).samples[0], "low confidence"),
        (np.full(5 * RATE, 0.3), "silent"),
    ],
)
def test_sound_that_is_no_music_has_neither_tempo_nor_key(cli, samples, flags):
    soundfile.write("a.wav", samples, RATE)
    (row,) = printed(cli("classify", "tempo", "a.wav", "--with", "key"))
    assert (row["tempo"], row["key"], row["flags"]) == ("", "", flags)


def test_an_empty_inbox_gives_only_the_headings(run, tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    dataset = {"type": "dataset", "folder": folder, "allow_empty": True}
    results = run(dataset, {"type": "classification", "model": ["tempo", "key"]})
    assert results["classification/catalogue"].column_names == HEADINGS


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": []}, "at least one model"),
        ({"model": ["key", "key"]}, "key is listed twice"),
        ({"model": ["key", "tempi"]}, r"model\[1\].*tempi"),
        ({"model": ["key", "tempo"], "windows": True}, "need a step with one model"),
    ],
)
def test_a_wrong_list_is_refused(run, inbox, keys, message):
    with pytest.raises(amuse_py.InvalidInputError, match=message):
        run({"type": "dataset", "folder": inbox}, {"type": "classification", **keys})
