import subprocess
import sys

import librosa
import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Audio, EventFeature, FrameFeature, Signal
from amuse_py_features import representations
from amuse_py_features.common import Common, Mfcc, Onsets, SpectralRolloff, Tempo
from tests.benchmarks.peer_features import librosa_common
from tests.support import RATE, noise, reference, silence, tone


def clicks(bpm, seconds=12):
    samples = np.zeros(seconds * RATE)
    click = noise(0.02).samples[0] * np.exp(-np.arange(441) / 80)
    for time in np.arange(0.2, seconds - 0.1, 60 / bpm):
        samples[round(time * RATE) :][: len(click)] = click
    return Audio(samples, RATE)


def extracted(audio, **grid):
    signal = Signal(audio, RATE, 2048, 512)
    return {feature.name: feature.of(signal) for feature in Common(**grid).expanded()}


def assert_like_librosa(audio, frame, hop):
    expected = librosa_common(audio.samples[0], audio.rate, frame, hop)
    actual = extracted(audio, sample_rate=audio.rate, frame=frame, hop=hop)
    assert actual.pop("onsets").times == pytest.approx(expected.pop("onsets"))
    # Rounding may move a roll-off by one bin.
    moved = actual.pop("spectral_rolloff").values[:, 0] - expected.pop("spectral_rolloff")[0]
    assert np.abs(moved).max() < 1.01 * audio.rate / frame
    assert np.mean(np.abs(moved) > 0.01) < 0.02
    # Where a codec left nothing, a valley is the rounding noise of single precision.
    moved = actual.pop("spectral_contrast").values - expected.pop("spectral_contrast").T
    assert np.median(np.abs(moved[:, :6]), axis=0).max() < 1e-3
    assert np.abs(moved).mean(axis=0).max() < 0.3
    for name, values in expected.items():
        values = np.atleast_2d(values).T
        error = 1e-4 * np.abs(values).max()
        np.testing.assert_allclose(actual[name].values, values, atol=error, err_msg=name)


@pytest.mark.parametrize(
    ("rate", "frame", "hop"),
    [(22050, 2048, 512), (22050, 512, 512), (44100, 4096, 441), (16000, 401, 163)],
)
def test_values_are_librosas(rate, frame, hop):
    beat = clicks(100, 5).samples + noise(5, 0.002).samples + tone(440, 5, 0.05).samples
    beat[:, 30000:40000] = 0
    assert_like_librosa(Audio(beat, rate), frame, hop)


def test_values_are_librosas_on_music():
    path = min(reference("genres").rglob("*.ogg"))
    assert_like_librosa(decode(path).audio.mono().resampled(RATE).cut(0, 12), 2048, 512)


def test_parameters_are_librosas():
    audio = noise()
    samples = audio.samples[0]
    rolloff = librosa.feature.spectral_rolloff(y=samples, roll_percent=0.3)
    np.testing.assert_allclose(SpectralRolloff(fraction=0.3).of(audio).values, rolloff.T, atol=11)
    mfcc = librosa.feature.mfcc(y=samples, n_mfcc=20, n_mels=40)
    actual = Mfcc(coefficients=19, bands=40, skip=1).of(audio).values
    np.testing.assert_allclose(actual, mfcc[1:].T, atol=1e-3)


def test_more_coefficients_than_bands_are_refused():
    with pytest.raises(ValidationError, match="10 bands cannot give 13"):
        Mfcc(bands=10)


def test_the_set_has_82_columns():
    def width(feature):
        per_column = 2 if isinstance(feature, FrameFeature) else 1
        return 1 if isinstance(feature, EventFeature) else per_column * len(feature.columns())

    assert sum(map(width, Common().expanded())) == 82


@pytest.mark.parametrize("bpm", [*range(60, 201, 10), 97, 133, 178, 191])
def test_tempo_of_a_click_track(bpm):
    tempo = Tempo().of(clicks(bpm)).values.item()
    assert min(abs(tempo * factor / bpm - 1) for factor in (0.5, 1, 2)) < 0.04


def test_onsets_and_tempo_do_not_depend_on_the_level():
    quiet = clicks(100)
    loud = Audio(quiet.samples * 32, RATE)
    assert Onsets().of(loud).times == pytest.approx(np.arange(0.2, 11.9, 0.6), abs=0.04)
    assert Onsets().of(quiet).times == pytest.approx(Onsets().of(loud).times)
    assert Tempo().of(quiet).values == Tempo().of(loud).values


def test_silence_gives_the_documented_values():
    actual = extracted(silence())
    assert len(actual.pop("onsets")) == 0
    assert actual.pop("spectral_flatness").values == pytest.approx(1, abs=1e-4)
    assert actual.pop("mfcc").values[0] == pytest.approx([-100 * 128**0.5] + [0] * 12, abs=1e-2)
    assert not any(frames.values.any() for frames in actual.values())


@pytest.mark.parametrize("length", [1, 100, 3000])
@pytest.mark.parametrize(
    "grid", [{}, {"sample_rate": 1000}, {"frame": 16, "hop": 50}, {"frame": 33, "hop": 200_000}]
)
def test_short_clips_and_odd_grids_give_finite_values(length, grid):
    for frames in extracted(noise(length / RATE), **grid).values():
        assert np.isfinite(frames.values).all()


def test_a_long_track_keeps_no_spectrum_and_gives_the_same_values(monkeypatch):
    expected = extracted(noise(4))
    monkeypatch.setattr(representations, "KEPT_SAMPLES", 0)
    signal = Signal(noise(4), RATE, 2048, 512)
    for feature in Common().expanded():
        assert np.array_equal(feature.of(signal).values, expected[feature.name].values)
    assert not isinstance(representations.tiles(signal), list)


@pytest.mark.parametrize(("frame", "hop"), [(16, 5), (512, 700), (1000, 250), (8192, 512)])
def test_spectrum_is_librosas(frame, hop):
    audio = noise(2)
    expected = np.abs(librosa.stft(audio.samples[0], n_fft=frame, hop_length=hop)).T
    actual = representations.spectrum(Signal(audio, RATE, frame, hop))
    np.testing.assert_allclose(actual, expected, atol=1e-5 * expected.max())


def test_extraction_leaves_the_slow_imports_alone():
    script = """
import sys
from amuse_py.plugin import Audio
from amuse_py_features.common import Common
assert "numba" not in sys.modules
for feature in Common().expanded():
    feature.of(Audio([0.5] * 9000, 22050))
assert not {"librosa", "scipy.signal", "scipy.stats"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
