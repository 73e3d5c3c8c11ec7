"""Paired tests of a system against its baseline."""

from typing import Literal

import numpy as np
import scipy

from amuse_py.plugin import Floats, Paired, Plugin, SignificanceTest

Alternative = Literal["worse", "better", "different"]


def _nonzero(paired: Paired) -> Floats:
    """Rounding keeps floating-point noise from breaking ties or hiding zeros."""
    differences = paired.differences.round(12)
    return differences[differences != 0]


def _tail(worse: float, better: float, alternative: Alternative) -> float:
    both = min(1.0, 2 * min(worse, better))
    return float({"worse": worse, "better": better, "different": both}[alternative])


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
        chance = np.zeros(ranks.sum() + 1)
        chance[0] = 1
        for rank in ranks.tolist():
            chance = (chance + np.roll(chance, rank)) / 2
        observed = ranks[differences > 0].sum()
        worse, better = min(1, chance[observed:].sum()), min(1, chance[: observed + 1].sum())
        return _tail(worse, better, self.alternative)


class McNemar(SignificanceTest):
    """McNemar's exact test on the tracks that only one side gets right.

    A track with several copies or repeats counts once, for the side that is right more often.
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


PLUGINS: list[type[Plugin]] = [Wilcoxon, McNemar, CorrectedT]
