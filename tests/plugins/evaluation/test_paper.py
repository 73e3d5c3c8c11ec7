"""The scores that Rosner and Kostek (2017) print follow from their confusion matrices."""

import json

import numpy as np
import pytest

from amuse_py.plugin import Measure, Outcome
from tests.support import reference


@pytest.mark.parametrize("name", ["table2", "table3"])
def test_scores_from_the_printed_confusion_matrix(registry, name):
    table = json.loads(reference("papers", "rosner_kostek_tables.json").read_text("utf-8"))[name]
    counts = np.round(3 * np.array(table["confusion"])).astype(int)  # Means of three folds.
    truth, predicted = (index.repeat(counts.ravel()) for index in np.indices(counts.shape))
    outcome = Outcome.of(truth, predicted, np.eye(len(counts))[predicted])
    printed = {key: table[key] for key in ("precision", "recall", "f1")}
    for measure, expected in (printed | {"accuracy": table["recomputed_accuracy_eq5"]}).items():
        (ours,) = registry.make(Measure, measure).per_class(outcome)
        np.testing.assert_allclose(100 * ours, expected, atol=0.015)
