"""The summary of a comparison: each method's score and rank on each data set, and across them."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from amuse_py.data.export import Row
from amuse_py.evaluation.bootstrap import Resampling
from amuse_py.evaluation.comparison import LEVEL, holm, loss
from amuse_py.evaluation.contenders import Key
from amuse_py.evaluation.pairing import PairedResults
from amuse_py.evaluation.result import ValidationResult
from amuse_py.plugin import Estimate, Floats, Measure, SignificanceTest

MEAN_RANK = "mean_rank"
LEAST_DATASETS = 6
"""The fewest data sets on which winning every one has a chance below 1 in 20."""


class Standing(StrEnum):
    BEST = "best"
    CLOSE = "not clearly worse"
    WORSE = "clearly worse"


class Entry(NamedTuple):
    """One label of the compared axis, in one combination of the other axes."""

    label: str
    measure: Measure
    score: Estimate
    seeds: Mapping[Key, ValidationResult]
    """The result under each combination of the axes of seeds."""

    @property
    def loss(self) -> float:
        return loss(self.score.value, self.measure.lower_is_better)


def mean_estimate(seeds: Sequence[Estimate]) -> Estimate:
    """The mean score of several seeds.

    All seeds score the same tracks, so the interval is as wide as that of one seed, and the
    standard error of their mean is added. It reaches no further than the intervals of all seeds.
    """
    defined = [seed for seed in seeds if seed.value is not None]
    if len(defined) < 2:
        return defined[0] if defined else Estimate()
    values, lows, highs = np.array(defined, float).T
    mean, spread = values.mean(), 1.96 * values.std(ddof=1) / math.sqrt(len(values))
    low = np.maximum(mean - np.hypot(mean - lows.mean(), spread), lows.min())
    high = np.minimum(mean + np.hypot(highs.mean() - mean, spread), highs.max())
    return Estimate.of({"value": mean, "low": low, "high": high})


def summary_rows(
    contests: Mapping[Key, Sequence[Entry]], axis: str, test: SignificanceTest | None
) -> list[Row]:
    """A row for each entry. With a test, each is also set against the best of its contest.

    The best is only known afterwards, so Holm's correction counts every pair of a contest. No
    p-value is below the smallest one times the pairs of all contests, so that a table of equal
    methods seldom claims any difference.
    """
    rows: list[Row] = []
    smallest = np.inf
    for others, entries in contests.items():
        losses = np.array([entry.loss for entry in entries])
        best = entries[int(losses.argmin())]
        p_values = np.full(len(entries), np.nan)
        for number, entry in enumerate(entries):
            if test and entry is not best and entry.score.value is not None:
                p_values[number] = _p_worse(entry, best, test)
                smallest = min(smallest, p_values[number])
        untested = math.comb(len(entries), 2) - int(np.isfinite(p_values).sum())
        ranks = _ranks(losses, ties=0)
        for entry, rank, p in zip(entries, ranks, holm(p_values, untested), strict=True):
            row: Row = {**dict(others), axis: entry.label, "measure": entry.measure.label}
            row |= entry.score._asdict()
            rows.append(row | {"rank": None if row["value"] is None else int(rank), "p_holm": p})
    pairs = sum(math.comb(len(entries), 2) for entries in contests.values())
    for row in rows:
        row["p_holm"] = float(np.clip(row["p_holm"], min(1, smallest * pairs), 1))
        row["standing"] = _standing(row["rank"], row["p_holm"] < LEVEL) if test else ""
    return rows


def _p_worse(entry: Entry, best: Entry, test: SignificanceTest) -> float:
    """The two-sided p-value on the tracks that both have, or 1 if the best loses on those."""
    first = next(iter(best.seeds.values()))
    seeds = [(result, best.seeds.get(key, first)) for key, result in entry.seeds.items()]
    if len(entry.seeds) < len(best.seeds):
        seeds = [(entry.seeds.get(key, seeds[0][0]), result) for key, result in best.seeds.items()]
    pair = PairedResults(seeds, entry.measure)
    whole = pair.differences(test.over, Resampling.jackknife(pair.scored_groups))[0]
    paired = pair.paired(whole, test.over)
    is_worse = pair.sign * (whole.value - whole.baseline) > 0
    return test.p_value(paired) if is_worse and len(paired.differences) else 1.0


def _standing(rank: int | None, is_worse: bool) -> str:
    if rank is None:
        return ""
    if rank == 1:
        return Standing.BEST.value
    return (Standing.WORSE if is_worse else Standing.CLOSE).value


def _ranks(losses: Floats, ties: float) -> Floats:
    """Ranks from 1 along the last axis. Ties get the first of their ranks at 0, the mean at 0.5."""
    ours, theirs = losses.round(12)[..., :, None], losses.round(12)[..., None, :]
    return 1 + (theirs < ours).sum(axis=-1) + ties * ((theirs == ours).sum(axis=-1) - 1)


def across_datasets(
    contests: Mapping[Key, Sequence[Entry]], axis: str, datasets: Collection[str]
) -> tuple[list[Row], list[Row]]:
    """The rows of mean ranks, and a test for each combination of the remaining axes.

    Only the data sets on which every label has a score count.
    """
    series: dict[Key, list[Sequence[Entry]]] = defaultdict(list)
    for others, entries in contests.items():
        series[tuple(pair for pair in others if pair[0] not in datasets)].append(entries)
    tests: list[Row] = []
    mean_ranks: list[tuple[Key, dict[str, float]]] = []
    for others, every in series.items():
        labels = list(dict.fromkeys(entry.label for entries in every for entry in entries))
        whole = [entries for entries in every if len(entries) == len(labels)]
        by_label = ({entry.label: entry.loss for entry in entries} for entries in whole)
        losses = np.array([[loss_of[label] for label in labels] for loss_of in by_label])
        losses = losses[np.isfinite(losses).all(axis=-1)]
        if len(losses) > 1 and len(labels) > 1:
            alike = len({entries[0].measure.label for entries in whole}) == 1
            tests.append({**dict(others), "n_datasets": len(losses), **demsar(losses, alike)})
            means = _ranks(losses, ties=0.5).mean(axis=0).tolist()
            mean_ranks.append((others, dict(zip(labels, means, strict=True))))
    rows: list[Row] = []
    corrected = holm(np.array([test["p_value"] for test in tests])).tolist()
    for test, p, (others, means_of) in zip(tests, corrected, mean_ranks, strict=True):
        test["p_holm"] = p
        ranks = _ranks(np.array(list(means_of.values())), ties=0).astype(int).tolist()
        for (label, mean), rank in zip(means_of.items(), ranks, strict=True):
            is_close = mean - min(means_of.values()) <= test["critical_difference"]
            standing = _standing(rank, p < LEVEL and not is_close)
            cells = {"measure": MEAN_RANK, "value": mean, "rank": rank, "standing": standing}
            rows.append({**dict(others), axis: label, **cells})
    return rows, tests


def demsar(losses: Floats, alike: bool) -> Row:
    """The test of Demšar (2006) for losses of shape (data sets, methods).

    Several methods get Friedman's test with Nemenyi's critical difference of mean ranks. Two get
    Wilcoxon's signed-rank test if the measures are `alike`, and otherwise the sign test.
    """
    count, methods = losses.shape
    name, statistic, p, critical = "", np.nan, np.nan, np.nan
    if count >= LEAST_DATASETS:
        from scipy import stats

        ranks = _ranks(losses, ties=0.5)
        differences = (losses[:, 0] - losses[:, 1]).round(12)
        name = "friedman" if methods > 2 else "wilcoxon" if alike else "sign"
        if (ranks == ranks[0, 0]).all():
            p = 1.0
        elif methods > 2:
            statistic, p = stats.friedmanchisquare(*ranks.T)
            q = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf) / math.sqrt(2)
            critical = q * math.sqrt(methods * (methods + 1) / (6 * count))
        elif alike:
            statistic, p = stats.wilcoxon(differences, zero_method="zsplit")
        else:
            statistic = int((differences < 0).sum())
            p = stats.binomtest(statistic, np.count_nonzero(differences)).pvalue
    cells = {"statistic": statistic, "p_value": p, "critical_difference": critical}
    return {"test": name} | {column: float(value) for column, value in cells.items()}
