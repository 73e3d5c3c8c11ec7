import io

import numpy as np
import pytest
import scipy.special
from pydantic import ValidationError
from sklearn.decomposition import non_negative_factorization

from amuse_py.audio.decoding import decode
from amuse_py.plugin import AmuseError, Audio, StateError, read_state, write_state
from amuse_py_separation import nmf
from amuse_py_separation.components import describe
from amuse_py_separation.factorisation import QUIETEST, Factoriser, Factors
from amuse_py_separation.nmf import Nmf
from amuse_py_separation.stems import bundled_weights
from amuse_py_separation.stft import Grid
from tests.plugins.separation.music import band, gain_db, mixed, played, separated, sounds
from tests.support import RATE, reference, silence

DIVERGENCES = {
    "kullback_leibler": (1, scipy.special.kl_div),
    "euclidean": (2, lambda v, model: (v - model) ** 2),
    "itakura_saito": (0, lambda v, model: v / model - np.log(v / model) - 1),
}


def by_scikit_learn(audio, cost, iterations):
    """Magnitudes, a start, and scikit-learn's model of them from that start."""
    grid = Factoriser().grid(RATE)
    magnitudes = grid.magnitudes(audio, 0, grid.count(audio))
    start = Factoriser().start(magnitudes, np.random.default_rng(0))
    gains, spectra, _ = non_negative_factorization(
        magnitudes / magnitudes.mean() + QUIETEST,
        start.gains.copy(),
        start.spectra.copy(),
        init="custom",
        solver="mu",
        beta_loss=DIVERGENCES[cost][0],
        max_iter=iterations,
        tol=0,
    )
    return magnitudes, start, gains @ spectra


