from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.plugin import AmuseError, Classifier, Rows
from amuse_py_learning.bayes import NaiveBayes
from amuse_py_learning.calibration import Wrapper
from amuse_py_learning.neighbours import Knn
from amuse_py_learning.semisupervised import CoTraining, SelfTraining
from amuse_py_learning.svm import RbfSvm
from tests.plugins.learning.cases import accuracy, blobs, predictions, rng, with_stems


def test_calibrated_confidence_is_the_rate_of_being_right():
    rows, test = blobs(900, 20, 9, apart=0.5), blobs(2000, 20, 9, apart=0.5, seed=1)
    calibrated = Wrapper.model_construct()
    scores = calibrated.predict(calibrated.fit(rows, rng()), test.x)
    confidence, right = scores.max(axis=1), scores.argmax(axis=1) == test.labels
    for part in (confidence >= 0.8, confidence < 0.8):
        assert part.sum() > 200
        assert confidence[part].mean() == pytest.approx(right[part].mean(), abs=0.05)
    assert (scores.argmax(axis=1) == predictions(RbfSvm(), rows, test.x)).all()


def test_copies_of_a_track_do_not_inflate_the_confidence():
    noise, pool = blobs(100, classes=2, apart=0), blobs(50, apart=0, seed=1).x
    copies = replace(noise[np.repeat(np.arange(100), 6)], unlabelled=pool)
    learner = SelfTraining(classifier=Knn(neighbours=1))
    assert learner.fit(copies, rng())["added"] == 0
    assert learner.fit(replace(copies, groups=np.arange(600)), rng())["added"] == 50


@pytest.mark.parametrize("kind", [SelfTraining, CoTraining])
def test_unlabelled_rows_help_when_labels_are_few(kind):
    learner, gains = kind(classifier=NaiveBayes()), []
    test = blobs(600, 20, 2, apart=0.7, seed=100)
    for seed in range(6):
        rows = with_stems(blobs(16, 20, 2, apart=0.7, seed=seed), "original", "drums")
        rows = replace(rows, unlabelled=blobs(400, 20, 2, apart=0.7, seed=50 + seed).x)
        gains.append(accuracy(learner, rows, test) - accuracy(learner.supervised(), rows, test))
    assert np.mean(gains) > 0.01


def test_one_view_teaches_the_other():
    labels = np.arange(40) % 2
    rows = Rows.of(np.outer(2 * labels - 1, [5, 5]) + rng().normal(size=(40, 2)), labels)
    # The second view takes 30 for class 1, and is not asked when the first view disagrees.
    pool = np.array([[5.0, 30], [-5, 30]])
    rows = replace(with_stems(rows, "original", "drums"), unlabelled=pool)
    views = CoTraining(classifier=Knn(neighbours=1)).fit(rows, rng())["views"]
    assert [view["model"]["x"][40:].tolist() for view in views] == [[[5]], [[30]]]


def test_co_training_needs_two_views():
    with pytest.raises(AmuseError, match="needs columns of a stem besides original"):
        CoTraining().fit(blobs(), rng())


@pytest.mark.parametrize("name", ["self_training", "co_training"])
@pytest.mark.parametrize("inner", ["c45", "smo", "knn"])
def test_a_wrapper_has_the_needs_of_its_classifier(registry, name, inner):
    plain = registry.make(Classifier, inner)
    wrapper = registry.make(Classifier, {"name": name, "classifier": inner})
    assert wrapper.takes_unlabelled
    assert wrapper.supervised() == plain
    assert (wrapper.scaling, wrapper.takes_missing) == (plain.scaling, plain.takes_missing)


def test_unlabelled_rows_are_never_silently_withheld(registry):
    with pytest.raises(ValidationError, match="must be the outermost"):
        registry.make(Classifier, {"name": "voting", "classifiers": ["knn", "self_training"]})
