"""Any package can offer a model by name, and download what its plugins need before a run."""

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.plugin import AmuseError, Frames, Registry, Tagger, hookimpl
from tests.support import RATE


class Levels(Tagger):
    """`high` scores each second's first sample; a second that begins with 0.5 has no answer."""

    name = "levels"
    seconds = 1

    def categories(self):
        return {"level": ["low", "high", "odd"], "size": ["small"]}

    def extract(self, signal):
        high = signal.samples[::RATE]
        scores = np.column_stack([1 - high, high, 0 * high + 0.04, 0 * high + 0.25])
        scores[high == 0.5] = np.nan
        return Frames(scores, np.arange(len(high)) + 0.5)


SAMPLES = np.repeat([0.75, 0.5, 0.125, 0.875], RATE) * np.resize([1, -1], 4 * RATE)


@pytest.fixture
def offered(monkeypatch):
    """The ready models of a package that is installed for this test."""
    models, installed = {"levels": Levels()}, Registry.installed
    package = type("Package", (), {})
    package.amuse_plugins = staticmethod(hookimpl(lambda: [Levels]))
    package.amuse_models = staticmethod(hookimpl(lambda: models))

    def with_package():
        (registry := installed()).register(package)
        return registry

    monkeypatch.setattr(Registry, "installed", with_package)
    return models


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_a_track_gets_the_mean_of_the_windows_with_an_answer(offered):
    model = amuse_py.load_model("levels")
    assert model.classes == ["level", "size"]
    assert rows(model.predict_samples(SAMPLES, RATE)) == [
        ("level", 1, "high", 0.583333, ""),
        ("level", 2, "low", 0.416667, ""),
        ("size", 1, "small", 0.25, ""),
    ]
    sure = model.predict_samples(SAMPLES, RATE, min_confidence=0.5)
    assert rows(sure) == [
        ("level", 1, "high", 0.583333, ""),
        ("size", 1, "", None, "low confidence"),
    ]


def test_classify_gives_windows_and_labels(offered, cli):
    soundfile.write("a.wav", SAMPLES, RATE, "FLOAT")
    assert cli("classify", "levels", "a.wav", "--windows").stdout.splitlines()[:6] == [
        "path,start,end,class,rank,predicted,score,flags",
        "a.wav,0,1,level,1,high,0.75,",
        "a.wav,0,1,level,2,low,0.25,",
        "a.wav,0,1,size,1,small,0.25,",
        "a.wav,1,2,level,1,,,low confidence",
        "a.wav,1,2,size,1,,,low confidence",
    ]
    assert cli("classify", "levels", "a.wav", "--audacity").stdout.splitlines() == [
        "0.000000\t1.000000\tlevel=high",
        "0.000000\t1.000000\tsize=small",
        "2.000000\t3.000000\tlevel=low",
        "2.000000\t4.000000\tsize=small",
        "3.000000\t4.000000\tlevel=high",
    ]
    assert "Did you mean 'levels'?" in cli("classify", "level", "a.wav").stderr


def test_a_package_can_offer_a_model_file_and_a_users_file_comes_first(
    offered, run, table, tmp_path, monkeypatch
):
    run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": "mfcc"},
        {"type": "training"},
    )
    offered["pitch"] = tmp_path / "out" / "training" / "model.amuse"
    assert list(amuse_py.load_model("pitch").classes) == ["high", "low"]
    monkeypatch.chdir(tmp_path)
    offered["pitch"].rename("levels")
    assert list(amuse_py.load_model("levels").classes) == ["high", "low"]


@pytest.mark.parametrize("name", ["knn", "pca", "rms"])
def test_a_failed_download_stops_a_run_before_any_work(
    name, registry, run, table, tmp_path, monkeypatch
):
    def prefetch(self):
        raise AmuseError(f"{name} has no network")

    plugins = (plugin for kind in registry.kinds() for plugin in registry.of_kind(kind))
    monkeypatch.setattr(next(p for p in plugins if p.name == name), "prefetch", prefetch)
    with pytest.raises(amuse_py.InvalidInputError, match=f"{name} has no network"):
        run(
            {"type": "dataset", "table": table},
            {"type": "extraction", "features": "common"},
            {"type": "training", "classifier": "knn", "prepare": "pca"},
        )
    assert not (tmp_path / "out").exists()


def test_a_task_takes_a_ready_model_by_its_name(offered, run, tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    soundfile.write(folder / "a.wav", SAMPLES, RATE, "FLOAT")
    step = {"type": "classification", "model": "levels", "windows": True, "write": "m3u"}
    results = run({"type": "dataset", "folder": folder}, step)
    assert rows(results["classification/predictions"])[0][:5] == (
        ("a.wav", "level", 1, "high", pytest.approx(0.583333))
    )
    assert "level=low" in (tmp_path / "out/classification/timelines/a.txt").read_text("utf-8")


def test_list_shows_ready_models(offered, cli):
    assert "\n  levels " in cli("list", "models").stdout
