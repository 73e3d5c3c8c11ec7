"""What a model's files may not do, and how mistakes in them are reported."""

import json
import shutil
from functools import partialmethod
from pathlib import Path

import pytest
import torch
import transformers
from numpy.testing import assert_array_equal
from pydantic import ValidationError
from safetensors.torch import load_file, save_file

from amuse_py_embeddings.checkpoints import TRUST, find
from amuse_py_embeddings.features import Embedding
from tests.embeddings.models import WHISPER, edit_config, save_tiny
from tests.support import noise

OWN_CODE = """
from transformers import Wav2Vec2Config, Wav2Vec2Model

with open({mark!r}, "w"):
    pass

class OwnConfig(Wav2Vec2Config):
    model_type = "own"

class OwnModel(Wav2Vec2Model):
    config_class = OwnConfig
"""


def values(folder):
    return Embedding(model=folder).of(noise()).values


@pytest.fixture
def mark(folder, tmp_path, monkeypatch):
    """The file that the folder's own code makes when it runs."""
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "m"))
    monkeypatch.syspath_prepend(tmp_path / "m")
    monkeypatch.delenv(TRUST, raising=False)
    (folder / "own.py").write_text(OWN_CODE.format(mark=str(tmp_path / "ran")))
    edit_config(folder, auto_map={"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"})
    return tmp_path / "ran"


def test_own_code_runs_only_for_the_revision_that_the_environment_names(
    folder, mark, tiny, monkeypatch
):
    edit_config(folder, model_type="own")
    revision = find(str(folder), None).revision
    for grant in ("", "1", str(folder), revision[:-1]):
        monkeypatch.setenv(TRUST, grant)
        with pytest.raises(ValidationError, match=f"its own code.*{TRUST}={revision}"):
            Embedding(model=folder)
    assert not mark.exists()
    monkeypatch.setenv(TRUST, f"another,{revision}")
    assert_array_equal(values(folder), values(tiny))
    assert mark.exists()
    (folder / "own.py").write_text((folder / "own.py").read_text("utf-8") + "# edited\n")
    with pytest.raises(ValidationError, match="its own code"):
        Embedding(model=folder)


def test_a_known_architecture_uses_the_librarys_code(folder, mark, tiny):
    edit_config(folder, trust_remote_code=True)
    assert_array_equal(values(folder), values(tiny))
    assert not mark.exists()


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_a_configuration_cannot_choose_kernels(folder, tiny, key):
    edit_config(folder, **{key: "no_such_kernel"})
    assert_array_equal(values(folder), values(tiny))


def test_pickled_weights_are_never_read(folder, tiny, tmp_path):
    save_tiny(tmp_path / "other", seed=1)
    for name in ("pytorch_model.bin", "adapter_model.bin"):
        torch.save(load_file(tmp_path / "other" / "model.safetensors"), folder / name)
    edit_config(folder, transformers_weights="adapter_model.bin")
    assert_array_equal(values(folder), values(tiny))
    (folder / "model.safetensors").unlink()
    with pytest.raises(ValidationError, match=r"has no model\.safetensors"):
        Embedding(model=folder)


def test_shards_are_joined_and_a_lost_one_is_not_made_up(tiny, tmp_path):
    transformers.AutoModel.from_pretrained(tiny).save_pretrained(tmp_path, max_shard_size="30KB")
    shutil.copy(Path(tiny, "preprocessor_config.json"), tmp_path)
    assert_array_equal(values(tmp_path), values(tiny))
    max(tmp_path.glob("model-*.safetensors")).unlink()
    with pytest.raises(ValidationError, match=r"weights are missing.*layers"):
        Embedding(model=tmp_path)


def test_half_precision_weights_are_computed_in_single_precision(folder, tiny):
    weights = load_file(folder / "model.safetensors")
    save_file({name: w.half() for name, w in weights.items()}, folder / "model.safetensors")
    edit_config(folder, dtype="float16")
    assert values(folder) == pytest.approx(values(tiny), abs=0.01)


def test_overwriting_the_files_does_not_change_a_loaded_encoder(folder, tiny, tmp_path):
    feature = Embedding(model=folder)
    save_tiny(tmp_path / "other", seed=1)
    shutil.copyfile(tmp_path / "other" / "model.safetensors", folder / "model.safetensors")
    assert_array_equal(feature.of(noise()).values, values(tiny))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: (f / "config.json").unlink(), r"has no config\.json"),
        (lambda f: (f / "preprocessor_config.json").unlink(), "how it takes audio"),
        (lambda f: (f / "config.json").write_text("{"), "not a valid JSON"),
        (lambda f: (f / "model.safetensors").write_text("cut off"), "SafetensorError"),
        (lambda f: edit_config(f, model_type="unheard_of"), "unheard_of"),
        (lambda f: edit_config(f, intermediate_size=48), "another shape"),
        (lambda f: edit_config(f, quantization_config={"quant_method": "fp8"}), "quantised"),
    ],
)
def test_a_damaged_folder_is_named_with_its_fault(folder, change, message):
    change(folder)
    with pytest.raises(ValidationError, match=f"{folder}.*{message}"):
        Embedding(model=folder)


def test_an_encoder_that_would_drop_audio_is_refused(folder, monkeypatch):
    cut = partialmethod(
        transformers.Wav2Vec2FeatureExtractor.__call__, max_length=800, truncation=True
    )
    monkeypatch.setattr(transformers.Wav2Vec2FeatureExtractor, "__call__", cut)
    with pytest.raises(ValidationError, match="a length that it does not state"):
        Embedding(model=folder)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"layers": [1, 5]}, "no layer 5, only 0 to 4"),
        ({"layers": -6}, "no layer -6"),
        ({"seconds": 31}, "at most 30 s"),
        ({"sample_rate": 44_100}, "takes 16000 Hz"),
        ({"revision": "../main"}, "revision"),
        ({"model": "./nowhere"}, "nowhere does not exist"),
        ({"model": __file__}, "is a file"),
        ({"model": "not an id"}, "'not an id' is no folder"),
        ({"trust_remote_code": True}, "unknown key"),
    ],
)
def test_wrong_parameters(parameters, message):
    with pytest.raises(ValidationError, match=message):
        Embedding(**{"model": WHISPER} | parameters)


def test_a_folders_revision_covers_each_file_that_is_read_and_no_other(folder):
    revisions = [find(str(folder), None).revision]
    for name in ("README.md", "config.json", "preprocessor_config.json", "model.safetensors"):
        (folder / name).write_text(json.dumps(name))
        revisions.append(find(str(folder), None).revision)
    assert revisions[0] == revisions[1]
    assert len(set(revisions)) == 4
