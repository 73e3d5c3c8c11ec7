"""Which measures suit a model's targets, and which of them leads its results."""

from collections.abc import Iterable, Sequence

import numpy as np

from amuse_py.models.calibration import are_even
from amuse_py.models.predictions import Predictions
from amuse_py.models.targets import Target
from amuse_py.plugin import AmuseError, Measure, Outcome, Registry

OF_CLASSES = ("accuracy", "balanced_error", "precision", "recall", "f1")
OF_NUMBERS = ("r2", "concordance", "absolute_error", "squared_error", "pearson", "spearman")


def default_measures(targets: Sequence[Target], registry: Registry) -> list[Measure]:
    """A membership is both a number and, from a half up, a yes."""
    types = {target.type for target in targets}
    names = OF_NUMBERS * ("class" not in types) + OF_CLASSES * ("number" not in types)
    return [registry.make(Measure, name) for name in names]


def default_comparison(targets: Sequence[Target], registry: Registry) -> Measure:
    has_classes = any(target.type == "class" for target in targets)
    return registry.make(Measure, "balanced_error" if has_classes else "r2")


def check_measures(measures: Iterable[Measure], targets: Sequence[Target]) -> None:
    """Refuse a measure of classes for a number, which it would always call right."""
    numbers, zeros = np.arange(3.0)[:, None], np.zeros(3, np.intp)
    probe = Outcome(zeros, zeros, numbers, zeros, np.ones((1, 1)), numbers)
    for measure in measures if targets[0].is_number else ():
        try:
            with np.errstate(all="ignore"):
                measure.overall(probe)
        except AmuseError:
            raise AmuseError(
                f"{measure.name} judges classes, but '{targets[0].column}' holds numbers. "
                f"Use one of {', '.join(OF_NUMBERS)}."
            ) from None


def leading_measure(
    measures: Sequence[Measure], compared: Sequence[Measure], predictions: Iterable[Predictions]
) -> str:
    """One that a comparison tests, or else the first.

    With uneven classes that is not accuracy, which the commonest answer already scores well on.
    """
    labels = [measure.label for measure in measures]
    preferred = [measure.label for measure in compared]
    if measures[0].name == "accuracy" and any(map(_is_uneven, predictions)):
        preferred += ["balanced_error", *(m.label for m in measures if m.name != "accuracy")]
    return next(label for label in (*preferred, *labels) if label in labels)


def _is_uneven(predictions: Predictions) -> bool:
    return not are_even(predictions.memberships.sum(axis=0))
