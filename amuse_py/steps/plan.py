"""From a validated task to its steps, each with every instance made."""

from typing import Any

from amuse_py.steps.base import Step
from amuse_py.steps.classification import ClassificationStep
from amuse_py.steps.comparison import ComparisonStep
from amuse_py.steps.dataset import DatasetStep
from amuse_py.steps.degradation import DegradationStep
from amuse_py.steps.extraction import ExtractionStep, ProcessingStep
from amuse_py.steps.optimization import OptimizationStep
from amuse_py.steps.separation import SeparationStep
from amuse_py.steps.stem_validation import StemValidationStep
from amuse_py.steps.training import TrainingStep
from amuse_py.steps.validation import ValidationStep
from amuse_py.taskfile import models
from amuse_py.taskfile.task import Task

STEPS: dict[type[models.StepKeys], type[Step[Any, Any]]] = {
    models.DatasetKeys: DatasetStep,
    models.DegradationKeys: DegradationStep,
    models.SeparationKeys: SeparationStep,
    models.ExtractionKeys: ExtractionStep,
    models.ProcessingKeys: ProcessingStep,
    models.TrainingKeys: TrainingStep,
    models.OptimizationKeys: OptimizationStep,
    models.ValidationKeys: ValidationStep,
    models.StemValidationKeys: StemValidationStep,
    models.ComparisonKeys: ComparisonStep,
    models.ClassificationKeys: ClassificationStep,
}


def build_steps(task: Task) -> list[Step[Any, Any]]:
    """Read the task's tables and join its steps. Every problem of the task is raised at once."""
    steps: list[Step[Any, Any]] = []
    for text in task.steps:
        kinds = {STEPS[type(choice.keys)] for choice in text.choices}
        if len(kinds) > 1:
            task.problems.append((text.place, "one validation cannot score both models and stems"))
        if len(kinds) == 1:
            step = kinds.pop()(text, task, tuple(steps))
            step.build()
        else:  # It has no instances, but later steps can still name it.
            step = Step(text, task, tuple(steps))
        steps.append(step)
    task.refuse_if_invalid()
    return steps
