import math

import numpy as np
import pytest

from amuse_py.plugin import Audio
from amuse_py_separation.measures import Sdr, SiSdr, SiSdrImprovement
from amuse_py_separation.oracles import IdealComponents, IdealMask, Mixture
from tests.plugins.separation.music import band, gain_db, mixed
from tests.support import RATE, noise, silence, tone

TRUE, OTHER = tone(440), tone(1000)  # Orthogonal, and equally loud.
MIXTURE = mixed(TRUE, OTHER)


def scores(samples, reference=TRUE):
    stem = Audio(samples, RATE)
    return [each.score(stem, reference, MIXTURE) for each in (SiSdr(), SiSdrImprovement(), Sdr())]


def test_an_error_of_a_tenth_is_20_db_whatever_the_offset():
    assert scores(TRUE.samples + OTHER.samples / 10 + 0.3) == pytest.approx([20] * 3, abs=1e-3)


def test_only_plain_sdr_minds_the_gain():
    assert scores(TRUE.samples / 2) == pytest.approx([100, 100, 6.0206], abs=1e-3)


def test_the_improvement_is_over_the_mixture():
    mixture = mixed(TRUE, OTHER, OTHER)
    assert gain_db(MIXTURE, TRUE, mixture) == pytest.approx(6.0206, abs=1e-3)


def test_a_silent_estimate_gets_the_floor():
    assert scores(silence().samples) == pytest.approx([-30] * 3, abs=1e-3)


def test_a_silent_reference_has_no_score():
    assert all(
        map(math.isnan, scores(TRUE.samples, silence()) + scores(silence().samples, silence()))
    )


def test_every_channel_counts_and_mono_references_fit_stereo_stems():
    stereo = Audio(np.vstack([TRUE.samples, TRUE.samples]), RATE)
    half_wrong = np.vstack([TRUE.samples, MIXTURE.samples])
    assert scores(half_wrong, stereo)[0] == pytest.approx(3.0103, abs=1e-3)
    assert scores(half_wrong)[0] == pytest.approx(6.0206, abs=1e-3)


def estimate(oracle, audio, reference):
    return oracle.separate(audio, {"stem": reference}, np.random.default_rng(0))["stem"]


def test_the_oracles_rank_as_they_should():
    mixture, drums, _ = band()
    nothing, components, mask = (
        gain_db(estimate(oracle, mixture, drums), drums, mixture)
        for oracle in (Mixture(), IdealComponents(), IdealMask())
    )
    assert nothing == 0
    assert 8 < components < mask


def test_the_ideal_mask_is_a_ratio_of_magnitudes():
    stem = estimate(IdealMask(), noise(sd=0.4), noise(sd=0.1))
    np.testing.assert_allclose(stem.samples, noise(sd=0.1).samples, atol=1e-6)


@pytest.mark.parametrize("oracle", [IdealMask(), IdealComponents()], ids=lambda each: each.name)
@pytest.mark.parametrize("audio", [noise(0.2, channels=2), noise(1 / RATE), silence(0.2)])
def test_a_silent_reference_gets_a_silent_stem(oracle, audio):
    stem = estimate(oracle, audio, silence(audio.seconds))
    assert stem.samples.shape == audio.samples.shape
    assert not stem.samples.any()
