"""Which measures suit a model's targets, and which of them leads its results."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from amuse_py.evaluation.given_predictions import GivenPredictions
from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.jobs.timelines import TIMELINE_LEVELS
from amuse_py.models.calibration import are_even
from amuse_py.models.predictions import Predictions, reads_scores, sample_value
from amuse_py.models.targets import Target
from amuse_py.plugin import AmuseError, Measure, Registry

OF_CLASSES = ("accuracy", "balanced_error", "precision", "recall", "f1")
OF_NUMBERS = ("r2", "concordance", "absolute_error", "squared_error", "pearson", "spearman")


def default_measures(
    targets: Sequence[Target], timeline: bool, registry: Registry
) -> list[Measure]:
    """The measures that suit these targets. A membership gets those of numbers and of classes."""
    is_graded = all(target.is_graded for target in targets)
    names = [*OF_NUMBERS] if is_graded else []
    if targets[0].classes:
        names += OF_CLASSES
    specs: list[Any] = list(names)
    if timeline:
        specs += [{"name": name, "level": "frame"} for name in names[:2]]
    if timeline and not is_graded:
        specs.append("event_f1")
    return [registry.make(Measure, spec) for spec in specs]


def default_comparison(specs: Sequence[ScoringSpec], registry: Registry) -> Measure:
    """The usual measure, unless the validations all report others in its place."""
    is_graded = all(target.is_graded for spec in specs for target in spec.targets)
    usual = registry.make(Measure, "r2" if is_graded else "balanced_error")
    shared = [m for m in specs[0].measures if not m.is_cost and all(m in s.measures for s in specs)]
    return shared[0] if shared and usual not in shared else usual


def check_suits(measure: Measure, targets: Sequence[Target]) -> None:
    """Refuse a measure of classes for numbers."""
    if not targets[0].classes:
        try:
            sample_value(measure, np.arange(4.0)[:, None])
        except AmuseError:
            raise AmuseError(
                f"{measure.name} judges classes, but '{targets[0].column}' holds numbers. "
                f"Use one of {', '.join(OF_NUMBERS)}, or for degrees from 0 to 1 train with "
                '"target_type": "membership".'
            ) from None


def check_measures(measures: Iterable[Measure], spec: ScoringSpec) -> None:
    """Refuse a measure that the predictions cannot answer, but that would still give a value."""
    table = spec.model if isinstance(spec.model, GivenPredictions) else None
    for measure in measures:
        check_suits(measure, spec.targets)
        if table and measure.scored_at not in table.levels:
            needed = "windows" if measure.scored_at == "window" else '"start" and "end"'
            raise AmuseError(f"{measure.label} needs {needed}, which {table.source} lacks")
        if table and not table.has_scores and reads_scores(measure):
            raise AmuseError(
                f"{measure.label} needs a column score_CLASS for each class, which {table.source} "
                "lacks"
            )
        if not table and measure.scored_at in TIMELINE_LEVELS:
            spec.test.audio(f"{measure.label}, which scores whole recordings,")


def leading_measure(
    measures: Sequence[Measure], compared: Sequence[Measure], predictions: Iterable[Predictions]
) -> str:
    """The label of a measure that a comparison tests, or else of the first that is no cost.

    With uneven classes that is not accuracy, which the commonest answer already scores well on.
    """
    labels = [measure.label for measure in measures]
    preferred = [measure.label for measure in compared]
    scores = [measure for measure in measures if not measure.is_cost] or measures
    if scores[0].name == "accuracy" and any(map(_is_uneven, predictions)):
        preferred += ["balanced_error", *(m.label for m in scores if m.name != "accuracy")]
    return next(label for label in (*preferred, scores[0].label) if label in labels)


def _is_uneven(predictions: Predictions) -> bool:
    return not are_even(predictions.memberships.sum(axis=0))
