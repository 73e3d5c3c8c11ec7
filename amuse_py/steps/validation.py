"""The `validation` step: scores a model on tracks that it has not seen."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from amuse_py.data.dataset import Dataset
from amuse_py.data.table_files import read_table
from amuse_py.evaluation.conditions import dataset_axes
from amuse_py.evaluation.given_predictions import GivenPredictions, read_predictions
from amuse_py.evaluation.measures import check_measures, default_measures
from amuse_py.evaluation.outer_folds import outer_folds
from amuse_py.evaluation.specs import ScoringSpec, ValidationSpec, by_collection, validation_spec
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.timelines import TIMELINE_LEVELS, is_annotated
from amuse_py.models.model import Model, read_model
from amuse_py.models.target_inference import infer_targets, matching_columns
from amuse_py.models.targets import Target, TargetType
from amuse_py.plugin import (
    TRACKS,
    AmuseError,
    DataType,
    Input,
    InputPath,
    LocatedError,
    Many,
    Measure,
    Phase,
    PlannedStep,
    Planning,
    Registry,
    SignificanceTest,
    ValidationMethod,
    abridge,
    error_at,
)
from amuse_py.results.files.playlists import files_by_name
from amuse_py.results.files.previews import worst_tracks
from amuse_py.results.validation.answers import validation_answers
from amuse_py.results.validation.mistakes import write_mistakes
from amuse_py.results.validation.search_answers import gain_answers, gain_rows
from amuse_py.results.validation.tables import validation_files, write_validation
from amuse_py.results.validation.view import only, validation_views
from amuse_py.results.words import listed
from amuse_py.splits.published import (
    SplitPart,
    check_method,
    default_method,
    parts_of,
    scored_part,
    unused_split,
)
from amuse_py.steps.base import ModelReader, TableFormat
from amuse_py.steps.context import RunContext
from amuse_py.training.checks import labelled, labelled_for
from amuse_py.training.model_spec import ModelSpec


class ValidationStep(ModelReader):
    """Scores of a model on tracks that it has not seen, of a table of predictions, or of stems."""

    name = "validation"
    takes = (DataType.MODEL, *TRACKS)
    makes = DataType.VALIDATION
    tables: ClassVar = {
        "scores": "Each measure, overall and by class, with its 95 % interval.",
        "folds": "The same for each fold.",
        "confusion": "How often each class was predicted as each.",
        "reliability": "How often predictions of each confidence were right.",
        "coverage": "The accuracy and the share of predictions left at each `min_confidence`.",
        "predictions": "The prediction and the truth of each track.",
        "mistakes": "The tracks that the best configuration gets wrong, the worst first.",
        "choices": "What the searches chose in each fold.",
        "gain": "The score with the searches, beside that of the same model without them.",
        "features": "The columns that each alone best tell the classes apart.",
    }
    essential = ("test", "model", "predictions", "target", "list_separator")
    exclusive = ("model", "predictions")

    method: ValidationMethod | None = None
    """How tracks are divided into training and test. Default: by the dataset's column `split` if
    that names both, or else `cross_validation`."""
    test: str | None = None
    """The id of the tracks to score. Default: the input's dataset, undegraded for a model."""
    model: str | None = None
    """A model file, or the id of a training step, to score on the input's tracks."""
    predictions: InputPath | None = None
    """A table to score instead: `path` with `predicted`, `score_CLASS` or a column for each
    target. With `start` and `end` it may be a timeline."""
    target: Many[str] = ()
    """The columns of true labels for `predictions` or a model file. Default: `label`, or those
    that the model was trained on."""
    target_type: TargetType | None = None
    """For `predictions`, as in training."""
    list_separator: str | None = Field(None, min_length=1)
    """For `predictions`, as in training."""
    measures: Many[Measure] | None = Field(None, min_length=1)
    """What to report. Default: `accuracy`, `balanced_error`, `precision`, `recall` and `f1` for
    classes; `r2`, `concordance`, `absolute_error`, `squared_error`, `pearson` and `spearman` for
    numbers; both for memberships. The timelines of annotated recordings are also scored by frame
    and by event."""
    write: Literal[TableFormat, "m3u"] | None = None
    """The format of the predictions. `m3u` adds a playlist for each class, the surest first."""

    def columns(self) -> Sequence[str]:
        usual = ["label"] if self.predictions else super().columns()
        return [*(self.target or usual), *(self.method.columns() if self.method else ())]

    def list_columns(self) -> Mapping[str, str]:
        return dict.fromkeys(self.columns(), self.list_separator) if self.list_separator else {}

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        if self.test:
            yield Input(("test",), self.test, TRACKS)
        if self.model in planning.earlier:
            yield Input(("model",), self.model, (DataType.MODEL,))

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> ScoringSpec:
        source = inputs["input"]
        test = inputs.get("test", None if isinstance(source, ModelSpec) else source)
        if self.model and self.predictions:
            raise LocatedError(("predictions",), 'give either this or "model"')
        spec: ScoringSpec
        if self.predictions or (self.model and "model" not in inputs):
            spec = self._existing(test or source.plan.undegraded(), planning)
        elif isinstance(model := inputs.get("model", source), ModelSpec):
            spec = self._trained(model, test, planning.registry)
        else:
            cause = 'it is no model. Name a training or optimization step, or add "model" or '
            raise LocatedError(("input",), cause + '"predictions".')
        measures = self.measures or default_measures(
            spec.targets, _has_timeline(spec), planning.registry
        )
        if self.write == "m3u":
            with error_at("write"):
                files_by_name(spec.test.dataset)
        with error_at("measures"):
            check_measures(measures, spec)
        return replace(spec, measures=measures)

    def _trained(
        self, model: ModelSpec, named: DatasetPlan | None, registry: Registry
    ) -> ScoringSpec:
        if keys := list(filter(self.spec().get, ("target", "target_type", "list_separator"))):
            raise LocatedError((keys[0],), "the training step decides this. Move it there.")
        return validation_spec(
            model, named, self._method(bool(named), model.plan.dataset, registry), self.seed
        )

    def _existing(self, test: DatasetPlan, planning: Planning) -> ScoringSpec:
        """The spec of a saved model or of predictions, on the test part of any published split."""
        method = self.method or default_method(test.dataset, SplitPart.TEST, planning.registry)
        with error_at("method"):
            if column := method.published():
                check_method(method, test.dataset, SplitPart.TEST)
                test = replace(test, dataset=scored_part(test.dataset, column))
            elif self.method and method.divides(True):
                raise AmuseError(
                    "nothing is trained here, so there are no folds to draw. Remove it."
                )
        model: Model | GivenPredictions
        if self.predictions:
            with error_at("target"):
                columns = matching_columns(test.dataset, self.target or ["label"])
                test, separator = labelled(test, columns), self.list_separator
                stated = self.target_type or ("class" if separator else None)
                targets = infer_targets(test.dataset, columns, False, separator, stated)
            with error_at("predictions"):
                timeline = any(m.scored_at in TIMELINE_LEVELS for m in self.measures or ())
                model = read_predictions(
                    read_table(self.predictions), test.dataset, targets, timeline
                )
        else:
            with error_at("model"):
                file = planning.file(self.model or "", DataType.MODEL)
                model = read_model(file, planning.registry)
                test.check_readable(model.recipe, model.columns)
            with error_at("target"):
                model = _renamed(model, matching_columns(test.dataset, self.target), test.dataset)
                test = labelled_for(test, model.targets)
        return ScoringSpec(model, test, method, (), self.seed)

    def _method(
        self, has_test: bool, dataset: Dataset, registry: Registry
    ) -> ValidationMethod | None:
        """The method that the keys stand for; None for the dataset's default."""
        holdout = registry.make(ValidationMethod, "holdout")
        if self.model and not self.method and has_test:
            return holdout
        with error_at("method"):
            is_published = default_method(dataset, SplitPart.TEST, registry).published()
        return None if self.method == holdout and is_published and not has_test else self.method

    @classmethod
    def headings(cls, step: PlannedStep[Self, ScoringSpec]) -> Collection[str]:
        searches = any(spec.trained and spec.trained.searches for spec in step.values)
        usual = {"membership", "min_confidence", "coverage", "accuracy"}
        return usual | {"step", "columns"} if searches else usual

    @classmethod
    def run(cls, step: PlannedStep[Self, ScoringSpec], run: RunContext) -> Iterator[Phase]:
        validation = run.validation(step.values)
        validation.request_tracks()
        trained = [spec for spec in step.values if isinstance(spec, ValidationSpec)]
        if 0 < len(trained) < len(step.values):
            cause = "it mixes training with what exists. Give each its own validation."
            raise LocatedError((), cause)
        for spec in trained:
            run.tracks.request_duplicates(spec.test.dataset, spec.model.targets)
        for note in _notes(step):
            run.log.note(f"{step.id}: {note}")
        for scored in step.values:
            dataset = (scored.trained.plan if scored.trained else scored.test).dataset
            if warning := unused_split(scored.method, dataset):
                run.log.warn(f"{step.id}: {warning}")
        files = validation_files(step)
        run.reserve(*files.values())
        # The same models without their searches show whether those help.
        plain = [replace(spec, model=replace(spec.model, searches=())) for spec in trained]
        unsearched = run.validation(plain if "gain" in files else step.values)
        unsearched.request_tracks()
        yield Phase.HASHES
        for collection in by_collection(trained):
            outer_folds(run.tracks, collection)  # A leak is refused before any work.
        yield Phase.TRACKS
        validation.request_fits()
        unsearched.request_fits()
        yield Phase.FITS
        results = validation.results
        write_validation(run, run.writer, step, results, run.compared)
        views = validation_views(*run.writer.written(step))
        if "gain" in files:
            measures = [measure for spec in step.values for measure in spec.measures]
            test = run.registry.make(SignificanceTest, "permutation")
            sides = list(zip(results, unsearched.results, strict=True))
            gains = gain_rows(views, measures, sides, test)
            run.writer.write_rows(files["gain"], gains)
            run.report(step.id, *gain_answers(views, gains, results))
        run.report(step.id, *validation_answers(views))
        worst = write_mistakes(run.writer, files["mistakes"], views, results)
        specs = (step.values[view.best.variants[0]] for view in views)
        run.mistakes[step.id] = list(map(worst_tracks, specs, worst))
        if saved := {s.model.hash for s in step.values if isinstance(s.model, Model)}:
            run.writer.summaries[step.id]["scored_models"] = sorted(saved)


