"""The `comparison` step: each label of an axis against its baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import Tests, add_holm, compare, describe_tests, ranking
from amuse_py.evaluation.outer_folds import ValidationSpec
from amuse_py.evaluation.pairing import PairedResults
from amuse_py.plugin import (
    AmuseError,
    AxisValues,
    DataType,
    Input,
    LocatedError,
    Many,
    Measure,
    Phase,
    PlannedStep,
    Planning,
    SignificanceTest,
    named,
    suggest,
)
from amuse_py.results.writer import table_file
from amuse_py.steps.base import BuiltinStep, Cell, TableFormat
from amuse_py.steps.context import RunContext

Key = tuple[tuple[str, str], ...]


class ComparisonSpec(NamedTuple):
    validations: Sequence[PlannedStep[Any, ValidationSpec]]
    baseline: str
    tests: Tests


class ComparisonStep(BuiltinStep):
    """Each label of an axis against its baseline, with significance tests."""

    name = "comparison"
    takes = (DataType.VALIDATION,)
    tables: ClassVar = {
        "comparison": "Each difference from the baseline, with its p-value.",
        "rankings": "The labels of each axis, most harmed first.",
    }
    essential = ("test",)

    input: Many[str] | None = None  # type: ignore[assignment]
    """One validation, or several whose categories are pooled. Default: the step before."""
    axis: str
    """The axis to compare along."""
    baseline: Cell | None = None
    """The label to compare with. Default: the first."""
    measure: Measure = named("balanced_error")
    """What to compare."""
    test: SignificanceTest | None = None
    """Default: `wilcoxon` across categories, and `mcnemar` across tracks for one model."""
    write: TableFormat | None = None
    """The format of the tables."""

    def inputs(self, planning: Planning) -> Iterable[Input]:
        ids = dict.fromkeys(self.input or [None])
        return [Input(("input",), id, self.takes, whole=True) for id in ids]

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ComparisonSpec:
        for step in inputs["input"]:
            if self.axis not in step.axes:
                hint = (
                    suggest(self.axis, step.axes) if step.axes else 'Make one with {"each": [...]}.'
                )
                raise LocatedError(("axis",), f"'{step.id}' has no axis '{self.axis}'. {hint}")
        labels = planning.axes[self.axis]
        baseline = labels[0] if self.baseline is None else self.baseline
        if baseline not in labels:
            cause = f"the axis '{self.axis}' has no label '{baseline}'. {suggest(baseline, labels)}"
            raise LocatedError(("baseline",), cause)
        if len(labels) < 2:
            cause = f"the axis '{self.axis}' has only one label, so there is nothing to compare"
            raise LocatedError(("axis",), cause)
        make = partial(planning.registry.make, SignificanceTest)
        if self.test and self.test.over != "categories":
            tests = Tests(self.measure, self.test, None)
        else:
            tests = Tests(
                self.measure, make("mcnemar"), self.test or make("wilcoxon"), bool(self.test)
            )
        return ComparisonSpec(inputs["input"], baseline, tests)

    @classmethod
    def headings(cls, step: PlannedStep[Self, ComparisonSpec]) -> Collection[str]:
        return {"test", "axis", "categories", "mean_ratio", "sd_ratio", "sd_difference"}

    @classmethod
    def run(cls, step: PlannedStep[Self, ComparisonSpec], run: RunContext) -> Iterator[Phase]:
        for _, params, spec in step.variants:
            for validation in spec.validations:
                run.cross_validation(validation.values).request_tracks(params.measure)
        run.reserve(*(table_file(step, name) for name in cls.tables))
        yield Phase.FITS
        rows: list[Row] = []
        rankings: list[Row] = []
        summaries = run.writer.summaries[step.id]["combinations"] = []
        for axes, params, spec in step.variants:
            own = list(params._rows(axes, spec, run))
            add_holm(own)
            rows += own
            for axis in (axis for axis in step.axes if axis not in axes):
                rankings += ({**axes, **row} for row in ranking(own, axis, params.measure))
            about = {"axes": axes, "axis": params.axis, "baseline": spec.baseline}
            ids = [validation.id for validation in spec.validations]
            summaries.append(about | {"validations": ids} | describe_tests(spec.tests, own))
        if flagged := sum(bool(row["flags"]) for row in rows):
            run.log.warn(
                f"{step.id}: {flagged:,} of {len(rows):,} rows have a zero baseline or a constant "
                "model; see their flags"
            )
        run.writer.write_rows(table_file(step, "comparison"), rows)
        run.writer.write_rows(table_file(step, "rankings"), rankings)

    def _rows(self, own: AxisValues, spec: ComparisonSpec, run: RunContext) -> Iterator[Row]:
        pooled: dict[Key, list[tuple[str, PairedResults]]] = defaultdict(list)
        with_folds = spec.tests.within.over == "folds"
        for step in spec.validations:
            keys = (_key(variant.axes) for variant in step.variants)
            results = dict(zip(keys, run.cross_validation(step.values).results, strict=True))
            for key, result in results.items():
                axes = dict(key)
                agrees = all(axes.get(axis, label) == label for axis, label in own.items())
                baseline = results.get(_key({**axes, self.axis: spec.baseline}))
                if agrees and baseline and baseline is not result:
                    pair = PairedResults(result, baseline, self.measure, with_folds)
                    pooled[_key({**own, **axes})].append((step.id, pair))
        if not pooled:
            raise AmuseError(f"no combination has a baseline that differs only in '{self.axis}'")
        for key, pairs in pooled.items():
            for row in compare(pairs, spec.tests):
                yield dict(key) | row


def _key(axes: AxisValues) -> Key:
    return tuple(sorted(axes.items()))
