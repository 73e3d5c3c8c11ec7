"""Silence changes no vector, and music is not taken for silence."""

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.pipeline.silence import find_silence
from amuse_py.plugin import Audio
from tests.support import RATE, ROOT, noise, plucked, reference, tone

MUSIC = plucked(220, 6).samples[0]


def padded(samples, at, seconds=3, sd=0.0, offset=0.0):
    first = round(at * RATE)
    return np.r_[samples[:first], noise(seconds, sd).samples[0] + offset, samples[first:]]


def gaps(samples):
    return (find_silence(Audio(samples, RATE)).gaps / RATE).tolist()


@pytest.mark.parametrize("features", ["recommended", "common"])
@pytest.mark.parametrize("at", [0, 2.345, 6])
@pytest.mark.parametrize(("gain", "sd"), [(1, 0), (1, 2e-5), (0.01, 2e-5)])
def test_silence_changes_no_vector(features, at, gain, sd):
    plain = amuse_py.extract(gain * MUSIC, RATE, features).values
    values = amuse_py.extract(padded(gain * MUSIC, at, sd=sd), RATE, features).values
    assert values == pytest.approx(plain, rel=1e-2, abs=2e-2 if sd else 1e-6)


@pytest.mark.parametrize(("sd", "offset"), [(1e-3, 0), (0, -1 / 128), (3e-5, 1e-3)])
def test_hiss_and_a_constant_offset_are_silence(sd, offset):
    assert gaps(padded(MUSIC, 2, 1, sd, offset)) == [pytest.approx([2, 3], abs=1e-3)]


def test_windows_keep_the_times_of_the_file():
    samples = padded(padded(padded(MUSIC, 6), 3, 10), 0, 1)
    samples = padded(samples, 3, 5)
    plain, vectors = (
        amuse_py.extract(x, RATE, "rms", window={"seconds": 2}) for x in (MUSIC, samples)
    )
    assert vectors.spans == pytest.approx(np.array([[1, 3], [8, 20], [20, 22]]))
    assert np.array_equal(vectors.values, plain.values)


@pytest.mark.parametrize("bpm", [40, 60, 120])
def test_the_rests_of_a_rhythm_stay_but_not_a_break(bpm):
    beat = np.r_[noise(0.05).samples[0], np.zeros(round((60 / bpm - 0.05) * RATE))]
    bar = np.r_[np.tile(beat, 6), noise(0.05).samples[0]]
    assert gaps(bar) == []
    seconds = len(bar) / RATE
    assert gaps(np.r_[bar, np.zeros(5 * RATE), bar]) == [pytest.approx([seconds, seconds + 5])]


@pytest.mark.parametrize("gain", [1, 0.01, 1e-4])
def test_a_soft_held_note_is_no_silence_at_any_level(gain):
    assert gaps(gain * np.r_[MUSIC, tone(440, 2, 0.002).samples[0], MUSIC]) == []


def test_one_click_does_not_turn_quiet_music_into_silence():
    samples = 1e-4 * MUSIC
    samples[RATE : RATE + 100] = noise(1, 0.3).samples[0, :100]
    assert gaps(samples) == []


def test_a_silent_channel_is_no_silence():
    assert gaps(np.stack([0 * MUSIC, MUSIC])) == []


def test_quiet_classical_music_has_no_silence():
    for number in (1, 2, 3, 86, 93, 97):  # The last three have the collection's softest passages.
        samples, _ = soundfile.read(reference(f"genres/audio/classical/classical_{number:03}.ogg"))
        assert gaps(samples) == gaps(np.round(0.01 * samples * 2**15) / 2**15) == []


@pytest.mark.parametrize("sd", [0, 2e-5])
def test_a_track_without_sound_is_flagged(sd):
    with pytest.warns(UserWarning, match="silent"):
        vectors = amuse_py.extract(noise(2, sd).samples, RATE, "rms")
    assert vectors.spans.tolist() == [[0, 2]]


def test_stems_lose_the_silence_of_their_mixture(run, tmp_path):
    soundfile.write(tmp_path / "a.wav", padded(MUSIC, 2, 4), RATE, "FLOAT")
    results = run(
        {"type": "dataset", "folder": tmp_path},
        {"type": "separation", "method": "hpss"},
        {"type": "extraction", "features": "rms"},
        {"type": "processing", "window": {"seconds": 2}, "write": "csv"},
    )
    vectors = results["processing/vectors"].to_pydict()
    assert vectors["start"] == [0, 6, 8]
    assert min(vectors["drums.rms_mean"] + vectors["harmonic.rms_mean"]) > 0.005


def test_silence_can_be_kept(run, tmp_path):
    soundfile.write(tmp_path / "a.wav", padded(MUSIC, 6, 4), RATE, "FLOAT")
    results = run(
        {"type": "dataset", "folder": tmp_path},
        {"type": "extraction", "features": "rms"},
        {"type": "processing", "window": {"seconds": 2}, "keep_silence": True, "write": "csv"},
    )
    assert results["processing/vectors"]["rms_mean"].to_pylist()[4:] == [0]


@pytest.mark.parametrize("name", ["format1_recommended", "format1_forest"])
def test_stored_models_ignore_silence_too(name):
    model = amuse_py.load_model(ROOT / "tests" / "fixtures" / f"{name}.amuse")
    scores = [model.predict_samples(x, RATE)["score_low"] for x in (MUSIC, padded(MUSIC, 1, 10))]
    assert scores[0] == scores[1]


def test_a_long_stereo_file_loses_its_silence_block_by_block(tmp_path):
    song = np.tile(MUSIC, 9)
    for name, samples in ("a", song), ("b", padded(padded(song, 30, 40), 0, 7.77)):
        soundfile.write(tmp_path / f"{name}.wav", np.c_[samples, samples], RATE, "FLOAT")
    vectorizer = amuse_py.Vectorizer("mfcc", cache=None, jobs=1)
    plain, longer = vectorizer.transform(sorted(tmp_path.glob("*.wav")))
    assert longer == pytest.approx(plain, abs=1e-4)
