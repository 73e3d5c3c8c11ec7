"""Silence and sound unlike the training tracks get no label, and the flag says why."""

import csv
import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
import scipy.signal
import soundfile
from typer.testing import CliRunner

import amuse_py
from amuse_py.cli import app
from amuse_py.plugin import Audio, TrackFeature, read_state, write_state
from amuse_py_features.recommended.bandwidth import measured_band
from tests.support import RATE, ROOT, noise, plucked, read_rows, reference, tone, write_task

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
    "band-stop": (without(400, 3200), "its features are far from theirs"),
}


def train(folder, *steps, extra=(), plugins=(), **training):
    """A model of low and high notes, and of the `extra` clips as the class `other`."""
    clips = {"other": extra}
    for label, hz in ("low", 200), ("high", 2000):
        clips[label] = [plucked(hz * (1 + n / 20), 4, n).samples[0] for n in range(6)]
    for label, sounds in clips.items():
        for number, samples in enumerate(sounds):
            (folder / "audio" / label).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / "audio" / label / f"{number}.wav", samples, RATE)
    data = {"type": "dataset", "folder": "audio"}
    task = write_task(folder / "task.json", data, *steps, {"type": "training", **training})
    folders = {"output": folder / "out", "cache": folder / "cache"}
    results = amuse_py.run(task, **folders, jobs=1, plugins=plugins)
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


pytestmark = pytest.mark.filterwarnings("ignore:silent", "ignore:narrow-band")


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


def test_a_narrow_band_counts_the_same_at_any_sample_rate(default_model, window_model):
    low = Audio(MUSIC, RATE).resampled(11025)
    first, second = (
        predict(default_model, audio.samples, audio.rate, best_guess=True)[0]
        for audio in (low, low.resampled(44100))
    )
    assert first["predicted"] == second["predicted"] == "low"
    assert first["distance"] == pytest.approx(second["distance"], rel=0.02)
    assert second["flags"].endswith("narrow-band, so the missing bands are estimated")
    # Other features estimate nothing, so their distance refuses the clip.
    assert "far from theirs" in predict(window_model, low.samples, low.rate)[0]["flags"]


def test_real_music_is_answered_on_a_narrow_band_but_not_under_crackle():
    rows = read_rows(reference("genres") / "labels.csv")
    rows = [row for row in rows if row["genre"] in ("classical", "rock")][::2]
    clips = [amuse_py.read_audio(reference("genres") / row["path"], 0, 15)[0] for row in rows]
    genres, unseen = np.array([row["genre"] for row in rows]), np.arange(len(rows)) % 5 == 0
    x = np.vstack([amuse_py.extract(clip, RATE).values for clip in clips])
    model = amuse_py.fit(x[~unseen], genres[~unseen])

    def labels(change):
        changed = (change(clips[row]) for row in np.flatnonzero(unseen))
        return model.predict(np.vstack([amuse_py.extract(c, RATE).values for c in changed])).labels

    telephone = scipy.signal.butter(8, [300, 3400], "band", fs=RATE, output="sos")
    found = np.array(labels(partial(scipy.signal.sosfilt, telephone)))
    assert np.mean(found == genres[unseen]) >= 0.7
    assert np.mean(found.astype(bool) & (found != genres[unseen])) <= 0.1
    assert labels(lambda clip: amuse_py.degrade(clip, RATE, "old_dusty")).count(None) >= 16


@pytest.mark.parametrize(("low", "high"), [(0, 5000), (300, 3400), (200, 6500)])
def test_the_band_is_measured(low, high):
    spectrum, hz = np.fft.rfft(noise(4).samples[0]), np.fft.rfftfreq(len(TIMES), 1 / RATE)
    samples = np.fft.irfft(spectrum * ((hz >= low) & (hz <= high))).astype(np.float32)
    assert measured_band(samples) == pytest.approx((low, high), rel=0.08)


@pytest.mark.parametrize(
    "audio",
    [noise(2), noise(2, rate=16000).resampled(RATE), tone(4000, 2), plucked(230, 2), noise(2, 0)],
)
def test_full_band_sound_tones_and_silence_have_no_edge(audio):
    assert measured_band(audio.samples[0]) is None


