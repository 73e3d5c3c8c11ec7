from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from amuse_py.plugin import Rows, StateError
from amuse_py_learning import kernel_ridge, recommended
from amuse_py_learning.recommended import Recommended


def fit(rows, **parameters):
    return Recommended(**parameters).fit(rows, np.random.default_rng(0))


def scores(rows, x, **parameters):
    return Recommended().predict(fit(rows, **parameters), x)


def blobs(count, width=5, classes=3, seed=0):
    labels = np.arange(count) % classes
    x = np.random.default_rng(seed).normal(size=(count, width)) + 3 * np.eye(width)[labels]
    return Rows.of(x, labels)


def test_without_whitening_it_is_the_kernel_ridge_of_scikit_learn():
    rows, new = blobs(30), blobs(9, seed=1).x
    kernel = Matern(np.sqrt(2 * rows.x.var(axis=0).sum()), nu=0.5)
    oracle = KernelRidge(alpha=0.05, kernel="precomputed").fit(kernel(rows.x), rows.y - 1 / 3)
    logits = np.log(scores(rows, new, whitening=0))
    assert np.corrcoef(
        np.diff(logits).ravel(), np.diff(oracle.predict(kernel(new, rows.x))).ravel()
    )[0, 1] == pytest.approx(1, abs=1e-6)


def test_a_hundred_copies_of_a_noisy_column_do_not_outvote_the_others():
    def with_copies(rows):
        return Rows.of(np.c_[rows.x, np.repeat(rows.x[:, -1:], 100, axis=1) * 3], rows.labels)

    train, test = with_copies(blobs(30)), with_copies(blobs(600, seed=1))
    whitened, plain = (
        np.mean(scores(train, test.x, whitening=strength).argmax(1) == test.labels)
        for strength in (60, 0)
    )
    assert whitened > max(0.85, plain + 0.05)


@pytest.mark.parametrize("few_centres", [False, True])
def test_held_out_scores_are_as_good_as_those_of_new_groups(monkeypatch, few_centres):
    def artists(seed):
        groups, rng = np.arange(900) // 6, np.random.default_rng(seed + 50)
        x = blobs(150, 20, seed=seed).x[groups] + rng.normal(size=(150, 20))[groups]
        return Rows.of(x + rng.normal(0, 0.1, x.shape), groups % 3, groups=groups)

    if few_centres:
        monkeypatch.setattr(kernel_ridge, "MAX_EXACT", 100)
        monkeypatch.setattr(kernel_ridge, "CENTRES", 300)
        monkeypatch.setattr(recommended, "MAX_SUPERVISED", 100)
    rows, new = artists(0), artists(1)
    state, held_out = Recommended().fit_held_out(rows, np.random.default_rng(0))
    seen, unseen = (Recommended().predict(state, r.x).argmax(1) == r.labels for r in (rows, new))
    assert seen.mean() > 0.97
    assert np.mean(held_out.argmax(1) == rows.labels) == pytest.approx(unseen.mean(), abs=0.08)


