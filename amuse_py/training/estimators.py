"""Makes the estimator that a training step's keys describe, with a classifier or a regressor."""

from collections.abc import Sequence

from amuse_py.models.estimator import Estimator
from amuse_py.models.targets import Target, TargetType
from amuse_py.plugin import Classifier, LocatedError, Registry, Regressor, abridge
from amuse_py.training.options import TrainingOptions


def estimator_for(
    options: TrainingOptions, targets: Sequence[Target], registry: Registry
) -> Estimator:
    regressor = _regressor(options, targets, registry)
    return Estimator(
        prepare=options.prepare,
        classifier=None if regressor else options.classifier,
        regressor=regressor,
        combine=options.combine or ("mean" if any(t.is_graded for t in targets) else "vote"),
        class_weights=options.class_weights,
        decision=options.decision,
    ).with_defaults(registry)


def type_of_shares(options: TrainingOptions, registry: Registry) -> TargetType:
    """Fractions from 0 to 1 are numbers, unless the keys suit only memberships of a class."""
    for_classes = options.one_vs_rest or options.balance or options.class_weights
    if for_classes or _counterpart(options.classifier, registry) is None:
        return "membership"
    return "number"


def _regressor(
    options: TrainingOptions, targets: Sequence[Target], registry: Registry
) -> Regressor | None:
    """The regressor that learns these targets; None if the classifier does."""
    stated = "regressor" in options.model_fields_set
    if classes := [target.column for target in targets if not target.is_graded]:
        if stated:
            cause = f"it predicts numbers, but '{classes[0]}' holds classes. Use \"classifier\"."
            raise LocatedError(("regressor",), cause)
        return None
    if stated:
        return options.regressor
    regressor = _counterpart(options.classifier, registry)
    if regressor is None and not targets[0].classes:
        names = abridge(plugin.name for plugin in registry.of_kind(Regressor.kind))
        cause = (
            f"{options.classifier.name} predicts classes, but '{targets[0].column}' holds numbers. "
            f'Name a "regressor" instead ({names}), or add "target_type": "class".'
        )
        raise LocatedError(("classifier",), cause)
    return regressor


def _counterpart(classifier: Classifier, registry: Registry) -> Regressor | None:
    """The regressor that replaces the classifier, if it takes the parameters that were changed."""
    fields = type(classifier).model_fields
    changed = {key: value for key, value in classifier if value != fields[key].default}
    for plugin in registry.of_kind(Regressor.kind):
        replaces = issubclass(plugin, Regressor) and plugin.counterpart is type(classifier)
        if replaces and changed.keys() <= plugin.model_fields.keys():
            return registry.make(Regressor, {"name": plugin.name, **changed})
    return None
