"""Scores a batch of a search's candidates on its inner folds, in a worker."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amuse_py.cache.store import Store
from amuse_py.jobs.fit_job import FitJob, MemmapRows, training_rows
from amuse_py.models.calibration import are_even
from amuse_py.models.decisions import Prediction
from amuse_py.models.predictions import OVERALL, Predictions, by_class, pool_folds, reads_scores
from amuse_py.models.targets import by_target
from amuse_py.plugin import AmuseError, Measure, Rows, State

Selected = tuple[int, ...] | None
"""The indices of a candidate's columns; None for all."""


class CandidateBatch(NamedTuple):
    """Candidates of one setting, which differ only in their columns."""

    key: str
    jobs: Sequence[FitJob[MemmapRows]]
    objectives: Sequence[tuple[Measure, int]]
    """Each measure, with the index of the test that it is taken on."""
    candidates: Sequence[Selected]


def score_candidates(store: Store, batches: Iterable[CandidateBatch]) -> list[State]:
    """Cache and return each batch's `values` (candidates, objectives), `errors` and `seconds`."""
    results = []
    for batch in batches:
        started = time.perf_counter()
        results.append(_scored(batch) | {"seconds": time.perf_counter() - started})
        store.put("predictions", batch.key, results[-1])
    return results


def _scored(batch: CandidateBatch) -> State:
    predictions: list[list[list[list[Prediction]]]] = [[] for _ in batch.candidates]
    errors = [""] * len(batch.candidates)
    for job in batch.jobs:
        with job.named_errors():
            prefix = _SharedPrefix(job, [measure for measure, _ in batch.objectives])
            for index, selected in enumerate(batch.candidates):
                try:
                    predictions[index].append(prefix.fit_and_predict(selected))
                except AmuseError as error:  # A refusal rules out this candidate only.
                    errors[index] = f"{job.title}: {error}"
    values = np.full((len(errors), len(batch.objectives)), np.nan)
    for row, fold_predictions, refusal in zip(values, predictions, errors, strict=True):
        if not refusal:
            # As in a validation, a measure is taken once over the predictions of all the folds.
            pooled = pool_folds(
                zip((job.truths for job in batch.jobs), fold_predictions, strict=True)
            )
            row[:] = [_value(measure, pooled.get(test)) for measure, test in batch.objectives]
    return {"values": values, "errors": errors}


def _value(measure: Measure, predictions: Sequence[Predictions] | None) -> float:
    if not predictions:
        return np.nan
    targets, outcomes = [p.target for p in predictions], [p.outcome() for p in predictions]
    return float(by_class(measure, targets, outcomes)[OVERALL][0])


def fit_shared_prefix(job: FitJob[MemmapRows]) -> tuple[list[State], Rows]:
    """The states of the transforms that come before a selection, and the rows after them."""
    count, _ = job.estimator.foresee(job.columns)
    return job.estimator.prepared(training_rows(job), job.rng(), count)


class _SharedPrefix:
    """A fit as far as its candidates have it in common."""

    def __init__(self, job: FitJob[MemmapRows], measures: Sequence[Measure]) -> None:
        states, self.rows = fit_shared_prefix(job)
        self.tests = [(job.estimator.applied(states, t.read()), t.counts) for t in job.tests]
        self.estimator, self.targets = job.estimator.after(len(states)), job.targets
        classes = zip(job.targets, by_target(job.memberships, job.targets), strict=True)
        even = all(not target.is_graded and are_even(y.sum(axis=0)) for target, y in classes)
        if even and all(m.is_cost or not (m.needs or reads_scores(m)) for m in measures):
            # Calibration would change no objective, and cost several fits for each candidate.
            plain = {"decision": "uncalibrated", "class_weights": None}
            self.estimator = self.estimator.model_copy(update=plain)
        self.rng = job.rng()
        self.start = self.rng.bit_generator.state

    def fit_and_predict(self, selected: Selected) -> list[list[Prediction]]:
        rows, tests = self.rows, self.tests
        if selected is not None:
            take = np.array(selected)
            unlabelled = None if rows.unlabelled is None else rows.unlabelled.take(take, axis=1)
            columns = tuple(rows.columns[index] for index in selected)
            x = rows.x.take(take, axis=1)
            rows = replace(rows, x=x, columns=columns, unlabelled=unlabelled)
            tests = [(x.take(take, axis=1), counts) for x, counts in tests]
        # Every candidate gets the same random numbers, so that luck does not tell them apart.
        self.rng.bit_generator.state = self.start
        state = self.estimator.fit(rows, self.rng, self.targets)
        return list(self.estimator.predict(state, rows.columns, self.targets, tests))