def test_the_best_guess_stands_beside_its_flag(default_model, run, cli, tmp_path):
    for name in "noise", "zeros":
        soundfile.write(tmp_path / f"{name}.wav", ODD[name][0], RATE)
    files = sorted(tmp_path.glob("*.wav"))
    command = cli("classify", default_model, *files, "--best-guess")
    step = {"type": "classification", "model": default_model, "best_guess": True}
    for rows in (
        amuse_py.load_model(default_model).predict(files, best_guess=True).to_pylist(),
        run({"type": "dataset", "folder": tmp_path}, step)[
            "classification/predictions"
        ].to_pylist(),
        list(csv.DictReader(command.stdout.splitlines())),
    ):
        guess = max(["high", "low"], key=lambda name: float(rows[0][f"score_{name}"]))
        assert [(row["predicted"] or "", row["flags"]) for row in rows] == [
            (guess, "unlike the training tracks: steady noise"),
            ("", "silent"),
        ]
    assert "2 of 2 tracks got no answer, or only a best guess" in command.stderr


def test_a_plugin_can_be_the_sound_check(tmp_path):
    class Clipping(TrackFeature):
        name = "heavy_clipping"

        def extract(self, signal):
            return 5 * np.mean(np.abs(signal.samples) >= 0.99)

    extraction = {"type": "extraction", "features": "mfcc", "sound_checks": "heavy_clipping"}
    file = train(tmp_path, extraction, plugins=[Clipping])
    model = amuse_py.load_model(file, plugins=[Clipping])
    sounds = MUSIC, np.clip(30 * MUSIC, -1, 1), ODD["noise"][0], 0 * MUSIC
    flags = [model.predict_samples(each, RATE)["flags"][0].as_py() for each in sounds]
    assert [flag.removeprefix("unlike the training tracks: ") for flag in flags] == [
        *("", "heavy clipping", "its features are far from theirs", "silent")
    ]


@pytest.mark.parametrize("count", [10, 100, 2000])
def test_the_limit_keeps_new_rows_of_the_same_kind_and_refuses_others(count):
    rng, shares = np.random.default_rng(0), []
    for _ in range(1 + 100 // count):
        model = amuse_py.fit(rng.normal(size=(count, 50)), np.arange(count) % 2, classifier="knn")
        new = rng.normal(size=(300, 50))
        shares.append([model.predict(rows).withheld.mean() for rows in (new, new + 5)])
    assert np.mean(shares, axis=0) == pytest.approx([0.015, 1], abs=0.015)


def test_a_small_class_of_its_own_sound_is_familiar():
    rng, labels = np.random.default_rng(0), np.r_[np.arange(400) % 2, [2] * 4]
    model = amuse_py.fit(rng.normal(size=(404, 50)) + 6 * (labels == 2)[:, None], labels)
    assert model.predict(rng.normal(size=(20, 50)) + 6).labels == [2] * 20
    assert model.predict(rng.normal(size=(20, 50)) - 6).withheld.all()


def test_solo_singing_and_a_beat_are_no_speech():
    paths = sorted(reference("stems").glob("*/vocals.flac"))
    paths.append(reference("genres") / "audio/electronic/electronic_001.ogg")
    assert amuse_py.vectorize(paths, "non_music", cache=None).values[:, -1].max() < 0.5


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


@pytest.mark.parametrize("key", ["mean", "points", "spacing", "limits"])
def test_a_damaged_sample_of_the_training_rows_is_refused(default_model, tmp_path, key):
    content = read_state(default_model)
    content["novelty"]["neighbourhood"][key] = content["novelty"]["neighbourhood"][key][..., 1:]
    write_state(tmp_path / "m.amuse", content)
    with pytest.raises(amuse_py.InvalidInputError, match="not a usable model"):
        amuse_py.load_model(tmp_path / "m.amuse")


def test_a_model_of_format_2_keeps_its_scores_and_its_refusals():
    """The scores are those that its release gave, which estimated bands by the sample rate."""
    note = plucked(345, 2, 99)
    low = note.resampled(11025)
    sounds = note, low, low.resampled(44100), noise(2)
    stored = ROOT / "tests/fixtures/retired/limits.amuse"
    rows = [predict(stored, audio.samples, audio.rate)[0] for audio in sounds]
    scores = [row["score_high"] for row in rows]
    assert scores == pytest.approx([0.507236, 0.433683, 0.043718, 0.999838], abs=1e-4)
    assert [row["predicted"] for row in rows] == ["high", "high", "", ""]
    assert rows[2]["flags"].endswith("far from theirs")
    assert rows[3]["flags"].endswith("steady noise")


def test_a_small_part_of_a_window_across_a_silence_joins_its_neighbour(window_model):
    song = np.r_[MUSIC[: round(2.2 * RATE)], np.zeros(RATE), plucked(2100, 2).samples[0]]
    rows = predict(window_model, song, windows=True)
    times = np.array([(row["start"], row["end"]) for row in rows])
    assert times == pytest.approx(np.array([(0, 2.2), (2.2, 3.2), (3.2, 5)]), abs=1e-3)
