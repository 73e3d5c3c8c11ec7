"""Each feature gives what a direct call of librosa gives."""

import subprocess
import sys
from operator import attrgetter

import librosa
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import amuse_py
from amuse_py.plugin.checks.contract import melody
from amuse_py_librosa.functions import FEATURES
from tests.support import RATE, noise, tone

MUSIC = melody(3).samples[0]
PITCHES = {"fmin": librosa.note_to_hz("C2"), "fmax": librosa.note_to_hz("C7")}
REQUIRED = {"yin": PITCHES, "pyin": PITCHES, "chroma_vqt": {"intervals": "equal"}}


def frames(name, samples=MUSIC, rate=RATE, step=None, **parameters):
    feature = {"name": f"librosa.{name}", **parameters}
    (found,) = amuse_py.extract_frames(samples, rate, feature, **step or {}).values()
    return found


def test_every_function_of_audio_in_librosa_feature_is_offered():
    others = {"delta", "stack_memory", "inverse"}
    # These came with librosa 1, which Python 3.11 cannot install.
    others |= {"hybrid_tempogram", "logfrequency_spectrogram", "metrogram", "pitch_spectrogram"}
    assert set(librosa.feature.__all__) - others <= {feature.__name__ for feature in FEATURES}


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.name)
def test_defaults_are_librosas(feature):
    name = feature.__name__
    expected = attrgetter(feature.function)(librosa)(y=MUSIC, **REQUIRED.get(name, {}))
    found = frames(name)
    if found.columns:
        expected = np.atleast_2d(expected).T
        assert_allclose(
            found.values, abs(expected) if expected.dtype.kind == "c" else expected, 1e-6
        )
    else:
        events = expected[1] if name == "beat_track" else expected
        assert len(events) > 2
        assert_allclose(found.times, librosa.frames_to_time(events))


def test_the_grid_comes_from_the_step_unless_librosas_names_override_it():
    samples = librosa.resample(MUSIC, orig_sr=RATE, target_sr=16_000)
    given = {"sr": 16_000, "n_fft": 512, "hop_length": 160}
    expected = librosa.feature.mfcc(y=samples, n_mfcc=13, n_mels=40, **given).T
    for found in (
        frames(
            "mfcc", step={"sample_rate": 16_000, "frame": 512, "hop": 160}, n_mfcc=13, n_mels=40
        ),
        frames("mfcc", step={"hop": 1000}, n_mfcc=13, n_mels=40, **given),
    ):
        assert_allclose(found.values, expected, atol=1e-3)
        assert_allclose(found.times, np.arange(301) / 100)


def test_a_file_gives_the_numbers_of_librosa_load(tmp_path):
    soundfile.write(tmp_path / "a.wav", melody(1, 44_100, channels=2).samples.T, 44_100)
    expected = librosa.feature.spectral_centroid(y=librosa.load(tmp_path / "a.wav")[0])
    found = frames("spectral_centroid", *amuse_py.read_audio(tmp_path / "a.wav"))
    assert_allclose(found.values, expected.T, rtol=1e-4)


def test_null_is_passed_on():
    expected = librosa.feature.chroma_stft(y=MUSIC, norm=None, tuning=0).T
    assert_array_equal(frames("chroma_stft", norm=None, tuning=0).values, expected)


def test_frames_that_are_not_centred_keep_their_true_times():
    found = frames("rms", center=False)
    assert_allclose(found.times, (1024 + 512 * np.arange(len(found.times))) / RATE)
    assert len(frames("rms", MUSIC[:5], center=False).times) == 1


def test_pyin_has_no_pitch_where_there_is_none():
    found = frames("pyin", np.hstack([tone(220, 0.5).samples, noise(0.5).samples * 0]))
    assert found.values[10, :2] == pytest.approx([220, 1], rel=0.01)
    assert np.isnan(found.values[-3, 0])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"n_band": 4}, "Did you mean 'n_bands'"), ({"n_bands": 9}, "exceeds Nyquist")],
)
def test_wrong_parameters_are_refused_before_the_run(run, table, parameters, message):
    features = {"name": "librosa.spectral_contrast", **parameters}
    with pytest.raises(amuse_py.InvalidInputError, match=message):
        run(
            {"type": "dataset", "table": table},
            {"type": "extraction", "features": features},
            {"type": "training"},
        )


def test_listing_the_features_does_not_import_librosa():
    script = "import sys; sys.modules['librosa'] = None; from amuse_py.cli import main; main()"
    line = [sys.executable, "-c", script, "list", "feature"]
    assert "librosa.pyin" in subprocess.run(line, check=True, capture_output=True, text=True).stdout
