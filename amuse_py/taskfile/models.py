"""The keys of a task and of each type of step."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from amuse_py.data.dataset import Loading
from amuse_py.plugin import (
    Classifier,
    Degradation,
    FeatureOrSet,
    InputPath,
    Many,
    Measure,
    Optimizer,
    Oracle,
    Parameters,
    Processor,
    Separator,
    SignificanceTest,
    Source,
    Statistic,
    StemMeasure,
    Transform,
    ValidationMethod,
    Window,
)

AudioFormat = Literal["wav", "flac"]
TableFormat = Literal["csv", "parquet", "npz", "arff"]
Cell = Annotated[
    str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
]
Seed = Annotated[int, Field(ge=0, lt=1 << 63)]


def named(default: Any, **limits: Any) -> Any:
    """A field whose default is a plugin's name, looked up like one that a task gives."""
    return Field(default, validate_default=True, **limits)


class Settings(Parameters):
    """The top level of a task file."""

    version: Literal[1] = 1
    """The version of the task format."""
    description: str = ""
    """Words for the reader; the report shows them."""
    seed: Seed = 0
    """Every random choice derives from it."""
    max_failures: float = Field(0, ge=0)
    """How many tracks may fail before the exit status is 3: a count, or a share if below 1."""
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=1000)
    """What to do, in order."""


class StepKeys(Parameters):
    type: ClassVar[str]

    id: str = Field(pattern=r"^\w[\w.-]*$", max_length=100)
    """What other steps and `--set` call it, and its folder in the output. Default: its type."""
    description: str = ""
    """Words for the reader."""
    input: str | None = None
    """The id of the step that it continues from. Default: the step before."""
    seed: Seed = 0
    """Default: the task's."""


class DatasetKeys(Loading, StepKeys):
    """Tracks and their labels, from a `table`, `folder`, `vectors`, `source` or `input`."""

    type = "dataset"

    table: InputPath | None = None
    """A table with a `path` column, optionally `start` and `end`, and any others."""
    folder: InputPath | None = None
    """A folder of audio. The names of its sub-folders become the column `label`."""
    vectors: InputPath | None = None
    """A table of ready numeric features, or a folder of Java AMUSE's feature files."""
    source: Source | None = None
    """A plugin that lists or generates tracks."""
    reroot: dict[str, InputPath] = Field(default_factory=dict)
    """Where the audio of `table` has moved: `{"/home/old/music": "audio"}`."""
    labels: InputPath | None = None
    """A table that labels `vectors` by `path`. Default: a `labels.csv` beside them."""
    suffix: Many[str] = ()
    """Which of Java AMUSE's files to read as `vectors`: feature ids, or a processing string."""
    label_from: Many[str] = ()
    """Numeric columns, one for each class. The name of the highest becomes the column `label`."""
    where: dict[str, Many[Cell]] = Field(default_factory=dict)
    """Keep the rows that have one of these values in each of these columns."""
    group: str | None = None
    """A column, such as the artist, whose equal values never stand on both sides of a split."""
    ignore: Many[str] = ()
    """Numeric columns of `vectors` that are no features."""
    write: Literal[AudioFormat, TableFormat] | None = None
    """Write the tracks as audio, or their table."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        keys = ("table", "folder", "vectors", "source", "input")
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
        for key, origin in (("reroot", "table"), ("labels", "vectors"), ("suffix", "vectors")):
            if getattr(self, key) and not getattr(self, origin):
                raise ValueError(f'"{key}" goes only with "{origin}"')
        return self


class DegradationKeys(StepKeys):
    """Degraded copies of tracks, for testing or for training. Never part of a model's recipe."""

    type = "degradation"

    apply: Many[Degradation]
    """The degradations to apply one after another; `none` changes nothing."""
    copies: int = Field(1, ge=1, le=1000)
    """How many copies to make of each track, each with its own random choices."""
    keep_original: bool = False
    """Pass the undegraded track on too."""
    write: AudioFormat | None = None
    """Write the copies as audio."""


class SeparationKeys(StepKeys):
    """Stems of each track. The features of several stems are joined side by side."""

    type = "separation"

    method: Separator = named("learned_mask")
    """The separator."""
    sources: Many[str] = Field(("drums", "harmonic"), min_length=1)
    """The stems to pass on; `original` is the unseparated track."""
    examples: str | None = None
    """A dataset's id, or a folder, of labelled samples from which the method learns sources."""
    label: str | None = None
    """The column of `examples` that names the source. Default: `label`, or else `instrument`."""
    write: AudioFormat | None = None
    """Write the stems as audio."""


class ExtractionKeys(StepKeys):
    """Features of each track or stem."""

    type = "extraction"

    features: Many[FeatureOrSet] = named("recommended", min_length=1)
    """Features and sets of features."""
    sample_rate: int = Field(22050, ge=1000, le=384_000)
    """The rate in Hz for features that do not fix their own."""
    frame: int = Field(2048, ge=16, le=1 << 22)
    """The frame length in samples, likewise."""
    hop: int = Field(512, ge=1, le=1 << 22)
    """The step between frames in samples, likewise."""
    write: TableFormat | None = None
    """Write each track's frames in this format."""


class ProcessingKeys(StepKeys):
    """One vector for each window of each track."""

    type = "processing"

    apply: Many[Processor] = ()
    """Processors that select or change frames, in order."""
    window: Window | None = None
    """Such as `{"seconds": 4, "hop_seconds": 2}`. Default: the whole track."""
    statistics: Many[Statistic] = named(["mean", "std"], min_length=1)
    """How the frames of a window are summarised."""
    write: TableFormat | None = None
    """Write the vectors in this format."""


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


class StemValidationKeys(StepKeys):
    """A validation whose input is a separation."""

    type = "validation"

    measures: Many[StemMeasure] = named(["si_sdr", "si_sdr_improvement"], min_length=1)
    """What to report."""
    oracles: Many[Oracle] = named(["mixture", "ideal_components", "ideal_mask"])
    """Yardsticks to score beside the separator."""
    write: TableFormat | None = None
    """The format of the scores of each track."""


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


STEP_KEYS: Sequence[type[StepKeys]] = (
    DatasetKeys,
    DegradationKeys,
    SeparationKeys,
    ExtractionKeys,
    ProcessingKeys,
    TrainingKeys,
    OptimizationKeys,
    ValidationKeys,
    ComparisonKeys,
    ClassificationKeys,
)
