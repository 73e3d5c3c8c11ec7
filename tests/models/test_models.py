"""Model files: they predict as before, in every later version, and a damaged one is refused."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from amuse_py import InvalidInputError
from amuse_py.cli import app
from amuse_py.models.model import read_model
from amuse_py.plugin import read_state, state, write_state
from tests.support import RATE, ROOT, plucked, read_rows, write_vectors

FIXTURES = ROOT / "tests" / "fixtures"
SAVED = ["c45", "knn", "linear_svm", "logistic_regression", "naive_bayes", "random_forest"]
SAVED += ["rbf_svm", "recommended", "gradient_boosting", "mlp", "fuzzy_knn", "smo"]


def classified(model, *audio):
    result = CliRunner().invoke(app, ["classify", *map(str, (model, *audio))])
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.mark.parametrize("classifier", SAVED)
def test_a_reloaded_model_predicts_exactly_as_before(run, tmp_path, classifier):
    x = np.random.default_rng(0).normal(size=(60, 4)) + np.arange(60)[:, None] % 3
    x[5, 2] = np.nan
    vectors = write_vectors(tmp_path / "v.csv", x, label=[1, 2, 3] * 20)
    data = {"id": "data", "type": "dataset", "vectors": vectors}
    training = {"type": "training", "classifier": classifier, "prepare": "pca"}
    training["target_type"] = "class"
    first = run(data, training, {"type": "classification", "input": "data"})
    reloaded = {"type": "classification", "model": first.output / "training/model.amuse"}
    second = run(data, reloaded, output=tmp_path / "again")
    name = "classification/predictions"
    assert second[name].to_pylist() == first[name].to_pylist()
    assert len(set(first[name]["predicted"].to_pylist())) == 3


def test_the_whole_recipe_travels_with_the_model(run, table):
    results = run(
        {"id": "music", "type": "dataset", "table": table, "sample_rate": 16000},
        {"type": "separation", "method": "hpss", "sources": ["original", "drums"]},
        {"type": "extraction", "features": ["mfcc", "tempo"], "frame": 512, "hop": 256},
        {"type": "processing", "apply": "between_onsets", "window": {"seconds": 0.2}},
        {"type": "training", "classifier": "logistic_regression", "combine": "mean"},
        {"type": "classification", "input": "music"},
    )
    expected = read_rows(results.output / "classification/predictions.csv")[-1]
    (row,) = classified(results.output / "training/model.amuse", table.parent / expected["path"])
    assert row | {"path": expected["path"], "truth": "low"} == expected


@pytest.mark.parametrize("model", sorted(FIXTURES.glob("*.amuse")), ids=lambda path: path.name)
def test_models_of_earlier_versions_predict_as_they_did(tmp_path, model):
    """Never regenerate these files: they stand for what users have stored.

    Each table holds what the version that wrote the model said of these clips. They are long,
    since the rhythm of a short clip is rounding noise, which differs between processors.
    """
    for seed, hz in enumerate((200, 210, 2000, 2100)):
        soundfile.write(tmp_path / f"{hz}.wav", plucked(hz, 15, seed).samples[0], RATE, "FLOAT")
    rows, expected = classified(model, tmp_path), read_rows(model.with_suffix(".csv"))
    assert [row["predicted"] for row in rows] == [row["predicted"] for row in expected]
    for row, before in zip(rows, expected, strict=True):
        assert float(row["score_low"]) == pytest.approx(float(before["score_low"]), abs=2e-5)


def test_there_is_a_stored_model_of_the_current_format():
    from amuse_py.models.migrations import FORMAT

    assert FORMAT in {read_state(path)["format"] for path in FIXTURES.glob("*.amuse")}


def _changed(path, *keys, to):
    content = inner = read_state(FIXTURES / "format1_forest.amuse")
    for key in keys[:-1]:
        inner = inner[key]
    inner[keys[-1]] = to(inner[keys[-1]])
    write_state(path, content)
    return path


@pytest.mark.parametrize(
    ("keys", "to", "cause"),
    [
        (["format"], lambda _: 99, "Upgrade amuse-py"),
        (["states"], lambda _: [], "damaged"),
        (["model", "columns"], lambda columns: columns[1:], "other columns"),
        (["model", "learner", "classifier", "name"], lambda _: "os.system", "no classifier is"),
    ],
)
def test_a_changed_recipe_is_refused(tmp_path, registry, keys, to, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_model(_changed(tmp_path / "m.amuse", *keys, to=to), registry)


def test_every_array_is_checked(tmp_path, registry):
    learned = read_state(FIXTURES / "format1_forest.amuse")["states"][0]["classifier"]
    arrays = [key for key, value in learned.items() if isinstance(value, np.ndarray)]
    assert arrays
    for key in arrays:
        for to in (lambda a: a[None], lambda a: a + (10**6 if a.dtype.kind == "i" else np.nan)):
            model = _changed(tmp_path / "m.amuse", "states", 0, "classifier", key, to=to)
            with pytest.raises(InvalidInputError, match="not a usable model"):
                read_model(model, registry)


def test_a_pickle_in_a_model_is_not_loaded(tmp_path, registry):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    with zipfile.ZipFile(tmp_path / "m.amuse", "w") as archive:
        archive.writestr("state.json", json.dumps({"format": {"$array": "1.npy"}}))
        with archive.open("1.npy", "w") as member:
            np.save(member, np.array([Trap()]), allow_pickle=True)
    with pytest.raises(InvalidInputError, match="not a whole array of numbers"):
        read_model(tmp_path / "m.amuse", registry)
    assert not (tmp_path / "sprung").exists()


def test_a_model_that_unpacks_past_the_limit_is_refused(registry, monkeypatch):
    monkeypatch.setattr(state, "MAX_STATE_BYTES", 1000)
    with pytest.raises(InvalidInputError, match="unpacks to more than"):
        read_model(FIXTURES / "format1_forest.amuse", registry)
