"""Significance tests of paired results, Holm's correction, and the ranking of an axis's labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from amuse_py.data.export import Row
from amuse_py.evaluation.bootstrap import Resampling
from amuse_py.evaluation.pairing import Difference, PairedResults, mean_difference
from amuse_py.models.predictions import OVERALL
from amuse_py.plugin import Floats, Measure, Paired, SignificanceTest, defined_mean

LEVEL = 0.05
MANY = 40
"""A number of units with which a test can reach any p-value that matters."""


class Flag(StrEnum):
    """A reason to read a row with care. Its value is what `comparison.csv` says."""

    ZERO_BASELINE = "zero baseline"
    CONSTANT_MODEL = "constant model"
    OTHER_WAY = "the test points the other way"
    POWERLESS = "could not be significant"
    POWERLESS_AFTER_HOLM = "could not be significant after Holm's correction"


class Tests(NamedTuple):
    """What a comparison measures, and how it tests a difference."""

    measure: Measure
    within: SignificanceTest
    across: SignificanceTest | None
    """A test over categories or classes, which serves for the overall row in place of `within`."""


def compare(pairs: Sequence[tuple[str, PairedResults]], tests: Tests) -> Iterator[Row]:
    """The overall row of one combination, then a row for each of its categories or classes.

    `pairs` has an entry for each pooled validation. A row's `flags` is a list of `Flag`.
    """
    test, first = tests.within, pairs[0][1]
    jackknife = Resampling.jackknife(np.concatenate([pair.scored_groups for _, pair in pairs]))
    every = [(id, pair, pair.differences(test.over, jackknife)) for id, pair in pairs]
    uses = Counter(part.name for _, _, (_, *classes) in every for part in classes)
    rows = [
        _row(part, tests.measure, test, pair.paired(part, test.over))
        | ({"class": f"{id}/{part.name}"} if uses[part.name] > 1 else {})
        for id, pair, (_, *classes) in every
        for part in classes
    ]
    wholes = [whole for _, _, (whole, *_) in every]
    whole = wholes[0]
    if wholes[1:]:
        parts = [part for _, _, (overall, *classes) in every for part in classes or [overall]]
        if test.over == "groups":
            whole = mean_difference(parts, test.over)
        else:
            whole = mean_difference([p._replace(units=np.zeros(0)) for p in parts], test.over)
            whole = whole._replace(units=np.concatenate([part.units for part in wholes]))
        whole = whole._replace(n=sum(part.n for part in wholes))
    paired = first.paired(whole, test.over)
    if tests.across:
        differences = first.sign * np.array([row["difference"] for row in rows])
        test, paired = tests.across, Paired(differences[~np.isnan(differences)], paired.test_share)
    yield _row(whole, tests.measure, test, paired) | _over_categories(rows)
    yield from rows


def _row(part: Difference, measure: Measure, test: SignificanceTest, paired: Paired) -> Row:
    difference, units = part.value - part.baseline, len(paired.differences)
    defined = units > 0 and not np.isnan(difference)
    harm = difference if measure.lower_is_better else -difference
    flags = {
        Flag.ZERO_BASELINE: part.baseline == 0,
        Flag.CONSTANT_MODEL: part.constant,
        Flag.OTHER_WAY: harm * paired.differences.sum() < -1e-12,
    }
    return {
        "class": part.name,
        "measure": measure.label,
        "n": part.n,
        "baseline": part.baseline,
        "value": part.value,
        "difference": difference,
        "ratio": part.value / part.baseline if part.baseline else np.nan,
        "test": test.name,
        "p_value": test.p_value(paired) if defined else np.nan,
        "p_holm": np.nan,
        "least_p": _least_p(test, min(units, MANY)) if defined else np.nan,
        "least_p_holm": np.nan,
        "flags": [flag for flag, raised in flags.items() if raised],
    }


@lru_cache(maxsize=256)
def _least_p(test: SignificanceTest, units: int) -> float:
    """The p-value if one side clearly won in every unit."""
    wins = np.ones(units) if test.over == "tracks" else 1 + np.arange(units) / 1e6
    return float(np.fmin.reduce([1, *(test.p_value(Paired(s * wins, 0.25)) for s in (1, -1))]))


def _over_categories(rows: Sequence[Row]) -> Row:
    """Mean and sd over the categories. A ratio to a zero baseline is counted, not averaged."""
    ratios = np.array([row["ratio"] for row in rows])
    differences = np.array([row["difference"] for row in rows])
    return {
        "category_flags": Counter(flag for row in rows for flag in row["flags"]),
        "categories": len(rows),
        "mean_ratio": float(defined_mean(ratios, 0)),
        "sd_ratio": _sd(ratios),
        "sd_difference": _sd(differences),
    }


def _sd(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def with_flags_as_text(row: Row) -> Row:
    """The row as it is written. An overall row also counts the flags of its categories."""
    cells = dict(row)
    counts = sorted(cells.pop("category_flags", {}).items())
    counted = [f"{flag} in {count} of {row['categories']}" for flag, count in counts]
    return cells | {"flags": "; ".join([*row["flags"], *counted])}


def add_holm(rows: Sequence[Row]) -> None:
    """Fill in `p_holm`, and flag the rows that no result could have made significant.

    The overall rows are one family of tests, and the others another.
    """
    for overall in (True, False):
        family = [row for row in rows if (row["class"] == OVERALL) == overall]
        corrected = holm(np.array([row["p_value"] for row in family])).tolist()
        least = holm(np.array([row["least_p"] for row in family])).tolist()
        for row, p, best in zip(family, corrected, least, strict=True):
            row["p_holm"], row["least_p_holm"] = p, best
            if not np.isnan(row["difference"]) and not best < LEVEL:
                uncorrected = row["least_p"] < LEVEL
                row["flags"].append(Flag.POWERLESS_AFTER_HOLM if uncorrected else Flag.POWERLESS)


def holm(p: Floats, untested: int = 0) -> Floats:
    """Holm's step-down correction. NaN stays NaN and is not counted.

    `untested` further hypotheses of the family count as if their p-values were 1.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    factors = untested + np.arange(len(order), 0, -1)
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * factors))
    return corrected


