"""Significance tests of paired results, Holm's correction, and the ranking of an axis's labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amuse_py.data.export import Row
from amuse_py.evaluation.pairing import Difference, PairedResults
from amuse_py.models.predictions import OVERALL
from amuse_py.plugin import Floats, Measure, Paired, SignificanceTest, defined_mean


class Tests(NamedTuple):
    """What a comparison measures, and how it tests a difference."""

    measure: Measure
    within: SignificanceTest
    across: SignificanceTest | None
    """For the overall row of several categories, in place of `within`."""
    always_across: bool = False
    """Whether `across` also serves where there are only classes."""


def compare(pairs: Sequence[tuple[str, PairedResults]], tests: Tests) -> Iterator[Row]:
    """The overall row of one combination, then a row for each of its categories or classes."""
    every = [(id, pair.differences()) for id, pair in pairs]
    uses = Counter(c.name for _, (_, *parts) in every for c in parts)
    parts = [
        c._replace(name=f"{id}/{c.name}") if uses[c.name] > 1 else c
        for id, (_, *parts) in every
        for c in parts
    ]
    wholes = [whole for _, (whole, *_) in every]
    rows = [_row(part, tests) for part in parts]
    whole = wholes[0] if len(wholes) == 1 else _pooled(wholes, parts)
    overall = _row(whole, tests)
    categorical = len(pairs) > 1 or (pairs[0][1].system.has_categories and len(parts) > 1)
    if (across := tests.across) and (categorical or tests.always_across):
        sign = 1 if tests.measure.lower_is_better else -1
        differences = sign * np.array([row["difference"] for row in rows])
        paired = Paired(differences[~np.isnan(differences)], whole.test_share)
        overall |= {"test": across.name, "p_value": across.p_value(paired)}
    yield overall | _over_categories(rows)
    yield from rows


def _pooled(wholes: Sequence[Difference], parts: Sequence[Difference]) -> Difference:
    pairs = np.array([(part.baseline, part.value) for part in parts])
    baseline, value = defined_mean(pairs, 0).tolist()
    return Difference(
        OVERALL,
        sum(whole.n for whole in wholes),
        baseline,
        value,
        False,
        np.concatenate([whole.over_tracks for whole in wholes]),
        np.concatenate([whole.over_folds for whole in wholes]),
        max(whole.test_share for whole in wholes),
    )


def _row(part: Difference, tests: Tests) -> Row:
    test = tests.within
    differences = part.over_folds if test.over == "folds" else part.over_tracks
    flags = {"zero baseline": part.baseline == 0, "constant model": part.constant}
    return {
        "class": part.name,
        "measure": tests.measure.label,
        "n": part.n,
        "baseline": part.baseline,
        "value": part.value,
        "difference": part.value - part.baseline,
        "ratio": part.value / part.baseline if part.baseline else np.nan,
        "test": test.name,
        "p_value": test.p_value(Paired(differences, part.test_share)),
        "p_holm": np.nan,
        "flags": "; ".join(flag for flag, raised in flags.items() if raised),
    }


def _over_categories(rows: Sequence[Row]) -> Row:
    """Mean and sd over the categories. A ratio to a zero baseline is counted, not averaged."""
    ratios = np.array([row["ratio"] for row in rows])
    differences = np.array([row["difference"] for row in rows])
    counts = Counter(flag for row in rows for flag in row["flags"].split("; ") if flag)
    flags = "; ".join(f"{flag} in {count} of {len(rows)}" for flag, count in sorted(counts.items()))
    return {
        **({"flags": flags} if flags else {}),
        "categories": len(rows),
        "mean_ratio": float(defined_mean(ratios, 0)),
        "sd_ratio": _sd(ratios),
        "sd_difference": _sd(differences),
    }


def _sd(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def describe_tests(tests: Tests, rows: Sequence[Row]) -> Row:
    """For `run.json`: the measure, the tests, and the least p that the overall rows could reach."""
    overall = [row for row in rows if row["class"] == OVERALL]
    used = {row["test"] for row in overall}
    test = tests.across if tests.across and tests.across.name in used else tests.within
    categories, least = max(row["categories"] for row in overall), 0.0
    if test.over == "categories":
        one_sided = (Paired(sign * np.arange(1.0, categories + 1), 0) for sign in (1, -1))
        least = float(np.nan_to_num(min(map(test.p_value, one_sided)), nan=1))
    return {
        "measure": tests.measure.label,
        "lower_is_better": tests.measure.lower_is_better,
        "test": test.spec(),
        "over": test.over,
        "test_within": tests.within.name,
        "least_p": least,
    }


def add_holm(rows: Sequence[Row]) -> None:
    """Fill in `p_holm`. The overall rows are one family of tests, and the others another."""
    for overall in (True, False):
        family = [row for row in rows if (row["class"] == OVERALL) == overall]
        corrected = holm(np.array([row["p_value"] for row in family]))
        for row, p in zip(family, corrected.tolist(), strict=True):
            row["p_holm"] = p


def holm(p: Floats) -> Floats:
    """Holm's step-down correction; NaN stays NaN and is not counted."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return corrected


def ranking(rows: Sequence[Row], axis: str, measure: Measure) -> Iterator[Row]:
    """The labels of an axis, most harmed first; the sum of p-values is Vatolkin's ranking."""
    by_label: dict[str, list[list[float]]] = defaultdict(list)
    for row in rows:
        if row["class"] == OVERALL and axis in row:
            by_label[row[axis]].append([row["difference"], row["mean_ratio"], row["p_value"]])
    summaries: list[Row] = []
    for label, numbers in by_label.items():
        differences, ratios, p_values = np.array(numbers).T
        summaries.append(
            {
                "axis": axis,
                "label": label,
                "comparisons": len(numbers),
                "mean_difference": float(defined_mean(differences, 0)),
                "mean_ratio": float(defined_mean(ratios, 0)),
                "sum_p": float(np.nansum(p_values)),
            }
        )
    summaries.sort(key=lambda row: row["mean_difference"], reverse=measure.lower_is_better)
    by_p = sorted(row["sum_p"] for row in summaries)
    for rank, row in enumerate(summaries, 1):
        yield row | {"rank": rank, "rank_by_p": by_p.index(row["sum_p"]) + 1}
