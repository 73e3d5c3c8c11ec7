"""A window describes its own audio."""

import numpy as np
import pytest
import soundfile

import amuse_py
from tests.support import RATE, noise, plucked

PARTS = [plucked(220, 3).samples[0], 0.05 * plucked(700, 3, seed=1).samples[0]]


@pytest.mark.parametrize(
    "features", ["recommended", ["key", "chords"], ["tempo", "onsets", "beats"]]
)
def test_a_window_equals_its_audio_taken_alone(features):
    windows = amuse_py.extract(np.concatenate(PARTS), RATE, features, window={"seconds": 3})
    alone = np.vstack([amuse_py.extract(part, RATE, features).values for part in PARTS])
    assert windows.values == pytest.approx(alone, abs=1e-5)


def test_an_interval_limits_per_track_values_too():
    interval = {"name": "interval", "seconds": 3, "position": "end"}
    excerpt = amuse_py.extract(np.concatenate(PARTS), RATE, "bass_levels", apply=interval)
    assert excerpt.values == pytest.approx(amuse_py.extract(PARTS[1], RATE, "bass_levels").values)


@pytest.mark.parametrize(("scope", "expected"), [("window", [120, 90]), ("track", None)])
def test_the_tempo_of_the_whole_track_is_a_choice(run, tmp_path, scope, expected):
    clicks = noise(16, 0.01).samples[0].copy()
    clicks[(np.r_[np.arange(0, 8, 60 / 120), np.arange(8, 16, 60 / 90)] * RATE).astype(int)] = 1
    soundfile.write(tmp_path / "a.wav", clicks, RATE)
    results = run(
        {"type": "dataset", "folder": tmp_path},
        {"type": "extraction", "features": "tempo"},
        {"type": "processing", "window": {"seconds": 8}, "track_features": scope, "write": "csv"},
    )
    expected = expected or 2 * [amuse_py.extract(clicks, RATE, "tempo").values.item()]
    assert results["processing/vectors"]["tempo"].to_pylist() == pytest.approx(expected, rel=0.03)