def ranking(rows: Iterable[Row], axis: str, measure: Measure) -> Iterator[Row]:
    """The labels of an axis by their mean difference in one measure, the best first.

    The sum of p-values is Vatolkin's ranking, in which the most robust label has the largest.
    """
    by_label: dict[str, list[list[float]]] = defaultdict(list)
    for row in rows:
        if row["class"] == OVERALL and axis in row and row["measure"] == measure.label:
            numbers = [row[name] for name in ("difference", "ratio", "mean_ratio", "p_value")]
            by_label[row[axis]].append(numbers)
    summaries: list[Row] = []
    for label, comparisons in by_label.items():
        differences, ratios, of_categories, p_values = np.array(comparisons).T
        summaries.append(
            {
                "axis": axis,
                "label": label,
                "measure": measure.label,
                "comparisons": len(comparisons),
                "mean_difference": float(defined_mean(differences, 0)),
                "mean_ratio": float(defined_mean(ratios, 0)),
                "mean_category_ratio": float(defined_mean(of_categories, 0)),
                "sum_p": float(np.nansum(p_values)),
            }
        )
    summaries.sort(key=lambda row: loss(row["mean_difference"], measure.lower_is_better))
    by_p = sorted((row["sum_p"] for row in summaries), reverse=True)
    for rank, row in enumerate(summaries, 1):
        yield row | {"rank": rank, "rank_by_p": by_p.index(row["sum_p"]) + 1}


def loss(value: float | None, lower_is_better: bool) -> float:
    """A score as a number of which less is better. An undefined score is the worst."""
    if value is None or np.isnan(value):
        return np.inf
    return value if lower_is_better else -value
