"""One search on one training set: its optimizer's proposals, its budget and its choice."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, islice
from typing import NamedTuple, Self

import numpy as np

from amuse_py.cache.digests import digest, seeded_rng
from amuse_py.cache.keys import fit_key_of
from amuse_py.jobs.fit_job import FitJob, RowSubset, SharedMatrices
from amuse_py.plugin import (
    AmuseError,
    Candidate,
    Column,
    Floats,
    Ints,
    Mask,
    Measure,
    Optimizer,
    Rows,
    Space,
    State,
)
from amuse_py.search.candidates import CandidateBatch, fit_shared_prefix
from amuse_py.training.options import Budget

BATCH_SIZE = 8
"""Candidates in one unit of work. It is fixed, so that any run finds another's results."""
MAX_IDLE_BATCHES = 50
"""A search ends when so many batches in a row hold nothing new."""


class SearchHistory(NamedTuple):
    """The candidates that a search tried, in order."""

    candidates: Sequence[Candidate]
    values: Floats
    """Shape (candidates, objectives)."""
    errors: Sequence[str]
    """Why candidates were refused."""

    def state(self) -> State:
        kept = [candidate.kept or () for candidate in self.candidates]
        return {
            "settings": np.array([candidate.setting for candidate in self.candidates]),
            "counts": np.array([len(columns) for columns in kept]),
            "kept": np.array([column for columns in kept for column in columns], np.int32),
            "values": self.values,
            "errors": self.errors,
        }

    @classmethod
    def of(cls, state: State) -> Self:
        kept = np.split(state["kept"], state["counts"].cumsum()[:-1])
        pairs = zip(state["settings"].tolist(), kept, strict=True)
        candidates = [Candidate(setting, tuple(part.tolist()) or None) for setting, part in pairs]
        return cls(candidates, state["values"], state["errors"])


@dataclass(eq=False)
class Search:
    method: Optimizer
    budget: Budget
    seed: int
    objectives: Sequence[tuple[Measure, int]]
    """Each measure, with the index of the test that it is taken on."""
    inner_jobs: Sequence[Sequence[FitJob[RowSubset]]]
    """For each setting, the fits of the inner folds."""
    whole_jobs: Sequence[Sequence[FitJob[RowSubset]]]
    """For each setting, the fits of the whole training set."""

    @cached_property
    def _setting_keys(self) -> list[str]:
        objectives = fit_key_of(self.objectives)
        return [
            digest(objectives, [(j.key, [test.key for test in j.tests], j.truths) for j in jobs])
            for jobs in self.inner_jobs
        ]

    @cached_property
    def key(self) -> str:
        whole = [[job.key for job in jobs] for jobs in self.whole_jobs]
        return fit_key_of(self.method, self.budget, self.seed, self._setting_keys, whole)

    @cached_property
    def columns(self) -> list[tuple[Column, ...]]:
        """For each setting, the columns that a candidate may keep."""
        return [job.estimator.foresee(job.columns)[1] for job, *_ in self.whole_jobs]

    @property
    def evaluations(self) -> int | None:
        """A limit in seconds takes the place of the method's own."""
        return self.budget.evaluations or (None if self.budget.seconds else self.method.evaluations)

    def losses(self, values: Floats) -> Floats:
        signs = [1 if measure.lower_is_better else -1 for measure, _ in self.objectives]
        # Rounding keeps floating-point noise from telling equal scores apart.
        return np.where(np.isnan(values), np.inf, (values * signs).round(12))

    def rounds(
        self, matrices: SharedMatrices, width: int
    ) -> Generator[list[CandidateBatch], list[State], SearchHistory]:
        """Yield up to `width` batches at a time, and take their results."""
        space = Space(self.columns, len(self.objectives), partial(self._rows, matrices))
        rng = seeded_rng(self.seed, self.whole_jobs[0][0].memberships)
        proposals = self.method.propose(space, rng)
        tried: dict[Candidate, Floats] = {}
        errors: list[str] = []
        seconds, idle = self.budget.seconds or math.inf, 0
        batch = next(proposals, None)
        while batch is not None and idle < MAX_IDLE_BATCHES:
            batch = [self._checked(candidate, space) for candidate in batch]
            new = [candidate for candidate in dict.fromkeys(batch) if candidate not in tried]
            new = new[: self.evaluations and self.evaluations - len(tried)]
            idle = 0 if new else idle + 1
            waiting = _by_setting(new)
            while seconds > 0 and (groups := list(islice(waiting, width))):
                results = yield [self._batch(group, matrices) for group in groups]
                for group, result in zip(groups, results, strict=True):
                    if seconds > 0:  # So the number of workers has no say in where it ends.
                        tried.update(zip(group, result["values"], strict=True))
                        errors += filter(None, result["errors"])
                        seconds -= result["seconds"]
            if seconds <= 0 or len(tried) == self.evaluations:
                break
            values = np.array([tried[c] for c in batch]).reshape(-1, len(self.objectives))
            try:
                batch = proposals.send(self.losses(values))
            except StopIteration:
                break
        if not tried:
            raise AmuseError(f"{self.method.name} proposed no candidate")
        return SearchHistory(list(tried), np.array(list(tried.values())), errors)

    def _rows(self, matrices: SharedMatrices, setting: int) -> list[Rows]:
        rows = []
        for job in map(matrices.share, self.whole_jobs[setting]):
            with job.named_errors():
                rows.append(fit_shared_prefix(job)[1])
        return rows

    def _checked(self, candidate: Candidate, space: Space) -> Candidate:
        setting = int(candidate.setting)
        kept = None if candidate.kept is None else tuple(sorted(set(map(int, candidate.kept))))
        known = 0 <= setting < len(space.columns)
        if known and kept is not None:
            known = bool(kept) and kept[0] >= 0 and kept[-1] < len(space.columns[setting])
        if not known:
            raise AmuseError(f"{self.method.name} proposed a setting or columns that do not exist")
        return Candidate(setting, kept)

    def _batch(self, group: Sequence[Candidate], matrices: SharedMatrices) -> CandidateBatch:
        setting, selections = group[0].setting, [candidate.kept for candidate in group]
        jobs = list(map(matrices.share, self.inner_jobs[setting]))
        key = digest(self._setting_keys[setting], selections)
        return CandidateBatch(key, jobs, self.objectives, selections)


def _by_setting(candidates: Sequence[Candidate]) -> Iterator[list[Candidate]]:
    for _, alike in groupby(candidates, key=lambda candidate: candidate.setting):
        while group := list(islice(alike, BATCH_SIZE)):
            yield group


def pareto_front(losses: Floats) -> Ints:
    """The rows that no other beats or, coming earlier, equals; the best first objective first."""
    order = np.lexsort(losses.T[::-1])
    best: list[int] = []
    for row in order[np.isfinite(losses[order]).all(axis=1)].tolist():
        if not (losses[best] <= losses[row]).all(axis=1).any():
            best.append(row)
    return np.array(best, np.intp)


def select_best(losses: Floats, costs: Mask, tolerance: float) -> int:
    """The cheapest of the rows whose mean loss, costs aside, is within `tolerance` of the best."""
    quality = losses[:, ~costs].sum(axis=1) / max(1, (~costs).sum())
    near = np.flatnonzero(quality <= quality.min() + tolerance + 1e-12)
    return int(near[np.lexsort([quality[near], *losses[near][:, costs].T[::-1]])[0]])
