from functools import partial

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from amuse_py.evaluation.comparison import holm
from amuse_py.models.predictions import reads_scores
from amuse_py.plugin import AmuseError, Outcome, Paired, Pool
from amuse_py_evaluation.measures import F1, Accuracy, BalancedError, Precision, Recall
from amuse_py_evaluation.methods import CrossValidation, Holdout
from amuse_py_evaluation.significance import CorrectedT, McNemar, Permutation, Wilcoxon

pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")


def outcome(truth, predicted, classes):
    return Outcome.of(np.array(truth), np.array(predicted), np.eye(classes)[predicted])


def pool(labels, groups):
    return Pool(
        np.eye(max(labels) + 1, dtype=bool)[labels], np.unique(groups, return_inverse=True)[1], None
    )


def test_measures_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(4, size=200), rng.integers(3, size=200)
    ours = outcome(truth, predicted, 4)
    assert Accuracy().overall(ours) == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert 1 - BalancedError().overall(ours) == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    theirs = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    for measure, expected in zip((Precision(), Recall(), F1()), theirs, strict=False):
        assert measure.per_class(ours)[0] == pytest.approx(expected)
        assert measure.overall(ours) == pytest.approx(expected.mean())


def test_balanced_error_of_a_constant_is_a_half_and_of_one_class_undefined():
    assert BalancedError().overall(outcome([0, 0, 0, 1], [0, 0, 0, 0], 2)) == 0.5
    assert np.isnan(BalancedError().overall(outcome([0, 0], [0, 0], 2)))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=4), st.integers(2, 6))
def test_folds_score_each_track_once_and_part_no_group(tracks, folds):
    labels, groups = map(np.array, zip(*tracks, strict=True))
    method = CrossValidation(folds=max(2, min(folds, len(set(groups)))))
    groups[0] = 13
    splits = method.splits(pool(labels, groups), np.random.default_rng(0))
    assert (sum(split.test.astype(int) for split in splits) == 1).all()
    for split in splits:
        assert split.test.any()
        assert not set(groups[split.train]) & set(groups[split.test])


def test_folds_are_stratified_and_repeats_differ():
    labels = np.repeat([0, 1, 2], [80, 15, 5])
    splits = CrossValidation(repeats=2).splits(pool(labels, range(100)), np.random.default_rng(0))
    assert [np.bincount(labels[split.test]).tolist() for split in splits] == [[16, 3, 1]] * 10
    assert not any((splits[0].test == split.test).all() for split in splits[5:])


@pytest.mark.parametrize("folds", [4, 10**12, 10**30])
def test_more_folds_than_groups_are_refused(folds):
    with pytest.raises(AmuseError, match="the tracks form 3"):
        CrossValidation(folds=folds).splits(pool([0, 1, 1], range(3)), np.random.default_rng(0))


def test_holdout_sets_its_share_of_each_class_aside():
    labels = np.repeat([0, 1], [80, 20])
    (split,) = Holdout(fraction=0.3).splits(pool(labels, range(100)), np.random.default_rng(0))
    assert np.bincount(labels[split.test]).tolist() == [24, 6]


def test_wilcoxon_is_scipys_exact_test():
    differences = np.random.default_rng(1).normal(0.3, 1, 26)
    for ours, theirs in (("worse", "greater"), ("better", "less"), ("different", "two-sided")):
        expected = scipy.stats.wilcoxon(differences, alternative=theirs, method="exact").pvalue
        assert Wilcoxon(alternative=ours).p_value(Paired(differences, 1)) == pytest.approx(expected)


def test_wilcoxon_drops_zeros_and_handles_ties():
    assert Wilcoxon().p_value(Paired(np.r_[np.full(7, 0.1), np.zeros(18), 1e-17], 1)) == 1 / 128
    assert Wilcoxon().p_value(Paired(np.zeros(5), 1)) == 1
    # Ranks 1.5, 1.5 and 3: three of the eight sign patterns reach 4.5.
    assert Wilcoxon().p_value(Paired(np.array([1.0, -1, 2]), 1)) == 3 / 8


def test_mcnemar_is_the_exact_binomial_test():
    differences = np.r_[np.ones(12), -np.ones(3), np.zeros(50)]
    assert McNemar().p_value(Paired(differences, 1)) == pytest.approx(
        scipy.stats.binomtest(12, 15).pvalue
    )
    assert McNemar().p_value(Paired(np.zeros(9), 1)) == 1


def test_the_permutation_test_counts_every_choice_of_signs():
    differences = np.random.default_rng(0).normal(0.6, 1, 14)
    exact = partial(scipy.stats.permutation_test, [differences], np.mean, n_resamples=np.inf)
    for ours, theirs in (("worse", "greater"), ("different", "two-sided")):
        expected = exact(permutation_type="samples", alternative=theirs).pvalue
        found = Permutation(alternative=ours).p_value(Paired(differences, 1))
        assert found == pytest.approx(expected, rel=0.02)
    assert Permutation().p_value(Paired(np.ones(5), 1)) == 1 / 16


def test_corrected_t_widens_the_plain_t_test():
    differences = np.array([0.02, 0.05, -0.01, 0.03, 0.04, 0.01])
    plain = scipy.stats.ttest_1samp(differences, 0)
    assert CorrectedT().p_value(Paired(differences, 0)) == pytest.approx(plain.pvalue)
    # With a test share of 1/2 the variance is (1/6 + 1/2) / (1/6) = 4 times as large.
    assert CorrectedT().p_value(Paired(differences, 0.5)) == pytest.approx(
        2 * scipy.stats.t.sf(plain.statistic / 2, 5)
    )


def test_holm():
    corrected = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    np.testing.assert_allclose(corrected, [0.03, 0.06, np.nan, 0.06, 0.02])


def test_each_measure_declares_whether_it_reads_scores(registry):
    for kind in registry.of_kind("measure"):
        undeclared = type("Undeclared", (kind,), {"needs_scores": None})
        assert kind.needs_scores is reads_scores(undeclared()), kind.name
