"""Runs the combinations of a validation: their folds, searches and fits, pooled into results."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from amuse_py.evaluation.outer_folds import outer_folds
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ValidationSpec, by_collection, scoring_groups
from amuse_py.jobs.fit_job import FitJob, RowSubset
from amuse_py.jobs.screening import Flags
from amuse_py.jobs.timelines import TIMELINE_LEVELS
from amuse_py.models.novelty import NoveltyDetector
from amuse_py.models.predictions import Predictions, pool_folds
from amuse_py.models.targets import Target
from amuse_py.plugin import AmuseError, Mask, Measure
from amuse_py.search.nested import TunedModel, tune
from amuse_py.search.scheduler import SearchScheduler
from amuse_py.splits.folds import Fold
from amuse_py.splits.groups import Groups
from amuse_py.training.final_model import fitted_model
from amuse_py.training.test_sets import facts_for, levels_for
from amuse_py.training.training_sets import fold_jobs


class _Requested(NamedTuple):
    folds: Sequence[Fold]
    tuned: Sequence[TunedModel]
    jobs: Sequence[FitJob[RowSubset]]
    tested: Sequence[Mask]
    """The test tracks of each fold."""


class CrossValidation:
    """The fits and results of a validation. A step that reads them first requests its measures."""

    def __init__(self, searches: SearchScheduler, specs: Sequence[ValidationSpec]) -> None:
        self.searches, self.work, self.specs = searches, searches.work, specs
        self.measures: list[Measure] = []
        self._detectors: dict[Hashable, NoveltyDetector] = {}

    def request_tracks(self, *measures: Measure) -> None:
        self.measures += measures
        for spec in self.specs:
            spec.model.request_tracks(self.work)
            spec.model.request_test(self.work, spec.test, [*spec.measures, *measures])

    def request_fits(self) -> None:
        _ = self._requested

    @cached_property
    def _requested(self) -> dict[ValidationSpec, _Requested]:
        requested: dict[ValidationSpec, _Requested] = {}
        for specs in by_collection(self.specs):
            requested |= zip(specs, self._request(specs), strict=True)
        return requested

    def _request(self, specs: Sequence[ValidationSpec]) -> list[_Requested]:
        # The folds are made anew, as decoding may have shown that two files hold the same audio.
        groups, every = outer_folds(self.work.tracks, specs)
        pairs = list(zip(specs, every, strict=True))
        sides = [(spec.model, fold.searched) for spec, folds in pairs for fold in folds]
        models, requested = iter(tune(self.searches, groups, sides)), []
        for spec, folds in pairs:
            tuned, measures = [next(models) for _ in folds], [*spec.measures, *self.measures]
            levels = levels_for(measures)
            tests = [(spec.test, level) for level in levels if level not in TIMELINE_LEVELS]
            sets = zip(folds, (model.spec for model in tuned), strict=True)
            jobs = list(
                map(self.work.fits.request, fold_jobs(self.work, groups, sets, tests, measures))
            )
            if len(tests) < len(levels):
                for job in jobs:  # A timeline needs the fitted state.
                    self.work.fits.request(replace(job, tests=(), truths=()))
            tested = [fold.test[groups.of(spec.test.dataset)] for fold in folds]
            requested.append(_Requested(folds, tuned, jobs, tested))
        return requested

    @cached_property
    def results(self) -> list[ValidationResult]:
        """The result of each combination, once the fits have run."""
        groups = scoring_groups(self.work.tracks, self.specs)
        return [self._result(groups[spec], spec, self._requested[spec]) for spec in self.specs]

    def _result(
        self, groups: Groups, spec: ValidationSpec, requested: _Requested
    ) -> ValidationResult:
        folds, tuned, jobs, _ = requested
        pooled = pool_folds((job.truths, self.work.fits.predictions(job)) for job in jobs)
        asked = levels_for([*spec.measures, *self.measures])
        plain = (level for level in asked if level not in TIMELINE_LEVELS)
        by_level = {level: pooled.get(test, []) for test, level in enumerate(plain)}
        by_level |= self._timelines(
            spec, requested, [name for name in asked if name in TIMELINE_LEVELS]
        )
        repeats, targets = np.array([fold.repeat for fold in folds]), spec.model.targets
        levels = {
            level: [
                part.only(np.lexsort((part.copies, part.tracks, repeats[part.folds])))
                for part in sorted(by_level[level], key=lambda part: targets.index(part.target))
            ]
            for level in asked
        }
        scored = {part.target for part in levels["track"]}
        if unscored := [target.name for target in targets if target not in scored]:
            raise AmuseError(f"no track is left to score '{unscored[0]}' on")
        first = (job for job in jobs if job.truths[0].targets[0] == targets[0])
        share = np.mean([len(np.unique(j.truths[0].tracks)) / (j.tracks.max() + 1) for j in first])
        return ValidationResult(
            dataset=spec.test.dataset,
            copies=len(spec.test.copy_specs),
            groups=groups.of(spec.test.dataset),
            folds=folds,
            levels=levels,
            test_share=float(share),
            searches=[model.results for model in tuned],
            flags=self._flags(spec, requested),
        )

    def _timelines(
        self, spec: ValidationSpec, requested: _Requested, levels: Sequence[str]
    ) -> dict[str, list[Predictions]]:
        """Each target's predictions in the timelines that each fold's model would write."""
        if not levels:
            return {}
        facts = facts_for([*spec.measures, *self.measures])
        screening = cache(lambda model: model.screening(self.work))
        test_tracks = cache(
            lambda model, level: model.test_tracks(self.work, spec.test, level, facts)
        )
        parts: dict[str, dict[Target, list[Predictions]]] = {
            name: defaultdict(list) for name in levels
        }
        for fold, jobs in groupby(requested.jobs, key=lambda job: job.truths[0].fold):
            tuned = requested.tuned[fold].spec
            model = fitted_model(self.work, tuned, screening(tuned), list(jobs))
            for level in levels:
                for part in test_tracks(tuned, level).predicted_by(
                    model, requested.tested[fold], fold
                ):
                    parts[level][part.target].append(part)
        return {level: list(map(Predictions.joined, parts[level].values())) for level in levels}

    def _flags(self, spec: ValidationSpec, requested: _Requested) -> Flags:
        """The flags that each fold's model would give its test tracks."""
        screening = cache(lambda model, plan: model.screening(self.work, plan))
        flags: Flags = {}
        for fold, same in groupby(requested.jobs, key=lambda job: job.truths[0].fold):
            jobs, model = list(same), requested.tuned[fold].spec
            test = screening(model, spec.test)
            items = np.unique(np.concatenate([job.tests[0].items for job in jobs]))
            key = tuple((job.train.key, *job.targets) for job in jobs)
            if key not in self._detectors:
                self._detectors[key] = screening(model, None).fit(jobs)
            flags |= test.flags(self._detectors[key], items, fold)
        return flags
