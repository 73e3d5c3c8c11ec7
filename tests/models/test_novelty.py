"""Silence and sound unlike the training tracks get no label, and the flag says why."""

import shutil
import subprocess

import numpy as np
import pytest
import scipy.signal
import soundfile
from typer.testing import CliRunner

import amuse_py
from amuse_py.cli import app
from amuse_py.plugin import Audio, read_state, write_state
from tests.support import RATE, ROOT, noise, plucked, tone, write_task

STORED = ROOT / "tests/fixtures/format1_recommended.amuse"
TIMES = np.arange(4 * RATE) / RATE
MUSIC = plucked(230, 4, seed=99).samples[0]


def without(low, high):
    spectrum, hz = np.fft.rfft(MUSIC), np.fft.rfftfreq(len(MUSIC), 1 / RATE)
    return np.fft.irfft(spectrum * ((hz < low) | (hz > high)))


ODD = {
    "zeros": (0 * MUSIC, "silent"),
    "dither": (noise(4, 2e-5).samples[0], "silent"),
    "noise": (noise(4).samples[0], "steady noise"),
    "hum": (sum(tone(50 * k, 4, 0.1 / k).samples[0] for k in range(1, 9)), "hum"),
    "sweep": (0.3 * scipy.signal.chirp(TIMES, 50, 4, 8000, "logarithmic"), "a sweep"),
    "low-pass": (without(4000, RATE), "a band is missing from about 5000 to"),
    "band-stop": (without(1000, 3200), "a band is missing from about 1300 to 3200 Hz"),
    "excerpt": (MUSIC[:RATE], "too short: 1 s of sound, but the model learnt from 4 s"),
    "song": (np.tile(MUSIC, 6), "too long: 24 s of sound, but the model learnt from 4 s"),
}


def train(folder, *steps, extra=(), **training):
    """A model of low and high notes, and of the `extra` clips as the class `other`."""
    clips = {"other": extra}
    for label, hz in ("low", 200), ("high", 2000):
        clips[label] = [plucked(hz * (1 + n / 20), 4, n).samples[0] for n in range(6)]
    for label, own in clips.items():
        for number, samples in enumerate(own):
            (folder / "audio" / label).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / "audio" / label / f"{number}.wav", samples, RATE)
    data = {"type": "dataset", "folder": "audio"}
    task = write_task(folder / "task.json", data, *steps, {"type": "training", **training})
    results = amuse_py.run(task, output=folder / "out", cache=folder / "cache", jobs=1)
    return results.output / "training/model.amuse"


def predict(model, samples, rate=RATE, **keys):
    return amuse_py.load_model(model).predict_samples(samples, rate, **keys).to_pylist()


@pytest.fixture(scope="module")
def default_model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("default"))


@pytest.fixture(scope="module")
def window_model(tmp_path_factory):
    steps = (
        {"type": "extraction", "features": "common"},
        {"type": "processing", "window": {"seconds": 2}},
    )
    return train(tmp_path_factory.mktemp("windows"), *steps, classifier="knn")


pytestmark = pytest.mark.filterwarnings("ignore:silent", "ignore:sampled at")


@pytest.mark.parametrize("name", ODD)
def test_unfamiliar_sound_gets_no_label_and_a_reason(default_model, name):
    (row,) = predict(default_model, ODD[name][0])
    assert (row["predicted"] or None, row["confidence"]) == (None, None)
    assert ODD[name][1] in row["flags"]


@pytest.mark.parametrize("gain", [1, 0.01])
def test_familiar_sound_gets_its_label_and_no_flag(default_model, gain):
    (row,) = predict(default_model, gain * MUSIC)
    assert (row["predicted"], row["flags"]) == ("low", "")


def test_low_confidence_is_flagged(default_model):
    (row,) = predict(default_model, MUSIC, min_confidence=1)
    assert (row["predicted"], row["flags"]) == ("", "low confidence")


@pytest.mark.parametrize("rate", [8000, 11025])
def test_the_default_features_make_up_for_a_low_rate(default_model, window_model, rate):
    samples = Audio(MUSIC, RATE).resampled(rate).samples
    (row,) = predict(default_model, samples, rate)
    assert (row["predicted"], row["flags"].split(",")[0]) == ("low", f"sampled at {rate} Hz")
    (row,) = predict(window_model, samples, rate)
    assert not row["predicted"]
    assert "a band is missing" in row["flags"]


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_speech_is_refused_unless_it_was_learnt(default_model, tmp_path):
    text = "The committee will meet on Thursday to discuss the budget for the coming season."
    clips = []
    for voice in "en-us", "en+f3", "en+m3", "en+f2":
        subprocess.run(["espeak-ng", "-v", voice, "-w", tmp_path / "s.wav", text], check=True)
        clips.append(soundfile.read(tmp_path / "s.wav")[0])
    assert predict(default_model, clips[0])[0]["flags"] == "unlike the training tracks: speech"
    assert predict(train(tmp_path, extra=clips[1:]), clips[0])[0]["predicted"] == "other"


def test_a_model_that_learnt_noise_labels_noise_but_not_hum(tmp_path):
    model = train(tmp_path, extra=[noise(4, seed=seed).samples[0] for seed in (1, 2, 3)])
    assert predict(model, ODD["noise"][0])[0]["predicted"] == "other"
    assert "hum" in predict(model, ODD["hum"][0])[0]["flags"]


