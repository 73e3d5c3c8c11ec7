import numpy as np
import pytest
from numpy.testing import assert_allclose

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Audio
from amuse_py.testing import check_plugin
from amuse_py_embeddings.encoder import encoder
from amuse_py_embeddings.features import Embedding, EmbeddingFrames
from tests.embeddings.models import RATE, WAV2VEC2, WHISPER, WIDTH, hidden_states, save_tiny
from tests.support import noise, reference, tone


@pytest.fixture(scope="module")
def music():
    audio = decode(reference("genres", "audio", "classical", "classical_001.ogg")).audio
    return audio.cut(5, 7).mono().resampled(RATE)


@pytest.mark.parametrize(("model", "count"), [(WHISPER, 100), (WAV2VEC2, 99)])
def test_published_models_give_the_librarys_hidden_states_without_padding(model, count, music):
    expected = [state[:count] for state in hidden_states(model, music.samples[0])]
    frames = EmbeddingFrames(model=model).of(music)
    assert_allclose(frames.values, np.hstack(expected[1:]), atol=1e-4)
    assert_allclose(frames.times, 0.01 + 0.02 * np.arange(count), atol=0.021)
    early = Embedding(model=model, layers=[0, 2]).of(music).values[0]
    assert_allclose(early, np.hstack([expected[0], expected[2]]).mean(0), atol=1e-4)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [("wav2vec2", {"do_stable_layer_norm": True}), ("hubert", {}), ("wavlm", {}),
     ("wav2vec2-bert", {})],
)  # fmt: skip
def test_other_architectures_give_the_librarys_hidden_states(tmp_path, architecture, settings):
    model, audio = save_tiny(tmp_path, architecture, **settings), noise(1, rate=RATE)
    expected = hidden_states(model, audio.samples[0])
    frames = EmbeddingFrames(model=model, layers=[-1, 0, 3]).of(audio)
    assert_allclose(frames.values, np.hstack([expected[n] for n in (0, 3, 7)]), atol=1e-5)


def test_audio_is_brought_to_the_models_rate(tmp_path):
    model, audio = save_tiny(tmp_path, rate=24_000), noise(1, rate=44_100)
    expected = hidden_states(model, audio.resampled(24_000).samples[0])[-1]
    assert_allclose(EmbeddingFrames(model=model, layers=-1).of(audio).values, expected, atol=1e-5)


def test_blocks_beyond_the_deepest_layer_do_not_run(tiny):
    feature, ran = Embedding(model=tiny, layers=[1, 2]), []
    blocks = encoder(tiny, feature.revision).network.encoder.layers
    hooks = [
        b.register_forward_hook(lambda *_, n=n: ran.append(n)) for n, b in enumerate(blocks, 1)
    ]
    feature.of(noise())
    for hook in hooks:
        hook.remove()
    assert ran == [1, 2]


@pytest.mark.parametrize("batch", [1, 2, 8])
def test_a_long_track_is_its_chunks_with_each_moment_once(tiny, batch):
    audio = noise(5, rate=RATE)
    feature = EmbeddingFrames(model=tiny, seconds=2, batch=batch)
    first, second, last = (feature.of(audio.cut(start, start + 2)).values for start in (0, 2, 3))
    frames = feature.of(audio)
    assert_allclose(frames.values, np.vstack([first, second, last[50:]]), atol=1e-4)
    assert_allclose(np.diff([0, *frames.times, 5]), 0.02, atol=0.011)


def test_whisper_hears_what_comes_after_30_seconds():
    samples = np.hstack([tone(300, 33, rate=RATE).samples, noise(2, rate=RATE).samples])
    frames = EmbeddingFrames(layers=0).of(Audio(samples, RATE))
    assert_allclose(frames.times, 0.01 + 0.02 * np.arange(1750))
    expected = hidden_states(WHISPER, samples[0, 5 * RATE :])[0]
    assert_allclose(frames.values[1500:], expected[1250:], atol=1e-4)


@pytest.mark.parametrize("length", [1, 399, 1600, 1601, 15_999, 16_001, 17_600, 17_601, 32_000])
@pytest.mark.parametrize("model", [WHISPER, None])
def test_any_length_is_covered_to_within_a_tenth_of_a_second(tiny, model, length):
    audio = noise(length / RATE, rate=RATE)
    times = EmbeddingFrames(model=model or tiny, layers=0, seconds=1).of(audio).times
    gaps = np.diff([0, *times, audio.seconds])
    assert gaps.min() >= 0
    assert gaps[:-1].max() < 0.04
    assert gaps[-1] < 0.12


def test_a_rest_shorter_than_a_frame_adds_nothing(tmp_path):
    model = save_tiny(tmp_path, conv_stride=[5, 4, 4, 4, 4, 2, 2])  # Three frames a second
    feature, audio = Embedding(model=model, seconds=1), noise(1.11, rate=RATE)
    assert_allclose(feature.of(audio).values, feature.of(audio.cut(0, 1)).values)


def test_pooling_by_chunks_equals_pooling_all_frames(tiny):
    audio = Audio(np.hstack([noise(2).samples, tone(440, 1.5).samples]), 22_050)
    same = {"model": tiny, "layers": [1, 7], "seconds": 1}
    values = EmbeddingFrames(**same).of(audio).values
    feature = Embedding(**same, pooling=["max", "mean", "std"])
    expected = np.hstack([values.max(0), values.mean(0), values.std(0)])
    assert_allclose(feature.of(audio).values[0], expected, atol=1e-5)
    assert feature.columns()[3 * WIDTH + 1] == "embedding_layer7_2_mean"


@pytest.mark.parametrize("kind", [Embedding, EmbeddingFrames])
def test_contract(kind, tiny):
    check_plugin(kind(model=tiny))
