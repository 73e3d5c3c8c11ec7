"""Seeded simulations of the default test's level and power, and of the intervals' coverage.

python -m tests.benchmarks.simulations [RUNS]
"""

import sys
import time
from functools import cache, partial

import numpy as np
import scipy.special
import scipy.stats

from amuse_py.data.dataset import from_files
from amuse_py.evaluation.bootstrap import Resampling, interval, median_interval
from amuse_py.evaluation.comparison import Tests, compare
from amuse_py.evaluation.pairing import PairedResults
from amuse_py.evaluation.result import ValidationResult
from amuse_py.models.predictions import OVERALL, Predictions
from amuse_py.models.targets import Target
from amuse_py.splits.folds import Fold
from amuse_py_evaluation import degrees, measures
from amuse_py_evaluation.significance import Permutation
from tests.benchmarks.timing import print_table

ACCURACY, BALANCED = measures.Accuracy(), measures.BalancedError()


@cache
def tracks(count):
    return from_files([f"{number}.wav" for number in range(count)])


def result(truth, answers, groups, folds=1):
    """`answers` are classes, scores of the second of two classes, or numbers beside numbers."""
    size, zeros = len(truth), np.zeros(len(truth), np.intp)
    if truth.dtype.kind == "f":
        target = Target.of(column="y", type="number", classes=())
        given = truth[:, None], zeros, answers[:, None]
    else:
        identity = np.eye(max(2, truth.max() + 1))
        target = Target.of(column="y", classes=tuple("abcdefghij"[: len(identity)]))
        scores = np.c_[-answers, answers] if answers.dtype.kind == "f" else identity[answers]
        given = identity[truth], scores.argmax(axis=1), scores
    levels = {"track": [Predictions(target, np.arange(size), zeros, zeros, *given, {})]}
    named = [Fold(str(number), 1, None, None) for number in range(folds)]
    return ValidationResult(tracks(size), 1, groups, named, levels, 0.25, [])


def p_value(measure, truth, first, second, groups, folds=1):
    sides = (result(truth, answers, groups, folds) for answers in (first, second))
    pair = PairedResults([tuple(sides)], measure)
    return next(compare([("", pair)], Tests(measure, Permutation(), None)))["p_value"]


def bounds(measure, truth, answers, groups, rng, folds=1):
    scored = result(truth, answers, groups, folds)
    drawn = Resampling.bootstrap(groups, int(rng.integers(1 << 30)), scored.inflation)
    (resamples,) = scored.resampled([measure], drawn, scored.groups)
    return interval(scored.scores([measure])[0][OVERALL], resamples[OVERALL])


def answered(truth, chance, rng):
    return np.where(rng.random(len(truth)) < chance, truth, (truth + 1) % max(2, truth.max() + 1))


def guessers(rng, groups, rare, rate, size=1):
    """Neither knows anything: one never names the rare class, and the other does at random."""
    truth = (np.arange(groups) < rare).astype(int).repeat(size)
    guesses = (rng.random(groups) < rate).astype(int).repeat(size)
    return p_value(BALANCED, truth, guesses, 0 * truth, np.arange(groups).repeat(size))


def artists(rng, count, size, first, second, measure=BALANCED, spread=10):
    """Each side has its own chance of being right for each artist. Artists differ in size."""
    groups = np.arange(count).repeat(1 + rng.poisson(size - 1, count))
    truth = (groups % 4 == 0).astype(int)
    chances = (rng.beta(spread * p, spread * (1 - p), count)[groups] for p in (first, second))
    return p_value(measure, truth, *(answered(truth, c, rng) for c in chances), groups)


def learners(rng, groups, size, share, pair=("bayes", "nearest"), measure=BALANCED):
    """Two classifiers under five-fold cross-validation on noise, with like rows in each group."""
    x = rng.normal(size=(groups, 10)).repeat(size, 0) + rng.normal(0, 0.05, (groups * size, 10))
    group = np.arange(groups).repeat(size)
    truth, answers = (group < share * groups).astype(int), np.zeros((2, len(x)), int)
    for test in (group % 5 == fold for fold in range(5)):
        known, labels = x[~test], truth[~test]
        sides = [known[labels == label] for label in (0, 1)]
        scores = {
            "bayes": [
                np.log(len(s)) + scipy.stats.norm.logpdf(x[test], s.mean(0), s.std(0)).sum(1)
                for s in sides
            ],
            "nearest": [-scipy.spatial.distance.cdist(x[test], s).min(1) for s in sides],
            "constant": [np.full(test.sum(), len(s)) for s in sides],
        }
        answers[:, test] = [np.argmax(scores[name], axis=0) for name in pair]
    return p_value(measure, truth, *answers, group, folds=5)


