"""The `optimization` step: a model that searches for its own parameters or columns."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, ValidationInfo

from amuse_py.cache.digests import seeded_rng
from amuse_py.data.export import Row
from amuse_py.evaluation.measures import check_suits
from amuse_py.plugin import (
    TRACKS,
    AmuseError,
    AxisValues,
    DataType,
    Input,
    InvalidInputError,
    LocatedError,
    Many,
    Measure,
    Optimizer,
    Parameters,
    Phase,
    PlannedStep,
    Planning,
    ValidationMethod,
    abridge,
    error_at,
    named,
)
from amuse_py.results.files.models import saved_models, write_models
from amuse_py.results.validation.search_answers import choice_answer
from amuse_py.results.writer import ResultWriter
from amuse_py.search.nested import (
    SearchResult,
    TunedModel,
    groups_of,
    inner_folds,
    request_final_fit,
    tune,
)
from amuse_py.splits.groups import Groups
from amuse_py.splits.published import SplitPart, check_method, default_method
from amuse_py.steps.base import BuiltinStep, check_unique
from amuse_py.steps.context import RunContext
from amuse_py.training.checks import check_model, readable_by, scorable
from amuse_py.training.model_spec import ModelSpec, Objective, SearchSpec
from amuse_py.training.options import Budget

MAX_SETTINGS = 2000


class Robustness(Parameters):
    """An objective that is measured on other versions of the held-out tracks."""

    test: str
    """The id of a degradation of the training tracks."""
    measure: Measure = named("balanced_error")
    """What to measure there."""


def _objective(value: Any, info: ValidationInfo) -> Measure | Robustness:
    model = Robustness if isinstance(value, dict) and "name" not in value else Measure
    return model.model_validate(value, context=info.context)


class OptimizationStep(BuiltinStep):
    """A model that first searches for its own best form. A validation repeats that in each fold."""

    name = "optimization"
    takes = (DataType.MODEL,)
    makes = DataType.MODEL
    tables: ClassVar = {
        "front": "The candidates that no other beats.",
        "candidates": "All that were tried.",
        "models": "The model file of each combination.",
    }

    method: Optimizer = named("evolutionary_selection")
    """What proposes the candidates."""
    objectives: Many[Annotated[Measure | Robustness, PlainValidator(_objective)]] = Field(
        (), max_length=4
    )
    """Measures, or `{"measure": ..., "test": id}` for one on degraded copies. Default:
    `balanced_error`, or `squared_error` for numbers and memberships; for a selection also
    `features`."""
    validation: ValidationMethod | None = None
    """How the training tracks are divided to score a candidate. Default: the validation part of a
    published split, or else `cross_validation`."""
    tolerance: float = Field(0, ge=0)
    """How much of the score may be given up for a cheaper model, such as one of fewer features."""
    budget: Budget = Budget()
    """Such as `{"evaluations": 500}` or `{"seconds": 60}`. Default: the method's."""
    write: Literal["amuse"] | None = None
    """Write a model for each combination. Without axes the model is always written."""

    def columns(self) -> Sequence[str]:
        return self.validation.columns() if self.validation else ()

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        for index, objective in enumerate(self.objectives):
            if isinstance(objective, Robustness):
                yield Input(("objectives", index, "test"), objective.test, TRACKS)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ModelSpec:
        model: ModelSpec = inputs["input"]
        with error_at("validation"):
            dataset = model.plan.dataset
            validation = self.validation or default_method(
                dataset, SplitPart.VALIDATION, planning.registry
            )
            check_method(validation, dataset, SplitPart.VALIDATION)
        objectives = list(self._objectives(inputs, planning))
        check_unique("objectives", (objective.label for objective in objectives))
        with error_at("method"):
            settings = self.method.settings(seeded_rng(self.seed))
            earlier = math.prod(len(search.settings) for search in model.searches)
            if not 0 < (count := len(settings) * earlier) <= MAX_SETTINGS:
                raise AmuseError(f"it has {count:,} settings, but the limit is {MAX_SETTINGS:,}")
            limits = self.tolerance, self.budget, self.seed, bool(self.validation)
            search = SearchSpec(self.id, self.method, settings, objectives, validation, *limits)
            spec = replace(model, searches=(*model.searches, search))
            _check_candidates(spec)
        return spec

    def _objectives(self, inputs: Mapping[str, Any], planning: Planning) -> Iterator[Objective]:
        spec: ModelSpec = inputs["input"]
        undegraded = spec.plan.undegraded()
        instead = {"balanced_error": "squared_error"} if spec.targets[0].is_graded else {}
        usual = [planning.registry.make(Measure, instead.get(n, n)) for n in self.method.objectives]
        for index, objective in enumerate(self.objectives or usual):
            if isinstance(objective, Robustness):
                with error_at("objectives", index, "test"):
                    test = scorable(inputs[f"objectives.{index}.test"], spec)
                label, measure = f"{objective.test}_{objective.measure.label}", objective.measure
            else:
                label, measure, test = objective.label, objective, undegraded
            with error_at("objectives"):
                check_suits(measure, spec.targets)
            # `features` is both the usual objective and the usual axis.
            yield Objective(f"inner_{label}" if label in planning.axes else label, measure, test)

    @classmethod
    def headings(cls, step: PlannedStep[Self, ModelSpec]) -> Collection[str]:
        return {"chosen", "on_front", "columns"}

    @classmethod
    def run(cls, step: PlannedStep[Self, ModelSpec], run: RunContext) -> Iterator[Phase]:
        saved, specs = saved_models(step), step.values
        for spec in specs:
            spec.request_tracks(run)
        run.reserve(*saved, *(f"{step.id}/{name}.csv" for name in cls.tables))
        run.log.note(
            f"{step.id}: the scores in front.csv guided the search, so they flatter; a validation "
            "of this step gives fair ones"
        )
        yield Phase.HASHES
        collections = _by_table(specs)
        for collection in collections:
            _check_folds(groups_of(run, collection), collection)
        yield Phase.TRACKS
        tuned: dict[ModelSpec, TunedModel] = {}
        for collection in collections:
            whole = [(spec, None) for spec in collection]
            winners = tune(run.searches, groups_of(run, collection), whole)
            tuned |= zip(collection, winners, strict=True)
        models = {
            name: (axes, request_final_fit(run.searches, spec))
            for name, (axes, spec) in saved.items()
        }
        yield Phase.FITS
        run.report(step.id, *write_models(run.writer, step.id, models))
        results = [(axes, tuned[spec].results[-1]) for axes, _, spec in step.variants]
        _write_candidates(run.writer, step.id, results)
        run.report(step.id, choice_answer(results, list(saved)))


