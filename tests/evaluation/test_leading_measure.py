import numpy as np
import pytest

from amuse_py.cli.summary import summary
from tests.support import write_vectors


@pytest.mark.parametrize(("rare", "leading"), [(40, "accuracy"), (8, "balanced_error")])
def test_uneven_classes_do_not_lead_with_accuracy(run, tmp_path, rare, leading):
    labels = np.where(np.arange(80) < rare, "jazz", "rock")
    x = np.random.default_rng(0).normal(size=(80, 3))
    results = run(
        {"type": "dataset", "vectors": write_vectors(tmp_path / "v.csv", x, label=labels)},
        {"type": "training", "classifier": "naive_bayes"},
        {"type": "validation"},
    )
    assert results.record["steps"][-1]["leading_measure"] == leading
    assert f"\nvalidation: {leading.replace('_', ' ')} (" in summary(results)


def test_a_cost_does_not_lead(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(20, 3))
    results = run(
        {"type": "dataset", "vectors": write_vectors(tmp_path / "v.csv", x, label=["a", "b"] * 10)},
        {"type": "training", "classifier": "naive_bayes"},
        {"type": "validation", "measures": ["features", "accuracy"]},
    )
    assert "\nvalidation: accuracy (" in summary(results)