def rankers(rng, first, second):
    """Scores on very different scales."""
    truth = (np.arange(200) < 30).astype(int)
    a, b = (shift * truth + rng.normal(size=200) for shift in (first, second))
    return p_value(degrees.RocAuc(), truth, a, 20 + 5 * b, np.arange(200))


def rated(rng, count, size, error):
    """A truth of variance 1, and errors of this deviation. A group shares half of each."""
    groups = np.arange(count).repeat(size)
    truth, noise = (
        rng.normal(size=(2, count))[:, groups] + rng.normal(size=(2, len(groups)))
    ) / 2**0.5
    return truth, truth + error * noise, groups


def regressors(rng, first, second):
    truth, answers, groups = rated(rng, 30, 4, first)
    other, noisy, _ = rated(rng, 30, 4, second)
    return p_value(degrees.R2(), truth, answers, truth + noisy - other, groups)


NULLS = {
    "10 rare of 100, guessed at 18 %": partial(guessers, groups=100, rare=10, rate=0.18),
    "40 rare of 400, guessed at 4 %": partial(guessers, groups=400, rare=40, rate=0.04),
    "4 rare of 40 groups of like rows": partial(guessers, groups=40, rare=4, rate=0.3, size=10),
    "8 artists": partial(artists, count=8, size=10, first=0.7, second=0.7, measure=ACCURACY),
    "8 artists, 2 of the rare class": partial(artists, count=8, size=10, first=0.7, second=0.7),
    "40 artists, uneven classes": partial(artists, count=40, size=10, first=0.7, second=0.7),
    "noise, classes 9 to 1, five folds": partial(learners, groups=400, size=1, share=0.1),
    "noise, even classes, five folds": partial(learners, groups=200, size=1, share=0.5),
    "the same, nearest against constant": partial(
        learners, groups=200, size=1, share=0.5, pair=("nearest", "constant")
    ),
    "noise, 40 groups of like rows, five folds": partial(learners, groups=40, size=10, share=0.5),
    "roc_auc on two scales": partial(rankers, first=1, second=1),
    "r2, 30 groups": partial(regressors, first=0.7, second=0.7),
}
DIFFERENCES = {
    "200 tracks, 70 against 85 %": partial(
        artists, count=200, size=1, first=0.7, second=0.85, measure=ACCURACY
    ),
    "8 artists, 55 against 90 %": partial(
        artists, count=8, size=10, first=0.55, second=0.9, measure=ACCURACY
    ),
    "40 artists, uneven, 65 against 85 %": partial(
        artists, count=40, size=10, first=0.65, second=0.85
    ),
    "roc_auc 0.71 against 0.90": partial(rankers, first=0.8, second=1.8),
    "r2 0.36 against 0.75": partial(regressors, first=0.8, second=0.5),
}


def proportion(rng, count, size, chance, measure=ACCURACY, spread=3, classes=2):
    groups = np.arange(count).repeat(size)
    truth = groups % classes if classes > 1 else (groups % 5 == 0).astype(int)
    chances = rng.beta(spread * chance, spread * (1 - chance), count)[groups]
    true = 1 - chance if measure.lower_is_better else chance
    return true, *bounds(measure, truth, answered(truth, chances, rng), groups, rng)


def of_numbers(rng, measure, count, size, error):
    r = (1 + error**2) ** -0.5
    true = {
        "r2": 1 - error**2,
        "concordance": 2 / (2 + error**2),
        "absolute_error": error * (2 / np.pi) ** 0.5,
        "squared_error": error**2,
        "pearson": r,
        "spearman": 6 / np.pi * np.arcsin(r / 2),
    }
    return true[measure.name], *bounds(measure, *rated(rng, count, size, error), rng)


