import tracemalloc

import numpy as np

from amuse_py.plugin import Signal
from amuse_py_features import representations
from amuse_py_features.sets import All
from tests.audio.encoding import music


def all_features(audio):
    signal = Signal(audio, audio.rate, 1, 1)
    return {feature: feature.of(signal).values for feature in All().expanded()}, signal


def test_a_long_track_gives_the_same_values_and_keeps_no_spectrum(monkeypatch):
    audio = music(8, 22050, 1)
    expected, _ = all_features(audio)
    monkeypatch.setattr(representations, "KEPT_SAMPLES", 250_000)
    monkeypatch.setattr(representations, "PIECE_FRAMES", 37)
    tracemalloc.start()
    found, _signal = all_features(audio)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    for feature, values in expected.items():
        scale = np.abs(values).max()
        np.testing.assert_allclose(found[feature], values, atol=1e-4 * scale, err_msg=feature.name)
    assert kept < 3 * audio.samples.nbytes
