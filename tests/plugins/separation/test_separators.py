"""What every separator promises, and what `hpss` and `learned_mask` add."""

import librosa
import numpy as np
import pytest
import scipy.ndimage

from amuse_py.plugin import AmuseError, Audio
from amuse_py_separation import learned_mask
from amuse_py_separation.hpss import Hpss, running_median
from amuse_py_separation.learned_mask import LearnedMask
from amuse_py_separation.nmf import Nmf
from amuse_py_separation.stft import Grid
from tests.plugins.separation.music import band, gain_db, separated
from tests.support import noise, reference, silence

SEPARATORS = [
    Hpss(),
    LearnedMask(),
    Nmf(warm_up=4, iterations=4),
    Nmf(warm_up=4, iterations=4, cost="itakura_saito", mode="semi_supervised", mask_power=2),
    Nmf(warm_up=4, iterations=4, cost="euclidean", mode="supervised", labels="hard"),
]
every_separator = pytest.mark.parametrize("separator", SEPARATORS, ids=lambda each: each.name)


@every_separator
@pytest.mark.parametrize(
    ("rate", "channels", "length"),
    [(22050, 1, 1), (44100, 2, 2), (8000, 1, 513), (48000, 6, 4000), (192000, 1, 9001), (7, 2, 30)],
)
def test_stems_have_the_form_of_the_input_and_sum_to_it(separator, rate, channels, length):
    audio = noise(length / rate, channels=channels, rate=rate)
    stems = separated(separator, audio)
    for stem in stems.values():
        assert (stem.rate, stem.samples.shape) == (rate, (channels, length))
        assert np.abs(stem.samples).max() < 1
    total = stems["drums"].samples + stems["harmonic"].samples
    np.testing.assert_allclose(total, audio.samples, atol=1e-6)


@every_separator
def test_silence_gives_silence(separator):
    assert not any(stem.samples.any() for stem in separated(separator, silence(0.3)).values())


@every_separator
@pytest.mark.parametrize("gain", [2.0**-70, 2.0**70])
def test_the_level_does_not_matter(separator, gain):
    audio = band()[0].cut(0, 1.5)
    usual = separated(separator, audio, "drums")["drums"].samples
    scaled = separated(separator, Audio(audio.samples * gain, audio.rate), "drums")["drums"]
    np.testing.assert_allclose(scaled.samples / gain, usual, atol=1e-4)


@every_separator
def test_an_unknown_source_is_named(separator):
    with pytest.raises(AmuseError, match="Did you mean 'drums'"):
        separated(separator, noise(0.1), "drum")


@pytest.mark.parametrize("separator", [Hpss(), LearnedMask(), Nmf()], ids=lambda each: each.name)
@pytest.mark.parametrize("rate", [16000, 22050, 48000])
def test_drums_are_found_at_any_rate_in_channels_that_cancel(separator, rate):
    mixture, drums = (
        Audio(audio.resampled(rate).samples * [[1], [-1]], rate) for audio in band()[:2]
    )
    assert gain_db(separated(separator, mixture, "drums")["drums"], drums, mixture) > 4


@pytest.mark.parametrize("grid", [Grid(256, 4), Grid(441, 2), Grid(1, 2), Grid(3, 4)])
@pytest.mark.parametrize("length", [1, 255, 256, 441, 881, 70_000])
def test_a_mask_of_ones_gives_back_the_audio(grid, length):
    audio = noise(length / 22050, channels=2)
    masks = np.array_split(np.ones((grid.count(audio), grid.bins), np.float32), 3)
    np.testing.assert_allclose(grid.filtered(audio, masks).samples, audio.samples, atol=1e-6)


@pytest.mark.parametrize("size", [2, 5, 31])
def test_running_medians_with_ties_are_scipys(size):
    values = np.random.default_rng(0).integers(9, size=(60, 150)).astype(np.float32)
    expected = scipy.ndimage.median_filter(values, (size, 1))[size // 2 :][: 61 - size]
    np.testing.assert_array_equal(running_median(values, size), expected)


@pytest.mark.parametrize(
    ("hpss", "options"),
    [
        (Hpss(), {}),
        (
            Hpss(frame=128, time_kernel=12, frequency_kernel=7, power=1),
            {"n_fft": 128, "kernel_size": (12, 7), "power": 1},
        ),
    ],
)
def test_hpss_gives_librosas_values(hpss, options):
    samples = np.vstack([audio.cut(0, 1.6).samples for audio in band()[:2]])
    stems = separated(hpss, Audio(samples, 22050))
    harmonic, drums = librosa.effects.hpss(samples, **options)
    np.testing.assert_allclose(stems["drums"].samples, drums, atol=1e-5)
    np.testing.assert_allclose(stems["harmonic"].samples, harmonic, atol=1e-5)


@pytest.mark.parametrize("separator", [LearnedMask(), Nmf()], ids=lambda each: each.name)
def test_an_absent_source_is_exactly_silent(separator):
    _, drums, rest = band()
    stems = separated(separator, rest)
    assert not stems["drums"].samples.any()
    np.testing.assert_array_equal(stems["harmonic"].samples, rest.samples)
    assert not separated(separator, drums)["harmonic"].samples.any()


def test_the_learned_masks_blocks_leave_no_seam(monkeypatch):
    audio = Audio(np.tile(band()[0].samples, 3) * np.linspace(0.1, 1, 12 * 22050), 22050)
    whole = separated(LearnedMask(), audio)["drums"].samples
    monkeypatch.setattr(learned_mask, "BLOCK", 320)
    np.testing.assert_allclose(separated(LearnedMask(), audio)["drums"].samples, whole, atol=1e-5)


def test_the_learned_mask_beats_hpss_on_real_songs(host):
    gains = []
    for folder in reference("stems").glob("*/"):
        mixture, drums = (host.read_audio(folder / f"{n}.flac") for n in ("mixture", "drums"))
        stems = (separated(method, mixture, "drums")["drums"] for method in (LearnedMask(), Hpss()))
        gains.append([gain_db(stem, drums, mixture) for stem in stems])
    learned, filtered = np.median(gains, axis=0)
    assert len(gains) == 9
    assert learned > filtered + 3