def cross_validated(rng, count, size, shift, centroids):
    """The nearest row or class mean in four folds. The true value is its accuracy on new tracks."""

    def draw(count, size):
        groups = np.arange(count).repeat(size)
        x = (rng.normal(size=(count, 5))[groups] + rng.normal(size=(len(groups), 5))) / 2**0.5
        return x + shift * np.outer(groups % 2, np.eye(5)[0]), groups % 2, groups

    (x, truth, groups), (new, labels, _) = draw(count, size), draw(600, 1)
    answers, true = np.zeros_like(truth), []
    for test in (groups // 2 % 4 == fold for fold in range(4)):
        sides = [x[~test & (truth == label)] for label in (0, 1)]
        sides = [side.mean(axis=0, keepdims=True) for side in sides] if centroids else sides
        distances = [scipy.spatial.distance.cdist(np.r_[new, x[test]], s).min(1) for s in sides]
        predicted = np.argmin(distances, axis=0)
        answers[test] = predicted[len(new) :]
        true.append(np.mean(predicted[: len(new)] == labels))
    return np.mean(true), *bounds(ACCURACY, truth, answers, groups, rng, folds=4)


def folded(count, size):
    return {
        f"four folds, nearest {kind}, {data}": partial(
            cross_validated, count=count, size=size, shift=shift, centroids=kind == "mean"
        )
        for kind in ("row", "mean")
        for data, shift in (("noise", 0), ("signal", 1.5))
    }


def area(rng):
    truth = np.arange(20) % 2
    scores = 2 * truth + rng.normal(size=20)
    return scipy.special.ndtr(2**0.5), *bounds(degrees.RocAuc(), truth, scores, np.arange(20), rng)


def stems(rng, count, size):
    values, _, groups = rated(rng, count, size, 0)
    return 1, *median_interval(np.exp(values), groups, int(rng.integers(1 << 30)))


OF_NUMBERS = [degrees.R2(), degrees.Concordance(), degrees.AbsoluteError(), degrees.SquaredError()]
OF_NUMBERS += [degrees.Pearson(), degrees.Spearman()]
TWENTY_TRACKS = {
    **{f"accuracy {p}": partial(proportion, count=20, size=1, chance=p) for p in (0.5, 0.85, 0.95)},
    "balanced_error, 4 rare": partial(
        proportion, count=20, size=1, chance=0.85, measure=BALANCED, classes=1
    ),
    "recall, 10 classes": partial(
        proportion, count=20, size=1, chance=0.8, measure=measures.Recall(), classes=10
    ),
    **folded(20, 1),
    "roc_auc": area,
    **{m.name: partial(of_numbers, measure=m, count=20, size=1, error=0.7) for m in OF_NUMBERS},
    "pearson 0.1": partial(of_numbers, measure=degrees.Pearson(), count=20, size=1, error=10),
    "median of stems": partial(stems, count=20, size=1),
    "median of 9 stems": partial(stems, count=9, size=1),
}
FEW_ARTISTS = {
    **{f"accuracy {p}": partial(proportion, count=8, size=10, chance=p) for p in (0.5, 0.75, 0.95)},
    **folded(8, 10),
    "accuracy, 5 artists": partial(proportion, count=5, size=10, chance=0.75),
    "balanced_error": partial(proportion, count=8, size=10, chance=0.75, measure=BALANCED),
    **{m.name: partial(of_numbers, measure=m, count=8, size=10, error=0.7) for m in OF_NUMBERS},
    "median of stems": partial(stems, count=8, size=3),
}


def significant(case, runs):
    """The share of the runs with p < 0.05."""
    rng = np.random.default_rng(0)
    return np.mean([case(rng) < 0.05 for _ in range(runs)])


def coverage(case, runs):
    """The share of the intervals that hold the true value, and their median width."""
    rng = np.random.default_rng(0)
    true, low, high = np.transpose([case(rng) for _ in range(runs)])
    return np.mean((low <= true) & (true <= high)), np.median(high - low)


def speeds():
    """CPU seconds for a score and its interval on 20,000 tracks, beside scipy's bootstrap."""
    rng = np.random.default_rng(0)
    truth, answers, groups = rated(rng, 20_000, 1, 0.7)
    peers = {"spearman": scipy.stats.spearmanr, "kendall": scipy.stats.kendalltau}
    for measure in (degrees.Spearman(), degrees.Kendall()):
        bounds(measure, truth[:9], answers[:9], groups[:9], rng)  # The kernels are loaded.
        began = time.process_time()
        bounds(measure, truth, answers, groups, rng)
        between = time.process_time()
        for rows in rng.integers(20_000, size=(100, 20_000)):
            peers[measure.name](truth[rows], answers[rows])
        yield measure.name, f"{between - began:.2f}", f"{10 * (time.process_time() - between):.2f}"


def main(runs=500):
    for title, cases in (("No difference", NULLS), ("A real difference", DIFFERENCES)):
        rows = [[name, f"{significant(case, runs):.1%}"] for name, case in cases.items()]
        print_table([title, "p < 0.05"], rows)
    for title, cases in (("20 tracks", TWENTY_TRACKS), ("8 artists", FEW_ARTISTS)):
        found = {name: coverage(case, runs) for name, case in cases.items()}
        rows = [[name, f"{held:.1%}", f"{width:.2f}"] for name, (held, width) in found.items()]
        print_table([title, "covered", "median width"], rows)
    print_table(["20,000 tracks", "ours, s", "scipy, 1,000 resamples from 100, s"], list(speeds()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
