"""The keys of the steps that fit, judge and use models."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, ValidationInfo

from amuse_py.plugin import (
    Classifier,
    Many,
    Measure,
    Optimizer,
    Parameters,
    SignificanceTest,
    Transform,
    ValidationMethod,
)
from amuse_py.taskfile.models.base import Cell, StepKeys, TableFormat, named


class Balance(Parameters):
    """Train on equally many tracks of each class, drawn from the training side of each fold."""

    tracks: int | None = Field(None, ge=2)
    """The size of the training set. Default: as many as the smallest class allows."""


class TrainingKeys(StepKeys):
    """A model that predicts one or more columns."""

    type = "training"

    target: Many[str] = Field(("label",), min_length=1)
    """The columns to predict. Patterns such as `is_*` stand for all that match."""
    classifier: Classifier = named("recommended")
    """What learns from the rows."""
    prepare: Many[Transform] = ()
    """Scaling, selection and projection, fitted on the training rows of each fold."""
    one_vs_rest: bool = False
    """Train a yes-or-no model for each class."""
    joint: bool = False
    """Fit one classifier to all the categories at once, instead of one to each."""
    list_separator: str | None = Field(None, min_length=1)
    """What parts several labels in one cell, as `;` does in `calm;sad`. Each is a category."""
    fuzzy: bool | None = None
    """Whether targets are memberships from 0 to 1. Default: if they hold such fractions."""
    balance: Balance | None = None
    """Such as `{"tracks": 30}`."""
    class_weights: Literal["balanced"] | None = None
    """`balanced` gives every class the same total weight."""
    combine: Literal["vote", "mean"] | None = None
    """How a track's windows decide. Default: by majority, or for fuzzy targets by mean score."""
    unlabelled: str | None = None
    """A dataset's id, or `test` for the tracks being scored, which is transductive."""
    write: Literal["amuse"] | None = None
    """Write a model for each combination. Without axes the model is always written."""


class Robustness(Parameters):
    """An objective that is measured on other versions of the held-out tracks."""

    test: str
    """The id of a degradation of the training tracks."""
    measure: Measure = named("balanced_error")
    """What to measure there."""


def _objective(value: Any, info: ValidationInfo) -> Measure | Robustness:
    model = Robustness if isinstance(value, dict) and "name" not in value else Measure
    return model.model_validate(value, context=info.context)


class Budget(Parameters):
    """When each search stops at the latest."""

    evaluations: int | None = Field(None, ge=1)
    """How many candidates to try."""
    seconds: float | None = Field(None, gt=0)
    """How long to spend on them, summed over the workers."""


class OptimizationKeys(StepKeys):
    """A model that first searches for its own best form. A validation repeats that in each fold."""

    type = "optimization"

    method: Optimizer = named("evolutionary_selection")
    """What proposes the candidates."""
    objectives: Many[Annotated[Measure | Robustness, PlainValidator(_objective)]] = Field(
        (), max_length=4
    )
    """Measures, or `{"measure": ..., "test": id}` for one on degraded copies. Default:
    `balanced_error`, and for a selection also `features`."""
    validation: ValidationMethod = named("cross_validation")
    """How the training tracks are divided to score a candidate."""
    tolerance: float = Field(0, ge=0)
    """How much of the score may be given up for a cheaper model, such as one of fewer features."""
    budget: Budget = Budget()
    """Such as `{"evaluations": 500}` or `{"seconds": 60}`. Default: the method's."""
    write: Literal["amuse"] | None = None
    """Write a model for each combination. Without axes the model is always written."""


class ValidationKeys(StepKeys):
    """Scores of a model on tracks that it has not seen, or of stems against references."""

    type = "validation"

    method: ValidationMethod = named("cross_validation")
    """How tracks are divided into training and test."""
    test: str | None = None
    """The id of the tracks to score. Default: the training dataset, undegraded."""
    measures: Many[Measure] = named(
        ["accuracy", "balanced_error", "precision", "recall", "f1"], min_length=1
    )
    """What to report."""
    write: TableFormat | None = None
    """The format of the predictions."""


class ComparisonKeys(StepKeys):
    """Each label of an axis against its baseline, with significance tests."""

    type = "comparison"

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


class ClassificationKeys(StepKeys):
    """Predictions for tracks."""

    type = "classification"

    model: str | None = None
    """The id of a training or optimization step, or a model file. Default: the latest step."""
    windows: bool = False
    """Also predict each window, and write an Audacity label file for each track."""
    write: TableFormat | None = None
    """The format of the predictions."""
