"""`amuse-py classify musicnn` tags real music."""

import csv

import numpy as np
import pytest
import soundfile

import amuse_py
from tests.support import RATE, noise, reference

pytestmark = pytest.mark.usefixtures("wheel")


def clip(name, seconds=9):
    path = reference("genres", "audio", name.partition("_")[0], f"{name}.ogg")
    return amuse_py.read_audio(path)[0].ravel()[: seconds * RATE]


def best(rows, category):
    return [r["predicted"] for r in rows if (r["class"], int(r["rank"])) == (category, 1)]


def test_scores_are_the_means_of_the_makers(cli):
    golden = np.load(reference("musicnn", "golden.npz"))
    theirs = {
        tag.lower(): score
        for model in ("mtt", "msd")
        for tag, score in zip(
            golden[f"{model}_tags"], golden[f"{model}_2_taggram"].mean(axis=0), strict=True
        )
    }
    printed = cli("classify", "musicnn", reference("genres", golden["paths"][2])).stdout
    rows = list(csv.DictReader(printed.splitlines()))
    assert {row["class"] for row in rows} == {"genre", "mood", "instrument"}
    assert best(rows, "genre") == [golden["msd_tags"][golden["msd_2_taggram"].mean(0).argmax()]]
    for row in rows:
        assert float(row["score"]) == pytest.approx(theirs[row["predicted"]], abs=0.001)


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
    assert rows["predicted"].to_pylist() == ["", "", ""]
