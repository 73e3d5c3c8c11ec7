"""CLAP and AST with small random weights, against the library's own results."""

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from pydantic import ValidationError

from amuse_py.plugin import Audio
from amuse_py.plugin.checks.contract import melody
from amuse_py.testing import check_plugin
from amuse_py_embeddings.features import Embedding, EmbeddingFrames
from amuse_py_embeddings.gpu import accelerators
from tests.embeddings.models import RATE, WIDTH, hidden_states, save_ast, save_clap
from tests.support import noise

pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filter")
CLAP_RATE = 48_000


@pytest.fixture(scope="module")
def ast(tmp_path_factory):
    return save_ast(tmp_path_factory.mktemp("ast"))


@pytest.fixture(scope="module", params=[False, True], ids=["unfused", "fused"])
def clap(tmp_path_factory, request):
    return save_clap(tmp_path_factory.mktemp("clap"), fused=request.param)


def audio_features(model, audio):
    extractor = transformers.AutoFeatureExtractor.from_pretrained(model)
    inputs = extractor(audio.samples[0], sampling_rate=CLAP_RATE, return_tensors="pt")
    with torch.inference_mode():
        found = transformers.ClapModel.from_pretrained(model).get_audio_features(**inputs)
    return found.pooler_output[0].numpy()


def test_ast_gives_the_mean_of_the_librarys_patches(ast):
    audio = melody(10.24, RATE)
    expected = np.hstack(hidden_states(ast, audio.samples[0])[1:])[2:].mean(0)
    assert_allclose(Embedding(model=ast).of(audio).values[0], expected, atol=1e-5)


def test_asts_frames_follow_time_past_its_window_and_leave_out_padding(ast):
    feature, quiet = EmbeddingFrames(model=ast, layers=0), noise(25, rate=RATE)
    loud = quiet.samples.copy()
    loud[:, 23 * RATE : round(23.5 * RATE)] *= 9
    before, after = feature.of(quiet), feature.of(Audio(loud, RATE))
    changed = after.times[abs(after.values - before.values).max(1) > 1e-4]
    assert changed[[0, -1]] == pytest.approx([23, 23.5], abs=0.15)
    assert_allclose(np.diff([0, *after.times, 25]), 0.1, atol=0.06)
    assert len(feature.of(quiet.cut(0, 2))) == 20


@pytest.mark.parametrize("seconds", [3, 10])
def test_clap_gives_the_librarys_audio_embedding(clap, seconds):
    audio = melody(seconds, CLAP_RATE)
    assert_allclose(
        Embedding(model=clap).of(audio).values[0], audio_features(clap, audio), atol=1e-5
    )


def test_clap_takes_all_of_a_long_track_whatever_the_batch(clap):
    audio = melody(23, CLAP_RATE)
    expected = [audio_features(clap, audio.cut(start, start + 10)) for start in (0, 10, 13)]
    frames = EmbeddingFrames(model=clap, layers=[0, 1], batch=3).of(audio)
    assert_allclose(frames.values[:, 64:], expected, atol=1e-5)
    assert frames.values.shape == (3, 64 + WIDTH)
    assert frames.times.tolist() == [5, 15, 18]
    with pytest.raises(ValidationError, match="at most 10 s"):
        Embedding(model=clap, seconds=30)


def test_the_route_through_a_devices_owner_gives_the_same_values(clap, tiny, monkeypatch):
    audio, features = melody(11), [EmbeddingFrames(model=clap), Embedding(model=tiny, seconds=2)]
    expected = [feature.of(audio).values for feature in features]
    monkeypatch.setattr("amuse_py_embeddings.gpu.accelerators", lambda: ["cpu:0", "cpu:1"])
    for feature, values in zip(features, expected, strict=True):
        assert_allclose(feature.of(audio).values, values, atol=1e-4)


def test_hiding_the_cuda_devices_also_turns_off_apples(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert accelerators.__wrapped__() == ["mps:0"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert accelerators.__wrapped__() == []


def test_clap_keeps_the_contract(clap):
    check_plugin(Embedding(model=clap))


def test_ast_keeps_the_contract(ast):
    check_plugin(EmbeddingFrames(model=ast))
