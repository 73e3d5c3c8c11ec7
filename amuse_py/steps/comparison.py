"""The `comparison` step."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.export import Row, from_rows
from amuse_py.engine.answers import OVERALL
from amuse_py.plugin import (
    AmuseError,
    Floats,
    Measure,
    Paired,
    SignificanceTest,
    defined_mean,
    suggest,
)
from amuse_py.steps.base import Reference, Step
from amuse_py.steps.pairing import Contrast, Pair
from amuse_py.steps.run import Run
from amuse_py.steps.validation import ValidationStep
from amuse_py.taskfile.axes import Labels, PlacedError
from amuse_py.taskfile.models import ComparisonKeys
from amuse_py.taskfile.task import Choice

Key = tuple[tuple[str, str], ...]


class Comparison(NamedTuple):
    validations: Sequence[ValidationStep]
    baseline: str
    across_categories: SignificanceTest | None
    """For the overall row of several categories."""
    within: SignificanceTest
    """For every other row."""


class ComparisonStep(Step[ComparisonKeys, Comparison]):
    takes = ("validation",)

    def inputs(self, choice: Choice) -> list[tuple[Labels, dict[str, Any]]]:
        """A comparison reads its validations whole, not one combination at a time."""
        ids = dict.fromkeys(choice.keys.input or [None])
        steps = [self.resolve(Reference("input", id, self.takes)) for id in ids]
        if not all(step.instances for step in steps):
            return []
        return [(choice.variant.labels, {"input": steps})]

    def make(self, keys: ComparisonKeys, inputs: Mapping[str, Any]) -> Comparison:
        for step in inputs["input"]:
            if not isinstance(step, ValidationStep):
                cause = f"'{step.id}' scores stems; only models can be compared"
                raise PlacedError(("input",), cause)
            if keys.axis not in (axes := step.axes()):
                hint = suggest(keys.axis, axes) if axes else 'Make one with {"each": [...]}.'
                raise PlacedError(("axis",), f"'{step.id}' has no axis '{keys.axis}'. {hint}")
        labels = self.task.axes.known[keys.axis].labels
        baseline = labels[0] if keys.baseline is None else keys.baseline
        if baseline not in labels:
            cause = f"the axis '{keys.axis}' has no label '{baseline}'. {suggest(baseline, labels)}"
            raise PlacedError(("baseline",), cause)
        if len(labels) < 2:
            cause = f"the axis '{keys.axis}' has only one label, so there is nothing to compare"
            raise PlacedError(("axis",), cause)
        for step in inputs["input"]:
            step.compared.append(keys.measure)
        make = self.task.registry.make
        if keys.test and keys.test.over != "categories":
            return Comparison(inputs["input"], baseline, None, keys.test)
        across = keys.test or make(SignificanceTest, "wilcoxon")
        return Comparison(inputs["input"], baseline, across, make(SignificanceTest, "mcnemar"))

    def axes(self) -> set[str]:
        validations = (step for _, _, value in self.instances for step in value.validations)
        return super().axes().union(*(step.axes() for step in validations))

    def headings(self) -> set[str]:
        return {"test", "axis", "categories", "mean_ratio", "sd_ratio", "sd_difference"}

    def want_tracks(self, run: Run) -> None:
        self.files = [f"{self.id}/{name}.{self.extension}" for name in ("comparison", "rankings")]
        run.reserved.update(self.files)

    def write(self, run: Run) -> None:
        rows: list[Row] = []
        rankings: list[Row] = []
        axes = sorted(self.axes(), key=run.axes.index)
        for labels, keys, comparison in self.instances:
            own = list(self._rows(labels, keys, comparison))
            for overall in (True, False):  # Each level is a family of tests of its own.
                family = [row for row in own if (row["class"] == OVERALL) == overall]
                corrected = holm(np.array([row["p_value"] for row in family]))
                for row, p in zip(family, corrected.tolist(), strict=True):
                    row["p_holm"] = p
            rows += own
            for axis in (axis for axis in axes if axis not in labels):
                rankings += ({**labels, **row} for row in _ranking(own, axis, keys.measure))
        if flagged := sum(bool(row["flags"]) for row in rows):
            run.journal.warn(
                f"{self.id}: {flagged:,} of {len(rows):,} rows have a zero baseline or a constant "
                "model; see their flags"
            )
        for name, table in zip(self.files, (rows, rankings), strict=True):
            run.write_table(name, from_rows(table))

    def _rows(self, own: Labels, keys: ComparisonKeys, comparison: Comparison) -> Iterator[Row]:
        pooled: dict[Key, list[tuple[str, Pair]]] = defaultdict(list)
        for step in comparison.validations:
            verdicts = {_key(labels): verdict for labels, verdict in step.verdicts}
            for labels, verdict in step.verdicts:
                agrees = all(labels.get(axis, label) == label for axis, label in own.items())
                baseline = verdicts.get(_key({**labels, keys.axis: comparison.baseline}))
                if agrees and baseline and baseline is not verdict:
                    pair = Pair(verdict, baseline, keys.measure, comparison.within.over == "folds")
                    pooled[_key({**own, **labels})].append((step.id, pair))
        if not pooled:
            raise AmuseError(
                f"{self.id}: no combination has a baseline that differs only in '{keys.axis}'"
            )
        for key, pairs in pooled.items():
            for row in _compared(pairs, keys, comparison):
                yield dict(key) | row


def _key(labels: Labels) -> Key:
    return tuple(sorted(labels.items()))


def _compared(
    pairs: Sequence[tuple[str, Pair]], keys: ComparisonKeys, comparison: Comparison
) -> Iterator[Row]:
    """The overall row of one combination, then a row for each of its categories or classes."""
    contrasts = [(id, pair.contrasts()) for id, pair in pairs]
    uses = Counter(c.name for _, (_, *parts) in contrasts for c in parts)
    parts = [
        c._replace(name=f"{id}/{c.name}") if uses[c.name] > 1 else c
        for id, (_, *parts) in contrasts
        for c in parts
    ]
    wholes = [whole for _, (whole, *_) in contrasts]
    rows = [_row(part, keys, comparison.within) for part in parts]
    whole = wholes[0] if len(wholes) == 1 else _pooled(wholes, parts)
    overall = _row(whole, keys, comparison.within)
    categorical = len(pairs) > 1 or (pairs[0][1].system.has_categories and len(parts) > 1)
    if (across := comparison.across_categories) and (categorical or keys.test):
        sign = 1 if keys.measure.lower_is_better else -1
        differences = sign * np.array([row["difference"] for row in rows])
        paired = Paired(differences[~np.isnan(differences)], whole.test_share)
        overall |= {"test": across.name, "p_value": across.p_value(paired)}
    yield overall | _over_categories(rows)
    yield from rows


def _pooled(wholes: Sequence[Contrast], parts: Sequence[Contrast]) -> Contrast:
    pairs = np.array([(part.baseline, part.value) for part in parts])
    baseline, value = defined_mean(pairs, 0).tolist()
    return Contrast(
        OVERALL,
        sum(whole.n for whole in wholes),
        baseline,
        value,
        False,
        np.concatenate([whole.over_tracks for whole in wholes]),
        np.concatenate([whole.over_folds for whole in wholes]),
        max(whole.test_share for whole in wholes),
    )


def _row(contrast: Contrast, keys: ComparisonKeys, test: SignificanceTest) -> Row:
    differences = contrast.over_folds if test.over == "folds" else contrast.over_tracks
    flags = {"zero baseline": contrast.baseline == 0, "constant model": contrast.constant}
    return {
        "class": contrast.name,
        "measure": keys.measure.label,
        "n": contrast.n,
        "baseline": contrast.baseline,
        "value": contrast.value,
        "difference": contrast.value - contrast.baseline,
        "ratio": contrast.value / contrast.baseline if contrast.baseline else np.nan,
        "test": test.name,
        "p_value": test.p_value(Paired(differences, contrast.test_share)),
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


def holm(p: Floats) -> Floats:
    """Holm's step-down correction; NaN stays NaN and is not counted."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return corrected


def _ranking(rows: Sequence[Row], axis: str, measure: Measure) -> Iterator[Row]:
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
