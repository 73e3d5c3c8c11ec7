"""Models of format 2 that used what tasks no longer offer. The scores are that release's own."""

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.plugin import Classifier, Feature
from tests.support import ROOT, plucked

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize(
    ("name", "scores"),
    [("voting", [0.514932, 0.332422, 0.341184]), ("calibrated", [0.473138, 0.361941, 0.36015])],
)
def test_models_with_the_classifier_calibrated_predict_as_they_did(name, scores):
    model = amuse_py.load_model(FIXTURES / "retired" / f"{name}.amuse")
    found = model.predict_vectors(np.eye(3))["score_p"].to_pylist()
    assert found == pytest.approx(scores, abs=2e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("file", "column", "score"),
    [
        ("retired/features.amuse", "score_x", 0.981533),
        ("format1_recommended.amuse", "score_low", 0.499523),
    ],
)
def test_features_without_extrapolation_keep_their_values(tmp_path, file, column, score):
    clip = plucked(200, 15, 0).resampled(11025)
    soundfile.write(path := tmp_path / "clip.wav", clip.samples[0], clip.rate, "FLOAT")
    amuse_py.load_model(FIXTURES / file).save(tmp_path / "saved.amuse")
    for model in FIXTURES / file, tmp_path / "saved.amuse":
        (found,) = amuse_py.load_model(model).predict(path)[column].to_pylist()
        assert found == pytest.approx(score, abs=2e-5)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        (Classifier, "calibrated"),
        (Feature, {"name": "level_slopes", "extrapolate": False}),
        (Feature, {"name": "tonal_profile", "zero_past_end": False}),
    ],
)
def test_tasks_cannot_name_them(registry, kind, spec):
    with pytest.raises(ValueError, match=r"no classifier is called|unknown key"):
        registry.make(kind, spec)
