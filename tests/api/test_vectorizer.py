import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import amuse_py
from amuse_py import InvalidInputError, Vectorizer
from amuse_py.api import vectors as api_vectors
from amuse_py.pipeline import render


@pytest.fixture
def paths(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return sorted(table.parent.rglob("*.wav"))


def test_a_search_finds_the_telling_feature_and_computes_each_vector_once(paths, monkeypatch):
    decoded, read = [], render.read_track
    monkeypatch.setattr(render, "read_track", lambda t, *more: decoded.append(t) or read(t, *more))
    labels = [path.parent.name for path in paths]
    grid = {"vectorizer__features": ["rms", "spectral_centroid"], "gaussiannb__priors": [None] * 2}
    pipeline = make_pipeline(Vectorizer(statistics="mean"), GaussianNB())
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(paths, labels)
    assert (search.best_params_["vectorizer__features"], search.best_score_) == (
        "spectral_centroid",
        1,
    )
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.predict(paths[::-1]).tolist() == labels[::-1]
    assert best[:-1].get_feature_names_out().tolist() == ["spectral_centroid_mean"]
    assert len(decoded) == 2 * len(paths)


def test_rows_follow_the_paths_also_from_workers(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(api_vectors, "FEW_BYTES", 0)
    chosen = np.array([[str(paths[n])] for n in (7, 0, 7, 3, 11, 5, 1)])
    matrix = Vectorizer("mfcc", hop=256, cache=None, jobs=1).transform(chosen)
    for row, (path,) in zip(matrix, chosen, strict=True):
        alone = amuse_py.extract(*amuse_py.read_audio(path), "mfcc", hop=256)
        np.testing.assert_allclose(row, alone.values[0], atol=1e-4)
    assert [path.name for path in tmp_path.iterdir()] == ["music"]


def test_a_task_uses_its_cache(paths, run, table, tmp_path):
    vectorizer = Vectorizer("rms", separator="hpss", cache=tmp_path / "cache")
    matrix = vectorizer.fit_transform(paths)
    results = run(
        {"type": "dataset", "table": table},
        {"type": "separation", "method": "hpss"},
        {"type": "extraction", "features": "rms"},
    )
    assert results.record["work"]["computed"] == 0
    written = [results["extraction/vectors"][name] for name in vectorizer.get_feature_names_out()]
    np.testing.assert_array_equal(matrix.T, written)


def test_bad_input_is_named(paths):
    with pytest.raises(InvalidInputError, match="Did you mean 'mfcc'"):
        Vectorizer("mfc").fit(paths)
    with pytest.raises(InvalidInputError, match=r"gone\.wav: the file does not exist"):
        Vectorizer("rms").transform([paths[0], "gone.wav"])
    for given in (str(paths[0]), [], np.zeros((3, 1))):
        with pytest.raises(InvalidInputError, match="sequence of one or more paths"):
            Vectorizer("rms").transform(given)