def test_a_timeline_leaves_out_silence_and_noise(window_model, tmp_path):
    high = plucked(2100, 4, seed=98).samples[0]
    song = np.r_[
        MUSIC[: 3 * RATE], np.zeros(5 * RATE), MUSIC[3 * RATE :], noise(2).samples[0], high
    ]
    soundfile.write(tmp_path / "song.wav", song, RATE, "FLOAT")
    rows = predict(window_model, song, windows=True)
    assert [(row["start"], row["end"], row["predicted"], row["flags"][-6:]) for row in rows] == [
        (0, 2, "low", ""),
        (2, 3, "low", ""),
        (3, 8, "", "silent"),
        (8, 9, "low", ""),
        (9, 11, "", " noise"),
        (11, 13, "high", ""),
        (13, 15, "high", ""),
    ]
    line = ["classify", str(window_model), str(tmp_path / "song.wav"), "--audacity"]
    regions = [text.split("\t") for text in CliRunner().invoke(app, line).stdout.splitlines()]
    expected = [(0, 3, "low"), (8, 9, "low"), (11, 15, "high")]
    assert [(float(start), float(end), name) for start, end, name in regions] == expected


def test_a_track_is_refused_only_if_most_of_its_windows_are(window_model):
    assert predict(window_model, np.r_[MUSIC, noise(2).samples[0]])[0]["predicted"] == "low"
    assert not predict(window_model, np.r_[MUSIC, noise(6).samples[0]])[0]["predicted"]


@pytest.mark.parametrize("option", ["--windows", "--audacity"])
def test_a_model_without_windows_says_so(default_model, option):
    clip = default_model.parents[2] / "audio/low/0.wav"
    result = CliRunner().invoke(app, ["classify", str(default_model), str(clip), option])
    assert result.exit_code == 2
    assert "has no windows" in result.stderr


def test_a_validation_flags_a_track_and_still_scores_it(default_model, run, tmp_path):
    folder = shutil.copytree(default_model.parents[2] / "audio", tmp_path / "audio")
    soundfile.write(folder / "low/noise.wav", ODD["noise"][0], RATE)
    results = run(
        {"type": "dataset", "folder": folder},
        {"type": "training"},
        {"type": "validation", "method": {"name": "cross_validation", "folds": 3}},
    )
    rows = results["validation/predictions"].to_pylist()
    assert all(row["predicted"] for row in rows)
    flagged = {row["path"]: row["flags"] for row in rows if row["flags"]}
    assert flagged == {"low/noise.wav": "unlike the training tracks: steady noise"}


def test_a_stored_model_refuses_only_silence():
    assert [predict(STORED, ODD[name][0])[0]["flags"] for name in ("dither", "noise")] == [
        "silent",
        "",
    ]


@pytest.mark.parametrize("seconds", [0.05, 0.5])
def test_short_clips_give_no_columns_of_rounding_noise(seconds):
    clips = [plucked(200 + 50 * n, seconds, n).samples for n in range(6)]
    features = ["pulse_profile", "tonal_profile"]
    spread = np.vstack([amuse_py.extract(clip, RATE, features).values for clip in clips]).std(
        axis=0
    )
    assert not ((spread > 0) & (spread < 1e-6)).any()


@pytest.mark.parametrize("limits", [np.ones(3), np.full(43, np.nan)])
def test_damaged_limits_are_refused(default_model, tmp_path, limits):
    content = read_state(default_model)
    content["novelty"]["limits"] = limits
    write_state(tmp_path / "m.amuse", content)
    with pytest.raises(amuse_py.InvalidInputError, match="limits of known sound"):
        amuse_py.load_model(tmp_path / "m.amuse")


@pytest.mark.parametrize("rate", [RATE, 8000])
def test_a_close_call_is_withheld_on_estimated_bands_that_training_had(tmp_path, rate):
    """The same clips are in three classes, so no answer can be more likely right than wrong."""
    for label in "abc":
        (tmp_path / label).mkdir()
        for n in range(4):
            samples = (
                plucked(230, 2, seed=n).samples[0] + noise(2, 1e-3, seed=ord(label)).samples[0]
            )
            soundfile.write(
                tmp_path / label / f"{n}.wav", Audio(samples, RATE).resampled(rate).samples[0], rate
            )
    task = write_task(tmp_path / "t.json", {"type": "dataset", "folder": "."}, {"type": "training"})
    results = amuse_py.run(task, output=tmp_path / "out", cache=tmp_path / "cache", jobs=1)
    model = results.output / "training/model.amuse"
    (row,) = predict(model, Audio(MUSIC, RATE).resampled(8000).samples, 8000)
    assert (not row["predicted"]) == ("low confidence" in row["flags"]) == (rate == RATE)


def test_a_small_part_of_a_window_across_a_silence_gets_no_label(window_model):
    song = np.r_[MUSIC[: round(2.2 * RATE)], np.zeros(RATE), plucked(2100, 2).samples[0]]
    rows = predict(window_model, song, windows=True)
    times = np.array([(row["start"], row["end"]) for row in rows])
    assert times == pytest.approx(np.array([(0, 2), (2.2, 3.2), (3.2, 5)]), abs=1e-3)
