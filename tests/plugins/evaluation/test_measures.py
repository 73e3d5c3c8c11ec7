from dataclasses import replace

import mir_eval
import numpy as np
import pytest
import scipy.stats
from sklearn import metrics

from amuse_py.plugin import Measure, Outcome

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ORACLES = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "absolute_error": metrics.mean_absolute_error,
    "squared_error": metrics.mean_squared_error,
    "r2": metrics.r2_score,
    "concordance": lambda a, b: (
        2 * np.cov(a, b, ddof=0)[0, 1] / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)
    ),
    "pearson": lambda *pair: scipy.stats.pearsonr(*pair)[0],
    "spearman": lambda *pair: scipy.stats.spearmanr(*pair)[0],
    "kendall": lambda *pair: scipy.stats.kendalltau(*pair)[0],
}


@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("name", ORACLES)
def test_scores_are_judged_as_by_the_libraries_in_every_resample(registry, name, fuzzy):
    rng = np.random.default_rng(0)
    degrees = rng.dirichlet(np.ones(3), 80).round(1)
    truth, scores = degrees.argmax(axis=1), (degrees + rng.random((80, 3))).round(1) / 2
    blocks, weights = np.arange(80) // 2, 1.0 * rng.integers(3, size=(3, 40))
    outcome = Outcome(truth, truth, scores, blocks, weights, degrees if fuzzy else None)
    known = degrees if fuzzy and name not in ("roc_auc", "average_precision") else np.eye(3)[truth]
    for row, values in zip(weights, registry.make(Measure, name).per_class(outcome), strict=True):
        items = np.repeat(np.arange(80), row[blocks].astype(int))
        assert values == pytest.approx(
            [ORACLES[name](known[items, c], scores[items, c]) for c in range(3)]
        )


@pytest.mark.parametrize("name", ["pearson", "spearman", "kendall"])
def test_constant_scores_have_no_correlation(registry, name):
    truth = np.arange(7) % 2
    outcome = Outcome.of(truth, truth, np.tile([0.3, 0.7], (7, 1)))
    assert np.isnan(registry.make(Measure, name).overall(outcome)).all()


def test_calibration_error_is_the_mean_gap_over_bins_of_confidence(registry):
    # Six tracks at 0.95 of which three are right, and four at 0.55 that are all right.
    truth, predicted = np.array([0, 0, 0, 1, 1, 1, 2, 2, 2, 2]), np.repeat([0, 2], [6, 4])
    outcome = Outcome.of(truth, predicted, 0.1 + 0.7 * np.eye(3)[predicted])
    measure = registry.make(Measure, "calibration_error")
    assert measure.overall(outcome) == pytest.approx(0.1)  # The scores of 0.8 stand in.
    stated = replace(outcome, facts={"confidence": np.repeat([0.95, 0.55], [6, 4])})
    assert measure.overall(stated) == pytest.approx(0.45)
    np.testing.assert_allclose(measure.per_class(stated), [[0.45, np.nan, 0.45]])


def test_rates_of_a_table_worked_out_by_hand(registry):
    # TP 8, FN 2, FP 5, TN 15: a recall of 0.8 and a specificity of 0.75.
    truth, predicted = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [8, 2, 5, 15], axis=1)
    outcome = Outcome.of(truth, predicted, np.eye(2)[predicted])
    expected = {
        "specificity": 0.75,
        "youden": 0.55,
        "geometric_mean": 0.774597,
        "positive_likelihood_ratio": 3.2,
        "negative_likelihood_ratio": 0.266667,
        "discriminant_power": 0.594984,
    }
    found = {name: registry.make(Measure, name).per_class(outcome)[0, 1] for name in expected}
    assert found == pytest.approx(expected, abs=1e-6)
    perfect = replace(outcome, predicted=truth)
    assert np.isnan(registry.make(Measure, "positive_likelihood_ratio").per_class(perfect)).all()


def test_events_are_scored_as_by_mir_eval(registry):
    rng = np.random.default_rng(0)
    truth, predicted = (np.cumsum(rng.random(300) < 0.2) % 2 for _ in range(2))
    times, order = np.arange(300) / 4, rng.permutation(300)
    facts = {"recording": np.zeros(300)}
    for name, side in (("true_event", truth), ("predicted_event", predicted)):
        facts[name] = np.where(np.diff(side, prepend=0) != 0, times, np.nan)[order]
    outcome = Outcome.of(truth[order], predicted[order], np.eye(2)[predicted[order]])
    entries = (times[np.diff(side, prepend=0) == 1] for side in (truth, predicted))
    ours = [
        registry.make(Measure, f"event_{name}").per_class(replace(outcome, facts=facts))[0, 1]
        for name in ("f1", "precision", "recall")
    ]
    assert ours == pytest.approx(mir_eval.onset.f_measure(*entries, window=0.5))
    assert 0 < ours[0] < 1


def test_two_sided_f1_is_the_macro_f1_of_yes_and_no(registry):
    truth, predicted = np.random.default_rng(0).choice(2, (2, 60), p=[0.8, 0.2])
    outcome = Outcome.of(truth, predicted, np.eye(2)[predicted])
    values = registry.make(Measure, "two_sided_f1").per_class(outcome)
    assert values[0, 1] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))


def test_fold_accuracy_weighs_the_folds_alike(registry):
    truth, predicted = np.array([0, 1, 0, 1, 0]), np.array([0, 1, 0, 0, 1])
    outcome = Outcome.of(truth, predicted, np.eye(2)[predicted])
    outcome = replace(outcome, facts={"fold": np.array([0.0, 0, 0, 0, 1])})
    assert registry.make(Measure, "fold_accuracy").overall(outcome) == pytest.approx(0.375)
