"""Schedules the fits that the cache lacks. Each model is fitted once for all its test sets."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

from amuse_py.cache.digests import digest
from amuse_py.cache.store import Store
from amuse_py.jobs.fit_job import FitJob, MemmapRows, RowSubset, SharedMatrices, training_rows
from amuse_py.models.decisions import Prediction
from amuse_py.parallel.fit_runner import FitRunner
from amuse_py.plugin import State


class FitScheduler:
    """Call `request` for every job, then `run`; then `predictions` and `state` have the results."""

    def __init__(self, store: Store, runner: FitRunner) -> None:
        self.store, self.runner = store, runner
        self.jobs: dict[str, FitJob[RowSubset]] = {}
        self.computed = self.cached = 0
        self._tests: dict[str, dict[str, RowSubset]] = defaultdict(dict)
        self._states: set[str] = set()
        self._predictions: dict[str, list[Prediction]] = {}

    def request(self, job: FitJob[RowSubset]) -> FitJob[RowSubset]:
        """Request the predictions of a job's tests, or the fitted state of a job without any."""
        self.jobs.setdefault(job.key, job)
        self._tests[job.key] |= {digest(job.key, test.key): test for test in job.tests}
        if not job.tests:
            self._states.add(job.key)
        return job

    def predictions(self, job: FitJob[RowSubset]) -> list[list[Prediction]]:
        """Each test's prediction of each target."""
        return [self._predictions[digest(job.key, test.key)] for test in job.tests]

    def state(self, job: FitJob[RowSubset]) -> State:
        return self.store.need("fits", job.key)

    def pending(self) -> list[FitJob[RowSubset]]:
        """The jobs of which the cache lacks anything, each with just the tests that it lacks."""
        pending = []
        for key, job in self.jobs.items():
            tests = [test for name, test in self._tests[key].items() if not self._load(name)]
            if tests or (key in self._states and self.store.get("fits", key) is None):
                pending.append(replace(job, tests=tests, truths=()))
        return pending

    def run(self) -> None:
        with closing(SharedMatrices(self.store)) as matrices:
            jobs = list(map(matrices.share, self.pending()))
            worker = partial(_fit_and_predict, self.store)
            for _, fitted in self.runner.map(worker, jobs, "fits", lambda job: job.title):
                self.computed += fitted
        self.cached = len(self.jobs) - self.computed
        for name in (digest(job.key, test.key) for job in jobs for test in job.tests):
            self._keep(name, self.store.need("predictions", name))

    def _load(self, name: str) -> bool:
        if name not in self._predictions and (stored := self.store.get("predictions", name)):
            self._keep(name, stored)
        return name in self._predictions

    def _keep(self, name: str, stored: State) -> None:
        self._predictions[name] = [Prediction(*fields) for fields in stored["targets"]]


def _fit_and_predict(store: Store, jobs: Iterable[FitJob[MemmapRows]]) -> int:
    """Fit and predict in a worker, and return the number of models that had to be fitted."""
    fitted = 0
    for job in jobs:
        with job.named_errors():
            if (state := store.get("fits", job.key)) is None:
                state = job.estimator.fit(
                    training_rows(job), job.rng(), job.targets, job.train.counts
                )
                store.put("fits", job.key, state)
                fitted += 1
            tests = ((test.read(), test.counts) for test in job.tests)
            predictions = job.estimator.predict(state, job.columns, job.targets, tests)
            for test, targets in zip(job.tests, predictions, strict=True):
                store.put("predictions", digest(job.key, test.key), {"targets": targets})
    return fitted
