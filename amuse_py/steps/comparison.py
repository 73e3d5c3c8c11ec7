"""The `comparison` step: the labels of an axis against each other and against a baseline."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, ClassVar, Literal, NamedTuple, Self

from amuse_py.data.layout.conditions import Cell
from amuse_py.data.table import Table
from amuse_py.evaluation.comparison import Tests
from amuse_py.evaluation.conditions import dataset_axes, degrading_axes
from amuse_py.evaluation.contenders import (
    WHOLE,
    ComparedPair,
    Contender,
    agree,
    contests,
    key_of,
    pairs_along,
)
from amuse_py.evaluation.given_predictions import read_predictions
from amuse_py.evaluation.measures import check_measures, default_comparison
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.plugin import (
    AxisValues,
    DataType,
    Input,
    LocatedError,
    Many,
    Measure,
    Phase,
    PlannedStep,
    Planning,
    Registry,
    SignificanceTest,
    error_at,
    suggest,
)
from amuse_py.results.comparison.answers import comparison_answers
from amuse_py.results.comparison.tables import Comparison, write_comparisons
from amuse_py.results.comparison.view import comparison_views
from amuse_py.results.earlier import earlier_predictions
from amuse_py.results.words import listed
from amuse_py.results.writer import table_file
from amuse_py.steps.base import BuiltinStep, TableFormat
from amuse_py.steps.context import RunContext

Validation = PlannedStep[Any, ScoringSpec]
NO_BASELINE = "no combination has a baseline with the same labels on its other axes"
HEADINGS = frozenset(
    {"test", "axis", "categories", "least_p", "least_p_holm", "mean_ratio", "sd_ratio"}
    | {"sd_difference", "mean_category_ratio", "rank", "standing", "statistic", "n_datasets"}
)


class ComparisonSpec(NamedTuple):
    pairs: Sequence[ComparedPair]
    contenders: Sequence[Contender]
    validations: Sequence[Validation]
    """The steps that it takes as its input."""
    scored: Sequence[Sequence[ScoringSpec]]
    """The combinations of each validation that the pairs come from, and of each baseline."""
    baseline: str


class ComparisonStep(BuiltinStep):
    """Each label of an axis, or a whole validation, against a baseline, with significance tests."""

    name = "comparison"
    takes = (DataType.VALIDATION,)
    tables: ClassVar = {
        "comparison": "Each difference from the baseline, with its p-value.",
        "rankings": "The labels of each axis by their mean difference, the best first.",
        "summary": "The score and the rank of each label under each other axis.",
        "across": "The tests of the ranks across data sets.",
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
    validation's first measure, if it does not report that one. Each data set may have its own."""
    test: SignificanceTest | None = None
    """Default: `permutation`. A test over categories serves only the overall rows."""
    require: Literal["not_worse", "better"] | None = None
    """End with exit status 4 if anything is significantly worse than its baseline, or unless
    everything is significantly better."""
    write: TableFormat | None = None
    """The format of the tables."""

    def inputs(self, planning: Planning) -> Iterable[Input]:
        ids = dict.fromkeys(self.input or [None])
        yield from (Input(("input",), id, self.takes, whole=True) for id in ids)
        if self.axis is None and self.baseline in planning.earlier:
            yield Input(("baseline",), self.baseline, self.takes, whole=True)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ComparisonSpec:
        steps: Sequence[Validation] = inputs["input"]
        scored = [step.values for step in (*steps, *inputs.get("baseline", ()))]
        pairs: list[ComparedPair] = []
        contenders: list[Contender] = []
        if self.axis:
            baseline = self._label(self.axis, steps, planning)
            # A mean over classes and ratings would mean nothing, so such inputs are not pooled.
            kinds = {all(spec.targets[0].is_graded for spec in step.values) for step in steps}
            for step in steps:
                name = {WHOLE: step.id} if len(kinds) > 1 else {}
                of_step = [Contender({**v.axes, **name}, step.id, v.value) for v in step.variants]
                pairs += pairs_along(self.axis, baseline, of_step)
                contenders += of_step
        elif baseline := self.baseline or "":
            with error_at("baseline"):
                for step in steps:
                    for pair, other in self._against(step, inputs, planning):
                        pairs.append(pair)
                        labels = {**pair.labels, WHOLE: step.id}
                        contenders += Contender(labels, step.id, pair.system), other
            scored += [[pair.baseline] for pair in pairs if "baseline" not in inputs]
        else:
            raise LocatedError(("axis",), 'this key is required, unless "baseline" names results')
        if not pairs:
            raise LocatedError(("baseline",), NO_BASELINE)
        paired = {spec for pair in pairs for spec in (pair.system, pair.baseline)}
        alone = [v.axes for step in steps for v in step.variants if v.value not in paired]
        if self.require and alone:
            cause = f"it cannot be checked for {listed(alone[0])}, which has no baseline"
            raise LocatedError(("require",), cause)
        return ComparisonSpec(pairs, contenders, steps, scored, baseline)

    def _against(
        self, step: Validation, inputs: Mapping[str, Any], planning: Planning
    ) -> Iterator[tuple[ComparedPair, Contender]]:
        """Each combination beside those of the baseline that agree with it on the shared axes."""
        others: Sequence[tuple[AxisValues, Any]]
        if "baseline" in inputs:
            others = [(axes, spec) for axes, _, spec in inputs["baseline"][0].variants]
        else:
            path = planning.file(self.baseline or "", DataType.VALIDATION)
            others = earlier_predictions(path, step.id, step.axes)
        for (axes, _, spec), (theirs, other) in product(step.variants, others):
            if not agree(axes, theirs):
                continue
            if isinstance(other, Table):
                predictions = read_predictions(other, spec.test.dataset, spec.targets)
                other = ScoringSpec(predictions, spec.test, spec.method, (), spec.seed)
            seeds = {axis: theirs[axis] for axis in _seed_axes(step) if axis in theirs}
            further = ", ".join(theirs[axis] for axis in theirs if axis not in {*axes, *seeds})
            label = f"{step.id} against {further}" if further else step.id
            name = f"{self.baseline} ({further})" if further else str(self.baseline)
            yield (
                ComparedPair({**axes, **seeds, WHOLE: label}, step.id, spec, other),
                Contender({**axes, **seeds, WHOLE: name}, step.id, other),
            )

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

    def _tests(self, specs: Sequence[ScoringSpec], registry: Registry) -> Tests:
        """The measure and the tests for the contenders of one contest."""
        measure = self.measure or default_comparison([s for s in specs if s.measures], registry)
        with error_at("measure"):
            for spec in specs:
                check_measures([measure], spec)
        has_numbers = not all(target.classes for spec in specs for target in spec.targets)
        if self.test and self.test.over == "tracks" and has_numbers:
            cause = f"{self.test.name} counts wrong tracks, but the targets are numbers"
            raise LocatedError(("test",), cause)
        usual = registry.make(SignificanceTest, "permutation")
        if self.test and self.test.over == "categories":
            return Tests(measure, usual, self.test)
        return Tests(measure, self.test or usual, None)

    @classmethod
    def headings(cls, step: PlannedStep[Self, ComparisonSpec]) -> Collection[str]:
        if all(params.axis and len(spec.validations) == 1 for _, params, spec in step.variants):
            return HEADINGS
        return HEADINGS | {WHOLE}

    @classmethod
    def _comparisons(
        cls, step: PlannedStep[Self, ComparisonSpec], registry: Registry
    ) -> Iterable[Comparison]:
        """The comparisons. Variants that differ only in a seed or an input's axis make one."""
        comparisons: dict[Any, Comparison] = {}
        for axes, params, spec in step.variants:
            axis = params.axis or WHOLE
            seeds = _seed_axes(step) - {axis}
            shared = seeds.union(*(validation.axes for validation in spec.validations))
            key = key_of(axes, shared)
            if key not in comparisons:
                comparisons[key] = params._comparison(dict(key), spec, seeds, registry)
            comparison = comparisons[key]
            comparison.pairs += (pair for pair in spec.pairs if agree(pair.labels, axes))
            contenders = [rival for rival in spec.contenders if agree(rival.labels, axes)]
            comparison.contenders += contenders
            for others, rivals in contests(contenders, axis, seeds).items():
                comparison.tests[others] = params._tests([r.spec for r in rivals], registry)
        if not all(comparison.pairs for comparison in comparisons.values()):
            raise LocatedError(("baseline",), NO_BASELINE)
        return comparisons.values()

    def _comparison(
        self, labels: AxisValues, spec: ComparisonSpec, seeds: set[str], registry: Registry
    ) -> Comparison:
        """A comparison that has yet to be given its pairs, contenders and tests."""
        axis, datasets, degrading = self.axis or WHOLE, set(), set()
        for validation in spec.validations:
            combinations = [(variant.axes, variant.value) for variant in validation.variants]
            datasets |= dataset_axes(combinations)
            degrading |= degrading_axes(combinations)
        if len(spec.validations) > 1:
            datasets.add(WHOLE)
        # No degradation is a better method than another, so none is tested against the best.
        test = None if axis in degrading else registry.make(SignificanceTest, "permutation")
        datasets -= {axis, *seeds}
        return Comparison(
            labels, axis, spec.baseline, self.require, seeds, datasets, degrading - datasets, test
        )

    @classmethod
    def run(cls, step: PlannedStep[Self, ComparisonSpec], run: RunContext) -> Iterator[Phase]:
        comparisons = list(cls._comparisons(step, run.registry))
        for comparison in comparisons:
            for contender, measure in comparison.measured():
                run.compared[contender.spec].append(measure)
                about = run.writer.summaries[contender.step]
                about.setdefault("baselines", {}).setdefault(comparison.axis, comparison.baseline)
        scored = dict.fromkeys(tuple(specs) for spec in step.values for specs in spec.scored)
        for specs in scored:
            taken = {measure.label: measure for spec in specs for measure in run.compared[spec]}
            run.validation(specs).request_tracks(*taken.values())
        run.reserve(*(table_file(step, name) for name in cls.tables))
        yield Phase.FITS
        results: dict[ScoringSpec, ValidationResult] = {}
        for specs in scored:
            results |= zip(specs, run.validation(specs).results, strict=True)
        write_comparisons(run.writer, run.log, step, comparisons, results)
        for view in comparison_views(*run.writer.written(step)):
            run.report(step.id, *comparison_answers(view))
            if view.unmet:
                run.writer.summaries[step.id]["unmet"] = view.require


def _seed_axes(step: PlannedStep[Any, Any]) -> set[str]:
    """The axes of seeds. An earlier run may have had the axis `seed` where this task has none."""
    return set(step.seed_axes) if "seed" in step.axes else {*step.seed_axes, "seed"}
