"""Tunes a model by running its searches on its training tracks alone, and fits the winner."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from amuse_py.data.export import Row
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.fit_job import RowSubset
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.models.model import Model
from amuse_py.plugin import AmuseError, Mask, Transform, abridge
from amuse_py.search.scheduler import SearchScheduler
from amuse_py.search.search import Search, SearchHistory, pareto_front, select_best
from amuse_py.splits.folds import Fold, make_folds
from amuse_py.splits.groups import Groups
from amuse_py.splits.published import divide_groups
from amuse_py.training.final_model import request_model
from amuse_py.training.model_spec import ModelSpec, SearchSpec
from amuse_py.training.training_sets import fit_job, fold_jobs


class SearchResult:
    """What a search found. `front` and `chosen` are indices into its history."""

    def __init__(self, model: ModelSpec, search: Search, history: SearchHistory) -> None:
        self.candidates, self.spec, self.history = model.candidates, model.searches[0], history
        self.columns = search.columns
        losses = search.losses(history.values)
        self.front = pareto_front(losses)
        if not len(self.front):
            undefined = (
                f"{objective.label} is undefined"
                for objective, values in zip(self.spec.objectives, history.values.T, strict=True)
                if np.isnan(values).any()
            )
            reason = abridge(dict.fromkeys(history.errors or undefined), 2)
            raise AmuseError(f"{self.spec.id}: no candidate has a score: {reason}")
        costs = np.array([objective.measure.is_cost for objective in self.spec.objectives])
        self.chosen = int(self.front[select_best(losses[self.front], costs, self.spec.tolerance)])

    def scores(self, index: int) -> Row:
        labels = (objective.label for objective in self.spec.objectives)
        return dict(zip(labels, self.history.values[index].tolist(), strict=True))

    def description(self, index: int) -> Row:
        """A cell for each key that the candidate sets, and `columns` for those that it keeps."""
        setting = self.spec.settings[self.history.candidates[index].setting]
        # The prefix keeps `classifier` apart from an axis of that name.
        cells = {
            f"set_{path}": value if isinstance(value, str) else json.dumps(value)
            for path, value in setting.items()
        }
        return cells | ({"columns": json.dumps(names)} if (names := self._selected(index)) else {})

    def winner(self) -> ModelSpec:
        model = self.candidates[self.history.candidates[self.chosen].setting]
        if not (names := self._selected(self.chosen)):
            return model
        selector = {"name": self.spec.method.selector, "keep": names}
        return replace(model, selection=model.registry.make(Transform, selector))

    def _selected(self, index: int) -> tuple[str, ...]:
        setting, kept = self.history.candidates[index]
        return tuple(self.columns[setting][column].name for column in kept or ())


class TunedModel(NamedTuple):
    spec: ModelSpec
    results: tuple[SearchResult, ...]
    """The result of each of the model's searches."""


def tune(
    scheduler: SearchScheduler, groups: Groups, models: Sequence[tuple[ModelSpec, Mask | None]]
) -> list[TunedModel]:
    """Each model after its searches on the groups within its mask, or on all."""
    tuned = [TunedModel(spec, ()) for spec, _ in models]
    while waiting := [index for index, (spec, _) in enumerate(tuned) if spec.searches]:
        searches = [_search(scheduler.work, groups, tuned[i].spec, models[i][1]) for i in waiting]
        for index, search, history in zip(waiting, searches, scheduler.run(searches), strict=True):
            result = SearchResult(tuned[index].spec, search, history)
            for error in history.errors[:1]:
                scheduler.log.warn(f"{result.spec.id}: some candidates were ruled out: {error}")
            tuned[index] = TunedModel(result.winner(), (*tuned[index].results, result))
    return tuned


def groups_of(work: Schedulers, specs: Sequence[ModelSpec]) -> Groups:
    """The groups of a model outside a validation. A published split parts those that span it."""
    groups = Groups(work.tracks, [dataset for spec in specs for dataset in spec.datasets])
    columns = {search.validation.published() for spec in specs for search in spec.searches}
    if len(columns) == 1 and (column := columns.pop()):
        divide_groups(groups, {spec.plan.dataset for spec in specs}, column)
    return groups


def inner_folds(
    groups: Groups, spec: ModelSpec, search: SearchSpec, within: Mask | None
) -> list[Fold]:
    try:
        folds = make_folds(groups, spec.labelled, search.validation, search.seed, within)
    except AmuseError as error:
        raise AmuseError(
            f"'{search.id}' cannot divide its training tracks by its \"validation\": {error}"
        ) from error
    # The test part of a published split is never a search's to see.
    return [f if f.validation is None else f._replace(test=f.validation) for f in folds]


def _search(work: Schedulers, groups: Groups, spec: ModelSpec, within: Mask | None) -> Search:
    search = spec.searches[0]
    folds = inner_folds(groups, spec, search, within)
    within = folds[0].train if search.validation.published() else within
    measures = [objective.measure for objective in search.objectives]
    wanted = [(test, measure.scored_at) for _, measure, test in search.objectives]
    tests = list(dict.fromkeys(wanted))
    inner = [
        list(fold_jobs(work, groups, product(folds, [candidate]), tests, measures))
        for candidate in spec.candidates
    ]
    whole = [
        [fit_job(work, candidate, targets, groups, within) for targets in candidate.targets_per_fit]
        for candidate in spec.candidates
    ]
    objectives = list(zip(measures, map(tests.index, wanted), strict=True))
    return Search(search.method, search.budget, search.seed, objectives, inner, whole)


def request_final_fit(
    scheduler: SearchScheduler, spec: ModelSpec, predicted: DatasetPlan | None = None
) -> Callable[[], Model]:
    """Request a model of all its tracks. The function gives it once the fits have run.

    A transductive model also needs the tracks that it predicts.
    """
    work = scheduler.work
    if spec.searches:
        spec = tune(scheduler, groups_of(work, [spec]), [(spec, None)])[0].spec
    groups = groups_of(work, [spec])
    vectors = spec.vectors(work, predicted)
    rows = RowSubset(vectors, np.arange(len(vectors.counts)))
    jobs = [
        work.fits.request(fit_job(work, spec, targets, groups, predicted=rows))
        for targets in spec.targets_per_fit
    ]
    return request_model(work, spec, groups, jobs)