@pytest.mark.parametrize("count", [40, 200])
def test_held_out_scores_of_wide_noise_are_at_chance(count):
    right = []
    for rng in map(np.random.default_rng, range(800 // count)):
        rows = Rows.of(rng.normal(size=(count, 500)), np.arange(count) % 2)
        right.append(Recommended().fit_held_out(rows, rng)[1].argmax(1) == rows.labels)
    assert np.mean(right) == pytest.approx(0.5, abs=0.06)


def test_repeating_rows_or_scaling_weights_changes_nothing():
    rows, new = blobs(30), blobs(9, seed=1).x
    expected = pytest.approx(scores(rows, new, penalty=1), abs=1e-4)
    assert scores(rows[np.tile(np.arange(30), 5)], new, penalty=1) == expected
    assert scores(replace(rows, weights=1e6 * rows.weights), new, penalty=1) == expected


def test_weights_and_groups_settle_a_conflict():
    rows = Rows.of(np.zeros((5, 2)), list("aaaab"))
    here = np.zeros((1, 2))
    assert scores(rows, here).argmax() == 0
    heavier = replace(rows, weights=np.array([1, 1, 1, 1, 3.0]))
    assert scores(heavier, here).argmax() == 0
    assert scores(replace(heavier, groups=np.array([0, 0, 0, 0, 1])), here).argmax() == 1


def test_copies_teach_it_to_ignore_a_channel():
    rng = np.random.default_rng(0)
    channel = np.append(1, np.ones(19) * 0.5)

    def degraded(x):
        return x + rng.normal(0, 6, (len(x), 1)) * channel

    rows, test = blobs(40, 20, 2), blobs(400, 20, 2, seed=1)
    copies = rows[np.tile(np.arange(40), 5)]
    copies = replace(copies, x=np.vstack([rows.x, degraded(copies.x[40:])]))
    x = degraded(test.x)
    plain, augmented = (np.mean(scores(r, x).argmax(1) != test.labels) for r in (rows, copies))
    assert augmented < min(0.08, plain / 2)


def with_degraded_copies(rows, degrade, count=4):
    copies = rows[np.tile(np.arange(len(rows.x)), count + 1)]
    degraded = np.arange(len(copies.x)) >= len(rows.x)
    x = np.where(degraded[:, None], degrade(copies.x), copies.x)
    return replace(copies, x=x, degraded=degraded)


def test_known_copies_correct_degraded_rows_and_move_clean_ones_less():
    rng = np.random.default_rng(0)

    def degrade(x):
        """It shrinks the rows and moves them towards the first class."""
        shift = np.append(3, np.ones(19))
        return 0.5 * x + rng.uniform(0.7, 1.3, (len(x), 1)) * shift + rng.normal(0, 0.3, x.shape)

    rows, test = blobs(60, 20), blobs(900, 20, seed=1)
    copies, x = with_degraded_copies(rows, degrade), degrade(test.x)
    plain, robust = (np.mean(scores(r, x).argmax(1) != test.labels) for r in (rows, copies))
    assert plain > 0.4
    assert robust < 0.2
    known, unknown = (
        abs(scores(r, test.x) - scores(rows, test.x)).mean()
        for r in (copies, replace(copies, degraded=None))
    )
    assert known < unknown


def test_held_out_scores_of_copies_know_nothing_of_random_labels():
    rng = np.random.default_rng(0)
    rows = Rows.of(rng.normal(size=(200, 20)), np.arange(200) % 2)
    copies = with_degraded_copies(rows, lambda x: x + 1 + rng.normal(0, 0.3, x.shape))
    _, held_out = Recommended().fit_held_out(copies, rng)
    assert np.mean(held_out.argmax(1) == copies.labels) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("originals", [[], [0, 3], range(1, 30)])
def test_copies_are_learnt_from_though_originals_are_missing(originals):
    copies = with_degraded_copies(blobs(30), lambda x: x + 0.1)
    rows, test = copies[copies.degraded | np.isin(copies.tracks, originals)], blobs(90, seed=1)
    assert np.mean(scores(rows, test.x).argmax(1) == test.labels) > 0.8


def test_a_damaged_correction_is_refused():
    state = fit(with_degraded_copies(blobs(30), lambda x: x + 1))
    Recommended().check(state, 5, 3)
    for damaged in ("text", {}, state["correction"] | {"prior": np.zeros(2)}):
        with pytest.raises(StateError):
            Recommended().check(state | {"correction": damaged}, 5, 3)


def test_a_task_marks_the_copies_and_scales_by_the_originals(run, table, monkeypatch):
    seen, solve = [], Recommended._solve
    monkeypatch.setattr(
        Recommended, "_solve", lambda *given, **keys: seen.append(given[1]) or solve(*given, **keys)
    )
    run(
        {"type": "dataset", "table": table},
        {"type": "degradation", "apply": "gain", "copies": 2, "keep_original": True},
        {"type": "extraction", "features": "rms"},
        {"type": "processing", "window": {"seconds": 0.25}, "statistics": "mean"},
        {"type": "training", "target": "label"},
    )
    x, degraded = seen[0].x[:, 0], seen[0].degraded
    assert x[degraded].max() < x[~degraded].min()
    assert (x[~degraded].mean(), x[~degraded].std()) == pytest.approx((0, 1), abs=1e-6)
    assert degraded.mean() == pytest.approx(2 / 3)


def test_a_ruined_copy_counts_for_little():
    # Four copies of track 0 lie at 0 and one at 1, where track 1 has a tenth of its weight.
    x = np.array([[0], [0], [0], [0], [1], [1]])
    weights = np.array([1, 1, 1, 1, 1, 0.5])
    rows = Rows.of(x, list("aaaaab"), weights=weights)
    assert scores(rows, x[-1:]).argmax() == 0
    assert scores(replace(rows, tracks=np.array([0, 0, 0, 0, 0, 1])), x[-1:]).argmax() == 1


def test_it_learns_a_ring():
    x = np.random.default_rng(0).normal(size=(600, 2))
    outside = np.hypot(*x.T) > 1.2
    assert (
        np.mean(scores(Rows.of(x[:300], outside[:300]), x[300:]).argmax(1) == outside[300:]) > 0.9
    )


@pytest.mark.parametrize(("classes", "width"), [(2, 1), (40, 3), (5, 500)])
def test_one_row_for_each_class_is_enough(classes, width):
    x = np.random.default_rng(0).normal(size=(classes, width))
    assert list(scores(Rows.of(x, range(classes)), x).argmax(1)) == list(range(classes))


def test_many_rows_get_few_centres_and_keep_a_rare_class(monkeypatch):
    rows = blobs(600)
    rows = Rows.of(np.vstack([rows.x.round(), np.full((3, 5), -5.0)]), [*rows.labels, 3, 3, 3])
    exact = scores(rows, rows.x).argmax(1)
    monkeypatch.setattr(kernel_ridge, "MAX_EXACT", 100)
    monkeypatch.setattr(recommended, "MAX_SUPERVISED", 100)
    monkeypatch.setattr(kernel_ridge, "CENTRES", 80)
    state = fit(rows)
    found = Recommended().predict(state, rows.x).argmax(1)
    assert len(state["centres"]) == 80
    assert np.mean(found == exact) > 0.95
    assert list(found[-3:]) == [3, 3, 3]
    assert scores(replace(rows, x=0 * rows.x), rows.x).sum(axis=1) == pytest.approx(1)
