"""What one combination of a validation is to score: a model in training, or what already exists."""

from collections.abc import Sequence
from dataclasses import dataclass

from amuse_py.evaluation.given_predictions import GivenPredictions
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.models.model import Model
from amuse_py.models.targets import Target
from amuse_py.plugin import Measure, ValidationMethod
from amuse_py.splits.groups import Groups
from amuse_py.training.artists import grouped_by_artist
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
    """The model is fitted anew in each fold."""

    model: ModelSpec
    divides: bool
    """False to train on the whole training set and score the whole of `test`."""


def scoring_groups(tracks: TrackScheduler, specs: Sequence[ScoringSpec]) -> Groups:
    """The groups that intervals and paired tests take as independent of each other.

    An artist's tracks are not, even where given folds or a test set leave no split to draw.
    """
    datasets = []
    for spec in specs:
        test = spec.test.dataset
        train = spec.trained.plan.dataset if spec.trained else test
        if train.group is None or train.group_is_inferred:
            datasets.append(grouped_by_artist(test, tuple(spec.targets)))
        else:
            datasets += train, test
    return Groups(tracks, datasets, duplicates=True)
