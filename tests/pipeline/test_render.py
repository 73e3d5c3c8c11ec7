import warnings

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.audio import loading
from amuse_py.audio.decoding import DecodedAudio
from amuse_py.audio.lazy import LazyAudio
from amuse_py.data.dataset import LoadOptions, Track
from amuse_py.pipeline import vectorize
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.pipeline.render import TrackRenderer, read_track
from amuse_py.plugin import Audio
from tests.audio.encoding import music, sample_file, written
from tests.support import RATE, tone

RMS = {"type": "extraction", "features": "rms"}


@pytest.mark.parametrize(
    ("keys", "steps"),
    [({}, [{"type": "degradation", "apply": {"name": "noise", "snr": 10}}]), ({"mono": True}, [])],
)
def test_channels_that_cancel_are_heard_and_flagged_whatever_follows(run, tmp_path, keys, steps):
    left = tone(440).samples[0]
    for name, right in ("antiphase", -left), ("inphase", left):
        soundfile.write(tmp_path / f"{name}.wav", np.c_[left, right], RATE)
    results = run({"type": "dataset", "folder": tmp_path, **keys}, *steps, RMS)
    levels = results["extraction/vectors"]["rms_mean"].to_pylist()
    assert levels == pytest.approx([0.35, 0.35], abs=0.02)
    (flagged,) = results.record["flags"]
    assert flagged["path"] == "antiphase.wav"
    assert "cancel" in flagged["flags"][0]


def write_framed(path, middle, edges):
    parts = tone(edges, 2), tone(middle, 0.5), tone(edges, 2)
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, np.hstack([part.samples[0] for part in parts]), RATE)


def test_an_excerpt_is_the_middle_and_keeps_the_times_of_the_file(run, tmp_path):
    write_framed(tmp_path / "songs/song.wav", 2000, 200)
    vectors = run(
        {"type": "dataset", "folder": tmp_path / "songs", "excerpt": {"seconds": 0.5}},
        {"type": "extraction", "features": "spectral_centroid"},
        {"type": "processing", "window": {"seconds": 0.25}, "statistics": "mean"},
    )["processing/vectors"]
    assert vectors["start"].to_pylist() == pytest.approx([2, 2.25])
    assert vectors["spectral_centroid_mean"].to_pylist() == pytest.approx([2000, 2000], rel=0.1)


@pytest.mark.parametrize("short", [1 << 22, 0])
@pytest.mark.parametrize(
    ("before", "inside", "after", "hiss"),
    [(0, 0, 20, 0), (20, 0, 0, 0), (0, 20, 0, 0), (0, 0, 5, 0), (0, 0, 20, 1e-3)],
)
def test_an_excerpt_whose_middle_is_silent_is_that_of_the_sound(
    tmp_path, monkeypatch, short, before, inside, after, hiss
):
    monkeypatch.setattr(loading, "IN_MEMORY_SAMPLES", short)
    sound = np.random.default_rng(0).uniform(0.2, 0.5, 6 * RATE).astype(np.float32)
    sound[::2] *= -1
    quiet = np.random.default_rng(1).normal(0, hiss, 20 * RATE).astype(np.float32)
    lead, gap, tail = (quiet[: seconds * RATE] for seconds in (before, inside, after))
    samples = np.r_[lead, sound[: 3 * RATE], gap, sound[3 * RATE :], tail]
    soundfile.write(path := tmp_path / "song.wav", np.c_[samples, samples], RATE, "FLOAT")
    spec = CopySpec(LoadOptions(excerpt=loading.Excerpt(seconds=2)))
    for given in None, DecodedAudio(Audio(samples, RATE)):
        loaded = TrackRenderer(Track("song", (str(path),)), "", [], given).loaded(spec)
        assert loaded.start == pytest.approx(before + 2)
        heard = loaded.audio.samples[0]
        assert np.array_equal(heard[heard != 0], sound[2 * RATE : 4 * RATE])