@pytest.mark.parametrize("cost", ["kullback_leibler", "euclidean"])
def test_plain_updates_are_scikit_learns(cost):
    magnitudes, start, expected = by_scikit_learn(band()[0], cost, 10)
    factors = Factoriser(cost=cost, warm_up=0, iterations=10, acceleration=1).improved(
        magnitudes, start
    )
    np.testing.assert_allclose(factors.gains @ factors.spectra, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("cost", DIVERGENCES)
def test_the_defaults_fit_as_well_as_100_plain_updates(cost):
    song = decode(reference("stems", "MusicDelta_Beatles", "mixture.flac")).audio
    magnitudes, start, plain = by_scikit_learn(song, cost, 100)
    factors = Factoriser(cost=cost).improved(magnitudes, start)
    target, divergence = magnitudes / magnitudes.mean() + QUIETEST, DIVERGENCES[cost][1]
    assert (
        divergence(target, factors.gains @ factors.spectra).sum() <= divergence(target, plain).sum()
    )


def test_fixed_spectra_keep_their_shape_and_explain_their_sounds():
    rng = np.random.default_rng(0)
    spectra, gains = rng.random((3, 50), np.float32) ** 4, rng.random((40, 3), np.float32)
    factors = Factoriser(iterations=300).factorise(gains @ spectra, rng, spectra, free=False)
    np.testing.assert_allclose(factors.spectra, spectra / spectra.mean(axis=1)[:, None], atol=1e-5)
    for found, true in zip(factors.gains.T, gains.T, strict=True):
        assert np.corrcoef(found, true)[0, 1] > 0.999


def test_a_component_is_described_alike_at_any_rate():
    def described(rate):
        grid = Grid.lasting(0.04, rate, 2)
        hertz = np.arange(grid.bins) * rate / grid.frame
        spectrum = np.exp(3 * np.cos(2 * np.pi * hertz / 440) - hertz / 900)
        gains = np.exp(-(np.arange(200) % 25) / 6)
        return describe(Factors(gains[:, None], spectrum[None]), grid, rate)

    np.testing.assert_allclose(described(48000), described(22050), atol=1e-3)


@pytest.mark.parametrize("name", ["piano", "trumpet", "saxophone"])
@pytest.mark.parametrize("mode", ["blind", "semi_supervised"])
def test_instruments_are_found(name, mode):
    own = played(sounds(name)[3:8], 0.8)
    mixture = mixed(own, played(sounds("cello"), 1.1), band()[1])
    assert gain_db(separated(Nmf(mode=mode), mixture, name)[name], own, mixture) > 3


@pytest.mark.parametrize(
    "options",
    [
        {"window_ms": 20, "components": 10},
        {"window_ms": 30, "components": 30, "labels": "hard"},
        {"cost": "euclidean", "mask_power": 2},
        {"cost": "itakura_saito"},
        {"mode": "supervised", "dictionary": "drums"},
        {"mode": "semi_supervised", "dictionary": "drums"},
        {"segment_seconds": 2},
    ],
    ids=str,
)
def test_every_option_finds_the_drums(options):
    mixture, drums, _ = band()
    assert gain_db(separated(Nmf(**options), mixture, "drums")["drums"], drums, mixture) > 3


def test_a_stem_depends_on_the_seed_and_not_on_the_other_sources():
    together = separated(Nmf(), band()[0])["drums"].samples
    np.testing.assert_array_equal(separated(Nmf(), band()[0], "drums")["drums"].samples, together)
    assert (separated(Nmf(), band()[0], "drums", seed=1)["drums"].samples != together).any()


def test_drums_alone_hold_no_instrument():
    stems = separated(Nmf(), band()[1], "piano", "trumpet", "saxophone")
    assert not any(stem.samples.any() for stem in stems.values())


def test_a_dictionary_is_checked():
    assert Nmf(mode="supervised", dictionary="piano").sources(None) == ["piano"]
    with pytest.raises(AmuseError, match="Did you mean 'piano'"):
        Nmf(mode="semi_supervised", dictionary="pianos").sources(None)
    with pytest.raises(ValidationError, match="needs `mode`"):
        Nmf(dictionary="piano")


def whistle(hertz):
    """A sound unlike any in the bank: odd partials with a fast tremolo."""
    time = np.arange(RATE) / RATE
    partials = sum(np.sin(2 * np.pi * order * hertz * time) / order for order in (1, 3, 5))
    return Audio(partials * (1.2 + np.sin(2 * np.pi * 7 * time)) * np.hanning(RATE) ** 0.2, RATE)


def test_a_new_instrument_is_learned_stored_and_separated(monkeypatch):
    monkeypatch.setattr(nmf, "MIXTURES", 25)
    examples = (("whistle", whistle(hertz).resampled(32000)) for hertz in range(300, 900, 50))
    file = io.BytesIO()
    write_state(file, Nmf().learn(examples, np.random.default_rng(0)))
    state = read_state(file)
    Nmf().check(state)
    own = played([whistle(hertz) for hertz in (420, 570, 730)], 1)
    mixture = mixed(own, band()[0])
    assert {"whistle", "drums", "piano"} <= set(Nmf().sources(state))
    assert gain_db(separated(Nmf(), mixture, state=state)["whistle"], own, mixture) > 8
    fixed = separated(Nmf(mode="supervised"), mixture, "whistle", state=state)["whistle"]
    assert gain_db(fixed, own, mixture) > 3


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "needs examples"),
        ([("harmonic", whistle(400))], "needs examples"),
        ([("oboe", silence())], "'oboe' is silent"),
    ],
)
def test_useless_examples_are_refused(examples, message):
    with pytest.raises(AmuseError, match=message):
        Nmf().learn(examples, np.random.default_rng(0))


@pytest.mark.parametrize("key", ["mean", "scale", "support", "weights", "bias", "spectra"])
def test_damaged_state_is_refused(key):
    piano = bundled_weights(nmf.WEIGHTS)["sources"]["piano"]
    Nmf().check({"sources": {"oboe": piano}})
    with pytest.raises(StateError, match=f"'{key}'"):
        Nmf().check({"sources": {"oboe": piano | {key: piano[key][..., 1:]}}})