def _renamed(model: Model, columns: Sequence[str], dataset: Dataset) -> Model:
    """The model with its targets in these columns, if any are given."""
    learned = list(dict.fromkeys(target.column for target in model.targets))
    columns = columns or learned
    if len(columns) != len(learned) or not all(c in dataset.metadata for c in columns):
        raise AmuseError(
            f"the model predicts {abridge(learned)}. Name as many columns of true labels, in that "
            f"order; {dataset.metadata.source} has {abridge(dataset.metadata.columns)}"
        )

    def moved(targets: Sequence[Target]) -> list[Target]:
        names = dict(zip(learned, columns, strict=True))
        return [target.model_copy(update={"column": names[target.column]}) for target in targets]

    return replace(model, targets=moved(model.targets), fits=list(map(moved, model.fits)))


def _has_timeline(spec: ScoringSpec) -> bool:
    if isinstance(spec.model, GivenPredictions):
        return "frame" in spec.model.levels
    recipe = spec.model.plan.recipe if isinstance(spec.model, ModelSpec) else spec.model.recipe
    return bool(recipe and recipe.processing.window) and is_annotated(spec.test.dataset)


def _notes(step: PlannedStep[Any, ScoringSpec]) -> Iterator[str]:
    """The notes on a validation. One that holds for only some of its data sets names them."""
    combinations = [(variant.axes, variant.value) for variant in step.variants]
    axes = dataset_axes(combinations) - set(step.seed_axes)
    names = [listed(only(labels, axes)) for labels, _ in combinations]
    datasets_of: dict[str, list[str]] = defaultdict(list)
    for name, spec in zip(names, step.values, strict=True):
        for note in _scoring_notes(spec):
            datasets_of[note].append(name)
    for note, datasets in datasets_of.items():
        is_general = set(datasets) == set(names)
        yield note if is_general else f"for {abridge(dict.fromkeys(datasets))}, {note}"


