"""A model that is yet to be fitted: its tracks, targets, estimator and searches."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from amuse_py.data.dataset import Dataset
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.screening import Screening, request_screening
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.estimator import Estimator
from amuse_py.models.model import check_min_confidence
from amuse_py.models.targets import Target, known_in
from amuse_py.plugin import (
    Column,
    Measure,
    Optimizer,
    Registry,
    Setting,
    Transform,
    ValidationMethod,
)
from amuse_py.splits.folds import Labelled
from amuse_py.training.estimators import estimator_for
from amuse_py.training.options import Budget, TrainingOptions
from amuse_py.training.overrides import with_overrides
from amuse_py.training.test_sets import TestTracks, facts_for, levels_for


class Objective(NamedTuple):
    label: str
    measure: Measure
    test: DatasetPlan


class SearchSpec(NamedTuple):
    """An optimization that is to be run on whichever tracks a model is given."""

    id: str
    method: Optimizer
    settings: Sequence[Setting]
    objectives: Sequence[Objective]
    validation: ValidationMethod
    tolerance: float
    budget: Budget
    seed: int
    chosen: bool
    """Whether the task names its `validation`. If not, it follows that of the outer split."""


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """A model that is yet to be fitted. `search.nested` first tunes one that has `searches`."""

    plan: DatasetPlan
    targets: Sequence[Target]
    options: TrainingOptions
    seed: int
    registry: Registry
    unlabelled: DatasetPlan | None = None
    transductive: bool = False
    """Whether the tracks to be predicted serve as the unlabelled ones."""
    selection: Transform | None = None
    """The transform that keeps the columns that a search has selected."""
    searches: tuple[SearchSpec, ...] = ()

    @cached_property
    def estimator(self) -> Estimator:
        estimator = estimator_for(self.options, self.targets, self.registry)
        if self.selection is None:
            return estimator
        count, _ = estimator.foresee(self.columns)
        prepare = (*estimator.prepare[:count], self.selection, *estimator.prepare[count:])
        return estimator.model_copy(update={"prepare": prepare})

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.plan.columns

    def check_confidence(self, min_confidence: float) -> None:
        policy = self.estimator.policy
        check_min_confidence(min_confidence, policy.calibrates and bool(self.targets[0].classes))

    @property
    def target_columns(self) -> list[str]:
        return list(dict.fromkeys(target.column for target in self.targets))

    @cached_property
    def targets_per_fit(self) -> list[tuple[Target, ...]]:
        """The targets that each fit predicts. Where it costs nothing, they share their work."""
        if self.options.joint and self.estimator.classifier:
            return [tuple(self.targets)]
        can_share = self.estimator.shares_fits and not self.options.balance
        # A classifier of plain classes cannot take the degrees of several targets at once.
        takes_degrees = not self.estimator.classifier or self.estimator.classifier.takes_joint
        fits = defaultdict(list)
        for target in self.targets:
            alone = target.positive_only or (target.is_graded and not takes_degrees)
            rows = known_in(self.plan.dataset, [target]).tobytes()
            fits[rows if can_share and not alone else target].append(target)
        return list(map(tuple, fits.values()))

    @property
    def labelled(self) -> Labelled:
        return [(self.plan.dataset, target) for target in self.targets]

    @property
    def datasets(self) -> list[Dataset]:
        tests = (objective.test for search in self.searches for objective in search.objectives)
        return [plan.dataset for plan in (self.plan, self.unlabelled, *tests) if plan]

    @cached_property
    def candidates(self) -> list["ModelSpec"]:
        """This model under each setting of its first search."""
        changed = with_overrides(self.options, self.plan, self.searches[0].settings, self.registry)
        return [replace(self, options=o, plan=p, searches=self.searches[1:]) for o, p in changed]

    @cached_property
    def all_candidates(self) -> list["ModelSpec"]:
        """This model and every one that its searches may try, selections of columns aside."""
        direct = self.candidates if self.searches else ()
        return [self, *(spec for candidate in direct for spec in candidate.all_candidates)]

    def vectors(self, work: Schedulers, plan: DatasetPlan | None = None) -> Vectors:
        """The training tracks, or any others, as this model reads them."""
        return (plan or self.plan).request(work, self.plan.recipe, self.columns)

    def screening(self, work: Schedulers, plan: DatasetPlan | None = None) -> Screening:
        """The vectors of these tracks with their sound profiles."""
        return request_screening(work, plan or self.plan, self.plan.recipe, self.columns)

    def test_tracks(
        self, work: Schedulers, plan: DatasetPlan, level: str, facts: Collection[str]
    ) -> TestTracks:
        return TestTracks(work, plan, level, self.plan.recipe, self.columns, facts)

    def request_tracks(self, work: Schedulers) -> None:
        """Request whatever the model learns from."""
        for dataset in self.datasets:
            work.tracks.request_duplicates(dataset, self.targets)
        for plan in filter(None, (self.plan, self.unlabelled)):
            self.request_test(work, plan)
        for search in self.searches:
            for _, measure, test in search.objectives:
                self.request_test(work, test, [measure])

    def request_test(
        self, work: Schedulers, plan: DatasetPlan, measures: Sequence[Measure] = ()
    ) -> None:
        """Request these tracks in every way that the model may come to read them."""
        for spec in {spec.plan: spec for spec in self.all_candidates}.values():
            spec.screening(work, plan)
            for level in levels_for(measures):
                spec.test_tracks(work, plan, level, facts_for(measures))
