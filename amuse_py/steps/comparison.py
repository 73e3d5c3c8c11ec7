"""The `comparison` step: each label of an axis against its baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from amuse_py.data.export import Row
from amuse_py.data.layout.conditions import Cell
from amuse_py.evaluation.comparison import (
    POWERLESS,
    Tests,
    add_holm,
    compare,
    describe_tests,
    ranking,
)
from amuse_py.evaluation.measures import check_measures, default_comparison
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
    error_at,
    suggest,
)
from amuse_py.results.writer import table_file
from amuse_py.steps.base import BuiltinStep, TableFormat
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
    measure: Measure | None = None
    """What to compare. Default: `balanced_error`, and `r2` for numbers and memberships."""
    test: SignificanceTest | None = None
    """Default: `permutation`. A test over categories serves only the overall rows."""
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
        return ComparisonSpec(inputs["input"], baseline, self._tests(inputs["input"], planning))

    def _tests(
        self, steps: Sequence[PlannedStep[Any, ValidationSpec]], planning: Planning
    ) -> Tests:
        specs = [spec for step in steps for spec in step.values]
        targets = [target for spec in specs for target in spec.model.targets]
        measure = self.measure or default_comparison(targets, planning.registry)
        with error_at("measure"):
            for spec in specs:
                check_measures([measure], spec.model.targets)
        if self.test and self.test.over == "tracks" and any(t.is_number for t in targets):
            cause = f"{self.test.name} counts wrong tracks, but the targets are numbers"
            raise LocatedError(("test",), cause)
        usual = planning.registry.make(SignificanceTest, "permutation")
        if self.test and self.test.over == "categories":
            return Tests(measure, usual, self.test)
        return Tests(measure, self.test or usual, None)

    @classmethod
    def headings(cls, step: PlannedStep[Self, ComparisonSpec]) -> Collection[str]:
        of_categories = {"mean_ratio", "sd_ratio", "sd_difference", "mean_category_ratio"}
        return {"test", "axis", "categories", "least_p", "least_p_holm", *of_categories}

    @classmethod
    def run(cls, step: PlannedStep[Self, ComparisonSpec], run: RunContext) -> Iterator[Phase]:
        for spec in step.values:
            for validation in spec.validations:
                run.cross_validation(validation.values).request_tracks(spec.tests.measure)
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
                rankings += ({**axes, **row} for row in ranking(own, axis, spec.tests.measure))
            about = {"axes": axes, "axis": params.axis, "baseline": spec.baseline}
            ids = [validation.id for validation in spec.validations]
            summaries.append(about | {"validations": ids} | describe_tests(spec.tests))
        _warn(step.id, rows, run)
        run.writer.write_rows(table_file(step, "comparison"), rows)
        run.writer.write_rows(table_file(step, "rankings"), rankings)

    def _rows(self, own: AxisValues, spec: ComparisonSpec, run: RunContext) -> Iterator[Row]:
        pooled: dict[Key, list[tuple[str, PairedResults]]] = defaultdict(list)
        for step in spec.validations:
            keys = (_key(variant.axes) for variant in step.variants)
            results = dict(zip(keys, run.cross_validation(step.values).results, strict=True))
            for key, result in results.items():
                axes = dict(key)
                agrees = all(axes.get(axis, label) == label for axis, label in own.items())
                baseline = results.get(_key({**axes, self.axis: spec.baseline}))
                if agrees and baseline and baseline is not result:
                    pair = PairedResults(result, baseline, spec.tests.measure)
                    pooled[_key({**own, **axes})].append((step.id, pair))
        if not pooled:
            raise AmuseError(f"no combination has a baseline that differs only in '{self.axis}'")
        for key, pairs in pooled.items():
            for row in compare(pairs, spec.tests):
                yield dict(key) | row


def _warn(id: str, rows: Sequence[Row], run: RunContext) -> None:
    if count := sum("zero baseline" in r["flags"] or "constant model" in r["flags"] for r in rows):
        run.log.warn(
            f"{id}: {count:,} of {len(rows):,} rows have a zero baseline or a constant model; see "
            "their flags"
        )
    overall = [row for row in rows if not row["class"]]
    if count := sum(POWERLESS in row["flags"] for row in overall):
        run.log.warn(
            f"{id}: {count:,} of {len(overall):,} comparisons {POWERLESS} whatever their results, "
            "as there is too little to test over; see their flags"
        )


def _key(axes: AxisValues) -> Key:
    return tuple(sorted(axes.items()))
