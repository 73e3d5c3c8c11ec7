"""`amuse-py classify musicnn` tags real music."""

import csv

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py_pretrained.network import Network
from tests.support import RATE, noise, reference

pytestmark = pytest.mark.usefixtures("wheel")


def clip(name, seconds=9):
    path = reference("genres", "audio", name.partition("_")[0], f"{name}.ogg")
    return amuse_py.read_audio(path)[0].ravel()[: seconds * RATE]


def best(rows, category):
    return [r["predicted"] for r in rows if (r["class"], int(r["rank"])) == (category, 1)]


@pytest.mark.parametrize("number", range(3))
def test_scores_are_near_the_means_of_the_makers(cli, number):
    """The makers leave the level as it is, and average after the last layer."""
    golden = np.load(reference("musicnn", "golden.npz"))
    theirs = {
        tag.lower(): score
        for model in ("mtt", "msd")
        for tag, score in zip(
            golden[f"{model}_tags"], golden[f"{model}_{number}_taggram"].mean(axis=0), strict=True
        )
    }
    printed = cli("classify", "musicnn", reference("genres", golden["paths"][number])).stdout
    rows = list(csv.DictReader(printed.splitlines()))
    assert {row["class"] for row in rows} == {"genre", "mood", "instrument", "voice"}
    for row in rows:
        if row["predicted"] and row["class"] != "voice":
            assert float(row["score"]) == pytest.approx(theirs[row["predicted"]], abs=0.15)


def test_a_tag_with_little_support_is_no_answer_and_in_no_playlist(cli):
    soundfile.write("rock.wav", clip("rock_001"), RATE)
    rows = csv.DictReader(cli("classify", "musicnn", "rock.wav").stdout.splitlines())
    (mood,) = (row for row in rows if row["class"] == "mood")
    assert (mood["predicted"], mood["flags"]) == ("", "low confidence")
    either = cli("classify", "musicnn", "rock.wav", "--m3u", "rock", "--m3u", "happy")
    assert "rock.wav" in either.stdout
    happy = cli("classify", "musicnn", "rock.wav", "--m3u", "happy")
    assert happy.exit_code == 0
    assert "rock.wav" not in happy.stdout


def test_voice_tells_songs_from_the_same_without_their_vocals():
    model, answers = amuse_py.load_model("musicnn"), []
    for path in sorted(reference("stems").glob("*/vocals.flac")):
        mixture, vocals = (soundfile.read(p)[0] for p in (path.with_stem("mixture"), path))
        for samples in mixture, mixture - vocals:
            rows = model.predict_samples(samples, RATE).to_pylist()
            answers += [row["predicted"] for row in rows if row["class"] == "voice"]
    assert answers[::2] == 7 * ["sung"]
    assert answers[1::2].count("instrumental") >= 6


def test_a_song_costs_a_bounded_number_of_patches_which_other_commands_reuse(tmp_path, monkeypatch):
    patches, real = [], Network._pooled
    monkeypatch.setattr(Network, "_pooled", lambda *both: patches.append(1) or real(*both))
    soundfile.write(song := tmp_path / "song.wav", np.tile(clip("rock_001"), 12), RATE)
    model = amuse_py.load_model("musicnn")
    model.predict(song, cache=tmp_path / "first")
    amuse_py.vectorize([song], "pretrained", cache=tmp_path / "first")
    assert len(patches) == 20 + 12
    amuse_py.vectorize([song], "pretrained", cache=tmp_path / "second")
    model.predict(song, cache=tmp_path / "second")
    assert len(patches) == 2 * (20 + 12)


def test_windows_follow_the_music(cli):
    soundfile.write("medley.wav", np.r_[clip("classical_001"), clip("rock_001")], RATE)
    printed = cli("classify", "musicnn", "medley.wav", "--windows").stdout
    rows = list(csv.DictReader(printed.splitlines()))
    for genre, starts in (("classical", [0, 3, 6]), ("rock", [9, 12, 15])):
        assert [round(float(row["start"])) for row in rows if row["predicted"] == genre] == starts


def test_a_quiet_recording_keeps_its_tags():
    rows = amuse_py.load_model("musicnn").predict_samples(clip("classical_001") / 100, RATE)
    assert best(rows.to_pylist(), "genre") == ["classical"]
    assert best(rows.to_pylist(), "instrument") == ["flute"]


@pytest.mark.filterwarnings("ignore:.*silent")
@pytest.mark.parametrize("dither", [0, 2**-15])
def test_silence_gets_no_tag(dither):
    rows = amuse_py.load_model("musicnn").predict_samples(noise(4, dither).samples, RATE)
    assert rows["predicted"].to_pylist() == ["", "", "", ""]


@pytest.mark.parametrize("length", [1, RATE // 20, RATE - 1])
def test_a_fragment_gets_no_tag(length):
    rows = amuse_py.load_model("musicnn").predict_samples(clip("rock_001")[-length:], RATE)
    assert rows["predicted"].to_pylist() == ["", "", "", ""]
    assert all("less than a second" in flags for flags in rows["flags"].to_pylist())
