"""Paired tests of a system against its baseline."""

from typing import Literal

import numpy as np
import scipy

from amuse_py.plugin import Floats, Ints, Paired, Plugin, SignificanceTest

Alternative = Literal["worse", "better", "different"]

STEPS = 1 << 13
"""The differences of a permutation test are rounded to whole numbers of about this sum."""


def _nonzero(paired: Paired) -> Floats:
    """Rounding keeps floating-point noise from breaking ties or hiding zeros."""
    differences = paired.differences.round(12)
    return differences[differences != 0]


def _tail(worse: float, better: float, alternative: Alternative) -> float:
    both = min(1.0, 2 * min(worse, better))
    return float({"worse": worse, "better": better, "different": both}[alternative])


def _subset_sums(sizes: Ints) -> Floats:
    """The chance of each sum from 0 up, if a coin's toss takes or leaves each of the sizes."""
    chance, reach = np.zeros(sizes.sum() + 1), 1
    chance[0] = 1
    for size in np.sort(sizes[sizes > 0]).tolist():
        chance[:reach] /= 2
        chance[size : size + reach] += chance[:reach]
        reach += size
    return chance


class Permutation(SignificanceTest):
    """A paired permutation test of the difference in the measure, over whole groups.

    Each group's part in the difference is as likely to favour either side, and all choices of
    signs are counted. A rare class may by luck show none of the disagreement that the others do,
    so one unseen disagreement of either sign is added to the chance. With n groups p cannot fall
    below 2¹⁻ⁿ, so fewer than six never reach 0.05.
    """

    name = "permutation"
    over = "groups"

    alternative: Alternative = "different"
    """What the system is, if the null hypothesis is false."""

    def p_value(self, paired: Paired) -> float:
        parts = paired.differences / max(1, len(paired.differences))
        if not (step := np.abs(parts).sum() / STEPS) or not parts.sum():
            return 1.0
        sizes = np.rint(parts / step).astype(np.intp)
        chance = _subset_sums(np.abs(sizes))
        sums = 2 * np.arange(len(chance)) - (len(chance) - 1)
        observed = sizes.sum() / np.sqrt(paired.inflation)
        # The weight of the unseen disagreement is exponential, as the wait for a rare event is.
        # Its least size hides the rounding, which would otherwise break ties.
        unseen = max(paired.resolution / step, np.sqrt(len(sizes)))
        gap = (sums - observed) / unseen
        far = np.exp(-np.abs(gap)) / 2
        worse, better = (chance @ np.where(side > 0, 1 - far, far) for side in (gap, -gap))
        least = 0.5 ** len(sizes)
        return _tail(max(worse, least), max(better, least), self.alternative)


class Wilcoxon(SignificanceTest):
    """Wilcoxon's signed-rank test across categories, exact even with ties.

    Categories without a difference are dropped. With n left, p cannot fall below 2⁻ⁿ, so fewer
    than five never reach 0.05.
    """

    name = "wilcoxon"
    over = "categories"

    alternative: Alternative = "worse"
    """What the system is, if the null hypothesis is false."""

    def p_value(self, paired: Paired) -> float:
        differences = _nonzero(paired)
        _, which, ties = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
        # Twice the mid-ranks are whole numbers, so the null distribution can be counted out.
        ranks = (2 * np.cumsum(ties) - ties + 1)[which]
        chance, observed = _subset_sums(ranks), ranks[differences > 0].sum()
        worse, better = min(1, chance[observed:].sum()), min(1, chance[: observed + 1].sum())
        return _tail(worse, better, self.alternative)


class McNemar(SignificanceTest):
    """McNemar's exact test on the tracks that only one side gets right.

    It counts tracks, whatever the measure and the groups. A track with several copies or repeats
    counts once, for the side that is right more often.
    """

    name = "mcnemar"
    over = "tracks"

    alternative: Alternative = "different"
    """What the system is, if the null hypothesis is false."""

    def p_value(self, paired: Paired) -> float:
        differences = _nonzero(paired)
        total, worse = len(differences), int((differences > 0).sum())
        tails = scipy.special.bdtr([total - worse, worse], total, 0.5) if total else (1, 1)
        return _tail(tails[0], tails[1], self.alternative)


class CorrectedT(SignificanceTest):
    """The corrected resampled t-test over folds and repeats (Nadeau & Bengio 2003).

    The variance of the k differences is multiplied by 1/k + test size / training size, since the
    training sets overlap. It is undefined for a single fold.
    """

    name = "corrected_t"
    over = "folds"

    alternative: Alternative = "different"
    """What the system is, if the null hypothesis is false."""

    def p_value(self, paired: Paired) -> float:
        differences, count = paired.differences.round(12), len(paired.differences)
        if count < 2:
            return np.nan
        if not differences.any():
            return 1.0
        variance = differences.var(ddof=1) * (1 / count + paired.test_share)
        with np.errstate(divide="ignore"):
            t = differences.mean() / np.sqrt(variance)
        worse, better = scipy.special.stdtr(count - 1, [-t, t])
        return _tail(worse, better, self.alternative)


PLUGINS: list[type[Plugin]] = [Permutation, Wilcoxon, McNemar, CorrectedT]
