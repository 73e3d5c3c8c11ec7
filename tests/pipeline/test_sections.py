import numpy as np
import pytest

import amuse_py
from amuse_py.pipeline import sections, vectorize
from amuse_py.plugin import Audio
from tests.audio.encoding import music
from tests.support import noise


@pytest.mark.parametrize("rate", [22050, 44100])
@pytest.mark.parametrize("window", [{"seconds": 1}, {"seconds": 4.5, "hop_seconds": 0.7}])
def test_windows_of_a_long_track_are_those_of_the_whole(monkeypatch, rate, window):
    # The hiss keeps the mel bands off their floor, which lies 80 dB below a section's maximum.
    audio = Audio(music(20, rate).samples + noise(20, 0.03, 2, rate).samples, rate)
    features = ["mfcc", "rms", "low_energy", "spectral_flux", "tempo"]
    expected = amuse_py.extract(audio.samples, rate, features, window=window)
    lengths = []

    def noted(*arguments):
        for part in sections.sections(*arguments):
            lengths.append(part[1].seconds)
            yield part

    monkeypatch.setattr(vectorize, "SECTIONED_SECONDS", 10)
    monkeypatch.setattr(vectorize, "sections", noted)
    monkeypatch.setattr(sections, "SECTION", 3)
    monkeypatch.setattr(sections, "MARGIN", 1.5)
    found = amuse_py.extract(audio.samples, rate, features, window=window)
    np.testing.assert_array_equal(found.spans, expected.spans)
    np.testing.assert_allclose(found.values, expected.values, rtol=1e-3, atol=1e-3)
    assert len(lengths) > 4
    assert max(lengths) < 12
