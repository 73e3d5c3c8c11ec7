"""musicnn gives its makers' values, and the set hears neither gain nor silence."""

import librosa
import numpy as np
import pytest

import amuse_py
from amuse_py.plugin import Audio
from amuse_py_pretrained import network as networks
from amuse_py_pretrained.features import Musicnn, MusicnnTags
from amuse_py_pretrained.network import PATCH_SAMPLES, log_mel, network
from amuse_py_pretrained.patches import normalised_patches
from amuse_py_pretrained.tags import TAGS
from tests.support import RATE, noise, reference, silence, tone

pytestmark = pytest.mark.usefixtures("wheel")


def clip(genre):
    samples, rate = amuse_py.read_audio(reference("genres", "audio", genre, f"{genre}_001.ogg"))
    assert rate == RATE
    return samples.ravel()[: 12 * RATE]


def vector(samples, rate=RATE):
    return amuse_py.extract(samples, rate, "pretrained").values[0]


def golden_clips():
    golden = np.load(reference("musicnn", "golden.npz"))
    for number, path in enumerate(golden["paths"]):
        yield golden, number, Audio(*amuse_py.read_audio(reference("genres", path)))


@pytest.mark.parametrize("model", TAGS)
def test_tags_are_the_makers(model):
    for golden, number, audio in golden_clips():
        assert TAGS[model] == tuple(golden[f"{model}_tags"])
        frames = MusicnnTags(model=model).of(audio)
        np.testing.assert_allclose(frames.values, golden[f"{model}_{number}_taggram"], atol=0.001)
        np.testing.assert_allclose(frames.times, (np.arange(10) + 0.5) * 2.992)


@pytest.mark.parametrize("model", TAGS)
@pytest.mark.parametrize("pooling", ["max", "mean"])
def test_poolings_are_the_makers_less_the_constant_channels(model, pooling):
    net, ours, theirs = network(model), [], []
    for golden, number, audio in golden_clips():
        padded = np.pad(audio.samples[0], 256)
        patches = [padded[patch * 187 * 256 :][:PATCH_SAMPLES] for patch in (0, 5)]
        ours += list(getattr(net(patches), pooling))
        theirs += list(golden[f"{model}_{number}_{pooling}_pool"][[0, 5]])
    kept = np.concatenate([*(bank.varies for bank in net.banks), net.varies[-192:]])
    np.testing.assert_allclose(ours, np.array(theirs)[:, kept], atol=0.02, rtol=0.01)
    assert np.ptp(np.array(theirs)[:, ~kept], axis=0).max() < 2e-3
    assert len(Musicnn(model=model, layers=pooling).columns()) == kept.sum()


@pytest.mark.parametrize("model", TAGS)
def test_leaving_out_filters_changes_nothing_for_sounds_unlike_music(model, monkeypatch):
    sounds = [silence(4), noise(4, sd=1), tone(50, 4, 1), Audio(np.eye(1, 4 * RATE, 9000), RATE)]
    patches = [sound.samples[0, :PATCH_SAMPLES] for sound in sounds]
    pruned = network(model)(patches)
    monkeypatch.setattr(networks, "NEGLIGIBLE", 0)
    whole = (full := networks.Network(model))(patches)
    assert whole.max.shape == (4, 753)
    np.testing.assert_allclose(network(model).tags(pruned.dense), full.tags(whole.dense), atol=1e-4)
    np.testing.assert_allclose(pruned.dense, whole.dense, atol=1e-3)


def test_the_input_is_librosas_mel_spectrogram():
    samples = noise(4).samples[0, :PATCH_SAMPLES]
    power = librosa.feature.melspectrogram(
        y=samples, sr=16000, n_fft=512, hop_length=256, n_mels=96, center=False
    )
    np.testing.assert_allclose(log_mel(samples), np.log10(1 + 10_000 * power.T), atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*silent")
@pytest.mark.parametrize("gain", [1e-22, 0.01, 3e4])
def test_gain_changes_nothing(gain):
    samples = clip("rock")
    np.testing.assert_allclose(vector(samples * np.float32(gain)), vector(samples), atol=2e-3)


@pytest.mark.parametrize("genre", ["classical", "rock"])
@pytest.mark.parametrize("dither", [0, 2**-15])
@pytest.mark.parametrize("place", [0, 100_001, 12 * RATE])
def test_silence_changes_nothing(genre, dither, place):
    samples = clip(genre)
    padded = np.insert(samples, place, noise(7.013, sd=dither).samples[0])
    between = np.linalg.norm(vector(clip("classical")) - vector(clip("rock")))
    assert np.linalg.norm(vector(padded) - vector(samples)) < 0.002 * between


def test_the_rate_of_the_file_hardly_matters():
    samples = clip("pop")
    higher = Audio(samples, RATE).resampled(48000).samples.repeat(2, axis=0)
    between = np.linalg.norm(vector(clip("rock")) - vector(samples))
    assert np.linalg.norm(vector(higher, 48000) - vector(samples)) < 0.02 * between


def test_a_limit_spreads_the_patches_over_the_track():
    notes = [tone(hz, 20, rate=16000).samples[0] for hz in (200, 400, 800, 1600)]
    patches = normalised_patches(Audio(np.concatenate(notes), 16000), 4, -15)
    pitches = np.abs(np.fft.rfft(patches)).argmax(axis=1) * 16000 / PATCH_SAMPLES
    np.testing.assert_allclose(pitches, [200, 400, 800, 1600], atol=1)
    assert len(normalised_patches(Audio(np.concatenate(notes), 16000), None, -15)) == 53


def test_a_limit_on_the_tags_keeps_rows_as_they_were():
    audio = Audio(clip("pop"), RATE)
    every, some = MusicnnTags().of(audio), MusicnnTags(patches=2).of(audio)
    np.testing.assert_allclose(some.values, every.values[[1, 3]], atol=1e-5)
    np.testing.assert_array_equal(some.times, every.times[[1, 3]])


@pytest.mark.parametrize("length", [1, 47615, 47616, 47872, 48128])
def test_a_track_of_about_one_patch_gives_one_row(length):
    audio = noise(length / 16000, rate=16000)
    assert len(MusicnnTags().of(audio)) == len(Musicnn().of(audio)) == 1


def test_each_window_describes_its_own_audio():
    parts = [clip(genre)[: 5 * RATE] for genre in ("classical", "rock")]
    windows = amuse_py.extract(np.concatenate(parts), RATE, "pretrained", window={"seconds": 5})
    np.testing.assert_allclose(windows.values, list(map(vector, parts)), atol=1e-4)
