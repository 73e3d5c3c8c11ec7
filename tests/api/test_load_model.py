import numpy as np
import pytest

import amuse_py
from amuse_py import InvalidInputError


@pytest.fixture(params=[False, True], ids=["classes", "categories"])
def trained(request, run, table):
    """A model with every part of a recipe, and what its own task predicted."""
    results = run(
        {"id": "music", "type": "dataset", "table": table, "sample_rate": 16000},
        {"type": "separation", "method": "hpss"},
        {"type": "extraction", "features": "spectral_centroid"},
        {"type": "processing", "window": {"seconds": 0.2}},
        {"type": "training", "classifier": "logistic_regression", "combine": "mean"}
        | {"one_vs_rest": request.param},
        {"type": "classification", "input": "music", "windows": True},
    )
    return amuse_py.load_model(results.output / "training" / "model.amuse"), results


def answers(table, path=None):
    rows = (row for row in table.to_pylist() if path in (None, row.get("path")))
    return [{key: row[key] for key in row if key not in ("path", "truth")} for row in rows]


@pytest.mark.parametrize("windows", [False, True])
def test_files_and_arrays_get_the_predictions_of_the_task(trained, table, windows):
    model, results = trained
    expected = results[f"classification/{'windows' if windows else 'predictions'}"]
    assert list(model.classes) == ["high", "low"]
    assert answers(model.predict(table.parent, windows=windows)) == answers(expected)
    audio = amuse_py.read_audio(table.parent / "low" / "3.wav")
    assert answers(model.predict_samples(*audio, windows=windows)) == answers(expected, "low/3.wav")


def test_a_bad_file_is_an_error_and_not_a_missing_row(trained, table):
    with pytest.raises(InvalidInputError, match=r"labels\.csv: it is not audio"):
        trained[0].predict([table.parent / "low" / "0.wav", table])
    with pytest.raises(InvalidInputError, match="use predict_samples"):
        trained[0].predict(np.zeros(100))


def test_a_model_of_ready_vectors(run, tmp_path):
    (tmp_path / "v.csv").write_text("a,b,label\n0,1,x\n0.1,2,x\n5,1,y\n5.1,2,y\n")
    results = run(
        {"type": "dataset", "vectors": tmp_path / "v.csv"},
        {"type": "training", "classifier": "naive_bayes"},
    )
    model = amuse_py.load_model(results.output / "training" / "model.amuse")
    assert model.columns == ["a", "b"]
    assert model.predict_vectors([[5, 1], [0, np.nan]])["predicted"].to_pylist() == ["y", "x"]
    with pytest.raises(InvalidInputError, match="reads 2 columns, not 3"):
        model.predict_vectors([1, 2, 3])
    with pytest.raises(InvalidInputError, match="cannot read audio"):
        model.predict_samples(np.zeros(100), 8000)
