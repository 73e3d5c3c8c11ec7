"""Work is done once, and again exactly when something that it depends on changes."""

import os
import shutil

import numpy as np
import pytest
import soundfile

from amuse_py.cache import keys
from amuse_py.parallel.local import LocalPool
from amuse_py.pipeline import render
from tests.support import RATE

TRAINING = {"type": "training", "target": "label", "classifier": "naive_bayes"}
WORN = {"id": "worn", "type": "degradation", "apply": {"each": ["none", "pink_noise", "vinyl"]}}


def extraction(*features):
    return {"type": "extraction", "input": "music", "features": features}


@pytest.fixture
def music(table):
    return {"id": "music", "type": "dataset", "table": table}


@pytest.fixture
def study(music):
    validation = {"type": "validation", "test": "worn", "method": {"folds": 3}}
    forest = TRAINING | {"classifier": {"name": "random_forest", "trees": 5}}
    return music, WORN, extraction("rms", "mfcc"), forest, validation


def computed(results):
    return results.record["work"]["computed"]


def written(results):
    files = [*results.output.glob("*/*.csv"), *results.output.glob("*/*.amuse")]
    return {file.relative_to(results.output): file.read_bytes() for file in files}


def test_each_track_is_decoded_once_and_each_model_fitted_once(run, study, monkeypatch):
    decoded, read = [], render.read_track
    monkeypatch.setattr(render, "read_track", lambda t, *more: decoded.append(t) or read(t, *more))
    first = run(*study)
    assert len({track.name for track in decoded}) == 12
    assert len(decoded) <= 13  # The report hears one example again.
    assert first.record["work_by_kind"]["fits"]["computed"] == 3 + 1
    files, decoded[:] = written(first), []
    second = run(*study)
    assert (computed(second), decoded, written(second)) == (0, [], files)


def test_results_are_the_same_for_any_number_of_jobs(run, study, tmp_path):
    apart = {"output": tmp_path / "out2", "cache": tmp_path / "cache2", "executor": LocalPool(2)}
    assert written(run(*study)) == written(run(*study, **apart))


def test_the_seed_changes_the_draws(run, study):
    assert run(*study)["worn/draws"].to_pylist() != run(*study, seed=1)["worn/draws"].to_pylist()


def test_one_more_feature_or_track_computes_only_that(run, music, table):
    assert computed(run(music | {"where": {"label": "high"}}, extraction("rms"))) == 6
    assert computed(run(music, extraction("rms"))) == 6
    assert computed(run(music, extraction("mfcc", "rms"))) == 12


def test_names_and_places_are_no_part_of_a_key(run, music, table, tmp_path):
    run(music, extraction("rms"))
    moved = shutil.copytree(table.parent, tmp_path / "moved")
    steps = {"type": "dataset", "folder": moved}, {"id": "x", "type": "extraction"}
    assert computed(run(steps[0], steps[1] | {"features": {"each": ["rms"]}})) == 0


def test_changed_audio_is_noticed_even_with_its_old_size_and_time(run, music, table):
    before = run(music, extraction("rms"))["extraction/vectors"]["rms_mean"][0].as_py()
    file = table.parent / "high/0.wav"
    status = file.stat()
    soundfile.write(file, soundfile.read(file)[0] / 2, RATE)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    results = run(music, extraction("rms"))
    assert computed(results) == 1
    assert results["extraction/vectors"]["rms_mean"][0].as_py() == pytest.approx(before / 2, 1e-3)


def test_a_changed_label_refits_but_extracts_nothing(run, music, table):
    run(music, extraction("rms"), TRAINING)
    table.write_text(table.read_text("utf-8").replace("0.wav,high", "0.wav,low"))
    work = run(music, extraction("rms"), TRAINING).record["work_by_kind"]
    assert (work["tracks"]["computed"], work["fits"]["computed"]) == (0, 1)


def test_the_content_of_a_file_that_a_parameter_names_is_in_the_key(run, music, tmp_path):
    chain = {"name": "impulse_response", "file": tmp_path / "room.wav"}
    steps = music, {"type": "degradation", "apply": chain}, {"type": "extraction"}
    for response, expected in (([0.5, 0.1], 12), ([0.5, 0.1], 0), ([0.5, 0.3], 12)):
        soundfile.write(tmp_path / "room.wav", np.array(response), RATE)
        assert computed(run(*steps[:2], steps[2] | {"features": "rms"})) == expected


def test_every_parameter_of_every_plugin_is_in_its_key(registry):
    plugins = [plugin for kind in registry.kinds() for plugin in registry.of_kind(kind)]
    seen = []
    for plugin in plugins:
        values = dict.fromkeys(plugin.model_fields, 0)
        variants = [values, *(values | {name: 1} for name in values)]
        seen += [(plugin.kind, keys.key_of(plugin.model_construct(**v))) for v in variants]
    assert len(set(seen)) == len(seen) > len(plugins)
