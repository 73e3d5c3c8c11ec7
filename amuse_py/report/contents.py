"""Decides from the steps of a task what its report shows."""

from collections import Counter
from dataclasses import replace
from typing import Any

from amuse_py.report.parts import Figure, Findings, Section, Views
from amuse_py.report.sections import curves, fronts, mistakes, provenance, scores
from amuse_py.report.sections.answer import answers, robustness
from amuse_py.report.sections.comparison import add_comparison
from amuse_py.report.sections.examples import players
from amuse_py.report.sections.features import useful_features
from amuse_py.report.sections.predictions import add_predictions
from amuse_py.report.sections.stems import add_stems
from amuse_py.report.study import Study, without
from amuse_py.steps.base import Step
from amuse_py.steps.classification import ClassificationStep
from amuse_py.steps.comparison import ComparisonStep
from amuse_py.steps.execution import Execution
from amuse_py.steps.optimization import OptimizationStep
from amuse_py.steps.stem_validation import StemValidationStep
from amuse_py.steps.training import TrainingStep
from amuse_py.steps.validation import ValidationStep

DETAILS = ("Categories", "Classes", "Mistakes", "Features")
"""These sections come after the tables of every step."""


def findings_of(execution: Execution) -> Findings:
    findings, details = Findings(), Findings()
    heat_maps: list[Figure | Views] = []
    types = Counter(step.text.type for step in execution.steps)
    # A search's own scores flatter, so those of any validation go first.
    for step in sorted(execution.steps, key=lambda step: isinstance(step, OptimizationStep)):
        own = _of_step(step, execution)
        suffix = f": {step.id}" * (types[step.text.type] > 1)
        findings.answers += (replace(a, title=a.title + suffix) for a in own.answers)
        overview = heat_maps if isinstance(step, ComparisonStep) else findings.overview
        overview += (_retitled(figure, suffix) for figure in own.overview)
        for section in own.sections:
            part = details if section.title in DETAILS else findings
            part.add(section.title + suffix, *section.blocks)
    if overview := [*heat_maps, *findings.overview]:
        findings.sections.insert(0, Section("Overview", overview))
    findings.sections += details.sections
    findings.add("Examples", *map(players, execution.galleries))
    findings.add("Problems", *provenance.problems(execution.record))
    return findings


def _retitled(block: Figure | Views, suffix: str) -> Figure | Views:
    if isinstance(block, Figure):
        return replace(block, title=block.title + suffix)
    return Views({label: replace(f, title=f.title + suffix) for label, f in block.figures.items()})


def _of_step(step: Step[Any, Any], execution: Execution) -> Findings:
    findings, run = Findings(), execution.run
    validated = any(isinstance(other, ValidationStep) for other in execution.steps)
    match step:
        case ValidationStep():
            _add_validation(findings, step, execution)
        case ComparisonStep():
            add_comparison(findings, step, run)
        case OptimizationStep():
            fronts.add_front(findings, step, run)
        case StemValidationStep():
            add_stems(findings, step, run)
        case ClassificationStep():
            add_predictions(findings, step.id, run)
        case TrainingStep() if step.saved and not validated:
            labels, _, trainer = next(iter(step.saved.values()))
            findings.add("Features", *useful_features(step.id, trainer, labels, run))
    return findings


def _add_validation(findings: Findings, step: ValidationStep, execution: Execution) -> None:
    run = execution.run
    compared = [
        (keys, comparison.baseline)
        for other in execution.steps
        if isinstance(other, ComparisonStep)
        for _, keys, comparison in other.instances
        if any(validation is step for validation in comparison.validations)
    ]
    study = Study(step, run.tables[f"{step.id}/scores"], compared)
    best, confusion = study.best, mistakes.confusion(study)
    findings.answers += filter(None, [*answers(study), robustness(study)])
    findings.lead(
        scores.across_conditions(study),
        scores.ranking(study),
        scores.by_class(study),
        *curves.curves(study),
        None if study.axes else confusion,
    )
    findings.add(
        "Scores",
        scores.overall_table(study),
        scores.class_table(study),
        fronts.choices(step.id, run),
    )
    title = "Categories" if best.verdict.has_categories else "Classes"
    findings.add(title, *curves.per_category(study))
    findings.add("Mistakes", confusion if study.axes else None, mistakes.hardest(study))
    labels = without(best.labels, *study.degrading)
    findings.add("Features", *useful_features(step.id, best.trial.trainer, labels, run))
