import json
import os
import shutil
from pathlib import Path

import huggingface_hub
import pytest
from pydantic import ValidationError

import amuse_py
from amuse_py.cache.keys import key_of
from amuse_py.models.model import read_model
from amuse_py.plugin import InvalidInputError, read_state, write_state
from amuse_py_embeddings.encoder import encoder
from amuse_py_embeddings.features import Embedding
from tests.embeddings.models import WHISPER, save_tiny
from tests.support import ROOT, command, read_rows, reference, write_task

SPY = '''
import torch
from amuse_py.plugin import TrackFeature
from amuse_py_embeddings.encoder import encoder

class Spy(TrackFeature):
    """The worker's threads, and how many encoders it has loaded."""

    name = "spy"

    def columns(self):
        return ["threads", "loads"]

    def extract(self, signal):
        return torch.get_num_threads(), encoder.cache_info().misses
'''


def training(table, model):
    return (
        {"type": "dataset", "table": str(table)},
        {"type": "extraction", "features": {"name": "embedding", "model": str(model)}},
        {"id": "model", "type": "training", "target": "label", "classifier": "knn"},
    )


def computed(tmp_path):
    return json.loads((tmp_path / "out" / "run.json").read_text("utf-8"))["work"]["computed"]


@pytest.fixture
def trained(run, table, folder, tmp_path):
    run(*training(table, folder))
    return tmp_path / "out" / "model" / "model.amuse"


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty Hugging Face cache on a machine without a network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


def test_new_weights_in_a_folder_recompute_and_invalidate_the_model(
    run, table, folder, trained, registry, tmp_path
):
    old = shutil.copy(trained, tmp_path)
    run(*training(table, folder))
    assert computed(tmp_path) == 0
    save_tiny(folder, seed=1)
    run(*training(table, folder))
    assert computed(tmp_path) == 12 + 1  # Each track's embedding, and the fit
    with pytest.raises(InvalidInputError, match=r"have the revision \w{64}, not \w{64}"):
        read_model(Path(old), registry)


def test_a_model_file_travels_with_its_folder(trained, folder, table, registry, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for path in (trained, folder):
        shutil.move(path, elsewhere)
    files = [str(table.parent / label / "0.wav") for label in ("high", "low")]
    predictions = amuse_py.load_model(elsewhere / trained.name).predict(files)
    assert predictions["predicted"].to_pylist() == ["high", "low"]


def test_a_model_file_cannot_ask_for_remote_code(trained, registry):
    content = read_state(trained)
    content["model"]["recipe"]["features"][0]["trust_remote_code"] = True
    with (edited := trained.with_name("edited.amuse")).open("wb") as file:
        write_state(file, content)
    with pytest.raises(InvalidInputError, match="trust_remote_code: unknown key"):
        read_model(edited, registry)


def test_a_branch_that_moves_changes_the_key_but_not_a_recipe(hub_cache, monkeypatch):
    monkeypatch.delattr(huggingface_hub.HfApi, "repo_info")  # A warm cache needs no question.
    repository, features = hub_cache / "models--tests--tiny", []
    (repository / "refs").mkdir(parents=True)
    for seed, commit in enumerate(("a" * 40, "b" * 40)):
        save_tiny(repository / "snapshots" / commit, seed=seed)
        (repository / "refs" / "main").write_text(commit)
        features.append(Embedding(model="tests/tiny"))
        assert features[-1].spec()["revision"] == commit
    assert key_of(features[0]) != key_of(features[1])
    assert Embedding(**dict(features[0])) == features[0]


def test_a_cold_cache_without_a_network_says_what_to_do(hub_cache):
    with pytest.raises(ValidationError, match=r"not in the Hugging Face cache.*amuse-py check"):
        Embedding(model=WHISPER)


def test_layers_written_differently_share_a_key_and_an_encoder(tiny):
    key, loads = key_of(Embedding(model=tiny, layers=[2, 7])), encoder.cache_info().misses
    assert key == key_of(Embedding(model=tiny, layers=[-1, 2, 2], seconds=30))
    assert key != key_of(Embedding(model=tiny, layers=2))
    assert encoder.cache_info().misses == loads


def test_frames_are_pooled_by_window(run, table, tiny, tmp_path):
    run(
        {"type": "dataset", "table": str(table)},
        {"type": "extraction", "features": {"name": "embedding_frames", "model": tiny}},
        {"id": "windows", "type": "processing", "window": {"seconds": 0.25}},
    )
    first, second, *_ = read_rows(tmp_path / "out" / "windows" / "vectors.csv")
    assert first["path"] == second["path"]
    assert first["embedding_frames_layer7_1_std"] != second["embedding_frames_layer7_1_std"]


def test_an_offline_worker_has_one_thread_and_loads_once(table, tmp_path):
    revision = Embedding(model=WHISPER).revision  # This warms the cache.
    (tmp_path / "spy.py").write_text(SPY)
    features = [{"name": "embedding", "model": WHISPER, "layers": 0}, "spy"]
    dataset, extraction, model = training(table, WHISPER)
    vectors = {"type": "processing", "write": "csv"}
    write_task(tmp_path / "t.json", dataset, extraction | {"features": features}, vectors, model)
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = command("exec", "t.json", "--jobs", 1, "--plugin", "spy.py", cwd=tmp_path, env=offline)
    assert done.returncode == 0, done.stderr
    assert "Loading weights" not in done.stderr
    rows = read_rows(tmp_path / "results" / "t" / "processing" / "vectors.csv")
    assert {(float(row["threads"]), float(row["loads"])) for row in rows} == {(1, 1)}
    saved = read_state(tmp_path / "results" / "t" / "model" / "model.amuse")
    assert saved["model"]["recipe"]["features"][0]["revision"] == revision


def test_the_study_runs_on_a_few_clips(run, tmp_path):
    labels = reference("genres", "labels.csv")
    rows = {(row["genre"], row["fold"]): row["path"] for row in read_rows(labels)}
    few = ["path,start,end,genre,artist_id,fold"] + [
        f"{labels.parent / rows[genre, fold]},0,2,{genre},{genre}{fold},{fold}"
        for genre in ("classical", "rock")
        for fold in "12"
    ]
    (tmp_path / "few.csv").write_text("\n".join(few))
    text = (ROOT / "tasks" / "embeddings_robustness.json").read_text("utf-8")
    music, *steps = json.loads(text.replace(f'"{WHISPER}"', f'"{WHISPER}", "layers": 0'))["steps"]
    run(music | {"table": str(tmp_path / "few.csv")}, *steps)
    scores = read_rows(tmp_path / "out" / "scores" / "scores.csv")
    assert len({(row["features"], row["degradation"]) for row in scores}) == 12
    assert {row["n"] for row in scores if row["measure"] == "accuracy"} == {"4"}
