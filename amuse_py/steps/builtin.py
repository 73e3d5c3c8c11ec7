"""Registers the built-in types of step, through the same hook as any plugin package."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py.steps.classification import ClassificationStep
from amuse_py.steps.comparison import ComparisonStep
from amuse_py.steps.dataset import DatasetStep
from amuse_py.steps.degradation import DegradationStep
from amuse_py.steps.extraction import ExtractionStep
from amuse_py.steps.optimization import OptimizationStep
from amuse_py.steps.processing import ProcessingStep
from amuse_py.steps.separation import SeparationStep
from amuse_py.steps.stem_validation import StemValidationStep
from amuse_py.steps.training import TrainingStep
from amuse_py.steps.validation import ValidationStep


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        DatasetStep,
        DegradationStep,
        SeparationStep,
        ExtractionStep,
        ProcessingStep,
        TrainingStep,
        OptimizationStep,
        ValidationStep,
        StemValidationStep,
        ComparisonStep,
        ClassificationStep,
    ]