def _scoring_notes(spec: ScoringSpec) -> Iterator[str]:
    if isinstance(spec, ValidationSpec):
        yield from _training_notes(spec)
    elif column := spec.method.published():
        yield f"only the test part of the column '{column}' is scored"
    pairs = (target for target in spec.targets if target.category and len(target.classes) == 2)
    if unread := [target for target in pairs if not target.is_yes_or_no]:
        yield (
            f"no class of '{unread[0].name}' ({abridge(unread[0].classes)}) is read as yes, so its "
            'scores are means over both. For a tag, "recode" them as yes and no'
        )


def _training_notes(spec: ValidationSpec) -> Iterator[str]:
    dataset = spec.model.plan.dataset
    if column := spec.method.published():
        counts = np.bincount(parts_of(dataset, column), minlength=len(SplitPart))
        tuning = any(search.validation.published() for search in spec.model.searches)
        use = "tune the search" if tuning else "are not used"
        note = f"by the column '{column}', {counts[SplitPart.TRAIN]:,} tracks train and "
        note += f"{counts[SplitPart.TEST]:,} test"
        if counts[SplitPart.VALIDATION]:
            note += f"; {counts[SplitPart.VALIDATION]:,} for validation {use}"
        yield note
    if spec.divides and not (spec.model.plan.dataset.group or spec.method.columns()):
        yield 'the dataset has no "group", so one artist or source may be in both training and test'
    if spec.model.transductive:
        yield "transductive models have seen the test tracks without their labels"