def _by_table(specs: Sequence[ModelSpec]) -> list[list[ModelSpec]]:
    """The models in sets that share their groups, as those of one data set do."""
    sets: dict[Hashable, list[ModelSpec]] = defaultdict(list)
    for spec in specs:
        dataset = spec.plan.dataset
        sets[dataset.metadata.source, dataset.group].append(spec)
    return list(sets.values())


def _check_candidates(spec: ModelSpec) -> None:
    """Every setting has to make a model that a training step would accept."""
    for candidate in spec.all_candidates:
        try:
            check_model(candidate)
        except LocatedError as error:
            raise InvalidInputError(*error.causes) from None
        classifier = candidate.options.classifier
        if classifier.takes_unlabelled and not (spec.unlabelled or spec.transductive):
            raise InvalidInputError(
                f"{classifier.name} learns from unlabelled tracks, so the training "
                "step's classifier has to as well"
            )
    tests = (objective.test for search in spec.searches for objective in search.objectives)
    for plan in filter(None, (spec.unlabelled, *tests)):
        readable_by(plan, spec)


def _check_folds(groups: Groups, specs: Sequence[ModelSpec]) -> None:
    numbers, tracks = groups.scheduler.numbers, groups.scheduler.tracks
    for spec in specs:
        inner_folds(groups, spec, spec.searches[-1], None)
        for label, _, test in spec.searches[-1].objectives:
            if unrelated := groups.unrelated(numbers(test.dataset), numbers(spec.plan.dataset)):
                raise InvalidInputError(
                    f"{label} is measured on copies of the training tracks, but these are "
                    f"none: {abridge(tracks[n].name for n in unrelated)}"
                )


def _write_candidates(
    writer: ResultWriter, step: str, results: Sequence[tuple[AxisValues, SearchResult]]
) -> None:
    front: list[Row] = []
    tried: list[Row] = []
    for axes, result in results:
        rows = [
            {**axes, **result.scores(index), "chosen": index == result.chosen}
            for index in range(len(result.history.candidates))
        ]
        front += (rows[index] | result.description(index) for index in result.front)
        tried += (
            row | {"on_front": index in result.front} | result.description(index)
            for index, row in enumerate(rows)
        )
    writer.write_rows(f"{step}/front.csv", front)
    writer.write_rows(f"{step}/candidates.csv", tried)
    writer.summaries[step]["combinations"] = [
        {
            "axes": axes,
            "lower_is_better": {o.label: o.measure.lower_is_better for o in r.spec.objectives},
        }
        for axes, r in results
    ]