def test_a_song_with_a_short_pause_is_read_only_in_its_middle(tmp_path):
    samples = tone(440, 30).samples[0].copy()
    samples[15 * RATE : 15 * RATE + RATE // 2], samples[RATE] = 0, np.nan
    soundfile.write(path := tmp_path / "song.wav", samples, RATE, "FLOAT")
    assert read_track(Track("song", (str(path),)), loading.Excerpt(seconds=10)).start == 10


def test_a_model_takes_the_excerpt_that_it_learnt_from(run, table, tmp_path):
    write_framed(song := tmp_path / "songs/song.wav", 2000, 200)
    results = run(
        {"type": "dataset", "table": table, "excerpt": {"seconds": 0.5}},
        {"type": "extraction", "features": "zero_crossing_rate"},
        {"type": "processing", "statistics": "mean"},
        {"type": "training", "classifier": "knn"},
        {"type": "dataset", "folder": song.parent},
        {"type": "classification"},
    )
    model = amuse_py.load_model(tmp_path / "out/training/model.amuse")
    for predictions in (
        results["classification/predictions"],
        model.predict(song),
        model.predict_samples(*amuse_py.read_audio(song)),
    ):
        assert predictions["score_high"].to_pylist() == pytest.approx([1], abs=0.1)


@pytest.mark.parametrize("kept", [1 << 20, 0])
@pytest.mark.parametrize("window", [None, {"seconds": 3, "hop_seconds": 2}])
def test_a_track_that_stays_in_its_file_gives_the_vectors_of_its_samples(
    run, tmp_path, monkeypatch, kept, window
):
    monkeypatch.setattr(loading, "IN_MEMORY_SAMPLES", 0)
    monkeypatch.setattr(loading, "KEPT_MIX_SAMPLES", kept)
    (path := tmp_path / "song.flac").write_bytes(written(music(), "FLAC"))
    features = ["mfcc", "rms", "tuning"]
    table = run(
        {"type": "dataset", "folder": tmp_path},
        {"type": "extraction", "features": features},
        {"type": "processing", "window": window},
    )["processing/vectors"]
    expected = amuse_py.extract(*amuse_py.read_audio(path), features, window=window)
    found = np.array([table[name] for name in expected.columns]).T
    np.testing.assert_allclose(found, expected.values, rtol=1e-4, atol=1e-3)


def test_read_audio_takes_bytes_and_a_part():
    data = written(music(), "WAV", "FLOAT")
    samples, rate = amuse_py.read_audio(data, 5, 6)
    np.testing.assert_array_equal(samples, music().cut(5, 6).samples)
    assert (rate, samples.flags.writeable) == (16000, True)
    with pytest.raises(amuse_py.InvalidInputError, match="cannot run from 6 s to 5 s"):
        amuse_py.read_audio(data, 6, 5)


@pytest.mark.parametrize("kept", [1 << 20, 0])
def test_classifying_a_long_track_never_loads_all_its_samples(
    run, table, tmp_path, monkeypatch, kept
):
    run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": ["rms", "tempo"]},
        {"type": "processing", "window": {"seconds": 0.5}},
        {"type": "training"},
    )
    model = amuse_py.load_model(tmp_path / "out/training/model.amuse")
    (path := tmp_path / "song.flac").write_bytes(written(music(), "FLAC"))
    monkeypatch.setattr(loading, "IN_MEMORY_SAMPLES", 0)
    monkeypatch.setattr(loading, "KEPT_MIX_SAMPLES", kept)
    monkeypatch.setattr(vectorize, "SECTIONED_SECONDS", 1)
    monkeypatch.setattr(LazyAudio, "samples", property(lambda _: pytest.fail("all was loaded")))
    with warnings.catch_warnings(action="ignore"):
        assert len(model.predict(path, windows=True)) == 16


def test_a_folder_scan_takes_the_rarer_formats(run, tmp_path):
    kinds = {"w64": "W64 PCM_16", "tta": "tta tta", "ac3": "ac3 ac3", "m4b": "ipod aac"}
    for suffix, kind in (kinds | {"3gp": "3gp aac"}).items():
        (tmp_path / f"song.{suffix}").write_bytes(sample_file(kind))
    vectors = run({"type": "dataset", "folder": tmp_path}, RMS)["extraction/vectors"]
    assert vectors["rms_mean"].to_pylist() == pytest.approx([0.21] * 5, abs=0.01)
