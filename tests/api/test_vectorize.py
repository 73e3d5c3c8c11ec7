"""From tracks to vectors, and from those to a model, without a task."""

import threading

import numpy as np
import pandas as pd
import pytest
import soundfile

import amuse_py
from amuse_py import CancelledError, InvalidInputError
from tests.support import RATE


@pytest.fixture
def vectorize(tmp_path):
    return lambda tracks, **keys: amuse_py.vectorize(
        tracks, "mfcc", cache=tmp_path / "cache", **keys
    )


def test_every_track_has_a_row_with_its_flags_failure_and_hashes(vectorize, table, tmp_path):
    good, silent, copy = table.parent / "low" / "0.wav", tmp_path / "s.wav", tmp_path / "c.flac"
    soundfile.write(silent, np.zeros(RATE), RATE)
    soundfile.write(copy, *soundfile.read(good, dtype="int16"))
    seen = []
    vectors = vectorize([good, table, silent, copy], progress=seen.append)
    assert vectors.values[0] == pytest.approx(
        amuse_py.extract(*amuse_py.read_audio(good), "mfcc").values[0]
    )
    assert np.isnan(vectors.values[1]).all()
    assert "not audio" in vectors.failures[1]
    assert list(vectors.flags) == ["", "", "silent", ""]
    assert vectors.audible.tolist() == [True, False, False, True]
    assert vectors.audio_hashes[0] == vectors.audio_hashes[3] != vectors.audio_hashes[2]
    assert len(set(vectors.file_hashes)) == 4
    assert seen[-1] == ("tracks", 4, 4)
    assert vectors.take([3, 1]).failures == [vectors.failures[3], vectors.failures[1]]


def test_it_can_be_cancelled(vectorize, table):
    (cancel := threading.Event()).set()
    with pytest.raises(CancelledError):
        vectorize(table, cancel=cancel)


@pytest.mark.parametrize("window", [None, {"seconds": 0.2}])
def test_a_fit_of_them_is_the_model_of_a_task(run, vectorize, table, tmp_path, window):
    results = run(
        {"id": "music", "type": "dataset", "table": table},
        {"type": "extraction", "features": "mfcc"},
        {"type": "processing", "window": window},
        {"type": "training"},
        {"type": "classification", "input": "music"},
    )
    vectors = vectorize(table, window=window)
    model = amuse_py.fit(vectors, "label")
    model.save(tmp_path / "m.amuse")
    written = results.output / "training" / "model.amuse"
    assert (tmp_path / "m.amuse").read_bytes() == written.read_bytes()
    assert (
        model.predict_vectors(vectors).to_pylist()
        == results["classification/predictions"].to_pylist()
    )


def test_vectors_that_were_made_in_another_way_are_refused(vectorize, table):
    model = amuse_py.fit(vectorize(table), "label")
    others = {
        "features": vectorize(table, hop=256),
        "apply": vectorize(table, apply="at_onsets"),
        "sample_rate": vectorize({"table": table, "sample_rate": 8000}),
        "sources": vectorize(table, sources="harmonic", separator="hpss"),
    }
    for key, vectors in others.items():
        with pytest.raises(InvalidInputError, match=f"differ .* in .*{key}"):
            model.predict(vectors)
    assert len(model.predict(vectorize(table, window={"seconds": 0.2})).labels) == 12


def test_a_dataframe_lists_tracks(vectorize, table, monkeypatch):
    monkeypatch.chdir(table.parent)
    frame = pd.read_csv(table)
    for tracks in (frame, {"table": frame}):
        vectors = vectorize(tracks)
        assert np.array_equal(vectors.values, vectorize(table).values)
        assert vectors.dataset.metadata["artist"] == frame["artist"].tolist()


def test_a_folder_in_a_list_stands_for_its_audio_and_a_file_for_itself(vectorize, table):
    folder, file = table.parent / "low", table.parent / "high" / "0.wav"
    vectors = vectorize([folder, file])
    assert vectors.audible.tolist() == [True] * 7
    assert np.array_equal(vectorize(file).values, vectors.values[6:])


def test_few_tracks_of_many_large_files_need_no_cache(monkeypatch):
    monkeypatch.setattr("amuse_py.api.vectors.FEW_BYTES", 0)
    source = {"name": "mixtures", "count": 4, "instruments": ["piano", "violin", "flute", "cello"]}
    assert amuse_py.vectorize({"source": source}, "rms", cache=None, jobs=1).audible.all()
