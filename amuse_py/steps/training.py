"""The `training` step: a model that predicts columns of the dataset."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal, Self

from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.models.target_inference import commonest_columns, infer_targets, matching_columns
from amuse_py.models.targets import TargetType, memberships_of
from amuse_py.plugin import (
    TRACKS,
    VECTORIZABLE,
    Branches,
    DataType,
    Input,
    LocatedError,
    Phase,
    PlannedStep,
    Planning,
    abridge,
    error_at,
)
from amuse_py.results.feature_table import write_feature_ratings
from amuse_py.results.files.models import saved_models, write_models
from amuse_py.search.nested import request_final_fit
from amuse_py.steps.base import BuiltinStep
from amuse_py.steps.context import RunContext
from amuse_py.training.artists import grouped_by_artist
from amuse_py.training.checks import check_model, labelled, readable_by
from amuse_py.training.estimators import type_of_shares
from amuse_py.training.model_spec import ModelSpec
from amuse_py.training.options import TrainingOptions

TRANSDUCTIVE = "test"
LEARNING_AXIS = "learning"


class TrainingStep(TrainingOptions, BuiltinStep):
    """A model that predicts one or more columns."""

    name = "training"
    takes = VECTORIZABLE
    makes = DataType.MODEL
    tables: ClassVar = {
        "models": "The model file of each combination.",
        "features": "The columns that each alone best tell the classes apart.",
    }
    essential = ("target", "list_separator", "commonest", "unlabelled")
    exclusive = ("classifier", "regressor")

    write: Literal["amuse"] | None = None
    """Write a model for each combination. Without axes the model is always written."""

    def columns(self) -> Sequence[str]:
        return self.target

    def list_columns(self) -> Mapping[str, str]:
        return dict.fromkeys(self.columns(), self.list_separator) if self.list_separator else {}

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        if self.unlabelled not in (None, TRANSDUCTIVE):
            yield Input(("unlabelled",), self.unlabelled, TRACKS)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ModelSpec | Branches:
        tracks: DatasetPlan = inputs["input"]
        with error_at("target"):
            columns = matching_columns(tracks.dataset, self.target)
        plan = planning.once(("vectorized", tracks), partial(tracks.vectorized, planning.registry))
        if {"classifier", "regressor"} <= self.model_fields_set:
            raise LocatedError(("classifier",), 'give either this or "regressor"')
        stated = self.target_type or ("class" if self.list_separator else None)
        whole = self._type_of_whole_numbers()
        with error_at("target"):
            if self.commonest and not self.list_separator:
                columns = commonest_columns(plan.dataset, columns, self.commonest)
            plan = labelled(plan, columns)
            keys = self.one_vs_rest, self.list_separator, stated, whole, self.commonest
            shares = type_of_shares(self, planning.registry)
            targets = infer_targets(plan.dataset, columns, *keys, shares)
            for target in targets:
                memberships_of(plan.dataset, target)
        plan = replace(plan, dataset=grouped_by_artist(plan.dataset, tuple(targets)))
        spec = ModelSpec(plan, targets, self, self.seed, planning.registry)
        if self.unlabelled is None or not self.classifier.takes_unlabelled:
            return spec
        if self.unlabelled != TRANSDUCTIVE:
            with error_at("unlabelled"):
                return replace(spec, unlabelled=readable_by(inputs["unlabelled"], spec))
        # A transductive score always has the plain classifier's beside it.
        supervised = self.classifier.supervised()
        options = self.model_copy(update={"classifier": supervised})
        plain = replace(spec, options=options) if supervised else None
        transductive = replace(spec, transductive=True)
        return Branches(LEARNING_AXIS, {"plain": plain, "transductive": transductive})

    def _type_of_whole_numbers(self) -> TargetType | None:
        if "regressor" in self.model_fields_set:
            return "number"
        return "class" if self.one_vs_rest or self.balance or self.class_weights else None

    def check(self, value: ModelSpec) -> None:
        check_model(value)

    @classmethod
    def details(cls, step: PlannedStep[Self, ModelSpec]) -> Iterable[str]:
        first = step.values[0]
        if len({spec.estimator.predictor.name for spec in step.values}) == 1:
            yield first.estimator.predictor.name
        yield f"{abridge(sorted({len(spec.columns) for spec in step.values}))} columns"
        columns = list(dict.fromkeys(name for spec in step.values for name in spec.target_columns))
        if columns[1:] or first.targets[0].is_graded:
            yield f"predicts {abridge(columns)}"
        else:
            dataset = first.plan.dataset
            counts = Counter(filter(None, dataset.metadata[columns[0]]))
            if first.targets[0].separator:
                tags = {t.name: int(memberships_of(dataset, t)[:, 1].sum()) for t in first.targets}
                counts = Counter(tags)
            classes = (f"{name} ({size:,})" for name, size in sorted(counts.items()))
            yield f"{columns[0]}: {abridge(classes, 12)}"

    @classmethod
    def run(cls, step: PlannedStep[Self, ModelSpec], run: RunContext) -> Iterator[Phase]:
        every = [variant.params for variant in step.variants]
        if any(p.unlabelled for p in every) and not any(
            p.classifier.takes_unlabelled for p in every
        ):
            cause = (
                "no classifier here learns from unlabelled tracks. Use one such as self_training."
            )
            raise LocatedError(("unlabelled",), cause)
        for _, params, spec in step.variants:
            for note in _notes(step.id, params, spec):
                run.log.note(note)
            if not (spec.targets[0].classes or params.target_type):
                tell = run.log.warn if "classifier" in params.model_fields_set else run.log.note
                tell(
                    f"'{spec.targets[0].column}' holds quantities, not classes, so a regressor "
                    f"('{spec.estimator.predictor.name}') learns them"
                )
        saved, ratings = saved_models(step), f"{step.id}/features.csv"
        for _, spec in saved.values():
            spec.request_tracks(run)
        run.reserve(*saved, f"{step.id}/models.csv", ratings)
        yield Phase.TRACKS
        models = {
            name: (axes, request_final_fit(run.searches, spec))
            for name, (axes, spec) in saved.items()
        }
        yield Phase.FITS
        run.report(step.id, *write_models(run.writer, step.id, models))
        if rated := list(saved.values()):
            first = write_feature_ratings(run, run.writer, ratings, rated)[0]
            run.writer.summaries[step.id]["features"] = {**first, "axes": rated[0][0]}


def _notes(step: str, options: TrainingOptions, spec: ModelSpec) -> Iterator[str]:
    yield from spec.plan.dataset.notes
    if spec.transductive:
        yield f"{step}: a transductive model exists only for its test tracks and has no file"
    degrees = [f"'{target.column}'" for target in spec.targets if target.type == "membership"]
    if degrees and not options.target_type:
        yield (
            f"the values of {abridge(degrees)} are read as memberships from 0 to 1; "
            '"target_type" can make them numbers or classes'
        )
    if listed := [f"'{target.column}'" for target in spec.targets if target.positive_only]:
        yield (
            f"only members are marked in {abridge(listed)}, so they are told from all other "
            "tracks; a validation counts each of those as a no"
        )
