"""The keys of a task and of each type of step."""

from collections.abc import Sequence

from amuse_py.taskfile.models.base import AudioFormat, Settings, StepKeys
from amuse_py.taskfile.models.learning import (
    Budget,
    ClassificationKeys,
    ComparisonKeys,
    OptimizationKeys,
    Robustness,
    TrainingKeys,
    ValidationKeys,
)
from amuse_py.taskfile.models.tracks import (
    ORIGINS,
    DatasetKeys,
    DegradationKeys,
    ExtractionKeys,
    ProcessingKeys,
    SeparationKeys,
    StemValidationKeys,
)

__all__ = [
    "ORIGINS",
    "STEP_KEYS",
    "AudioFormat",
    "Budget",
    "ClassificationKeys",
    "ComparisonKeys",
    "DatasetKeys",
    "DegradationKeys",
    "ExtractionKeys",
    "OptimizationKeys",
    "ProcessingKeys",
    "Robustness",
    "SeparationKeys",
    "Settings",
    "StemValidationKeys",
    "StepKeys",
    "TrainingKeys",
    "ValidationKeys",
]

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
