"""What one combination of a validation is to score: a model in training, or what already exists."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.given_predictions import GivenPredictions
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.models.model import Model
from amuse_py.models.targets import Target
from amuse_py.plugin import Measure, ValidationMethod, error_at
from amuse_py.splits.groups import Groups
from amuse_py.splits.published import SplitPart, check_method, default_method, scored_part
from amuse_py.training.artists import grouped_by_artist
from amuse_py.training.checks import scorable
from amuse_py.training.model_spec import ModelSpec


@dataclass(frozen=True, eq=False)
class ScoringSpec:
    model: ModelSpec | Model | GivenPredictions
    test: DatasetPlan
    method: ValidationMethod
    measures: Sequence[Measure]
    seed: int

    @property
    def targets(self) -> Sequence[Target]:
        return self.model.targets

    @property
    def trained(self) -> ModelSpec | None:
        """The model, if the validation fits it."""
        return self.model if isinstance(self.model, ModelSpec) else None


@dataclass(frozen=True, eq=False)
class ValidationSpec(ScoringSpec):
    """A combination whose model is fitted anew in each fold."""

    model: ModelSpec
    divides: bool
    """Whether folds are drawn. If not, the whole training set trains and all `test` is scored."""


def validation_spec(
    model: ModelSpec, test: DatasetPlan | None, method: ValidationMethod | None, seed: int
) -> ValidationSpec:
    """A validation without measures. By default it divides the model's own undegraded tracks."""
    dataset, registry = model.plan.dataset, model.registry
    with error_at("test"):
        scored = scorable(test, model) if test else model.plan.undegraded()
    with error_at("method"):
        method = method or default_method(dataset, SplitPart.TEST, registry)
        check_method(method, dataset, SplitPart.TEST)
    if column := method.published():
        scored = replace(scored, dataset=scored_part(scored.dataset, column))
    if model.searches:
        inner = default_method(dataset, SplitPart.VALIDATION, registry, column)
        searches = (s if s.chosen else s._replace(validation=inner) for s in model.searches)
        model = replace(model, searches=tuple(searches))
    return ValidationSpec(model, scored, method, (), seed, method.divides(bool(test)))


Spec = TypeVar("Spec", bound=ScoringSpec)


def by_collection(specs: Sequence[Spec]) -> list[list[Spec]]:
    """The combinations in sets that share their groups and folds.

    Each table, group column and published split has its own, so that a data set scores the same
    beside others as alone. Tables that label the same recordings alike count as one.
    """
    sources: dict[tuple[Dataset, frozenset[str]], str] = {}
    first_source: dict[Hashable, str] = {}
    sets: dict[Hashable, list[Spec]] = defaultdict(list)
    for spec in specs:
        dataset = (spec.trained.plan if spec.trained else spec.test).dataset
        columns = frozenset(target.column for target in spec.targets)
        if (dataset, columns) not in sources:
            recordings = frozenset(track.origin or track for track in dataset.tracks)
            source = first_source.setdefault((recordings, columns), dataset.metadata.source)
            sources[dataset, columns] = source
        group = None if dataset.group_is_inferred else dataset.group
        sets[sources[dataset, columns], group, spec.method.published()].append(spec)
    return list(sets.values())


def scoring_groups(tracks: TrackScheduler, specs: Sequence[Spec]) -> dict[Spec, Groups]:
    """The groups that intervals and paired tests take as independent of each other.

    An artist's tracks are one group, even where given folds or a test set leave no split to draw.
    """
    groups: dict[Spec, Groups] = {}
    for collection in by_collection(specs):
        datasets = []
        for spec in collection:
            test = spec.test.dataset
            train = spec.trained.plan.dataset if spec.trained else test
            if train.group is None or train.group_is_inferred:
                datasets.append(grouped_by_artist(test, tuple(spec.targets)))
            else:
                datasets += train, test
        groups |= dict.fromkeys(collection, Groups(tracks, datasets, duplicates=True))
    return groups
