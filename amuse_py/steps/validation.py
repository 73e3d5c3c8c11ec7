"""The `validation` step: scores a model on tracks that it has not seen."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.measures import check_measures, default_measures
from amuse_py.evaluation.outer_folds import ValidationSpec, outer_folds
from amuse_py.plugin import (
    TRACKS,
    DataType,
    Input,
    Many,
    Measure,
    Phase,
    PlannedStep,
    Planning,
    Registry,
    ValidationMethod,
    error_at,
)
from amuse_py.results.validation_tables import validation_files, write_validation
from amuse_py.splits.published import (
    COLUMN,
    Part,
    check_method,
    default_method,
    has_parts,
    parts_of,
    scored_part,
)
from amuse_py.steps.base import BuiltinStep, TableFormat
from amuse_py.steps.context import RunContext
from amuse_py.training.checks import scorable
from amuse_py.training.model_spec import ModelSpec


class ValidationStep(BuiltinStep):
    """Scores of a model on tracks that it has not seen, or of stems against references."""

    name = "validation"
    takes = (DataType.MODEL,)
    makes = DataType.VALIDATION
    tables: ClassVar = {
        "scores": "Each measure, overall and by class, with its 95 % interval.",
        "folds": "The same for each fold.",
        "confusion": "How often each class was predicted as each.",
        "reliability": "How often predictions of each confidence were right.",
        "coverage": "The accuracy and the share of predictions left at each `min_confidence`.",
        "predictions": "The prediction and the truth of each track.",
        "choices": "What the searches chose in each fold.",
        "features": "The columns that each alone best tell the classes apart.",
    }
    essential = ("test",)

    method: ValidationMethod | None = None
    """How tracks are divided into training and test. Default: by the dataset's column `split` if
    that names both, or else `cross_validation`."""
    test: str | None = None
    """The id of the tracks to score. Default: the training dataset, undegraded."""
    measures: Many[Measure] | None = Field(None, min_length=1)
    """What to report. Default: `accuracy`, `balanced_error`, `precision`, `recall` and `f1` for
    classes; `r2`, `concordance`, `absolute_error`, `squared_error`, `pearson` and `spearman` for
    numbers; both for memberships."""
    write: TableFormat | None = None
    """The format of the predictions."""

    def columns(self) -> Sequence[str]:
        return self.method.columns() if self.method else ()

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        if self.test:
            yield Input(("test",), self.test, TRACKS)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ValidationSpec:
        model: ModelSpec = inputs["input"]
        with error_at("test"):
            test = scorable(inputs["test"], model) if self.test else model.plan.undegraded()
        with error_at("method"):
            method = self._method(model.plan.dataset, planning.registry)
            check_method(method, model.plan.dataset, Part.TEST)
        if column := method.published():
            test = replace(test, dataset=scored_part(test.dataset, column))
        if model.searches:
            inner = default_method(model.plan.dataset, Part.VALIDATION, planning.registry, column)
            searches = (s if s.chosen else s._replace(validation=inner) for s in model.searches)
            model = replace(model, searches=tuple(searches))
        measures = self.measures or default_measures(model.targets, planning.registry)
        with error_at("measures"):
            check_measures(measures, model.targets)
        divides = method.divides(bool(self.test))
        return ValidationSpec(model, test, method, divides, measures, self.seed)

    def _method(self, dataset: Dataset, registry: Registry) -> ValidationMethod:
        usual = default_method(dataset, Part.TEST, registry)
        bare = self.method == registry.make(ValidationMethod, "holdout") and not self.test
        return usual if self.method is None or (bare and usual.published()) else self.method

    @classmethod
    def headings(cls, step: PlannedStep[Self, ValidationSpec]) -> Collection[str]:
        searches = any(spec.model.searches for spec in step.values)
        usual = {"membership", "min_confidence", "coverage", "accuracy"}
        return usual | {"step", "columns"} if searches else usual

    @classmethod
    def run(cls, step: PlannedStep[Self, ValidationSpec], run: RunContext) -> Iterator[Phase]:
        validation = run.cross_validation(step.values)
        validation.request_tracks()
        for spec in step.values:
            run.tracks.request_duplicates(spec.test.dataset, spec.model.target_columns)
            for note in _notes(spec):
                run.log.note(f"{step.id}: {note}")
            if _ignores_split(spec):
                run.log.warn(
                    f"{step.id}: its method sets the column '{COLUMN}' aside, so the scores cannot "
                    "be compared with those of that split"
                )
        run.reserve(*validation_files(step).values())
        yield Phase.HASHES
        outer_folds(run.tracks, step.values)  # A leak is refused before any work.
        yield Phase.TRACKS
        validation.request_fits()
        yield Phase.FITS
        write_validation(run, run.writer, step, validation.results, validation.measures)


def _ignores_split(spec: ValidationSpec) -> bool:
    used = spec.method.published() or COLUMN in spec.method.columns()
    return not used and has_parts(spec.model.plan.dataset, COLUMN, Part.TEST)


def _notes(spec: ValidationSpec) -> Iterator[str]:
    dataset = spec.model.plan.dataset
    if column := spec.method.published():
        counts = np.bincount(parts_of(dataset, column), minlength=len(Part))
        tuning = any(search.validation.published() for search in spec.model.searches)
        use = "tune the search" if tuning else "are not used"
        yield (
            f"by the column '{column}', {counts[Part.TRAIN]:,} tracks train and "
            f"{counts[Part.TEST]:,} test"
            + f"; {counts[Part.VALIDATION]:,} for validation {use}"
            * bool(counts[Part.VALIDATION])
        )
    if spec.divides and not (spec.model.plan.dataset.group or spec.method.columns()):
        yield 'the dataset has no "group", so one artist or source may be in both training and test'
    if spec.model.transductive:
        yield "transductive models have seen the test tracks without their labels"
