"""A saved model refuses changed plugins and files, moves with them, and says what it is."""

import hashlib
import shutil

import numpy as np
import pytest

import amuse_py
from amuse_py import InvalidInputError
from amuse_py.models import probe
from amuse_py.models.model import read_model
from amuse_py.plugin import read_state, write_state
from tests.support import ROOT, read_rows

PLUGINS = """
import numpy as np
from amuse_py.plugin import InputPath, TrackFeature, Transform

class Bright(TrackFeature):
    "Scaled differences."
    name = "bright"
    scale: InputPath
    def extract(self, signal):
        return float(self.scale.read_text("utf-8")) * np.abs(np.diff(signal.samples)).mean()

class Twice(Transform):
    "Doubles."
    name = "twice"
    def fit(self, rows, rng):
        return {}
    def check(self, state, *more):
        pass
    def apply(self, state, x):
        return x * 2
"""


@pytest.fixture
def project(run, table, tmp_path):
    """A folder with a plugin file, the file that its feature reads, and a model."""
    (folder := tmp_path / "project/data").mkdir(parents=True)
    (folder / "scale.txt").write_text("3")
    (plugin := tmp_path / f"plugins_{tmp_path.name}.py").write_text(PLUGINS)
    features = ["rms", {"name": "bright", "scale": folder / "scale.txt"}]
    run(
        {"type": "dataset", "table": table, "group": "artist"},
        {"type": "extraction", "features": features},
        {"type": "training", "classifier": "logistic_regression", "prepare": "twice"},
        output=folder.parent / "results",
        plugins=[plugin],
    )
    return folder.parent, plugin


def predicted(model, plugin, table):
    rows = amuse_py.load_model(model, plugins=[plugin]).predict(table.parent / "low/0.wav")
    return rows["score_low"][0].as_py()


@pytest.mark.parametrize(
    ("old", "new", "culprit"),
    [
        (".mean()", ".mean() * 1.01", "bright"),
        ("signal.samples)", "signal.audio.samples[0])", "bright"),
        (".mean()", ".meen()", "bright .*meen"),
        ("x * 2", "x * 2.5", "twice"),
    ],
)
def test_a_plugin_that_gives_other_values_is_refused(project, table, old, new, culprit):
    folder, plugin = project
    plugin.write_text(PLUGINS.replace(old, new))
    with pytest.raises(InvalidInputError, match=f"other values .* from {culprit}"):
        predicted(folder / "results/training/model.amuse", plugin, table)


def test_a_harmless_edit_is_accepted(project, table):
    folder, plugin = project
    before = predicted(model := folder / "results/training/model.amuse", plugin, table)
    plugin.write_text(PLUGINS.replace(".mean()", "[::-1].mean(dtype=float)  # More exact."))
    assert predicted(model, plugin, table) == pytest.approx(before, abs=1e-5)


def test_a_model_moves_with_its_file_and_refuses_another(project, table, tmp_path):
    folder, plugin = project
    before = predicted(folder / "results/training/model.amuse", plugin, table)
    moved = folder.rename(tmp_path / "moved")
    assert predicted(moved / "results/training/model.amuse", plugin, table) == before
    (alone := tmp_path / "alone").mkdir()
    model = shutil.copy(moved / "results/training/model.amuse", alone)
    with pytest.raises(InvalidInputError, match=r"scale\.txt, which does not exist. Put that"):
        predicted(model, plugin, table)
    (alone / "scale.txt").write_text("3")
    assert predicted(model, plugin, table) == before
    (alone / "scale.txt").write_text("4")
    with pytest.raises(InvalidInputError, match=r"alone.scale\.txt has changed since training"):
        predicted(model, plugin, table)


def test_our_own_features_are_probed_once_their_code_has_changed(run, table, registry, monkeypatch):
    steps = {"type": "extraction", "features": ["rms", "mfcc"]}, {"type": "training"}
    model = run({"type": "dataset", "table": table}, *steps).output / "training/model.amuse"
    with monkeypatch.context() as patch:
        patch.setattr(probe, "_vectors", None)
        read_model(model, registry)
    content = read_state(model)
    content["probes"]["recipe"]["key"] = "of another version"
    write_state(model, content)
    read_model(model, registry)
    content["probes"]["recipe"]["values"][:, -1] *= 1.05
    write_state(model, content)
    with pytest.raises(InvalidInputError, match=r"now come from mfcc\."):
        read_model(model, registry)


def test_a_value_that_reads_rounding_noise_refuses_nothing():
    x = np.linspace(1, 2, 50)

    def compute(x):
        return np.array([x.sum(), np.std(x - np.linspace(1, 2, 50))])

    stored = probe._measured(lambda trial: compute(probe._jittered(x, trial)))
    assert not probe._differing(compute(x.astype(np.float32)), stored).any()
    assert probe._differing(compute(x * 1.01), stored).all()


def test_the_signals_never_change():
    sums = [np.abs(signal.samples).sum(dtype=float) for signal in probe._signals()]
    assert sums == pytest.approx([21839.493, 4955.0363], rel=1e-6)


def test_results_name_the_hash_of_the_models_file(run, table, cli):
    music = {"id": "music", "type": "dataset", "table": table}
    steps = {"type": "extraction", "features": "rms"}, {"type": "training"}
    results = run(music, *steps, {"type": "classification", "input": "music"})
    model = results.output / "training/model.amuse"
    expected = hashlib.sha256(model.read_bytes()).hexdigest()[:16]
    assert results.record["steps"][2]["model_hashes"] == {"training/model.amuse": expected}
    rows = read_rows(results.output / "classification/predictions.csv")
    assert {row["model_hash"] for row in rows} == {expected}
    assert cli("classify", model, table.parent / "low/0.wav").stdout.strip().endswith(expected)
    assert expected in cli("describe", model).stdout


def test_describe_shows_a_model_even_without_its_plugins(project, cli):
    folder, plugin = project
    text = " ".join(cli("describe", folder / "results/training/model.amuse").stdout.split())
    assert "label: high (6), low (6)" in text
    assert "12 tracks in 6 groups (by artist) of labels.csv" in text
    assert "features rms, bright" in text
    assert "not usable recipe.features.1: no feature is called 'bright'" in text
    usable = cli("describe", folder / "results/training/model.amuse", "--plugin", plugin)
    assert "not usable" not in usable.stdout


@pytest.mark.parametrize("model", sorted(ROOT.glob("tests/fixtures/*.amuse")), ids=lambda p: p.name)
def test_describe_shows_stored_models(model, cli):
    text = cli("describe", model).stdout
    assert "label: high" in text
    assert "not usable" not in text


def test_describe_refuses_what_is_no_model(table, cli):
    result = cli("describe", table)
    assert (result.exit_code, "is not a usable model" in result.stderr) == (2, True)


def test_describe_names_every_table_that_was_learnt_from(run, table, cli):
    head, *rows = table.read_text("utf-8").splitlines()
    tables = [table.with_name(name) for name in ("first.csv", "second.csv")]
    for start, file in enumerate(tables):
        file.write_text("\n".join([head, *rows[start::2]]))
    steps = {"type": "extraction", "features": "rms"}, {"type": "training"}
    results = run({"type": "dataset", "table": tables}, *steps)
    text = " ".join(cli("describe", results.output / "training/model.amuse").stdout.split())
    assert "of first.csv, second.csv" in text
