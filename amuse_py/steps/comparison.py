"""The `comparison` step: each label of an axis against its baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

from amuse_py.data.export import Row
from amuse_py.data.layout.conditions import Cell
from amuse_py.data.table import Table
from amuse_py.evaluation.comparison import (
    POWERLESS,
    Tests,
    add_holm,
    compare,
    describe_tests,
    ranking,
)
from amuse_py.evaluation.given_predictions import read_predictions
from amuse_py.evaluation.measures import check_measures, default_comparison
from amuse_py.evaluation.pairing import PairedResults
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ScoringSpec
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
from amuse_py.results.earlier import earlier_predictions
from amuse_py.results.writer import table_file
from amuse_py.steps.base import BuiltinStep, TableFormat
from amuse_py.steps.context import RunContext

Key = tuple[tuple[str, str], ...]
Validation = PlannedStep[Any, ScoringSpec]
WHOLE = "validation"
"""The axis of a comparison without one: it names the validation that is compared."""


class ComparedPair(NamedTuple):
    labels: AxisValues
    step: str
    system: ScoringSpec
    baseline: ScoringSpec


class ComparisonSpec(NamedTuple):
    pairs: Sequence[ComparedPair]
    scored: Sequence[Sequence[ScoringSpec]]
    """The combinations of each validation that the pairs come from."""
    baseline: str
    tests: Tests


class ComparisonStep(BuiltinStep):
    """Each label of an axis, or a whole validation, against a baseline, with significance tests."""

    name = "comparison"
    takes = (DataType.VALIDATION,)
    tables: ClassVar = {
        "comparison": "Each difference from the baseline, with its p-value.",
        "rankings": "The labels of each axis, most harmed first.",
    }
    essential = ("test", "axis", "baseline")

    input: Many[str] | None = None  # type: ignore[assignment]
    """One validation, or several whose categories are pooled. Default: the step before."""
    axis: str | None = None
    """The axis to compare along. Without one, each combination is compared with `baseline`."""
    baseline: Cell | None = None
    """The label to compare with, by default the first. Without an axis: the id of another
    validation, the output folder of an earlier run, or a table of predictions."""
    measure: Measure | None = None
    """What to compare. Default: `balanced_error`, and `r2` for numbers and memberships; or the
    validation's first measure, if it does not report that one."""
    test: SignificanceTest | None = None
    """Default: `permutation`. A test over categories serves only the overall rows."""
    write: TableFormat | None = None
    """The format of the tables."""

    def inputs(self, planning: Planning) -> Iterable[Input]:
        ids = dict.fromkeys(self.input or [None])
        yield from (Input(("input",), id, self.takes, whole=True) for id in ids)
        if self.axis is None and self.baseline in planning.earlier:
            yield Input(("baseline",), self.baseline, self.takes, whole=True)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ComparisonSpec:
        scored = [step.values for step in (*inputs["input"], *inputs.get("baseline", ()))]
        if self.axis:
            baseline = self._label(self.axis, inputs["input"], planning)
            pairs = list(_along(self.axis, baseline, inputs["input"]))
        elif baseline := self.baseline or "":
            with error_at("baseline"):
                pairs = [
                    p for step in inputs["input"] for p in self._against(step, inputs, planning)
                ]
            scored += [[pair.baseline] for pair in pairs if "baseline" not in inputs]
        else:
            raise LocatedError(("axis",), 'this key is required, unless "baseline" names results')
        if not pairs:
            cause = "no combination has a baseline with the same labels on its other axes"
            raise LocatedError(("baseline",), cause)
        return ComparisonSpec(pairs, scored, baseline, self._tests(pairs, planning))

    def _against(
        self, step: Validation, inputs: Mapping[str, Any], planning: Planning
    ) -> Iterator[ComparedPair]:
        """Each combination beside those of the baseline that agree with it on the shared axes."""
        others: Sequence[tuple[AxisValues, Any]]
        if "baseline" in inputs:
            others = [(axes, spec) for axes, _, spec in inputs["baseline"][0].variants]
        else:
            path = planning.file(self.baseline or "", DataType.VALIDATION)
            others = earlier_predictions(path, step.id, step.axes)
        for (axes, _, spec), (theirs, other) in product(step.variants, others):
            if _agree(axes, theirs):
                if isinstance(other, Table):
                    given = read_predictions(other, spec.test.dataset, spec.targets)
                    other = ScoringSpec(given, spec.test, spec.method, (), spec.seed)
                further = ", ".join(label for axis, label in theirs.items() if axis not in axes)
                label = f"{step.id} against {further}" if further else step.id
                yield ComparedPair({**axes, WHOLE: label}, step.id, spec, other)

    def _label(self, axis: str, steps: Sequence[Validation], planning: Planning) -> str:
        for step in steps:
            if axis not in step.axes:
                hint = suggest(axis, step.axes) if step.axes else 'Make one with {"each": [...]}.'
                raise LocatedError(("axis",), f"'{step.id}' has no axis '{axis}'. {hint}")
        labels = planning.axes[axis]
        baseline = labels[0] if self.baseline is None else self.baseline
        if baseline not in labels:
            cause = f"the axis '{axis}' has no label '{baseline}'. {suggest(baseline, labels)}"
            raise LocatedError(("baseline",), cause)
        if len(labels) < 2:
            cause = f"the axis '{axis}' has only one label, so there is nothing to compare"
            raise LocatedError(("axis",), cause)
        return baseline

    def _tests(self, pairs: Sequence[ComparedPair], planning: Planning) -> Tests:
        specs = dict.fromkeys(spec for pair in pairs for spec in (pair.system, pair.baseline))
        targets = [target for spec in specs for target in spec.targets]
        measure = self.measure or default_comparison([p.system for p in pairs], planning.registry)
        with error_at("measure"):
            for spec in specs:
                check_measures([measure], spec)
        if self.test and self.test.over == "tracks" and not all(t.classes for t in targets):
            cause = f"{self.test.name} counts wrong tracks, but the targets are numbers"
            raise LocatedError(("test",), cause)
        usual = planning.registry.make(SignificanceTest, "permutation")
        if self.test and self.test.over == "categories":
            return Tests(measure, usual, self.test)
        return Tests(measure, self.test or usual, None)

    @classmethod
    def headings(cls, step: PlannedStep[Self, ComparisonSpec]) -> Collection[str]:
        of_categories = {"mean_ratio", "sd_ratio", "sd_difference", "mean_category_ratio"}
        whole = [WHOLE for variant in step.variants if not variant.params.axis]
        return {"test", "axis", "categories", "least_p", "least_p_holm", *of_categories, *whole}

    @classmethod
    def run(cls, step: PlannedStep[Self, ComparisonSpec], run: RunContext) -> Iterator[Phase]:
        for spec in step.values:
            for specs in spec.scored:
                run.validation(specs).request_tracks(spec.tests.measure)
        run.reserve(*(table_file(step, name) for name in cls.tables))
        yield Phase.FITS
        rows: list[Row] = []
        rankings: list[Row] = []
        summaries = run.writer.summaries[step.id]["combinations"] = []
        for axes, params, spec in step.variants:
            own = list(_rows(axes, spec, run))
            add_holm(own)
            rows += own
            for axis in (axis for axis in step.axes if axis not in axes):
                rankings += ({**axes, **row} for row in ranking(own, axis, spec.tests.measure))
            about = {"axes": axes, "axis": params.axis or WHOLE, "baseline": spec.baseline}
            ids = list(dict.fromkeys(pair.step for pair in spec.pairs))
            summaries.append(about | {"validations": ids} | describe_tests(spec.tests))
        _warn(step.id, rows, run)
        run.writer.write_rows(table_file(step, "comparison"), rows)
        run.writer.write_rows(table_file(step, "rankings"), rankings)


def _along(axis: str, baseline: str, steps: Sequence[Validation]) -> Iterator[ComparedPair]:
    for step in steps:
        specs = {_key(axes): spec for axes, _, spec in step.variants}
        for axes, _, spec in step.variants:
            other = specs.get(_key({**axes, axis: baseline}))
            if other and other is not spec:
                yield ComparedPair(axes, step.id, spec, other)


def _agree(ours: AxisValues, theirs: AxisValues) -> bool:
    return all(ours.get(axis, label) == label for axis, label in theirs.items())


def _rows(own: AxisValues, spec: ComparisonSpec, run: RunContext) -> Iterator[Row]:
    results: dict[ScoringSpec, ValidationResult] = {}
    for specs in spec.scored:
        results |= zip(specs, run.validation(specs).results, strict=True)
    pooled: dict[Key, list[tuple[str, PairedResults]]] = defaultdict(list)
    for labels, step, system, baseline in spec.pairs:
        if _agree(labels, own):
            pair = PairedResults(results[system], results[baseline], spec.tests.measure)
            pooled[_key({**own, **labels})].append((step, pair))
    if not pooled:
        raise AmuseError("no combination has a baseline with the same labels on its other axes")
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
