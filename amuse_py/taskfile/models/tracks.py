"""The keys of the steps that work track by track."""

from typing import Literal, Self

from pydantic import Field, model_validator

from amuse_py.data.dataset import Loading
from amuse_py.plugin import (
    Degradation,
    FeatureOrSet,
    InputPath,
    Many,
    Oracle,
    Processor,
    Separator,
    Source,
    Statistic,
    StemMeasure,
    Window,
)
from amuse_py.taskfile.models.base import AudioFormat, Cell, StepKeys, TableFormat, named

ORIGINS = ("table", "folder", "vectors", "source")
"""The keys that say where a dataset's tracks are."""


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
        keys = (*ORIGINS, "input")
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


class StemValidationKeys(StepKeys):
    """A validation whose input is a separation."""

    type = "validation"

    measures: Many[StemMeasure] = named(["si_sdr", "si_sdr_improvement"], min_length=1)
    """What to report."""
    oracles: Many[Oracle] = named(["mixture", "ideal_components", "ideal_mask"])
    """Yardsticks to score beside the separator."""
    write: TableFormat | None = None
    """The format of the scores of each track."""
