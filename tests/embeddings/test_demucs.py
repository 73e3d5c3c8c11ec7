"""`demucs` against its library, on small random networks in the format of the published ones."""

import json
import shutil
from fractions import Fraction

import demucs.api
import numpy as np
import pytest
import soundfile
import torch
from demucs.demucs import Demucs as Waveform
from demucs.hdemucs import HDemucs
from demucs.htdemucs import HTDemucs
from numpy.testing import assert_allclose
from pydantic import ValidationError
from safetensors.torch import save_file

import amuse_py
from amuse_py.cache.keys import key_of
from amuse_py.plugin import Audio, InvalidInputError
from amuse_py.plugin.checks.contract import melody
from amuse_py.testing import check_plugin
from amuse_py_embeddings.demucs_separator import Demucs
from tests.support import read_rows

RATE = 44_100
SOURCES = ["drums", "bass", "other", "vocals"]
SIZES = {
    HTDemucs: {"channels": 4, "t_layers": 1, "t_heads": 2, "dconv_comp": 2},
    HDemucs: {"channels": 4},
    Waveform: {"channels": 4, "depth": 3},
}


def save_demucs(folder, architectures=(HTDemucs,), seed=0, weights=None, **metadata):
    """Each network takes chunks of 0.6 s."""
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    for number, architecture in enumerate(architectures):
        sizes = {"sources": SOURCES, **SIZES[architecture]}
        network = architecture(**sizes, segment=Fraction(3, 5))
        segment = {"_type": "fraction", "numerator": 3, "denominator": 5}
        stated = {
            "klass": f"{architecture.__module__}.{architecture.__name__}",
            "args": "[]",
            "kwargs": json.dumps(sizes | {"segment": segment}),
        }
        tensors = {name: tensor.half() for name, tensor in network.state_dict().items()}
        save_file(tensors, folder / f"n{number}.safetensors", stated | metadata)
    models = [f"n{number}" for number in range(len(architectures))]
    (folder / "htdemucs.yaml").write_text(json.dumps({"models": models, "weights": weights}))
    return str(folder)


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """Where the default model lies in the Hugging Face cache of a machine without a network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository, commit = tmp_path / "hub" / "models--adefossez--HTDemucs", tmp_path.name.encode()
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit := commit.hex()[-40:])
    return repository / "snapshots" / commit


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return save_demucs(tmp_path_factory.mktemp("demucs"))


def music(seconds, seed=0):
    return Audio(melody(seconds, channels=2, seed=seed).resampled(RATE).samples + 0.01, RATE)


def by_the_library(audio):
    separator = demucs.api.Separator("hf://htdemucs", device="cpu", shifts=0)
    _, stems = separator.separate_tensor(torch.tensor(audio.samples), audio.rate)
    assert all(stem.std() > 1e-3 for stem in stems.values())
    return {source: stem.numpy() for source, stem in stems.items()}


def test_a_task_writes_the_samples_of_the_library(run, snapshot, tmp_path):
    save_demucs(snapshot)
    audio = music(1.7)
    soundfile.write(tmp_path / "song.wav", audio.samples.T, RATE, "FLOAT")
    (tmp_path / "songs.csv").write_text("path\nsong.wav")
    separation = {"type": "separation", "method": "demucs", "write": "wav"}
    music_step = {"type": "dataset", "table": tmp_path / "songs.csv"}
    run(music_step, separation | {"sources": [*SOURCES, "harmonic"]})
    expected, folder = by_the_library(audio), tmp_path / "out" / "separation"
    expected["harmonic"] = audio.samples - expected["drums"]
    written = {row["stem"]: folder / row["path"] for row in read_rows(folder / "index.csv")}
    for source, samples in expected.items():
        assert_allclose(soundfile.read(written[source])[0].T, samples, rtol=0, atol=1e-4)


def test_a_saved_model_hears_the_samples_of_the_library(
    run, table, snapshot, tmp_path, monkeypatch
):
    save_demucs(snapshot)
    run(
        {"type": "dataset", "table": table},
        {"type": "separation", "method": "demucs", "sources": "vocals"},
        {"type": "extraction", "features": "mfcc"},
        {"id": "model", "type": "training", "target": "label", "classifier": "knn"},
    )
    audio, heard, separate = music(1.3), [], Demucs.separate
    expected = by_the_library(audio)["vocals"]
    # The model keeps its weights when the branch moves on.
    save_demucs(snapshot.with_name("b" * 40), seed=1)
    (snapshot.parents[1] / "refs" / "main").write_text("b" * 40)
    model = amuse_py.load_model(tmp_path / "out" / "model" / "model.amuse")
    monkeypatch.setattr(Demucs, "separate", lambda *a: heard.append(separate(*a)) or heard[-1])
    assert len(model.predict_samples(audio.samples, RATE)) == 1
    assert_allclose(heard[0]["vocals"].samples, expected, rtol=0, atol=1e-4)


def test_a_weighted_bag_of_every_architecture_gives_the_librarys_samples(snapshot):
    weights = [[1, 0, 2, 1], [0, 1, 1, 1], [0, 0, 3, 1]]
    save_demucs(snapshot, (HTDemucs, HDemucs, Waveform), weights=weights)
    audio = music(1.2)
    for source, expected in by_the_library(audio).items():
        found = amuse_py.separate(audio.samples, RATE, source, method="demucs")[source]
        assert_allclose(found, expected, rtol=0, atol=1e-4)


def test_mono_audio_at_another_rate_gets_the_librarys_stems_in_its_own_form(snapshot):
    save_demucs(snapshot)
    audio = melody(1)
    stereo = Audio(audio.resampled(RATE).samples.repeat(2, axis=0), RATE)
    expected = Audio(by_the_library(stereo)["bass"].mean(axis=0), RATE).resampled(audio.rate)
    found = amuse_py.separate(audio.samples, audio.rate, "bass", method="demucs")["bass"]
    assert_allclose(found, expected.samples, rtol=0, atol=1e-4)


def test_the_route_through_a_devices_owner_gives_the_same_samples(small, monkeypatch):
    arguments = music(1), ["drums"], None, None
    expected = Demucs(model=small).separate(*arguments)["drums"].samples
    monkeypatch.setattr("amuse_py_embeddings.gpu.accelerators", lambda: ["cpu:0", "cpu:1"])
    assert_allclose(Demucs(model=small).separate(*arguments)["drums"].samples, expected, atol=1e-5)


def test_it_keeps_the_contract_and_silence_stays_silent(small):
    check_plugin(Demucs(model=small))
    stems = amuse_py.separate(np.zeros(9000), RATE, method={"name": "demucs", "model": small})
    assert not np.any(list(stems.values()))


def test_new_weights_change_the_key_and_are_refused_for_an_old_revision(tmp_path):
    old = Demucs(model=save_demucs(tmp_path))
    assert key_of(Demucs(model=save_demucs(tmp_path, seed=1))) != key_of(old)
    with pytest.raises(ValidationError, match=rf"not {old.revision}"):
        Demucs(**dict(old))


def test_an_unknown_source_is_refused_with_those_of_the_model(small):
    with pytest.raises(InvalidInputError, match=r"cannot separate 'vocal'.*vocals"):
        amuse_py.separate(np.ones(9), RATE, "vocal", method={"name": "demucs", "model": small})


@pytest.mark.parametrize(
    ("metadata", "reason"),
    [
        ({"klass": "builtins.dict"}, "names builtins.dict, which is no network of Demucs"),
        ({"structure": '{"_list": [{"_class": "builtins.dict"}]}'}, "hold objects"),
        ({"structure": '{"_dict": [["__quantized", true]]}'}, "quantised"),
        ({"kwargs": '{"sources": ["drums"], "channels": 8}'}, "cannot be used as a Demucs model"),
    ],
)
def test_files_that_name_other_code_or_other_weights_are_refused(tmp_path, metadata, reason):
    with pytest.raises(ValidationError, match=reason):
        Demucs(model=save_demucs(tmp_path, **metadata))


def test_a_folder_needs_its_list_and_safetensors(small, tmp_path):
    with pytest.raises(ValidationError, match="no single YAML file"):
        Demucs(model=str(tmp_path))
    shutil.copy(f"{small}/htdemucs.yaml", tmp_path)
    torch.save({}, tmp_path / "n0.th")
    with pytest.raises(ValidationError, match=r"no n0\.safetensors.*pickles"):
        Demucs(model=str(tmp_path))
    (tmp_path / "htdemucs.yaml").write_text("models: [")
    with pytest.raises(ValidationError, match="no list of `models`"):
        Demucs(model=str(tmp_path))
