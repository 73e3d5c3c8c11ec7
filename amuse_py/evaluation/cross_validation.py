"""Runs the combinations of a validation: their folds, searches and fits, pooled into results."""

from collections.abc import Hashable, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from amuse_py.evaluation.outer_folds import outer_folds
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ValidationSpec, by_collection, scoring_groups
from amuse_py.jobs.fit_job import FitJob, RowSubset
from amuse_py.jobs.screening import Flags
from amuse_py.models.novelty import NoveltyDetector
from amuse_py.models.predictions import pool_folds
from amuse_py.plugin import AmuseError, Measure
from amuse_py.search.nested import TunedModel, tune
from amuse_py.search.scheduler import SearchScheduler
from amuse_py.splits.folds import Fold
from amuse_py.splits.groups import Groups
from amuse_py.training.test_sets import levels_for
from amuse_py.training.training_sets import fold_jobs


class _Requested(NamedTuple):
    folds: Sequence[Fold]
    tuned: Sequence[TunedModel]
    jobs: Sequence[FitJob[RowSubset]]


class CrossValidation:
    """Any step that reads its results first requests the measures that it will take."""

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
            tests = [(spec.test, level) for level in levels_for(measures)]
            sets = zip(folds, (model.spec for model in tuned), strict=True)
            jobs = fold_jobs(self.work, groups, sets, tests, measures)
            requested.append(_Requested(folds, tuned, list(map(self.work.fits.request, jobs))))
        return requested

    @cached_property
    def results(self) -> list[ValidationResult]:
        """For each combination, once the fits have run."""
        groups = scoring_groups(self.work.tracks, self.specs)
        return [self._result(groups[spec], spec, self._requested[spec]) for spec in self.specs]

    def _result(
        self, groups: Groups, spec: ValidationSpec, requested: _Requested
    ) -> ValidationResult:
        folds, tuned, jobs = requested
        pooled = pool_folds((job.truths, self.work.fits.predictions(job)) for job in jobs)
        repeats, targets = np.array([fold.repeat for fold in folds]), spec.model.targets
        levels = {
            level: [
                part.only(np.lexsort((part.copies, part.tracks, repeats[part.folds])))
                for part in sorted(
                    pooled.get(test, ()), key=lambda part: targets.index(part.target)
                )
            ]
            for test, level in enumerate(levels_for([*spec.measures, *self.measures]))
        }
        scored = {part.target for part in levels["track"]}
        for target in (target for target in targets if target not in scored):
            raise AmuseError(f"no track is left to score '{target.name}' on")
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
